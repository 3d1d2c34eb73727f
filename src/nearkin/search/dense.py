"""Exact search over dense vectors: choose the route. Every route returns the same bits."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nearkin.errors import InputError
from nearkin.features.vectors import Matrix, owned
from nearkin.search import plain, product
from nearkin.search.metrics import METRICS
from nearkin.search.results import Mask, Neighbours, Pairs

if TYPE_CHECKING:
    from nearkin.search.filtered import Filter


MOST_ROWS = 2**31 - 1
PACKING_COST = 400  # packing a row takes as long as scanning it for this many queries


@dataclass(frozen=True, eq=False)
class DenseRows:
    vectors: Matrix  # float32 or float64, C order, finite, read-only
    metric: str

    def __post_init__(self) -> None:
        if len(self.vectors) > MOST_ROWS:
            raise InputError(f"There are {len(self.vectors):,} rows; an index takes {MOST_ROWS:,}.")

    def __reduce__(self) -> tuple[type[DenseRows], tuple[Matrix, str]]:
        return DenseRows, (self.vectors, self.metric)  # the filter belongs to this processor

    @cached_property
    def filter(self) -> Filter | product.ProductFilter:
        if product.suits(self.vectors, METRICS[self.metric]):
            return product.ProductFilter.of(self.vectors, METRICS[self.metric])
        from nearkin.search.filtered import Filter

        return Filter.of(self.vectors, METRICS[self.metric])

    def prepare(self) -> None:
        """Pack the rows now, unless they are so few that the kernels may never be needed."""
        if self.vectors.size > 2**18:
            _ = self.filter

    def nearest(self, queries: Matrix, k: int, allowed: Mask | None) -> Neighbours:
        """The positions of the k nearest allowed rows, or of all of them if they are fewer."""
        count = len(self.vectors) if allowed is None else int(np.count_nonzero(allowed))
        k = min(k, count)
        if k == 0 or len(queries) == 0:
            return Neighbours.blank(len(queries), k)
        if allowed is not None and self._copying_pays(len(queries), count):
            positions = np.flatnonzero(allowed)
            found = self._only(positions).nearest(queries, k, None)
            return Neighbours(positions[found.ids], found.distances)
        if self._is_plain(len(queries)):
            return plain.nearest(METRICS[self.metric], queries, self.vectors, k, allowed)
        return self.filter.nearest(queries, k, allowed)

    def within(self, queries: Matrix, radii: NDArray[np.float64], allowed: Mask | None) -> Pairs:
        if allowed is not None and self._copying_pays(len(queries), int(np.count_nonzero(allowed))):
            positions = np.flatnonzero(allowed)
            found = self._only(positions).within(queries, radii, None)
            return replace(found, positions=positions[found.positions])
        if self._is_plain(len(queries)):
            return plain.within(METRICS[self.metric], queries, self.vectors, radii, allowed)
        return self.filter.within(queries, radii, allowed)

    def _only(self, positions: NDArray[np.int64]) -> DenseRows:
        return DenseRows(owned(self.vectors, positions), self.metric)

    def _copying_pays(self, queries: int, allowed: int) -> bool:
        return allowed * (queries + PACKING_COST) < len(self.vectors) * queries

    def _is_plain(self, queries: int) -> bool:
        cells = queries * self.vectors.size
        return cells <= plain.TINY or ("filter" not in vars(self) and plain.allowance.covers(cells))
