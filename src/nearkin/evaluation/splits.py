"""Which rows to learn from and which to test on. With classes, every part has each class in its overall share."""

from numbers import Real
from typing import NamedTuple

import numpy as np

from nearkin.errors import InputError, whole_number
from nearkin.features.targets import Labelled
from nearkin.search.results import Array, Positions


class Split(NamedTuple):
    test: Positions
    past: Positions | None = None  # the rows to learn from, if not all the others

    def train(self, rows: int) -> Positions:
        return np.delete(np.arange(rows), self.test) if self.past is None else self.past


def k_fold(data: Labelled, folds: int, seed: int) -> list[Split]:
    _check_folds(folds, len(data.answers), "rows")
    order = _shuffled(data, seed)
    return [Split(np.sort(order[fold::folds])) for fold in range(folds)]


def hold_out(data: Labelled, share: float, seed: int) -> list[Split]:
    rows = len(data.answers)
    size = min(max(round(rows * checked_share(share)), 1), rows - 1)
    return [Split(np.sort(_shuffled(data, seed)[(2 * np.arange(size) + 1) * rows // (2 * size)]))]


def group_folds(data: Labelled, groups: Positions, folds: int, seed: int) -> list[Split]:
    """Each group, the largest first, joins the fold that has least of its classes. Groups are numbered from 0."""
    sizes = np.bincount(groups)
    _check_folds(folds, len(sizes), "groups")
    classes = np.unique(data.answers, return_inverse=True)[1] if data.task == "classify" else np.zeros_like(groups)
    members = np.split(classes[np.argsort(groups)], np.cumsum(sizes)[:-1])
    counts, fold_of = np.zeros((classes.max() + 1, folds), np.int64), np.empty_like(sizes)
    filled, order = np.zeros(folds, np.int64), _random(seed).permutation(len(sizes))
    for group in order[np.argsort(-sizes[order], kind="stable")]:
        fold = fold_of[group] = np.lexsort((filled, counts[members[group]].sum(axis=0)))[0]
        np.add.at(counts[:, fold], members[group], 1)
        filled[fold] += sizes[group]
    return [Split(np.flatnonzero(fold_of[groups] == fold)) for fold in range(folds)]


def group_hold_out(groups: Positions, share: float, seed: int) -> list[Split]:
    order = _random(seed).permutation(groups.max() + 1)
    taken = np.cumsum(np.bincount(groups)[order])[:-1]
    last = np.abs(taken - checked_share(share) * len(groups)).argmin()
    return [Split(np.flatnonzero(np.isin(groups, order[: last + 1])))]


def time_folds(times: Positions, folds: int) -> list[Split]:
    """Cut into `folds` + 1 periods, and test each after the first on all before it. Times are ranks from 0."""
    last = int(times.max())
    if whole_number("folds", folds, least=2) > last:
        raise InputError(f"{folds} folds need {folds + 1} different times, not {last + 1}; use fewer, or a holdout.")
    starts = [0]
    for fold in range(1, folds + 1):
        starts.append(min(max(_cut(times, fold / (folds + 1)), starts[-1] + 1), last - folds + fold))
    return [_period(times, start, stop) for start, stop in zip(starts[1:], [*starts[2:], last + 1], strict=True)]


def time_hold_out(times: Positions, share: float) -> list[Split]:
    return [_period(times, _cut(times, 1 - checked_share(share)), times.max() + 1)]


def _cut(times: Positions, share: float) -> int:
    """The time that has most nearly this share of the rows before it."""
    return int(np.abs(np.cumsum(np.bincount(times))[:-1] - share * len(times)).argmin()) + 1


def _period(times: Array, start: int, stop: int) -> Split:
    return Split(np.flatnonzero((start <= times) & (times < stop)), np.flatnonzero(times < start))


def _check_folds(folds: int, most: int, what: str) -> None:
    if whole_number("folds", folds, least=2) > most:
        raise InputError(f"There are {folds} folds but only {most} {what}; use fewer folds.")


def checked_share(share: float) -> float:
    if not isinstance(share, Real) or not 0 < share < 1:
        raise InputError(f"holdout is {share!r}; give the share to test on, between 0 and 1, such as 0.3.")
    return share


def _random(seed: int) -> np.random.Generator:
    return np.random.default_rng(whole_number("seed", seed, least=0))


def _shuffled(data: Labelled, seed: int) -> Positions:
    """The rows at random, but each class together, so that taking every n-th row is stratified."""
    order = _random(seed).permutation(len(data.answers))
    if data.task == "regress":
        return order
    _, first_seen, classes = np.unique(data.answers[order], return_index=True, return_inverse=True)
    return order[np.argsort(first_seen[classes], kind="stable")]  # by appearance, so that names do not matter
