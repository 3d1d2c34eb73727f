"""The index: rows with ids, which can be searched, grown and shrunk. It never changes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from nearkin.data import settled
from nearkin.errors import InputError, whole_number
from nearkin.features.encoding import AsTheyAre, Encoder, fit_encoder, names
from nearkin.features.tables import as_table, column_named, is_table
from nearkin.features.vectors import Matrix, as_matrix, check_finite, owned
from nearkin.search.dense import DenseRows
from nearkin.search.ids import as_ids, check_distinct
from nearkin.search.metrics import metric_named
from nearkin.search.results import Array, Mask, Matches, Neighbours, Pairs, Positions
from nearkin.search.segment import Ids, Segment, stacked
from nearkin.search.where import passing

if TYPE_CHECKING:
    import polars as pl


def build_index(
    data: Any,
    metric: str = "euclidean",
    ids: Any = None,
    target_recall: float = 1.0,
    *,
    scale: bool | None = None,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
) -> Index:
    """Index vectors as they are, or the rows of a table, encoded.

    `ids` are whole numbers or strings, or the name of a column that holds them; by default, 0, 1, 2, ...
    The search is exact, and so meets any `target_recall`.

    >>> index = build_index([[0, 0], [3, 4], [6, 8]], ids=["a", "b", "c"])
    >>> found = index.search([[6, 7]], k=2)
    >>> found.ids.tolist(), found.distances.round(2).tolist()
    ([['c', 'b']], [[1.0, 4.24]])
    """
    if not isinstance(target_recall, Real) or not 0 < target_recall <= 1:
        raise InputError(f"target_recall is {target_recall!r}; give a number above 0, up to 1.")
    metric = metric_named(metric).name
    data = as_table(data) if is_table(data) else as_matrix(data)
    ignore = (*names(ignore), ids) if isinstance(ids, str) and is_table(data) else ignore
    return Index(metric, fit_encoder(data, scale, columns, ignore)).with_rows(data, ids).prepared()


@dataclass(frozen=True, eq=False, repr=False)
class Index:
    metric: str
    encoder: Encoder
    segments: tuple[Segment, ...] = ()
    next_id: int | None = 0  # for the next row that is given none; None if the ids are strings

    def __len__(self) -> int:
        return sum(map(len, self.segments))

    def __repr__(self) -> str:
        return f"Index({len(self):,} rows, {len(self.encoder.features):,} features, {self.metric})"

    @property
    def ids(self) -> Array:
        """Every row's id, in the order that the rows were added. A `where` mask follows this order."""
        return self._ids_at(self._living())

    @property
    def table(self) -> pl.DataFrame | None:
        """The rows as they were given, in the order of `ids`, if they were a table."""
        tables = [
            one.table.filter(one.alive) if one.alive is not None else one.table
            for one in self.segments
            if one.table is not None
        ]
        return stacked(tables) if tables else None

    def search(self, queries: Any, k: int = 10, where: Any = None) -> Neighbours:
        """Each query's k nearest rows; fewer if fewer exist or pass `where`, a mask or an expression."""
        found = self._nearest(self._encoded(queries), whole_number("k", k), self._allowed(where))
        return Neighbours(self._ids_at(found.ids), found.distances)

    def within(self, queries: Any, radius: Any, where: Any = None) -> Matches:
        """All rows at a distance of `radius` or less from each query. Each may have a radius of its own."""
        vectors = self._encoded(queries)
        radii = self._radii(radius, len(vectors))
        parts = [Pairs(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
        for (start, segment), allowed in zip(self._placed(), self._allowed(where), strict=True):
            found = segment.rows.within(vectors, radii, allowed)
            parts.append(replace(found, positions=found.positions + start))
        matches = Pairs.join(parts).in_order(len(vectors))
        return replace(matches, ids=replace(matches.ids, values=self._ids_at(matches.ids.values)))

    def like(self, ids: Any, k: int = 10, where: Any = None) -> Neighbours:
        """The k rows nearest to each of these rows, other than itself."""
        return self._others(self._positions(as_ids(ids)), k, where)

    def graph(self, k: int = 10, where: Any = None) -> Neighbours:
        """The neighbour graph: for every row, in the order of `ids`, the k nearest others."""
        return self._others(self._living(), k, where)

    def with_rows(self, data: Any, ids: Any = None) -> Index:
        """A new index that has these rows too. Without `ids` they are numbered on from the highest so far."""
        table = as_table(data) if is_table(data) else None
        vectors = self.encoder.encode(data if table is None else table)
        if isinstance(ids, str) and table is not None:
            ids = table[column_named(table.columns, ids)]
        return self.with_vectors(owned(vectors), ids, None if isinstance(self.encoder, AsTheyAre) else table)

    def with_vectors(self, vectors: Matrix, ids: Any = None, table: pl.DataFrame | None = None) -> Index:
        """`with_rows`, for rows that are already encoded and `owned`."""
        if self.segments and (table is None) != (self.segments[0].table is None):
            if table is None:
                raise InputError("This index holds a table; add rows as a table with the same columns.")
            table = None
        new_ids, next_id = self._new_ids(ids, len(vectors))
        segment = Segment(DenseRows(vectors, self.metric), new_ids, table)
        if not len(vectors):
            return self
        return replace(self, segments=settled((*self.segments, segment), Segment.join), next_id=next_id)

    def without(self, ids: Any) -> Index:
        """A new index that lacks these rows."""
        positions = self._positions(as_ids(ids))
        segments = (segment.without(local) for segment, _, local in self._split(positions))
        return replace(self, segments=tuple(filter(len, segments)))

    def prepared(self) -> Index:
        """This index, ready to answer at full speed. A loaded or grown one otherwise gets ready when searched."""
        for segment in self.segments:
            segment.rows.prepare()
        return self

    def _encoded(self, queries: Any) -> Matrix:
        vectors = self.encoder.encode(queries, "queries")
        check_finite(vectors, "queries")
        return vectors

    def _radii(self, radius: Any, count: int) -> Array:
        radii = np.array(radius, ndmin=1)
        least = -np.inf if self.metric == "inner_product" else 0
        if radii.dtype.kind not in "iuf" or radii.shape not in ((1,), (count,)) or not (radii >= least).all():
            raise InputError(f"The radius must be a number from {least} up, or one for each of the {count} queries.")
        return np.broadcast_to(radii, count).astype(np.float64)

    def _allowed(self, where: Any) -> list[Mask | None]:
        """For each segment, the rows that may be returned."""
        if where is None:
            return [segment.alive for segment in self.segments]
        passes = np.split(passing(where, self), np.cumsum([len(segment) for segment in self.segments])[:-1].astype(int))
        return [segment.narrowed(part) for segment, part in zip(self.segments, passes, strict=False)]

    def _nearest(self, vectors: Matrix, k: int, allowed: list[Mask | None]) -> Neighbours:
        if len(self.segments) == 1:
            return self.segments[0].rows.nearest(vectors, k, allowed[0])
        parts = [Neighbours.blank(len(vectors), 0)]
        for (start, segment), own in zip(self._placed(), allowed, strict=True):
            found = segment.rows.nearest(vectors, k, own)
            parts.append(Neighbours(found.ids + start, found.distances))
        return reduce(lambda one, other: one.merge(other, k), parts)

    def _others(self, positions: Positions, k: int, where: Any) -> Neighbours:
        k = whole_number("k", k)
        if not len(positions):
            return Neighbours(self._ids_at(np.empty((0, 0), np.int64)), np.empty((0, 0)))
        found = self._nearest(self._vectors_at(positions), k + 1, self._allowed(where))
        is_self = found.ids == positions[:, None]
        if found.ids.shape[1] > k or is_self.any():  # then each query drops itself, or else its last
            is_self[:, -1] |= ~is_self.any(axis=1)
            shape = len(positions), found.ids.shape[1] - 1
            found = Neighbours(found.ids[~is_self].reshape(shape), found.distances[~is_self].reshape(shape))
        return Neighbours(self._ids_at(found.ids), found.distances)

    def _new_ids(self, given: Any, count: int) -> tuple[Ids, int | None]:
        if given is None:
            if self.next_id is None or self.next_id + count > 2**63:
                raise InputError("This index cannot number new rows; pass ids for them.")
            return Ids(count, first=self.next_id), self.next_id + count
        ids = as_ids(given)
        check_distinct(ids)
        if self.segments and len(ids) and (ids.dtype == object) != (self.next_id is None):
            kind = "strings" if self.next_id is None else "whole numbers"
            raise InputError(f"This index's ids are {kind}, and {ids.tolist()[0]!r} is not; give {kind}.")
        if (taken := self._find(ids) >= 0).any():
            raise InputError(f"The id {ids[taken].tolist()[0]!r} is in the index already; remove that row first.")
        next_id = None if ids.dtype == object else max(self.next_id or 0, int(ids.max(initial=-1)) + 1)
        return Ids(len(ids), given=ids), next_id

    # A position counts rows through all the segments, tombstones included.

    def _placed(self) -> Iterator[tuple[int, Segment]]:
        start = 0
        for segment in self.segments:
            yield start, segment
            start += segment.ids.count

    def _split(self, positions: Positions) -> Iterator[tuple[Segment, Mask, Positions]]:
        """Each segment, which of the positions are in it, and where."""
        for start, segment in self._placed():
            inside = (positions >= start) & (positions < start + segment.ids.count)
            yield segment, inside, positions[inside] - start

    def _living(self) -> Positions:
        return np.concatenate([np.empty(0, np.int64), *(one.living() + start for start, one in self._placed())])

    def _find(self, ids: Array) -> Positions:
        positions = np.full(len(ids), -1)
        if (ids.dtype == object) == (self.next_id is None):
            for start, segment in self._placed():
                local = segment.find(ids)
                positions[local >= 0] = local[local >= 0] + start
        return positions

    def _positions(self, ids: Array) -> Positions:
        positions = self._find(ids)
        if (positions < 0).any():
            example = f", whose ids are like {self.ids[:1].tolist()[0]!r}" if self.segments else ", which is empty"
            raise InputError(f"The id {ids[positions < 0].tolist()[0]!r} is not in the index{example}.")
        return positions

    def _ids_at(self, positions: Positions) -> Array:
        if len(self.segments) == 1:
            return self.segments[0].ids.at(positions)
        ids = np.empty(positions.shape, object if self.next_id is None else np.int64)
        for segment, inside, local in self._split(positions):
            ids[inside] = segment.ids.at(local)
        return ids

    def _vectors_at(self, positions: Positions) -> Matrix:
        stored = [segment.rows.vectors for segment in self.segments]
        if len(stored) == 1 and len(positions) == len(stored[0]) and (np.diff(positions) == 1).all():
            return stored[0]
        vectors = np.empty((len(positions), stored[0].shape[1]), np.result_type(*stored))
        for segment, inside, local in self._split(positions):
            vectors[inside] = segment.rows.vectors[local]
        return vectors
