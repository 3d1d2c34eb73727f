"""What is to be predicted: labels or numbers, from a column or from an array."""

import logging
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.errors import CellError, InputError, one_of
from nearkin.features.items import check_values
from nearkin.features.rows import as_rows
from nearkin.features.sparse import Sparse
from nearkin.features.tables import is_table
from nearkin.features.vectors import LONGEST, as_matrix
from nearkin.names import column_named, listed, plain_spelling

Array = NDArray[Any]

TASKS = ("classify", "regress")
MOST_NUMBERED_CLASSES = 20

log = logging.getLogger("nearkin")


@dataclass(frozen=True, eq=False)
class Labelled:
    """Rows with their answers. Those whose answer is missing, or whose weight is 0, are gone."""

    rows: Any  # from `as_rows`, without the columns that gave the answers and weights
    answers: Array
    weights: NDArray[np.float64]
    task: str
    kept: NDArray[np.int64]  # each row's place in the data as it was given
    given: int = 0  # how many rows that had
    untargeted: int = 0  # and how many of them had no target

    def only(self, rows: NDArray[np.int64]) -> "Labelled":
        return Labelled(self.rows[rows], self.answers[rows], self.weights[rows], self.task, self.kept[rows], self.given)


def labelled(
    data: Any, target: Any, task: str | None = None, weights: Any = None, are_objects: bool = False
) -> Labelled:
    rows = as_rows(data, are_objects)
    if task is None and "category" in str(
        getattr(
            data[target] if hasattr(data, "iloc") and isinstance(target, str) and target in data else target,
            "dtype",
            "",
        )
    ):
        task = "classify"
    own = answered(rows, target, task, weights)
    if not len(own.kept):
        raise InputError("No row has a target and a weight above 0; give at least one to learn from.")
    if own.untargeted:
        log.info("Left out %s of %s rows, which have no target.", f"{own.untargeted:,}", f"{own.given:,}")
    return (
        replace(own, answers=_one_spelling(own.answers))
        if isinstance(target, str) and own.answers.dtype.kind == "U"
        else own
    )


def answered(rows: Any, target: Any, task: str | None, weights: Any) -> Labelled:
    """`labelled`, for one block: it says nothing, leaves spellings alone, and may keep no row."""
    if isinstance(rows, Sparse | np.ndarray):
        check_values(rows)
    rows, given = column_or_values(rows, target, "target")
    answers, gaps = _values(given)
    rows, given = column_or_values(rows, np.ones(len(rows)) if weights is None else weights, "weights")
    weights = checked_weights(given)
    kept = np.flatnonzero(~gaps & (weights > 0))
    if len(kept) < len(rows):
        rows, answers, weights = rows[kept], answers[kept], weights[kept]
    if answers.dtype.kind == "f" and (wrong := np.abs(answers.astype(np.float64)) > LONGEST).any():
        row = wrong.argmax()
        raise CellError(int(kept[row]), f"has the target {answers[row]}; give a finite number.")
    task = guess_task(answers) if task is None else one_of("task", task, TASKS)
    if task == "regress" and answers.dtype.kind not in "biuf" and len(answers):
        raise InputError(f"The target holds labels such as {str(answers[0])!r}; set the task to classify.")
    answers = answers.astype(np.float64) if task == "regress" else answers
    return Labelled(rows, answers, weights, task, kept, len(gaps), int(gaps.sum()))


def guess_task(answers: Array, counts: Array | None = None) -> str:
    """Whole numbers are labels if they are few and recur, or count from 0 or 1 in even shares.

    With `counts`, the answers are the distinct ones, in order.
    """
    if answers.dtype.kind not in "iuf" or not len(answers):
        return "classify"
    if (answers != np.round(answers)).any():
        return "regress"
    values, counts = np.unique(answers, return_counts=True) if counts is None else (answers, counts)
    is_numbering = values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1
    if len(values) <= MOST_NUMBERED_CLASSES:
        is_label = len(values) <= max(2, counts.sum() / 2) or (is_numbering and answers.dtype.kind != "f")
    else:
        is_label = is_numbering and counts.min() >= max(2, counts.max() / 2)
    return "classify" if is_label else "regress"


