"""Lloyd's iterations: give each row to its nearest centre, and move each centre to the mean of its rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nearkin.data import Data, InMemory
from nearkin.data.progress import task
from nearkin.features.items import Items, dense
from nearkin.features.vectors import Matrix, squared_lengths, unit_rows
from nearkin.search.assigning import Totals
from nearkin.search.points import Points, Tracker
from nearkin.search.results import Array


class Descent(NamedTuple):
    centres: Matrix  # float64
    iterations: int
    converged: bool


def descend(
    rows: Data[Tracker], start: Matrix, max_iter: int = 300, tol: float = 1e-4, on_sphere: bool = False
) -> Descent:
    """Stop when no row moves, or the centres' squared shifts come to `tol` times a column's mean variance.

    `on_sphere` keeps the centres at unit length, for rows that are unit vectors.
    """
    centres = np.array(start, np.float64, order="C")
    iterations, converged, least_shift = 0, False, 0.0
    with task("Clustering", max_iter) as advance:
        while iterations < max_iter and not converged:
            totals = rows.fold(partial(Tracker.totals, centres=centres, is_start=iterations == 0), Totals.merge)
            if iterations == 0:
                least_shift = tol * totals.mean_variance()
            moved = _means(_refilled(totals, rows, centres), centres)
            moved = unit_rows(moved) if on_sphere else moved
            converged = totals.moved == 0 or squared_lengths(moved - centres).sum() <= least_shift
            centres, iterations = moved, iterations + 1
            advance()
    return Descent(centres, iterations, bool(converged))


@dataclass(frozen=True, eq=False)
class Clustering:
    centres: Matrix
    iterations: int
    converged: bool
    labels: Array  # each row's nearest centre
    squares: Array  # and its squared distance from it
    inertia: float  # the sum of the squares, times the rows' weights


def lloyd(
    items: Items,
    start: Matrix,
    weights: Array | None = None,
    max_iter: int = 300,
    tol: float = 1e-4,
    on_sphere: bool = False,
) -> Clustering:
    """`descend`, for rows in memory. The weights are float64."""
    rows = Tracker(Points(items, weights))
    found = descend(InMemory([rows]), start, max_iter, tol, on_sphere)
    labels, squares = rows.placed(found.centres, is_start=not found.iterations)
    return Clustering(*found, labels, squares, float((squares if weights is None else squares * weights).sum()))


def best_of(items: Items, starts: Iterable[Matrix], weights: Array | None, **settings: Any) -> Clustering:
    """`lloyd` from each start, and the first result with the least inertia."""
    return min((lloyd(items, start, weights, **settings) for start in starts), key=lambda found: found.inertia)


def _means(totals: Totals, fallback: Matrix) -> Matrix:
    is_empty = totals.weights <= 0
    means: Matrix = totals.sums / np.where(is_empty, 1, totals.weights)[:, None]
    means[is_empty] = fallback[is_empty]
    return means


def _refilled(totals: Totals, rows: Data[Tracker], centres: Matrix) -> Totals:
    """Each empty cluster takes one of the rows furthest from their centres, unless every row is at its centre."""
    empty = np.flatnonzero(totals.weights <= 0)
    if not len(empty):
        return totals
    sums, weights = totals.sums.copy(), totals.weights.copy()
    strays = rows.fold(
        partial(_furthest, centres, len(empty)), lambda one, other: sorted(one + other, key=_rank)[: len(empty)]
    )
    for cluster, (_, _, label, weight, row) in zip(empty, strays, strict=False):
        sums[cluster], weights[cluster] = row * weight, weight
        sums[label] -= sums[cluster]
        weights[label] -= weight if weights[label] > weight * (1 + 1e-9) else weights[label]
    return Totals(sums, weights, totals.moved)


Stray = tuple[
    float, int, int, float, Array
]  # a row's squared distance from its centre; its place, label, weight, values


def _rank(stray: Stray) -> tuple[float, int]:
    return -stray[0], stray[1]


def _furthest(centres: Matrix, count: int, rows: Tracker) -> list[Stray]:
    (labels, squares), points = rows.placed(centres, is_start=False), rows.points
    noise = squared_lengths(centres * (len(squares) + 64) * 2.0**-53)  # a mean of equal rows may be off by this
    squares = squares * (squares > noise[labels]) * (points.masses > 0)
    cut = np.partition(squares, -min(count, len(squares)))[-min(count, len(squares))]
    far = np.flatnonzero((squares >= cut) & (squares > 0))
    far = far[np.lexsort((points.places[far], -squares[far]))[:count]]
    facts = squares[far], points.places[far], labels[far], points.masses[far], dense(points.items[far])
    return list(zip(*facts, strict=True))
