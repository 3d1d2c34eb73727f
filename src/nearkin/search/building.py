"""Build the kind of index that suits the data."""

from __future__ import annotations

from dataclasses import replace
from numbers import Real
from typing import Any

from nearkin.data.collection import is_large
from nearkin.errors import InputError, whole_number
from nearkin.features.encoding import Encoding
from nearkin.features.rows import as_rows
from nearkin.features.tables import is_table
from nearkin.search.index import Index
from nearkin.search.metrics import metric_choice, name_of


def build_index(
    data: Any,
    metric: Any = None,
    ids: Any = None,
    target_recall: float = 1.0,
    clusters: int | None = None,
    **encoding: Any,
) -> Any:
    """Index vectors as they are, or a table, texts or pictures, encoded. The metric suits the data unless it is given.

    `ids` are whole numbers or strings, or the name of a column that holds them; by default, 0, 1, 2, ...
    Below a `target_recall` of 1 the rows are put in `clusters`, and a search looks in the nearest only. The other
    keywords are `scale`, `columns`, `ignore`, `types`, `derive` and `vectoriser`. Of a scan or a Spark DataFrame,
    the index only refers to the rows.

    >>> index = build_index([[0, 0], [3, 4], [6, 8]], ids=["a", "b", "c"])
    >>> found = index.search([[6, 7]], k=2)
    >>> found.ids.tolist(), found.distances.round(2).tolist()
    ([['c', 'b']], [[1.0, 4.24]])
    """
    if not isinstance(target_recall, Real) or not 0 < target_recall <= 1:
        raise InputError(f"target_recall is {target_recall!r}; give a number above 0, up to 1.")
    choice, settings = None if metric is None else metric_choice(metric), Encoding(**encoding)
    if is_large(data):
        from nearkin.search.scanned import ScannedIndex

        if target_recall < 1 or clusters is not None:
            raise InputError("An index of rows that are not in memory is exact; leave out target_recall and clusters.")
        return ScannedIndex.of(data, choice, ids, settings)
    rows = as_rows(data, settings.wants_objects(name_of(choice)))
    if isinstance(ids, str) and is_table(rows) and not settings.columns and rows.width > 1:
        settings = replace(settings, ignore=(*settings.ignore, ids))
    encoder, items = settings.encoder_for(rows, name_of(choice))
    if isinstance(ids, str) and not is_table(rows) and len(rows) != 1:
        raise InputError(f"An array has no column {ids!r}; pass the ids as a list.")
    if clusters is not None and whole_number("clusters", clusters) > len(rows):
        raise InputError(f"There are {len(rows):,} rows, too few for {clusters:,} clusters; ask for fewer.")
    index = replace(
        Index.empty(choice, encoder),
        id_column=ids if isinstance(ids, str) and is_table(rows) else None,
        target_recall=float(target_recall),
        cluster_count=clusters and int(clusters),
    )
    return index.with_items(items, ids, rows if is_table(rows) else None).prepared()
