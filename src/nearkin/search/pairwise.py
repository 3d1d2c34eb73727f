"""The full matrix of distances, by a matrix product."""

from typing import Any

import numpy as np

from nearkin.data import InMemory, spans
from nearkin.features.encoding import fit_encoder
from nearkin.features.vectors import Matrix, check_finite, precision, squared_lengths
from nearkin.search import plain
from nearkin.search.metrics import COSINE, INNER_PRODUCT, Metric, metric_named
from nearkin.search.results import Mask

RELATIVE_ERROR = 1e-10


def pairwise(a: Any, b: Any = None, metric: str = "euclidean", *, scale: bool | None = None) -> Matrix:
    """The distance from each row of `a` to each row of `b`, or of `a` again.

    Each entry is within one part in 1e10 of the defined distance, so equal rows are at exactly 0.
    Tables are encoded as an index of `b` would encode them.

    >>> pairwise([[0, 0], [3, 4]]).tolist()
    [[0.0, 5.0], [5.0, 0.0]]
    """
    measure = metric_named(metric)
    encoder = fit_encoder(a if b is None else b, scale)
    left = encoder.encode(a, "rows of a")
    right = left if b is None else encoder.encode(b, "rows of b")
    check_finite(left, "rows of a")
    check_finite(right, "rows of b")
    if len(left) * right.size <= 10 * plain.TINY:
        return _by_definition(measure, left, right)
    return _by_product(measure, left, right)


def _by_definition(metric: Metric, left: Matrix, right: Matrix) -> Matrix:
    return np.concatenate([block for _, block in plain.distances(metric, left, right)])


def _by_product(metric: Metric, left: Matrix, right: Matrix) -> Matrix:
    """A sum of n products is off by at most n * 2^-53 of their sizes. Entries too small for that are redone."""
    one = metric.points(left)
    other = one if right is left else metric.points(right)
    is_zero: Any = (~one.any(axis=1), ~other.any(axis=1)) if metric is COSINE else None
    if metric is not INNER_PRODUCT:
        centre = np.median(other[:: max(len(other) // 100, 1)], axis=0)
        one = one - centre
        other = one if right is left else other - centre
    one_squares, other_squares = squared_lengths(one), squared_lengths(other)
    one_lengths, other_lengths = np.sqrt(one_squares) + 1e-150, np.sqrt(other_squares) + 1e-150
    doubt = (left.shape[1] + 4) * 2.0**-52 / RELATIVE_ERROR
    out: Matrix = one @ other.T
    right = np.ascontiguousarray(right, precision(right))

    def finish(span: slice) -> None:
        block = out[span]
        if metric is INNER_PRODUCT:
            np.subtract(0.0, block, out=block)
            unsure = np.abs(block) <= np.outer(doubt * one_lengths[span], other_lengths) + 1e-290
        else:
            sizes = one_squares[span, None] + other_squares
            block *= -2
            block += sizes
            sizes *= 2 * doubt
            unsure = block <= np.maximum(sizes, 1e-290, out=sizes)
            if is_zero is None:
                np.sqrt(np.maximum(block, 0, out=block), out=block)
            else:
                block /= 2
                block[is_zero[0][span]] = block[:, is_zero[1]] = 1
        _redo(metric, left[span], right, unsure, block)

    InMemory(spans(len(out), 2**16 // len(right)), "Measuring").map(finish).collect()
    return out


def _redo(metric: Metric, left: Matrix, right: Matrix, unsure: Mask, out: Matrix) -> None:
    count = np.count_nonzero(unsure)
    if count * left.shape[1] <= 2**18:
        rows, columns = np.divmod(np.flatnonzero(unsure), len(right))
        out[rows, columns] = metric.between(metric.points(left[rows]), metric.points(right[columns]))
        return
    from nearkin.kernels.distances import Rows, measure_marked, room_for_points

    sides = Rows.of(np.ascontiguousarray(left, precision(left)), metric.code), Rows.of(right, metric.code)
    points, queue = room_for_points(left.shape[1]), np.empty(max(unsure.shape), np.int32)
    measure_marked(*sides, unsure, np.empty((len(left), len(points))), np.empty(len(left), bool), queue, points, out)
