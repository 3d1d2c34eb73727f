"""Search by the definition alone, in NumPy: the quickest way to answer a job too small to load Numba for."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from nearkin.data import spans
from nearkin.features.vectors import Matrix
from nearkin.search.metrics import Metric
from nearkin.search.results import Mask, Neighbours, Pairs

TINY = 2_000  # queries x rows x columns that take no longer here than a call to the kernels


class Allowance:
    """Small jobs run here until together they have taken about as long as loading the kernels would."""

    def __init__(self, cells: float) -> None:
        self.cells = cells

    def covers(self, cells: int) -> bool:
        self.cells -= cells
        return self.cells > 0


allowance = Allowance(100e6)


def distances(metric: Metric, queries: Matrix, rows: Matrix) -> Iterator[tuple[slice, Matrix]]:
    """Each query's distance to each row, for a few queries at a time."""
    points = metric.points(rows)[:, None]
    for span in spans(len(queries), 2**15 // max(len(rows), 1)):
        yield span, metric.between(metric.points(queries[span])[..., None], points)


def nearest(metric: Metric, queries: Matrix, rows: Matrix, k: int, allowed: Mask | None) -> Neighbours:
    found = Neighbours.blank(len(queries), k)
    for span, block in distances(metric, queries, rows):
        if allowed is not None:
            block[:, ~allowed] = np.inf
        found.ids[span] = np.argsort(block, axis=1, kind="stable")[:, :k]
        found.distances[span] = np.take_along_axis(block, found.ids[span], axis=1)
    return found


def within(metric: Metric, queries: Matrix, rows: Matrix, radii: NDArray[np.float64], allowed: Mask | None) -> Pairs:
    parts = []
    for span, block in distances(metric, queries, rows):
        asking, positions = np.nonzero((block <= radii[span, None]) & (True if allowed is None else allowed))
        parts.append(Pairs(asking + span.start, positions, block[asking, positions]))
    return Pairs.join(parts)
