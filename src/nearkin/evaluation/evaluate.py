"""Score a learner on rows that it has not seen. Everything that it learns or tunes is redone for each fold."""

from collections.abc import Iterator
from dataclasses import dataclass, is_dataclass, replace
from functools import partial, reduce
from typing import Any, Protocol

import numpy as np

from nearkin.data.progress import task as progress
from nearkin.errors import InputError, rows_taken_from
from nearkin.evaluation import splits
from nearkin.evaluation.scores import Confusion, Residuals
from nearkin.features.sparse import Sparse
from nearkin.features.tables import listed
from nearkin.features.targets import Labelled, labelled, respelled
from nearkin.search.results import Array, Positions

MOST_REFITS = 300  # in more rows than this, no one row sways the encoder or the tuning
MOST_CLASSES = 5_000  # the confusion counts grow with its square


class Model(Protocol):
    def predict(self, data: Any) -> Array: ...


class Learner(Protocol):
    def fit(self, data: Any, target: Any) -> Model: ...


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    score: float  # of all the tested rows together
    score_name: str
    spread: float  # over folds, the standard deviation of their scores; otherwise the score's standard error
    baseline: float  # the score for always answering with the training rows' commonest label, or their mean
    method: str
    rows: Positions  # the rows that were tested, counted from 0, in order
    predictions: Array  # one for each of those
    classes: Array | None
    confusion: Array | None  # [true, predicted], in the order of `classes`
    settings: tuple[dict[str, Any], ...]  # what each fold's model was given or chose
    left_out: tuple[tuple[str, str], ...]  # each column that some fold did not use, and why

    def __repr__(self) -> str:
        return f"{self.score_name} {self.score:.4f} ± {self.spread:.4f} ({self.method}; baseline {self.baseline:.4f})"


@dataclass(frozen=True, eq=False)
class _Trial:
    rows: Positions
    predicted: Array
    do_nothing: Array
    settings: dict[str, Any]
    left_out: tuple[tuple[str, str], ...]

    @staticmethod
    def of(model: Model, predicted: Array, train: Labelled) -> "_Trial":
        left_out = getattr(getattr(model, "encoder", None), "left_out", ())
        rows, do_nothing = np.arange(len(predicted)), np.full(len(predicted), _usual_answer(train))
        return _Trial(rows, np.asarray(predicted), do_nothing, getattr(model, "settings", {}), left_out)


def evaluate(
    learner: Learner,
    data: Any,
    target: Any,
    folds: int | str | None = None,
    seed: int = 0,
    *,
    holdout: float | None = None,
    test: Any = None,
    test_target: Any = None,
    task: str | None = None,
) -> Evaluation:
    """Score by `folds` (5 by default, or "loo" to leave one out), on a `holdout` share, or on `test` rows.

    If the target is an array, the test rows' is `test_target`. `task` says whether it holds labels or numbers.
    """
    if sum(way is not None for way in (folds, holdout, test)) > 1:
        raise InputError("Give only one of folds, holdout and test.")
    if test is None and test_target is not None:
        raise InputError("test_target is for the rows given as test; give those too.")
    if isinstance(learner, type) or not hasattr(learner, "fit"):
        raise InputError("The first argument must be a learner, such as nk.KNN(), and not a class or a model.")
    are_objects = getattr(learner, "takes_objects", False)
    tested = train = labelled(data, target, task or getattr(learner, "task", None), None, are_objects)
    if is_dataclass(learner) and hasattr(learner, "task"):
        learner = replace(learner, task=train.task)  # a fold alone could suggest another
    rows = len(train.answers)
    classes = np.unique(train.answers) if train.task == "classify" else None
    if classes is not None and len(classes) > MOST_CLASSES:
        raise InputError(f"The target has {len(classes):,} labels, over {MOST_CLASSES:,}; is it the right column?")
    if test is None and rows < 2:
        raise InputError("One row cannot be split into training and test rows; give more.")

    if test is not None:
        tested, method = _test_set(train, target, test, test_target, are_objects), "test set"
        trials = [_trial(learner, train, tested)]
        classes = None if classes is None else np.union1d(classes, tested.answers)
    elif holdout is not None:
        trials, method = (
            list(_trials(learner, train, splits.hold_out(train, holdout, seed))),
            f"{holdout:.0%} holdout",
        )
    elif folds in ("loo", rows):
        trials, method = [_leave_one_out(learner, train)], "leave-one-out"
    else:
        parts = splits.k_fold(train, min(5, rows) if folds is None else folds, seed)  # type: ignore[arg-type]
        trials, method = list(_trials(learner, train, parts)), f"{len(parts)} folds"
    return _summary(trials, tested, classes, method)


