"""Hierarchical clustering: merge the two nearest groups until one is left, and cut that tree at any count."""

import logging
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from nearkin.errors import InputError, one_of, whole_number
from nearkin.features.answering import at_any_size
from nearkin.features.encoding import Encoder
from nearkin.features.items import Items, check_values
from nearkin.features.sparse import Sparse
from nearkin.features.vectors import Matrix
from nearkin.learn.cluster_space import Clusterer, Space, check_enough, squares_between, squares_to_own
from nearkin.learn.exemplars import Exemplar, Exemplars
from nearkin.learn.explanation import Shares
from nearkin.learn.kmeans_model import KMeansModel, cluster_costs
from nearkin.learn.linkage import LINKAGES, cut, linked
from nearkin.learn.summarised import centres_of, nearest_points
from nearkin.search.lloyd import lloyd
from nearkin.search.points import Points
from nearkin.search.results import Array
from nearkin.search.seeding import plus_plus, seeded

MOST_ROWS = 4_000  # that are linked one by one, unless `leaves` is given
CENTRES, MOST_CELLS, ROUNDS = 1_000, 2**24, 20  # of the k-means that stands for more rows
MOST_LEAVES = 20_000  # whose distances take 3.2 GB

log = logging.getLogger("nearkin")


@dataclass(frozen=True)
class Hierarchy(Clusterer):
    """The settings of a tree of clusters. `linkage` is "ward", "average", "complete" or "single".

    More rows than `leaves` are first reduced to that many k-means centres. The other keywords are `KMeans`' `seed`,
    `metric`, `scale`, `columns`, `ignore`, `types`, `derive` and `vectoriser`.

    >>> model = Hierarchy(3).fit([[0], [1], [10], [12], [40]])
    >>> model.labels.tolist(), model.cut(2).labels.tolist(), model.predict([[9]]).tolist()
    ([0, 0, 1, 1, 2], [0, 0, 0, 0, 1], [1])
    """

    clusters: int = 20
    linkage: str = "ward"
    leaves: int | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of("linkage", self.linkage, LINKAGES)
        object.__setattr__(self, "clusters", whole_number("clusters", self.clusters))
        if self.leaves is not None:
            object.__setattr__(self, "leaves", whole_number("leaves", self.leaves, self.clusters))
        if (most := self.leaves or self.clusters) > MOST_LEAVES:
            raise InputError(f"A tree of {most:,} leaves needs too much memory; ask for at most {MOST_LEAVES:,}.")

    def fit(self, data: Any, weights: Any = None) -> "HierarchyModel":
        """Build the tree. `weights` is a column's name, or one number a row."""
        space, points = Space.fit(self, self.metric, data, weights)
        check_enough(len(points), self.clusters)
        if len(points) <= (count := self._leaf_count(*points.items.shape)):
            leaves = Leaves.of_rows(space, points)
        else:
            leaves = Leaves.of_centres(space, points, count, np.random.default_rng(self.seed))
        merges = linked(leaves.distances(space, self.linkage), leaves.masses, self.linkage)
        model = HierarchyModel(space, leaves, self.linkage, merges, 1)
        if (most := model.most_clusters) < self.clusters:
            log.warning("Only %s of the %s clusters exist: there are no more distinct rows.", most, self.clusters)
        return model.cut(min(self.clusters, most))

    def _leaf_count(self, rows: int, columns: int) -> int:
        if self.leaves or rows <= MOST_ROWS:
            return self.leaves or rows
        return min(max(min(CENTRES, MOST_CELLS // columns), 4 * self.clusters), MOST_LEAVES)


@dataclass(frozen=True, eq=False)
class Leaves:
    """What the tree starts from: the rows that have a weight, or k-means centres."""

    points: Items
    masses: Array
    costs: Array  # the inertia within each
    homes: Array  # each training row's leaf
    exemplars: Exemplars

    @staticmethod
    def of_rows(space: Space, points: Points) -> "Leaves":
        check_values(points.items)
        weights = points.masses
        rows, others = np.flatnonzero(weights), np.flatnonzero(weights == 0)
        own, homes = points.items[rows], np.cumsum(weights > 0) - 1
        homes[others] = _homes(space, points.items[others], own)
        exemplars = Exemplars(rows, homes[rows], own, None if points.table is None else points.table[rows])
        return Leaves(own, weights[rows], np.zeros(len(rows)), homes, exemplars)

    @staticmethod
    def of_centres(space: Space, points: Points, count: int, random: np.random.Generator) -> "Leaves":
        """A centre stands for the mean of its rows, which it is once k-means has converged."""
        start = seeded(plus_plus, points.items, count, points.weights, random)
        found = lloyd(points.items, start, points.weights, ROUNDS, on_sphere=space.on_sphere)
        masses = np.bincount(found.labels, points.weights, count).astype(np.float64)
        centres, exists = found.centres[masses > 0], masses > 0
        homes = space.settled(points.items, found.labels) if exists.all() else space.labels(points.items, centres)
        costs = cluster_costs(space.costs(found.squares, centres, homes), homes, points.weights, len(centres))
        return Leaves(centres, masses[exists], costs, homes, Exemplars.of(points, homes, found.squares, len(centres)))

    def pulls(self, space: Space) -> Array:
        """What each point is multiplied by to give the sum of its rows."""
        return self.masses - self.costs if space.on_sphere else self.masses

    def distances(self, space: Space, method: str) -> Matrix:
        """Ward's are Euclidean, between the leaves' means, under either metric."""
        points = self.points
        if method == "ward" and self.costs.any():
            points = np.asarray(points) * (self.pulls(space) / self.masses)[:, None]
        squares = squares_between(points, points)
        return np.divide(squares, 2, squares) if space.on_sphere and method != "ward" else np.sqrt(squares, squares)


def _homes(space: Space, items: Items, leaves: Items) -> Array:
    return space.settled(items, nearest_points(items, leaves, 1)[:, 0])


@dataclass(frozen=True, eq=False, repr=False)
class HierarchyModel:
    space: Space
    leaves: Leaves
    method: str
    linkage: Matrix  # in SciPy's form, over the leaves
    clusters: int

    def __post_init__(self) -> None:
        self.linkage.flags.writeable = False

    def __repr__(self) -> str:
        return f"HierarchyModel(clusters={self.clusters}, linkage={self.method!r}, leaves={len(self.linkage) + 1})"

    @property
    def encoder(self) -> Encoder:
        return self.space.encoder

    @property
    def metric(self) -> str:
        return self.space.metric

    @property
    def most_clusters(self) -> int:
        """The number of distinct leaves."""
        return int(np.count_nonzero(self.linkage[:, 2])) + 1

    @cached_property
    def leaf_labels(self) -> Array:
        """The cluster of each leaf."""
        return cut(self.linkage, self.clusters)

    @property
    def labels(self) -> Array:
        """The cluster of each training row."""
        return np.asarray(self.summary.labels)

    @property
    def centers(self) -> Matrix:
        """Each cluster's mean, in the encoder's features; unit vectors under cosine."""
        return self.summary.centers

    @property
    def sizes(self) -> Array:
        return self.summary.sizes

    def cut(self, clusters: int) -> "HierarchyModel":
        """The same tree, divided into another number of clusters."""
        if (count := whole_number("clusters", clusters)) > (most := self.most_clusters):
            raise InputError(f"The tree has {most:,} distinct leaves; ask for at most {most:,} clusters.")
        return replace(self, clusters=count)

    @at_any_size
    def predict(self, data: Any) -> Array:
        """The cluster of each row's nearest leaf, which need not be the one with the nearest centre."""
        return self.leaf_labels[_homes(self.space, self.space.items(data), self.leaves.points)]

    def nearest(self) -> list[list[Exemplar]]:
        """For each cluster, up to five of the rows that the leaves keep, the nearest to its centre first."""
        return self.summary.nearest()

    def telling(self, most: int = 8) -> list[Shares]:
        """For each cluster, the terms or columns that set it apart."""
        return self.summary.telling(most)

    @cached_property
    def summary(self) -> KMeansModel:
        """These clusters as a k-means model, whose `predict` and `memberships` go by their centres."""
        from scipy.sparse import csr_array

        space, leaves, owners, count = self.space, self.leaves, self.leaf_labels, self.clusters
        pulls, masses, points = leaves.pulls(space), np.bincount(owners, leaves.masses), leaves.points
        members = csr_array((pulls, (owners, np.arange(len(owners)))))
        sums = (members @ points.to_scipy()).toarray() if isinstance(points, Sparse) else members @ points
        centres, labels = centres_of(space, sums, masses), owners[leaves.homes]
        shifts = pulls * space.costs(squares_to_own(points, centres, owners), centres, owners)
        costs, sizes = np.bincount(owners, leaves.costs + shifts), np.bincount(labels, minlength=count)
        return KMeansModel(space, centres, labels, sizes, masses, costs, 0, True, self._exemplars(centres))

    def _exemplars(self, centres: Matrix) -> Exemplars:
        kept = self.leaves.exemplars
        labels = self.leaf_labels[kept.labels]
        squares = squares_to_own(kept.items, centres, labels)
        best = Exemplars.of(Points(kept.items, None, kept.table), labels, squares, len(centres))
        return replace(best, rows=kept.rows[best.rows])
