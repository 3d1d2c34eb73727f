"""Cluster an index's rows, and find on rows that the clustering did not see how much probing a recall takes."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from nearkin.data import InMemory, shares
from nearkin.features.vectors import Matrix, unit_rows
from nearkin.search.assigning import nearest_centres
from nearkin.search.lloyd import lloyd
from nearkin.search.metrics import COSINE, VectorMetric
from nearkin.search.partition import DEPTHS, Partition
from nearkin.search.results import Array, Neighbours, Positions
from nearkin.search.seeding import plus_plus, seeded
from nearkin.search.sketches import Sketcher

if TYPE_CHECKING:
    from nearkin.search.probed import Probed

FEWEST_ROWS = 10_000  # fewer are searched exactly
HELD_OUT = 1_000
ROWS_A_CLUSTER, ITERATIONS = 48, 5
SHORTLIST_LOSS = 0.35  # the share of the misses that a short shortlist may cause; the rest are for the probing
NEVER = 1e9  # probes, for a recall that no probing reaches


def partitioned(
    rows: Matrix, metric: VectorMetric, target: float, clusters: int | None, may_probe: bool
) -> tuple[Partition, Probed | None]:
    random = np.random.default_rng(0)
    count = min(clusters or round(len(rows) ** 0.5), len(rows))
    if not (may_probe and target < 1 and len(rows) >= FEWEST_ROWS):
        return _clustered(
            unit_rows(rows) if metric is COSINE else rows, random.permutation(len(rows)), count, random
        ), None
    from nearkin.search.probed import Probed
    from nearkin.search.sketched import Sketched

    held_out, others = np.split(random.permutation(len(rows)), [HELD_OUT])
    sketcher = Sketcher.that_pays(rows, metric)
    sketched = Sketched.sketch(rows, metric, sketcher) if sketcher else None
    points = sketched[0] if sketched else unit_rows(rows) if metric is COSINE else rows
    partition = replace(
        _clustered(points, others, count, random), sketcher=sketcher if sketched else None, tuned_rows=len(rows)
    )
    probed = _tuned(Probed.of(rows, metric, partition, sketched), held_out, target)
    return (probed.partition, probed) if probed else (partition, None)


def _clustered(points: Matrix, order: Positions, count: int, random: np.random.Generator) -> Partition:
    """A few iterations on a sample are enough to search by. Like clusters get like numbers."""
    sample = points[order[: max(ROWS_A_CLUSTER * count, 20_000)]]
    start = seeded(plus_plus, sample, count, None, random) if count <= 64 else sample[:count]
    centres = lloyd(sample, start, max_iter=ITERATIONS).centres
    if len(centres) > 64:
        from nearkin.search.tracking import in_like_runs

        centres = centres[in_like_runs(centres - centres[0], 8)]
    homes = nearest_centres(points, centres)
    is_used = np.bincount(homes, minlength=len(centres)) > 0
    return Partition(centres[is_used], (np.cumsum(is_used, dtype=np.int32) - 1)[homes])


def _tuned(probed: Probed, held_out: Positions, target: float) -> Probed | None:
    if probed.most_probes < 1:
        return None
    queries, homes = probed.sifter.rows[held_out], probed.partition.homes
    truth = _without_selves(probed.exact.nearest(queries, DEPTHS[-1] + 1, None), held_out)
    points = probed.points_of(queries)[0]
    clusters, places = probed.ranked(points, probed.most_probes)
    needs = _looked_up(clusters, places, homes[truth.ids])
    clusters[places > np.quantile(needs, 1 - (1 - target) / 4)] = -1

    def ranks_of(span: slice) -> Array:
        listed = probed.shortlisted(points[span], clusters[span], 4 * DEPTHS[-1], None)
        return _looked_up(
            np.minimum(listed, len(homes)), np.broadcast_to(np.arange(listed.shape[1]), listed.shape), truth.ids[span]
        )

    ranks = np.concatenate(InMemory(shares(len(queries), 252)).map(ranks_of).collect())  # a row itself takes rank 0
    probes, shortlists = np.array([_effort(needs[:, :k], ranks[:, :k], target) for k in DEPTHS]).T
    partition = replace(probed.partition, probes=np.maximum.accumulate(probes), shortlists=shortlists.copy())
    ten_probes, ten_shortlist = partition.effort(10, 1.0)
    if ten_probes > probed.most_probes:
        return None
    found = _without_selves(probed.probing(queries, 11, ten_probes, ten_shortlist + 1, None, 1.0), held_out)
    recall = float((found.distances <= truth.distances[:, 9:10]).mean())
    return replace(probed, partition=replace(partition, recall=recall))


def _without_selves(found: Neighbours, selves: Positions) -> Neighbours:
    return found.without(found.ids == selves[:, None])


def _looked_up(keys: Array, values: Array, wanted: Array) -> Array:
    """Row by row, the value that stands beside each wanted key, or `NEVER`."""
    offsets = np.arange(len(keys))[:, None] << 32
    order = np.argsort(keys, axis=1)
    keys, values = (np.take_along_axis(keys, order, 1) + offsets).ravel(), np.take_along_axis(values, order, 1).ravel()
    places = np.searchsorted(keys, wanted + offsets).clip(max=len(keys) - 1)
    return np.where(keys[places] == wanted + offsets, values[places], NEVER)


def _effort(needs: Array, ranks: Array, target: float) -> tuple[float, float]:
    """The least shortlist and probes that reach the target with a standard error to spare."""
    listed = ranks[ranks < NEVER]
    shortlist = max(
        np.quantile(listed, 1 - SHORTLIST_LOSS * (1 - target), method="higher") if len(listed) else 0, ranks.shape[1]
    )
    needs = np.where(ranks <= shortlist, needs, NEVER)
    error = (needs <= np.quantile(needs, target)).mean(axis=1).std() / len(needs) ** 0.5
    return max(float(np.quantile(needs, min(target + error, 1), method="higher")), 1.0), float(shortlist)
