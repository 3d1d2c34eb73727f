"""Find the tested rows that the model had already seen, as an identical row among its training rows."""

from collections.abc import Collection
from typing import Any

import numpy as np

from nearkin.evaluation.plan import Plan
from nearkin.features.sparse import Sparse
from nearkin.features.tables import is_table
from nearkin.names import find_column, place_of
from nearkin.search.results import Array
from nearkin.search.twins import fingerprints


def has_twin(plan: Plan, unused: Collection[str]) -> Array:
    """For each tested row, split by split. Rows are compared by a 64-bit hash, without the `unused` columns."""
    names = [name for name in plan.columns if name not in unused]
    train = _keys(plan.train.rows, plan.train.rows, names)
    tested = train if plan.tested is plan.train else _keys(plan.tested.rows, plan.train.rows, names)
    if train is None or tested is None:
        return np.zeros(sum(len(split.test) for split in plan.splits or ()) or len(plan.tested.answers), bool)
    if plan.splits is None:
        _, codes, counts = np.unique(train, return_inverse=True, return_counts=True)
        return np.asarray(counts[codes] > 1)
    return np.concatenate([np.isin(tested[split.test], train[split.train(len(train))]) for split in plan.splits])


def _keys(rows: Any, like: Any, names: list[str]) -> Array | None:
    """A hash of each row, comparable with those of `like`; None if there is no such thing."""
    if type(rows) is not type(like):
        return None
    if is_table(rows):
        found = [find_column(rows.columns, name) for name in names]
        if not names or None in found or any(like[name].dtype.is_object() for name in names):
            return None
        columns = [_comparable(rows[own], like[name]) for own, name in zip(found, names, strict=True)]
        return np.asarray(type(rows)(columns).hash_rows())
    if not isinstance(rows, Sparse):
        if rows.dtype == object:
            return np.array([hash(item) for item in rows]) if all(isinstance(item, str) for item in rows) else None
        if 0 < len(names) < rows.shape[1]:
            rows = rows[:, [place_of(name) for name in names]]
        rows = rows.astype(like.dtype if like.dtype.kind == "f" else np.float64, copy=False)
    return fingerprints(rows, np.arange(len(rows)))


def _comparable(column: Any, like: Any) -> Any:
    """Two files may give one column different types."""
    if column.dtype.is_numeric() and like.dtype.is_numeric():
        return column.cast(float)
    return column.cast(str) if column.dtype.base_type().__name__ in ("Categorical", "Enum") else column