def respelled(labels: Array, known: Array) -> Array:
    """Labels in the spelling of the known ones that they differ from in case or surrounding spaces alone."""
    if labels.dtype.kind != "U" or known.dtype.kind != "U":
        return labels
    usual = {_shared_spelling(label): label for label in reversed(known.tolist())}
    spellings, codes = np.unique(labels, return_inverse=True)
    return np.array([usual.get(_shared_spelling(one), one) for one in spellings.tolist()])[codes]


def _shared_spelling(label: str) -> str:
    return plain_spelling(label) if len(label.strip()) > 1 else label.strip()  # "a" and "A" are two letters


def _one_spelling(labels: Array) -> Array:
    spellings, counts = np.unique(labels, return_counts=True)
    usual = usual_spellings(spellings, counts)
    return labels if usual is spellings else usual[np.searchsorted(spellings, labels)]


def usual_spellings(spellings: Array, counts: Array) -> Array:
    """A column that was typed by hand may say both "Spam" and "spam". The commoner stands for both."""
    if counts.max() >= 10 and 0 < len(lone := spellings[counts == 1]) <= 3:
        log.info("Labels that only one row has, and so may be slips: %s.", listed(lone.tolist()))
    if len(set(map(_shared_spelling, spellings.tolist()))) == len(spellings):
        return spellings
    log.info("Labels that differ only in letter case or spaces were taken as one.")
    return respelled(spellings, spellings[np.argsort(-counts, kind="stable")])


def column_or_values(rows: Any, source: Any, what: str) -> tuple[Any, Array]:
    """The values that `source` holds or names, and the rows without that column."""
    if isinstance(source, str):
        if not is_table(rows):
            raise InputError(f"An array has no column {source!r}; pass the {what} as an array of its own.")
        name = column_named(rows.columns, source)
        if rows.width == 1:
            raise InputError(f"{name!r} is the only column; add some to predict it from.")
        rows, source = rows.drop(name), rows[name]
    if hasattr(source, "has_nulls") and source.has_nulls():
        source = source.to_list()  # as an array, whole numbers with a gap would turn into floats
    values = np.asarray(source, object if isinstance(source, list | tuple) else None)
    values = values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values
    if values.shape != (len(rows),):
        raise InputError(f"The {what} has shape {values.shape}; give one value for each of the {len(rows):,} rows.")
    return rows, values


def _values(given: Array) -> tuple[Array, NDArray[np.bool_]]:
    """The values as numbers, booleans or text, and where they are missing."""
    if given.dtype == object:
        items = given.tolist()
        if set(map(type, items)) == {str}:
            return _values(np.array(items))
        gaps = np.array([item is None or str(item) in ("nan", "<NA>", "NaT") for item in items], bool)
        gaps &= np.array([not isinstance(item, str) for item in items], bool)
        present = np.array(
            [
                float(item)
                if isinstance(item, Decimal)
                else item.total_seconds()
                if isinstance(item, timedelta)
                else item
                for item in given[~gaps]
            ]
        )
        if present.ndim != 1:
            raise InputError("The target holds lists; give one label or number a row.")
        values = np.zeros(len(given), present.dtype) if present.dtype != object else given.astype(str)
        values[~gaps] = present
        return values, gaps | _values(values)[1]
    if given.dtype.kind == "m":
        given = given / np.timedelta64(1, "s")
    if given.dtype.kind in "biuf":
        return given, np.isnan(given)
    return given.astype(str), np.isnat(given) if given.dtype.kind == "M" else given.astype(str) == ""


def checked_weights(given: Array) -> NDArray[np.float64]:
    weights = as_matrix(given.tolist() if given.dtype == object else given, what="weights")[:, 0].astype(np.float64)
    if (wrong := ~((weights >= 0) & (weights <= LONGEST))).any():
        row = wrong.argmax()
        raise CellError(int(row), f"has the weight {weights[row]}; give a finite number from 0 up.")
    return weights
