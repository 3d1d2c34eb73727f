"""Search when the rows, the queries or both are not in memory. Each block of rows gets an index of its own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

import numpy as np
import polars as pl

from nearkin.data.collection import Part, is_large
from nearkin.errors import InputError, whole_number
from nearkin.features.encoding import Encoder, Encoding
from nearkin.features.items import Items
from nearkin.features.rows import as_collection
from nearkin.io.scans.scan import Scan
from nearkin.io.writing import ranked_table
from nearkin.names import find_column
from nearkin.search.ids import as_ids
from nearkin.search.index import Index
from nearkin.search.metrics import MetricChoice, name_of
from nearkin.search.results import Array, Mask, Matches, Neighbours, Pairs
from nearkin.search.where import is_expression, passing

RESULT_BYTES = 96  # for each neighbour, while it is merged
USUAL_MATCHES = 100


@dataclass(frozen=True, eq=False)
class Found:
    """Matches in some blocks. Their positions are the rows' places or, where rows have no order, their ids."""

    pairs: Pairs
    ids: Array

    def merge(self, other: Found, k: int | None) -> Found:
        both = Found(Pairs.join([self.pairs, other.pairs]), np.concatenate([self.ids, other.ids]))
        return both if k is None else both.nearest(k)

    def nearest(self, k: int | None) -> Found:
        """In order, with at most k for each query."""
        order = np.lexsort((self.pairs.positions, self.pairs.distances, self.pairs.queries))
        if k is not None:
            queries = self.pairs.queries[order]
            order = order[np.arange(len(order)) - np.searchsorted(queries, queries) < k]
        return self[order]

    def __getitem__(self, kept: Array) -> Found:
        return Found(Pairs(*(values[kept] for values in vars(self.pairs).values())), self.ids[kept])

    def presented(self, queries: int, is_ragged: bool) -> Neighbours | Matches:
        found = self.nearest(None)
        if is_ragged:
            return Matches.of(found.ids, found.pairs.distances, np.bincount(found.pairs.queries, minlength=queries))
        shape = queries, len(found.ids) // max(queries, 1)
        return Neighbours(found.ids.reshape(shape), found.pairs.distances.reshape(shape))


@dataclass(frozen=True, eq=False)
class Block:
    index: Index
    positions: Array
    ids: Array
    allowed: Mask | None

    @staticmethod
    def of(blank: Index, is_ordered: bool, where: Any, part: Part) -> Block:
        ids, items = _ids_of(part), blank.encoded(part.rows, "rows")
        positions = part.places if is_ordered else ids
        order = None if (positions[1:] > positions[:-1]).all() else np.argsort(positions)
        allowed = (
            None
            if where is None
            else passing(where, _Shown(ids, part.table))
            if is_expression(where)
            else where[part.places]
        )
        own = (one if one is None or order is None else one[order] for one in (positions, ids, allowed))
        return Block(blank.with_items(items, order=order), *own)  # type: ignore[arg-type]

    def found(self, queries: Items, k: int | None, radius: Any) -> Found:
        if k is None:
            matches = self.index.matches(queries, self.index.radii(radius, len(queries)), [self.allowed])
            asking = np.repeat(np.arange(len(queries)), np.diff(matches.ids.starts))
            rows, distances = matches.ids.values, matches.distances.values
        else:
            nearest = self.index.nearest(queries, k, [self.allowed])
            is_found = np.isfinite(nearest.distances)
            asking, rows, distances = np.nonzero(is_found)[0], nearest.ids[is_found], nearest.distances[is_found]
        return Found(Pairs(asking, self.positions[rows], distances), self.ids[rows])


