"""Approximate search: look in a query's nearest clusters only, shortlist by bytes, and settle by the definition."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from nearkin.data import InMemory, shares
from nearkin.features.sparse import starts_of
from nearkin.features.vectors import Matrix, unit_rows
from nearkin.kernels.answers import Answers
from nearkin.search.filtered import Filter
from nearkin.search.metrics import COSINE, EUCLIDEAN, INNER_PRODUCT, VectorMetric
from nearkin.search.partition import Partition
from nearkin.search.results import Array, Mask, Neighbours, Pairs, Positions
from nearkin.search.sketched import Sifter, Sketched

VISIT_COST = 250  # visiting a cluster takes as long as scanning this many rows
BATCH_QUERIES = 504
ROUND_CELLS = 2**22  # of probes and sketches, held at once


@dataclass(frozen=True, eq=False)
class Probed:
    partition: Partition
    centres: Filter
    points: Filter  # the rows or their sketches, with the clusters for cells
    sifter: Sifter
    exact: Filter | Sketched

    @staticmethod
    def of(
        rows: Matrix, metric: VectorMetric, partition: Partition, sketched: tuple[Matrix, Sifter] | None = None
    ) -> Probed:
        centres, sketcher = np.array(partition.centres), partition.sketcher
        if sketcher and not sketched:
            sketched = Sketched.sketch(rows, metric, sketcher)
        points, sifter = sketched or (rows, Sifter(rows, metric))
        packed = Filter.of(points, EUCLIDEAN if sketcher else metric, centres, partition.homes)
        packed = packed.bytes_only() if sketcher else packed
        exact = Sketched(sketcher, packed, sifter) if sketcher else packed
        return Probed(
            partition, Filter.of(centres, metric if metric is INNER_PRODUCT else EUCLIDEAN), packed, sifter, exact
        )

    @property
    def most_probes(self) -> int:
        """Past this many, an exact search is about as quick."""
        rows, clusters = len(self.partition.homes), len(self.partition.centres)
        return min(int(0.6 * rows / (rows / clusters + VISIT_COST)), clusters - 1)

    def within(self, queries: Matrix, radii: Array, allowed: Mask | None) -> Pairs:
        return self.exact.within(queries, radii, allowed)

    def nearest(self, queries: Matrix, k: int, allowed: Mask | None) -> Neighbours:
        share = 1.0 if allowed is None else np.count_nonzero(allowed) / len(allowed)
        probes, shortlist = self.partition.effort(k, share)
        if not probes <= self.most_probes:
            return self.exact.nearest(queries, k, allowed)
        found = Neighbours.blank(len(queries), k)
        order = self._in_like_order(
            queries, round_size := int(ROUND_CELLS // (probes + self.partition.centres.shape[1]))
        )
        for start in range(0, len(queries), round_size):
            numbers = order[start : start + round_size]
            asked = queries if len(numbers) == len(queries) else queries[numbers]
            part = self.probing(asked, k, probes, shortlist, allowed, share)
            found.ids[numbers], found.distances[numbers] = part.ids, part.distances
        if len(short := np.flatnonzero(found.distances[:, -1] == np.inf)):
            rest = self.exact.nearest(queries[short], k, allowed)
            found.ids[short], found.distances[short] = rest.ids, rest.distances
        return found

    def _in_like_order(self, queries: Matrix, round_size: int) -> Positions:
        """The rows themselves, as for a graph, are taken cluster by cluster."""
        is_graph = queries is self.sifter.rows and len(queries) > round_size
        return self.partition.members.values if is_graph else np.arange(len(queries))

    def probing(
        self, queries: Matrix, k: int, probes: float, shortlist: int, allowed: Mask | None, share: float
    ) -> Neighbours:
        """A query whose clusters have too few rows that may be returned has its last distance at infinity."""
        points, is_sound = self.points_of(queries)
        clusters, places = self.ranked(points, int(np.ceil(probes)))
        clusters[places > probes] = -1
        found, order = Neighbours.blank(len(queries), k), np.argsort(clusters[:, 0], kind="stable")

        def fill(span: slice) -> None:
            batch = order[span]
            shortlists = self.shortlisted(points[batch], clusters[batch], shortlist, allowed)
            self.sifter.settle(queries[batch], shortlists, answers := Answers.of(len(batch), k, allowed))
            found.ids[batch], found.distances[batch] = answers.positions, answers.distances

        most = min(BATCH_QUERIES, 2**19 // (queries.shape[1] + 12 * shortlist))
        InMemory(shares(len(order), most, min(most, 24)), "Searching").map(fill).collect()
        if allowed is not None:  # a filter may shut out just the rows around a query
            is_sound &= self._allowed_shares(clusters, allowed) > 0.7 * share
        found.distances[~is_sound, -1] = np.inf
        return found

    def shortlisted(self, points: Matrix, clusters: Array, length: int, allowed: Mask | None) -> Positions:
        sketcher = self.partition.sketcher
        return self.points.estimate(
            sketcher.for_estimates(points) if sketcher else points, clusters, length, allowed
        ).positions

    def points_of(self, queries: Matrix) -> tuple[Matrix, Mask]:
        if (sketcher := self.partition.sketcher) is None:
            return unit_rows(queries) if self.sifter.metric is COSINE else queries, np.ones(len(queries), bool)
        sketches, scales, is_sound = sketcher.sketched(queries, self.sifter.metric)
        sketches[~is_sound] = 0
        return sketches, is_sound & (scales > 0) if len(scales) else is_sound

    def ranked(self, points: Matrix, count: int) -> tuple[Array, Array]:
        """Each point's nearest clusters, and the least `probes` that takes each in: its rank, and a fraction."""
        cells = len(self.centres.packed.cells)

        def rank(span: slice) -> tuple[Array, Array]:
            every_cell = (self.centres.homes(points[span]) + np.arange(cells, dtype=np.int32)) % cells
            found = self.centres.estimate(points[span], every_cell, count, None)
            keys, first = found.distances, found.distances[:, :1]
            return found.positions.astype(np.int32), np.arange(count) + (keys - first) / (
                abs(keys) + abs(first) + 1e-300
            )

        parts: InMemory[slice] = InMemory(shares(len(points), BATCH_QUERIES, 48))
        clusters, places = zip(*parts.map(rank).collect(), strict=True)
        return np.concatenate(clusters), np.concatenate(places)

    def _allowed_shares(self, clusters: Array, allowed: Mask) -> Array:
        """Of the rows in each query's clusters."""
        visited = np.unique(clusters[clusters >= 0])
        members = self.partition.members.taken(visited)
        passing, sizes = np.zeros((2, len(self.partition.centres) + 1))
        passing[visited] = np.diff(starts_of(allowed[members.values])[members.starts])
        sizes[visited] = np.diff(members.starts)
        return passing[clusters].sum(axis=1) / np.maximum(sizes[clusters].sum(axis=1), 1)  # type: ignore[no-any-return]
