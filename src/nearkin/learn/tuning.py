"""Choose k and the votes by leave-one-out. One search at the largest k scores every setting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearkin.features.items import Items
from nearkin.learn.examples import Examples, Members
from nearkin.learn.votes import Voters
from nearkin.search.results import Array

KS = (1, 2, 3, 4, 5, 7, 9, 11, 15, 19, 25, 31, 41, 51, 71)
MOST_QUERIES = 4_000


@dataclass(frozen=True, eq=False)
class Tuning:
    """Sums over some rows that were each predicted from the others, for each k and each kind of votes."""

    ks: tuple[int, ...]
    votes: tuple[str, ...]
    squared_errors: Array  # of the probabilities if there are classes, else of the number
    misses: Array  # wrong labels; for numbers, the same as `squared_errors`
    total: float  # the rows' weight; for numbers, times their variance

    def merge(self, other: "Tuning") -> "Tuning":
        sums = self.squared_errors + other.squared_errors, self.misses + other.misses, self.total + other.total
        return Tuning(self.ks, self.votes, *sums)

    @property
    def scores(self) -> Array:
        """Accuracy or R², by k and votes."""
        return 1 - self.misses / (self.total or 1)

    @property
    def best(self) -> tuple[int, str]:
        """By squared error, which is steadier than counting wrong labels: there a lucky row or two would decide."""
        place, kind = np.argwhere(self.squared_errors <= self.squared_errors.min() * (1 + 1e-9))[0]
        return self.ks[place], self.votes[kind]


def most_queries(classes: int) -> int:
    return min(MOST_QUERIES, max(2**19 // max(classes, 1), 100))


def leave_one_out(
    examples: Examples, items: Items, sample: Members, classes: int, ks: Sequence[int], votes: Sequence[str]
) -> Tuning:
    squared_errors, misses = np.zeros((2, len(ks), len(votes)))
    for numbers, voters in examples.voters(items[sample.rows], ks[-1], sample):
        truth, weights = sample.answers[numbers], sample.weights[numbers]
        for kind, shares in enumerate(_shares_at_each_k(voters, np.array(ks), votes, classes)):
            if classes:
                own = shares[:, truth.astype(np.int64), np.arange(len(truth))]
                squared_errors[:, kind] += ((np.einsum("kcq,kcq->kq", shares, shares) - 2 * own + 1) * weights).sum(
                    axis=1
                )
                best = shares == shares.max(axis=1, keepdims=True)
                misses[:, kind] += ((1 - (own == shares.max(axis=1)) / best.sum(axis=1)) * weights).sum(axis=1)
            else:
                squared_errors[:, kind] += (np.square(shares[:, 0] - truth) * weights).sum(axis=1)
    total = sample.weights.sum() * (1 if classes else sample.answers.var())
    return Tuning(
        tuple(ks), tuple(votes), np.maximum(squared_errors, 0), misses if classes else squared_errors, float(total)
    )


def _shares_at_each_k(voters: Voters, ks: Array, votes: Sequence[str], classes: int) -> list[Array]:
    """For each kind of votes, (ks, classes, queries): the probabilities, or with no classes the predicted number.

    A voter has no vote up to some k, part of one while it is tied for the last place, and a whole one from then on.
    """
    places = np.searchsorted(ks, np.arange(ks[-1] + 2))
    enters, settles = (
        places[np.minimum(rank, ks[-1] + 1).astype(np.int64)]
        for rank in (voters.nearer + 1, voters.nearer + voters.level)
    )
    tied = np.repeat(np.arange(len(enters)), settles - enters)
    tied_at = np.arange(len(tied)) - np.repeat(np.cumsum(settles - enters) - settles, settles - enters)
    fractions = (ks[tied_at] - voters.nearer[tied]) / voters.level[tied]
    width = max(classes, 1) * voters.query_count
    cells = voters.answers.astype(np.int64) * voters.query_count + voters.queries if classes else voters.queries
    whole_cells, part_cells = settles * width + cells, tied_at * width + cells[tied]

    def summed(values: Array) -> Array:
        sums = (
            np.bincount(whole_cells, values, (len(ks) + 1) * width).reshape(len(ks) + 1, width)[:-1].astype(np.float64)
        )
        for place in range(1, len(ks)):
            sums[place] += sums[place - 1]
        sums += np.bincount(part_cells, values[tied] * fractions, len(ks) * width).reshape(len(ks), width)
        return sums.reshape(len(ks), max(classes, 1), voters.query_count)

    def shares(strengths: Array) -> Array:
        totals = summed(strengths)
        tops = totals if classes else summed(strengths * voters.answers)
        return tops / (totals.sum(axis=1, keepdims=True) + 1e-300)  # type: ignore[no-any-return]

    return [shares(voters.strengths(kind)) for kind in votes]
