"""The definition of each distance: float64, summed from the first column to the last, nothing fused.

Every faster route returns these bits.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nearkin.errors import one_of
from nearkin.features.vectors import Matrix


def _total(term: Callable[[Matrix, Matrix], Matrix], one: Matrix, other: Matrix) -> Matrix:
    """Add a term for each column, in order. (`sum` would add in an order of its own.)"""
    if np.broadcast(one[0], other[0]).size < 400:  # too few sums to pay for a loop in Python
        return np.cumsum(term(one, other), axis=0)[-1]  # type: ignore[no-any-return]
    total = term(one[0], other[0])
    for column in range(1, len(one)):
        total += term(one[column], other[column])
    return total


def _squared_gap(one: Matrix, other: Matrix) -> Matrix:
    gap: Matrix = one - other
    gap *= gap
    return gap


def _as_they_are(vectors: Matrix) -> Matrix:
    return np.ascontiguousarray(vectors.T, np.float64)


def _unit_vectors(vectors: Matrix) -> Matrix:
    points = _as_they_are(vectors)
    lengths = np.sqrt(_total(np.multiply, points, points))
    units: Matrix = points / np.where(lengths > 0, lengths, np.inf)
    return units


def _euclidean(one: Matrix, other: Matrix) -> Matrix:
    distances: Matrix = np.sqrt(_total(_squared_gap, one, other))
    return distances


def _cosine(one: Matrix, other: Matrix) -> Matrix:
    return np.where(one.any(axis=0) & other.any(axis=0), _total(_squared_gap, one, other) / 2, 1.0)


def _inner_product(one: Matrix, other: Matrix) -> Matrix:
    return 0.0 - _total(np.multiply, one, other)


@dataclass(frozen=True)
class Metric:
    name: str
    code: int  # what `nearkin.kernels.distances` calls it
    points: Callable[[Matrix], Matrix]  # (rows, columns) to float64 (columns, rows), for `between`
    between: Callable[[Matrix, Matrix], Matrix]  # columns come first; the other axes broadcast


EUCLIDEAN = Metric("euclidean", 0, _as_they_are, _euclidean)
COSINE = Metric("cosine", 1, _unit_vectors, _cosine)
INNER_PRODUCT = Metric("inner_product", 2, _as_they_are, _inner_product)
METRICS = {metric.name: metric for metric in (EUCLIDEAN, COSINE, INNER_PRODUCT)}


def metric_named(name: str) -> Metric:
    return METRICS[one_of("metric", name, METRICS)]
