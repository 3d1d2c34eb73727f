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

from typing import NamedTuple

import numpy as np
from numba import boolean, float32, int64

from nearkin.kernels.distances import Rows, load, measure, room_for_points
from nearkin.kernels.instructions import GROUP, PANEL
from nearkin.kernels.ir import lowest_bit
from nearkin.kernels.jit import Array, aligned, helper, inlined, kernel
from nearkin.kernels.lanes import (
    SINGLE_WIDTH,
    WIDTH,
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
from nearkin.kernels.screen import row_gap, screen
from nearkin.kernels.tile import all_dots

SINGLE_ERROR = 2.0**-20
UNDERFLOW = 2.0**-100
RADIUS, STEP, LOSS = range(3)  # what rounding says of a vector
SQUARE, LENGTH, SLOPE = range(3)  # a centre's terms: C^2, C, and C times its step
_PARTS = PANEL // SINGLE_WIDTH


class Tracked(NamedTuple):
    """A block of rows, and what is known of them between rounds."""

    rows: Rows
    codes: Array  # int32 (rows, words + runs), see `write_query`
    facts: Array  # float64 (rows, 3)
    labels: Array  # int32 (rows,)
    uppers: Array  # float64 (rows,)
    lowers: Array  # float32 (rows, groups padded to 16); infinite in the padding


class Targets(NamedTuple):
    """One round's centres. A centre's *place* is its lane, counted through all the panels."""

    rows: Rows  # float64 (centres, columns)
    codes: Array  # int32 (panels, words, PANEL)
    terms: Array  # float32 (3, places); the square is infinite where there is no centre
    loss: float
    numbers: Array  # int32 (places,): the centre in each place
    groups: Array  # int32 (centres,)
    group_panels: int
    single: Array  # float32 (centres, columns), times `per_unit`; or with no columns, if the rows are float64
    double: Array  # and the reverse
    doubts: Array  # float64 (centres,): how far narrowing moved each
    drifts: Array  # float64 (centres,): how far each has moved since the last round
    group_drifts: Array  # float32 (groups padded to 16,)
    per_unit: float


class Desk(NamedTuple):
    """Scratch space for the rows that are in hand, each in a *slot*."""

    rows: Array  # int64 (slots,)
    weights: Array  # float32 (slots, 2): of a centre's length, and of its slope times the dot product
    visitors: Array  # int64 (groups, 2, slots + GROUP): the rows that visit each group, and their slots
    counts: Array  # int64 (groups,)
    dots: Array  # int32 (a group's panels, GROUP, PANEL)
    scores: Array  # float32 (groups, slots, a group's places)
    best: Array  # float32 (slots, groups padded to 16): each group's least score; infinite if it was not visited
    rivals: Array  # int32 (centres,)
    rival_lowers: Array  # float64 (centres,)
    finalists: Array  # int32 (centres,)
    point: Array  # float64 (padded columns,)
    points: Array

    @staticmethod
    def of(targets: Targets, slots: int) -> "Desk":
        (count, columns), groups = targets.rows.double.shape, len(targets.codes) // targets.group_panels
        points = room_for_points(columns)
        return Desk(
            np.empty(slots, np.int64),
            np.empty((slots, 2), np.float32),
            np.empty((groups, 2, slots + GROUP), np.int64),
            np.empty(groups, np.int64),
            aligned((targets.group_panels, GROUP, PANEL), np.int32),
            aligned((groups, slots, targets.group_panels * PANEL), np.float32, np.empty),
            aligned((slots, len(targets.group_drifts)), np.float32, np.empty),
            np.empty(count, np.int32),
            np.empty(count),
            np.empty(count, np.int32),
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
                codes[first // PANEL * words + word, first % PANEL + row] = rounded[word, row] + 0x80808080


@inlined
def _take_up(block: Tracked, targets: Targets, desk: Desk, row: int, slot: int) -> bool:
    """Move a row's bounds. If another centre may now be nearer, put it in the slot and say so."""
    label, parts = np.uint64(block.labels[row]), block.lowers.shape[1] // SINGLE_WIDTH
    block.uppers[row] = upper = (block.uppers[row] + targets.drifts[label]) * (1 + 2.0**-50)
    reached = 0
    for part in range(parts):
        lowers = (read(block.lowers, row * parts + part) - read(targets.group_drifts, part)) * (1 - 2.0**-22)
        write(block.lowers, row * parts + part, lowers)
        write(desk.best, slot * parts + part, every(float32(np.inf)))
        reached |= at_most(lowers, upper * (1 + SINGLE_ERROR)) << part * SINGLE_WIDTH
    if not reached:
        return False
    reached |= 1 << targets.groups[label]
    while reached:
        group = np.uint64(lowest_bit(reached))
        reached &= reached - 1
        seat = np.uint64(desk.counts[group])
        desk.visitors[group, 0, seat], desk.visitors[group, 1, seat] = row, slot
        desk.counts[group] += 1
    facts = block.facts[row]
    twice = 2 * facts[RADIUS] * targets.per_unit
    desk.weights[slot, 0] = -twice * (facts[LOSS] + (1 + facts[LOSS]) * targets.loss + 4 * SINGLE_ERROR)
    desk.weights[slot, 1], desk.rows[slot] = -twice * facts[STEP], row
    return True


@helper
def _visit(row_codes: Array, targets: Targets, desk: Desk, group: int) -> None:
    """Score a group's centres for each of its visitors."""
    count, rows, slots = desk.counts[group], desk.visitors[group, 0], desk.visitors[group, 1]
    first, parts = group * targets.group_panels, np.uint64(targets.group_panels * _PARTS)
    place, scores = first * PANEL, desk.scores[group]
    squares, lengths, slopes = targets.terms[SQUARE, place:], targets.terms[LENGTH, place:], targets.terms[SLOPE, place:]
    for seat in range(count, count + GROUP if count else 0):
        rows[seat] = rows[0]
    for start in range(0, count, GROUP):
        all_dots(targets.codes, row_codes, rows, desk.dots, start, first, first + targets.group_panels)
        for member in range(min(GROUP, count - start)):
            slot, lowest = np.uint64(slots[np.uint64(start + member)]), every(float32(np.inf))
            of_length, of_slope = desk.weights[slot, 0], desk.weights[slot, 1]
            for part in range(parts):
                dots = read(desk.dots, (part // _PARTS * GROUP + member) * _PARTS + part % _PARTS)
                base = multiply_add(read(lengths, part), of_length, read(squares, part))
                score = multiply_add(dots * read(slopes, part), of_slope, base)
                write(scores, slot * parts + part, score)
                lowest = smaller(score, lowest)
            desk.best[slot, np.uint64(group)] = least(lowest)


@inlined
def _groups_under(best: Array, limit: float) -> int:
    groups = 0
    for part in range(len(best) // SINGLE_WIDTH):
        groups |= at_most(read(best, part), limit) << part * SINGLE_WIDTH
    return groups


@inlined
def _shortlist(targets: Targets, desk: Desk, slot: int, square: float) -> tuple[int, float]:
    """List the centres that may be a row's nearest, and take them out of `best`. Return their count and top score."""
    best, width, lowest = desk.best[slot], desk.scores.shape[2], every(float32(np.inf))
    for part in range(len(best) // SINGLE_WIDTH):
        lowest = smaller(read(best, part), lowest)
    leading = least(lowest)
    group, place = np.uint64(lowest_bit(_groups_under(best, leading))), 0
    for part in range(width // SINGLE_WIDTH):
        found = at_most(read(desk.scores[group, slot], part), leading)
        place = max(place, part * SINGLE_WIDTH + lowest_bit(found) if found else 0)
    length = targets.terms[LENGTH, np.uint64(group * width + place)]
    slack = length * (4 * SINGLE_ERROR * length - 2 * desk.weights[slot, 0]) + square * 2.0**-26 + UNDERFLOW
    limit, count = float32(leading + slack * (1 + 4 * SINGLE_ERROR)), 0
    groups = _groups_under(best, limit)
    while groups:
        group, lowest = np.uint64(lowest_bit(groups)), every(float32(np.inf))
        groups &= groups - 1
        for first in range(0, width, 64):
            near = 0
            for part in range(min(width - first, 64) // SINGLE_WIDTH):
                scores = read(desk.scores[group, slot], first // SINGLE_WIDTH + part)
                near |= at_most(scores, limit) << part * SINGLE_WIDTH
                lowest = smaller(if_less(limit, scores, scores, np.inf), lowest)
            while near:
                desk.rivals[np.uint64(count)] = targets.numbers[np.uint64(group * width + first + lowest_bit(near))]
                near, count = near & near - 1, count + 1
        best[group] = min(least(lowest), float32(2.0**126))
    return count, limit


@helper
def _by_definition(rows: Rows, row: int, centres: Rows, finalists: Array, point: Array, points: Array) -> int:
    for column in range(centres.double.shape[1]):
        point[column] = rows.single[row, column] if len(rows.single) else rows.double[row, column]
    nearest, label = np.inf, len(centres.double)
    for first in range(0, len(finalists), WIDTH):
        distances = measure(centres, finalists, first, point, boolean(False), points)
        for number in range(min(WIDTH, len(finalists) - first)):
            distance, centre = lane(distances, number), finalists[first + number]
            if distance < nearest or (distance == nearest and centre < label):
                nearest, label = distance, centre
    return label


@inlined
def _contest(block: Tracked, targets: Targets, desk: Desk, row: int, count: int) -> None:
    """Choose between the shortlisted centres. The losers' bounds join their groups'."""
    upper, finalists = np.inf, 0
    for number in range(count):
        centre = np.uint64(desk.rivals[number])
        desk.rival_lowers[number], own_upper = screen(
            block.rows, row, targets.per_unit, targets.single[centre], targets.double[centre], targets.doubts[centre]
        )
        upper = min(upper, own_upper)
    for number in range(count):
        desk.finalists[np.uint64(finalists)] = desk.rivals[number]
        finalists += desk.rival_lowers[number] <= upper
    label = int64(desk.finalists[0])
    if finalists > 1:
        label = _by_definition(block.rows, row, targets.rows, desk.finalists[:finalists], desk.point, desk.points)
    block.labels[row], block.uppers[row] = label, min(upper, block.uppers[row])
    for number in range(count):
        centre = desk.rivals[number]
        group = np.uint64(targets.groups[np.uint64(centre)])
        lower = np.inf if centre == label else desk.rival_lowers[number] * (1 - SINGLE_ERROR) - UNDERFLOW
        block.lowers[row, group] = min(block.lowers[row, group], float32(lower))


@helper
def _settle(block: Tracked, targets: Targets, desk: Desk, slots: int) -> None:
    parts = block.lowers.shape[1] // SINGLE_WIDTH
    for slot in range(slots):
        row = np.uint64(desk.rows[slot])
        radius = block.facts[row, RADIUS] * targets.per_unit
        count, limit = _shortlist(targets, desk, slot, radius * radius)
        for part in range(parts):
            best, place = read(desk.best, slot * parts + part), int64(row) * parts + part
            lowers = root(larger(best + (radius * radius * (1 - SINGLE_ERROR) - UNDERFLOW), 0.0)) * (1 - SINGLE_ERROR)
            write(block.lowers, place, if_less(best, np.inf, lowers, read(block.lowers, place)))
        block.labels[row] = desk.rivals[0]
        block.uppers[row] = np.sqrt(max(radius * radius * (1 + SINGLE_ERROR) + limit, UNDERFLOW))
        if count > 1:
            _contest(block, targets, desk, row, count)


@kernel
def assign(block: Tracked, targets: Targets, desk: Desk) -> None:
    """Bring the block's labels and bounds up to date. Of equally near centres, the first is a row's own."""
    row = 0
    while row < len(block.labels):
        slots = 0
        for group in range(len(desk.counts)):
            desk.counts[group] = 0
        while row < len(block.labels) and slots < len(desk.rows):
            slots, row = slots + _take_up(block, targets, desk, row, slots), row + 1
        for group in range(len(desk.counts)):
            _visit(block.codes, targets, desk, group)
        _settle(block, targets, desk, slots)
