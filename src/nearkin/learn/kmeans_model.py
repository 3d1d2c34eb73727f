"""A fitted k-means model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nearkin.errors import whole_number
from nearkin.features.answering import at_any_size
from nearkin.features.encoding import Encoder
from nearkin.features.vectors import Matrix, softmax, squared_lengths, unit_rows
from nearkin.learn.cluster_count import Curve
from nearkin.learn.cluster_space import Space, squares_between, squares_to_own
from nearkin.learn.exemplars import Exemplar, Exemplars
from nearkin.learn.explanation import Shares
from nearkin.learn.named_clusters import NamedClusters, given_names, voted_names
from nearkin.learn.telling import telling
from nearkin.search.assigning import Assigner, Totals
from nearkin.search.results import Array


@dataclass(frozen=True, eq=False, repr=False)
class KMeansModel:
    space: Space
    centers: Matrix  # float64, in the encoder's features; unit vectors under cosine
    labels: Any  # the cluster of each training row; None if they were not in memory
    sizes: Array  # each cluster's rows
    masses: Array  # their total weight
    costs: Array  # and their part of the inertia
    iterations: int
    converged: bool
    exemplars: Exemplars
    curve: Curve | None = None  # how each count did, if none was given

    def __post_init__(self) -> None:
        for array in (self.centers, self.labels, self.sizes, self.masses, self.costs):
            if array is not None:
                array.flags.writeable = False

    def __repr__(self) -> str:
        return f"KMeansModel(clusters={len(self.centers)}, metric={self.metric!r}, inertia={self.inertia:.6g})"

    @property
    def encoder(self) -> Encoder:
        return self.space.encoder

    @property
    def metric(self) -> str:
        return self.space.metric

    @property
    def inertia(self) -> float:
        """The sum of the rows' squared distances from their centres, or their cosine distances, times their weights."""
        return float(self.costs.sum())

    @at_any_size
    def predict(self, data: Any) -> Array:
        """The number of each row's nearest centre."""
        return self.space.labels(self.space.items(data), self.centers)

    @at_any_size
    def memberships(self, data: Any) -> Matrix:
        """How much each row belongs to each cluster. A row's shares sum to 1, and its own cluster's is the greatest."""
        items = self.space.items(data)
        labels, squares = self.space.labels(items, self.centers)[:, None], squares_between(items, self.centers)
        with np.errstate(over="ignore"):
            shares = softmax(-(squares - np.take_along_axis(squares, labels, 1)).clip(0) / self._temperature)
        is_earlier = np.arange(len(self.centers)) < labels  # a tie that rounding made must not go to another cluster
        return np.where(is_earlier, np.minimum(shares, np.nextafter(shares.max(axis=1, keepdims=True), 0)), shares)

    def nearest(self) -> list[list[Exemplar]]:
        """For each cluster, up to five training rows that are nearest to its centre, the nearest first."""
        labels = self.exemplars.labels
        costs = self.space.costs(squares_to_own(self.exemplars.items, self.centers, labels), self.centers, labels)
        return self.exemplars.listed(costs if self.space.on_sphere else np.sqrt(costs), len(self.centers))

    def telling(self, most: int = 8) -> list[Shares]:
        """For each cluster, the terms or columns that set it apart, each with an amount, the most telling first."""
        means = self.centers * (self._pulls / self.masses)[:, None]
        return telling(self.space, means, self.masses, whole_number("most", most))

    def named(self, names: Any) -> NamedClusters:
        """A classifier, from a name for each cluster or a dict such as {0: "sport"}."""
        return NamedClusters(self, given_names(names, len(self.centers)))

    def named_from(self, data: Any, target: Any) -> NamedClusters:
        """A classifier, from a few labelled rows. `target` is a column's name, or one label a row."""
        return NamedClusters(self, voted_names(self, data, target))

    def with_rows(self, data: Any, weights: Any = None) -> "KMeansModel":
        """A new model in which each of these rows has joined its nearest cluster, whose centre has moved to suit.

        Earlier rows keep their clusters. Weights are read from the column that `fit` read, unless they are given.
        """
        space, more = self.space.grown(data, weights)
        if not len(more.items):
            return self
        old, count = self._widened(space), len(self.centers)
        rows = Assigner.of(more.items, old.centers, more.weights)
        totals = rows.assigned(old.centers).fold(lambda block: block.totals(count), Totals.merge)
        centres = old._pulled(totals)
        placed = rows.blocks.map(lambda block: (block.labels, block.squares(centres))).collect()
        labels, squares = map(np.concatenate, zip(*placed, strict=True))
        labels = space.settled(more.items, labels.astype(np.int64))
        shifts = self._pulls * squared_lengths(centres - old.centers) / (2 if space.on_sphere else 1)
        added = cluster_costs(space.costs(squares, centres, labels), labels, more.weights, count)
        return replace(
            old,
            centers=centres,
            labels=None if self.labels is None else np.concatenate([self.labels, labels]),
            sizes=self.sizes + np.bincount(labels, minlength=count),
            masses=self.masses + totals.weights,
            costs=self.costs + shifts + added,
            exemplars=old.exemplars.merge(Exemplars.of(more, labels, squares, count, self.sizes.sum()), centres),
        )

    @property
    def _pulls(self) -> Array:
        """What each centre is multiplied by to give the sum of its rows."""
        return self.masses - self.costs if self.space.on_sphere else self.masses

    def _pulled(self, totals: Totals) -> Matrix:
        centres, moves = self.centers.copy(), totals.weights > 0
        sums = centres[moves] * self._pulls[moves, None] + totals.sums[moves]
        centres[moves] = unit_rows(sums) if self.space.on_sphere else sums / (self.masses + totals.weights)[moves, None]
        return centres

    def _widened(self, space: Space) -> "KMeansModel":
        if space.keys is None or self.space.keys is None or len(space.keys) == len(self.space.keys):
            return self
        places, centres = np.searchsorted(space.keys, self.space.keys), np.zeros((len(self.centers), len(space.keys)))
        centres[:, places] = self.centers
        return replace(self, space=space, centers=centres, exemplars=self.exemplars.widened(places, len(space.keys)))

    @cached_property
    def _temperature(self) -> float:
        """It goes by the spacing of the centres, which means the same in any number of columns.

        A row at a typical centre gets 95% or more. Clusters that are tight for their spacing are sharper still.
        """
        squares = squares_between(self.centers[:: -(-len(self.centers) // 200)], self.centers)
        spacing = float(np.median(np.where(squares > 0, squares, np.inf).min(axis=1)))
        if spacing == np.inf:
            return 1.0
        variance = self.inertia / self.masses.sum() * (2 if self.space.on_sphere else 1)
        return float(np.clip(2 * variance, spacing / 1_000, spacing / (3 + np.log(len(self.centers)))))


def cluster_costs(costs: Array, labels: Array, weights: Array | None, count: int) -> Array:
    return np.bincount(labels, costs if weights is None else costs * weights, count)
