"""How neighbours vote. Nothing here depends on the order of tied rows, or on what a class is called."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nearkin.search.results import Array, Positions

VOTES = ("equal", "distance", "similarity")
SAME = 1e-12  # two sums this close, relatively, differ by rounding alone


@dataclass(frozen=True, eq=False)
class Voters:
    """The examples near each of several queries, end to end: by query, then by distance."""

    query_count: int
    queries: Positions
    examples: Positions
    distances: Array
    answers: Array
    counts: Array
    weights: Array
    nearer: Array  # how many rows are nearer to the query than this example
    level: Array  # how many rows are at just its distance, its own included
    closeness: Array  # 1 / distance, scaled so that the nearest has 1; if that is at 0, all beyond it have 0

    @staticmethod
    def of(
        query_count: int,
        queries: Positions,
        examples: Positions,
        distances: Array,
        answers: Array,
        counts: Array,
        weights: Array,
    ) -> "Voters":
        opens_query = np.diff(queries, prepend=-1) != 0
        opens_level = opens_query | (np.diff(distances, prepend=0) != 0)
        first = np.flatnonzero(opens_query)[np.cumsum(opens_query) - 1]
        starts, levels = np.flatnonzero(opens_level), np.cumsum(opens_level) - 1
        before = np.cumsum(counts) - counts
        level = np.bincount(levels, counts)[levels]
        closeness = np.divide(distances[first], distances, out=np.ones(len(distances)), where=distances > 0)
        return Voters(
            query_count,
            queries,
            examples,
            distances,
            answers,
            counts,
            weights,
            before[starts][levels] - before[first],
            level,
            closeness,
        )

    @staticmethod
    def joined(query_count: int, parts: Sequence[tuple[Positions, "Voters"]], k: int, are_classes: bool) -> "Voters":
        """Of voters for the queries with these numbers, the k nearest rows and all that tie with those.

        Examples at one distance, and of one class, become one: ties would otherwise grow with the rows.
        """
        queries = np.concatenate([numbers[own.queries] for numbers, own in parts])
        distances, answers, counts, weights = np.hstack(
            [(own.distances, own.answers, own.counts, own.weights) for _, own in parts]
        )
        order = np.lexsort((answers, distances, queries))
        queries, distances, answers, counts, weights = (
            one[order] for one in (queries, distances, answers, counts, weights)
        )
        is_new = (np.diff(queries, prepend=-1) != 0) | (np.diff(distances, prepend=0) != 0)
        is_new |= are_classes & (np.diff(answers, prepend=0) != 0)
        firsts, groups = np.flatnonzero(is_new), np.cumsum(is_new) - 1
        totals = np.bincount(groups, weights)
        means = answers[firsts] + np.bincount(groups, (answers - answers[firsts][groups]) * weights) / totals
        both = Voters.of(
            query_count, queries[firsts], firsts, distances[firsts], means, np.bincount(groups, counts), totals
        )
        return both._only(both.nearer < k)

    def of_queries(self, span: slice) -> "Voters":
        own = self._only(slice(*np.searchsorted(self.queries, [span.start, span.stop])))
        return replace(own, query_count=span.stop - span.start, queries=own.queries - span.start)

    def _only(self, kept: slice | Array) -> "Voters":
        return replace(self, **{name: values[kept] for name, values in vars(self).items() if name != "query_count"})

    def strengths(self, votes: str) -> Array:
        """Each example's vote, if it has a whole one."""
        if votes == "similarity":
            return self.weights * np.maximum(1 - self.distances, 1e-9) ** 2  # type: ignore[no-any-return]
        return self.weights * self.closeness if votes == "distance" else self.weights

    def shares(self, k: int, votes: str) -> Array:
        """Each example's share of its query's vote. Rows tied at the k-th distance split the places left."""
        strengths = self.strengths(votes) * np.clip((k - self.nearer) / self.level, 0, 1)
        shares: Array = strengths / np.bincount(self.queries, strengths)[self.queries]
        return shares

    def nearest(self) -> Array:
        """Each query's distance from its nearest voter; infinity if it has none."""
        distances = np.full(self.query_count, np.inf)
        distances[self.queries[self.nearer == 0]] = self.distances[self.nearer == 0]
        return distances

    def mean(self, shares: Array) -> Array:
        return np.bincount(self.queries, shares * self.answers, self.query_count).astype(np.float64, copy=False)

    def by_class(self, values: Array, classes: int) -> Array:
        """Sum a value of each example into an array of one row a query and one column a class."""
        cells = self.queries * classes + self.answers.astype(np.int64)
        sums = np.bincount(cells, values, self.query_count * classes).astype(np.float64, copy=False)
        return sums.reshape(self.query_count, classes)

    def leaders(self, shares: Array, classes: int) -> Array:
        """Mark each query's winning class; several only in a perfect tie.

        A tied vote goes to the class whose voters are nearer on average, then to the one with the nearest voter.
        """
        totals = self.by_class(shares, classes)
        leading: Array = totals >= totals.max(axis=1, keepdims=True) * (1 - SAME)
        if np.count_nonzero(leading) == self.query_count:
            return leading
        nearest = np.full(totals.shape, np.inf)
        np.minimum.at(nearest, (self.queries, self.answers.astype(np.int64)), self.distances)
        for remoteness in (self.by_class(shares * self.distances, classes), nearest):
            least = np.where(leading, remoteness, np.inf).min(axis=1, keepdims=True)
            leading &= remoteness <= least + np.abs(least) * SAME
        return leading
