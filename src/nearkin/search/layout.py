"""Lay rows out for the scan: by cell, then by distance from its centre, each distinct row once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.data import InMemory, spans
from nearkin.features.vectors import Matrix
from nearkin.kernels.distances import Four, Rows
from nearkin.kernels.instructions import PANEL
from nearkin.kernels.packing import BLOCK, Cells, Packed, pack
from nearkin.kernels.rounding import Rounding
from nearkin.search.cells import located
from nearkin.search.metrics import Metric
from nearkin.search.results import Positions
from nearkin.search.twins import chain_twins


def lay_out(rows: Matrix, metric: Metric, cells: Cells) -> Packed:
    columns = rows.shape[1]
    homes, radii = located(rows, metric, cells)
    order, next_twin = _distinct(rows, radii, np.argsort(radii))
    if len(cells.centres) > 1:
        order = order[np.argsort(homes[order], kind="stable")]
    block_rows = min(max(2**15 // columns // 64 * 64, 128), 512)  # its codes stay in the nearest cache
    starts = _block_starts(homes[order], radii[order], block_rows)
    sizes = np.diff(starts, append=len(order))
    panels = -(-sizes // PANEL)

    blocks = np.empty(len(starts), BLOCK)
    blocks["stop"] = np.cumsum(panels)
    blocks["first"] = blocks["stop"] - panels
    blocks["inner"], blocks["outer"] = radii[order[starts]], radii[order[starts + sizes - 1]]
    block_homes = homes[order[starts]]
    cell_starts = np.searchsorted(block_homes, np.arange(len(cells.centres) + 1))

    positions = np.full((panels.sum(), PANEL), -1, np.int32)
    positions.reshape(-1)[np.arange(len(order)) + np.repeat(blocks["first"] * PANEL - starts, sizes)] = order
    codes = _aligned((len(positions), -(-columns // 4), PANEL), np.int32)
    facts = _aligned((len(positions), 3, PANEL), np.float32)
    scattered = blocks[_visiting_order(block_homes, cell_starts)]
    packed = Packed(codes, facts, positions, next_twin, scattered, cell_starts, cells.centres)

    def fill(span: slice) -> None:
        scratch = Four.for_width(columns), Rounding.for_width(columns)
        pack(Rows.of(rows, metric.code), radii, packed, blocks[span], block_homes[span], *scratch)

    InMemory(spans(len(blocks), 2**20 // (block_rows * (columns + 32))), "Indexing").map(fill).collect()
    return packed


def _distinct(rows: Matrix, radii: NDArray[np.float64], order: Positions) -> tuple[Positions, NDArray[np.int32]]:
    """`order` without the later twins, and the chains that lead to them. Twins have the same radius."""
    in_order = radii[order]
    same = in_order[1:] == in_order[:-1]
    suspects = order[np.append(same, False) | np.append(False, same)]
    earlier, later = chain_twins(rows, suspects) if len(suspects) else (suspects, suspects)
    if not len(later):
        return order, np.empty(0, np.int32)
    next_twin = np.zeros(len(rows), np.int32)
    next_twin[earlier] = later
    is_first = np.ones(len(rows), bool)
    is_first[later] = False
    return order[is_first[order]], next_twin


def _block_starts(homes: NDArray[np.uint8], radii: NDArray[np.float64], block_rows: int) -> Positions:
    """Cut the rows so that a block's radii differ by less than four times: outliers get blocks of their own."""
    bands = radii.view(np.int64) >> 53  # the exponent, halved
    edges = [0, *(np.flatnonzero((homes[1:] != homes[:-1]) | (bands[1:] != bands[:-1])) + 1), len(homes)]
    return np.concatenate([np.arange(edges[band], edges[band + 1], block_rows) for band in range(len(edges) - 1)])


def _visiting_order(block_homes: NDArray[np.uint8], cell_starts: Positions) -> Positions:
    """Within a cell, scatter the blocks by the golden ratio. No query then finds each nearer than the last."""
    ranks = np.arange(len(block_homes)) - cell_starts[block_homes]
    return np.lexsort((ranks * 0.6180339887498949 % 1, block_homes))


def _aligned(shape: tuple[int, ...], dtype: type[np.generic]) -> NDArray[Any]:
    """An empty array of four-byte items that begins on a cache line."""
    size = int(np.prod(shape))
    spare = np.empty(size + 16, dtype)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + size].reshape(shape)
