"""Choose what a k-NN learner was not told: the columns' weights, the metric, k and the votes.

The work is bounded by counts of rows and not by a clock, so that a fit depends on its data alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from nearkin.data import InMemory, spans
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
FEWEST_QUERIES = 150  # under an encoder that must be refitted for each fold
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
    halves, sizes = weighting.halves(folds), weighting.spreads(folds[0].blocks)
    learned = (
        InMemory(halves)
        .map(lambda half: weighting.learned_factors(half, first, some.answers, some.classes > 0))
        .collect()
    )
    factors = weighting.averaged(learned[0], learned[1], sizes)

    def tuned(fold: weighting.Fold, by: Array) -> Tuning:
        vectors = weighted(fold.blocks, by.tolist())
        examples, members = some.examples(
            "euclidean", AsTheyAre(vectors.shape[1], isinstance(vectors, Sparse)), vectors
        )
        return some.tuned(examples, vectors, members[np.flatnonzero(np.isin(members.rows, fold.queries))])

    shares, guide = factors**2 * sizes, None
    if len(factors) > len(blocks) and factors[-1]:
        from nearkin.features.guide import Guide

        guide = Guide.fit(own, some.answers, some.classes)
        said = np.array([part.var(axis=0).sum() for part in guide.parts(own)])
        shares[:-1] += shares[-1] * said / (said.sum() or 1)
    encoder = WeightedEncoder(table, guide, tuple(factors[: len(blocks) + (guide is not None)].tolist()))
    shares = np.sqrt(shares[: len(blocks)])
    weights = dict(zip(table.groups, (shares / (shares.sum() or 1)).tolist(), strict=True))
    trials: InMemory[tuple[weighting.Fold, Array]] = InMemory(
        [(fold, by) for half, by in zip(halves, learned[::-1], strict=True) for fold in half]
    )
    scores = trials.fold(lambda trial: tuned(*trial), Tuning.merge)
    return encoder, weighted(guided(blocks, guide), encoder.factors), scores, weights


def tuned_out_of_fold(
    problem: Problem, metric: MetricChoice, order_by: Items, encoded_without: Callable[[Array], tuple[Encoder, Items]]
) -> Tuning:
    """For an encoder that reads the labels: each query is judged under one that was fitted without it."""
    rows = _scrambled(order_by, problem.answers)
    size = min(-(-len(rows) // 4), tuning.most_queries(problem.classes))

    def tuned(held_out: Array) -> Tuning:
        encoder, items = encoded_without(held_out)
        examples, members = problem.examples(metric, encoder, items)
        return problem.tuned(examples, items, members[np.flatnonzero(np.isin(members.rows, held_out))])

    return reduce(Tuning.merge, (tuned(rows[span]) for span in spans(min(len(rows), max(size, FEWEST_QUERIES)), size)))


def _scrambled(items: Items, answers: Array) -> Array:
    """The rows in an order that looks random, and does not depend on the order that they came in."""
    order = np.lexsort((answers, fingerprints(items, np.arange(len(items)))))
    return order[np.random.default_rng(0).permutation(len(order))]
