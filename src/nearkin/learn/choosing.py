"""Choose what a k-NN learner was not told: the columns' weights, the metric, k and the votes.

The work is bounded by counts of rows and not by a clock, so that a fit depends on its data alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from nearkin.features.encoding import AsTheyAre, Encoder
from nearkin.features.items import Items
from nearkin.features.sparse import Array, Sparse
from nearkin.learn import tuning
from nearkin.learn.examples import Examples, Members
from nearkin.learn.tuning import Tuning
from nearkin.search.metrics import MetricChoice
from nearkin.search.twins import fingerprints

MOST_ROWS = 50_000  # that weights are learned among
MOST_CELLS = 6_000_000  # rows x stored numbers, likewise
WEIGHT_QUERIES = 3_000
RIVAL_WORK = 2e9  # multiplications that trying another metric may take
RIVAL_MARGIN = 0.97  # it must leave no more than this share of the error


@dataclass(frozen=True, eq=False)
class Problem:
    answers: Array  # class numbers, or numbers
    weights: Array
    classes: int  # 0 for numbers
    ks: Sequence[int]
    votes_for: Callable[[MetricChoice], tuple[str, ...]]

    def only(self, rows: Array) -> "Problem":
        return replace(self, answers=self.answers[rows], weights=self.weights[rows])

    def examples(
        self, metric: MetricChoice | None, encoder: Encoder, items: Items, **source: Any
    ) -> tuple[Examples, Members]:
        return Examples.none(metric, encoder).with_rows(items, self.answers, self.weights, self.classes > 0, **source)

    def tuned(self, examples: Examples, items: Items, sample: Members) -> Tuning:
        ks = [k for k in self.ks if k < len(self.answers)] or self.ks[:1]
        return tuning.leave_one_out(examples, items, sample, self.classes, ks, self.votes_for(examples.index.metric))

    def sample(self, members: Members) -> Members:
        """They are in the order of their hashes."""
        size = min(len(self.answers), tuning.most_queries(self.classes))
        return members[np.arange(size) * len(self.answers) // size]


def best_metric(problem: Problem, encoder: Encoder, items: Items) -> str:
    """For vectors as they are: Euclidean, unless cosine or Manhattan is clearly better on a sample."""
    rows = len(items)
    if rows < 100 or (isinstance(items, np.ndarray) and items.shape[1] < 2):
        return "euclidean"
    size = min(rows, 5_000, int(RIVAL_WORK / 1_000 / max(items.size / rows, 1)))
    chosen = _scrambled(items, problem.answers)[: max(size, 100)]
    problem, items, errors = problem.only(chosen), items[chosen], {}
    for metric in ("euclidean", "cosine") + (() if isinstance(items, Sparse) else ("manhattan",)):
        try:
            problem.votes_for(metric)
        except ValueError:
            continue
        examples, members = problem.examples(metric, encoder, items)
        sample = members[np.flatnonzero(members.rows < 1_000)]
        margin = 1 if metric == "euclidean" else RIVAL_MARGIN - 2 / np.sqrt(len(sample.rows))
        errors[metric] = problem.tuned(examples, items, sample).squared_errors.min() / margin
    return min(errors, key=errors.__getitem__)


def weighted_encoder(
    problem: Problem, table: Any, rows: Any, items: Items
) -> tuple[Encoder, Items, Tuning, dict[str, float]]:
    """From a `TableEncoder`: one with learned weights; the rows by it; how each k did, and the columns' shares."""
    from nearkin.features.weighted import WeightedEncoder, guided, weighted
    from nearkin.learn import weighting

    blocks = table.blocks(rows)
    stored = sum(block.size for block in blocks) / len(items)
    chosen = _scrambled(items, problem.answers)[: max(min(MOST_ROWS, int(MOST_CELLS / stored)), 1_000)]
    some, own = problem.only(chosen), [block[chosen] for block in blocks]
    queries = min(WEIGHT_QUERIES, tuning.most_queries(problem.classes), max(int(2e5 / stored), 500))
    folds, first = weighting.cross_fitted(own, some.answers, some.classes, queries)
    factors = weighting.learned_factors(folds, first, some.answers, some.classes > 0)

    def tuned(fold: weighting.Fold) -> Tuning:
        vectors = weighted(fold.blocks, factors.tolist())
        examples, members = some.examples(
            "euclidean", AsTheyAre(vectors.shape[1], isinstance(vectors, Sparse)), vectors
        )
        return some.tuned(examples, vectors, members[np.flatnonzero(np.isin(members.rows, fold.queries))])

    shares, guide = factors**2 * weighting.spreads(folds[0].blocks), None
    if len(factors) > len(blocks) and factors[-1]:
        from nearkin.features.guide import Guide

        guide = Guide.fit(own, some.answers, some.classes)
        said = np.array([part.var(axis=0).sum() for part in guide.parts(own)])
        shares[:-1] += shares[-1] * said / (said.sum() or 1)
    encoder = WeightedEncoder(table, guide, tuple(factors[: len(blocks) + (guide is not None)].tolist()))
    shares = np.sqrt(shares[: len(blocks)])
    weights = dict(zip(table.groups, (shares / (shares.sum() or 1)).tolist(), strict=True))
    return encoder, weighted(guided(blocks, guide), encoder.factors), reduce(Tuning.merge, map(tuned, folds)), weights


def _scrambled(items: Items, answers: Array) -> Array:
    """The rows in an order that looks random, and does not depend on the order that they came in."""
    order = np.lexsort((answers, fingerprints(items, np.arange(len(items)))))
    return order[np.random.default_rng(0).permutation(len(order))]
