"""The measures beside the main score, each over all the tested rows together."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.search.results import Array

TITLES = {"accuracy": "Accuracy", "r2": "R²", "auc": "AUC", "log_loss": "Log loss", "macro_f1": "Macro F1"}
TITLES |= {"mae": "MAE", "rmse": "RMSE"}


class ClassScore(NamedTuple):
    """A share of nothing, such as the precision of a class that was never predicted, is 0."""

    precision: float
    recall: float
    f1: float
    rows: int


def by_class(classes: Array, confusion: Array) -> dict[Any, ClassScore]:
    """For each class that some tested row has or was given."""
    totals = (confusion.diagonal().tolist(), confusion.sum(axis=0).tolist(), confusion.sum(axis=1).tolist())
    return {
        label: ClassScore(right / max(said, 1), right / max(rows, 1), 2 * right / (said + rows), rows)
        for label, right, said, rows in zip(classes.tolist(), *totals, strict=True)
        if said + rows
    }


def macro_f1(by_class: dict[Any, ClassScore]) -> float:
    return float(np.mean([scores.f1 for scores in by_class.values()]))


def of_numbers(truth: Array, predicted: Array) -> dict[str, float]:
    errors = truth - predicted
    return {"mae": float(np.abs(errors).mean()), "rmse": float(np.sqrt(np.square(errors).mean()))}


def of_probabilities(truth: Array, probabilities: Array) -> dict[str, float]:
    """`truth` holds column numbers. AUC is the mean over the tested classes, each against the rest."""
    chances = np.maximum(probabilities[np.arange(len(truth)), truth], np.finfo(float).eps)
    present = np.unique(truth)
    areas = [_auc(truth == one, probabilities[:, one]) for one in present] if len(present) > 1 else []
    return ({"auc": float(np.mean(areas))} if areas else {}) | {"log_loss": float(0.0 - np.log(chances).mean())}


def _auc(is_member: Array, scores: Array) -> float:
    """The chance that a member outscores another row, a tie counting half."""
    others, members = np.sort(scores[~is_member]), scores[is_member]
    beaten = np.searchsorted(others, members, "left") + np.searchsorted(others, members, "right")
    return float(beaten.mean() / (2 * len(others)))
