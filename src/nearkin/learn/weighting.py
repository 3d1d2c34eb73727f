"""Learn how much each column should count, by gradient descent on a soft leave-one-out error.

Each sampled row is predicted from its nearest others, the nearer counting more. The weights move to lower the
error, the neighbours are found again, and so on. A guide is fitted without the rows that it is judged on.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearkin.data import InMemory
from nearkin.features.items import Items, owned_items
from nearkin.features.sparse import Array, Sparse
from nearkin.features.weighted import weighted
from nearkin.search.results import Positions
from nearkin.search.searcher import Searcher

FEWEST_FOR_A_GUIDE = 250
FOLDS = 4
NEIGHBOURS = 64
ROUNDS, STEPS, RATE = 3, 12, 0.15
CAUTION = 3.0  # as if this many rows spoke for each weight's staying where it began
NEGLIGIBLE = 0.01  # a column is dropped if any two rows differ in it by less than this share of what neighbours do


@dataclass(frozen=True, eq=False)
class Fold:
    blocks: list[Items]  # for all the rows; the last is a guide's feature, if there is a guide
    queries: Positions  # rows that the guide has not seen


def cross_fitted(blocks: Sequence[Items], answers: Array, classes: int, queries: int) -> tuple[list[Fold], Array]:
    """Enough folds to hold this many queries, and a first weight for each block. The rows come shuffled."""
    rows = np.arange(len(answers))
    if not wants_a_guide(len(rows), classes):
        return [Fold(list(blocks), rows[:queries])], np.array(
            [_relevance(block, answers, classes) + 0.01 for block in blocks]
        )
    from nearkin.features.guide import Guide

    def fold(held_out: Positions) -> tuple[Fold, Array]:
        rest = np.delete(rows, held_out)
        guide = Guide.fit([block[rest] for block in blocks], answers[rest], classes)
        parts = guide.parts(blocks)
        said = np.array([part[held_out].var(axis=0).sum() for part in parts])
        return Fold([*blocks, guide.feature(parts)], held_out), said

    size = min(-(-len(rows) // FOLDS), queries)
    folds, said = zip(*InMemory.split(rows[:queries], size).map(fold).collect(), strict=True)
    shares = np.sum(said, axis=0) / (np.sum(said) + 1e-300)
    first = np.append(np.sqrt(shares * len(blocks) + 0.01), len(blocks) / 2 / (spreads(folds[0].blocks[-1:])[0] + 1e-9))
    return list(folds), first


def _relevance(block: Items, answers: Array, classes: int) -> float:
    """The share of a block's variance that goes with the target, less what chance would give."""
    if isinstance(block, Sparse):
        return 0.05  # a category or a text is given a modest start
    centred = block - block.mean(axis=0)
    if classes:
        sums = np.zeros((classes, block.shape[1]))
        np.add.at(sums, answers, centred)
        explained = (np.square(sums).sum(axis=1) / np.maximum(np.bincount(answers, minlength=classes), 1)).sum()
    else:
        explained = np.square(np.einsum("r,rf->f", answers, centred)).sum() / (answers.var() * len(answers) or 1)
    share = explained / (np.square(centred).sum() or 1)
    return max(float(share) - 2 * max(classes - 1, 1) / len(answers), 0.0)


def wants_a_guide(rows: int, classes: int) -> bool:
    return rows >= FEWEST_FOR_A_GUIDE and classes != 1 and classes <= 32


def spreads(blocks: Sequence[Items]) -> Array:
    """Each block's total variance."""

    def spread(block: Items) -> float:
        if not isinstance(block, Sparse):
            return float(block.var(axis=0).sum())
        return float(
            np.square(block.values).sum() / len(block)
            - np.square(np.bincount(block.columns, block.values) / len(block)).sum()
        )

    return np.array([max(spread(block), 0.0) for block in blocks])


