"""The defined distances, for eight rows at once. `nearkin.search.metrics` is the definition; these give its bits."""

from typing import NamedTuple

import numpy as np

from nearkin.kernels.codes import COSINE, EUCLIDEAN, INNER_PRODUCT, LEAST_SQUARE
from nearkin.kernels.jit import Array, aligned, helper, inlined, kernel, pasted, read_only
from nearkin.kernels.lanes import (
    WIDTH,
    Lanes,
    eight_from,
    every,
    if_less,
    lane,
    padded,
    prefetch,
    read,
    root,
    transpose_into,
    write,
)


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


def room_for_points(columns: int) -> Array:
    """Scratch space for eight rows, one in each lane. The padding stays 0."""
    return aligned((padded(columns), WIDTH), np.float64)


@inlined
def _transpose(matrix: Array, queue: Array, first: int, points: Array) -> None:
    columns = matrix.shape[1]
    positions, coming = eight_from(queue, first), eight_from(queue, first + (4 if columns < 128 else 1) * WIDTH)
    if columns < WIDTH:
        for column in range(columns):
            for row in range(WIDTH):
                points[column, row] = matrix[positions[row], column]
    else:
        for start in range(0, columns, WIDTH):
            transpose_into(points, matrix, positions, min(start, columns - WIDTH))
            if start * matrix.itemsize % 64 == 0:
                prefetch(matrix, coming, start)
    prefetch(matrix, coming, columns - 1)


@helper
def load(rows: Rows, queue: Array, first: int, points: Array) -> Lanes:
    """Fill the lanes with the rows at `queue[first : first + 8]`, and start fetching those that come later.

    The queue is int32, and its last row fills any spare lanes. Under cosine the rows are made unit vectors,
    and their lengths are returned.
    """
    if len(rows.single):
        _transpose(rows.single, queue, first, points)
    else:
        _transpose(rows.double, queue, first, points)
    squares = every(0.0)
    if rows.metric == COSINE:
        for column in range(len(points)):
            squares += read(points, column) * read(points, column)
        squares = if_less(squares, LEAST_SQUARE, 0.0, squares)
        divisors = if_less(0.0, squares, root(squares), np.inf)
        for column in range(len(points)):
            write(points, column, read(points, column) / divisors)
    return root(squares)


@helper
def measure(rows: Rows, queue: Array, first: int, query: Array, is_zero: bool, points: Array) -> Lanes:
    """The distances from a loaded query to the rows at `queue[first : first + 8]`."""
    lengths = load(rows, queue, first, points)
    total = every(0.0)
    if rows.metric == INNER_PRODUCT:
        for column in range(len(query)):
            total += read(points, column) * query[column]
        return every(0.0) - total
    for column in range(len(query)):
        gap = read(points, column) - query[column]
        total += gap * gap
    if rows.metric == EUCLIDEAN:
        return root(total)
    return every(1.0) if is_zero else if_less(0.0, lengths, total / 2.0, 1.0)


@inlined
def _copy(row: Array, out: Array) -> None:
    for column in range(len(row)):
        out[column] = row[column]
    for column in range(len(row), len(out)):
        out[column] = 0


@pasted
def load_queries(queries: Rows, queue: Array, points: Array, out: Array, are_zero: Array) -> None:
    """Fill `out`, which is float64 (queries, padded columns), and mark the zero vectors."""
    for number in range(len(out)):
        queue[number] = number
    for number in range(len(out)):
        query, first = out[number], number // WIDTH * WIDTH
        if queries.metric == COSINE:
            if number == first:
                load(queries, queue[: len(out)], first, points)
            for column in range(len(query)):
                query[column] = points[column, number - first]
        elif len(queries.single):
            _copy(queries.single[number], query)
        else:
            _copy(queries.double[number], query)
        column = 0
        while column < len(query) and query[column] == 0:
            column += 1
        are_zero[number] = column == len(query)


@kernel
def measure_marked(
    queries: Rows, rows: Rows, marked: Array, loaded: Array, are_zero: Array, queue: Array, points: Array, out: Array
) -> None:
    """Set `out[query, row]` to the defined distance wherever `marked` is true. The other arrays are scratch space."""
    load_queries(queries, queue, points, loaded, are_zero)
    for query in range(len(marked)):
        count = 0
        for position in range(marked.shape[1]):
            queue[count] = position
            count += marked[query, position]
        for first in range(0, count, WIDTH):
            distances = measure(rows, queue[:count], first, loaded[query], are_zero[query], points)
            for row in range(min(WIDTH, count - first)):
                out[query, queue[first + row]] = lane(distances, row)
