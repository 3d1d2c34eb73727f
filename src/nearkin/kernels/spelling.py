"""Find the entries of a lexicon within three edits of a text, and rank them by frequency against the slips.

Entries are filed under *keys*, which a text that is near enough must share. A short entry's keys are its first seven
letters with up to three left out (Garbe's symmetric deletes). In a long one, three edits leave at most one in a
window at its start or in one at its end, so its keys are those windows with one letter left out.
"""

from typing import NamedTuple

import numpy as np
from numba import int64

from nearkin.kernels.ir import count_bits
from nearkin.kernels.jit import Array, helper, inlined, kernel

LONGEST = 63  # letters, in an entry or a text
MOST_KEYS = 192
RECENT = 2048

_PREFIX = 7
_LEFT_OUT = np.array(sorted((mask for mask in range(2**_PREFIX) if mask.bit_count() <= 3), key=int.bit_count))
_WINDOWS = np.array([(11, 14, 5), (15, 20, 7), (21, 30, 10), (31, LONGEST, 15)])  # least length, greatest, window
_MIXER = 0x1E3779B97F4A7C15
_LETTER_BITS = 2**56 - 1


class Texts(NamedTuple):
    letters: Array  # uint32, read-only: each text, then a line feed
    starts: Array  # int64 (texts + 1,)


class Shelves(NamedTuple):
    """A lexicon's entries, commonest first, and where each is filed."""

    entries: Texts
    log_counts: Array  # float32 (entries,)
    marks: Array  # int64 (entries,), see `_mark`
    ends: Array  # uint32 (a power of two + 1,): where each shelf's entries begin
    filed: Array  # int32


class Slips(NamedTuple):
    """What each edit costs, by the kinds of letter in it."""

    kinds: Array  # uint8, by code point; the last stands for all beyond
    replaced: Array  # float32 (kinds, kinds)
    extra: Array  # float32 (kinds,): typed, and not meant
    missing: Array  # float32 (kinds,)
    extra_double: float  # the same, beside a like letter
    missing_double: float
    swapped: float
    first_letter: float  # added if that differs
    cheapest_missing: float
    cheapest_other: float  # at most twice that, or the shelves' bounds could fail


@inlined
def _span(texts: Texts, number: int) -> slice:
    return slice(texts.starts[number], texts.starts[number + 1] - 1)


@inlined
def _key(letters: Array, left_out: int, seed: int) -> int:
    for place in range(len(letters)):
        seed = seed if left_out >> place & 1 else (seed + int64(letters[place])) * _MIXER
    return (seed ^ seed >> 29) * _MIXER >> 32 & 0x3FFFFFFF


@helper
def _keys(text: Array, edits: int, slack: int, out: Array) -> int:
    """The keys for entries whose length is within `slack` of this text's. Each is `key << 2 | lost`.

    `lost` counts the letters left out, other than those that letters missing before would push off the prefix's end.
    """
    count, prefix = 0, text[:_PREFIX]
    for left_out in _LEFT_OUT[: len(_LEFT_OUT) * (len(text) - slack < _WINDOWS[0, 0])]:
        if left_out >> len(prefix) == 0 and count_bits(left_out) <= edits:
            pushed = (left_out >= 0b1000000) + (left_out >= 0b1100000) + (left_out >= 0b1110000)
            out[count], count = _key(prefix, left_out, 1) << 2 | count_bits(left_out) - pushed, count + 1
    for least, most, window in _WINDOWS:
        for place in range(window if least - slack <= len(text) <= most + slack else 0):
            out[count] = _key(text[:window], 1 << place, 2) << 2
            out[count + 1], count = _key(text[len(text) - window :], 1 << place, 3) << 2, count + 2
    return count


@helper
def _mark(text: Array) -> int:
    """The length, above a bit for the first and for the second time that each letter (of 28 kinds) comes."""
    mark = 0
    for letter in text:
        once = 1 << letter % 28
        mark |= once | (mark & once) << 28
    return mark | len(text) << 56


@kernel
def file_entries(shelves: Shelves, keys: Array) -> None:
    """While `filed` is empty, count each shelf's entries in `ends`. Then, given their running totals, file them."""
    ends, filed = shelves.ends, shelves.filed
    for entry in range(len(shelves.marks) - 1, -1, -1):
        text = shelves.entries.letters[_span(shelves.entries, entry)]
        shelves.marks[entry] = _mark(text)
        for key in keys[: _keys(text, 2 + (len(text) >= 6), int64(0), keys)]:
            shelf = np.uint64(key >> 2 & len(ends) - 2)
            if len(filed):
                ends[shelf] -= 1
                filed[ends[shelf]] = entry
            else:
                ends[shelf] += 1


@inlined
def most_edits(length: int) -> int:
    return (length >= 3) + (length >= 4) + (length >= 6)


@inlined
def _places(typed: Array, table: Array, letter: int) -> int:
    """A bit for each place where a letter was typed."""
    if letter < len(table):
        return table[letter]  # type: ignore[no-any-return]
    places = 0
    for place in range(len(typed)):
        places |= int64(typed[place] == letter) << place
    return places


