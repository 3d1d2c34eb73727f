"""Choose the centres that rows are rounded against.

Rounding loses a share of a row's distance from its centre. A near centre therefore makes the bounds tight,
and lets a query skip the cell whole. One mechanism so covers a large offset, tight clusters far apart, and a
few columns that are far wider than the rest. The choice affects speed only, never an answer.
"""

import numpy as np
from numpy.typing import NDArray

from nearkin.data import InMemory, spans
from nearkin.features.vectors import BLOCK_CELLS, Matrix, precision
from nearkin.kernels.distances import Four, Rows
from nearkin.kernels.packing import Cells, locate
from nearkin.search.metrics import EUCLIDEAN, Metric

MOST_CELLS = 32
TELLING_COLUMNS = 64
ROUNDS = 3


def located(vectors: Matrix, metric: Metric, cells: Cells) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    """Each vector's cell, and its distance from that cell's centre."""
    homes, radii = np.empty(len(vectors), np.uint8), np.empty(len(vectors))

    def fill(span: slice) -> None:
        block = Rows.of(np.ascontiguousarray(vectors[span], precision(vectors[span])), metric.code)
        sketch = np.empty(len(cells.telling), np.float32)
        locate(block, cells, Four.for_width(vectors.shape[1]), sketch, homes[span], radii[span])

    InMemory(spans(len(vectors), 2 * BLOCK_CELLS // vectors.shape[1])).map(fill).collect()
    return homes, radii


def choose_cells(rows: Matrix, metric: Metric) -> Cells:
    """One cell around the median, or up to 32 if a sample shows that they bring the rows much nearer."""
    random = np.random.default_rng(0)

    def sample(size: int) -> Matrix:
        size = min(size, len(rows), max(2**21 // rows.shape[1], MOST_CELLS))
        return metric.points(rows[random.integers(len(rows), size=size)])

    points = sample(255)
    median = np.sort(points, axis=0)[len(points) // 2]
    spread = np.sort(np.abs(points - median), axis=0)[len(points) * 9 // 10]
    telling = np.sort(np.argsort(-spread)[:TELLING_COLUMNS]).astype(np.uint64)
    shrink = 1 / max(float(spread.max()), 1e-150) if spread.any() else 1.0

    def cells_at(centres: Matrix) -> Cells:
        padded = np.resize(centres[:, telling], (-(-len(centres) // 4) * 4, len(telling)))
        sketches = np.clip((padded - median[telling]) * shrink, -1e15, 1e15).astype(np.float32)
        return Cells(centres, telling, median[telling], shrink, sketches)

    single = cells_at(median[None].copy())
    count = min(MOST_CELLS, len(rows) // 128)
    if count < 2:
        return single
    # Each cell costs a query about as much as 100 rows do, so small cells have to do better.
    worthwhile = 0.9 / (1 + 100 * count / len(rows))
    several = cells_at(points[:count].copy())
    for done in range(ROUNDS):
        points = sample(32 * count)
        homes, radii = located(points, EUCLIDEAN, several)
        if done == 1:
            gain = np.log(radii) - np.log(located(points, EUCLIDEAN, single)[1])
            if np.clip(gain, -3, 3).mean() > np.log(worthwhile):
                return single
        several = cells_at(_moved(several.centres, points, homes, radii))
    return several


def _moved(centres: Matrix, points: Matrix, homes: NDArray[np.uint8], radii: NDArray[np.float64]) -> Matrix:
    """Move each centre to the mean of its points, without those beyond twice the median radius."""
    order = np.lexsort((radii, homes))
    moved = centres.copy()
    for centre, members in zip(moved, np.split(order, np.cumsum(np.bincount(homes))[:-1]), strict=False):
        if len(members):
            near = members[radii[members] <= 2 * radii[members[(len(members) - 1) // 2]]]
            centre += (points[near] - centre).sum(axis=0) / len(near)
    return moved
