"""The full matrix of distances: by a matrix product where the metric allows."""

from typing import Any

import numpy as np

from nearkin.data import InMemory, spans
from nearkin.features.encoding import Encoding
from nearkin.features.items import Items
from nearkin.features.rows import as_rows
from nearkin.features.sparse import Sparse
from nearkin.features.vectors import Matrix, precision, squared_lengths
from nearkin.search import plain
from nearkin.search.metrics import COSINE, EUCLIDEAN, INNER_PRODUCT, VectorMetric, definition_of, metric_choice, name_of
from nearkin.search.product import measure_unsure
from nearkin.search.searcher import Searcher

RELATIVE_ERROR = 1e-10
SMALLEST = 1e-290  # below this, products lose digits to underflow
_SCIPY_NAMES = {"manhattan": "cityblock", "maximum": "chebyshev", "canberra": "canberra"}


def pairwise(a: Any, b: Any = None, metric: Any = None, **encoding: Any) -> Matrix:
    """The distance from each row of `a` to each row of `b`, or of `a` again. Both are encoded as an index of `b` would.

    Each entry is within one part in 1e10 of the defined distance, so equal rows are at exactly 0.

    >>> pairwise([[0, 0], [3, 4]]).tolist()
    [[0.0, 5.0], [5.0, 0.0]]
    """
    choice, settings = None if metric is None else metric_choice(metric), Encoding(**encoding)
    encoder, right = settings.encoder_for(
        as_rows(a if b is None else b, settings.wants_objects(name_of(choice))), name_of(choice)
    )
    left = right if b is None else encoder.encode(a, "rows of a")
    choice = choice or encoder.usual_metric
    measure = definition_of(choice)
    measure.check(left, "rows of a")
    measure.check(right, "rows of b")
    if not len(left) or not len(right):
        return np.empty((len(left), len(right)))
    if isinstance(left, Sparse) or isinstance(right, Sparse):
        return _by_search(Searcher(right, choice), left)
    if isinstance(measure, VectorMetric) and len(left) * right.size > 10 * plain.TINY:
        if measure in (EUCLIDEAN, COSINE, INNER_PRODUCT):
            return _by_product(measure, left, np.ascontiguousarray(right, precision(right)))
        if measure.name in _SCIPY_NAMES:
            return _by_scipy(_SCIPY_NAMES[measure.name], left, right.astype(np.float64))
    return np.concatenate([block for _, block in plain.ByDefinition(right, measure).distances(left)], dtype=np.float64)


def _by_search(searcher: Searcher, left: Items) -> Matrix:
    out = np.empty((len(left), len(searcher.items)))
    for span in spans(len(left), 2**18 // out.shape[1]):
        found = searcher.within(left[span], np.full(span.stop - span.start, np.inf), None)
        out[span][found.queries, found.positions] = found.distances
    return out


def _by_scipy(name: str, left: Matrix, right: Matrix) -> Matrix:
    from scipy.spatial.distance import cdist

    out = np.empty((len(left), len(right)))
    parts: InMemory[slice] = InMemory(spans(len(left), 2**24 // right.size), "Measuring")
    parts.map(lambda span: cdist(left[span].astype(np.float64), right, name, out=out[span])).collect()
    return out


def _by_product(metric: VectorMetric, left: Matrix, right: Matrix) -> Matrix:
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
