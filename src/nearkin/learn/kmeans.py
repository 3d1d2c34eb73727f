"""k-means: the centres that the rows are, in all, nearest to."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from nearkin.data import Data
from nearkin.errors import InputError, one_of, whole_number
from nearkin.features.items import dense
from nearkin.features.vectors import Matrix, as_matrix, check_finite, unit_rows
from nearkin.learn.cluster_count import Curve, suggestion
from nearkin.learn.cluster_outcome import Outcome
from nearkin.learn.cluster_space import Clusterer, Space, check_enough, no_weight
from nearkin.learn.kmeans_model import KMeansModel
from nearkin.search.lloyd import Descent, descend
from nearkin.search.points import Tracker
from nearkin.search.seeding import Bulk, plus_plus, random_rows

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
        space, points = Space.fit_blocks(self, self.metric, data, weights)
        random, curve, first = np.random.default_rng(self.seed), None, list[Matrix]()
        with points.map(Tracker).kept() as rows:
            bulk = rows.fold(Bulk.of, Bulk.merge)
            if not bulk.weighed:
                raise no_weight()
            if (count := self.clusters) is None:
                curve, means = suggestion(rows, random)
                count, first = curve.suggested, [means]
                _announce(curve)
            check_enough(bulk.rows, count)
            runs = (self._run(space, rows, start) for start in chain(first, self._starts(rows, bulk, count, random)))
            found, outcome = min(runs, key=lambda run: run[1].costs.sum())
            while not outcome.masses.all():
                outcome = _without_empty(space, rows, outcome)
        facts = outcome.labels, outcome.sizes, outcome.masses, outcome.costs
        return KMeansModel(space, outcome.centres, *facts, found.iterations, found.converged, outcome.exemplars, curve)

    def _run(self, space: Space, rows: Data[Tracker], start: Matrix) -> tuple[Descent, Outcome]:
        found = descend(rows, unit_rows(start) if space.on_sphere else start, self.max_iter, self.tol, space.on_sphere)
        return found, rows.fold(partial(Outcome.of, space, found.centres, not found.iterations), Outcome.merge)

    def _starts(self, rows: Data[Tracker], bulk: Bulk, count: int, random: np.random.Generator) -> Iterator[Matrix]:
        if isinstance(self.init, str):
            return (SEEDINGS[self.init](rows, bulk, count, random) for _ in range(self.restarts))
        if self.init.shape[1] != bulk.width:
            raise InputError(f"init has {self.init.shape[1]:,} columns; give {bulk.width:,}, as the encoded rows have.")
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


def _without_empty(space: Space, rows: Data[Tracker], outcome: Outcome) -> Outcome:
    """If every row is at its centre but for rounding, the centres are the distinct rows themselves."""
    exists, is_exact = outcome.masses > 0, outcome.is_exact(space.on_sphere)
    centres = outcome.centres[exists]
    if is_exact:
        firsts = np.unique(outcome.exemplars.labels, return_index=True)[1]
        centres = dense(outcome.exemplars.items[firsts]).astype(np.float64)
        log.warning("Only %s of the %s clusters exist: there are no more distinct rows.", len(centres), len(exists))
    else:
        log.warning("Only %s of the %s clusters have rows; raise max_iter for more.", len(centres), len(exists))
    outcome = rows.fold(partial(Outcome.of, space, centres, True), Outcome.merge)
    return replace(outcome, costs=np.zeros(len(centres))) if is_exact else outcome
