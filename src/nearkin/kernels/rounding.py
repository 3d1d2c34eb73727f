"""Round a vector of length at most 1 to signed bytes, as finely as the instruction set can multiply them."""

from typing import NamedTuple

import numpy as np

from nearkin.kernels.instructions import HALVED, RUN
from nearkin.kernels.jit import Array, any_order, helper

SPAN = 4 * RUN if HALVED else 32  # vectors are padded with zeros to a multiple of this many columns

# By Cauchy-Schwarz, a dot product fits its lane if both vectors of codes are short enough: 46,340 for 32
# bits, 181 for 16. Rounding n values lengthens them by at most sqrt(n) / 2, which these limits leave room
# for, up to four million columns.
LONGEST = 45_000.0
LONGEST_HALF = 180.9 - (SPAN / 2) ** 0.5 / 2
# AVX2 adds two products of a row's byte (up to 255) and a query's with saturation at 32,767, so a query's
# neighbouring codes may come to 128 together.
WIDEST_PAIR = 126.9


class Rounding(NamedTuple):
    """Scratch space for one vector."""

    values: Array  # float32 (padded columns,)
    value_bits: Array  # the same memory as int32
    codes: Array  # int8 (padded columns,)
    words: Array  # the same memory as int32

    @staticmethod
    def for_width(columns: int) -> "Rounding":
        values = np.zeros(-(-columns // SPAN) * SPAN, np.float32)
        codes = np.zeros(len(values), np.int8)
        return Rounding(values, values.view(np.int32), codes, codes.view(np.int32))


@any_order
def squared_gap(point: Array, centre: Array) -> float:
    total = 0.0
    for column in range(len(point)):
        gap = point[column] - centre[column]
        total += gap * gap
    return total


@any_order
def _longest_half(values: Array) -> float:
    """The greatest length among the sets of columns that share a 16-bit half of a lane during one run."""
    zero = longest = np.float32(0)
    for run in range(len(values) // SPAN):
        span = values[run * SPAN :]
        low = high = zero
        for column in range(SPAN):
            square = span[column] * span[column]
            low += zero if np.int32(column) & 2 else square
            high += square if np.int32(column) & 2 else zero
        longest = max(longest, max(low, high))
    return float(np.sqrt(longest))


@any_order
def _round(values: Array, step: np.float32, codes: Array) -> float:
    """Fill `codes`, and return a bound on the length of `values - step * codes`."""
    per_step = np.float32(1) / step
    lost = np.float32(0)
    for column in range(len(values)):
        code = np.rint(values[column] * per_step)
        codes[column] = np.int32(code)
        rest = values[column] - code * step
        lost += rest * rest
    return float(np.sqrt(lost * (1 + len(values) * 2.0**-23)))  # a float32 sum, in whatever order


@helper
def round_offset(point: Array, centre: Array, unit: float, is_query: bool, into: Rounding) -> tuple[float, float]:
    """Round `(point - centre) / unit` to `step * into.codes`. Return the step, and the length of what is lost."""
    values, value_bits = into.values, into.value_bits
    per_unit = 1.0 / unit
    for column in range(len(point)):
        values[column] = (point[column] - centre[column]) * per_unit
    widest = np.int32(0)
    for column in range(len(values)):  # magnitudes are ordered like their bits, and integer maxima vectorise
        widest = max(widest, np.int32(value_bits[column] & 0x7FFFFFFF))
    step = max(float(np.int32(widest).view(np.float32)) / 127, 1.0 / LONGEST)
    if HALVED:
        step = max(step, _longest_half(values) / LONGEST_HALF)
        if is_query:
            for pair in range(len(values) // 2):
                width = np.float32(abs(values[2 * pair]) + abs(values[2 * pair + 1]))
                widest = max(widest, np.int32(width.view(np.int32)))
            step = max(step, float(np.int32(widest).view(np.float32)) / WIDEST_PAIR)
    return float(np.float32(step)), _round(values, np.float32(step), into.codes)


@helper
def write_query(rounded: Rounding, words: int, out: Array) -> None:
    """A query's words, then the value that its lanes open each run with.

    Rows are stored with 128 added to each byte. Opening with -128 times the query's sum takes that off again.
    """
    for word in range(words):
        out[word] = rounded.words[word]
    for run in range(len(out) - words):
        codes = rounded.codes[4 * RUN * run : 4 * RUN * (run + 1)]
        both = high = np.int32(0)
        for column in range(len(codes)):
            both = np.int32(both + codes[column])
            high = np.int32(high + (codes[column] if np.int32(column) & 2 else np.int8(0)))
        if HALVED:
            out[words + run] = (-128 * (both - high)) & 0xFFFF | (-128 * high) << 16
        else:
            out[words + run] = -128 * both
