"""Neighbours as a table that stays out of memory, for queries that are not in it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from nearkin.data.collection import Part
from nearkin.errors import InputError
from nearkin.features.rows import as_collection
from nearkin.io.scans.scan import Scan
from nearkin.io.writing import ranked_table
from nearkin.names import find_column
from nearkin.search.index import Index
from nearkin.search.results import Neighbours

RESULT_BYTES = 96  # for each neighbour, while it is merged


USUAL_MATCHES = 100


def ranked(index: Index, queries: Any, ask: Callable[[Any], Any], k: int | None) -> Any:
    """An index in memory goes to each block of the queries."""
    asked = with_ids(queries, index.id_column, is_required=False).used_by(index.encoder)
    with asked.naming(asked.head):
        ask(asked.head.rows[:1])
    tables = asked.blocks(
        lambda part: ranked_block(asking_ids(part), ask(part.rows)), RESULT_BYTES * (k or USUAL_MATCHES)
    )
    return asked.tabulated(tables, example_for(asked, index.has_text_ids))


def with_ids(data: Any, column: str | None, is_required: bool) -> Scan:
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


def asking_ids(part: Part) -> pl.Series:
    return pl.Series("query", part.places if part.ids is None else part.ids)


def ranked_block(asked: pl.Series, found: Any) -> pl.DataFrame:
    found = found.as_matches()
    ids = pl.Series("id", found.ids.values, pl.String if found.ids.values.dtype == object else pl.Int64)
    return ranked_table(asked, found.ids.sizes, [ids, pl.Series("distance", found.distances.values)])


def example_for(asked: Scan, has_text_ids: bool) -> pl.DataFrame:
    nothing = Neighbours(np.empty((0, 0), object if has_text_ids else np.int64), np.empty((0, 0)))
    return ranked_block(asking_ids(asked.head[:0]), nothing)