@helper
def _edits(typed: Array, table: Array, meant: Array) -> int:
    """How many insertions, deletions, replacements and swaps of neighbours, by Hyyrö's bit-parallel method."""
    rising, falling, level, earlier, edits, last = -1, 0, 0, 0, len(typed), len(typed) - 1
    for letter in meant:
        places = _places(typed, table, letter)
        swaps = (~level & places) << 1 & earlier
        level = (((places & rising) + rising) ^ rising) | places | falling | swaps
        up, down = falling | ~(level | rising), level & rising
        edits += (up >> last & 1) - (down >> last & 1)
        up = up << 1 | 1
        rising, falling, earlier = down << 1 | ~(level | up), up & level, places
    return edits


@inlined
def _kind(slips: Slips, letter: int) -> int:
    return slips.kinds[np.uint64(min(letter, len(slips.kinds) - 1))]  # type: ignore[no-any-return]


@helper
def _gaps(slips: Slips, text: Array, costs: Array, if_double: float, out: Array) -> None:
    for place in range(len(text)):
        cost, is_double = costs[_kind(slips, text[place])], place > 0 and text[place] == text[place - 1]
        out[place] = if_double if is_double and cost < np.inf else cost


@helper
def _cost(slips: Slips, typed: Array, meant: Array, grid: Array) -> float:
    """Of the likeliest slips that make one of the other. The grid's last row holds `_gaps` for what was typed."""
    extras, missings = grid[-1], grid[-2]
    _gaps(slips, meant, slips.missing, slips.missing_double, missings)
    grid[0, 0] = 0
    for done in range(len(meant)):
        grid[0, done + 1] = grid[0, done] + missings[done]
    for row in range(len(typed)):
        above, own, letter = grid[row], grid[row + 1], typed[row]
        replaced = slips.replaced[_kind(slips, letter)]
        own[0] = cost = above[0] + extras[row]
        for done in range(len(meant)):
            across = above[done] + replaced[_kind(slips, meant[done])] if letter != meant[done] else above[done]
            cost = min(min(across, above[done + 1] + extras[row]), cost + missings[done])
            if (row > 0) & (done > 0) & (letter == meant[max(done - 1, 0)]) & (typed[max(row - 1, 0)] == meant[done]):
                cost = min(cost, grid[row - 1, done - 1] + np.float32(slips.swapped))
            own[done + 1] = cost
    return grid[len(typed), len(meant)] + slips.first_letter * (typed[0] != meant[0])  # type: ignore[no-any-return]


@inlined
def _rank(entries: Array, scores: Array, entry: int, score: float) -> None:
    """Put an entry in its place among the best, unless it is there. Of equals, the lower number goes first."""
    place = len(entries)
    for rank in range(len(entries) - 1, -1, -1):
        if entries[rank] == entry:
            return
        if score > scores[rank] or (score == scores[rank] and entry < entries[rank]):
            place = rank
    for rank in range(len(entries) - 1, place - 1, -1):
        entries[rank], scores[rank] = (entries[rank - 1], scores[rank - 1]) if rank > place else (entry, score)


@kernel
def suggest(
    shelves: Shelves, slips: Slips, texts: Texts, terms: Array, entries: Array, scores: Array, work: Array, grid: Array
) -> None:
    """Each text's best other entries, by `log(count) - weight * cost`; or -1, if no more beat the floor.

    `terms` is each text's weight and floor. `work` is int64 (256 + MOST_KEYS + RECENT,), and `grid` float32 (66, 64).
    """
    table, keys, recent = work[:256], work[256 : 256 + MOST_KEYS], work[256 + MOST_KEYS :]
    for place in range(len(work)):
        work[place] = 0
    for number in range(len(entries)):
        typed = texts.letters[_span(texts, number)]
        weight, best, best_scores = terms[number, 0], entries[number], scores[number]
        for rank in range(len(best)):
            best[rank], best_scores[rank] = -1, terms[number, 1]
        if not 0 < len(typed) <= LONGEST:
            continue
        limit, mark = most_edits(len(typed)), _mark(typed)
        missing, other_slip = weight * slips.cheapest_missing, weight * slips.cheapest_other
        for place, letter in enumerate(typed):
            table[letter & 255] |= int64(letter < 256) << place
        _gaps(slips, typed, slips.extra, slips.extra_double, grid[-1])
        for key in keys[: _keys(typed, limit, limit, keys)]:
            shelf = key >> 2 & len(shelves.ends) - 2
            for filed in shelves.filed[shelves.ends[shelf] : shelves.ends[shelf + 1]]:
                entry = np.uint32(filed)
                other, spare = shelves.marks[entry], shelves.log_counts[entry] - best_scores[-1]
                if spare < max(other_slip * (key & 3), missing):  # the rest of the shelf is rarer still
                    break
                longer, visit = (other >> 56) - len(typed), (number + 1) << 32 | filed
                lost = max(count_bits(mark & ~other & _LETTER_BITS), count_bits(other & ~mark & _LETTER_BITS) - longer)
                lost, longer = max(lost, -longer), max(longer, 0)
                if (lost + longer > limit) | (spare < other_slip * lost + missing * longer):
                    continue
                if recent[entry % RECENT] == visit:
                    continue
                recent[entry % RECENT], meant = visit, shelves.entries.letters[_span(shelves.entries, int64(filed))]
                edits = _edits(typed, table, meant)
                if 0 < edits <= limit and spare >= missing * longer + (missing + other_slip) / 2 * (edits - longer):
                    score = shelves.log_counts[entry] - weight * _cost(slips, typed, meant, grid)
                    _rank(best, best_scores, int64(filed), score)
        for letter in typed:
            table[letter & 255] = 0
