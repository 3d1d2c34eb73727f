"""Find columns that predict the target almost perfectly alone, which often means that they were filled in later."""

from typing import Any

import numpy as np

from nearkin.evaluation.plan import Plan
from nearkin.evaluation.trials import usual_answer
from nearkin.features.tables import is_table
from nearkin.names import place_of
from nearkin.search.results import Array

FOLDS = 5
CELLS, FEWEST_SAMPLED, MOST_SAMPLED = 400_000, 1_000, 20_000
WIDEST = 1_000  # wider data is vectors, whose columns mean nothing alone
FEWEST_MISTAKES = 10  # with fewer to put right, a column could do so by chance
ERROR_LEFT = {"classify": 0.1, "regress": 0.05}  # as a share of the baseline's


def giveaways(plan: Plan) -> dict[str, float]:
    """Each such column's accuracy or R² out of fold, the highest first."""
    data, names, random = plan.train, plan.columns, np.random.default_rng(0)
    if not 1 < len(names) <= WIDEST:
        return {}
    sample = random.permutation(len(data.answers))[: np.clip(CELLS // len(names), FEWEST_SAMPLED, MOST_SAMPLED)]
    folds = (np.arange(len(sample)) if plan.groups is None else plan.groups[sample]) % FOLDS
    answers = data.answers[sample]
    answers = np.unique(answers, return_inverse=True)[1] if data.task == "classify" else answers
    usual = usual_answer(answers, data.task)
    baseline = _error(answers, usual, data.task)
    if (answers != usual).sum() < FEWEST_MISTAKES or np.ptp(answers) == 0 or np.ptp(folds) == 0:
        return {}
    allowed, found = ERROR_LEFT[data.task] * baseline, {}
    for name in names:
        values, error = _values(data.rows, name, sample), 0.0
        for fold in np.unique(folds):
            tested = folds == fold
            guesses = _looked_up(values[~tested], answers[~tested], values[tested], usual, data.task)
            if (error := error + _error(answers[tested], guesses, data.task)) > allowed:
                break
        else:
            found[name] = 1 - error / (len(sample) if data.task == "classify" else baseline)
    return dict(sorted(found.items(), key=lambda pair: -pair[1]))


def _error(truth: Array, guesses: Any, task: str) -> float:
    return float((truth != guesses if task == "classify" else np.square(truth - guesses)).sum())


def _values(rows: Any, name: str, sample: Array) -> Array:
    """Floats where values have an order, with gaps beyond them all; otherwise hashes."""
    if is_table(rows):
        column = rows[name].gather(sample)
        if column.dtype.is_object():
            return np.arange(len(sample), dtype=np.uint64)
        if not (column.dtype.is_numeric() or column.dtype.is_temporal()):
            return np.asarray(column.hash())
        numbers = column.to_physical().cast(float).to_numpy()
    else:
        numbers = rows[sample, place_of(name)].astype(float)
    return np.asarray(np.nan_to_num(numbers, nan=2e300, posinf=1e300, neginf=-1e300))


def _looked_up(values: Array, answers: Array, asked: Array, usual: Any, task: str) -> Array:
    """The usual answer among the rows with the same value, or with the nearest if it is a number."""
    known, codes = np.unique(values, return_inverse=True)
    if task == "regress":
        table = np.bincount(codes, answers) / np.bincount(codes)
    else:
        classes = answers.max() + 1
        pairs, counts = np.unique(codes * classes + answers, return_counts=True)
        pairs = pairs[np.lexsort((-counts, pairs // classes))]
        table = pairs[np.searchsorted(pairs // classes, np.arange(len(known)))] % classes
    if values.dtype.kind == "f":
        return np.asarray(table[np.searchsorted(known[:-1] / 2 + known[1:] / 2, asked)])
    places = np.minimum(np.searchsorted(known, asked), len(known) - 1)
    return np.where(known[places] == asked, table[places], usual)