def learned_factors(folds: Sequence[Fold], first: Array, answers: Array, are_classes: bool) -> Array:
    """What to multiply each block by. A weight applies to squared differences, so a factor is its root."""
    start = np.append(np.log(first), 0.0)  # the last is the logarithm of how sharply nearness counts
    logs, speed, size = start.copy(), np.zeros(len(start)), np.zeros(len(start))
    sizes = spreads(folds[0].blocks)
    for done in range(ROUNDS):
        factors = _factors(np.exp(logs[:-1]), sizes)
        neighbours, gaps = zip(*(_neighbourhoods(fold, factors) for fold in folds), strict=True)
        truth, offered = answers[np.concatenate([fold.queries for fold in folds])], answers[np.concatenate(neighbours)]
        errors = (
            offered != truth[:, None] if are_classes else (offered - truth[:, None]) / (answers.std() or 1)
        ).astype(np.float32)
        all_gaps = np.concatenate(gaps, axis=1)
        for step in range(done * STEPS + 1, (done + 1) * STEPS + 1):  # Adam
            slope = _slope(logs, all_gaps, errors) + CAUTION * (logs - start) / len(errors)
            speed, size = 0.7 * speed + 0.3 * slope, 0.95 * size + 0.05 * slope**2
            logs -= RATE * speed / (1 - 0.7**step) / (np.sqrt(size / (1 - 0.95**step)) + 1e-12)
    weights = np.exp(logs[:-1])
    least = min(NEGLIGIBLE * (weights * all_gaps.mean(axis=(1, 2))).sum() / 2, (weights * sizes).max())
    return _factors(weights * (weights * sizes >= least), sizes)


def halves(folds: Sequence[Fold]) -> list[list[Fold]]:
    """The folds with the even queries, and with the odd ones. Weights from one half can be judged on the other."""
    return [[Fold(fold.blocks, fold.queries[half::2]) for fold in folds if len(fold.queries) > half] for half in (0, 1)]


def averaged(one: Array, other: Array, sizes: Array) -> Array:
    return _factors(np.square(one + other), sizes)


def _factors(weights: Array, sizes: Array) -> Array:
    """Scaled so that the weighted blocks have a total variance of 1, and with few bits, so that ties stay ties."""
    fractions, exponents = np.frexp(np.sqrt(weights / ((weights * sizes).sum() or 1)))
    return np.ldexp(np.round(fractions * 256), exponents - 8)  # type: ignore[no-any-return]


def _neighbourhoods(fold: Fold, factors: Array) -> tuple[Positions, Array]:
    """Each query's nearest other rows, and its squared distance from each in each block: (blocks, queries, rows)."""
    items = owned_items(weighted(fold.blocks, factors.tolist()), False)
    found = Searcher(items, "euclidean").nearest(items[fold.queries], NEIGHBOURS + 1, None)
    others = found.without(found.ids == fold.queries[:, None]).ids

    def gaps(block: Items) -> Array:
        if not isinstance(block, Sparse):
            apart = block.take(others, axis=0) - block[fold.queries, None]
            return np.einsum("ijk,ijk->ij", apart, apart).astype(np.float32)  # type: ignore[no-any-return]
        if len(block.values) == len(block) and (block.values == 1).all() and np.diff(block.starts).all():  # a category
            return (block.columns[others] != block.columns[fold.queries, None]) * np.float32(2)  # type: ignore[no-any-return]
        rows = block.to_scipy()
        apart = rows[others.ravel()] - rows[np.repeat(fold.queries, others.shape[1])]
        return apart.power(2).sum(axis=1).reshape(others.shape).astype(np.float32)  # type: ignore[no-any-return]

    return others, np.stack(InMemory(fold.blocks).map(gaps).collect())


def _slope(logs: Array, gaps: Array, errors: Array) -> Array:
    """The gradient of the logarithm of the mean squared error. Only the order and spacing of the distances count."""
    weights, sharpness = np.exp(logs[:-1] - logs[:-1].max()).astype(np.float32), np.float32(np.exp(logs[-1]))
    distances = np.einsum("b,bqn->qn", weights, gaps)
    distances -= distances.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.square(distances).mean(axis=1, keepdims=True))
    spread += spread.mean() * np.float32(1e-3) + np.float32(1e-20)
    distances /= spread
    votes = np.exp(-sharpness * (distances - distances.min(axis=1, keepdims=True)))
    votes /= votes.sum(axis=1, keepdims=True)
    missed = (votes * errors).sum(axis=1, keepdims=True)
    by_standard = -2 * sharpness * missed * votes * (errors - missed) / (np.square(missed).sum() + np.float32(1e-3))
    along = (by_standard * distances).mean(axis=1, keepdims=True)
    by_distance = (by_standard - distances * along) / spread  # `by_standard` has a mean of 0 already
    return np.append(weights * np.einsum("bqn,qn->b", gaps, by_distance), along.sum() * errors.shape[1])
