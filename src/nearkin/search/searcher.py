"""Items under a metric, and the choice of how to search them. Every exact route returns the same bits."""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from nearkin.errors import InputError
from nearkin.features.items import Items, owned_items
from nearkin.features.places import on_sphere
from nearkin.features.sparse import Sparse
from nearkin.kernels import codes
from nearkin.search import plain, product
from nearkin.search.metrics import GREAT_CIRCLE, Metric, MetricChoice, VectorMetric, definition_of
from nearkin.search.partition import Partition
from nearkin.search.results import Array, Mask, Neighbours, Pairs, Positions
from nearkin.search.sketches import Sketcher

MOST_ROWS = 2**31 - 64
PACKING_COST = 400  # preparing a row takes about as long as scanning it for this many queries
INDEXING_CELLS, INDEXING_QUERIES = 4_000_000, 16  # in cells measured: once, and for each of the rows' own
FEW_CELLS = 8_192  # are searched no faster with an index
TREE_METRICS = (codes.EUCLIDEAN, codes.MANHATTAN, codes.MAXIMUM)

prepares = ContextVar("nearkin_prepares", default=True)  # not in a process that will only save the index


class Structure(Protocol):
    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Neighbours: ...
    def within(self, queries: Any, radii: Array, allowed: Mask | None) -> Pairs: ...


def structure_for(items: Any, metric: Metric, needs_overlap: bool) -> Structure:
    """The fastest exact index for these items. It belongs to this processor, and is never saved."""
    if not isinstance(metric, VectorMetric) or (metric.code == codes.NO_KERNEL and metric is not GREAT_CIRCLE):
        return plain.ByDefinition(items, metric)
    if isinstance(items, Sparse):
        from nearkin.search.inverted import InvertedScanner

        return InvertedScanner.of(items, metric.code, needs_overlap)
    if metric is GREAT_CIRCLE or (metric.code in TREE_METRICS and _suits_a_tree(*items.shape)):
        from nearkin.search.sphere import SphereScanner
        from nearkin.search.tree import TreeScanner

        if metric is GREAT_CIRCLE:
            return SphereScanner(TreeScanner.of(on_sphere(items), codes.EUCLIDEAN), len(items))
        return TreeScanner.of(items, metric.code)
    if metric.code in (codes.EUCLIDEAN, codes.COSINE, codes.INNER_PRODUCT):
        if product.suits(items, metric):
            return product.ProductFilter.of(items, metric)
        from nearkin.search.filtered import Filter

        if sketcher := Sketcher.that_pays(items, metric):
            from nearkin.search.sketched import Sketched

            return Sketched.of(items, metric, sketcher) or Filter.of(items, metric)
        return Filter.of(items, metric)
    from nearkin.search.direct import BitScanner, DirectScanner, is_binary

    if metric.code == codes.JACCARD or (metric.code == codes.HAMMING and is_binary(items)):
        return BitScanner.of(items, metric.code)
    return DirectScanner(items, metric.code)


def _suits_a_tree(rows: int, columns: int) -> bool:
    return columns <= 6 or (columns <= 8 and rows >= 4 << 2 * columns)


