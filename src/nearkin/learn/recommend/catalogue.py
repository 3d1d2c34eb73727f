"""Items or users: their ids and, for those that a table describes, which are alike by its columns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import InputError
from nearkin.features.events import id_column
from nearkin.features.tables import as_table, is_table
from nearkin.kernels.recommending import Links
from nearkin.learn.recommend.names import like, positions
from nearkin.learn.recommend.signals import links_of
from nearkin.names import find_column
from nearkin.search.building import build_index
from nearkin.search.index import Index
from nearkin.search.results import Array, Mask
from nearkin.search.segment import Ids

ALIKE = 20


def described(data: Any, name: str, what: str) -> Index | None:
    """A table of items or users as an index. Its ids are in the events' column of that name, or else in `id`."""
    if data is None or isinstance(data, Index):
        return data
    if not is_table(data):
        raise InputError(f"The {what} must be a table with a column {name!r}, or an index from nk.build_index.")
    table = with_id_column(as_table(data), name, what)
    if table.width < 2:
        raise InputError(f"The {what} have no column but their ids; add some that describe them.")
    return build_index(  # type: ignore[no-any-return]
        table, ids=table.columns[0], target_recall=0.9 if len(table) > 50_000 else 1
    )


def with_id_column(table: pl.DataFrame, name: str, what: str) -> pl.DataFrame:
    """Which comes first."""
    found = find_column(table.columns, name) or find_column(table.columns, "id")
    if found is None:
        raise InputError(f"The {what} have no column {name!r} or 'id'; name their ids as the events do.")
    return table.select(
        id_column(table[found]), *(pl.nth(place) for place, one in enumerate(table.columns) if one != found)
    )


@dataclass(frozen=True, eq=False)
class Catalogue:
    names: Ids
    index: Index | None

    def __len__(self) -> int:
        return self.names.count

    @property
    def ids(self) -> Array:
        return self.names.at(np.arange(len(self)))

    @cached_property
    def table(self) -> pl.DataFrame | None:
        """A row for each id, which is empty if the table had none for it."""
        if self.index is None or (table := self.index.table) is None:
            return None
        rows = np.full(len(self), len(table))
        rows[self._described] = np.arange(len(table))
        table = pl.concat([table, table.clear(1)])[rows]
        return table.with_columns(pl.Series(self.index.id_column, self.ids.tolist())) if self.index.id_column else table

    @cached_property
    def _described(self) -> Array:
        return np.empty(0, np.int64) if self.index is None else positions(self.names, self.index.ids)

    def alike(self) -> tuple[Array, Array]:
        """For each id, the most alike by their columns."""
        members, weights = np.zeros((len(self), ALIKE), np.int32), np.zeros((len(self), ALIKE), np.float32)
        if self.index is not None:
            members[self._described], weights[self._described] = self._as_links(self.index.graph(ALIKE), ALIKE)
        return members, weights

    def like_these(self, ids: Array, among: Mask) -> Links | None:
        """For each of these ids that the table has, the most alike of those that `among` marks."""
        if self.index is None:
            return None
        members, weights = np.zeros((2, len(ids), ALIKE))
        rows = self._rows[np.maximum(numbers := positions(self.names, ids), 0)]
        if len(has_row := np.flatnonzero((rows >= 0) & (numbers >= 0))):
            found = self.index.like(self.index.ids[rows[has_row]], ALIKE, among[self._described])
            members[has_row], weights[has_row] = self._as_links(found, ALIKE)
        return links_of(members, weights)

    @cached_property
    def _rows(self) -> Array:
        rows = np.full(len(self), -1)
        rows[self._described] = np.arange(len(self._described))
        return rows

    def like_rows(self, rows: Any, count: int, among: Mask | None, what: str) -> Links:
        if self.index is None:
            raise InputError(f"This model knows nothing of the {what}' columns; give fit a table of them, as {what}.")
        found = self.index.search(rows, count, None if among is None else among[self._described])
        return links_of(*self._as_links(found, count))

    def _as_links(self, found: Any, count: int) -> tuple[Array, Array]:
        """The nearest weighs 1, and one twice as far about a half."""
        found = found.as_matches()
        sizes, ids, distances = found.ids.sizes, found.ids.values, found.distances.values
        is_filled = np.arange(count) < sizes[:, None]
        members, apart = np.zeros(is_filled.shape, np.int32), np.zeros(is_filled.shape)
        members[is_filled], apart[is_filled] = self.names.find(like(self.names, ids)), distances
        apart -= np.minimum(apart[:, :1], 0)  # an inner product may be below 0
        unit = apart[:, :1] + 0.1 * apart.max(axis=1, keepdims=True) + 1e-300
        return members, is_filled * unit / (unit + np.abs(apart - apart[:, :1]))
