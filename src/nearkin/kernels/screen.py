"""Quick bounds on one Euclidean distance, from a sum in any order and in the rows' own precision.

They are a thousand times as tight as the bytes', so nearly every row that they leave is in the answer.
"""

from typing import Any

import numpy as np
from numba import int64

from nearkin.kernels.distances import Rows
from nearkin.kernels.jit import Array, any_order, inlined
from nearkin.kernels.lanes import SINGLE_WIDTH, WIDTH, from_lane, multiply_add, prefetch, read, total_of


@any_order
def squared_gap(point: Array, other: Array) -> float:
    """In float64, if `other` is."""
    total = 0.0
    for column in range(len(point)):
        total += (point[column] - other[column]) * (point[column] - other[column])
    return total


@inlined
def _scaled_gap(row: Array, scale: Any, point: Array, width: int) -> float:
    """`width` columns fill the lanes. The last ones overlap those before."""
    columns, zero = len(row), scale - scale
    if columns < width:
        for column in range(columns):
            zero += (row[column] * scale - point[column]) ** 2
        return zero  # type: ignore[no-any-return]
    last = np.uint64(columns - width)
    gap = from_lane(multiply_add(read(row[last:], 0), -scale, read(point[last:], 0)), -columns % width)
    total = gap * gap
    for part in range((columns - 1) // width):
        gap = multiply_add(read(row, part), -scale, read(point, part))
        total = multiply_add(gap, gap, total)
    return total_of(total)  # type: ignore[no-any-return]


@inlined
def fetch(rows: Rows, position: int) -> None:
    """Start bringing a row into the cache. The processor follows a long one by itself."""
    for column in range(0, min(rows.single.shape[1], 128), SINGLE_WIDTH):
        prefetch(rows.single, (int64(position),), column)
    for column in range(0, min(rows.double.shape[1], 64), WIDTH):
        prefetch(rows.double, (int64(position),), column)


@inlined
def row_gap(rows: Rows, position: int, point: Array) -> float:
    """The squared distance from a row to a float64 point, summed in any order."""
    if len(rows.single):
        return squared_gap(rows.single[position], point)
    return squared_gap(rows.double[position], point)


@inlined
def screen(rows: Rows, position: int, scale: float, single: Array, double: Array, doubt: float) -> tuple[float, float]:
    """Bounds on the defined distance from `scale` times a row to a point, which is given in both precisions.

    `doubt` is how far narrowing the point and scaling the row may have moved them. Each square is out by three
    roundings and the sum by one a column; the root halves that, which leaves room for the definition's own error.
    """
    if len(rows.single):
        square: Any = np.float64(_scaled_gap(rows.single[position], np.float32(scale), single, int64(SINGLE_WIDTH)))
        error, doubt, most = (rows.single.shape[1] + 8) * 2.0**-24, doubt + 2.0**-50, 2.0**126  # under- and overflow
    else:
        square = _scaled_gap(rows.double[position], scale, double, int64(WIDTH))
        error, doubt, most = (rows.double.shape[1] + 8) * 2.0**-52, doubt + 2.0**-450, 2.0**1022
    length = np.sqrt(square)
    if not (square < most and doubt < most):
        return 0.0, np.inf
    return max(length * (1 - error) - doubt, 0.0), length * (1 + error) + doubt
