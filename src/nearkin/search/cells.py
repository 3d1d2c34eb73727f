"""Choose the centres that rows are rounded against.

Rounding loses a share of a row's distance from its centre. A near centre therefore makes the bounds tight,
and lets a query skip the cell whole. One mechanism so covers a large offset, tight clusters far apart, and a
few columns that are far wider than the rest. The choice affects speed only, never an answer.
"""

import numpy as np
from numpy.typing import NDArray

from nearkin.data import InMemory
from nearkin.features.vectors import Matrix, precision, row_shares, squared_lengths
from nearkin.kernels.distances import Rows, room_for_points
from nearkin.kernels.lanes import padded
from nearkin.kernels.packing import SHORTEST, Cells, locate
from nearkin.search.metrics import COSINE, EUCLIDEAN, VectorMetric
from nearkin.search.results import Array

MOST_CELLS = 32
TELLING_COLUMNS = 128


def located(
    vectors: Matrix, metric: VectorMetric, cells: Cells, given: Array | None = None
) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
    """Each vector's cell, unless those are given, and its distance from that cell's centre."""
    homes, radii = np.zeros(len(vectors), np.int32), np.empty(len(vectors))
    if given is not None:
        homes[:], cells = given, cells._replace(telling=cells.telling[:0])

    def fill(span: slice) -> None:
        block = Rows.of(np.ascontiguousarray(vectors[span], precision(vectors[span])), metric.code)
        queue = np.arange(span.stop - span.start, dtype=np.int32)
        points, centres = room_for_points(vectors.shape[1]), room_for_points(vectors.shape[1])
        locate(block, cells, queue, points, centres, homes[span], radii[span])

    InMemory(row_shares(vectors)).map(fill).collect()
    return homes, radii


def choose_cells(rows: Matrix, metric: VectorMetric) -> Cells:
    """One cell around the median, or up to 32 if a sample shows that they bring the rows much nearer."""
    random = np.random.default_rng(0)

    def sample(size: int) -> Matrix:
        chosen = rows[random.integers(len(rows), size=min(size, len(rows), max(2**20 // rows.shape[1], MOST_CELLS)))]
        return metric.points(chosen).T if metric is COSINE else chosen

    by_column = np.sort(np.ascontiguousarray(sample(255).T), axis=1).astype(np.float64, copy=False)
    size = by_column.shape[1]
    median, spread = by_column[:, size // 2], by_column[:, size * 19 // 20] - by_column[:, size // 20]
    telling = np.sort(np.argsort(-spread)[:TELLING_COLUMNS])
    count = min(MOST_CELLS, len(rows) // 128)
    if count > 1:
        points = sample(32 * count)
        # Each cell costs a query about as much as 100 rows do, so small cells have to do better.
        worthwhile = 0.9 / (1 + 100 * count / len(rows))
        sketches = np.ascontiguousarray(points[:, telling] - median[telling])
        if clustering := _clustered(sketches, count, worthwhile):
            return _cells_at(_centres(points, *clustering), telling, median[telling])
    return _cells_at(median[None], telling, median[telling])


def cells_around(centres: Matrix) -> Cells:
    return _cells_at(centres, np.arange(centres.shape[1]), centres[0].copy())


def _cells_at(centres: Matrix, telling: Array, origin: Array) -> Cells:
    sketches = np.resize(centres[:, telling] - origin, (-(-len(centres) // 4) * 4, len(telling)))
    wide = np.zeros((len(centres), padded(centres.shape[1])))
    wide[:, : centres.shape[1]] = centres
    return Cells(
        Rows.of(wide, EUCLIDEAN.code), telling.astype(np.uint64), origin, sketches, squared_lengths(sketches) / -2
    )


def _clustered(sketches: Matrix, count: int, worthwhile: float) -> tuple[Array, Array] | None:
    """The sketches' cells and radii after two rounds of k-means, unless that shortens them too little.

    The seeds are random rows, which outliers cannot capture. The first round is judged on rows that it did not see.
    """

    def place(points: Matrix, centres: Matrix) -> tuple[Array, Array]:
        return located(points, EUCLIDEAN, _cells_at(centres, np.arange(points.shape[1]), np.zeros(points.shape[1])))

    seen = sketches[: len(sketches) * 3 // 4]
    homes, radii = place(sketches, _centres(seen, *place(seen, seen[:count])))
    gain = np.log(radii[len(seen) :]) - np.log(squared_lengths(sketches[len(seen) :]) + SHORTEST**2) / 2
    if np.clip(gain, -3, 3).mean() > np.log(worthwhile):
        return None
    return place(sketches, _centres(sketches, homes, radii))


def _centres(points: Matrix, homes: Array, radii: Array) -> Matrix:
    """The mean of each cell's points, without those beyond twice the median radius."""
    order = np.lexsort((radii, homes))
    _, starts, sizes = np.unique(homes[order], return_index=True, return_counts=True)
    near = order[radii[order] <= 2 * np.repeat(radii[order[starts + (sizes - 1) // 2]], sizes)]
    cells = np.split(points[near], np.flatnonzero(np.diff(homes[near])) + 1)
    return np.array(
        [
            members[0] + np.subtract(members, members[0], dtype=np.float64).sum(axis=0) / len(members)
            for members in cells
        ]
    )
