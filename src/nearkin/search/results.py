"""What a search returns. Each query's neighbours are in order of distance, then of position."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Mask = NDArray[np.bool_]
Positions = NDArray[np.int64]  # rows, counted from 0 in the order that they were added


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The same number of neighbours for each query: two arrays of one row a query."""

    ids: Array
    distances: NDArray[np.float64]

    @staticmethod
    def blank(queries: int, k: int) -> "Neighbours":
        return Neighbours(np.empty((queries, k), np.int64), np.empty((queries, k)))

    def merge(self, other: "Neighbours", k: int) -> "Neighbours":
        """The k nearest of both, for the same queries, while the ids are still positions."""
        ids, distances = np.hstack([self.ids, other.ids]), np.hstack([self.distances, other.distances])
        chosen = np.arange(len(ids))[:, None], np.lexsort((ids, distances))[:, :k]
        return Neighbours(ids[chosen], distances[chosen])


@dataclass(frozen=True, eq=False)
class Ragged:
    """Arrays of different lengths, end to end: item i is `values[starts[i] : starts[i + 1]]`."""

    values: Array
    starts: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, item: int) -> Array:
        item = range(len(self))[item]
        return self.values[self.starts[item] : self.starts[item + 1]]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        shown = [repr(self[item].tolist()) for item in range(min(len(self), 5))]
        return f"Ragged([{', '.join(shown + ['...'] * (len(self) > 5))}])"

    def tolist(self) -> list[list[Any]]:
        return [item.tolist() for item in self]


@dataclass(frozen=True, eq=False)
class Matches:
    """Any number of neighbours for each query: `ids[i]` and `distances[i]` are query i's."""

    ids: Ragged
    distances: Ragged


@dataclass(frozen=True, eq=False)
class Pairs:
    """Matches as they are found: a query, a position and their distance, in no order."""

    queries: NDArray[np.int64]
    positions: NDArray[np.int64]
    distances: NDArray[np.float64]

    @staticmethod
    def join(parts: Sequence["Pairs"]) -> "Pairs":
        return Pairs(
            np.concatenate([part.queries for part in parts]),
            np.concatenate([part.positions for part in parts]),
            np.concatenate([part.distances for part in parts]),
        )

    def in_order(self, query_count: int) -> Matches:
        order = np.lexsort((self.positions, self.distances, self.queries))
        starts = np.concatenate([[0], np.cumsum(np.bincount(self.queries, minlength=query_count))])
        return Matches(Ragged(self.positions[order], starts), Ragged(self.distances[order], starts))
