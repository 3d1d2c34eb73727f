"""Score a learner on rows that it has not seen. Everything that it learns or tunes is redone for each fold."""

from functools import partial, reduce
from typing import Any

import numpy as np

from nearkin.data.collection import is_large
from nearkin.errors import InputError
from nearkin.evaluation import measures
from nearkin.evaluation.giveaways import giveaways
from nearkin.evaluation.plan import Plan, check_request, planned
from nearkin.evaluation.result import Evaluation
from nearkin.evaluation.scores import Confusion, Residuals
from nearkin.evaluation.trials import Learner, joined_probabilities, run, widened
from nearkin.evaluation.twins import has_twin
from nearkin.features.rows import as_collection
from nearkin.features.whole import column_for
from nearkin.search.results import Array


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
    groups: Any = None,
    time: Any = None,
) -> Evaluation:
    """Score by `folds` (5 by default, or "loo" to leave one out), on a `holdout` share, or on `test` rows.

    If the target is an array, the test rows' is `test_target`. `task` says whether it holds labels or numbers.
    `groups` keeps each group in one fold, and `time` learns from the past and tests on what follows. Each is a
    column's name, or one value a row.
    """
    if is_large(data) or is_large(test):
        check_request(learner, folds, holdout, test, test_target, groups, time)
        data, test = (as_collection(one) if is_large(one) else one for one in (data, test))
        if any(is_large(one) and one.is_sampled for one in (data, test)):
            from nearkin.evaluation.scanned import evaluated

            if groups is not None or time is not None:
                raise InputError("groups and time need the rows in memory; split them yourself, and pass test.")
            return evaluated(learner, data, target, folds, seed, holdout, test, test_target, task)
        target = column_for(data, target, "target") if is_large(data) else target
        test_target = column_for(test, test_target, "target") if is_large(test) else test_target
        data, test = (one.sample.rows if is_large(one) else one for one in (data, test))  # which is all of them
    how = {"test": test, "test_target": test_target, "task": task, "groups": groups, "time": time}
    return carried_out(planned(learner, data, target, folds, seed, holdout=holdout, **how))


def carried_out(plan: Plan) -> Evaluation:
    trials, first_fold = run(plan)
    rows = np.concatenate([trial.rows for trial in trials])
    order, truth = np.argsort(rows), plan.tested.answers[rows]
    predicted, probabilities = np.concatenate([trial.predicted for trial in trials]), joined_probabilities(trials)
    classes = _classes(plan, predicted) if plan.train.task == "classify" else None
    summarise: Any = Residuals.of if classes is None else partial(Confusion.of, classes)
    parts = [summarise(plan.tested.answers[trial.rows], trial.predicted) for trial in trials]
    whole = reduce(type(parts[0]).merge, parts)

    if classes is None:
        by_class, others = {}, measures.of_numbers(truth, predicted)
    else:
        by_class = measures.by_class(classes, whole.counts)
        others = {"macro_f1": measures.macro_f1(by_class)}
        if probabilities is not None:
            probabilities = widened(probabilities, np.unique(plan.train.answers), classes)
            others |= measures.of_probabilities(np.searchsorted(classes, truth), probabilities)
    is_new = ~has_twin(plan, set.intersection(*({name for name, _ in trial.left_out} for trial in trials)))
    new_rows = None if is_new.all() else int(is_new.sum())
    return Evaluation(
        score=whole.score,
        score_name=whole.name,
        spread=float(np.std([part.score for part in parts], ddof=1)) if len(parts) > 1 else whole.standard_error,
        baseline=summarise(truth, np.concatenate([trial.do_nothing for trial in trials])).score,
        method=plan.method,
        tested=len(rows),
        rows=plan.tested.kept[rows[order]],
        predictions=predicted[order],
        classes=classes,
        confusion=None if classes is None else whole.counts,
        settings=tuple(trial.settings for trial in trials),
        left_out=tuple(dict(pair for trial in trials for pair in trial.left_out).items()),
        truth=truth[order],
        probabilities=None if probabilities is None else probabilities[order],
        measures=others,
        by_class=by_class,
        score_without_twins=summarise(truth[is_new], predicted[is_new]).score if new_rows else None,
        rows_without_twins=new_rows,
        giveaways=giveaways(plan),
        first_fold=first_fold,
    )


def _classes(plan: Plan, answered: Array) -> Array:
    """Every label that a row has or was given."""
    classes = np.union1d(plan.train.answers, plan.tested.answers)
    if answered.dtype.kind == "f" and not np.isin(answered, classes).all():
        raise InputError("The target was taken for labels, but the learner predicts numbers; pass task='regress'.")
    if (answered.dtype.kind in "UO") != (classes.dtype.kind == "U"):
        raise InputError(
            "The learner's answers and the target's labels are not both text, or both numbers; with unknown=, use text."
        )
    return np.union1d(classes, answered.astype(str) if answered.dtype == object else answered)
