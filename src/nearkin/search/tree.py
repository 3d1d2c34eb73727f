"""Exact search in few dimensions, by a k-d tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from nearkin.data import InMemory, spans
from nearkin.features.vectors import Matrix
from nearkin.kernels.answers import Answers
from nearkin.kernels.codes import EUCLIDEAN
from nearkin.kernels.distances import Rows
from nearkin.kernels.lanes import WIDTH
from nearkin.kernels.tree import LEAF, Tree, divide, fill_leaves, neighbourhoods, scan_for
from nearkin.search.results import Array, Positions
from nearkin.search.scanning import Scan, Scanner, batches

TASK_ROWS = LEAF << 9  # a thread builds this many into a subtree by itself


@dataclass(frozen=True, eq=False)
class TreeScanner(Scanner):
    tree: Tree
    metric: int

    @staticmethod
    def of(vectors: Matrix, metric: int) -> "TreeScanner":
        rows, (count, columns) = Rows.of(vectors, EUCLIDEAN), vectors.shape
        leaves = -(-count // LEAF)
        order, keys = np.zeros(leaves * LEAF, np.int32), np.arange(count)
        points = np.empty((leaves * LEAF // WIDTH, columns, WIDTH))
        lows, highs = np.empty((2, leaves, columns))
        points[-LEAF // WIDTH :] = np.inf

        def halve(span: slice) -> None:
            divide(rows, keys[span], size, size // 2)

        def build(span: slice) -> None:
            divide(rows, keys[span], TASK_ROWS, LEAF)
            order[span] = keys[span] & 0xFFFFFFFF
            fill_leaves(
                rows,
                order[span],
                points[span.start // WIDTH :],
                lows[span.start // LEAF :],
                highs[span.start // LEAF :],
            )

        size = LEAF << (leaves - 1).bit_length()
        while size > TASK_ROWS:
            InMemory(spans(count, size)).map(halve).collect()
            size //= 2
        InMemory(spans(count, TASK_ROWS), "Indexing").map(build).collect()
        firsts = np.minimum.reduceat(order[:count], np.arange(0, count, LEAF))
        return TreeScanner(Tree(points.reshape(-1, WIDTH), order, *_levels(lows, highs, firsts)), metric)

    def plan(self, queries: Matrix, k: int) -> tuple[Sequence[Positions], Scan]:
        points, order = np.array(queries, np.float64, order="C"), np.arange(len(queries))
        if len(points) > 256:
            boxes = np.empty(len(points), np.uint16)
            parts: InMemory[slice] = InMemory(spans(len(points), 2**14))
            parts.map(
                lambda span: neighbourhoods(self.tree, points[span], min(len(self.tree.levels) - 1, 4), boxes[span])
            ).collect()
            order = np.argsort(boxes, kind="stable")

        def scan(batch: Positions, answers: Answers) -> None:
            path = np.empty((len(self.tree.levels), WIDTH))
            scan_for(self.metric)(self.tree, points.take(batch, axis=0), path, answers)

        return batches(order, (k + 10) * points.shape[1] * 3e-8, 4096 if k else 512), scan


def _levels(lows: Matrix, highs: Matrix, firsts: Array) -> tuple[Array, ...]:
    """From the leaves' boxes, all the nodes of the tree."""
    levels: list[tuple[Array, ...]] = []
    while not levels or len(lows) > 1:
        spare = -len(lows) % WIDTH
        low, high = (
            np.pad(side, [(0, spare), (0, 0)], constant_values=np.inf).reshape(-1, WIDTH, side.shape[1])
            for side in (lows, highs)
        )
        levels.append(
            (*(side.transpose(0, 2, 1).reshape(-1, WIDTH) for side in (low, high)), np.pad(firsts, (0, spare)))
        )
        starts = np.arange(0, len(lows), WIDTH)
        lows, highs = (
            reduce(np.minimum, low.swapaxes(0, 1)),
            reduce(np.maximum, np.where(high < np.inf, high, -np.inf).swapaxes(0, 1)),
        )
        firsts = np.minimum.reduceat(firsts, starts)
    nodes = np.array([len(level[2]) // WIDTH for level in levels])
    return *(np.ascontiguousarray(np.concatenate(parts)) for parts in zip(*levels, strict=True)), np.cumsum(
        nodes
    ) - nodes
