"""What the hierarchy and the map share. Neither's clusters are k-means', but they are read in the same way."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from nearkin.data import spans
from nearkin.errors import InputError, whole_number
from nearkin.features.items import Items
from nearkin.features.sparse import Sparse
from nearkin.features.vectors import Matrix, owned, unit_rows
from nearkin.learn.base import Learner
from nearkin.learn.cluster_space import Space, mean_metric, squares_between
from nearkin.search.results import Neighbours, Positions
from nearkin.search.searcher import Searcher


@dataclass(frozen=True, kw_only=True)
class Clusterer(Learner):
    seed: int = 0
    metric: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "seed", whole_number("seed", self.seed, 0))
        if self.metric is not None:
            object.__setattr__(self, "metric", mean_metric(self.metric))

    def predict(self, data: Any) -> NoReturn:
        name = type(self).__name__
        raise InputError(f"{name} holds settings only; use what fit returns: nk.{name}().fit(rows).predict(rows).")


def centres_of(space: Space, sums: Matrix, masses: Any) -> Matrix:
    means: Matrix = sums / masses[:, None]
    return unit_rows(means) if space.on_sphere else means


def nearest_points(items: Items, points: Items, k: int) -> Positions:
    """Each item's k nearest points. Sparse items may be given sparse points or dense ones."""
    if not isinstance(items, Sparse):
        return Searcher(owned(np.asarray(points)), "euclidean").nearest(items, k, None).ids
    blocks = ((span, squares_between(items[span], points)) for span in spans(len(items), 2**22 // len(points)))
    return Neighbours.least(blocks, len(items), k).ids
