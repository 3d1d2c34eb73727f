"""The index of rows that are not in memory."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

import numpy as np
import polars as pl

from nearkin.data import Data
from nearkin.data.collection import Part, is_large
from nearkin.errors import InputError, whole_number
from nearkin.features.encoding import Encoder, Encoding
from nearkin.features.items import Items
from nearkin.io.scans.scan import Scan
from nearkin.names import find_column
from nearkin.search.blocks import Block, Found, Shown, ids_of
from nearkin.search.ids import as_ids
from nearkin.search.index import Index
from nearkin.search.metrics import MetricChoice, name_of
from nearkin.search.ranked import RESULT_BYTES, USUAL_MATCHES, asking_ids, example_for, ranked_block, with_ids
from nearkin.search.results import Array
from nearkin.search.where import is_expression, passing


@dataclass(frozen=True, eq=False, repr=False)
class ScannedIndex:
    """An index that refers to its rows, and passes over them for each search."""

    blank: Index  # the metric and the encoder
    source: Scan

    @staticmethod
    def of(data: Any, metric: MetricChoice | None, ids: Any, settings: Encoding) -> ScannedIndex:
        if not isinstance(ids, str | None):
            raise InputError("The ids of rows that are not in memory must be in a column; give its name.")
        rows = with_ids(data, ids, is_required=True)
        rows = rows.ignoring(settings.passed_over(rows.columns))
        ignored = [name for name in settings.ignore if find_column([rows.ids or ""], name) is None]
        settings = replace(settings, ignore=ignored)
        some, whole = settings.specimen(rows, name_of(metric))
        with rows.naming(some):
            blank = Index.empty(metric, settings.encoder_for(some.rows, name_of(metric), None, whole)[0])
            blank.encoded(some.rows, "rows")
        return ScannedIndex(replace(check_foldable(blank), id_column=rows.ids), rows.used_by(blank.encoder).watched())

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
        return ids_of(self.source.head).dtype == object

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
        own = self.source.gathered(lambda part: np.fromiter(map(asked.__contains__, ids_of(part).tolist()), bool))
        places = {one: place for place, one in enumerate(ids_of(own).tolist())}
        if missing := [one for one in ids.tolist() if one not in places]:
            example = ids_of(self.source.head)[:1].tolist()[0]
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
        asked = with_ids(queries, blank.id_column, is_required=False).used_by(blank.encoder)
        blocks = asked.at_hand(
            lambda part: (asking_ids(part), blank.encoded(part.rows)), RESULT_BYTES * (k or USUAL_MATCHES)
        )
        radius = radius if radius is None else blank.radii(radius, 1)
        joined = blocks.met(
            self._blocks(where),
            lambda own, block: (own[0], block.found(own[1], k, radius)),
            lambda one, other: (one[0], one[1].merge(other[1], k)),
        )
        tables = joined.map(lambda own: ranked_block(own[0], own[1].presented(len(own[0]), True)))
        return asked.tabulated(tables, example_for(asked, self.has_text_ids))

    def _found(self, items: Items, k: int | None, radius: Any, where: Any) -> Found:
        radii = self.blank.radii(radius, len(items)) if k is None else None
        return self._blocks(where).fold_onwards(
            lambda block, earlier: block.found(items, k, radii, earlier), lambda one, other: one.merge(other, k)
        )

    def _blocks(self, where: Any) -> Data[Block]:
        if where is not None and not is_expression(where):
            if not self.source.is_ordered:
                raise InputError("Rows on Spark have no order to match a mask by; give where as an expression.")
            where = passing(where, Shown(np.broadcast_to(0, len(self)), None))
        return self.source.blocks(partial(Block.of, self.blank, self.source.is_ordered, where))


def check_foldable(blank: Index) -> Index:
    if name_of(blank.metric) == "network":
        raise InputError("Path search is not a fold over blocks; give the rows in memory.")
    return blank
