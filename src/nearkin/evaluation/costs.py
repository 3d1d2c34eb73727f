"""What each column is worth: the score that is lost without it."""

from dataclasses import replace
from typing import Any

import numpy as np

from nearkin.errors import InputError
from nearkin.evaluation.evaluate import carried_out
from nearkin.evaluation.plan import Plan, planned, with_setting
from nearkin.evaluation.trials import Learner
from nearkin.features.tables import is_table
from nearkin.features.targets import Labelled
from nearkin.names import place_of


def column_costs(
    learner: Learner, data: Any, target: Any, folds: int | str | None = None, seed: int = 0, **how: Any
) -> dict[str, float]:
    """The score with all columns less the score without each, on the same folds, the highest first.

    The arguments are those of `evaluate`, which runs once and then once more for each column that the models use.
    """
    plan = planned(learner, data, target, folds, seed, **how)
    if not plan.columns:
        raise InputError("These rows have no columns to drop; give a table or a dense array.")
    whole = carried_out(plan)
    names = [name for name in plan.columns if name not in dict(whole.left_out)]
    scores = {name: carried_out(_without(name, plan)).score if len(names) > 1 else whole.baseline for name in names}
    return {name: whole.score - scores[name] for name in sorted(names, key=scores.__getitem__)}


def _without(name: str, plan: Plan) -> Plan:
    """A learner whose settings name columns is told to ignore this one, so that the names still hold."""
    if any(getattr(plan.learner, setting, None) for setting in ("columns", "ignore", "types", "derive")):
        learner = with_setting(plan.learner, "ignore", (*getattr(plan.learner, "ignore", ()), name))
        if learner is not plan.learner:
            return replace(plan, learner=learner)

    def narrowed(data: Labelled) -> Labelled:
        if is_table(data.rows):
            return replace(data, rows=data.rows.drop(name, strict=False))
        return replace(data, rows=np.delete(data.rows, place_of(name), axis=1))

    train = narrowed(plan.train)
    return replace(plan, train=train, tested=train if plan.tested is plan.train else narrowed(plan.tested))
