"""The filter: scan packed rows, and discard those that are proven too far.

Take a query q, a row x, the centre c of the row's cell, Q = |q - c|, and the outer radius R of the row's
block. With u = (q - c) / Q and v = (x - c) / R, neither longer than 1, the key (see `collect`) is

    Q^2 + R^2 |v|^2 - 2 Q R u.v        for Euclidean, and for cosine on the unit vectors;
    -q.c - Q R u.v                     for inner product, where the query is not centred: Q = |q|, u = q / Q.

Either is `base + scale * (alpha |v|^2 - beta u.v)` with alpha + beta = 1.

Rounding gives u = u' + e and v = v' + f, where u'.v' is an exact integer times two steps, and |e| and |f|
are at most the losses. As u.v - u'.v' = e.v + u'.f, Cauchy-Schwarz bounds it by |e| + (1 + |e|) |f|. So with

    score = alpha |v|^2 - beta (u'.v' + (1 + |e|) |f|),         which the tile computes (less a cutoff),

the key lies between `base + scale * (score - beta |e|)` and that plus `2 scale beta (|e| + (1 + |e|) |f|)`.

Floating point adds two errors, and both bounds are moved outwards by each.

* Float32, in the tile. No loss exceeds 1, so |u'.v'| <= 4 and a score is below 8; the cutoff is clipped to
  8 as well. Narrowing the three facts, the three weights, the cutoff and the dot product, and seven operations,
  make 15 roundings, each of which moves the result by at most 16 * 2^-24. `SINGLE_ERROR`, in units of
  `scale`, allows 16. The spare one covers underflow, which does not depend on the size of the data, and the
  float64 errors in u, v and the losses.
* Float64. The defined distance, the centring, Q^2, the row's radius, `base` and the limit are each within
  (columns + 4) * 2^-53 of true, relative to (Q + R)^2, or to Q (|c| + R) for inner product.
  `_nearest_key` allows eight such errors, and `UNDERFLOW` for squares that vanish and for `SHORTEST`.

A scan that is given `probes` proves nothing: it visits only those cells, takes the losses for 0, and answers with
the keys that this estimates. One that is given no rows to verify with lists all that may be within the radii.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import boolean, int64

from nearkin.kernels.answers import Answers, accept, is_allowed
from nearkin.kernels.codes import COSINE, EUCLIDEAN, INNER_PRODUCT
from nearkin.kernels.collect import (
    Collector,
    accept_twins,
    conclude,
    first_allowed,
    key_of,
    offer,
    start_collecting,
    verify,
)
from nearkin.kernels.distances import Rows, load, load_queries, room_for_points
from nearkin.kernels.instructions import GROUP, PANEL, RUN
from nearkin.kernels.ir import lowest_bit
from nearkin.kernels.jit import Array, aligned, any_order, helper, inlined, kernel, pasted
from nearkin.kernels.lanes import WIDTH, lane, padded, read
from nearkin.kernels.packing import SHORTEST, Packed
from nearkin.kernels.rounding import round_to_words, shrink, write_query
from nearkin.kernels.screen import squared_gap
from nearkin.kernels.tile import CUTOFF, LOSS, SEATS, SQUARE, STEP, next_for_group, next_for_one, passing_rows

SINGLE_ERROR = 2.0**-16
UNDERFLOW = 2.0**-840

_VIEW = np.dtype(
    [
        *[(name, np.float64) for name in ("radius", "base", "offset", "step", "loss")],  # a query, seen from a cell
        *[(name, np.float64) for name in ("floor", "scale", "per_scale", "width", "width_per_loss")],  # and a block
    ]
)


class Scratch(NamedTuple):
    views: Array  # _VIEW (queries,)
    codes: Array  # int32 (queries, words + runs), see `write_query`
    guests: Array  # int32 (queries,): those that the present cell may hold an answer for
    visitors: Array  # int64 (queries,): those that the present block may hold an answer for
    terms: Array  # float32 (4, queries + SEATS): by seat among the visitors
    dots: Array  # int32 (GROUP + 1, PANEL)
    excesses: Array  # float32 (PANEL,)
    zeros: Array  # float64 (padded columns,)
    per_radius: Array  # float64 (1, 8)
    rounded: Array  # int32 (words, 8)
    points: Array  # see `distances.load`
    links: Array  # int32 (2 * cells + probes,), or empty: each visit's first probe, then each probe's next

    @staticmethod
    def for_batch(queries: int, columns: int, links: int) -> "Scratch":
        words = -(-columns // 4)
        return Scratch(
            np.empty(queries, _VIEW),
            np.empty((queries, words + -(-words // RUN)), np.int32),
            np.empty(queries, np.int32),
            np.empty(queries, np.int64),
            np.zeros((4, queries + SEATS), np.float32),
            aligned((GROUP + 1, PANEL), np.int32),
            aligned((PANEL,), np.float32),
            np.zeros(padded(columns)),
            np.ones((1, WIDTH)),
            np.empty((words, WIDTH), np.int32),
            room_for_points(columns),
            np.empty(links, np.int32),
        )


@any_order
def _dot(point: Array, other: Array) -> float:
    total = 0.0
    for column in range(len(point)):
        total += point[column] * other[column]
    return total


@inlined
def _nearest_key(view: Any, ring: Any, metric: int, columns: int) -> tuple[float, float]:
    """A key that no row between two radii can be under, before and after allowing for the float64 error."""
    if metric == INNER_PRODUCT:
        nearest, size = view.base - view.radius * ring.outer, view.radius * (view.offset + ring.outer)
    else:
        gap = max(max(view.radius - ring.outer, ring.inner - view.radius), 0.0)  # the triangle inequality
        nearest, size = gap * gap, (view.radius + ring.outer) * (view.radius + ring.outer)
    error = size * ((columns + 4) * 2.0**-50) + UNDERFLOW
    return nearest - error, error


@inlined
def _cutoff(limit: float, view: Any) -> float:
    """The score at which a lower bound reaches the limit."""
    return float(min(max((limit - view.floor) * view.per_scale, -8.0), 8.0))


@helper
def _link(probes: Array, cells: int, links: Array) -> None:
    for visit in range(2 * cells):
        links[visit] = -1
    for query in range(len(probes) - 1, -1, -1):
        for rank in range(probes.shape[1]):
            if probes[query, rank] >= 0:
                visit, probe = probes[query, rank] + cells * (rank > 0), query * probes.shape[1] + rank
                links[2 * cells + probe], links[visit] = links[visit], probe


@helper
def _callers(probes: Array, cells: int, visit: int, scratch: Scratch) -> int:
    """List the queries that make a visit, and count them. Each cell has two: for those at home there, then the rest."""
    count = 0
    if len(scratch.links):
        probe = scratch.links[visit]
        while probe >= 0:
            scratch.guests[count] = np.uint32(probe) // np.uint32(probes.shape[1])
            probe, count = scratch.links[2 * cells + probe], count + 1
        return count
    for query in range(len(probes)):
        scratch.guests[count] = query
        count += (probes[query, 0] == visit % cells) == (visit < cells)
    return count


@helper
def _invite(found: Collector, scratch: Scratch, metric: int, callers: int, ring: Any, centre: Array) -> int:
    """Keep the callers that could have an answer in a cell, and count them."""
    origin = scratch.zeros if metric == INNER_PRODUCT else centre
    offset = np.sqrt(squared_gap(centre, origin)) + SHORTEST
    guests = 0
    for query in scratch.guests[:callers]:
        view, point = scratch.views[query], found.queries[query]
        square = squared_gap(point, origin)
        view.radius, view.offset = np.sqrt(square) + SHORTEST, offset
        view.base = -_dot(point, centre) if metric == INNER_PRODUCT else square
        scratch.guests[guests] = query
        guests += _nearest_key(view, ring, metric, len(centre))[0] <= found.progress[query].limit
    return guests


@pasted
def _round_guests(loaded: Rows, scratch: Scratch, guests: int, origin: Array) -> None:
    queue, points = scratch.guests[:guests], scratch.points
    for first in range(0, guests, WIDTH):
        for row in range(WIDTH):
            scratch.per_radius[0, row] = 1 / scratch.views[queue[min(first + row, guests - 1)]].radius
        load(loaded, queue, first, points)
        steps = shrink(points, origin, read(scratch.per_radius, 0), boolean(True))
        losses = round_to_words(points, steps, len(scratch.rounded), scratch.rounded, int64(0), int64(1))
        for row in range(min(WIDTH, guests - first)):
            view = scratch.views[queue[first + row]]
            view.step, view.loss = lane(steps, row), lane(losses, row)
            write_query(scratch.rounded, row, scratch.codes[queue[first + row]])


@helper
def _admit(progress: Array, scratch: Scratch, guests: int, metric: int, block: Any) -> int:
    """Seat the guests that could have an answer in a block, with their terms. Count them."""
    terms, seat, caution = scratch.terms, 0, 0.0 if len(scratch.links) else 1.0
    for guest in range(guests):
        query = scratch.guests[guest]
        view, limit = scratch.views[query], progress[query].limit
        nearest, error = _nearest_key(view, block, metric, len(scratch.zeros))
        if nearest > limit:
            continue
        alpha = 0.0 if metric == INNER_PRODUCT else block.outer * block.outer
        beta = view.radius * block.outer * (1 if metric == INNER_PRODUCT else 2)
        view.scale = alpha + beta
        view.per_scale = 1 / view.scale
        slack = (beta * view.loss + view.scale * SINGLE_ERROR + error) * caution
        view.floor, view.width, view.width_per_loss = view.base - slack, 2 * slack, 2 * beta * (1 + view.loss)
        terms[STEP, seat] = -beta * view.per_scale * view.step
        terms[LOSS, seat] = -beta * view.per_scale * (1 + view.loss) * caution
        terms[SQUARE, seat] = alpha * view.per_scale
        terms[CUTOFF, seat] = _cutoff(limit, view)
        scratch.visitors[seat] = query
        seat += 1
    return seat


@pasted
def _sweep(
    packed: Packed, rows: Rows, found: Collector, answers: Answers, scratch: Scratch, seats: int, block: Any
) -> None:
    """Test a block's panels for every visitor, and offer it the rows that pass."""
    codes, facts, visitors, terms = packed.codes, packed.facts, scratch.visitors, scratch.terms
    dots, excesses = scratch.dots, scratch.excesses
    start, first, stop = 0, block.first, block.stop
    while start < seats:
        is_group = start + GROUP <= seats
        if is_group:
            outcome = next_for_group(codes, facts, scratch.codes, visitors, terms, dots, start, first, stop)
        else:
            outcome = next_for_one(codes, facts, scratch.codes, visitors, terms, dots, start, first, stop)
        panel, members = np.uint64(outcome >> SEATS), outcome & (1 << SEATS) - 1
        while members:
            member = np.uint64(lowest_bit(members))
            members &= members - 1
            seat = np.uint64(start) + member
            query = visitors[seat]
            view, loss, cutoff = scratch.views[query], facts[panel, LOSS], terms[CUTOFF, seat]
            slope, intercept = terms[STEP, seat] * facts[panel, STEP], terms[LOSS, seat] * loss - cutoff
            passed = passing_rows(dots[member], packed.squares[panel], slope, terms[SQUARE, seat], intercept, excesses)
            while passed:
                row = np.uint64(lowest_bit(passed))
                passed &= passed - 1
                position = first_allowed(answers, packed.next_twin, int64(packed.positions[panel, row]))
                lower = view.floor + view.scale * (np.float64(excesses[row]) + cutoff)
                if len(scratch.links):
                    accept_twins(answers, packed.next_twin, query, lower, position)
                    found.progress[query].limit = answers.distances[query, 0]
                elif len(rows.single) + len(rows.double) == 0:
                    accept_twins(answers, packed.next_twin, query, 0.0, position)
                elif position >= 0 and offer(
                    found, query, position, lower, lower + view.width + view.width_per_loss * loss
                ):
                    verify(found, answers, rows, packed.next_twin, query, found.waiting.shape[1] // 2, scratch.points)
            terms[CUTOFF, seat] = _cutoff(found.progress[query].limit, view)
        first = int64(panel) + 1
        if first >= stop:
            start, first = start + (GROUP if is_group else 1), block.first


@pasted
def _begin(rows: Rows, found: Collector, answers: Answers, ceilings: Array, is_first_part: bool) -> None:
    start_collecting(found, answers, rows.metric)
    for query in range(len(ceilings)):
        found.progress[query].limit = key_of(ceilings[query], rows.metric)
    for query in range(len(found.queries)):
        if found.are_zero[query] and rows.metric != EUCLIDEAN and len(answers.radii) == 0:
            found.progress[query].limit = -np.inf  # every row is equally far, so the first k are the answer
            for position in range(max(len(rows.single), len(rows.double)) if is_first_part else 0):
                if is_allowed(answers, position) and not accept(
                    answers, query, 1.0 if rows.metric == COSINE else 0.0, position
                ):
                    break


@kernel
def scan(
    packed: Packed,
    rows: Rows,
    queries: Rows,
    loaded: Rows,
    probes: Array,
    ceilings: Array,
    found: Collector,
    answers: Answers,
    scratch: Scratch,
    part: int,
    parts: int,
) -> None:
    """Answer `queries` from every `parts`-th block, beginning with block `part`.

    Each tries its home cell, `probes[query, 0]`, first. Then it tries every other cell or, if the scratch space has
    `links`, its other probes that are not -1. `loaded` is a view of `found.queries`. Rows beyond a query's ceiling,
    if there are `ceilings`, may be left out.
    """
    load_queries(queries, scratch.guests, scratch.points, found.queries, found.are_zero)
    _begin(rows, found, answers, ceilings, part == 0)
    cells = len(packed.cells)
    if len(scratch.links):
        _link(probes, cells, scratch.links)
    for visit in range(2 * cells):
        callers = _callers(probes, cells, visit, scratch)
        if not callers:
            continue
        ring, centre = packed.cells[visit % cells], packed.centres[visit % cells]
        guests = _invite(found, scratch, rows.metric, callers, ring, centre)
        _round_guests(loaded, scratch, guests, scratch.zeros if rows.metric == INNER_PRODUCT else centre)
        for number in range(ring.first, ring.stop if guests else 0):
            if number % parts == part:
                block = packed.blocks[number]
                _sweep(
                    packed,
                    rows,
                    found,
                    answers,
                    scratch,
                    _admit(found.progress, scratch, guests, rows.metric, block),
                    block,
                )
    conclude(found, answers, rows, packed.next_twin, scratch.points)
