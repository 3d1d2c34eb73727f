"""Place rows in cells, and pack them as bytes in the order that the tile reads them."""

from typing import NamedTuple

import numpy as np
from numba import boolean, int64

from nearkin.kernels.distances import Four, Rows, load
from nearkin.kernels.instructions import PANEL
from nearkin.kernels.jit import Array, any_order, kernel
from nearkin.kernels.rounding import Rounding, round_offset, squared_gap
from nearkin.kernels.tile import LOSS, SQUARE, STEP

# Added to every radius. Squares of smaller numbers underflow, and the radius would come out too short.
SHORTEST = 2.0**-450

# A block is a run of panels whose rows share a cell and lie between two radii around its centre.
BLOCK = np.dtype([("first", np.int64), ("stop", np.int64), ("inner", np.float64), ("outer", np.float64)])


class Cells(NamedTuple):
    """Centres to round against. Any centre is correct for any row: a near one only loses less."""

    centres: Array  # float64 (cells, columns)
    telling: Array  # uint64 (few,): the columns that decide a row's cell
    origin: Array  # float64 (few,)
    shrink: float  # brings those columns, less the origin, within the range of float32
    sketches: Array  # float32 (cells padded to a multiple of 4, few): the centres, so shrunk


class Packed(NamedTuple):
    codes: Array  # int32 (panels, words, PANEL): a word is four columns, as bytes with 128 added
    facts: Array  # float32 (panels, 3, PANEL): step, loss and squared radius, in units of the block's outer radius
    positions: Array  # int32 (panels, PANEL): each lane's row; -1 in the empty lanes that end a block
    next_twin: Array  # int32 (rows,), or empty: the next position that holds the same row, or 0
    blocks: Array  # BLOCK (blocks,), by cell, in the order to visit them
    cell_starts: Array  # int64 (cells + 1,): each cell's range of blocks
    centres: Array  # float64 (cells, columns)


@any_order
def _nearest_sketch(sketch: Array, sketches: Array) -> int:
    nearest, least = 0, np.float32(np.inf)
    for group in range(len(sketches) // 4):
        centres = sketches[4 * group :]
        first = second = third = fourth = np.float32(0)
        for column in range(len(sketch)):
            first += (sketch[column] - centres[0, column]) * (sketch[column] - centres[0, column])
            second += (sketch[column] - centres[1, column]) * (sketch[column] - centres[1, column])
            third += (sketch[column] - centres[2, column]) * (sketch[column] - centres[2, column])
            fourth += (sketch[column] - centres[3, column]) * (sketch[column] - centres[3, column])
        squares = (first, second, third, fourth)
        for lane in range(4):
            nearest = 4 * group + lane if squares[lane] < least else nearest
            least = squares[lane] if squares[lane] < least else least
    return nearest


@kernel
def locate(rows: Rows, cells: Cells, four: Four, sketch: Array, homes: Array, radii: Array) -> None:
    """Give each row a near cell in `homes`, and its distance from that cell's centre in `radii`."""
    for group in range((len(homes) + 3) // 4):
        count = min(4, len(homes) - 4 * group)
        for lane in range(count):
            four.positions[lane] = 4 * group + lane
        load(rows, count, four)
        for lane in range(count):
            point = four.points[lane]
            home = 0
            if len(cells.centres) > 1:
                for column in range(len(sketch)):
                    sketch[column] = (point[cells.telling[column]] - cells.origin[column]) * cells.shrink
                home = _nearest_sketch(sketch, cells.sketches)
            homes[4 * group + lane] = home
            radii[4 * group + lane] = np.sqrt(squared_gap(point, cells.centres[home])) + SHORTEST


@kernel
def pack(rows: Rows, radii: Array, packed: Packed, blocks: Array, homes: Array, four: Four, rounded: Rounding) -> None:
    """Fill the codes and facts of `blocks`, whose cells are `homes`, from the rows in `packed.positions`."""
    for number in range(len(blocks)):
        block, centre = blocks[number], packed.centres[homes[number]]
        for panel in range(block.first, block.stop):
            codes, facts, positions = packed.codes[panel], packed.facts[panel], packed.positions[panel]
            for lane in range(PANEL):
                if lane % 4 == 0:
                    for ahead in range(4):
                        four.positions[ahead] = max(positions[lane + ahead], 0)
                    load(rows, int64(4), four)
                if positions[lane] < 0:
                    facts[STEP, lane] = facts[LOSS, lane] = facts[SQUARE, lane] = np.nan
                    continue
                step, loss = round_offset(four.points[lane % 4], centre, block.outer, boolean(False), rounded)
                for word in range(len(codes)):
                    codes[word, lane] = rounded.words[word] ^ 0x80808080
                radius = radii[positions[lane]] / block.outer
                facts[STEP, lane], facts[LOSS, lane], facts[SQUARE, lane] = step, loss, radius * radius
