"""The definition of each distance. Those on vectors are float64, summed from the first column to the last, unfused.

Every faster route returns these bits.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, ClassVar, Protocol

import numpy as np

from nearkin.data import thread_count
from nearkin.errors import InputError, one_of
from nearkin.features.own import Own
from nearkin.features.places import arcs, check_places, on_sphere
from nearkin.features.sparse import Sparse
from nearkin.features.vectors import Matrix, check_finite
from nearkin.kernels import codes
from nearkin.search.network import Network
from nearkin.search.results import Array

Pairing = Callable[[Matrix, Matrix], Matrix]


class Metric(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def keeps_bits(self) -> bool:
        """Whether rows of booleans are searched as they are."""

    def check(self, items: Any, what: str) -> None:
        """Refuse items that have no distance."""

    def against(self, items: Any) -> tuple[Callable[[Any], Matrix], int]:
        """A function from queries to their distances from these items, and how many queries to give it at once."""


def _total(term: Pairing, one: Matrix, other: Matrix) -> Matrix:
    """Add a term for each column, in order. (`sum` would add in an order of its own.)"""
    if np.broadcast(one[0], other[0]).size < 400:  # too few sums to pay for a loop in Python
        return np.cumsum(term(one, other), axis=0, dtype=np.float64)[-1]  # type: ignore[no-any-return]
    total = term(one[0], other[0]).astype(np.float64, copy=False)
    for column in range(1, len(one)):
        total += term(one[column], other[column])
    return total


def _gap(one: Matrix, other: Matrix) -> Matrix:
    gap: Matrix = one - other
    return np.abs(gap, out=gap)


def _squared_gap(one: Matrix, other: Matrix) -> Matrix:
    gap: Matrix = one - other
    gap *= gap
    return gap


def _size(one: Matrix, other: Matrix) -> Matrix:
    return np.abs(one) + np.abs(other)


def _ratio(top: Matrix, bottom: Matrix, otherwise: float = 0.0) -> Matrix:
    return np.divide(top, bottom, out=np.full(top.shape, otherwise), where=bottom > 0)  # type: ignore[no-any-return]


def _as_they_are(vectors: Matrix) -> Matrix:
    return np.ascontiguousarray(vectors.T, np.float64)


def _unit_vectors(vectors: Matrix) -> Matrix:
    points = _as_they_are(vectors)
    squares = _total(np.multiply, points, points)
    units: Matrix = points / np.where(squares >= codes.LEAST_SQUARE, np.sqrt(squares), np.inf)
    return units


def _euclidean(one: Matrix, other: Matrix) -> Matrix:
    distances: Matrix = np.sqrt(_total(_squared_gap, one, other))
    return distances


def _cosine(one: Matrix, other: Matrix) -> Matrix:
    return np.where(one.any(axis=0) & other.any(axis=0), _total(_squared_gap, one, other) / 2, 1.0)


def _maximum(one: Matrix, other: Matrix) -> Matrix:
    greatest = _gap(one[0], other[0])
    for column in range(1, len(one)):
        np.maximum(greatest, _gap(one[column], other[column]), out=greatest)
    return greatest


def _minkowski(power: float, one: Matrix, other: Matrix) -> Matrix:
    unit = _maximum(one, other)  # in this unit, no power overflows and the sum is at least 1
    divisor = np.where(unit > 0, unit, 1)
    return unit * _total(lambda a, b: (_gap(a, b) / divisor) ** power, one, other) ** (1 / power)


def _jaccard(one: Matrix, other: Matrix) -> Matrix:
    return _ratio(_total(np.logical_xor, one, other), _total(np.logical_or, one, other))


def _canberra(one: Matrix, other: Matrix) -> Matrix:
    return _total(lambda a, b: _ratio(_gap(a, b), _size(a, b)), one, other)


def _gower(one: Matrix, other: Matrix) -> Matrix:
    """Numbers come divided by their range and categories as whole numbers, so any two of those are 1 apart."""

    def are_known(a: Matrix, b: Matrix) -> Matrix:
        return np.maximum(a, b) < codes.GAP

    apart = _total(lambda a, b: np.minimum(_gap(a, b), 1) * are_known(a, b), one, other)
    return _ratio(apart, _total(are_known, one, other), otherwise=1.0)


@dataclass(frozen=True)
class VectorMetric:
    name: str
    code: int
    between: Pairing  # columns come first; the other axes broadcast
    points: Callable[[Matrix], Matrix] = _as_they_are  # (rows, columns) to float64 (columns, rows), for `between`

    @property
    def keeps_bits(self) -> bool:
        return self.code in (codes.HAMMING, codes.JACCARD)

    def check(self, items: Matrix | Sparse, what: str) -> None:
        if isinstance(items, Sparse):
            if self.code not in (codes.EUCLIDEAN, codes.COSINE, codes.INNER_PRODUCT, codes.JACCARD):
                raise InputError(
                    f"The {what} are sparse (a sparse matrix, text, or very many categories), which {self.name} does "
                    "not take; use euclidean, cosine, inner_product or jaccard."
                )
            return items.check_finite(what)
        return check_places(items, what) if self is GREAT_CIRCLE else check_finite(items, what)

    def against(self, items: Matrix) -> tuple[Callable[[Matrix], Matrix], int]:
        points = self.points(items)[:, None]
        return lambda queries: self.between(self.points(queries)[..., None], points), 2**15 // max(len(items), 1)


EUCLIDEAN = VectorMetric("euclidean", codes.EUCLIDEAN, _euclidean)
COSINE = VectorMetric("cosine", codes.COSINE, _cosine, _unit_vectors)
INNER_PRODUCT = VectorMetric("inner_product", codes.INNER_PRODUCT, lambda a, b: 0.0 - _total(np.multiply, a, b))
GREAT_CIRCLE = VectorMetric(
    "great_circle", codes.NO_KERNEL, lambda a, b: arcs(_euclidean(a, b)), lambda rows: on_sphere(rows).T
)


class EditDistance:
    """Levenshtein's: the fewest letters to insert, delete or replace."""

    name, keeps_bits = "edit", False

    def check(self, items: Array, what: str) -> None:
        for row, item in enumerate(items):
            if not isinstance(item, str):
                raise InputError(f"Row {row} of the {what} (from 0) is {item!r}; edit distance takes strings.")

    def against(self, items: Array) -> tuple[Callable[[Array], Matrix], int]:
        from rapidfuzz.distance import Levenshtein
        from rapidfuzz.process import cdist

        texts = items.tolist()
        measure = partial(cdist, scorer=Levenshtein.distance, dtype=np.int32, workers=thread_count())
        return lambda queries: measure(queries.tolist(), texts), 2**24 // max(len(texts), 1)


