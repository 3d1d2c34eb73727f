"""Place rows in cells, and pack them as bytes in the order that the tile reads them."""

from typing import NamedTuple

import numpy as np
from numba import boolean, int64

from nearkin.kernels.distances import Rows, load
from nearkin.kernels.instructions import FLIP, PANEL
from nearkin.kernels.jit import Array, helper, kernel
from nearkin.kernels.lanes import WIDTH, Lanes, every, if_less, lane, larger, multiply_add, read, root
from nearkin.kernels.rounding import round_to_words, shrink
from nearkin.kernels.tile import LOSS, STEP

# Added to every radius. Squares of smaller numbers underflow, and the radius would come out too short.
SHORTEST = 2.0**-450

# A block is a run of panels whose rows share a cell and lie between two radii around its centre.
BLOCK = np.dtype([("first", np.int64), ("stop", np.int64), ("inner", np.float64), ("outer", np.float64)])


class Cells(NamedTuple):
    """Centres to round against. Any centre is correct for any row: a near one only loses less."""

    centres: Rows  # padded to a multiple of 8 columns
    telling: Array  # uint64 (few,): the columns that decide a row's cell; none if the rows have been given theirs
    origin: Array  # float64 (few,): a typical row, in those columns
    sketches: Array  # float64 (cells padded to a multiple of 4, few): the centres in those columns, less the origin
    thresholds: Array  # float64, for each sketch: minus half its squared length


class Packed(NamedTuple):
    """Steps, losses and radii are in units of their block's outer radius."""

    codes: Array  # int32 (panels, words, PANEL): a word is four columns, as bytes with OFFSET added
    facts: Array  # float32 (panels, 3), see `tile`
    squares: Array  # float32 (panels, PANEL): each row's squared radius; NaN in the empty lanes that end a block
    positions: Array  # int32 (panels, PANEL): each lane's row; an empty lane repeats the last
    next_twin: Array  # int32 (rows,), or empty: the next position that holds the same row, or 0
    blocks: Array  # BLOCK (blocks,), by cell, in the order to visit them
    cells: Array  # BLOCK (cells,), whose `first` and `stop` count blocks
    centres: Array  # float64 (cells, padded columns)


@helper
def _nearest_cells(points: Array, cells: Cells) -> Lanes:
    nearest, best = every(0.0), every(-np.inf)
    for cell in range(0, len(cells.sketches), 4):
        sketches, thresholds = cells.sketches[cell:], cells.thresholds[cell:]
        first, second, third, fourth = (
            every(thresholds[0]),
            every(thresholds[1]),
            every(thresholds[2]),
            every(thresholds[3]),
        )
        for column in range(len(cells.telling)):
            value = read(points, cells.telling[column]) - cells.origin[column]
            first = multiply_add(value, sketches[0, column], first)
            second = multiply_add(value, sketches[1, column], second)
            third = multiply_add(value, sketches[2, column], third)
            fourth = multiply_add(value, sketches[3, column], fourth)
        for number, score in enumerate((first, second, third, fourth)):
            nearest, best = if_less(best, score, float(cell + number), nearest), larger(score, best)
    return nearest


@kernel
def locate(rows: Rows, cells: Cells, queue: Array, points: Array, centres: Array, homes: Array, radii: Array) -> None:
    """Give each row a near cell in `homes`, and its distance from that cell's centre in `radii`.

    `queue` counts the rows from 0, `homes` begins as zeros or as given, and `points` and `centres` are scratch space.
    """
    for first in range(0, len(queue), WIDTH):
        count = min(WIDTH, len(queue) - first)
        load(rows, queue, first, points)
        if len(cells.centres.double) > 1 and len(cells.telling):
            nearest = _nearest_cells(points, cells)
            for row in range(count):
                homes[first + row] = int(lane(nearest, row)) % len(cells.centres.double)
        if first == 0 or len(cells.centres.double) > 1:
            load(cells.centres, homes[first : first + count], int64(0), centres)
        even = odd = every(0.0)
        for column in range(0, len(points), 2):
            gap, next_gap = (
                read(points, column) - read(centres, column),
                read(points, column + 1) - read(centres, column + 1),
            )
            even, odd = multiply_add(gap, gap, even), multiply_add(next_gap, next_gap, odd)
        lengths = root(even + odd) + SHORTEST
        for row in range(count):
            radii[first + row] = lane(lengths, row)


@helper
def _greatest(lanes: Lanes) -> float:
    greatest = 0.0
    for row in range(WIDTH):
        greatest = max(greatest, lane(lanes, row))
    return greatest


@kernel
def pack(rows: Rows, packed: Packed, blocks: Array, homes: Array, queue: Array, points: Array) -> None:
    """Fill in the codes, steps and losses of `blocks`, whose cells are `homes`.

    `queue` is `packed.positions`, flat. `points` is scratch space for a panel's rows, in eights.
    """
    for number in range(len(blocks)):
        block, centre = blocks[number], packed.centres[homes[number]]
        for panel in range(block.first, block.stop):
            codes, steps, losses = packed.codes[panel], every(0.0), every(0.0)
            for part in range(PANEL // WIDTH):
                load(rows, queue, panel * PANEL + part * WIDTH, points[part])
                steps = larger(steps, shrink(points[part], centre, every(1 / block.outer), boolean(False)))
            step = _greatest(steps)
            for part in range(PANEL // WIDTH):
                lost = round_to_words(points[part], every(step), len(codes), codes, part, int64(PANEL // WIDTH))
                losses = larger(losses, lost)
            for word in range(len(codes)):
                for row in range(PANEL):
                    codes[word, row] = (codes[word, row] + 0x80808080) ^ FLIP
            packed.facts[panel, STEP], packed.facts[panel, LOSS] = step, _greatest(losses)
