"""Exact search of wide rows through their sketches: guess the k-th distance, then check all that could be within it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearkin.features.vectors import Matrix, precision, squared_lengths
from nearkin.kernels.answers import Answers
from nearkin.kernels.collect import Collector
from nearkin.kernels.distances import Rows, room_for_points
from nearkin.kernels.sketching import sift
from nearkin.search.filtered import Filter
from nearkin.search.metrics import COSINE, EUCLIDEAN, VectorMetric
from nearkin.search.results import Array, Positions
from nearkin.search.scanning import Scan, Scanner
from nearkin.search.sketches import SCREEN_COST, Sketcher

GUESSED_SHARE = 0.1  # of the cells, that the first guess looks in


@dataclass(frozen=True, eq=False)
class Sifter:
    """Whole rows, to settle a shortlist by."""

    rows: Matrix
    metric: VectorMetric
    per_unit: float = 0.0  # see `sift`
    scales: Array | None = None

    def answer(
        self, queries: Matrix, asking: Positions, positions: Positions, answers: Answers, is_final: bool = True
    ) -> Array:
        """Return a bound on each query's k-th distance. Unless it `is_final`, that is all."""
        (count, columns), code = queries.shape, self.metric.code
        found = Collector.for_batch(count, columns, answers.distances.shape[1])
        sift(
            Rows.of(self.rows, code),
            np.empty(0) if self.scales is None else self.scales,
            self.per_unit,
            Rows.of(np.ascontiguousarray(queries, precision(queries)), code),
            asking,
            positions,
            found,
            answers,
            is_final,
            np.empty(count, np.int32),
            np.empty((count, columns * (self.rows.itemsize == 4)), np.float32),
            np.empty((count, columns * (self.rows.itemsize == 8))),
            np.empty(count),
            room_for_points(columns),
        )
        limits: Array = found.progress["limit"]
        return limits / 2 if self.metric is COSINE else np.sqrt(np.abs(limits))

    def settle(self, queries: Matrix, shortlists: Positions, answers: Answers, is_final: bool = True) -> Array:
        return self.answer(
            queries, np.arange(len(queries)).repeat(shortlists.shape[1]), shortlists.ravel(), answers, is_final
        )


@dataclass(frozen=True, eq=False)
class Sketched(Scanner):
    sketcher: Sketcher
    sketches: Filter
    sifter: Sifter

    @staticmethod
    def sketch(rows: Matrix, metric: VectorMetric, sketcher: Sketcher) -> tuple[Matrix, Sifter] | None:
        """Unless some row is too long to sketch."""
        sketches, scales, is_sound = sketcher.sketched(rows, metric)
        sifter = Sifter(rows, metric, 1.0 if metric is COSINE else sketcher.per_unit, scales)
        return (sketches, sifter) if is_sound.all() else None

    @staticmethod
    def of(rows: Matrix, metric: VectorMetric, sketcher: Sketcher) -> Sketched | None:
        sketched = Sketched.sketch(rows, metric, sketcher)
        return sketched and Sketched(sketcher, Filter.of(sketched[0], EUCLIDEAN).bytes_only(), sketched[1])

    @cached_property
    def whole(self) -> Filter:
        """For the queries that sketches rule out too little for."""
        return Filter.of(self.sifter.rows, self.sifter.metric)

    def plan(self, queries: Matrix, k: int) -> tuple[Sequence[Positions], Scan]:
        metric, most_passed = self.sifter.metric, len(self.sifter.rows) // SCREEN_COST
        sketches, scales, is_sound = self.sketcher.sketched(queries, metric)
        if 2 * k > most_passed or not (is_sound.all() and scales.all()):
            return self.whole.plan(queries, k)
        batches, scan_sketches = self.sketches.plan(sketches, 0)

        def scan(batch: Positions, answers: Answers) -> None:
            asked = queries[batch]
            radii = (
                self.sifter.settle(asked, self._guess(sketches[batch], k, answers), answers, False)
                if k
                else answers.radii
            )
            reach = self.sketcher.reach(sketches[batch], radii, metric)
            room = max(len(batch), 16) * most_passed * 2
            scan_sketches(batch, passed := Answers.of(len(batch), 0, answers.allowed, reach, room))
            if passed.matched[0] > room:
                self.whole.plan(asked, k)[1](np.arange(len(batch)), answers)
                return
            matches = passed.matches[: passed.matched[0]]
            self.sifter.answer(asked, matches["query"].copy(), matches["position"].copy(), answers)

        return batches, scan

    def _guess(self, sketches: Matrix, k: int, answers: Answers) -> Positions:
        centres = self.sketches.packed.centres[:, : sketches.shape[1]]
        apart = squared_lengths(centres) - 2 * np.einsum("ik,jk->ij", sketches, centres.astype(np.float32))
        probes = np.argsort(apart)[:, : max(round(GUESSED_SHARE * len(centres)), 3)].astype(np.int32, order="C")
        return self.sketches.estimate(
            Sketcher.for_estimates(sketches), probes, k + k // 2 + 1, answers.allowed
        ).positions
