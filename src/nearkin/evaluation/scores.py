"""Scores as summaries that merge, so that folds, or blocks of a large test set, add up to the whole."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from nearkin.search.results import Array


@dataclass(frozen=True, eq=False)
class Confusion:
    """`counts[true, predicted]`, over the classes in sort order."""

    counts: Array
    name: ClassVar[str] = "accuracy"

    @staticmethod
    def of(classes: Array, truth: Array, predicted: Array) -> "Confusion":
        cells = np.searchsorted(classes, truth) * len(classes) + np.searchsorted(classes, predicted)
        return Confusion(np.bincount(cells, minlength=len(classes) ** 2).reshape(len(classes), -1))

    def merge(self, other: "Confusion") -> "Confusion":
        return Confusion(self.counts + other.counts)

    @property
    def score(self) -> float:
        return float(np.trace(self.counts) / self.counts.sum())

    @property
    def standard_error(self) -> float:
        return math.sqrt(self.score * (1 - self.score) / self.counts.sum())


@dataclass(frozen=True)
class Moments:
    count: int
    mean: float
    scatter: float  # the sum of squared differences from the mean

    @staticmethod
    def of(values: Array) -> "Moments":
        mean = float(values.mean()) if len(values) else 0.0
        return Moments(len(values), mean, float(np.square(values - mean).sum()))

    def merge(self, other: "Moments") -> "Moments":
        count, gap = self.count + other.count, other.mean - self.mean
        share = other.count / max(count, 1)
        return Moments(count, self.mean + gap * share, self.scatter + other.scatter + gap * gap * self.count * share)


@dataclass(frozen=True)
class Residuals:
    truth: Moments
    squared_errors: Moments
    name: ClassVar[str] = "r2"

    @staticmethod
    def of(truth: Array, predicted: Array) -> "Residuals":
        return Residuals(Moments.of(truth), Moments.of(np.square(truth - predicted)))

    def merge(self, other: "Residuals") -> "Residuals":
        return Residuals(self.truth.merge(other.truth), self.squared_errors.merge(other.squared_errors))

    @property
    def score(self) -> float:
        """The share of the target's variance that is explained. With none to explain: 1 if exact, else 0."""
        if self.truth.scatter == 0:
            return float(math.sqrt(self.squared_errors.mean) <= 1e-12 * abs(self.truth.mean))
        return 1 - self.squared_errors.mean * self.truth.count / self.truth.scatter

    @property
    def standard_error(self) -> float:
        return math.sqrt(self.squared_errors.scatter) / self.truth.scatter if self.truth.scatter else 0.0
