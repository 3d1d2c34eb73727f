"""One block of rows as an index of its own, and its matches as a summary that merges."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin.data.collection import Part
from nearkin.features.items import Items
from nearkin.search.index import Index
from nearkin.search.results import Array, Mask, Matches, Neighbours, Pairs
from nearkin.search.where import is_expression, passing


@dataclass(frozen=True, eq=False)
class Found:
    """Matches in some blocks. Their positions are the rows' places or, where rows have no order, their ids."""

    pairs: Pairs
    ids: Array

    def merge(self, other: Found, k: int | None) -> Found:
        both = Found(Pairs.join([self.pairs, other.pairs]), np.concatenate([self.ids, other.ids]))
        return both if k is None else both.nearest(k)

    def nearest(self, k: int | None) -> Found:
        """In order, with at most k for each query."""
        order = np.lexsort((self.pairs.positions, self.pairs.distances, self.pairs.queries))
        if k is not None:
            queries = self.pairs.queries[order]
            order = order[np.arange(len(order)) - np.searchsorted(queries, queries) < k]
        return self[order]

    def __getitem__(self, kept: Array) -> Found:
        return Found(Pairs(*(values[kept] for values in vars(self.pairs).values())), self.ids[kept])

    def presented(self, queries: int, is_ragged: bool) -> Neighbours | Matches:
        found = self.nearest(None)
        if is_ragged:
            return Matches.of(found.ids, found.pairs.distances, np.bincount(found.pairs.queries, minlength=queries))
        shape = queries, len(found.ids) // max(queries, 1)
        return Neighbours(found.ids.reshape(shape), found.pairs.distances.reshape(shape))


@dataclass(frozen=True, eq=False)
class Block:
    index: Index
    positions: Array
    ids: Array
    allowed: Mask | None

    @staticmethod
    def of(blank: Index, is_ordered: bool, where: Any, part: Part) -> Block:
        ids, items = ids_of(part), blank.encoded(part.rows, "rows")
        positions = part.places if is_ordered else ids
        order = None if (positions[1:] > positions[:-1]).all() else np.argsort(positions)
        allowed = (
            None
            if where is None
            else passing(where, Shown(ids, part.table))
            if is_expression(where)
            else where[part.places]
        )
        own = (one if one is None or order is None else one[order] for one in (positions, ids, allowed))
        return Block(blank.with_items(items, order=order), *own)  # type: ignore[arg-type]

    def found(self, queries: Items, k: int | None, radius: Any) -> Found:
        if k is None:
            matches = self.index.matches(queries, self.index.radii(radius, len(queries)), [self.allowed])
            asking = np.repeat(np.arange(len(queries)), matches.ids.sizes)
            rows, distances = matches.ids.values, matches.distances.values
        else:
            nearest = self.index.nearest(queries, k, [self.allowed])
            is_found = np.isfinite(nearest.distances)
            asking, rows, distances = np.nonzero(is_found)[0], nearest.ids[is_found], nearest.distances[is_found]
        return Found(Pairs(asking, self.positions[rows], distances), self.ids[rows])


@dataclass(frozen=True, eq=False)
class Shown:
    """A block, as a filter sees it."""

    ids: Array
    table: pl.DataFrame | None

    def __len__(self) -> int:
        return len(self.ids)


def ids_of(part: Part) -> Array:
    return part.places if part.ids is None else part.ids.to_numpy()
