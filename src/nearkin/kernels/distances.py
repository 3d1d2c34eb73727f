"""The defined distances, compiled. `nearkin.search.metrics` is their definition, and these give its bits.

A sum is added from the first column to the last, so it cannot be vectorised. Four rows are therefore taken
at a time, and their additions overlap.
"""

from typing import NamedTuple

import numpy as np
from numba import int64

from nearkin.kernels.jit import Array, helper, kernel

EUCLIDEAN, COSINE, INNER_PRODUCT = range(3)


def read_only(array: Array) -> Array:
    """Numba compiles anew for a read-only array, so every array that might be one is passed as one."""
    view = array.view()
    view.flags.writeable = False
    return view


class Rows(NamedTuple):
    """Vectors under a metric. One array is empty, so that a single compilation serves both precisions."""

    single: Array  # float32 (rows, columns), read-only
    double: Array  # float64 (rows, columns), read-only
    metric: int

    @staticmethod
    def of(vectors: Array, metric: int) -> "Rows":
        view = read_only(vectors)
        return Rows(view, _NO_DOUBLES, metric) if view.dtype == np.float32 else Rows(_NO_SINGLES, view, metric)


_NO_SINGLES, _NO_DOUBLES = (np.frombuffer(b"", kind).reshape(0, 0) for kind in (np.float32, np.float64))


class Four(NamedTuple):
    """Scratch space for four rows."""

    positions: Array  # int64 (4,)
    points: Array  # float64 (4, columns)
    lengths: Array  # float64 (4,), under cosine only
    distances: Array  # float64 (4,)

    @staticmethod
    def for_width(columns: int) -> "Four":
        return Four(np.zeros(4, np.int64), np.zeros((4, columns)), np.zeros(4), np.zeros(4))


@helper
def load(rows: Rows, count: int, four: Four) -> None:
    """Fill `four.points` with the rows at the first `count` positions, as unit vectors under cosine."""
    points = four.points
    columns = points.shape[1]
    for lane in range(count):
        position = four.positions[lane]
        if len(rows.single):
            for column in range(columns):
                points[lane, column] = rows.single[position, column]
        else:
            for column in range(columns):
                points[lane, column] = rows.double[position, column]
    if rows.metric != COSINE:
        return
    first = second = third = fourth = 0.0
    for column in range(columns):
        first += points[0, column] * points[0, column]
        second += points[1, column] * points[1, column]
        third += points[2, column] * points[2, column]
        fourth += points[3, column] * points[3, column]
    squares = (first, second, third, fourth)
    for lane in range(count):
        length = four.lengths[lane] = np.sqrt(squares[lane])
        divisor = length if length > 0 else np.inf
        for column in range(columns):
            points[lane, column] /= divisor


@helper
def measure(rows: Rows, count: int, query: Array, is_zero: bool, four: Four) -> None:
    """Fill `four.distances` with the distances from a loaded query to the rows at the first `count` positions."""
    load(rows, count, four)
    terms = four.points
    for lane in range(count):
        if rows.metric == INNER_PRODUCT:
            for column in range(len(query)):
                terms[lane, column] *= query[column]
        else:
            for column in range(len(query)):
                gap = query[column] - terms[lane, column]
                terms[lane, column] = gap * gap
    first = second = third = fourth = 0.0
    for column in range(len(query)):
        first += terms[0, column]
        second += terms[1, column]
        third += terms[2, column]
        fourth += terms[3, column]
    totals = (first, second, third, fourth)
    for lane in range(count):
        if rows.metric == EUCLIDEAN:
            four.distances[lane] = np.sqrt(totals[lane])
        elif rows.metric == COSINE:
            four.distances[lane] = 1.0 if is_zero or four.lengths[lane] == 0 else totals[lane] / 2
        else:
            four.distances[lane] = 0.0 - totals[lane]


@helper
def load_query(queries: Rows, number: int, four: Four, out: Array) -> bool:
    """Load one query into `out`, and say whether it is the zero vector."""
    four.positions[0] = number
    load(queries, int64(1), four)
    is_zero = True
    for column in range(len(out)):
        out[column] = four.points[0, column]
        is_zero &= out[column] == 0
    return is_zero


@kernel
def measure_marked(queries: Rows, rows: Rows, marked: Array, query: Array, four: Four, out: Array) -> None:
    """Set `out[query, row]` to the defined distance wherever `marked` is true."""
    for number in range(len(marked)):
        is_zero = load_query(queries, number, four, query)
        count = int64(0)
        for position in range(marked.shape[1]):
            four.positions[count] = position
            count += marked[number, position]
            if count == 4 or position == marked.shape[1] - 1:
                measure(rows, count, query, is_zero, four)
                for lane in range(count):
                    out[number, four.positions[lane]] = four.distances[lane]
                count = int64(0)
