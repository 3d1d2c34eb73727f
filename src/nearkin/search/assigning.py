"""Blocks of rows that can say which centre each row is nearest to, and add up each cluster.

Each kind gives the nearest centre by the defined distance (sparse rows, to rounding), and the first of equals.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from nearkin.data import Data, InMemory, spans
from nearkin.features.items import Items, check_values, dense
from nearkin.features.sparse import Sparse
from nearkin.features.vectors import Matrix, precision, squared_lengths
from nearkin.search.metrics import EUCLIDEAN
from nearkin.search.plain import ByDefinition
from nearkin.search.results import Array

TINY = 5_000  # rows x columns x centres, for which loading Numba would never pay
FEW = 3_000  # centres x columns that are scored faster than they are bounded


@dataclass(frozen=True, eq=False)
class Totals:
    sums: Matrix  # (clusters, columns): of the rows, times their weights
    weights: Array
    moved: int  # rows whose cluster is not the one they had in the last round
    spread: float = 0.0  # the sum of the rows' squared distances from the origin, times their weights
    origin: Any = 0.0

    def merge(self, other: Totals) -> Totals:
        sums = self.sums + other.sums, self.weights + other.weights, self.moved + other.moved
        return Totals(*sums, self.spread + other.spread, self.origin)

    def mean_variance(self) -> float:
        """Of a column."""
        weight = self.weights.sum()
        mean = self.sums.sum(axis=0) / weight - self.origin
        return float(max(self.spread / weight - np.square(mean).sum(), 0) / len(mean))


class Block(Protocol):
    """What a block remembers from earlier rounds only saves it work."""

    rows: Any
    weights: Array | None
    labels: Array  # as of the last `assign`

    def extent(self) -> Array:
        """Each row's squared distance from the origin."""

    def assign(self, centres: Any) -> None: ...

    def totals(self, count: int) -> Totals: ...

    def squares(self, centres: Matrix) -> Array:
        """Each row's squared distance from the centre that its label names."""


class PlainBlock:
    def __init__(self, rows: Any, weights: Array | None, origin: Array) -> None:
        self.rows, self.weights, self.origin = rows, weights, origin
        self.labels = self.counted = np.full(len(rows), -1)

    def extent(self) -> Array:
        return squared_lengths(self.rows - self.origin)

    def assign(self, centres: Any) -> None:
        blocks = ByDefinition(centres, EUCLIDEAN).distances(self.rows)
        self.labels = np.concatenate([distances.argmin(axis=1) for _, distances in blocks])

    def totals(self, count: int) -> Totals:
        moved, self.counted = np.count_nonzero(self.labels != self.counted), self.labels
        weights = np.ones(len(self.rows)) if self.weights is None else self.weights
        cells, terms = self._terms(weights)
        sums = np.bincount(cells, terms, count * len(self.origin)).reshape(count, -1)
        return Totals(sums, np.bincount(self.labels, weights, count), int(moved))

    def _terms(self, weights: Array) -> tuple[Array, Array]:
        cells = self.labels[:, None] * len(self.origin) + np.arange(len(self.origin))
        return cells.ravel(), (self.rows * weights[:, None]).ravel()

    def squares(self, centres: Matrix) -> Array:
        return squared_lengths(self.rows - centres[self.labels])


