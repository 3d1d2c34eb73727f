"""Evaluate on rows that are not in memory. Each row draws its own fold, and only sums come back."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from nearkin.data.collection import Held, Part, draws
from nearkin.errors import InputError, whole_number
from nearkin.evaluation import measures, splits
from nearkin.evaluation.giveaways import giveaways
from nearkin.evaluation.plan import MOST_CLASSES, Plan, check_labels_meet, with_setting
from nearkin.evaluation.result import Evaluation
from nearkin.evaluation.scores import Confusion, Residuals
from nearkin.evaluation.trials import Fold, without_notes
from nearkin.features.answering import Answered, answered_blocks
from nearkin.features.rows import as_collection
from nearkin.features.targets import respelled
from nearkin.features.whole import Labelling, Training
from nearkin.io.scans.scan import Scan, Share
from nearkin.search.results import Array

MOST_FOLDS = 100


@dataclass(frozen=True, eq=False)
class Scores:
    model: Any  # a `Confusion` or `Residuals`
    baseline: Any
    loss: float  # the sum of the log losses, or of the absolute errors

    @staticmethod
    def of(classes: Array | None, known: Array | None, usual: Any, found: Answered) -> "Scores":
        truth, predicted = found.carried, found.predictions
        summarise: Any = Residuals.of if classes is None else partial(Confusion.of, classes)
        if known is None or found.shares is None:
            loss = np.abs(truth - predicted).sum() if classes is None else np.nan
        else:
            chances = (found.shares * (known == truth[:, None])).sum(axis=1)
            loss = -np.log(np.maximum(chances, np.finfo(float).eps)).sum()
        return Scores(summarise(truth, predicted), summarise(truth, np.full(len(truth), usual)), float(loss))

    def merge(self, other: "Scores") -> "Scores":
        return Scores(self.model.merge(other.model), self.baseline.merge(other.baseline), self.loss + other.loss)


def evaluated(
    learner: Any, data: Any, target: Any, folds: Any, seed: int, holdout: Any, test: Any, test_target: Any, task: Any
) -> Evaluation:
    if getattr(learner, "unknown", None):
        raise InputError("A model that answers 'unknown' is evaluated in memory only; pass a sample.")
    rows, are_objects = as_collection(data), getattr(learner, "takes_objects", False)
    train = Training.of(data, target, task or getattr(learner, "task", None), None, are_objects)
    learner, labels = with_setting(learner, "task", train.sample.task), train.labels
    if labels is not None and len(labels) > MOST_CLASSES:
        raise InputError(f"The target has {len(labels):,} labels, over {MOST_CLASSES:,}; is it the right column?")
    usual = train.totals[0] / train.totals[1] if labels is None else labels[train.totals.argmax()]
    with ExitStack() as stack:
        stack.enter_context(without_notes())
        if test is None:
            method, pairs = _splits(rows, stack.enter_context(rows.parts().kept()), folds, holdout, seed)  # type: ignore[arg-type]
            reading, classes = train.labelling, labels
        else:
            method, pairs = "test set", [(data, as_collection(test))]
            reading, classes = _test_labelling(train, pairs[0][1], target, test_target)
        models, parts = [], []
        for known, tested in pairs:
            models.append(model := learner.fit(known, target))
            parts.append(_scored(model, tested, reading, classes, usual))
    return _evaluation(parts, models, method, classes, Plan(learner, train.sample, train.sample, None, method))


def _splits(rows: Scan, blocks: Any, folds: Any, holdout: Any, seed: int) -> tuple[str, list[tuple[Any, Any]]]:
    seed = whole_number("seed", seed, 0)
    if holdout is not None:
        method, edges = f"{splits.checked_share(holdout):.0%} holdout", [(0.0, holdout)]
    elif folds == "loo" or (count := whole_number("folds", 5 if folds is None else folds, 2)) > MOST_FOLDS:
        raise InputError(f"Rows that are not in memory take at most {MOST_FOLDS} folds; use fewer, or a holdout.")
    else:
        method, edges = f"{count} folds", [(fold / count, (fold + 1) / count) for fold in range(count)]
    return method, [
        (
            Share(rows, blocks, partial(_is_between, seed, *ends, False)),
            Share(rows, blocks, partial(_is_between, seed, *ends, True)),
        )
        for ends in edges
    ]


def _is_between(seed: int, low: float, high: float, wanted: bool, part: Part) -> Array:
    drawn = draws(part.places, seed)
    return ((low <= drawn) & (drawn < high)) == wanted  # type: ignore[no-any-return]


def _test_labelling(train: Training, rows: Any, target: Any, test_target: Any) -> tuple[Labelling, Array | None]:
    if test_target is None and not isinstance(target, str):
        raise InputError("The test rows need their answers; pass them as test_target.")
    source, task, labels = target if test_target is None else test_target, train.sample.task, train.labels
    tested = Training.of(rows.rows if isinstance(rows, Held) else rows, source, task)
    reading = Labelling(source if isinstance(source, str) else np.asarray(source), None, task)
    if labels is None or tested.labels is None:
        return reading, None
    theirs = respelled(tested.labels, labels) if isinstance(source, str) else tested.labels
    check_labels_meet(theirs, labels)
    classes = np.union1d(labels, theirs)
    return replace(reading, labels=classes), classes


def _scored(model: Any, rows: Any, reading: Labelling, classes: Array | None, usual: Any) -> Scores:
    def asking(part: Part) -> tuple[Array, Any, Array]:
        own = reading(part)
        return own.answers, own.rows, own.kept

    known = model.classes if classes is not None and hasattr(model, "probabilities") else None
    blocks = answered_blocks(model, rows, asking, known is not None).where(lambda found: len(found.carried))
    return blocks.fold(partial(Scores.of, classes, known, usual), Scores.merge)


def _evaluation(parts: list[Scores], models: list[Any], method: str, classes: Array | None, plan: Plan) -> Evaluation:
    whole = reduce(Scores.merge, parts)
    scores = whole.model
    if classes is None:
        count, by_class = scores.truth.count, {}
        others = {"mae": whole.loss / count, "rmse": float(np.sqrt(scores.squared_errors.mean))}
    else:
        count, by_class = int(scores.counts.sum()), measures.by_class(classes, scores.counts)
        others = {"macro_f1": measures.macro_f1(by_class)} | (
            {} if np.isnan(whole.loss) else {"log_loss": whole.loss / count}
        )
    left_out = dict(pair for model in models for pair in getattr(getattr(model, "encoder", None), "left_out", ()))
    return Evaluation(
        score=scores.score,
        score_name=scores.name,
        spread=float(np.std([part.model.score for part in parts], ddof=1)) if len(parts) > 1 else scores.standard_error,
        baseline=whole.baseline.score,
        method=method,
        tested=count,
        classes=classes,
        confusion=None if classes is None else scores.counts,
        settings=tuple(getattr(model, "settings", {}) for model in models),
        left_out=tuple(left_out.items()),
        measures=others,
        by_class=by_class,
        giveaways=giveaways(plan),
        first_fold=Fold(models[0], plan.train, plan.train),
    )
