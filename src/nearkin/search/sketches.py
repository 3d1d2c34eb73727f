"""Sketches of wide rows: their leading principal components, and the length of the rest.

Two sketches are no further apart than their rows, up to rounding. Take centred rows a and b, and orthonormal axes P.
The computed components y are within `error * |a|` of P a. The last number of a sketch is the root of
`(1 + 3 error) |a|^2 - |y|^2`, so at least the length of what P leaves out, and by Cauchy-Schwarz the sketches' dot
product is at least `a.b - 2.1 error |a| |b|`. Hence their squared distance is at most
`|a - b|^2 + 5 error (|a|^2 + |b|^2)`. A row within r of a query b has `|a| <= |b| + r`, so r alone gives a reach.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearkin.data import InMemory, spans
from nearkin.data.pool import one_blas_thread
from nearkin.features.vectors import Matrix, precision, squared_lengths, unit_rows
from nearkin.search.metrics import COSINE, EUCLIDEAN, VectorMetric
from nearkin.search.results import Array

FEWEST_COLUMNS, FEWEST_CELLS, FEWEST_ROWS = 192, 2**23, 8_192
WIDTHS = (32, 64, 96, 128, 160)
SCREEN_COST = 40  # screening a row takes as long as scanning this many
REST_ALIKE = 0.4  # the cosine between what the axes leave out of two neighbours, roughly
LONGEST = 2.0**50  # a sketch must be shorter, and under cosine a row within this factor of 1


@dataclass(frozen=True, eq=False)
class Sketcher:
    origin: Array  # float64
    per_unit: float  # a power of two that brings a typical centred row near length 1
    axes: Matrix  # float32 (a sketch's width - 1, columns)

    @staticmethod
    def that_pays(rows: Matrix, metric: VectorMetric) -> Sketcher | None:
        """The width that a sample shows to be cheapest to search by, if that is well under the rows' own cost."""
        columns = rows.shape[1]
        if metric not in (EUCLIDEAN, COSINE) or not FEWEST_COLUMNS <= columns <= 8_192:
            return None
        if rows.size < FEWEST_CELLS or len(rows) < FEWEST_ROWS:
            return None
        chosen = np.random.default_rng(0).choice(len(rows), 2_048, replace=False)
        first = unit_rows(rows[chosen[:64]]) if metric is COSINE else rows[chosen[:64]]
        origin = first.mean(axis=0, dtype=np.float64)
        exponent = math.frexp(np.median(np.sqrt(squared_lengths(first - origin))))[1]
        if abs(exponent) > 60 or _directions((first - origin) * 2.0**-exponent) > columns / 4:
            return None
        with np.errstate(all="ignore"):
            sample = unit_rows(rows[chosen]) if metric is COSINE else rows[chosen]
            sample = np.clip((sample - origin.astype(sample.dtype)) * 2.0**-exponent, -1e3, 1e3, dtype=np.float32)
        with one_blas_thread():
            axes = _axes(sample[64:], min(WIDTHS[-1], columns // 2))
            shares = _passing_shares(sample, axes)
        costs = {width: width + SCREEN_COST * columns * share for width, share in shares.items()}
        width = min(costs, key=costs.__getitem__)
        if costs[width] > 0.6 * columns:
            return None
        with one_blas_thread():
            return Sketcher(origin, 2.0**-exponent, (_evening_turn(width - 1) @ axes[: width - 1]).astype(np.float32))

    @cached_property
    def _panels(self) -> Array:
        from nearkin.kernels.products import in_panels

        return in_panels(self.axes)

    def sketched(self, vectors: Matrix, metric: VectorMetric) -> tuple[Matrix, Array, Array]:
        """The sketches; under cosine, what scales each vector to length 1; and which vectors the bound holds for."""
        from nearkin.kernels.distances import Rows
        from nearkin.kernels.products import ROWS
        from nearkin.kernels.sketching import sketch

        out = np.empty((len(vectors) + ROWS, len(self.axes) + 1), np.float32)
        scales = np.empty(len(vectors) if metric is COSINE else 0)
        origin, panels, error = np.array(self.origin), self._panels, _error(*self.axes.shape)

        def fill(span: slice) -> None:
            block = Rows.of(np.ascontiguousarray(vectors[span], precision(vectors[span])), metric.code)
            left = np.zeros((ROWS, len(origin)), np.float32)
            sketch(block, origin, self.per_unit, panels, error, left, out[span.start :], scales[span])

        InMemory(spans(len(vectors), 64 * ROWS)).map(fill).collect()
        sketches = out[: len(vectors)]
        with np.errstate(all="ignore"):
            is_sound = np.einsum("ij,ij->i", sketches, sketches) < LONGEST**2
        if metric is COSINE:
            is_sound &= (scales == 0) | ((scales > 1 / LONGEST) & (scales < LONGEST))
        return sketches, scales, is_sound

    @staticmethod
    def for_estimates(sketches: Matrix) -> Matrix:
        """Queries that rank rows better: the bound takes two rests to point the same way, and they seldom do."""
        return sketches * np.append(np.ones(sketches.shape[1] - 1), REST_ALIKE).astype(np.float32)

    def reach(self, sketches: Matrix, distances: Array, metric: VectorMetric) -> Array:
        """How far from these queries' sketches a row's may be, if the row is within these distances."""
        radii = (np.sqrt(2 * distances) + 2.0**-30 if metric is COSINE else distances) * self.per_unit
        with np.errstate(over="ignore"):
            return _reach(np.sqrt(squared_lengths(sketches)), np.minimum(radii, 4 * LONGEST), _error(*self.axes.shape))


def _error(axes: int, columns: int) -> float:
    """Each component is out by its roundings, and by those of the row and the axis, times the row's length."""
    from nearkin.kernels.products import roundings

    return math.sqrt(axes) * (roundings(columns) + 3) * 2.0**-24 * 1.01


def _reach(lengths: Array, radii: Array, error: float) -> Array:
    return np.sqrt(radii**2 + 5 * error * (lengths**2 + (lengths + radii) ** 2)) + 2.0**-60  # type: ignore[no-any-return]


def _directions(centred: Matrix) -> float:
    """About how many directions the rows spread in, from how far pairs of them are from right angles."""
    units = unit_rows(centred).astype(np.float32)
    cosines = np.einsum("ik,jk->ij", units[::2], units[1::2]) + 1 / len(units)
    return float(1 / np.square(cosines).mean())


def _axes(sample: Matrix, count: int) -> Matrix:
    """Nearly the leading principal axes, widest first: one step of power iteration from some of the rows."""
    scores = sample @ sample[: count + 16].T
    span = np.linalg.qr((sample.T @ scores).astype(np.float64)).Q
    scores = sample @ span.astype(np.float32)
    axes: Matrix = (span @ np.linalg.eigh((scores.T @ scores).astype(np.float64)).eigenvectors[:, ::-1][:, :count]).T
    return axes


def _evening_turn(size: int) -> Matrix:
    """A rotation (Hartley's) that spreads the first components over all the columns, so that bytes hold them finely."""
    angles = np.outer(np.arange(size), np.arange(size)) % size * (2 * np.pi / size)
    turn: Matrix = (np.cos(angles) + np.sin(angles)) / math.sqrt(size)
    return turn


def _passing_shares(sample: Matrix, axes: Matrix) -> dict[int, float]:
    """For each width, the share of the sample that a search for the first 64 rows' nearest could not rule out."""
    squares, components = squared_lengths(sample), sample @ axes.T.astype(np.float32)
    both = squares[:64, None] + squares[64:]
    radii = np.sqrt(np.maximum((both - 2 * (sample[:64] @ sample[64:].T)).min(axis=1), 0))
    shares = {}
    for width in (width for width in WIDTHS if width <= len(axes)):
        kept = components[:, : width - 1]
        rest = np.sqrt(np.maximum(squares - squared_lengths(kept), 0))
        apart = both - 2 * (kept[:64] @ kept[64:].T + rest[:64, None] * rest[64:])
        reach = _reach(np.sqrt(squares[:64]), radii, _error(width, sample.shape[1]))
        shares[width] = float((apart <= reach[:, None] ** 2).mean())
    return shares
