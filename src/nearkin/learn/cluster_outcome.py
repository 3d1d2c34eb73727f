"""How some centres divide the rows: a summary of each block, which merges."""

from dataclasses import dataclass

import numpy as np

from nearkin.features.vectors import Matrix, squared_lengths
from nearkin.learn.cluster_space import Space
from nearkin.learn.exemplars import Exemplars
from nearkin.learn.kmeans_model import cluster_costs
from nearkin.search.points import Tracker
from nearkin.search.results import Array


@dataclass(frozen=True, eq=False)
class Outcome:
    centres: Matrix
    labels: Array | None  # kept only if all the rows are one block in memory
    sizes: Array
    masses: Array
    costs: Array
    furthest: Array  # each cluster's greatest squared distance from its centre, if some cluster may be empty
    exemplars: Exemplars

    @staticmethod
    def of(space: Space, centres: Matrix, is_start: bool, rows: Tracker) -> "Outcome":
        (labels, squares), points, count = rows.placed(centres, is_start), rows.points, len(centres)
        labels = space.settled(points.items, labels)
        sizes = np.bincount(labels, minlength=count)
        masses = sizes.astype(np.float64) if points.weights is None else np.bincount(labels, points.weights, count)
        costs = cluster_costs(space.costs(squares, centres, labels), labels, points.weights, count)
        furthest = np.zeros(count)
        if not masses.all():
            np.maximum.at(furthest, labels, squares * (points.masses > 0))
        exemplars = Exemplars.of(points, labels, squares, count)
        return Outcome(centres, labels if points.numbers is None else None, sizes, masses, costs, furthest, exemplars)

    def merge(self, other: "Outcome") -> "Outcome":
        sums = self.sizes + other.sizes, self.masses + other.masses, self.costs + other.costs
        furthest, exemplars = (
            np.maximum(self.furthest, other.furthest),
            self.exemplars.merge(other.exemplars, self.centres),
        )
        return Outcome(self.centres, None, *sums, furthest, exemplars)

    def is_exact(self, on_sphere: bool) -> bool:
        """Where a cluster is empty: whether every row is at its centre, but for rounding."""
        error = 1e-6 if on_sphere else (self.sizes.sum() + 64) * 2.0**-53
        return bool((self.furthest <= squared_lengths(self.centres * error)).all())
