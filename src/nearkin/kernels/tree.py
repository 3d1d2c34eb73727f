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
from nearkin.kernels.lanes import WIDTH, Lanes, at_most, every, lane, larger, read

LEAF = 16
FRAME = np.dtype([("bound", np.float64), ("level", np.int32), ("box", np.int32)])


class Tree(NamedTuple):
    points: Array  # float64 (leaves * LEAF / 8 * columns, 8): eight rows at a time; spare lanes are NaN
    order: Array  # int32 (leaves * LEAF,)
    lows: Array  # float64 (nodes * columns, 8): eight boxes at a time; spare ones are NaN
    highs: Array
    firsts: Array  # int32 (nodes * 8,): the least position in each box
    levels: Array  # int64 (levels,): each level's first node, from the leaves' boxes up


@inlined
def _value(rows: Rows, position: int, column: int) -> float:
    row = np.uint32(position)
    return float(rows.single[row, np.uint32(column)] if len(rows.single) else rows.double[row, np.uint32(column)])


@inlined
def _partition(keys: Array, order: Array, first: int, stop: int, pivot: float) -> int:
    """Move the keys below the pivot to the front, without a branch. Return where the others begin."""
    edge = np.uint64(first)
    for place in range(np.uint64(first), np.uint64(stop)):
        key, position = keys[place], order[place]
        keys[place], order[place] = keys[edge], order[edge]
        keys[edge], order[edge] = key, position
        edge += np.uint64(key < pivot)
    return int(int64(edge))


@helper
def _halve(rows: Rows, order: Array, keys: Array, middle: int) -> None:
    """Reorder so that, in a column that a sample finds widest, no row before `middle` exceeds one after it."""
    widest, width = 0, -1.0
    for column in range(max(rows.single.shape[1], rows.double.shape[1])):
        low, high = np.inf, -np.inf
        for place in range(0, len(order), max(len(order) // 16, 2)):
            value = _value(rows, int64(order[place]), column)
            low, high = min(low, value), max(high, value)
        widest, width = (column, high - low) if high - low > width else (widest, width)
    for place in range(len(order)):
        keys[place] = _value(rows, int64(order[place]), widest)
    first, stop, luck = 0, len(order), len(order)
    while first < middle < stop:
        luck = (luck * 6364136223846793005 + 1442695040888963407) & 0x7FFFFFFFFFFFFFFF
        one, two = keys[first + ((luck >> 31) * (stop - first) >> 32)], keys[middle]
        pivot = max(min(one, two), min(max(one, two), keys[stop - 1]))
        edge = _partition(keys, order, first, stop, pivot)
        if edge == first:  # the pivot is the least, so set aside all that equal it
            edge = _partition(keys, order, first, stop, np.nextafter(pivot, np.inf))
            first = min(edge, middle)
        else:
            first, stop = (first, edge) if edge > middle else (edge, stop)


@kernel
def divide(rows: Rows, order: Array, keys: Array, size: int, least: int) -> None:
    """Halve each run of `size` rows, then the halves, until the runs have `least`. Both are LEAF times a power of 2."""
    for first in range(0, len(order), least):
        run = size
        while run > least:
            if first % run == 0 and first + run // 2 < len(order):
                _halve(rows, order[first : first + run], keys[first : first + run], run // 2)
            run //= 2


@kernel
def fill_leaves(rows: Rows, order: Array, points: Array, lows: Array, highs: Array) -> None:
    """`points` is (rows / 8, columns, 8), `lows` and `highs` are (leaves, columns), and all begin as NaN."""
    for place in range(len(order)):
        for column in range(lows.shape[1]):
            value, leaf = _value(rows, int64(order[place]), column), place // LEAF
            points[place // WIDTH, column, place % WIDTH] = value
            lows[leaf, column] = lows[leaf, column] if lows[leaf, column] < value else value
            highs[leaf, column] = highs[leaf, column] if highs[leaf, column] > value else value


@inlined
def _bounds(metric: int, tree: Tree, node: int, query: Array) -> Lanes:
    total = every(0.0)
    for column in range(len(query)):
        place = node * len(query) + column
        outside = larger(read(tree.lows, place) - query[column], every(query[column]) - read(tree.highs, place))
        total = add_term(metric, total, larger(0.0, outside))
    return total


@inlined
def _distance(metric: int, total: float) -> float:
    return float(np.sqrt(total)) if metric == EUCLIDEAN else total


@inlined
def _limit(metric: int, distance: float) -> float:
    """A sum that no row within this distance exceeds. Several sums have the same root."""
    return distance * distance * (1 + 2.0**-50) + 1e-300 if metric == EUCLIDEAN else distance


@kernel
def neighbourhoods(tree: Tree, queries: Array, depth: int, out: Array) -> None:
    """For each query, the nearest box some levels down. Taken in that order, queries find their nodes in the cache."""
    for query in range(len(queries)):
        box = 0
        for level in range(len(tree.levels) - 1, max(len(tree.levels) - 1 - depth, -1), -1):
            bounds = _bounds(int64(EUCLIDEAN), tree, tree.levels[level] + box, queries[query])
            least = np.inf
            for child in range(WIDTH):
                least = lane(bounds, child) if lane(bounds, child) < least else least
            box = box * WIDTH + lowest_bit(at_most(bounds, least))
        out[query] = box


@cache
def scan_for(metric: int) -> Callable[[Tree, Array, Array, Answers], None]:
    @kernel
    def scan(tree: Tree, queries: Array, stack: Array, answers: Answers) -> None:
        """Visit boxes depth first, the nearest first. `queries` is float64, and `stack` has 8 FRAMEs a level."""
        begin(answers)
        code = int64(metric)
        for query in range(len(queries)):
            point, limit = queries[query], _limit(code, reach(answers, query))
            stack[0].bound, stack[0].level, stack[0].box = 0.0, len(tree.levels), 0
            height = np.uint64(1)
            while height:
                height -= np.uint64(1)
                bound, level, box = stack[height].bound, int64(stack[height].level), int64(stack[height].box)
                if bound > limit:
                    continue
                # Among many copies of one row, only those that come earlier can still matter.
                if level < len(tree.levels) and bound >= limit * (1 - 2.0**-48) - 2e-300:
                    earliest = int64(tree.firsts[tree.levels[level] * WIDTH + box])
                    if not could_join(answers, query, _distance(code, bound), earliest):
                        continue
                if level:
                    bounds = _bounds(code, tree, tree.levels[level - 1] + box, point)
                    near, floor = at_most(bounds, limit), height
                    while near:
                        child, place = lowest_bit(near), height
                        near &= near - 1
                        while place > floor and stack[place - np.uint64(1)].bound < lane(bounds, child):
                            stack[place] = stack[place - np.uint64(1)]
                            place -= np.uint64(1)
                        frame = stack[place]
                        frame.bound, frame.level, frame.box = lane(bounds, child), level - 1, box * WIDTH + child
                        height += np.uint64(1)
                    continue
                for group in range(box * (LEAF // WIDTH), (box + 1) * (LEAF // WIDTH)):
                    totals = every(0.0)
                    for column in range(len(point)):
                        totals = add_term(code, totals, read(tree.points, group * len(point) + column) - point[column])
                    near = at_most(totals, limit)
                    while near:
                        row = lowest_bit(near)
                        near &= near - 1
                        position = int64(tree.order[np.uint64(group * WIDTH + row)])
                        if is_allowed(answers, position):
                            accept(answers, query, _distance(code, lane(totals, row)), position)
                    limit = _limit(code, reach(answers, query))
        finish(answers)

    return scan
