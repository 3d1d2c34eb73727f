"""The rest of a round of k-means: few centres measured directly, the clusters' sums, and the rows' distances."""

import numpy as np
from numba import int64

from nearkin.kernels.distances import Rows, load
from nearkin.kernels.jit import Array, any_order, helper, inlined, kernel
from nearkin.kernels.lanes import WIDTH, every, if_less, lane, larger, read, root, smaller
from nearkin.kernels.packing import SHORTEST
from nearkin.kernels.screen import row_gap

WEIGHT, MASS, PEAK_WEIGHT, PEAK_MASS = range(4)  # a cluster's tallies; its mass is the sum of its terms' sizes
MOST_SHRINKING = 2**12  # a sum that has fallen by this much has lost too many digits, and is added up afresh


@kernel
def assign_directly(
    rows: Rows, centres: Array, travel: float, safe_until: Array, labels: Array, queue: Array, points: Array
) -> None:
    """Each row's nearest centre by the defined distance. The last two arrays are scratch space.

    `travel` bounds how far any two centres have moved together, over all rounds. A row keeps its label until that
    has grown by the lead that its own centre had over the next.
    """
    count = np.uint64(0)
    for row in range(len(labels)):
        queue[count] = row
        count += np.uint64(safe_until[row] <= travel)
    for first in range(0, int64(count), WIDTH):
        load(rows, queue[:count], first, points)
        nearest, second, label = every(np.inf), every(np.inf), every(0.0)
        for number in range(len(centres)):
            centre, total = centres[number], every(0.0)
            for column in range(len(centre)):
                gap = read(points, column) - centre[column]
                total += gap * gap
            distance = root(total)
            label, second = if_less(distance, nearest, float(number), label), smaller(larger(distance, nearest), second)
            nearest = smaller(distance, nearest)
        until = (second + travel) * (1 - 2.0**-40) - nearest - SHORTEST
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
