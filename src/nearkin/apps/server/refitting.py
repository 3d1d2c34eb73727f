"""Fit a k-NN model anew, to the rows that it was made from and those that it has since been taught."""

from dataclasses import replace
from typing import Any

import numpy as np

from nearkin.errors import InputError
from nearkin.features.encoding import AsObjects, AsTheyAre
from nearkin.features.sparse import Sparse
from nearkin.learn.knn import KNN
from nearkin.learn.knn_model import KNNModel


def refitted_knn(model: KNNModel) -> KNNModel:
    """Scales, levels and terms are learned again; and the weights, k and votes, if they were chosen the first time."""
    index, encoder = model.examples.index, model.encoder
    answers, counts, weights = model.examples.facts.take(np.arange(len(index))).T
    each = np.repeat(np.arange(len(index)), counts.astype(np.int64))
    settings: dict[str, Any] = {"metric": None if model.column_weights else model.metric, "task": model.task}
    ks, votes = ((model.k,), (model.votes,)) if model.tuning is None else (model.tuning.ks, model.tuning.votes)
    settings |= {"k": ks, "votes": model.votes if len(votes) == 1 else None}
    if isinstance(encoder, AsTheyAre | AsObjects):
        items = index.at(each)[1]
        rows = items.to_scipy() if isinstance(items, Sparse) else items
    elif (table := index.table) is None or getattr(encoder, "table", encoder).derived:  # type: ignore[union-attr]
        raise _unfit("has derived columns, or was not made from a table")
    else:
        columns = encoder.columns  # type: ignore[attr-defined]
        types = {column.name: _type_of(column) for column in columns}
        numbers = [column for column in columns if hasattr(column, "centre")]
        is_scaled = not numbers or any((column.centre, column.factor) != (0, 1) for column in numbers)
        rows, settings = table[list(types)][each], settings | {"types": types, "scale": is_scaled}
    if model.reach is not None:
        raise _unfit("answers 'unknown'")
    target = answers if model.labels is None else model.labels[answers.astype(np.int64)]
    fitted = KNN(**settings).fit(rows, target[each], (weights / counts)[each])
    return replace(fitted, answer_columns=model.answer_columns)


def _type_of(column: Any) -> Any:
    kind = type(column).__name__
    if kind not in ("NumberColumn", "CategoryColumn", "TermsColumn", "VectorColumn"):
        raise _unfit("compares pictures, places or embeddings")
    return getattr(column, "order", None) or getattr(column, "kind", kind.removesuffix("Column").lower())


def _unfit(reason: str) -> InputError:
    return InputError(f"This model {reason}, so its file lacks what a refit needs; use nearkin fit.")
