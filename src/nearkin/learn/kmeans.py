"""k-means: the centres that the rows are, in all, nearest to."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from nearkin.errors import InputError, one_of, whole_number
from nearkin.features.items import dense
from nearkin.features.vectors import Matrix, as_matrix, check_finite, squared_lengths, unit_rows
from nearkin.learn.cluster_count import Curve, suggestion
from nearkin.learn.cluster_space import Clusterer, Points, Space
from nearkin.learn.exemplars import Exemplars
from nearkin.learn.kmeans_model import KMeansModel, cluster_costs
from nearkin.search.lloyd import Clustering, best_of
from nearkin.search.seeding import plus_plus, random_rows

SEEDINGS = {"k-means++": plus_plus, "random": random_rows}

log = logging.getLogger("nearkin")


@dataclass(frozen=True)
class KMeans(Clusterer):
    """The settings of a k-means model. `clusters` and `metric` are chosen from the data if they are left out.

    `init` is "k-means++", "random" or the centres to start from. Of `restarts` runs, the least inertia wins.
    The other keywords are `scale`, `columns`, `ignore`, `types`, `derive` and `vectoriser`.

    >>> model = KMeans(init=[[0], [9]]).fit([[0], [2], [10], [12]])
    >>> model.centers.tolist(), model.inertia, model.predict([[3], [8]]).tolist()
    ([[1.0], [11.0]], 4.0, [0, 1])
    """

    clusters: int | None = None
    init: Any = "k-means++"
    max_iter: int = 300
    tol: float = 1e-4
    restarts: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, least in (("clusters", 1), ("max_iter", 0), ("restarts", 1)):
            if name != "clusters" or self.clusters is not None:
                object.__setattr__(self, name, whole_number(name, getattr(self, name), least))
        if not isinstance(self.tol, Real) or not 0 <= float(self.tol) < np.inf:
            raise InputError(f"tol is {self.tol!r}; give a number from 0 up.")
        if isinstance(self.init, str):
            one_of("init", self.init, SEEDINGS)
        else:
            object.__setattr__(self, "init", _given_centres(self.init, self.clusters))
            object.__setattr__(self, "clusters", len(self.init))

    def fit(self, data: Any, weights: Any = None) -> KMeansModel:
        """Cluster the rows. `weights` is a column's name, or one number a row."""
        space, points = Space.fit(self, self.metric, data, weights)
        random, curve, first = np.random.default_rng(self.seed), None, list[Matrix]()
        if (count := self.clusters) is None:
            curve, means = suggestion(points, random)
            count, first = curve.suggested, [means]
            _announce(curve)
        if count > (rows := len(points.items)):
            raise InputError(f"{count:,} clusters cannot be made of {rows:,} rows; ask for at most {rows:,}.")
        starts = chain(first, self._starts(points, count, random))
        found = best_of(
            points.items,
            map(unit_rows, starts) if space.on_sphere else starts,
            points.weights,
            max_iter=self.max_iter,
            tol=self.tol,
            on_sphere=space.on_sphere,
        )
        return _model(space, points, found, curve)

    def _starts(self, points: Points, count: int, random: np.random.Generator) -> Iterator[Matrix]:
        if isinstance(self.init, str):
            return (SEEDINGS[self.init](points.items, count, points.weights, random) for _ in range(self.restarts))
        if self.init.shape[1] != (width := points.items.shape[1]):
            raise InputError(f"init has {self.init.shape[1]:,} columns; give {width:,}, as the encoded rows have.")
        return iter([self.init])


def _given_centres(init: Any, clusters: int | None) -> Matrix:
    centres = np.array(as_matrix(init, what="centres in init"), np.float64)
    check_finite(centres, "centres in init")
    if not len(centres) or clusters not in (None, len(centres)):
        raise InputError(f"init has {len(centres):,} centres; give one for each cluster.")
    centres.flags.writeable = False
    return centres


def _announce(curve: Curve) -> None:
    if curve.is_clear:
        log.info(
            "Chose %s clusters, whose silhouette is %.2f.", curve.suggested, curve.silhouettes[curve.suggested - 1]
        )
    else:
        log.warning("Found no clear groups; %s is only a convenient count of clusters.", curve.suggested)


def _model(space: Space, points: Points, found: Clustering, curve: Curve | None) -> KMeansModel:
    count, labels = len(found.centres), space.settled(points.items, found.labels)
    sizes = np.bincount(labels, minlength=count)
    masses = sizes.astype(np.float64) if points.weights is None else np.bincount(labels, points.weights, count)
    if not masses.all():
        return _model(space, points, _without_empty(space, points, found, masses > 0), curve)
    costs = cluster_costs(space.costs(found.squares, found.centres, labels), labels, points.weights, count)
    exemplars = Exemplars.of(points, labels, found.squares, count)
    return KMeansModel(
        space, found.centres, labels, sizes, masses, costs, found.iterations, bool(found.converged), exemplars, curve
    )


def _without_empty(space: Space, points: Points, found: Clustering, exists: Any) -> Clustering:
    """If every row is at its centre but for rounding, the centres are the distinct rows themselves."""
    rows = np.arange(len(found.labels)) if points.weights is None else np.flatnonzero(points.weights)
    centres, squares = found.centres[exists], found.squares
    error = 1e-6 if space.on_sphere else (len(rows) + 64) * 2.0**-53
    if (squares[rows] <= squared_lengths(found.centres * error)[found.labels[rows]]).all():
        firsts = rows[np.unique(found.labels[rows], return_index=True)[1]]
        centres, squares = dense(points.items[firsts]).astype(np.float64), np.zeros(len(squares))
        log.warning("Only %s of the %s clusters exist: there are no more distinct rows.", len(centres), len(exists))
    else:
        log.warning("Only %s of the %s clusters have rows; raise max_iter for more.", len(centres), len(exists))
    return replace(found, centres=centres, labels=space.labels(points.items, centres), squares=squares)
