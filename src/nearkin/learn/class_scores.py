"""What models that give each class a score share: naive Bayes and the SVM."""

from typing import Any

import numpy as np

from nearkin.errors import InputError
from nearkin.features.encoding import AsTheyAre, Encoder
from nearkin.features.items import Items
from nearkin.features.sparse import Array, Sparse, starts_of
from nearkin.learn.explanation import Shares

MOST_SHARES = 10
MOST_UNUSED = 2**20  # in wider sparse rows than this, only the columns that are used get a weight


def labels_or_refuse(labels: Array | None) -> Array:
    if labels is None:
        raise InputError("This model predicts numbers, not classes; fit with task='classify' for those.")
    return labels


def two_best(scores: Array) -> tuple[int, int]:
    """The leading class and the runner-up. A lone class is both."""
    order = np.argsort(-scores, kind="stable")
    return int(order[0]), int(order[min(1, len(order) - 1)])


def most_telling(shares: list[tuple[str, float]]) -> Shares:
    return tuple(sorted((one for one in shares if one[1]), key=lambda one: -abs(one[1]))[:MOST_SHARES])


def named(names: tuple[str, ...], columns: Array, amounts: Array) -> list[tuple[str, float]]:
    """The largest amounts, each with its column's name. A column past the names is a new term, known by its hash."""
    largest = np.argsort(-np.abs(amounts), kind="stable")[:MOST_SHARES]
    return [
        (names[column] if column < len(names) else "a new term" if names else f"column_{column + 1}", amount)
        for column, amount in zip(columns[largest].tolist(), amounts[largest].tolist(), strict=True)
    ]


def feature_names(encoder: Encoder) -> tuple[str, ...]:
    """Empty for plain vectors, which may be billions wide: `named` numbers those."""
    return () if isinstance(encoder, AsTheyAre) else encoder.features


def keys_of(rows: Items) -> Array:
    """The columns to keep a weight for, in order."""
    if not isinstance(rows, Sparse) or rows.width <= MOST_UNUSED:
        return np.arange(rows.shape[1])
    used = np.append(rows.columns, 0)  # so that there is at least one
    return np.flatnonzero(np.bincount(used)) if used.max() < 2**24 else np.unique(used)


def narrowed(rows: Items, keys: Array) -> Any:
    """Dense rows as they are; sparse ones as a SciPy matrix with a column for each key, and no others."""
    if not isinstance(rows, Sparse):
        return rows
    from scipy.sparse import csr_array

    values, places, starts = rows.values, rows.columns, rows.starts
    if len(keys) < rows.width:
        if keys[-1] >= len(keys):
            places = np.searchsorted(keys, places).astype(np.int32)
        if not (known := keys.take(places, mode="clip") == rows.columns).all():
            values, places, starts = values[known], places[known], starts_of(known)[starts]
    return csr_array((values, places, starts.astype(np.int32) if rows.size < 2**31 else starts), (len(rows), len(keys)))


def entries(row: Items, keys: Array) -> tuple[Array, Array]:
    """Of one row: places among the keys, and the values there."""
    if isinstance(row, Sparse):
        return (matrix := narrowed(row, keys)).indices, matrix.data
    return keys, row[0]
