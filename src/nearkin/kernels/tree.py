"""A k-d tree for few dimensions. Three levels of halving make one node, whose eight boxes are tested at once.

Leaf i holds the rows `order[LEAF * i : LEAF * (i + 1)]`, and box j of a level holds boxes 8j to 8j + 7 of the
level below, so nothing points to anything. A box's bound is summed like the distance itself, from gaps that are
no larger. Rounding keeps order, so no bound exceeds the distance of a row in the box, and there is no slack.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numba import int64

from nearkin.kernels.answers import Answers, accept, begin, could_join, finish, is_allowed, reach
from nearkin.kernels.codes import EUCLIDEAN
from nearkin.kernels.direct import add_term
from nearkin.kernels.distances import Rows
from nearkin.kernels.ir import lowest_bit
from nearkin.kernels.jit import Array, helper, inlined, kernel
from nearkin.kernels.lanes import WIDTH, Lanes, at_most, every, if_less, larger, least, read, struck_out, write

LEAF = 2 * WIDTH


class Tree(NamedTuple):
    points: Array  # float64 (leaves * LEAF / 8 * columns, 8): eight rows at a time; spare lanes are at infinity
    order: Array  # int32 (leaves * LEAF,)
    lows: Array  # float64 (nodes * columns, 8): eight boxes at a time; spare ones are at infinity
    highs: Array
    firsts: Array  # int32 (nodes * 8,): the least position in each box
    levels: Array  # int64 (levels,): each level's first node, from the leaves' boxes up


@inlined
def _value(rows: Rows, position: int, column: int) -> float:
    row = np.uint32(position)
    return float(rows.single[row, np.uint32(column)] if len(rows.single) else rows.double[row, np.uint32(column)])


@helper
def _halve(rows: Rows, keys: Array, middle: int) -> None:
    """Bring the `middle` least to the front, by the column that a sample finds widest. A key's low half is its row."""
    widest, start, width = 0, 0.0, -1.0
    for column in range(max(rows.single.shape[1], rows.double.shape[1])):
        low, high = np.inf, -np.inf
        for place in range(0, len(keys), max(len(keys) // 16, 3)):
            value = _value(rows, keys[place], column)
            low, high = min(low, value), max(high, value)
        widest, start, width = (column, low, high - low) if high - low > width else (widest, start, width)
    # The high half is the value, rounded: the boxes are found later, so a rough order costs no more than time.
    scale = 2.0**30 / (width + 1e-290)
    for place in range(len(keys)):
        rounded = min(max((_value(rows, keys[place], widest) - start) * scale, -1.0), 2.0**30 + 1)
        keys[place] = int64(rounded) << 32 | keys[place] & 0xFFFFFFFF
    first, stop, luck = 0, len(keys), len(keys)
    while first < middle < stop:
        luck = (luck * 6364136223846793005 + 1442695040888963407) & 0x7FFFFFFFFFFFFFFF
        one, two = keys[first + ((luck >> 31) * (stop - first) >> 32)], keys[first]
        pivot, edge = max(min(one, two), min(max(one, two), keys[stop - 1])) + (luck >> 62), np.uint64(first)
        for place in range(np.uint64(first), np.uint64(stop)):  # those below the pivot go to the front, with no branch
            key = keys[place]
            keys[place] = keys[edge]
            keys[edge] = key
            edge += np.uint64(key < pivot)
        first, stop = (first, int64(edge)) if int64(edge) > middle else (int64(edge), stop)


@kernel
def divide(rows: Rows, keys: Array, size: int, last: int) -> None:
    """Halve each run of `size` rows, then the halves, until the runs have `last`. Both are LEAF times a power of 2."""
    for first in range(0, len(keys), last):
        run = size
        while run > last:
            if first & (run - 1) == 0 and first + run // 2 < len(keys):
                _halve(rows, keys[first : first + run], run // 2)
            run //= 2


@kernel
def fill_leaves(rows: Rows, order: Array, points: Array, lows: Array, highs: Array) -> None:
    """`points` is (rows / 8, columns, 8), and `lows` and `highs` are (leaves, columns)."""
    for leaf in range((len(order) + LEAF - 1) // LEAF):
        for column in range(lows.shape[1]):
            low, high = np.inf, -np.inf
            for place in range(np.uint64(leaf * LEAF), np.uint64(min((leaf + 1) * LEAF, len(order)))):
                value = _value(rows, int64(order[place]), column)
                points[place // np.uint64(WIDTH), column, place % np.uint64(WIDTH)] = value
                low, high = min(low, value), max(high, value)
            lows[leaf, column], highs[leaf, column] = low, high


@inlined
def _bounds(metric: int, tree: Tree, node: int, query: Array) -> Lanes:
    total = every(0.0)
    for column in range(len(query)):
        place = node * len(query) + column
        outside = larger(read(tree.lows, place) - query[column], every(query[column]) - read(tree.highs, place))
        total = add_term(metric, total, larger(outside, 0.0))
    return total


@inlined
def _distance(metric: int, total: float) -> float:
    return float(np.sqrt(total)) if metric == EUCLIDEAN else total


@inlined
def _limit(metric: int, distance: float) -> float:
    """A sum that no row within this distance exceeds. Several sums have the same root."""
    return min(distance * distance * (1 + 2.0**-50) + 1e-300 if metric == EUCLIDEAN else distance, 1e308)


@kernel
def neighbourhoods(tree: Tree, queries: Array, depth: int, out: Array) -> None:
    """For each query, the nearest box some levels down. Taken in that order, queries find their nodes in the cache."""
    for query in range(len(queries)):
        box = 0
        for level in range(len(tree.levels) - 1, max(len(tree.levels) - 1 - depth, -1), -1):
            bounds = _bounds(int64(EUCLIDEAN), tree, tree.levels[level] + box, queries[query])
            box = box * WIDTH + lowest_bit(at_most(bounds, least(bounds)))
        out[query] = box


@inlined
def _visit_leaf(metric: int, tree: Tree, leaf: int, point: Array, limit: float, answers: Answers, query: int) -> None:
    """Its rows go nearest first, so that few are taken in only to be pushed out by the next."""
    low = high = every(0.0)
    for column in range(len(point)):
        low = add_term(metric, low, read(tree.points, 2 * leaf * len(point) + column) - point[column])
        high = add_term(metric, high, read(tree.points, (2 * leaf + 1) * len(point) + column) - point[column])
    while at_most(low, limit) | at_most(high, limit):
        total = least(if_less(low, high, low, high))
        row = lowest_bit(at_most(low, total) | at_most(high, total) << WIDTH)
        low = struck_out(low, float(row))
        high = struck_out(high, float(row - WIDTH))
        position = int64(tree.order[np.uint64(leaf * LEAF + row)])
        if is_allowed(answers, position) and accept(answers, query, _distance(metric, total), position):
            limit = _limit(metric, reach(answers, query))


@cache
def scan_for(metric: int) -> Callable[[Tree, Array, Array, Answers], None]:
    @kernel
    def scan(tree: Tree, queries: Array, path: Array, answers: Answers) -> None:
        """Visit boxes depth first, the nearest first. `path` is (levels, 8): the bounds of those still to visit."""
        begin(answers)
        code, top = int64(metric), len(tree.levels) - 1
        for query in range(len(queries)):
            point, limit = queries[query], _limit(code, reach(answers, query))
            level, node, bounds = top, 0, _bounds(code, tree, tree.levels[top], point)
            while True:
                bound = least(bounds)
                if bound > limit:
                    if level == top:
                        break
                    level, node, bounds = level + 1, node >> 3, read(path, level + 1)
                    continue
                child = lowest_bit(at_most(bounds, bound))
                box, bounds = node * WIDTH + child, struck_out(bounds, float(child))
                # Among many copies of one row, only those that come earlier can still matter.
                if bound >= limit * (1 - 2.0**-48) - 2e-300:
                    earliest = int64(tree.firsts[tree.levels[level] * WIDTH + box])
                    if not could_join(answers, query, _distance(code, bound), earliest):
                        continue
                if level:
                    write(path, level, bounds)
                    level, node = level - 1, box
                    bounds = _bounds(code, tree, tree.levels[np.uint64(level)] + node, point)
                else:
                    _visit_leaf(code, tree, box, point, limit, answers, query)
                    limit = _limit(code, reach(answers, query))
        finish(answers)

    return scan
