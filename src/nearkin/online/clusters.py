"""The mean answer of the nearest cluster."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import dist
from typing import Any

import numpy as np

from nearkin.errors import whole_number
from nearkin.features.vectors import Matrix
from nearkin.online.cells import Answer
from nearkin.online.counting import Average, averaged
from nearkin.online.refitting import Refitting


@dataclass(frozen=True, eq=False, repr=False)
class ClusterMean(Refitting):
    """k-means places the centres at each refit. In between, an answer counts at once in its nearest centre's mean."""

    clusters: int = 8
    seed: int = 0
    centres: tuple[tuple[float, ...], ...] = field(default=(), kw_only=True)
    means: tuple[Average, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "clusters", whole_number("clusters", self.clusters))
        object.__setattr__(self, "seed", whole_number("seed", self.seed, 0))

    @property
    def name(self) -> str:
        return f"mean of the nearest of {self.clusters} clusters"

    @property
    def answers(self) -> str:
        return "regress"

    def _nearest(self, vector: list[float]) -> int:
        point = tuple(vector)
        distances = [dist(point, centre) for centre in self.centres]
        return distances.index(min(distances))

    def _answer(self, vector: list[float]) -> Answer:
        return self.means[self._nearest(vector)][0]

    def _grown(self, vector: list[float], answer: Answer) -> dict[str, Any]:
        at = self._nearest(vector)
        return {"means": (*self.means[:at], averaged(self.means[at], answer), *self.means[at + 1 :])}

    def _fitted(self, vectors: Matrix, answers: Sequence[Answer]) -> dict[str, Any]:
        from nearkin.learn.kmeans import KMeans

        centres, labels = np.unique(vectors, axis=0, return_inverse=True)
        if len(centres) > self.clusters:
            model = KMeans(self.clusters, seed=self.seed).fit(vectors)
            centres, labels = model.centers, model.labels
        sizes = np.bincount(labels)
        means = np.bincount(labels, np.array(answers, np.float64)) / sizes
        return {
            "centres": tuple(map(tuple, centres.tolist())),
            "means": tuple(zip(means.tolist(), sizes.tolist(), strict=True)),
        }
