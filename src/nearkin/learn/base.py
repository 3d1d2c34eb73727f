"""What every learner and every model share."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from nearkin.errors import InputError, one_of, unfitted
from nearkin.features.encoding import AsObjects, Encoder, Encoding, Vectorised
from nearkin.features.tables import as_table, is_table
from nearkin.features.targets import TASKS, Labelled, labelled, respelled
from nearkin.names import is_unnamed
from nearkin.search.results import Array


@dataclass(frozen=True, kw_only=True)
class Learner(Encoding):
    """Settings, which `fit` turns into a model."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if (task := getattr(self, "task", None)) is not None:  # each learner places it among its own arguments
            one_of("task", task, TASKS)

    @property
    def takes_objects(self) -> bool:
        return self.vectoriser is not None

    def predict(self, data: Any) -> NoReturn:
        raise unfitted(self, "fit(rows, target).predict(rows)")

    probabilities = explain = predict


@dataclass(frozen=True)
class AnswerColumns:
    """The columns that `fit` read the target and the weights from, if it was given names."""

    target: str | None = None
    weights: str | None = None

    @staticmethod
    def of(target: Any, weights: Any) -> "AnswerColumns":
        return AnswerColumns(*(one if isinstance(one, str) else None for one in (target, weights)))

    def dropped_from(self, data: Any, encoder: Encoder) -> Any:
        """A table with no header may come with these columns or without, and only its width tells which."""
        if encoder.inputs and is_table(data) and is_unnamed((data := as_table(data)).columns):
            names = [name for name in (self.target, self.weights) if name in data.columns]
            return data.drop(names) if data.width == len(encoder.inputs) + len(names) else data
        return data

    def more(
        self, data: Any, target: Any, weights: Any, encoder: Encoder, labels: Array | None
    ) -> tuple[Labelled, Array | None, Array]:
        """For `with_rows`: the new rows; the labels so far, then any new ones; and each row's answer as a number."""
        if target is None and self.target is None:
            raise InputError("The new rows need a target; pass it: model.with_rows(rows, target).")
        target, weights = self.target if target is None else target, self.weights if weights is None else weights
        more = labelled(
            data,
            target,
            "regress" if labels is None else "classify",
            weights,
            isinstance(encoder, AsObjects | Vectorised),
        )
        inner = getattr(encoder, "table", encoder)
        if not is_table(data) and is_table(more.rows) and hasattr(inner, "named"):  # bare texts take the column's name
            more = replace(more, rows=inner.named(more.rows.rename(lambda _: "column_1"), "rows"))
        if labels is None:
            return more, None, more.answers
        return more, *_numbered(labels, respelled(more.answers, labels) if isinstance(target, str) else more.answers)


def _numbered(known: Array, given: Array) -> tuple[Array, Array]:
    """The known labels followed by any new ones, and the class number of each given label."""
    if (known.dtype.kind == "U") != (given.dtype.kind == "U"):
        raise InputError(
            f"The model's labels are like {known[0].item()!r}, not {given[0].item()!r}; give the same kind."
        )
    labels = np.concatenate([known, np.setdiff1d(given, known)]) if not np.isin(given, known).all() else known
    order = np.argsort(labels)
    return labels, order[np.searchsorted(labels, given, sorter=order)]