class SparseBlock(PlainBlock):
    """Its origin is 0."""

    def extent(self) -> Array:
        return self.rows.squared_lengths()  # type: ignore[no-any-return]

    def assign(self, centres: tuple[Matrix, Array]) -> None:
        by_column, half_squares = centres
        parts = (self.rows[span].to_scipy() for span in spans(len(self.rows), 2**20 // len(half_squares)))
        self.labels = np.concatenate([(part @ by_column - half_squares).argmax(axis=1) for part in parts])

    def _terms(self, weights: Array) -> tuple[Array, Array]:
        sizes = np.diff(self.rows.starts)
        values = self.rows.values if self.weights is None else self.rows.values * np.repeat(weights, sizes)
        return np.repeat(self.labels * self.rows.width, sizes) + self.rows.columns, values

    def squares(self, centres: Matrix) -> Array:
        owners = self.rows.owners()
        met = centres[self.labels[owners], self.rows.columns]
        whole = squared_lengths(centres)[self.labels]
        unmet = whole - np.bincount(owners, met * met, len(whole))
        return np.bincount(owners, (self.rows.values - met) ** 2, len(whole)) + unmet * (unmet > 1e-14 * whole)  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False)
class Assigner:
    """All the blocks, and how to put each round's centres in the form that they take."""

    blocks: Data[Block]
    origin: Array
    prepared: Callable[[Matrix], Any]
    spread: float  # as in `Totals`

    @staticmethod
    def of(items: Items, start: Matrix, weights: Array | None = None) -> Assigner:
        """Later centres must be `start`, means of rows, or unit vectors among unit vectors."""
        count, columns = start.shape
        origin = np.zeros(columns) if isinstance(items, Sparse) else typical_row(start)
        block_of: Callable[..., Block] = SparseBlock if isinstance(items, Sparse) else PlainBlock
        is_compiled = items.size * count > TINY and not isinstance(items, Sparse)
        if is_compiled:
            from nearkin.search.tracking import BoundedBlock, DirectBlock, Rounds, Travels

            is_bounded, kind = count * max(columns, 8) > FEW, precision(dense(items))
            block_of = partial(BoundedBlock if is_bounded else DirectBlock, kind=kind)

        def opened(span: slice) -> tuple[Block, float, float]:
            block = block_of(items[span], None if weights is None else weights[span], origin)
            with np.errstate(all="ignore"):
                squares = block.extent()
                return block, squares.max(initial=0), (squares if weights is None else squares * weights[span]).sum()

        parts: InMemory[slice] = InMemory(spans(len(items), _block_rows(items, count)))
        opened_blocks, widest, spreads = zip(*parts.map(opened).collect(), strict=True)
        if not np.max(widest) < 1e300 or np.abs(origin).max() > 1e149:
            check_values(items)
        prepared: Callable[[Matrix], Any] = _by_column if isinstance(items, Sparse) else np.asarray
        if is_compiled:
            prepared = (Rounds(start, origin, max(widest), kind) if is_bounded else Travels(start, origin)).targets
        blocks: InMemory[Block] = InMemory(opened_blocks)
        return Assigner(blocks, origin, prepared, sum(spreads))

    def assigned(self, centres: Matrix) -> Data[Block]:
        """The blocks, with each row's label brought up to date."""
        prepared = self.prepared(centres)

        def assign(block: Block) -> Block:
            block.assign(prepared)
            return block

        return self.blocks.map(assign)


def typical_row(points: Matrix) -> Array:
    """Each column's median, in a few of the rows."""
    few = np.sort(points[:: -(-len(points) // 31)], axis=0)
    return np.array(few[len(few) // 2], np.float64)


def _by_column(centres: Matrix) -> tuple[Matrix, Array]:
    return np.ascontiguousarray(centres.T), squared_lengths(centres) / 2


def _block_rows(items: Items, count: int) -> int:
    """Enough to outweigh a block's own sums, and few enough to answer Ctrl-C. No thread count comes into it."""
    row_size = max(items.size // max(len(items), 1), 1)
    wanted = max(32 * count, 2**22 // (count * row_size), len(items) // 32)
    if isinstance(items, Sparse):
        wanted = max(wanted, count * items.width // (2 * row_size))
    most = min(wanted, max(4 * count, 30_000_000_000 // (count * row_size)))
    blocks = -(-len(items) // most)
    return -(-len(items) // max(blocks + (blocks > 1) * (blocks % 2), 1))


def nearest_centres(items: Items, centres: Matrix) -> Array:
    """The number of each row's nearest centre."""
    if not isinstance(items, Sparse) and items.size * len(centres) <= 8 * TINY:  # too few to prepare the centres for
        check_values(items)
        (block := PlainBlock(items, None, centres[0])).assign(centres)
        return block.labels
    labels = Assigner.of(items, centres).assigned(centres).map(lambda block: block.labels).collect()
    return np.concatenate(labels, dtype=np.int64)
