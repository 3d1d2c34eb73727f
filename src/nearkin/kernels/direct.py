"""Measure every row by the definition, eight against four queries: for small jobs, and metrics with no dot product."""

from collections.abc import Callable
from functools import cache

from numba import int64

from nearkin.kernels.answers import Answers, accept, begin, finish, is_allowed, reach
from nearkin.kernels.codes import BRAY_CURTIS, CANBERRA, EUCLIDEAN, GAP, GOWER, HAMMING, MAXIMUM
from nearkin.kernels.distances import Rows, load
from nearkin.kernels.ir import lowest_bit
from nearkin.kernels.jit import Array, inlined, kernel
from nearkin.kernels.lanes import WIDTH, Lanes, at_most, every, if_less, lane, larger, magnitude, read, root

QUERIES = 4
Sums = tuple[Lanes, Lanes]  # a distance's numerator and, if it has one, its denominator


@inlined
def add_term(metric: int, total: Lanes, gap: Lanes) -> Lanes:
    """One more column, for the metrics that depend on the size of the difference alone."""
    if metric == EUCLIDEAN:
        return total + gap * gap
    if metric == MAXIMUM:
        return larger(total, magnitude(gap))
    return total + (if_less(0.0, magnitude(gap), 1.0, 0.0) if metric == HAMMING else magnitude(gap))


@inlined
def _add_column(metric: int, sums: Sums, values: Lanes, asked: float) -> Sums:
    gap, size = magnitude(values - asked), magnitude(values) + abs(asked)
    if metric == CANBERRA:
        return sums[0] + gap / if_less(0.0, size, size, 1.0), sums[1]
    if metric == BRAY_CURTIS:
        return sums[0] + gap, sums[1] + size
    if metric == GOWER:
        is_known = if_less(larger(values, asked), GAP, 1.0, 0.0)
        return sums[0] + if_less(gap, 1.0, gap, 1.0) * is_known, sums[1] + is_known
    return add_term(metric, sums[0], values - asked), sums[1]


@inlined
def _distances(metric: int, sums: Sums) -> Lanes:
    if metric in (BRAY_CURTIS, GOWER):
        return if_less(0.0, sums[1], sums[0] / sums[1], 1.0 if metric == GOWER else 0.0)
    return root(sums[0]) if metric == EUCLIDEAN else sums[0]


@cache
def scan_for(metric: int) -> Callable[[Rows, Array, Array, Array, Answers], None]:
    """Each metric is compiled apart, and only when it is used."""

    @kernel
    def scan(rows: Rows, queue: Array, queries: Array, points: Array, answers: Answers) -> None:
        """Measure the rows in `queue`. `queries` is float64, with rows added up to a multiple of four."""
        begin(answers)
        code = int64(metric)
        for first in range(0, len(queue), WIDTH):
            load(rows, queue, first, points)
            for start in range(0, len(queries), QUERIES):
                asked = queries[start:]
                one = two = three = four = every(0.0), every(0.0)
                for column in range(queries.shape[1]):
                    values = read(points, column)
                    one = _add_column(code, one, values, asked[0, column])
                    two = _add_column(code, two, values, asked[1, column])
                    three = _add_column(code, three, values, asked[2, column])
                    four = _add_column(code, four, values, asked[3, column])
                measured = _distances(code, one), _distances(code, two), _distances(code, three), _distances(code, four)
                for query in range(start, min(start + QUERIES, len(answers.distances))):
                    distances = measured[query - start]
                    near = at_most(distances, reach(answers, query))
                    while near:
                        row = lowest_bit(near)
                        near &= near - 1
                        if first + row < len(queue) and is_allowed(answers, int64(queue[first + row])):
                            accept(answers, query, lane(distances, row), int64(queue[first + row]))
        finish(answers)

    return scan
