"""One block of rows, searched on its own, and its matches as a summary that merges."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.data.collection import Part
from nearkin.features.items import Items, owned_items
from nearkin.search.index import Index
from nearkin.search.metrics import definition_of
from nearkin.search.results import Array, Mask, Matches, Neighbours, Pairs
from nearkin.search.searcher import Searcher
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
        order = self.pairs.order()
        if k is not None:
            queries = self.pairs.queries[order]
            order = order[np.arange(len(order)) - np.searchsorted(queries, queries) < k]
        return self[order]

    def ceilings(self, queries: int, k: int) -> Array:
        """Each query's k-th distance, or infinity if it has fewer matches. They must be in order."""
        sizes, ceilings = np.bincount(self.pairs.queries, minlength=queries), np.full(queries, np.inf)
        ceilings[sizes == k] = self.pairs.distances[np.cumsum(sizes)[sizes == k] - 1]
        return ceilings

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
    searcher: Searcher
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
        if order is None and isinstance(items, np.ndarray) and items.dtype in (np.float32, np.float64):
            items = np.require(items, None, ["C", "A"])  # nobody will change a block, so it needs no copy
        else:
            items = owned_items(items, definition_of(blank.metric).keeps_bits, order)
        return Block(blank.searcher_of(items), *own)  # type: ignore[arg-type]

    def found(self, queries: Items, k: int | None, radii: Any, earlier: Found | None = None) -> Found:
        """The k nearest, or else those within the radii. Rows that could not join the `earlier` may be left out."""
        if k is None:
            pairs = self.searcher.within(queries, np.resize(radii, len(queries)), self.allowed)
        else:
            ceilings = None if earlier is None else earlier.ceilings(len(queries), k)
            nearest = self.searcher.nearest(queries, k, self.allowed, ceilings)
            is_found = np.isfinite(nearest.distances)
            pairs = Pairs(np.nonzero(is_found)[0], nearest.ids[is_found], nearest.distances[is_found])
        return Found(replace(pairs, positions=self.positions[pairs.positions]), self.ids[pairs.positions])


@dataclass(frozen=True, eq=False)
class Shown:
    """A block, as a filter sees it."""

    ids: Array
    table: pl.DataFrame | None

    def __len__(self) -> int:
        return len(self.ids)


def ids_of(part: Part) -> Array:
    return part.places if part.ids is None else part.ids.to_numpy()
