"""The rest of a round of k-means: few centres measured directly, the clusters' sums, and the rows' distances."""

import numpy as np

from nearkin.kernels.distances import Rows, load
from nearkin.kernels.jit import Array, any_order, inlined, kernel
from nearkin.kernels.lanes import WIDTH, every, if_less, read, root, smaller, write
from nearkin.kernels.screen import row_gap

WEIGHT, MASS, COUNT = range(3)  # a cluster's tallies; its mass is the sum of its terms' sizes


@kernel
def assign_directly(rows: Rows, queue: Array, centres: Array, points: Array, labels: Array) -> None:
    """Each row's nearest centre by the defined distance. `labels` is padded to a multiple of 8."""
    for first in range(0, len(queue), WIDTH):
        load(rows, queue, first, points)
        nearest, label = every(np.inf), every(0.0)
        for number in range(len(centres)):
            centre, total = centres[number], every(0.0)
            for column in range(len(centre)):
                gap = read(points, column) - centre[column]
                total += gap * gap
            distance = root(total)
            label, nearest = if_less(distance, nearest, float(number), label), smaller(distance, nearest)
        write(labels, first // WIDTH, label)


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
    tallies[COUNT] += np.sign(weight)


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
    return moved


@kernel
def own_squares(rows: Rows, centres: Array, labels: Array, out: Array) -> None:
    """Each row's squared distance from the centre of its label."""
    for row in range(len(out)):
        out[row] = row_gap(rows, row, centres[labels[row]])
