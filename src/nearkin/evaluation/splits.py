"""Which rows to test on. With classes, every part has each class in its overall share."""

from numbers import Real

import numpy as np

from nearkin.errors import InputError, whole_number
from nearkin.features.targets import Labelled
from nearkin.search.results import Positions


def k_fold(data: Labelled, folds: int, seed: int) -> list[Positions]:
    if whole_number("folds", folds, least=2) > len(data.answers):
        raise InputError(f"There are {folds} folds but only {len(data.answers)} rows; use fewer folds.")
    order = _shuffled(data, seed)
    return [np.sort(order[fold::folds]) for fold in range(folds)]


def hold_out(data: Labelled, share: float, seed: int) -> list[Positions]:
    if not isinstance(share, Real) or not 0 < share < 1:
        raise InputError(f"holdout is {share!r}; give the share to test on, between 0 and 1, such as 0.3.")
    rows = len(data.answers)
    size = min(max(round(rows * share), 1), rows - 1)
    return [np.sort(_shuffled(data, seed)[(2 * np.arange(size) + 1) * rows // (2 * size)])]


def _shuffled(data: Labelled, seed: int) -> Positions:
    """The rows at random, but each class together, so that taking every n-th row is stratified."""
    order = np.random.default_rng(whole_number("seed", seed, least=0)).permutation(len(data.answers))
    if data.task == "regress":
        return order
    _, first_seen, classes = np.unique(data.answers[order], return_index=True, return_inverse=True)
    return order[np.argsort(first_seen[classes], kind="stable")]  # by appearance, so that names do not matter
