"""Check what an evaluation was asked for, and decide its splits."""

from dataclasses import dataclass, is_dataclass, replace
from typing import Any

import numpy as np

from nearkin.errors import InputError
from nearkin.evaluation import splits
from nearkin.evaluation.splits import Split
from nearkin.features.rows import as_rows
from nearkin.features.tables import is_table
from nearkin.features.targets import Labelled, labelled, respelled
from nearkin.names import column_named, find_column, listed, numbered_names
from nearkin.search.results import Array, Positions

MOST_CLASSES = 5_000  # the confusion counts grow with its square


@dataclass(frozen=True, eq=False)
class Plan:
    learner: Any
    train: Labelled
    tested: Labelled  # the same object, unless a test set was given
    splits: list[Split] | None  # None to leave one out
    method: str
    groups: Positions | None = None

    @property
    def columns(self) -> list[str]:
        """The columns of a table or a dense array that the learner is allowed to read."""
        rows = self.train.rows
        is_matrix = isinstance(rows, np.ndarray) and rows.ndim == 2
        names = rows.columns if is_table(rows) else numbered_names(rows.shape[1]) if is_matrix else []
        only, ignored = (
            {find_column(names, name) for name in getattr(self.learner, setting, None) or ()}
            for setting in ("columns", "ignore")
        )
        return [name for name in names if name not in ignored and (name in only or not only)]


def planned(
    learner: Any,
    data: Any,
    target: Any,
    folds: Any = None,
    seed: int = 0,
    *,
    holdout: float | None = None,
    test: Any = None,
    test_target: Any = None,
    task: str | None = None,
    groups: Any = None,
    time: Any = None,
) -> Plan:
    check_request(learner, folds, holdout, test, test_target, groups, time)
    are_objects = getattr(learner, "takes_objects", False)
    data = as_rows(data, are_objects) if groups is not None or time is not None else data
    train = labelled(data, target, task or getattr(learner, "task", None), None, are_objects)
    learner = with_setting(learner, "task", train.task)  # a fold alone could suggest another
    rows = len(train.answers)
    if train.task == "classify" and (classes := len(np.unique(train.answers))) > MOST_CLASSES:
        raise InputError(f"The target has {classes:,} labels, over {MOST_CLASSES:,}; is it the right column?")
    if test is not None:
        tested = _test_set(train, target, test, test_target, are_objects)
        return Plan(learner, train, tested, [Split(np.arange(len(tested.answers)), np.arange(rows))], "test set")
    if rows < 2:
        raise InputError("One row cannot be split into training and test rows; give more.")

    numbers, how = None, ""
    if groups is not None:
        numbers, how = _group_numbers(_cells(data, groups, "groups")[train.kept]), " by group"
        if isinstance(groups, str):
            learner, train = _without(column_named(data.columns, groups), learner, train)
        count = numbers.max() + 1
        parts = (
            splits.group_folds(train, numbers, count if folds == "loo" else _or(folds, count), seed)
            if holdout is None
            else splits.group_hold_out(numbers, holdout, seed)
        )
    elif time is not None:
        times, how = _time_ranks(_cells(data, time, "time")[train.kept], train.kept), " by time"
        if holdout is None:
            parts = splits.time_folds(times, _or(folds, max(times.max(), 2)))
        else:
            parts = splits.time_hold_out(times, holdout)
    elif holdout is not None:
        parts = splits.hold_out(train, holdout, seed)
    elif folds in ("loo", rows):
        return Plan(learner, train, train, None, "leave-one-out")
    else:
        parts = splits.k_fold(train, _or(folds, rows), seed)
    method = f"{len(parts)} folds" if holdout is None else f"{holdout:.0%} holdout"
    return Plan(learner, train, train, parts, method + how, numbers)


