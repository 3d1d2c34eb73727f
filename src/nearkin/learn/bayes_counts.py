"""The two summaries that naive Bayes folds, and the likelihoods that each presents."""

from dataclasses import dataclass

import numpy as np

from nearkin.errors import InputError
from nearkin.features.items import Items, dense
from nearkin.features.sparse import Array, Sparse
from nearkin.learn.class_scores import entries, keys_of, narrowed
from nearkin.search.results import Ragged

LEAST_VARIANCE = 1e-9  # as a share of the widest column's


@dataclass(frozen=True, eq=False)
class Moments:
    """For each class and column: the weight of the values that are not gaps, their mean and squared deviations."""

    weights: Array
    means: Array
    squares: Array

    @staticmethod
    def of(rows: Items, classes: Array, weights: Array, count: int) -> "Moments":
        matrix, (total, means, squares) = dense(rows), np.zeros((3, count, rows.shape[1]))
        members = Ragged.grouped(classes, count)
        for number in np.flatnonzero(members.sizes).tolist():
            values, weight = matrix.take(own := members[number], axis=0).astype(np.float64, copy=False), weights[own]
            origin = np.fmax.reduce(values)  # so that a constant's mean is exact
            origin[np.isnan(origin)] = 0
            values -= origin
            gaps = np.isnan(values) if np.isnan(sums := weight @ values).any() else None
            total[number] = weight.sum() if gaps is None else weight @ ~gaps
            shift = _ratio(sums if gaps is None else weight @ np.where(gaps, 0, values), total[number])
            values -= shift
            if gaps is not None:
                values[gaps] = 0
            means[number], squares[number] = origin + shift, weight @ np.square(values, out=values)
        return Moments(total, means, squares)

    def merge(self, other: "Moments") -> "Moments":
        weights, apart = self.weights + other.weights, other.means - self.means
        share = _ratio(other.weights, weights)
        squares = self.squares + other.squares + apart * share * apart * self.weights
        return Moments(weights, self.means + apart * share, squares)

    def with_classes(self, count: int) -> "Moments":
        more = ((0, count - len(self.weights)), (0, 0))
        return Moments(np.pad(self.weights, more), np.pad(self.means, more), np.pad(self.squares, more))

    def bells(self, share_a_unit: bool = True) -> "Bells":
        """A class with no value in a column takes the mean of all classes; with one value or none, their variance."""
        total = self.weights.sum(axis=0)
        origin = self.means[self.weights.argmax(axis=0), np.arange(len(total))]
        centre = origin + _ratio((self.weights * (self.means - origin)).sum(axis=0), total)
        means = np.where(self.weights > 0, self.means - centre, 0)
        overall = _ratio((self.squares + self.weights * means**2).sum(axis=0), total)
        own = np.where((self.weights <= 1) & (self.squares == 0), overall, _ratio(self.squares, self.weights))
        varies, floor = overall > 1e-290, LEAST_VARIANCE * (overall.max() if share_a_unit else overall)
        unit = np.where(varies, overall + floor, 1)
        variances = np.where(varies, (own + floor) / unit, 1)
        return Bells(centre, varies / np.sqrt(unit), means / np.sqrt(unit), 1 / variances)


@dataclass(frozen=True, eq=False)
class Bells:
    """A normal distribution for each class and column, in units of `(value - centre) * factor`."""

    centre: Array
    factor: Array
    means: Array
    precisions: Array

    def log_likelihoods(self, rows: Items) -> Array:
        """[row, class]. The square is multiplied out, so that matrix products do the work."""
        values = self._standard(rows)
        gaps, constants = np.isnan(values), np.log(self.precisions) - self.precisions * self.means**2
        values[gaps] = 0
        doubled = values @ (2 * self.precisions * self.means).T
        doubled += ~gaps @ constants.T if gaps.any() else constants.sum(axis=1)
        doubled -= np.square(values, out=values) @ self.precisions.T
        return np.asarray(doubled / 2)

    def lead(self, row: Items, first: int, second: int) -> tuple[Array, Array]:
        """Columns, and what each adds to the first class's lead over the second."""
        means, precisions = self.means[[first, second]], self.precisions[[first, second]]
        each = (np.log(precisions) - precisions * (self._standard(row) - means) ** 2) / 2
        return np.arange(len(self.centre)), np.nan_to_num(each[0] - each[1])

    def _standard(self, rows: Items) -> Array:
        values: Array = dense(rows) - self.centre
        values *= self.factor
        return values.clip(-1e100, 1e100, out=values)


@dataclass(frozen=True, eq=False)
class Tally:
    """The weighted total of each feature in each class. A category's levels are counted as features too."""

    keys: Array  # the features' columns, rising
    totals: Array  # [key, class]

    @staticmethod
    def of(rows: Items, classes: Array, weights: Array, count: int) -> "Tally":
        from scipy.sparse import csr_array

        if has_negatives(rows):
            raise InputError("Counts cannot be negative, and some of these are; use distribution='gaussian'.")
        keys = keys_of(rows)
        if not isinstance(rows, Sparse):
            members = csr_array((weights, (classes, np.arange(len(rows)))), (count, len(rows)))
            return Tally(keys, np.ascontiguousarray((members @ rows).T))
        matrix, sizes = narrowed(rows, keys), np.diff(rows.starts)
        cells = np.multiply(matrix.indices, count, dtype=np.int64) + np.repeat(classes, sizes)
        amounts = matrix.data if (weights == 1).all() else matrix.data * np.repeat(weights, sizes)
        return Tally(keys, np.bincount(cells, amounts, len(keys) * count).astype(float, copy=False).reshape(-1, count))

    def merge(self, other: "Tally") -> "Tally":
        if np.array_equal(self.keys, other.keys):
            return Tally(self.keys, self.totals + other.totals)
        keys = np.union1d(self.keys, other.keys)
        totals = np.zeros((len(keys), self.totals.shape[1]))
        for part in (self, other):
            totals[np.searchsorted(keys, part.keys)] += part.totals
        return Tally(keys, totals)

    def with_classes(self, count: int) -> "Tally":
        return Tally(self.keys, np.pad(self.totals, ((0, 0), (0, count - self.totals.shape[1]))))

    def rates(self, smoothing: float, complement: bool) -> "Rates":
        """The complement form scores a feature by how rare it is in all the other classes."""
        counts = (self.totals.sum(axis=1, keepdims=True) - self.totals if complement else self.totals) + smoothing
        counts /= counts.sum(axis=0)
        logs = np.log(counts, out=counts)
        return Rates(self.keys, np.negative(logs, out=logs) if complement else logs)


@dataclass(frozen=True, eq=False)
class Rates:
    """What one count of each feature adds to each class's score. A feature with no key adds nothing."""

    keys: Array
    logs: Array  # [key, class]

    def log_likelihoods(self, rows: Items) -> Array:
        return np.asarray(narrowed(rows, self.keys) @ self.logs)

    def lead(self, row: Items, first: int, second: int) -> tuple[Array, Array]:
        places, values = entries(row, self.keys)
        return self.keys[places], values * (self.logs[places, first] - self.logs[places, second])


def has_negatives(rows: Items) -> bool:
    return bool((rows.values if isinstance(rows, Sparse) else rows).min(initial=0) < 0)


def _ratio(above: Array, below: Array) -> Array:
    return np.asarray(above / np.where(below > 0, below, np.inf))
