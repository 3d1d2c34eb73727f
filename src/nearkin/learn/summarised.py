"""What the hierarchy and the map share. Neither's clusters are k-means', but they are read in the same way."""

from typing import Any

import numpy as np

from nearkin.data import spans
from nearkin.features.items import Items
from nearkin.features.sparse import Sparse
from nearkin.features.vectors import Matrix, owned, unit_rows
from nearkin.learn.cluster_space import Space, squares_between
from nearkin.search.results import Neighbours, Positions
from nearkin.search.searcher import Searcher


def centres_of(space: Space, sums: Matrix, masses: Any) -> Matrix:
    means: Matrix = sums / masses[:, None]
    return unit_rows(means) if space.on_sphere else means


def nearest_points(items: Items, points: Items, k: int) -> Positions:
    """Each item's k nearest points. Sparse items may be given sparse points or dense ones."""
    if not isinstance(items, Sparse):
        return Searcher(owned(np.asarray(points)), "euclidean").nearest(items, k, None).ids
    blocks = ((span, squares_between(items[span], points)) for span in spans(len(items), 2**22 // len(points)))
    return Neighbours.least(blocks, len(items), k).ids