def _given(data: Labelled) -> Any:
    return data.rows.to_scipy() if isinstance(data.rows, Sparse) else data.rows


def _trial(learner: Learner, train: Labelled, tested: Labelled) -> _Trial:
    with rows_taken_from(train.kept):
        model = learner.fit(_given(train), train.answers)
    with rows_taken_from(tested.kept):
        return _Trial.of(model, model.predict(_given(tested)), train)


def _trials(learner: Learner, data: Labelled, parts: list[Positions]) -> Iterator[_Trial]:
    with progress("Evaluating", len(parts)) as advance:
        for part in parts:
            rest = np.delete(np.arange(len(data.answers)), part)
            yield replace(_trial(learner, data.only(rest), data.only(part)), rows=part)
            advance()


def _leave_one_out(learner: Learner, data: Labelled) -> _Trial:
    rows = np.arange(len(data.answers))
    if len(rows) > MOST_REFITS and hasattr(learner, "leave_one_out"):
        with rows_taken_from(data.kept):
            model, predicted = learner.leave_one_out(data.rows, data.answers)
        return _Trial.of(model, predicted, data)
    guess = np.full(len(rows), _usual_answer(data))  # of all rows: without its own, an even split would always miss
    trials = list(_trials(learner, data, list(rows[:, None])))
    return replace(trials[0], rows=rows, predicted=np.concatenate([one.predicted for one in trials]), do_nothing=guess)


def _test_set(train: Labelled, target: Any, test: Any, test_target: Any, are_objects: bool) -> Labelled:
    if test_target is None and not isinstance(target, str):
        raise InputError("The test rows need their answers; pass them as test_target.")
    tested = labelled(test, target if test_target is None else test_target, train.task, None, are_objects)
    if train.task == "regress":
        return tested
    classes = np.unique(train.answers)
    answers = respelled(tested.answers, classes) if isinstance(target, str) else tested.answers
    if (answers.dtype.kind == "U") != (classes.dtype.kind == "U") or not np.isin(answers, classes).any():
        raise InputError(
            f"No test label matches a training label: the test rows have {listed(np.unique(answers).tolist(), 4)}, "
            f"and training has {listed(classes.tolist(), 4)}; spell them alike."
        )
    return replace(tested, answers=answers)


def _usual_answer(data: Labelled) -> Any:
    if data.task == "regress":
        return data.answers.mean()
    labels, counts = np.unique(data.answers, return_counts=True)
    return labels[counts.argmax()]


def _summary(trials: list[_Trial], tested: Labelled, classes: Array | None, method: str) -> Evaluation:
    if classes is not None:
        answered = np.concatenate([trial.predicted for trial in trials])
        if answered.dtype.kind == "f" and not np.isin(answered, classes).all():
            raise InputError("The target was taken for labels, but the learner predicts numbers; pass task='regress'.")
        if (answered.dtype.kind in "UO") != (classes.dtype.kind == "U"):
            raise InputError(
                "The learner's answers and the target's labels are not both text, or both numbers; make them so."
            )
        classes = np.union1d(classes, answered.astype(str) if answered.dtype == object else answered)
    summarise: Any = Residuals.of if classes is None else partial(Confusion.of, classes)
    parts = [summarise(tested.answers[trial.rows], trial.predicted) for trial in trials]
    whole = reduce(type(parts[0]).merge, parts)
    rows = np.concatenate([trial.rows for trial in trials])
    return Evaluation(
        score=whole.score,
        score_name=whole.name,
        spread=float(np.std([part.score for part in parts], ddof=1)) if len(parts) > 1 else whole.standard_error,
        baseline=summarise(tested.answers[rows], np.concatenate([trial.do_nothing for trial in trials])).score,
        method=method,
        rows=tested.kept[np.sort(rows)],
        predictions=np.concatenate([trial.predicted for trial in trials])[np.argsort(rows)],
        classes=classes,
        confusion=None if classes is None else whole.counts,
        settings=tuple(trial.settings for trial in trials),
        left_out=tuple(dict(pair for trial in trials for pair in trial.left_out).items()),
    )
