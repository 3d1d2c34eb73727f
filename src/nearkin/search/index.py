"""The index: rows with ids, which can be searched, grown and shrunk. It never changes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from nearkin.data import settled
from nearkin.data.collection import is_large
from nearkin.errors import InputError, whole_number
from nearkin.features.encoding import AsTheyAre, Encoder
from nearkin.features.items import Items, joined, owned_items
from nearkin.features.rows import as_rows
from nearkin.features.tables import as_table, is_table
from nearkin.names import column_named
from nearkin.search.distinct import groups_in, one_of_each
from nearkin.search.ids import as_ids, check_distinct
from nearkin.search.membership import Membership, clustered
from nearkin.search.metrics import MetricChoice, definition_of, name_of
from nearkin.search.network import Network
from nearkin.search.results import Array, Mask, Matches, Neighbours, Pairs, Positions, Ragged
from nearkin.search.searcher import Searcher
from nearkin.search.segment import Ids, Segment, aligned, stacked
from nearkin.search.where import passing

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False, repr=False)
class Index:
    metric: MetricChoice
    encoder: Encoder
    segments: tuple[Segment, ...] = ()
    next_id: int | None = 0  # for the next row that is given none; None if the ids are strings
    id_column: str | None = None  # where added rows' ids are read from, unless they are given
    target_recall: float = 1.0
    cluster_count: int | None = None

    @staticmethod
    def empty(metric: MetricChoice | None, encoder: Encoder) -> Index:
        return Index(metric or encoder.usual_metric, encoder)

    def __len__(self) -> int:
        return sum(map(len, self.segments))

    def __repr__(self) -> str:
        return f"Index({len(self):,} rows, {self.metric}{f', recall {self.recall:.3f}' if self.recall < 1 else ''})"

    @property
    def recall(self) -> float:
        """The share of the true 10 nearest that searches found when the index was built: 1 if they are exact."""
        missed = (len(one) * (1 - own.recall) for one in self.segments if (own := one.searcher.partition))
        return 1 - sum(missed) / max(len(self), 1)

    @property
    def clusters(self) -> Array:
        """Every row's cluster, in the order of `ids`."""
        return self._clusters.homes[self._living()]

    @property
    def ids(self) -> Array:
        """Every row's id, in the order that the rows were added. A `where` mask follows this order."""
        return self._ids_at(self._living())

    @property
    def table(self) -> pl.DataFrame | None:
        """The rows as they were given, in the order of `ids`, if they were a table or texts."""
        tables = [one.living_table() for one in self.segments if one.table is not None]
        return stacked(tables) if tables else None

    @property
    def has_text_ids(self) -> bool:
        return self.next_id is None

    @property
    def is_ragged(self) -> bool:
        """Whether some rows may be no neighbours at all: texts that share no term, nodes that cannot be reached."""
        return isinstance(self.metric, Network) or self._needs_overlap

    def rows(self, ids: Any) -> pl.DataFrame:
        """The rows of `table` that have these ids, in this order."""
        if (table := self.table) is None:
            raise InputError("This index was not built from a table or texts, so it has no rows to show.")
        return table[np.searchsorted(self._living(), self._positions(as_ids(ids)))]

    def search(self, queries: Any, k: int = 10, where: Any = None, distinct: str | None = None) -> Any:
        """Each query's k nearest rows; fewer if fewer exist or pass `where`, a mask or an expression.

        With `distinct`, a column's name, no two of them share a value there. The result is `Neighbours`, or
        `Matches` if the index `is_ragged`.
        """
        if is_large(queries):
            return self._ranked(queries, lambda rows: self.search(rows, k, where, distinct), whole_number("k", k))
        items, k, allowed = self.encoded(queries), whole_number("k", k), self._allowed(where)
        if distinct is None:
            return self._presented(self.nearest(items, k, allowed))
        return self._distinct(items, k, allowed, distinct, None)

    def within(self, queries: Any, radius: Any, where: Any = None) -> Matches:
        """All rows at a distance of `radius` or less from each query. Each may have a radius of its own."""
        if is_large(queries):
            return self._ranked(queries, lambda rows: self.within(rows, self.radii(radius, 1), where), None)  # type: ignore[no-any-return]
        items = self.encoded(queries)
        matches = self.matches(items, self.radii(radius, len(items)), self._allowed(where))
        return replace(matches, ids=replace(matches.ids, values=self._ids_at(matches.ids.values)))

    def like(self, ids: Any, k: int = 10, where: Any = None, distinct: str | None = None) -> Any:
        """The k rows nearest to each of these rows, other than itself and any that share its `distinct` value."""
        return self._others(self._positions(as_ids(ids)), k, where, distinct)

    def graph(self, k: int = 10, where: Any = None, distinct: str | None = None) -> Any:
        """The neighbour graph: `like` for every row, in the order of `ids`."""
        return self._others(self._living(), k, where, distinct)

    def cluster_mates(self, ids: Any) -> Ragged:
        """For each of these rows, the ids of the others in its cluster. No distance is measured."""
        mates = self._clusters.mates(self._positions(as_ids(ids)))
        return replace(mates, values=self._ids_at(mates.values))

    def with_rows(self, data: Any, ids: Any = None) -> Index:
        """A new index that has these rows too. Their ids are given, in the id column, or the next numbers."""
        table, own = as_table(data) if is_table(data) else None, self.segments[0].table if self.segments else None
        if table is None and own is not None:
            table = as_rows([data] if isinstance(data, str) else data) if len(data) else own.clear()
            if not is_table(table):
                raise InputError("This index holds a table; add rows as a table with the same columns.")
        if table is not None and own is not None:
            table = aligned(table, own)
        return self.with_items(self.encoder.encode(data), self.id_column if ids is None else ids, table)

    def without(self, ids: Any) -> Index:
        """A new index that lacks these rows."""
        positions = self._positions(as_ids(ids))
        segments = (segment.without(local) for segment, _, local in self._split(positions))
        return replace(self, segments=tuple(filter(len, segments)))

    def prepared(self) -> Index:
        """This index, ready to answer at full speed. A loaded or grown one otherwise gets ready when searched."""
        for segment in self.segments:
            segment.searcher.prepare()
        return self

    # Learners use the next six, which deal in encoded items and in positions.

    def encoded(self, data: Any, what: str = "queries") -> Items:
        items = self.encoder.encode(data, what)
        definition_of(self.metric).check(items, what)
        return items

    def with_items(
        self, items: Items, ids: Any = None, table: pl.DataFrame | None = None, order: Positions | None = None
    ) -> Index:
        """Add encoded items, or those at `order`."""
        metric = definition_of(self.metric)
        if metric.name != "euclidean" or not isinstance(items, np.ndarray):  # copying checks those
            metric.check(items, "rows")
        if isinstance(ids, str) and table is not None:
            ids = table[column_named(table.columns, ids)]
        if table is not None:
            has_tables = (
                self.segments[0].table is not None if self.segments else not isinstance(self.encoder, AsTheyAre)
            )
            gapped = [one.fill_nan(None) for one in table if one.dtype.is_float() and math.isnan(one.sum())]
            table = (table.with_columns(gapped) if gapped else table) if has_tables else None
        searcher = self.searcher_of(owned_items(items, metric.keeps_bits, order))
        new_ids, next_id = self._new_ids(ids, len(searcher.items))
        segment = Segment(searcher, new_ids, table)
        if not len(segment):
            return self
        *older, last = settled((*self.segments, segment), Segment.join)
        if self.target_recall < 1 or self.cluster_count:
            last = clustered(last, self.target_recall, self.cluster_count, is_first=not older)
        return replace(self, segments=(*older, last), next_id=next_id)

    def searcher_of(self, items: Items) -> Searcher:
        return Searcher(items, self.metric, self._needs_overlap)

    def nearest(self, items: Items, k: int, allowed: list[Mask | None] | None = None) -> Neighbours:
        """In a ragged index, a place that no row fills is at infinity, and its position means nothing."""
        allowed = allowed or self._allowed(None)
        if len(self.segments) == 1:
            return self.segments[0].searcher.nearest(items, k, allowed[0])
        parts = [Neighbours.blank(len(items), 0)]
        for (start, segment), own in zip(self._placed(), allowed, strict=True):
            found = segment.searcher.nearest(items, k, own)
            parts.append(Neighbours(found.ids + start, found.distances))
        return reduce(lambda one, other: one.merge(other, k), parts)

    def matches(self, items: Items, radii: Array, allowed: list[Mask | None] | None = None) -> Matches:
        parts = [Pairs.none()]
        for (start, segment), own in zip(self._placed(), allowed or self._allowed(None), strict=True):
            found = segment.searcher.within(items, radii, own)
            parts.append(replace(found, positions=found.positions + start))
        return Pairs.join(parts).in_order(len(items))

    def at(self, positions: Positions) -> tuple[Array, Items, list[dict[str, Any]]]:
        """These rows' ids, their encoded items, and their cells."""
        cells: list[dict[str, Any]] = [{}] * len(positions)
        for segment, inside, local in self._split(positions):
            for place, row in zip(
                np.flatnonzero(inside), [] if segment.table is None else segment.table[local].to_dicts(), strict=False
            ):
                cells[place] = row
        return self._ids_at(positions), self._items_at(positions), cells

    @cached_property
    def _clusters(self) -> Membership:
        return Membership.of(self.segments, self.cluster_count)

    @property
    def _needs_overlap(self) -> bool:
        return self.encoder.is_text and self.metric == "cosine"

    def radii(self, radius: Any, count: int) -> Array:
        radii = np.array(radius, ndmin=1)
        least = -np.inf if name_of(self.metric) in ("inner_product", "own") else 0
        if radii.dtype.kind not in "iuf" or radii.shape not in ((1,), (count,)) or not (radii >= least).all():
            raise InputError(f"The radius must be a number from {least} up, or one for each of the {count} queries.")
        return np.minimum(np.broadcast_to(radii, count).astype(np.float64), np.finfo(np.float64).max)

    def _ranked(self, queries: Any, ask: Callable[[Any], Any], k: int | None) -> Any:
        from nearkin.search.ranked import ranked

        return ranked(self, queries, ask, k)

    def _allowed(self, where: Any) -> list[Mask | None]:
        """For each segment, the rows that may be returned."""
        if where is None:
            return [segment.alive for segment in self.segments]
        passes = np.split(passing(where, self), np.cumsum([len(segment) for segment in self.segments])[:-1].astype(int))
        return [segment.narrowed(part) for segment, part in zip(self.segments, passes, strict=False)]

    def _presented(self, found: Neighbours) -> Neighbours | Matches:
        if not self.is_ragged:
            return Neighbours(self._ids_at(found.ids), found.distances)
        is_found = np.isfinite(found.distances)
        return Matches.of(self._ids_at(found.ids[is_found]), found.distances[is_found], is_found.sum(axis=1))

    def _others(self, positions: Positions, k: int, where: Any, distinct: str | None) -> Any:
        k = whole_number("k", k)
        if not len(positions):
            return self._presented(Neighbours.blank(0, 0))
        items, allowed = self._items_at(positions), self._allowed(where)
        if distinct is not None:
            return self._distinct(items, k, allowed, distinct, positions)
        found = self.nearest(items, k + 1, allowed)
        is_self = (found.ids == positions[:, None]) & np.isfinite(found.distances)
        if found.ids.shape[1] > k or is_self.any():
            found = found.without(is_self)
        return self._presented(found)

    def _distinct(self, items: Items, k: int, allowed: list[Mask | None], column: str, selves: Positions | None) -> Any:
        groups = np.zeros(sum(segment.ids.count for segment in self.segments), np.int64)
        groups[self._living()] = groups_in(self.table, column) if self.segments else 0
        shunned = np.full(len(items), -1) if selves is None else groups[selves]
        found = one_of_each(lambda numbers, depth: self.nearest(items[numbers], depth, allowed), groups, shunned, k)
        width = slice(None if self.is_ragged else np.isfinite(found.distances).all(axis=0).sum())
        return self._presented(Neighbours(found.ids[:, width], found.distances[:, width]))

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

    def _items_at(self, positions: Positions) -> Items:
        first = self.segments[0].searcher.items
        if len(self.segments) == 1 and len(positions) == len(first) and (np.diff(positions) == 1).all():
            return first
        parts, places = zip(
            *((one.searcher.items[local], np.flatnonzero(inside)) for one, inside, local in self._split(positions)),
            strict=True,
        )
        return joined(parts)[np.argsort(np.concatenate(places))]
