"""Filter, then verify, with a floating-point matrix product as the filter.

Among very many unrelated columns, all distances are so alike that bytes cannot tell them apart, and the
byte filter would pass nearly every row. This one is slower, and several hundred times as sharp.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nearkin.data import InMemory, shares, spans
from nearkin.features.vectors import Matrix, precision, row_shares, squared_lengths
from nearkin.search.metrics import COSINE, EUCLIDEAN, VectorMetric
from nearkin.search.results import Array, Mask, Neighbours, Pairs

CHUNK = 1024  # columns in one product; the products are added in float64
FEWEST_COLUMNS = 4096
BYTE_BLUR = 0.05  # about how far bytes leave a squared distance in doubt, over the rows' squared radius
SHORTEST = 1e-140  # a shorter vector's length is unreliable


def suits(rows: Matrix, metric: VectorMetric) -> bool:
    """Whether a sample's distances differ by less than the byte filter's doubt, and by more than this one's."""
    if rows.shape[1] < FEWEST_COLUMNS or len(rows) < 16:
        return False
    sample = rows[np.arange(16) * len(rows) // 16].astype(np.float64)
    sample /= (
        np.sqrt(squared_lengths(sample))[:, None] + SHORTEST if metric is COSINE else np.abs(sample).max() + SHORTEST
    )
    doubt = 4 * _error(rows) * np.median(squared_lengths(sample))
    sample -= sample.mean(axis=0)
    dots = np.einsum("ik,jk->ij", sample, sample)
    squares = dots.diagonal()
    spread = np.median((squares - 2 * dots)[~np.eye(16, dtype=bool)].reshape(16, 15).std(axis=1))
    return bool(2 * doubt < spread < BYTE_BLUR * np.median(squares) / 1.5)


def _error(rows: Matrix) -> float:
    """Of a dot product, over the product of the lengths: a chunk summed in any order, and the float64 around it."""
    return (CHUNK + 4) * float(np.finfo(rows.dtype).eps) / 2 * 1.001 + (int(rows.shape[1]) + 4) * 2.0**-50


def measure_unsure(metric: VectorMetric, queries: Matrix, rows: Matrix, unsure: Mask, out: Matrix) -> None:
    """Put the defined distance in `out` wherever `unsure` is true. The rows are float32 or float64, in C order."""
    if np.count_nonzero(unsure) * rows.shape[1] <= 2**18:
        asking, positions = np.divmod(np.flatnonzero(unsure), len(rows))
        out[asking, positions] = metric.between(metric.points(queries[asking]), metric.points(rows[positions]))
        return
    from nearkin.kernels.distances import Rows, measure_marked, room_for_points

    sides = Rows.of(np.ascontiguousarray(queries, precision(queries)), metric.code), Rows.of(rows, metric.code)
    points, queue = room_for_points(rows.shape[1]), np.empty(max(unsure.shape), np.int32)
    measure_marked(
        *sides, unsure, np.empty((len(queries), len(points))), np.empty(len(queries), bool), queue, points, out
    )


@dataclass(frozen=True, eq=False)
class ProductFilter:
    metric: VectorMetric
    rows: Matrix
    lengths: Array

    @staticmethod
    def of(rows: Matrix, metric: VectorMetric) -> "ProductFilter":
        return ProductFilter(metric, rows, _lengths(rows))

    def nearest(self, queries: Matrix, k: int, allowed: Mask | None) -> Neighbours:
        def blocks() -> Iterator[tuple[slice, Matrix]]:
            for span, lower, upper in self._bounds(queries, allowed):
                yield span, self._verified(queries[span], lower <= np.partition(upper, k - 1)[:, k - 1, None])

        return Neighbours.least(blocks(), len(queries), k)

    def within(self, queries: Matrix, radii: Array, allowed: Mask | None) -> Pairs:
        bounds = self._bounds(queries, allowed)
        return Pairs.within(
            ((span, self._verified(queries[span], lower <= radii[span, None])) for span, lower, _ in bounds), radii
        )

    def _bounds(self, queries: Matrix, allowed: Mask | None) -> Iterator[tuple[slice, Matrix, Matrix]]:
        """Bounds on the distances, for some queries at a time. Those of a row that is not allowed are NaN."""
        for span in spans(len(queries), min(2**21 // len(self.rows), 256)):
            with np.errstate(all="ignore"):
                lower, upper = self._batch_bounds(queries[span])
            if allowed is not None:
                lower[:, ~allowed] = upper[:, ~allowed] = np.nan
            yield span, lower, upper

    def _batch_bounds(self, queries: Matrix) -> tuple[Matrix, Matrix]:
        own, theirs = _lengths(queries)[:, None], self.lengths
        cosines = np.zeros((len(queries), len(self.rows)))
        for columns in spans(self.rows.shape[1], CHUNK):
            cosines += (queries[:, columns] / own).astype(self.rows.dtype) @ self.rows[:, columns].T
        cosines /= theirs
        underflow = 4 * self.rows.shape[1] * float(np.finfo(self.rows.dtype).tiny)
        doubt = _error(self.rows) + underflow + underflow / theirs
        if self.metric is EUCLIDEAN:
            middle = own * own + theirs * theirs - 2 * own * theirs * cosines
            doubt = doubt * (own * own + theirs * theirs)
            lower, upper = np.sqrt(np.maximum(middle - doubt, 0)), np.sqrt(middle + doubt)
        elif self.metric is COSINE:
            lower, upper = 1 - cosines - doubt, 1 - cosines + doubt
        else:
            lower, upper = (-cosines - doubt) * own * theirs, (doubt - cosines) * own * theirs
        is_known = np.isfinite(upper) & np.isfinite(cosines) & (own > SHORTEST) & (theirs > SHORTEST)
        return np.where(is_known, lower, -np.inf), np.where(is_known, upper, np.inf)

    def _verified(self, queries: Matrix, passed: Mask) -> Matrix:
        """The defined distances of the pairs that passed, and NaN, which sorts last, for the others."""
        distances = np.full(passed.shape, np.nan)

        def fill(span: slice) -> None:
            measure_unsure(self.metric, queries[span], self.rows, passed[span], distances[span])

        InMemory(shares(len(queries), 16)).map(fill).collect()
        return distances


def _lengths(vectors: Matrix) -> Array:
    return np.sqrt(
        np.concatenate(InMemory(row_shares(vectors), None, vectors.__getitem__).map(squared_lengths).collect())
    )