def check_request(learner: Any, folds: Any, holdout: Any, test: Any, test_target: Any, groups: Any, time: Any) -> None:
    if sum(way is not None for way in (folds, holdout, test)) > 1:
        raise InputError("Give only one of folds, holdout and test.")
    if sum(way is not None for way in (groups, time, test)) > 1:
        raise InputError("Give only one of groups, time and test.")
    if test is None and test_target is not None:
        raise InputError("test_target is for the rows given as test; give those too.")
    if isinstance(learner, type) or not hasattr(learner, "fit"):
        raise InputError("The first argument must be a learner, such as nk.KNN(), and not a class or a model.")


def with_setting(learner: Any, name: str, value: Any) -> Any:
    """A copy of the learner with this setting, if it has one of that name."""
    has_it = is_dataclass(learner) and hasattr(learner, name)
    return replace(learner, **{name: value}) if has_it else learner


def _or(folds: Any, most: int) -> Any:
    return min(5, int(most)) if folds is None else folds


def _cells(rows: Any, source: Any, what: str) -> Array:
    if isinstance(source, str):
        if not is_table(rows):
            raise InputError(f"An array has no column {source!r}; pass the {what} as an array of its own.")
        source = rows[column_named(rows.columns, source)]
    if (values := np.asarray(source)).shape != (len(rows),):
        raise InputError(f"{what} has shape {values.shape}; give one value for each of the {len(rows):,} rows.")
    return values


def _gaps(values: Array) -> Array:
    if values.dtype != object:
        return np.asarray(values != values)
    return np.array([one is None or repr(one) in ("nan", "<NA>", "NaT") for one in values])


def _group_numbers(values: Array) -> Positions:
    """A row with a gap is a group of its own."""
    gaps = _gaps(values)
    numbers = np.unique(values.astype(str) if values.dtype == object else values, return_inverse=True)[1]
    numbers[gaps] = -1 - np.arange(gaps.sum())
    if (numbers == numbers[0]).all():
        raise InputError("All the rows are in one group; give at least two groups.")
    return np.unique(numbers, return_inverse=True)[1]


def _time_ranks(values: Array, places: Positions) -> Positions:
    if values.dtype.kind in "OU" and not _gaps(values).any() and isinstance(values[0], str):
        try:
            values = values.astype("datetime64[us]")
        except ValueError as error:
            raise InputError(f"A time cannot be read ({error}); give numbers, or dates such as 2024-01-31.") from None
    if (gaps := _gaps(values)).any():
        raise InputError(f"Row {places[gaps.argmax()] + 1} has no time; fill it in, or drop the row.")
    if (values == values[0]).all():
        raise InputError("All the rows have the same time, so none is in the past; leave time out.")
    return np.unique(values, return_inverse=True)[1]


def _without(name: str, learner: Any, train: Labelled) -> tuple[Any, Labelled]:
    if train.rows.columns == [name]:
        raise InputError(f"{name!r} holds the groups, and no other column is left to predict from; add some.")
    ignored = [one for one in getattr(learner, "ignore", ()) if find_column([name], one) is None]
    return with_setting(learner, "ignore", ignored), replace(train, rows=train.rows.drop(name, strict=False))


def _test_set(train: Labelled, target: Any, test: Any, test_target: Any, are_objects: bool) -> Labelled:
    if test_target is None and not isinstance(target, str):
        raise InputError("The test rows need their answers; pass them as test_target.")
    tested = labelled(test, target if test_target is None else test_target, train.task, None, are_objects)
    if train.task == "regress":
        return tested
    classes = np.unique(train.answers)
    answers = respelled(tested.answers, classes) if isinstance(target, str) else tested.answers
    check_labels_meet(answers, classes)
    return replace(tested, answers=answers)


def check_labels_meet(answers: Array, classes: Array) -> None:
    if (answers.dtype.kind == "U") != (classes.dtype.kind == "U") or not np.isin(answers, classes).any():
        raise InputError(
            f"No test label matches a training label: the test rows have {listed(np.unique(answers).tolist(), 4)}, "
            f"and training has {listed(classes.tolist(), 4)}; spell them alike."
        )
