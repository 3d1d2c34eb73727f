"""Fit on each split's training rows, and answer for its test rows."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from nearkin.data.progress import task as progress
from nearkin.errors import rows_taken_from
from nearkin.evaluation.plan import Plan
from nearkin.evaluation.splits import Split
from nearkin.features.answering import answers_of
from nearkin.features.sparse import Sparse
from nearkin.features.targets import Labelled
from nearkin.search.results import Array, Positions

MOST_REFITS = 300  # in more rows than this, no one row sways the encoder or the tuning
MOST_PROBABILITIES = 2**26  # tested rows times classes


class Model(Protocol):
    def predict(self, data: Any) -> Array: ...


class Learner(Protocol):
    def fit(self, data: Any, target: Any) -> Model: ...


@dataclass(frozen=True, eq=False)
class Fold:
    """A model, with the rows that it learned from and was tested on. Under leave-one-out, all rows are tested."""

    model: Any
    train: Labelled
    tested: Labelled


@dataclass(frozen=True, eq=False)
class Trial:
    rows: Positions
    predicted: Array
    do_nothing: Array
    settings: dict[str, Any]
    left_out: tuple[tuple[str, str], ...]
    probabilities: Array | None = None  # [row, class], for the classes in the plan's training rows

    @staticmethod
    def of(model: Model, rows: Positions, predicted: Array, train: Labelled) -> "Trial":
        left_out = getattr(getattr(model, "encoder", None), "left_out", ())
        do_nothing = np.full(len(predicted), usual_answer(train.answers, train.task))
        return Trial(rows, np.asarray(predicted), do_nothing, getattr(model, "settings", {}), left_out)


def run(plan: Plan) -> tuple[list[Trial], Fold]:
    """Every split's trial, and the first one's model. The other models are let go."""
    with without_notes():
        return _leave_one_out(plan) if plan.splits is None else _trials(plan, plan.splits)


def given(rows: Any) -> Any:
    """Rows in a form that any library's learner takes."""
    return rows.to_scipy() if isinstance(rows, Sparse) else rows


def usual_answer(answers: Array, task: str) -> Any:
    if task == "regress":
        return answers.mean()
    labels, counts = np.unique(answers, return_counts=True)
    return labels[counts.argmax()]


@contextmanager
def without_notes() -> Iterator[None]:
    """Each fold would repeat what a learner says of its choices. Warnings, and other threads, are still heard."""
    log, thread = logging.getLogger("nearkin"), threading.get_ident()

    def is_heard(record: logging.LogRecord) -> bool:
        return record.levelno > logging.INFO or record.thread != thread

    log.addFilter(is_heard)
    try:
        yield
    finally:
        log.removeFilter(is_heard)


def _trials(plan: Plan, splits: list[Split]) -> tuple[list[Trial], Fold]:
    classes = np.unique(plan.train.answers) if plan.train.task == "classify" else None
    if classes is not None and len(classes) * sum(len(split.test) for split in splits) > MOST_PROBABILITIES:
        classes = None
    trials: list[Trial] = []
    with progress("Evaluating" if len(splits) > 1 else None, len(splits)) as advance:
        for split in splits:
            train, tested = plan.train, plan.tested
            if tested is train:
                train, tested = train.only(split.train(len(train.answers))), train.only(split.test)
            with rows_taken_from(train.kept):
                model = plan.learner.fit(given(train.rows), train.answers)
            with rows_taken_from(tested.kept):
                predicted, probabilities = _answers(model, given(tested.rows), classes)
            if not trials:
                first = Fold(model, train, tested)
            trials.append(replace(Trial.of(model, split.test, predicted, train), probabilities=probabilities))
            advance()
    return trials, first


def _answers(model: Any, rows: Any, classes: Array | None) -> tuple[Array, Array | None]:
    if classes is None or not (hasattr(model, "probabilities") and hasattr(model, "classes")):
        return model.predict(rows), None
    predicted, shares = answers_of(model, rows, with_shares=True)
    return predicted, widened(np.asarray(shares), np.asarray(model.classes), classes)


def widened(probabilities: Array, known: Array, classes: Array) -> Array:
    """One column for each of `classes`, with 0 for those that are not `known`."""
    wide = np.zeros((len(probabilities), len(classes)))
    wide[:, np.searchsorted(classes, known)] = probabilities
    return wide


def _leave_one_out(plan: Plan) -> tuple[list[Trial], Fold]:
    data, rows = plan.train, np.arange(len(plan.train.answers))
    if len(rows) > MOST_REFITS and hasattr(plan.learner, "leave_one_out"):
        with rows_taken_from(data.kept):
            model, predicted = plan.learner.leave_one_out(data.rows, data.answers)
        return [Trial.of(model, rows, predicted, data)], Fold(model, data, data)
    trials, first = _trials(plan, [Split(row) for row in rows[:, None]])
    # The baseline is of all rows: without a row's own label, an even split would always miss.
    whole = Trial.of(first.model, rows, np.concatenate([one.predicted for one in trials]), data)
    return [replace(whole, probabilities=joined_probabilities(trials))], replace(first, tested=data)


def joined_probabilities(trials: list[Trial]) -> Array | None:
    parts = [trial.probabilities for trial in trials if trial.probabilities is not None]
    return np.concatenate(parts) if len(parts) == len(trials) else None
