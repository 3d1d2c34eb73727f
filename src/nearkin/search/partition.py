"""What an approximate index has learned of its rows. It is saved with them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nearkin.features.vectors import Matrix, unit_rows
from nearkin.search.assigning import nearest_centres
from nearkin.search.metrics import COSINE, VectorMetric
from nearkin.search.results import Array, Mask, Ragged
from nearkin.search.sketches import Sketcher

DEPTHS = (1, 2, 3, 5, 7, 10, 20, 50, 100)  # the values of k that probing is tuned for


@dataclass(frozen=True, eq=False)
class Partition:
    centres: Matrix  # float64, among the rows' `points`
    homes: Array  # int32: each row's cluster
    sketcher: Sketcher | None = None
    probes: Array | None = None  # for each of `DEPTHS`, a fractional count of clusters; None if exact search is quicker
    shortlists: Array | None = None  # and how many rows to settle by their defined distances
    recall: float = 1.0  # as measured at k = 10
    tuned_rows: int = 0

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "members"}

    @cached_property
    def members(self) -> Ragged:
        """Each cluster's rows."""
        return Ragged.grouped(self.homes, len(self.centres))

    @property
    def scanned_share(self) -> float:
        """About how much of an exact search's work a deep one takes."""
        return 1.0 if self.probes is None else min(2 * float(self.probes[-1]) / len(self.centres), 1.0)

    def only(self, kept: Mask) -> Partition:
        return replace(self, homes=self.homes[kept])

    def homes_of(self, vectors: Matrix, metric: VectorMetric) -> Array:
        if self.sketcher is None:
            return nearest_centres(unit_rows(vectors) if metric is COSINE else vectors, self.centres)
        sketches, _, is_sound = self.sketcher.sketched(vectors, metric)
        return nearest_centres(np.where(is_sound[:, None], sketches, 0), self.centres)

    def effort(self, k: int, share: float) -> tuple[float, int]:
        """The probes and the shortlist for the k nearest, when only a share of the rows may be returned."""
        assert self.probes is not None
        assert self.shortlists is not None
        depth = k * self.tuned_rows / (share * len(self.homes))
        probes = np.interp(depth, DEPTHS, self.probes) * max(depth / DEPTHS[-1], 1)
        return float(probes), int(np.ceil(k * np.interp([k, depth], DEPTHS, self.shortlists / DEPTHS).max() - 1e-9))
