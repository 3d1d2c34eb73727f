"""A float32 matrix product that runs on nearkin's threads, and whose bits depend on no batch or thread count."""

import numpy as np
from numba import float32

from nearkin.kernels.jit import Array, aligned, helper, kernel
from nearkin.kernels.lanes import SINGLE_WIDTH, every, multiply_add, padded, read, write

ROWS = 6  # of the left side, in one tile
RUN = 128  # columns that are summed before they join the total


def roundings(columns: int) -> int:
    """The most that any term of a product goes through."""
    return min(columns, RUN) + columns // RUN + 2


def in_panels(vectors: Array) -> Array:
    """The right side of a product: float32 (panels, columns, 16), with a vector in each lane and zeros in the rest."""
    wide = np.zeros((padded(len(vectors), SINGLE_WIDTH), vectors.shape[1]), np.float32)
    wide[: len(vectors)] = vectors
    panels = aligned((len(wide) // SINGLE_WIDTH, wide.shape[1], SINGLE_WIDTH), np.float32)
    panels[...] = wide.reshape(len(panels), SINGLE_WIDTH, -1).transpose(0, 2, 1)
    return panels


@helper
def multiply_tile(left: Array, panels: Array, out: Array) -> None:
    """`out[row, 16 * panel + lane] = left[row] . panels[panel, :, lane]`, for six rows."""
    stride = out.shape[1] // SINGLE_WIDTH
    for number in range(len(panels)):
        panel = panels[number]
        for start in range(0, left.shape[1], RUN):
            one = two = three = four = five = six = every(float32(0))
            for column in range(np.uint64(start), np.uint64(min(start + RUN, left.shape[1]))):
                right = read(panel, column)
                one, two = multiply_add(right, left[0, column], one), multiply_add(right, left[1, column], two)
                three, four = multiply_add(right, left[2, column], three), multiply_add(right, left[3, column], four)
                five, six = multiply_add(right, left[4, column], five), multiply_add(right, left[5, column], six)
            for row, total in enumerate((one, two, three, four, five, six)):
                place = row * stride + number
                write(out, place, total + read(out, place) if start else total)


@kernel
def multiply(left: Array, panels: Array, out: Array) -> None:
    """The left side has a multiple of six rows."""
    for first in range(0, len(left), ROWS):
        multiply_tile(left[first : first + ROWS], panels, out[first : first + ROWS])
