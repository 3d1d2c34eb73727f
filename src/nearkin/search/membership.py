"""The clusters of a whole index: its first segment's, which the rows of later segments join."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nearkin.errors import InputError
from nearkin.search.metrics import definition_of
from nearkin.search.probe_tuning import FEWEST_ROWS
from nearkin.search.results import Array, Positions, Ragged
from nearkin.search.segment import Segment

_NO_CLUSTERS = "Only dense vectors under euclidean, cosine or inner_product are indexed in clusters; use nk.KMeans."


def clustered(segment: Segment, target_recall: float, clusters: int | None, is_first: bool) -> Segment:
    """A later segment gets clusters of its own only when it is large enough to be searched through them."""
    searcher = segment.searcher
    if clusters and not searcher.can_be_clustered:
        raise InputError(_NO_CLUSTERS)
    if not searcher.can_be_clustered or not (is_first or (target_recall < 1 and len(segment) >= FEWEST_ROWS)):
        return segment
    return replace(segment, searcher=searcher.clustered(target_recall, clusters if is_first else None))


@dataclass(frozen=True, eq=False)
class Membership:
    homes: Array  # by position
    members: Ragged  # each cluster's living rows

    @staticmethod
    def of(segments: Sequence[Segment], clusters: int | None) -> Membership:
        if not segments:
            return Membership(np.empty(0, np.int64), Ragged.grouped(np.empty(0, np.int64), 0))
        first = segments[0].searcher
        if not first.can_be_clustered:
            raise InputError(_NO_CLUSTERS)
        partition: Any = first.partition or first.clustered(1.0, clusters).partition
        later = (partition.homes_of(one.searcher.items, definition_of(first.metric)) for one in segments[1:])
        homes, count = np.concatenate([partition.homes, *later], dtype=np.int64), len(partition.centres)
        alive = np.concatenate([np.ones(one.ids.count, bool) if one.alive is None else one.alive for one in segments])
        return Membership(homes, Ragged.grouped(np.where(alive, homes, count), count + 1))

    def mates(self, positions: Positions) -> Ragged:
        whole = self.members.taken(self.homes[positions])
        is_other = whole.values != np.repeat(positions, np.diff(whole.starts))
        return Ragged(whole.values[is_other], whole.starts - np.arange(len(whole.starts)))
