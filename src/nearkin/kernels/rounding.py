"""Round vectors of length at most 1 to signed bytes, as finely as the instruction set can multiply them.

`points` is always (padded columns, 8): eight vectors, one in each lane.
"""

from nearkin.kernels.instructions import HALVED, OFFSET, RUN
from nearkin.kernels.jit import Array, helper
from nearkin.kernels.lanes import Lanes, every, larger, magnitude, multiply_add, read, root, write

# By Cauchy-Schwarz, a dot product fits its lane if both vectors of codes are short enough: 46,340 for 32
# bits, 181 for 16. Rounding n values lengthens them by at most sqrt(n) / 2, which these limits leave room
# for, up to four million columns. A 16-bit half holds two columns from each word of a run.
LONGEST = 45_000.0
LONGEST_HALF = 180.9 - (2 * RUN) ** 0.5 / 2
# AVX2 adds two products of a row's byte (up to 255) and a query's with saturation at 32,767, so a query's
# neighbouring codes may come to 128 together.
WIDEST_PAIR = 126.9

_WHOLE = 1.5 * 2.0**52  # adding this and taking it away again rounds to a whole number


@helper
def shrink(points: Array, centre: Array, per_unit: Lanes, is_query: bool) -> Lanes:
    """Replace the points by `(points - centre) * per_unit`, and return the finest step that each may be given."""
    widest = widest_pair = longest_half = low = high = every(0.0)
    for word in range(len(points) // 4):
        column, own = 4 * word, centre[4 * word :]
        first = (read(points, column) - own[0]) * per_unit
        second = (read(points, column + 1) - own[1]) * per_unit
        third = (read(points, column + 2) - own[2]) * per_unit
        fourth = (read(points, column + 3) - own[3]) * per_unit
        write(points, column, first)
        write(points, column + 1, second)
        write(points, column + 2, third)
        write(points, column + 3, fourth)
        first, second, third, fourth = magnitude(first), magnitude(second), magnitude(third), magnitude(fourth)
        widest = larger(widest, larger(larger(first, second), larger(third, fourth)))
        if HALVED:
            if is_query:
                widest_pair = larger(widest_pair, larger(first + second, third + fourth))
            low += multiply_add(first, first, second * second)
            high += multiply_add(third, third, fourth * fourth)
            if word % RUN == RUN - 1:
                longest_half, low, high = larger(longest_half, larger(low, high)), every(0.0), every(0.0)
    step = larger(larger(widest / 127.0, widest_pair / WIDEST_PAIR), 1 / LONGEST)
    return larger(step, root(larger(longest_half, larger(low, high))) / LONGEST_HALF) if HALVED else step


@helper
def round_to_words(points: Array, step: Lanes, words: int, out: Array, first: int, stride: int) -> Lanes:
    """Round to whole steps, and return the length of what each point lost.

    Word `w` goes to `out` at `first + w * stride`, counted in eights. It is the sum of `code * 256**byte` over
    four columns, so adding 0x80808080 makes it four bytes that are each a code plus 128.
    """
    per_step, back = every(1.0) / step, step * -1.0
    lost = every(0.0)
    for word in range(words):
        total = squares = every(0.0)
        for byte in range(4):
            value = read(points, 4 * word + 3 - byte)
            code = multiply_add(value, per_step, _WHOLE) - _WHOLE
            rest = multiply_add(code, back, value)
            total, squares = multiply_add(total, 256.0, code), multiply_add(rest, rest, squares)
        write(out, first + word * stride, total)
        lost += squares
    return root(lost)


@helper
def write_query(rounded: Array, lane: int, out: Array) -> None:
    """One lane's words as signed bytes, then the value that the tile opens each run with.

    Rows are stored with OFFSET added to each byte. Opening with -OFFSET times the query's sum takes that off again.
    """
    words = len(rounded)
    low = high = 0
    for word in range(words):
        unsigned = (rounded[word, lane] + 0x80808080) & 0xFFFFFFFF
        out[word] = unsigned ^ 0x80808080
        low += (unsigned & 255) + (unsigned >> 8 & 255) - 256
        high += (unsigned >> 16 & 255) + (unsigned >> 24) - 256
        if word % RUN == RUN - 1 or word == words - 1:
            opening = (-OFFSET * low) & 0xFFFF | (-OFFSET * high) << 16 if HALVED else -OFFSET * (low + high)
            out[words + word // RUN] = opening
            low = high = 0