@dataclass(frozen=True, eq=False)
class _Shown:
    """A block, as a filter sees it."""

    ids: Array
    table: pl.DataFrame | None

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, eq=False, repr=False)
class ScannedIndex:
    """An index that refers to its rows, and passes over them for each search."""

    blank: Index  # the metric and the encoder
    source: Scan

    @staticmethod
    def of(data: Any, metric: MetricChoice | None, ids: Any, settings: Encoding) -> ScannedIndex:
        if not isinstance(ids, str | None):
            raise InputError("The ids of rows that are not in memory must be in a column; give its name.")
        rows = _with_ids(data, ids, is_required=True).watched()
        ignored = [name for name in settings.ignore if find_column([rows.ids or ""], name) is None]
        settings = replace(settings, ignore=ignored)
        some, whole = settings.specimen(rows, name_of(metric))
        with rows.naming(some):
            blank = Index.empty(metric, settings.encoder_for(some.rows, name_of(metric), None, whole)[0])
            blank.encoded(some.rows, "rows")
        return ScannedIndex(replace(check_foldable(blank), id_column=rows.ids), rows)

    def __len__(self) -> int:
        return len(self.source)

    def __repr__(self) -> str:
        return f"ScannedIndex({len(self):,} rows, {self.metric})"

    recall = 1.0

    @property
    def metric(self) -> MetricChoice:
        return self.blank.metric

    @property
    def encoder(self) -> Encoder:
        return self.blank.encoder

    @property
    def has_text_ids(self) -> bool:
        return _ids_of(self.source.head).dtype == object

    def search(self, queries: Any, k: int = 10, where: Any = None) -> Any:
        """As `Index.search`. Give many queries at once: each call is a pass over the rows."""
        return self._answer(queries, whole_number("k", k), None, where)

    def within(self, queries: Any, radius: Any, where: Any = None) -> Any:
        """As `Index.within`."""
        return self._answer(queries, None, radius, where)

    def like(self, ids: Any, k: int = 10, where: Any = None) -> Any:
        """As `Index.like`. It takes one more pass, to fetch these rows."""
        wanted, k = as_ids(ids), whole_number("k", k)
        own = self._fetched(wanted)
        with own.naming_rows():
            found = self._found(self.blank.encoded(own.rows), k + 1, None, where)
        found = found[found.ids != wanted[found.pairs.queries]].nearest(k)
        sizes = np.bincount(found.pairs.queries, minlength=len(wanted))
        found = found if self.blank.is_ragged else found.nearest(sizes.min(initial=k))
        return found.presented(len(wanted), self.blank.is_ragged)

    def rows(self, ids: Any) -> pl.DataFrame:
        """The rows that have these ids, in this order. It takes a pass."""
        if (table := self._fetched(as_ids(ids)).table) is None:
            raise InputError("This index was not built from a table or texts, so it has no rows to show.")
        return table  # type: ignore[no-any-return]

    def _fetched(self, ids: Array) -> Part:
        asked = set(ids.tolist())
        own = self.source.gathered(lambda part: np.fromiter(map(asked.__contains__, _ids_of(part).tolist()), bool))
        places = {one: place for place, one in enumerate(_ids_of(own).tolist())}
        if missing := [one for one in ids.tolist() if one not in places]:
            example = _ids_of(self.source.head)[:1].tolist()[0]
            raise InputError(f"The id {missing[0]!r} is not in the index, whose ids are like {example!r}.")
        return own[np.array([places[one] for one in ids.tolist()], np.int64)]

    def with_rows(self, *given: Any, **more: Any) -> NoReturn:
        raise InputError("This index only refers to its rows; change those, and build it again.")

    without = with_rows

    def _answer(self, queries: Any, k: int | None, radius: Any, where: Any) -> Any:
        blank, is_ragged = self.blank, k is None or self.blank.is_ragged
        if not is_large(queries):
            items = blank.encoded(queries)
            return self._found(items, k, radius, where).presented(len(items), is_ragged)
        asked = _with_ids(queries, blank.id_column, is_required=False)
        blocks = asked.at_hand(
            lambda part: (_asking(part), blank.encoded(part.rows)), RESULT_BYTES * (k or USUAL_MATCHES)
        )
        radius = _one_radius(blank, radius)
        joined = blocks.met(
            self._blocks(where),
            lambda own, block: (own[0], block.found(own[1], k, radius)),
            lambda one, other: (one[0], one[1].merge(other[1], k)),
        )
        tables = joined.map(lambda own: _table(own[0], own[1].presented(len(own[0]), True)))
        return asked.tabulated(tables, _example(asked, self.has_text_ids))

    def _found(self, items: Items, k: int | None, radius: Any, where: Any) -> Found:
        if k is None:
            self.blank.radii(radius, len(items))
        return self._blocks(where).fold(lambda block: block.found(items, k, radius), partial(Found.merge, k=k))  # type: ignore[no-any-return]

    def _blocks(self, where: Any) -> Any:
        if where is not None and not is_expression(where):
            if not self.source.is_ordered:
                raise InputError("Rows on Spark have no order to match a mask by; give where as an expression.")
            where = passing(where, _Shown(np.broadcast_to(0, len(self)), None))
        return self.source.blocks(partial(Block.of, self.blank, self.source.is_ordered, where))


def check_foldable(blank: Index) -> Index:
    if name_of(blank.metric) == "network":
        raise InputError("Path search is not a fold over blocks; give the rows in memory.")
    return blank


def ranked(index: Index, queries: Any, ask: Callable[[Any], Any], k: int | None) -> Any:
    """An index in memory goes to each block of the queries."""
    asked = _with_ids(queries, index.id_column, is_required=False)
    with asked.naming(asked.head):
        ask(asked.head.rows[:1])
    tables = asked.blocks(lambda part: _table(_asking(part), ask(part.rows)), RESULT_BYTES * (k or USUAL_MATCHES))
    return asked.tabulated(tables, _example(asked, index.has_text_ids))


def _one_radius(blank: Index, radius: Any) -> Any:
    return radius if radius is None else blank.radii(radius, 1)


def _with_ids(data: Any, column: str | None, is_required: bool) -> Scan:
    """Rows on Spark have no numbers, so without a column's name they are named by one called id."""
    rows: Any = as_collection(data)
    if column is not None and (is_required or (rows.ids is None and find_column(rows.columns, column))):
        return rows.with_ids(column)  # type: ignore[no-any-return]
    if rows.ids is None and not rows.is_ordered:
        if find_column(rows.columns, "id") is None:
            mend = 'build_index(frame, ids="name")' if is_required else 'nk.scan(frame, ids="name")'
            raise InputError(f"Rows on Spark need a column of ids, and none is called 'id'; name one: {mend}.")
        return rows.with_ids("id")  # type: ignore[no-any-return]
    return rows  # type: ignore[no-any-return]


def _ids_of(part: Part) -> Array:
    return part.places if part.ids is None else part.ids.to_numpy()


def _asking(part: Part) -> pl.Series:
    return pl.Series("query", part.places if part.ids is None else part.ids)


def _table(asked: pl.Series, found: Any) -> pl.DataFrame:
    if isinstance(found, Neighbours):
        found = Matches.of(found.ids.ravel(), found.distances.ravel(), np.full(len(asked), found.ids.shape[1]))
    ids = pl.Series("id", found.ids.values, pl.String if found.ids.values.dtype == object else pl.Int64)
    return ranked_table(asked, np.diff(found.ids.starts), [ids, pl.Series("distance", found.distances.values)])


def _example(asked: Scan, has_text_ids: bool) -> pl.DataFrame:
    nothing = Neighbours(np.empty((0, 0), object if has_text_ids else np.int64), np.empty((0, 0)))
    return _table(_asking(asked.head[:0]), nothing)
