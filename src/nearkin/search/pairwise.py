"""The full matrix of distances, by a matrix product."""

from typing import Any

import numpy as np

from nearkin.data import InMemory, spans
from nearkin.features.encoding import fit_encoder
from nearkin.features.vectors import Matrix, check_finite, precision, squared_lengths
from nearkin.search import plain
from nearkin.search.metrics import COSINE, EUCLIDEAN, INNER_PRODUCT, Metric, metric_named
from nearkin.search.product import measure_unsure

RELATIVE_ERROR = 1e-10
SMALLEST = 1e-290  # below this, products lose digits to underflow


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
        return np.concatenate([block for _, block in plain.distances(measure, left, right)])
    return _by_product(measure, left, np.ascontiguousarray(right, precision(right)))


def _by_product(metric: Metric, left: Matrix, right: Matrix) -> Matrix:
    """A sum of n products is off by at most n * 2^-53 of their sizes. Entries too small for that are redone."""
    one, other = (metric.points(side).T if metric is COSINE else side.astype(np.float64) for side in (left, right))
    zero_left, zero_right = (
        np.flatnonzero(~side.any(axis=1)) if metric is COSINE else np.arange(0) for side in (one, other)
    )
    doubt = (left.shape[1] + 4) * 2.0**-51 / RELATIVE_ERROR
    if metric is INNER_PRODUCT:
        one_sizes, other_sizes = (np.sqrt(squared_lengths(side)) + 1e-150 for side in (one, other))
        out: Matrix = -one @ other.T
    else:
        centre = np.median(other[:: max(len(other) // 100, 1)], axis=0)
        one -= centre
        other -= centre
        one_sizes, other_sizes = squared_lengths(one), squared_lengths(other)
        # Two more columns make the product add the squared lengths too.
        one = np.column_stack([one * -2, one_sizes, np.ones(len(one))])
        other = np.column_stack([other, np.ones(len(other)), other_sizes])
        out = (one / 2 if metric is COSINE else one) @ other.T
    combined = np.multiply if metric is INNER_PRODUCT else np.add

    def finish(span: slice) -> None:
        block = out[span]
        unsure = (np.abs(block) if metric is INNER_PRODUCT else block) <= doubt * combined(
            one_sizes[span].max(), other_sizes
        ) + SMALLEST
        if np.count_nonzero(unsure) > unsure.size // 100:  # the block's longest row may be far longer than the others
            unsure = np.abs(block) <= doubt * combined(one_sizes[span, None], other_sizes) + SMALLEST
        if metric is EUCLIDEAN:
            with np.errstate(invalid="ignore"):  # a negative square is unsure
                np.sqrt(block, out=block)
        measure_unsure(metric, left[span], right, unsure, block)

    InMemory(spans(len(out), 2**17 // len(right)), "Measuring").map(finish).collect()
    out[zero_left] = out[:, zero_right] = 1
    return out
