"""Find each row's nearest centre through bytes, and keep bounds so that the next round can skip most of the work.

Centres lie in panels, like the rows of a search, and panels in groups. A row keeps an upper bound on the distance
to its own centre and a lower bound for the other centres of each group. When centres move, the triangle inequality
moves the bounds, and only groups whose bound has been reached are visited again (Ding et al.'s Yinyang k-means).

With a row x = R u and a centre c = C v around one origin, `|x - c|^2 = R^2 + C^2 - 2 R C u.v`. As in `scan`, u.v is
within `e + (1 + e) f` of the rounded vectors' product, where e is the row's loss and f the centres' greatest. A
centre's *score* is the lower bound on `C^2 - 2 R C u.v` that this gives. It takes under 16 float32 roundings of
terms below `C^2 + 8 R C`, for which `SINGLE_ERROR` allows. Lengths are multiplied by a power of two, `per_unit`,
that keeps their squares within float32; `UNDERFLOW` covers those that vanish.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import boolean, float32, int64

from nearkin.kernels.distances import Rows, load, measure, room_for_points
from nearkin.kernels.instructions import FLIP, GROUP, PANEL
from nearkin.kernels.ir import lowest_bit
from nearkin.kernels.jit import Array, aligned, helper, inlined, kernel
from nearkin.kernels.lanes import (
    SINGLE_WIDTH,
    WIDTH,
    Lanes,
    at_most,
    every,
    if_less,
    lane,
    larger,
    least,
    multiply_add,
    read,
    root,
    smaller,
    write,
)
from nearkin.kernels.packing import SHORTEST
from nearkin.kernels.rounding import round_to_words, shrink, write_query
from nearkin.kernels.screen import fetch, row_gap, screen
from nearkin.kernels.tile import all_dots

SINGLE_ERROR = 2.0**-20
UNDERFLOW = 2.0**-100
RADIUS, STEP, LOSS = range(3)  # what rounding says of a vector
SQUARE, LENGTH, SLOPE = range(3)  # a centre's terms: C^2, C, and C times its step
_GREATEST = 2.0**126
_PARTS = PANEL // SINGLE_WIDTH


class Tracked(NamedTuple):
    """A block of rows, and what is known of them between rounds."""

    rows: Rows
    codes: Array  # int32 (rows, words + runs), see `write_query`
    facts: Array  # float64 (rows, 3)
    labels: Array  # int32 (rows,); -1 before the first round
    uppers: Array  # float64 (rows,)
    lowers: Array  # float32 (rows, groups padded to 16); infinite in the padding


class Targets(NamedTuple):
    """One round's centres. A centre's *place* is its lane, counted through all the panels."""

    rows: Rows  # float64 (centres, columns)
    codes: Array  # int32 (panels, words, PANEL)
    terms: Array  # float32 (places / 16, 3, 16); the square is infinite where there is no centre
    loss: float
    numbers: Array  # int32 (places,): the centre in each place
    places: Array  # int32 (centres,)
    groups: Array  # int32 (centres,)
    group_lengths: Array  # float32 (groups,): the greatest C
    group_panels: int
    single: Array  # float32 (centres, columns), times `per_unit`; or with no columns, if the rows are float64
    double: Array  # and the reverse
    doubts: Array  # float64 (centres,): how far narrowing moved each
    drifts: Array  # float64 (centres,): how far each has moved since the last round
    group_drifts: Array  # float32 (groups padded to 16,)
    per_unit: float


_SLOT = np.dtype(
    [
        ("row", np.uint64),
        ("reached", np.int64),  # a bit for each group that must be visited
        ("lower", np.float64),  # on the distance to the row's own centre; infinite while it has none
        ("square", np.float64),  # R^2
        *[(name, np.float32) for name in ("of_length", "of_slope")],  # what a centre's terms are multiplied by
        *[(name, np.float32) for name in ("limit", "blur")],  # no greater score can win; the float64 error
    ]
)


class Desk(NamedTuple):
    """Scratch space for the rows that are in hand, each in a *slot*."""

    slots: Array  # _SLOT (slots,)
    best: Array  # float32 (slots, groups padded to 16): the least score of those that lost unmeasured
    visitors: Array  # uint64 (2, slots + GROUP): the rows that visit a group, and their slots
    dots: Array  # int32 (tiles of visitors, a group's panels, GROUP, PANEL)
    leading: Array  # float32 (slots + GROUP,): each visitor's least score
    listed: Array  # int64 (slots + 1,)
    pair: Array  # int32 (2,)
    point: Array  # float64 (padded columns,)
    points: Array

    @staticmethod
    def of(targets: Targets, slots: int) -> "Desk":
        points = room_for_points(targets.rows.double.shape[1])
        return Desk(
            np.empty(slots, _SLOT),
            aligned((slots, len(targets.group_drifts)), np.float32, np.empty),
            np.empty((2, slots + GROUP), np.uint64),
            aligned((-(-slots // GROUP), targets.group_panels, GROUP, PANEL), np.int32, np.empty),
            np.empty(slots + GROUP, np.float32),
            np.empty(slots + 1, np.int64),
            np.empty(2, np.int32),
            np.zeros(len(points)),
            points,
        )


@kernel
def round_vectors(
    rows: Rows, queue: Array, origin: Array, are_rows: bool, points: Array, rounded: Array, codes: Array, facts: Array
) -> None:
    """Round the vectors in `queue`: rows each to its own `codes`, or centres into panels, seen as (-1, PANEL)."""
    words = len(rounded)
    for first in range(0, len(queue), WIDTH):
        count = min(WIDTH, len(queue) - first)
        for row in range(WIDTH):
            points[0, row] = row_gap(rows, queue[first + min(row, count - 1)], origin)
        radii = root(read(points, 0)) + SHORTEST
        load(rows, queue, first, points)
        steps = shrink(points, origin, every(1.0) / radii, boolean(are_rows))
        losses = round_to_words(points, steps, words, rounded, int64(0), int64(1))
        for row in range(count):
            own = facts[first + row]
            own[RADIUS], own[STEP], own[LOSS] = lane(radii, row), lane(steps, row), lane(losses, row)
            if are_rows:
                write_query(rounded, row, codes[first + row])
        for word in range(0 if are_rows else words):
            for row in range(WIDTH):
                codes[first // PANEL * words + word, first % PANEL + row] = (rounded[word, row] + 0x80808080) ^ FLIP


@inlined
def _bounds(rows: Rows, row: int, targets: Targets, centre: Any) -> tuple[float, float]:
    return screen(rows, row, targets.per_unit, targets.single[centre], targets.double[centre], targets.doubts[centre])


@inlined
def _limit(slot: Any, upper: float) -> float:
    """The greatest score of a centre that is no further than `upper`."""
    return float32(upper * upper * (1 + SINGLE_ERROR) - slot.square * (1 - SINGLE_ERROR) + UNDERFLOW)  # type: ignore[no-any-return]


@helper
def _take_up(block: Tracked, targets: Targets, slots: Array, row: int) -> tuple[int, int]:
    """Move bounds from `row` on, until the slots are full of rows that may change cluster. Say how far it came."""
    parts, count = block.lowers.shape[1] // SINGLE_WIDTH, np.uint64(0)
    while row < len(block.labels) and count < len(slots):
        upper = (block.uppers[row] + targets.drifts[block.labels[row]]) * (1 + 2.0**-50)
        block.uppers[row], reached = upper, 0
        for part in range(parts):
            lowers = (read(block.lowers, row * parts + part) - read(targets.group_drifts, part)) * (1 - 2.0**-22)
            write(block.lowers, row * parts + part, lowers)
            reached |= at_most(lowers, upper * (1 + SINGLE_ERROR))
        slots[count].row = row
        row, count = row + 1, count + np.uint64(reached != 0)
    return row, int64(count)


@helper
def _tighten(block: Tracked, targets: Targets, slots: Array, best: Array) -> None:
    """Measure each row against its own centre, and see which groups it still has to visit."""
    parts = block.lowers.shape[1] // SINGLE_WIDTH
    for number in range(len(slots)):
        slot = slots[number]
        row, label = slot.row, block.labels[slot.row]
        fetch(block.rows, slots[min(number + 4, len(slots) - 1)].row)
        slot.lower, upper = _bounds(block.rows, row, targets, np.uint64(label)) if label >= 0 else (np.inf, np.inf)
        block.uppers[row], reached = upper, 0
        for part in range(parts):
            lowers = read(block.lowers, int64(row) * parts + part)
            reached |= at_most(lowers, upper * (1 + SINGLE_ERROR)) << part * SINGLE_WIDTH
            write(best, number * parts + part, every(float32(np.inf)))
        facts = block.facts[row]
        radius, loss = facts[RADIUS] * targets.per_unit, facts[LOSS]
        slot.reached, slot.square, slot.blur = reached, radius * radius, radius * radius * 2.0**-26 + UNDERFLOW
        slot.of_length = -2 * radius * (loss + (1 + loss) * targets.loss + 4 * SINGLE_ERROR)
        slot.of_slope, slot.limit = -2 * radius * facts[STEP], min(_limit(slot, upper), float32(_GREATEST))


@inlined
def _scores(dots: Array, terms: Array, member: int, part: int, of_length: float, of_slope: float) -> Lanes:
    """Sixteen centres' scores for one of a tile's rows."""
    products = read(dots, (part // _PARTS * GROUP + member) * _PARTS + part % _PARTS) * read(terms, 3 * part + SLOPE)
    base = multiply_add(read(terms, 3 * part + LENGTH), of_length, read(terms, 3 * part + SQUARE))
    return multiply_add(products, of_slope, base)


@helper
def _visit(block: Tracked, targets: Targets, desk: Desk, slots: int, group: int) -> int:
    """Score a group's centres for its visitors. List the seats of those that one is near enough to, and count them."""
    rows, numbers, count, listed = desk.visitors[0], desk.visitors[1], np.uint64(0), np.uint64(0)
    for number in range(slots):
        rows[count], numbers[count] = desk.slots[number].row, number
        count += np.uint64(desk.slots[number].reached >> group & 1)
    for seat in range(GROUP):
        rows[count + np.uint64(seat)], numbers[count + np.uint64(seat)] = rows[0], numbers[0]
    first, stop = group * targets.group_panels, min((group + 1) * targets.group_panels, len(targets.codes))
    terms = targets.terms[first * _PARTS : stop * _PARTS]
    for tile in range((int64(count) + GROUP - 1) // GROUP):
        dots = desk.dots[tile]
        all_dots(targets.codes, block.codes, rows, dots, tile * GROUP, first, stop)
        for member in range(GROUP):
            slot, lowest = desk.slots[numbers[tile * GROUP + member]], every(float32(np.inf))
            for part in range(len(terms)):
                lowest = smaller(_scores(dots, terms, member, part, slot.of_length, slot.of_slope), lowest)
            desk.leading[tile * GROUP + member] = least(lowest)
    wide, column = float32(2 + 8 * SINGLE_ERROR) * targets.group_lengths[group], np.uint64(group)
    for seat in range(count):
        slot, leading = desk.slots[numbers[seat]], desk.leading[seat]
        desk.best[numbers[seat], column], block.lowers[slot.row, column], desk.listed[listed] = leading, np.inf, seat
        listed += np.uint64(leading <= slot.limit)
        slot.limit = min(slot.limit, leading + wide * (wide * float32(SINGLE_ERROR) - slot.of_length) + slot.blur)
    return int64(listed)  # type: ignore[no-any-return]


@helper
def _is_nearer(rows: Rows, row: int, centres: Rows, pair: Array, point: Array, points: Array) -> bool:
    """Whether the first of a pair of centres is a row's own rather than the second, by the definition."""
    for column in range(centres.double.shape[1]):
        point[column] = rows.single[row, column] if len(rows.single) else rows.double[row, column]
    distances = measure(centres, pair, int64(0), point, boolean(False), points)
    return (lane(distances, 0), pair[0]) < (lane(distances, 1), pair[1])


@inlined
def _challenge(block: Tracked, targets: Targets, desk: Desk, slot: Any, centre: int) -> None:
    """The nearer of this centre and the row's own is its own now. The other's bound joins its group's."""
    row, label = slot.row, block.labels[slot.row]
    lower, upper = _bounds(block.rows, row, targets, np.uint64(centre))
    wins = upper < slot.lower or label < 0
    if not wins and lower <= block.uppers[row]:
        desk.pair[0], desk.pair[1] = centre, label
        wins = _is_nearer(block.rows, row, targets.rows, desk.pair, desk.point, desk.points)
    if wins:
        block.labels[row], block.uppers[row], slot.limit = centre, upper, min(slot.limit, _limit(slot, upper))
        centre, lower, slot.lower = label, slot.lower, lower
    group = np.uint64(targets.groups[centre])
    block.lowers[row, group] = min(block.lowers[row, group], float32(lower * (1 - SINGLE_ERROR) - UNDERFLOW))


@helper
def _contest(block: Tracked, targets: Targets, desk: Desk, listed: int, group: int) -> None:
    """Let each centre whose score is within a listed row's limit challenge for it."""
    start = group * targets.group_panels * PANEL
    width, terms = (
        min(targets.group_panels * PANEL, len(targets.numbers) - start),
        targets.terms[start // SINGLE_WIDTH :],
    )
    for seat in desk.listed[:listed]:
        number, dots, lowest = desk.visitors[1, seat], desk.dots[seat // GROUP], every(float32(np.inf))
        slot = desk.slots[number]
        limit, label = slot.limit, block.labels[slot.row]
        own = targets.places[label] - start if label >= 0 else -1
        for first in range(0, width, 64):
            near = 0
            for part in range(min(width - first, 64) // SINGLE_WIDTH):
                score = _scores(dots, terms, seat % GROUP, first // SINGLE_WIDTH + part, slot.of_length, slot.of_slope)
                near |= at_most(score, limit) << part * SINGLE_WIDTH
                lowest = smaller(if_less(limit, score, score, np.inf), lowest)
            near &= ~(int64(np.uint64(own - first) < 64) << (own & 63))
            while near:
                _challenge(block, targets, desk, slot, targets.numbers[np.uint64(start + first + lowest_bit(near))])
                near &= near - 1
        desk.best[number, np.uint64(group)] = least(lowest)


@helper
def _put_down(lowers: Array, slots: Array, best: Array) -> None:
    parts = lowers.shape[1] // SINGLE_WIDTH
    for number in range(len(slots)):
        square, first = slots[number].square * (1 - SINGLE_ERROR) - UNDERFLOW, int64(slots[number].row) * parts
        for part in range(parts):
            scored = root(larger(read(best, number * parts + part) + square, 0.0)) * (1 - SINGLE_ERROR)
            write(lowers, first + part, smaller(scored, read(lowers, first + part)))


@kernel
def assign(block: Tracked, targets: Targets, desk: Desk) -> None:
    """Bring the block's labels and bounds up to date. Of equally near centres, the first is a row's own."""
    row = int64(0)
    while row < len(block.labels):
        row, slots = _take_up(block, targets, desk.slots, row)
        _tighten(block, targets, desk.slots[:slots], desk.best)
        for group in range(len(targets.group_lengths)):
            _contest(block, targets, desk, _visit(block, targets, desk, slots, group), group)
        _put_down(block.lowers, desk.slots[:slots], desk.best)
