"""The few rows nearest to each centre, which are all that a clustering keeps of its data."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nearkin.features.items import Items, joined
from nearkin.features.sparse import Sparse
from nearkin.features.vectors import Matrix
from nearkin.learn.cluster_space import squares_to_own
from nearkin.search.points import Points
from nearkin.search.results import Array, Positions

KEPT = 5  # of each cluster


@dataclass(frozen=True)
class Exemplar:
    row: int  # among the training rows, from 0
    distance: float  # from the centre
    cells: dict[str, Any]  # the row as it was given, if it was a table, a text or a picture


@dataclass(frozen=True, eq=False)
class Exemplars:
    """In order of cluster, and then of distance."""

    rows: Positions
    labels: Array
    items: Items
    table: Any

    @staticmethod
    def of(points: Points, labels: Array, squares: Array, count: int, first_row: int = 0) -> "Exemplars":
        """Rows that have no weight are passed over."""
        squares = squares if points.weights is None else np.where(points.weights > 0, squares, np.inf)
        rows = _least_of_many(labels, squares, count)
        table = None if points.table is None else points.table[rows]
        return Exemplars(
            rows + first_row if points.numbers is None else points.numbers[rows],
            labels[rows],
            points.items[rows],
            table,
        )

    def merge(self, other: "Exemplars", centres: Matrix) -> "Exemplars":
        """The nearest of both to centres that have moved."""
        items, labels = joined([self.items, other.items]), np.concatenate([self.labels, other.labels])
        rows = np.concatenate([self.rows, other.rows])
        kept, table = _least(labels, squares_to_own(items, centres, labels), np.argsort(rows)), None
        if self.table is not None:
            import polars as pl

            more = pl.DataFrame(height=len(other.rows)) if other.table is None else other.table
            table = pl.concat([self.table, more], how="diagonal_relaxed")[kept]
        return Exemplars(rows[kept], labels[kept], items[kept], table)

    def widened(self, places: Positions, width: int) -> "Exemplars":
        """With each sparse column moved to its new place."""
        assert isinstance(self.items, Sparse)
        return replace(
            self, items=replace(self.items, columns=places[self.items.columns].astype(np.int32), width=width)
        )

    def listed(self, distances: Array, count: int) -> list[list[Exemplar]]:
        lists = [list[Exemplar]() for _ in range(count)]
        cells = [{} for _ in self.rows] if self.table is None else self.table.to_dicts()
        for label, *facts in zip(self.labels.tolist(), self.rows.tolist(), distances.tolist(), cells, strict=True):
            lists[label].append(Exemplar(*facts))
        return lists


def _least_of_many(labels: Array, squares: Array, count: int) -> Positions:
    """The best of a sample set a bar that few other rows pass, so that few are sorted."""
    step = math.isqrt(len(labels) // (KEPT * count))
    if step < 3:
        return _least(labels, squares, np.arange(len(labels)))
    some = _least(labels, squares, np.arange(0, len(labels), step))
    sizes = np.bincount(labels[some], minlength=count)
    bars = np.full(count, np.inf)
    bars[sizes == KEPT] = squares[some[np.cumsum(sizes)[sizes == KEPT] - 1]]
    passes = squares < bars[labels]
    passes[some] = True
    return _least(labels, squares, np.flatnonzero(passes))


def _least(labels: Array, squares: Array, among: Positions) -> Positions:
    among = among[np.isfinite(squares[among])]
    order = among[np.lexsort((squares[among], labels[among]))]
    ranks = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return order[ranks < KEPT]