@dataclass(frozen=True)
class OwnDistance:
    """A user's function of a query and an item."""

    own: Own
    name: ClassVar[str] = "own"
    keeps_bits: ClassVar[bool] = False

    def __str__(self) -> str:
        return self.name

    def check(self, items: Array, what: str) -> None:
        """Only the function can tell."""

    def against(self, items: Array) -> tuple[Callable[[Array], Matrix], int]:
        def distance(query: Any, item: Any) -> float:
            value = self.own.function(query, item)
            if not isinstance(value, Real | np.bool_) or not math.isfinite(value):
                raise InputError(
                    f"The distance function gave {value!r} for {query!r:.60} and {item!r:.60}; return a finite number."
                )
            return float(value)

        def measure(queries: Array) -> Matrix:
            return np.array([distance(query, item) for query in queries for item in items]).reshape(
                len(queries), len(items)
            )

        return measure, 2**14 // max(len(items), 1)


@dataclass(frozen=True)
class Minkowski:
    """The p-th root of the sum of the differences' p-th powers."""

    p: float

    def __post_init__(self) -> None:
        if not isinstance(self.p, Real) or not self.p >= 0.1:
            raise InputError(f"Minkowski's p is {self.p!r}; give a number from 0.1 up.")
        object.__setattr__(self, "p", float(self.p))

    def __str__(self) -> str:
        return f"minkowski:{self.p:g}"


MetricChoice = str | Minkowski | Network | OwnDistance  # what an index remembers

METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        EUCLIDEAN,
        COSINE,
        INNER_PRODUCT,
        VectorMetric("manhattan", codes.MANHATTAN, partial(_total, _gap)),
        VectorMetric("maximum", codes.MAXIMUM, _maximum),
        VectorMetric("hamming", codes.HAMMING, partial(_total, np.not_equal)),
        VectorMetric("jaccard", codes.JACCARD, _jaccard),
        VectorMetric("canberra", codes.CANBERRA, _canberra),
        VectorMetric("bray_curtis", codes.BRAY_CURTIS, lambda a, b: _ratio(_total(_gap, a, b), _total(_size, a, b))),
        VectorMetric("gower", codes.GOWER, _gower),
        GREAT_CIRCLE,
    )
} | {"edit": EditDistance()}
_OTHER_NAMES = {
    "chebyshev": "maximum",
    "cityblock": "manhattan",
    "braycurtis": "bray_curtis",
    "levenshtein": "edit",
    "haversine": "great_circle",
}


def metric_choice(given: Any) -> MetricChoice:
    """From a name, such as "cosine" or "minkowski:3"; a `Minkowski`; a network; or a function of two items."""
    if isinstance(given, str) and given.lower().startswith("minkowski"):
        power = given.partition(":")[2]
        if not power.replace(".", "", 1).isdecimal():
            raise InputError("Minkowski's distance needs its power; write it as minkowski:3.")
        given = Minkowski(float(power))
    if isinstance(given, Minkowski):
        return {1: "manhattan", 2: "euclidean", math.inf: "maximum"}.get(given.p, given)
    if isinstance(given, Network | OwnDistance):
        return given
    if callable(given):
        return OwnDistance(Own("metric", given))
    name = given.lower().replace("-", "_") if isinstance(given, str) else ""
    name = _OTHER_NAMES.get(name, name)
    return name if name in METRICS else one_of("metric", given, [*METRICS, "minkowski:P"])


def definition_of(choice: MetricChoice) -> Metric:
    if isinstance(choice, Minkowski):
        return VectorMetric("minkowski", codes.NO_KERNEL, partial(_minkowski, choice.p))
    return METRICS[choice] if isinstance(choice, str) else choice


def name_of(choice: MetricChoice | None) -> str | None:
    return None if choice is None else definition_of(choice).name
