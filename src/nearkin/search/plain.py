"""Search by the definition alone: for metrics that have no kernel, and for jobs too small to load Numba for."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.data import spans
from nearkin.data.progress import task
from nearkin.features.vectors import Matrix
from nearkin.search.metrics import Metric
from nearkin.search.results import Array, Mask, Neighbours, Pairs

TINY = 2_000  # queries x rows x columns that take no longer here than a call to the kernels


class Allowance:
    """Small jobs take a slow way until together they have cost as much as preparing the quick one would."""

    def __init__(self, cells: float) -> None:
        self.cells = cells

    def covers(self, cells: int) -> bool:
        self.cells -= cells
        return self.cells > 0


allowance = Allowance(100e6)  # before the kernels are loaded


@dataclass(frozen=True, eq=False)
class ByDefinition:
    items: Any
    metric: Metric

    def distances(self, queries: Any, allowed: Mask | None = None) -> Iterator[tuple[slice, Matrix]]:
        """Each query's distance to each item, for a few queries at a time. NaN, which sorts last, if not allowed."""
        measure, at_once = self.metric.against(self.items)
        parts = spans(len(queries), at_once)
        with task("Searching", len(parts)) as advance:
            for span in parts:
                block = measure(queries[span])
                yield span, block if allowed is None else np.where(allowed, block, np.nan)
                advance()

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Neighbours:
        return Neighbours.least(self.distances(queries, allowed), len(queries), k)

    def within(self, queries: Any, radii: Array, allowed: Mask | None) -> Pairs:
        return Pairs.within(self.distances(queries, allowed), radii)