@dataclass(frozen=True, eq=False)
class Searcher:
    items: Items  # as `owned_items` returns them
    metric: MetricChoice
    needs_overlap: bool = False  # whether sparse rows that share no column are no neighbours at all
    partition: Partition | None = None

    def __post_init__(self) -> None:
        if len(self.items) > MOST_ROWS:
            raise InputError(f"There are {len(self.items):,} rows; an index takes {MOST_ROWS:,}.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Searcher, (self.items, self.metric, self.needs_overlap, self.partition)

    @cached_property
    def structure(self) -> Structure:
        metric: Any = definition_of(self.metric)
        if self.partition is None or self.partition.probes is None:
            return structure_for(self.items, metric, self.needs_overlap)
        from nearkin.search.probed import Probed

        return Probed.of(self.items, metric, self.partition)  # type: ignore[arg-type]

    @property
    def can_be_clustered(self) -> bool:
        return not isinstance(self.items, Sparse) and self.metric in ("euclidean", "cosine", "inner_product")

    def clustered(self, target_recall: float, clusters: int | None) -> Searcher:
        """With its rows in clusters, through which it searches if that is quicker than being exact."""
        from nearkin.search.probe_tuning import partitioned

        rows: Any = self.items
        may_probe = not (self.metric == "euclidean" and _suits_a_tree(*rows.shape))
        partition, probed = partitioned(rows, definition_of(self.metric), target_recall, clusters, may_probe)  # type: ignore[arg-type]
        searcher = replace(self, partition=partition)
        if probed:
            vars(searcher)["structure"] = probed
        return searcher

    def prepare(self) -> None:
        """Build the structure now, unless the rows are so few that the kernels may never be needed."""
        if self.items.size > 2**18 and prepares.get():
            _ = self.structure

    def nearest(self, queries: Items, k: int, allowed: Mask | None, ceilings: Array | None = None) -> Neighbours:
        """The positions of the k nearest allowed rows, or of all if fewer. Those out of reach are at infinity.

        So may be those beyond their query's ceiling, if there are `ceilings`.
        """
        count = len(self.items) if allowed is None else int(np.count_nonzero(allowed))
        k = min(k, count)
        if k == 0 or len(queries) == 0:
            return Neighbours.blank(len(queries), k)
        if allowed is not None and self._copying_pays(len(queries), count):
            positions = np.flatnonzero(allowed)
            found = self._only(positions).nearest(queries, k, None, ceilings)
            return Neighbours(positions.take(found.ids, mode="clip"), found.distances)
        route = self._route(len(queries))
        if ceilings is not None and hasattr(route, "below"):
            route = route.below(ceilings)
        return route.nearest(queries, k, allowed)

    def within(self, queries: Items, radii: Array, allowed: Mask | None) -> Pairs:
        if len(queries) == 0 or (allowed is not None and not allowed.any()):
            return Pairs.none()
        if allowed is not None and self._copying_pays(len(queries), int(np.count_nonzero(allowed))):
            positions = np.flatnonzero(allowed)
            found = self._only(positions).within(queries, radii, None)
            return replace(found, positions=positions[found.positions])
        return self._route(len(queries)).within(queries, radii, allowed)

    def _only(self, positions: Positions) -> Searcher:
        return replace(
            self, items=owned_items(self.items, definition_of(self.metric).keeps_bits, positions), partition=None
        )

    def _copying_pays(self, queries: int, allowed: int) -> bool:
        scanned = len(self.items) * (1 if self.partition is None else self.partition.scanned_share)
        return self.items.dtype == object or allowed * (queries + PACKING_COST) < scanned * queries

    def _route(self, queries: int) -> Structure:
        cells = queries * self.items.size
        if isinstance(self.items, Sparse) or (self.partition is not None and self.partition.probes is not None):
            return self.structure
        is_built = "structure" in vars(self)
        if not is_built and plain.allowance.covers(cells):
            return plain.ByDefinition(self.items, definition_of(self.metric))
        if self.metric == "euclidean" and not is_built and self._unindexed.covers(max(queries, 8) * self.items.size):
            return self._direct
        return plain.ByDefinition(self.items, definition_of(self.metric)) if cells <= plain.TINY else self.structure

    @cached_property
    def _unindexed(self) -> plain.Allowance:
        """Every row is measured until that has taken about as long as indexing them would."""
        size = self.items.size
        return plain.Allowance(
            INDEXING_CELLS and (np.inf if size <= FEW_CELLS else INDEXING_CELLS + INDEXING_QUERIES * size)
        )

    @cached_property
    def _direct(self) -> Structure:
        from nearkin.search.direct import DirectScanner

        return DirectScanner(self.items, codes.EUCLIDEAN)  # type: ignore[arg-type]
