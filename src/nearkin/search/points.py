"""Rows as points to cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nearkin.features.items import Items, check_values, joined
from nearkin.features.sparse import Sparse
from nearkin.features.vectors import Matrix
from nearkin.search.assigning import Assigner, Totals
from nearkin.search.results import Array


@dataclass(frozen=True, eq=False)
class Points:
    items: Items  # unit vectors under cosine
    weights: Array | None = None  # float64; 0 for a zero vector under cosine
    table: Any = None  # the rows as they were given, if they were a table, texts or pictures
    numbers: Array | None = None  # the rows' places, if these are one block of many

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def places(self) -> Array:
        return np.arange(len(self)) if self.numbers is None else self.numbers

    @cached_property
    def masses(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    def standing_for(self, rows: Array, weights: Array) -> "Points":
        """A few of the rows, checked, with new weights. A bad value is named by its row in the whole."""
        some = self.items[rows]
        if not np.abs(some.values if isinstance(some, Sparse) else some, dtype=np.float64).max(initial=0) < 1e149:
            check_values(self.items)
        return Points(some, weights, None, self.places[rows])

    @staticmethod
    def join(parts: Sequence["Points"]) -> "Points":
        """In order of place."""
        if len(parts) == 1 and parts[0].numbers is None:
            return parts[0]
        places = np.concatenate([part.places for part in parts])
        order, weights = np.argsort(places, kind="stable"), np.concatenate([part.masses for part in parts])
        return Points(joined([part.items for part in parts])[order], weights[order], None, places[order])


class Tracker:
    """Points that go to their nearest centres, round after round. What it remembers only saves it work.

    An engine that makes its blocks afresh for each pass gets a tracker that remembers nothing.
    """

    def __init__(self, points: Points) -> None:
        self.points = points
        self._assigner: Assigner | None = None
        self._placed: tuple[Matrix, Array, Array] | None = None

    def totals(self, centres: Matrix, is_start: bool) -> Totals:
        """Unless they are a start, the centres must be means of rows, or unit vectors among unit vectors."""
        rows = self._rows(centres, is_start)
        totals = rows.assigned(centres).fold(lambda block: block.totals(len(centres)), Totals.merge)
        return Totals(totals.sums, totals.weights, totals.moved, rows.spread, rows.origin)

    def placed(self, centres: Matrix, is_start: bool) -> tuple[Array, Array]:
        """Each row's nearest centre, and its squared distance from it."""
        if self._placed is None or self._placed[0] is not centres:
            blocks = self._rows(centres, is_start).assigned(centres)
            labels, squares = zip(*blocks.map(lambda one: (one.labels, one.squares(centres))).collect(), strict=True)
            self._placed = centres, np.concatenate(labels, dtype=np.int64), np.concatenate(squares)
        return self._placed[1:]

    def _rows(self, centres: Matrix, is_start: bool) -> Assigner:
        if is_start or self._assigner is None:
            self._assigner = None  # so that its room is free for the next
            self._assigner = Assigner.of(self.points.items, centres, self.points.weights)
        return self._assigner
