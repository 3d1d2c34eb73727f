"""The rows that a k-NN model remembers, and who is near a query among them.

Identical rows with the same label (for numbers, with any target) become one *example* that counts for all of
them. So a query that ties with a million copies of a row meets one example, not a million.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.data import Pile, spans
from nearkin.features.encoding import Encoder
from nearkin.features.items import Items
from nearkin.learn.votes import Voters
from nearkin.search.index import Index
from nearkin.search.metrics import MetricChoice
from nearkin.search.results import Array, Positions
from nearkin.search.twins import fingerprints, repeats_previous

COUNT = 1  # an example's facts are its class number or mean target, its count of rows, and their total weight


@dataclass(frozen=True, eq=False)
class Members:
    """Training rows, each with the example that it belongs to."""

    rows: Positions
    examples: Positions
    answers: Array
    weights: Array

    def __getitem__(self, chosen: slice | Positions) -> "Members":
        return Members(self.rows[chosen], self.examples[chosen], self.answers[chosen], self.weights[chosen])


@dataclass(frozen=True, eq=False)
class Examples:
    index: Index  # an example's position there is its place in `facts`
    facts: Pile  # float64 (examples, 3)

    @staticmethod
    def none(metric: MetricChoice | None, encoder: Encoder) -> "Examples":
        return Examples(Index.empty(metric, encoder), Pile((np.empty((0, 3)),)))

    def with_rows(
        self,
        items: Items,
        answers: Array,
        weights: Array,
        are_classes: bool,
        rows: Positions | None = None,
        table: Any = None,
    ) -> tuple["Examples", Members]:
        """Add rows, in an order that depends neither on the order they came in nor on the classes' names.

        An example's id is the number that `rows` gives its first row; and `table` is kept for explanations.
        """
        keys = fingerprints(items, np.arange(len(items)))
        order = np.argsort(keys)
        if not np.diff(keys[order]).all():
            order = np.lexsort((weights, answers, _class_keys(keys, answers) if are_classes else answers, keys))
        answers, weights = answers[order], weights[order]
        is_new = ~repeats_previous(items, order, keys[order])
        if are_classes:
            is_new[1:] |= answers[1:] != answers[:-1]
        starts, examples = np.flatnonzero(is_new), np.cumsum(is_new) - 1
        totals = np.add.reduceat(weights, starts)
        means = answers[starts] + np.add.reduceat((answers - answers[starts][examples]) * weights, starts) / totals
        facts = np.column_stack([means, np.diff(starts, append=len(order)), totals])
        firsts = np.minimum.reduceat(order, starts)
        ids, shown = None if rows is None else rows[firsts], None if table is None else table[firsts]
        grown = Examples(self.index.with_items(items, ids, shown, firsts), self.facts.appended(facts))
        return grown, Members(order, examples + len(self.facts), answers, weights)

    def voters(self, queries: Items, k: int, selves: Members | None = None) -> Iterator[tuple[Positions, Voters]]:
        """Some queries' numbers, with the examples that hold their k nearest rows and all that tie with those.

        Queries that are training rows are named by `selves`, and each is left out of its own vote.
        """
        asked = min(k + k // 8 + 4, len(self.facts))  # a few spare, so that most ties need no second search
        for span in spans(len(queries), min(2**20 // asked, 16_384)):
            numbers = np.arange(span.start, span.stop)
            found = self.index.nearest(queries[span], asked)
            is_found = np.isfinite(found.distances)
            counts = self.facts.take(found.ids * is_found)[..., COUNT]
            if selves is not None:
                counts = counts - (found.ids == selves.examples[span, None])
            last = np.minimum((np.cumsum(counts, axis=1) < k).sum(axis=1), asked - 1)
            reach = found.distances[np.arange(len(numbers)), last]
            is_whole = (found.distances[:, -1] > reach) | ~is_found[:, -1] | (asked == len(self.facts))
            inside = ((found.distances <= reach[:, None]) & is_found)[is_whole]
            ids, distances = found.ids[is_whole][inside], found.distances[is_whole][inside]
            yield self._gathered(numbers[is_whole], inside.sum(axis=1), ids, distances, selves)
            tied = np.flatnonzero(~is_whole)
            for part in spans(len(tied), max(2**25 // len(self.facts), 64)) if len(tied) else ():
                matches = self.index.matches(queries[numbers[tied[part]]], reach[tied[part]])
                sizes = matches.ids.sizes
                yield self._gathered(numbers[tied[part]], sizes, matches.ids.values, matches.distances.values, selves)

    def _gathered(
        self, numbers: Positions, sizes: Array, ids: Positions, distances: Array, selves: Members | None
    ) -> tuple[Positions, Voters]:
        asking = np.repeat(np.arange(len(numbers)), sizes)
        answers, counts, weights = np.ascontiguousarray(self.facts.take(ids).T)
        if selves is not None:
            own = np.flatnonzero(ids == selves.examples[numbers][asking])
            leaving = selves[numbers[asking[own]]]
            counts[own] -= 1
            weights[own] = np.maximum(weights[own] - leaving.weights, weights[own] * 2.0**-53)
            answers[own] += (answers[own] - leaving.answers) * leaving.weights / weights[own]
            stays = counts > 0
            asking, ids, distances, answers, counts, weights = (
                one[stays] for one in (asking, ids, distances, answers, counts, weights)
            )
        return numbers, Voters.of(len(numbers), asking, ids, distances, answers, counts, weights)


def _class_keys(keys: Array, classes: Array) -> Array:
    """For each row, a number that tells its class apart by that class's rows, not by its name."""
    sums = np.zeros(int(classes.max()) + 1, np.uint64)
    np.add.at(sums, classes.astype(np.int64), keys ^ (keys >> np.uint64(29)))
    return sums[classes.astype(np.int64)]
