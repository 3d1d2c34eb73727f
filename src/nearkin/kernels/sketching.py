"""Sketch wide rows, and find the nearest among those that a search of the sketches has left."""

import numpy as np
from numba import int64

from nearkin.kernels.answers import NOBODY, Answers
from nearkin.kernels.codes import COSINE
from nearkin.kernels.collect import Collector, conclude, offer, start_collecting, verify
from nearkin.kernels.distances import Rows, load_queries
from nearkin.kernels.jit import Array, any_order, inlined, kernel
from nearkin.kernels.products import ROWS, multiply_tile
from nearkin.kernels.screen import fetch, screen


@any_order
def _squared_length(point: Array) -> float:
    total = 0.0
    for column in range(len(point)):
        total += np.float64(point[column]) * np.float64(point[column])
    return total


@inlined
def _centre(row: Array, scale: float, origin: Array, per_unit: float, out: Array) -> None:
    for column in range(len(row)):
        out[column] = (row[column] * scale - origin[column]) * per_unit


@kernel
def sketch(
    rows: Rows, origin: Array, per_unit: float, panels: Array, error: float, left: Array, out: Array, scales: Array
) -> None:
    """Fill `out` with the centred rows' products with `panels`, and last an upper bound on the length of the rest.

    Under cosine, `scales` gets what makes each row a unit vector, or 0. `left` is float32 (6, columns), and `out`
    has room for a multiple of six rows.
    """
    count = max(len(rows.single), len(rows.double))
    for first in range(0, count, ROWS):
        for row in range(first, min(first + ROWS, count)):
            scale = 1.0
            if rows.metric == COSINE:
                square = _squared_length(rows.single[row]) if len(rows.single) else _squared_length(rows.double[row])
                scales[row] = scale = 1 / np.sqrt(square) if square else 0.0
            if len(rows.single):
                _centre(rows.single[row], scale, origin, per_unit, left[row - first])
            else:
                _centre(rows.double[row], scale, origin, per_unit, left[row - first])
        multiply_tile(left, panels, out[first : first + ROWS])
        for row in range(first, min(first + ROWS, count)):
            rest = _squared_length(left[row - first]) * (1 + 3 * error) - _squared_length(out[row])
            out[row, -1] = np.sqrt(abs(rest))


@kernel
def sift(
    rows: Rows,
    scales: Array,
    per_unit: float,
    queries: Rows,
    asking: Array,
    positions: Array,
    found: Collector,
    answers: Answers,
    is_final: bool,
    queue: Array,
    single: Array,
    double: Array,
    doubts: Array,
    points: Array,
) -> None:
    """Answer each query from the `positions` that stand beside its number in `asking`. NOBODY is passed over.

    Rows are screened before they are measured, at `per_unit` or their own `scales`, unless `per_unit` is 0.
    Unless it `is_final`, only the limits in `found` come of it. The last five arrays are scratch space:
    the one of `single` and `double` that has the rows' precision is shaped like the queries.
    """
    load_queries(queries, queue, points, found.queries, found.are_zero)
    start_collecting(found, answers, rows.metric)
    no_twins = queue[:0]
    for query in range(len(doubts) if per_unit else 0):
        point = found.queries[query]
        doubts[query] = (np.sqrt(_squared_length(point)) * 2.0**-22 + 2.0**-450) * per_unit
        for column in range(single.shape[1]):
            single[query, column] = point[column] * per_unit
        for column in range(double.shape[1]):
            double[query, column] = point[column] * per_unit
    for number in range(len(positions)):
        query, position, lower, upper = asking[number], positions[number], -np.inf, np.inf
        if position == NOBODY:
            continue
        if per_unit:
            coming = positions[min(number + 2, len(positions) - 1)]
            fetch(rows, position if coming == NOBODY else coming)
            scale = scales[position] if len(scales) else per_unit
            lower, upper = screen(rows, position, scale, single[query], double[query], doubts[query])
            lower, upper = (lower / per_unit) ** 2, (upper / per_unit) ** 2 if scale else np.inf
        if lower <= found.progress[query].limit and offer(found, query, position, lower, upper):
            verify(found, answers, rows, no_twins, query, int64(0), points)
    if is_final:
        conclude(found, answers, rows, no_twins, points)
