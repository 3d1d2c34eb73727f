"""The rest of a round of k-means: few centres measured directly, the clusters' sums, and the rows' distances."""

from typing import NamedTuple

import numpy as np
from numba import int64

from nearkin.kernels.distances import Rows, load
from nearkin.kernels.jit import Array, any_order, helper, inlined, kernel
from nearkin.kernels.lanes import (
    WIDTH,
    Lanes,
    at_most,
    every,
    if_less,
    lane,
    larger,
    multiply_add,
    read,
    root,
    smaller,
    write,
)
from nearkin.kernels.packing import SHORTEST
from nearkin.kernels.screen import row_gap

WEIGHT, MASS, PEAK_WEIGHT, PEAK_MASS = range(4)  # a cluster's tallies; its mass is the sum of its terms' sizes
MOST_SHRINKING = 2**12  # a sum that has fallen by this much has lost too many digits, and is added up afresh


class Centres(NamedTuple):
    """A few centres c, for scoring a row x by |c - o|^2 - 2 (c - o).(x - o), where o is an origin among them."""

    points: Array  # float64 (centres, columns), read-only
    origin: Array
    slopes: Array  # -2 (c - o), with rows added up to a multiple of four
    squares: Array  # |c - o|^2; infinite for the added rows
    widest: float  # the greatest of the others
    travel: float  # a bound on how far any two centres have moved together, over all rounds


Ranking = tuple[Lanes, Lanes, Lanes]  # the least value, the next, and the number of the least


@inlined
def _ranked(best: Ranking, value: Lanes, number: int) -> Ranking:
    label = if_less(value, best[0], float(number), best[2])
    return smaller(value, best[0]), smaller(larger(value, best[0]), best[1]), label


@helper
def _by_definition(centres: Array, points: Array) -> Ranking:
    best = every(np.inf), every(np.inf), every(0.0)
    for number in range(len(centres)):
        centre, total = centres[number], every(0.0)
        for column in range(len(centre)):
            gap = read(points, column) - centre[column]
            total += gap * gap
        best = _ranked(best, root(total), number)
    return best


@inlined
def _by_scores(centres: Centres, points: Array) -> tuple[Ranking, bool]:
    """Bounds on the two least distances, and whether they prove every lane's label. It centres the points.

    With the row's own square, a score is within (columns + 4) * 2^-52 (|x - o| + |c - o|)^2 of the true squared
    distance, and so is the defined one. `doubt` is over twice their sum. An overflow proves nothing.
    """
    columns, square = len(centres.origin), every(0.0)
    for column in range(columns):
        value = read(points, column) - centres.origin[column]
        square = multiply_add(value, value, square)
        write(points, column, value)
    best = every(np.inf), every(np.inf), every(0.0)
    for first in range(0, len(centres.squares), 4):
        slopes, squares = centres.slopes[first:], centres.squares[first:]
        one, two, three, four = every(squares[0]), every(squares[1]), every(squares[2]), every(squares[3])
        for column in range(columns):
            value = read(points, column)
            one, two = multiply_add(value, slopes[0, column], one), multiply_add(value, slopes[1, column], two)
            three, four = multiply_add(value, slopes[2, column], three), multiply_add(value, slopes[3, column], four)
        best = _ranked(_ranked(_ranked(_ranked(best, one, first), two, first + 1), three, first + 2), four, first + 3)
    doubt = (square + centres.widest) * ((columns + 8) * 2.0**-49) + 2.0**-840
    upper, lower = best[0] + square + doubt, best[1] + square - doubt
    is_proven = at_most(upper - lower, 0.0) & at_most(square + centres.widest, 1e306) == (1 << WIDTH) - 1
    return (root(upper), root(lower), best[2]), is_proven


@kernel
def assign_directly(
    rows: Rows, centres: Centres, safe_until: Array, labels: Array, queue: Array, points: Array
) -> None:
    """Each row's nearest centre by the defined distance. The last two arrays are scratch space.

    A row keeps its label until the centres' `travel` has grown by the lead that its own centre had over the next.
    """
    count = np.uint64(0)
    for row in range(len(labels)):
        queue[count] = row
        count += np.uint64(safe_until[row] <= centres.travel)
    for first in range(0, int64(count), WIDTH):
        load(rows, queue[:count], first, points)
        (nearest, second, label), is_proven = _by_scores(centres, points)
        if not is_proven:
            load(rows, queue[:count], first, points)
            nearest, second, label = _by_definition(centres.points, points)
        until = (second + centres.travel) * (1 - 2.0**-40) - nearest - SHORTEST
        for place in range(min(WIDTH, int64(count) - first)):
            own = np.uint32(queue[first + place])
            labels[own], safe_until[own] = lane(label, place), lane(until, place)


@any_order
def _add(row: Array, weight: float, sums: Array) -> float:
    mass = 0.0
    for column in range(len(row)):
        sums[column] += weight * row[column]
        mass += abs(row[column])
    return mass * weight


@inlined
def _count(rows: Rows, row: int, weight: float, sums: Array, tallies: Array) -> None:
    if len(rows.single):
        tallies[MASS] += _add(rows.single[row], weight, sums)
    else:
        tallies[MASS] += _add(rows.double[row], weight, sums)
    tallies[WEIGHT] += weight


@helper
def _clear(numbers: Array) -> None:
    for place in range(len(numbers)):
        numbers[place] = 0


@kernel
def move(rows: Rows, weights: Array, counted: Array, labels: Array, sums: Array, tallies: Array) -> int:
    """Move each row from the cluster that it is `counted` in, if not -1, to that of its label. Say how many moved."""
    moved = 0
    for row in range(len(counted)):
        before, after = counted[row], labels[row]
        if before != after:
            weight = weights[row] if len(weights) else 1.0
            if before >= 0:
                _count(rows, row, -weight, sums[before], tallies[before])
            _count(rows, row, weight, sums[after], tallies[after])
            counted[row], moved = after, moved + 1
    is_any_stale = False
    for cluster, own in enumerate(tallies):
        if own[WEIGHT] * MOST_SHRINKING < own[PEAK_WEIGHT] or own[MASS] * MOST_SHRINKING < own[PEAK_MASS]:
            _clear(own)
            _clear(sums[cluster])
            own[PEAK_WEIGHT], is_any_stale = -1, True
    for row in range(len(counted) if is_any_stale else 0):
        if tallies[labels[row], PEAK_WEIGHT] < 0:
            _count(rows, row, weights[row] if len(weights) else 1.0, sums[labels[row]], tallies[labels[row]])
    for own in tallies:
        own[PEAK_WEIGHT], own[PEAK_MASS] = max(own[PEAK_WEIGHT], own[WEIGHT]), max(own[PEAK_MASS], own[MASS])
    return moved


@kernel
def own_squares(rows: Rows, centres: Array, labels: Array, out: Array) -> None:
    """Each row's squared distance from the centre of its label."""
    for row in range(len(out)):
        out[row] = row_gap(rows, row, centres[labels[row]])
