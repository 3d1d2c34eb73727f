"""Lay rows out for the scan: by cell, then by distance from its centre, each distinct row once."""

import numpy as np
from numpy.typing import NDArray

from nearkin.data import InMemory, shares
from nearkin.features.vectors import Matrix
from nearkin.kernels.distances import Rows
from nearkin.kernels.instructions import PANEL
from nearkin.kernels.jit import aligned
from nearkin.kernels.lanes import WIDTH, padded
from nearkin.kernels.packing import BLOCK, Cells, Packed, pack
from nearkin.kernels.tile import SQUARE
from nearkin.search.cells import located
from nearkin.search.metrics import INNER_PRODUCT, VectorMetric
from nearkin.search.results import Array, Positions
from nearkin.search.twins import chain_twins


def lay_out(rows: Matrix, metric: VectorMetric, cells: Cells, given_homes: Array | None = None) -> Packed:
    columns, centres = rows.shape[1], cells.centres.double
    homes, radii = located(rows, metric, cells, given_homes)
    order, next_twin = _in_order(rows, homes, radii)
    block_rows = min(max(2**16 // columns // 64 * 64, 128), 1024)
    blocks, block_homes, positions, squares = _blocks(order, homes[order], radii[order], block_rows)
    rings = _rings(blocks, block_homes, len(centres))
    # Rows near a centre are the likeliest neighbours, or under inner product the least likely. So the order
    # that the rows came in, which might bring each nearer than the last, plays no part.
    outwards = np.arange(len(blocks)) * (-1 if metric is INNER_PRODUCT else 1)
    packed = Packed(
        codes=aligned((len(positions), -(-columns // 4), PANEL), np.int32),
        facts=np.empty((len(positions), 3), np.float32),
        squares=squares,
        positions=positions,
        next_twin=next_twin,
        blocks=blocks[np.lexsort((outwards, block_homes))],
        cells=rings,
        centres=centres,
    )

    packed.facts[:, SQUARE] = np.fmin.reduce(squares.T.copy())

    def fill(span: slice) -> None:
        points = aligned((PANEL // WIDTH, padded(columns), WIDTH), np.float64)
        pack(Rows.of(rows, metric.code), packed, blocks[span], block_homes[span], positions.reshape(-1), points)

    InMemory(
        shares(len(blocks), 2**22 // (block_rows * (columns + 32)), 2**17 // (block_rows * (columns + 32))), "Indexing"
    ).map(fill).collect()
    return packed


def _in_order(rows: Matrix, homes: Array, radii: Array) -> tuple[Positions, NDArray[np.int32]]:
    """The first of each set of identical rows, by cell and radius; and the chains that lead to the others."""
    # Sorting one array of (cell, the radius's leading bits, position) is several times as fast as an argsort.
    position_bits, cell_bits = len(rows).bit_length(), max(int(homes.max()).bit_length(), 1)
    keys = radii.view(np.uint64) >> (cell_bits - 1 + position_bits) << position_bits
    keys |= homes.astype(np.uint64) << (64 - cell_bits)
    keys |= np.arange(len(rows), dtype=np.uint64)
    keys.sort()
    order = (keys & ((1 << position_bits) - 1)).view(np.int64)
    keys >>= position_bits
    same = keys[1:] == keys[:-1]
    earlier, later = chain_twins(rows, order[np.append(same, False) | np.append(False, same)])
    if not len(later):
        return order, np.empty(0, np.int32)
    next_twin = np.zeros(len(rows), np.int32)
    next_twin[earlier] = later
    is_first = np.ones(len(rows), bool)
    is_first[later] = False
    return order[is_first[order]], next_twin


def _blocks(order: Positions, homes: Array, radii: Array, block_rows: int) -> tuple[Array, ...]:
    """Cut the ordered rows into blocks. Return those, their cells, and the rows and their squares in panels.

    A block's radii differ by less than four times, so outliers get blocks of their own and blunt no other bound.
    """
    bands = radii.view(np.int64) >> 53  # the exponent, halved
    edges = [0, *(np.flatnonzero((homes[1:] != homes[:-1]) | (bands[1:] != bands[:-1])) + 1), len(order)]
    starts = np.concatenate([np.arange(edges[band], edges[band + 1], block_rows) for band in range(len(edges) - 1)])
    sizes = np.diff(starts, append=len(order))
    panels = -(-sizes // PANEL)
    blocks = np.empty(len(starts), BLOCK)
    blocks["first"], blocks["stop"] = np.cumsum(panels) - panels, np.cumsum(panels)
    blocks["inner"], blocks["outer"] = np.minimum.reduceat(radii, starts), np.maximum.reduceat(radii, starts)
    lanes = np.arange(panels.sum() * PANEL) - np.repeat(blocks["first"] * PANEL - starts, panels * PANEL)
    rows = np.minimum(lanes, np.repeat(starts + sizes - 1, panels * PANEL))
    squares = np.square(radii[rows] / np.repeat(blocks["outer"], panels * PANEL), dtype=np.float64).astype(np.float32)
    squares[rows < lanes] = np.nan
    return blocks, homes[starts], order[rows].astype(np.int32).reshape(-1, PANEL), squares.reshape(-1, PANEL)


def _rings(blocks: Array, homes: Array, cells: int) -> Array:
    """For each cell, its range of blocks and the radii that hold them all."""
    rings = np.zeros(cells, BLOCK)
    rings["first"], rings["stop"] = (np.searchsorted(homes, np.arange(cells), side) for side in ("left", "right"))
    np.maximum.at(rings["outer"], homes, blocks["outer"])
    return rings
