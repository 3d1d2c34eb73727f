"""The definition of each distance: float64, summed from the first column to the last, nothing fused.

Every faster route returns these bits.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nearkin.errors import one_of
from nearkin.features.vectors import Matrix


def _total(terms: Matrix) -> Matrix:
    return np.cumsum(terms, axis=-1)[..., -1]  # `sum` adds in an order of its own


def _as_they_are(vectors: Matrix) -> Matrix:
    return vectors.astype(np.float64, copy=False)


def _unit_vectors(vectors: Matrix) -> Matrix:
    vectors = _as_they_are(vectors)
    lengths = np.sqrt(_total(vectors * vectors))[:, None]
    units: Matrix = vectors / np.where(lengths > 0, lengths, np.inf)
    return units


def _euclidean(one: Matrix, other: Matrix) -> Matrix:
    distances: Matrix = np.sqrt(_total(np.square(one - other)))
    return distances


def _cosine(one: Matrix, other: Matrix) -> Matrix:
    return np.where(one.any(axis=-1) & other.any(axis=-1), _total(np.square(one - other)) / 2, 1.0)


def _inner_product(one: Matrix, other: Matrix) -> Matrix:
    return 0.0 - _total(one * other)


@dataclass(frozen=True)
class Metric:
    name: str
    code: int  # what `nearkin.kernels.distances` calls it
    points: Callable[[Matrix], Matrix]  # vectors to the points that `between` takes
    between: Callable[[Matrix, Matrix], Matrix]  # along the last axis, with broadcasting


EUCLIDEAN = Metric("euclidean", 0, _as_they_are, _euclidean)
COSINE = Metric("cosine", 1, _unit_vectors, _cosine)
INNER_PRODUCT = Metric("inner_product", 2, _as_they_are, _inner_product)
METRICS = {metric.name: metric for metric in (EUCLIDEAN, COSINE, INNER_PRODUCT)}


def metric_named(name: str) -> Metric:
    return METRICS[one_of("metric", name, METRICS)]
