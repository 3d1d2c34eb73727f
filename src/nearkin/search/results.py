"""What a search returns. Each query's neighbours are in order of distance, then of position."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.features.sparse import runs, starts_of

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

    @staticmethod
    def least(blocks: Iterable[tuple[slice, Array]], queries: int, k: int) -> "Neighbours":
        """From blocks of the matrix of distances, each for a span of the queries. Each row has k that are not NaN."""
        found = Neighbours.blank(queries, k)
        for span, block in blocks:
            if block.shape[1] <= 8 * k:
                found.ids[span] = np.argsort(block, axis=1, kind="stable")[:, :k]
            else:
                near = Pairs.within([(slice(0, len(block)), block)], np.partition(block, k - 1)[:, k - 1]).in_order(
                    len(block)
                )
                found.ids[span] = near.ids.values[near.ids.starts[:-1, None] + np.arange(k)]
            found.distances[span] = np.take_along_axis(block, found.ids[span], axis=1)
        return found

    def as_matches(self) -> "Matches":
        return Matches.of(self.ids.ravel(), self.distances.ravel(), np.full(len(self.ids), self.ids.shape[1]))

    def without(self, is_self: Mask) -> "Neighbours":
        """One column fewer: each query drops the neighbour that is marked, or else its last."""
        keeps, shape = ~is_self, (len(self.ids), self.ids.shape[1] - 1)
        keeps[:, -1] &= is_self.any(axis=1)
        return Neighbours(self.ids[keeps].reshape(shape), self.distances[keeps].reshape(shape))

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

    @staticmethod
    def grouped(groups: Array, count: int) -> "Ragged":
        """For each of `count` groups, the places in `groups` that name it."""
        order = np.argsort(groups.astype(np.uint16) if count <= 2**16 else groups, kind="stable")
        return Ragged(order, starts_of(np.bincount(groups, minlength=count)))

    @staticmethod
    def ranges(firsts: Array, sizes: Array) -> "Ragged":
        return Ragged(*runs(firsts, sizes))

    def taken(self, items: Array) -> "Ragged":
        places = Ragged.ranges(self.starts[items], self.starts[items + 1] - self.starts[items])
        return Ragged(self.values[places.values], places.starts)

    @property
    def sizes(self) -> Array:
        return np.diff(self.starts)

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

    @staticmethod
    def of(ids: Array, distances: Array, sizes: Array) -> "Matches":
        starts = starts_of(sizes)
        return Matches(Ragged(ids, starts), Ragged(distances, starts))

    def as_matches(self) -> "Matches":
        return self


@dataclass(frozen=True, eq=False)
class Pairs:
    """Matches as they are found: a query, a position and their distance, in no order."""

    queries: NDArray[np.int64]
    positions: NDArray[np.int64]
    distances: NDArray[np.float64]

    @staticmethod
    def none() -> "Pairs":
        return Pairs(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))

    @staticmethod
    def within(blocks: Iterable[tuple[slice, Array]], radii: Array) -> "Pairs":
        """From blocks of the matrix of distances, each for a span of the queries."""
        parts = [Pairs.none()]
        for span, block in blocks:
            asking, positions = np.divmod(np.flatnonzero(block <= radii[span, None]), block.shape[1])
            parts.append(Pairs(asking + span.start, positions, block[asking, positions]))
        return Pairs.join(parts)

    @staticmethod
    def join(parts: Sequence["Pairs"]) -> "Pairs":
        return Pairs(
            np.concatenate([part.queries for part in parts]),
            np.concatenate([part.positions for part in parts]),
            np.concatenate([part.distances for part in parts]),
        )

    def order(self) -> Positions:
        """By query, distance and position. Runs that are in order already are only merged."""
        keys = np.empty(len(self.queries), complex)  # which sort by one part, then by the other
        keys.real, keys.imag = self.queries, self.distances
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        if (repeats := keys[1:] == keys[:-1]).any():
            tied = np.flatnonzero(np.append(repeats, False) | np.append(False, repeats))
            order[tied] = order[tied][np.lexsort((self.positions[order[tied]], starts_of(~repeats)[tied]))]
        return order

    def in_order(self, query_count: int) -> Matches:
        order = self.order()
        return Matches.of(
            self.positions[order], self.distances[order], np.bincount(self.queries, minlength=query_count)
        )
