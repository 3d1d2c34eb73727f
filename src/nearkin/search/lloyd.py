"""Lloyd's iterations: give each row to its nearest centre, and move each centre to the mean of its rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.data import Data
from nearkin.data.progress import task
from nearkin.features.items import Items, dense
from nearkin.features.vectors import Matrix, squared_lengths, unit_rows
from nearkin.search.assigning import Assigner, Block, Totals
from nearkin.search.results import Array


@dataclass(frozen=True, eq=False)
class Clustering:
    centres: Matrix  # float64
    labels: Array  # each row's nearest centre
    squares: Array  # and its squared distance from it
    iterations: int
    converged: bool
    inertia: float  # the sum of the squares, times the rows' weights


def lloyd(
    items: Items,
    start: Matrix,
    weights: Array | None = None,
    max_iter: int = 300,
    tol: float = 1e-4,
    on_sphere: bool = False,
) -> Clustering:
    """Stop when no row moves, or the centres' squared shifts come to `tol` times a column's mean variance.

    `on_sphere` keeps the centres at unit length, for rows that are unit vectors. The weights are float64.
    """
    centres = np.array(start, np.float64, order="C")
    rows, count = Assigner.of(items, centres, weights), len(centres)
    iterations, converged, least_shift = 0, False, 0.0
    with task("Clustering", max_iter) as advance:
        while iterations < max_iter and not converged:
            totals = rows.assigned(centres).fold(lambda block: block.totals(count), Totals.merge)
            if iterations == 0:
                least_shift = tol * _mean_variance(totals, rows)
            moved = _means(_refilled(totals, rows.blocks, centres), centres)
            moved = unit_rows(moved) if on_sphere else moved
            converged = totals.moved == 0 or squared_lengths(moved - centres).sum() <= least_shift
            centres, iterations = moved, iterations + 1
            advance()
    labels, squares = zip(
        *rows.assigned(centres).map(lambda one: (one.labels, one.squares(centres))).collect(), strict=True
    )
    each = np.concatenate(squares)
    inertia = float((each if weights is None else each * weights).sum())
    return Clustering(centres, np.concatenate(labels, dtype=np.int64), each, iterations, converged, inertia)


def best_of(items: Items, starts: Iterable[Matrix], weights: Array | None, **settings: Any) -> Clustering:
    """`lloyd` from each start, and the first result with the least inertia."""
    return min((lloyd(items, start, weights, **settings) for start in starts), key=lambda found: found.inertia)


def _mean_variance(totals: Totals, rows: Assigner) -> float:
    weight = totals.weights.sum()
    mean = totals.sums.sum(axis=0) / weight - rows.origin
    return float(max(rows.spread / weight - np.square(mean).sum(), 0) / len(mean))


def _means(totals: Totals, fallback: Matrix) -> Matrix:
    is_empty = totals.weights <= 0
    means: Matrix = totals.sums / np.where(is_empty, 1, totals.weights)[:, None]
    means[is_empty] = fallback[is_empty]
    return means


def _refilled(totals: Totals, blocks: Data[Block], centres: Matrix) -> Totals:
    """Each empty cluster takes one of the rows furthest from their centres, unless every row is at its centre."""
    empty = np.flatnonzero(totals.weights <= 0)
    if not len(empty):
        return totals
    sums, weights = totals.sums.copy(), totals.weights.copy()
    for cluster, (_, label, weight, row) in zip(empty, _furthest(blocks, centres, len(empty)), strict=False):
        sums[cluster], weights[cluster] = row * weight, weight
        sums[label] -= sums[cluster]
        weights[label] -= weight if weights[label] > weight * (1 + 1e-9) else weights[label]
    return Totals(sums, weights, totals.moved)


Stray = tuple[float, int, float, Array]  # a row's squared distance from its centre, its label, weight and values


def _furthest(blocks: Data[Block], centres: Matrix, count: int) -> list[Stray]:
    def of(block: Block) -> list[Stray]:
        squares, weights = (
            block.squares(centres),
            np.ones(len(block.labels)) if block.weights is None else block.weights,
        )
        noise = squared_lengths(centres * (len(squares) + 64) * 2.0**-53)  # a mean of equal rows may be off by this
        squares = squares * (squares > noise[block.labels]) * (weights > 0)
        cut = np.partition(squares, -min(count, len(squares)))[-min(count, len(squares))]
        far = np.flatnonzero((squares >= cut) & (squares > 0))
        far = far[np.argsort(-squares[far], kind="stable")[:count]]
        return list(zip(squares[far], block.labels[far], weights[far], dense(block.rows[far]), strict=True))

    return blocks.fold(of, lambda one, other: sorted(one + other, key=lambda stray: -stray[0])[:count])
