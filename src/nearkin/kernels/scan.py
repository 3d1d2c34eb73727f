"""The filter: scan packed rows, and discard those that are proven too far.

Take a query q, a row x, the centre c of the row's cell, Q = |q - c|, and the outer radius R of the row's
block. With u = (q - c) / Q and v = (x - c) / R, neither longer than 1, the key (see `collect`) is

    Q^2 + R^2 |v|^2 - 2 Q R u.v        for Euclidean, and for cosine on the unit vectors;
    -q.c - Q R u.v                     for inner product, where the query is not centred: Q = |q|, u = q / Q.

Either is `base + scale * (alpha |v|^2 - beta u.v)` with alpha + beta = 1.

Rounding gives u = u' + e and v = v' + f, where u'.v' is an exact integer times two steps, and |e| and |f|
are at most the losses. As u.v - u'.v' = e.v + u'.f, Cauchy-Schwarz bounds it by |e| + (1 + |e|) |f|. So with

    score = alpha |v|^2 - beta (u'.v' + (1 + |e|) |f|),         which the tile computes,

the key lies between `base + scale * (score - beta |e|)` and that plus `2 scale beta (|e| + (1 + |e|) |f|)`.

Floating point adds two errors, and both bounds are moved outwards by each.

* Float32. No loss exceeds 1, so |u'.v'| <= 4 and every partial score is below 8. Narrowing u, v, the three
  facts, the three weights and the cutoff, the subtractions inside the two losses, and the tile's seven
  operations make under 32 roundings, each moving the score by at most 8 * 2^-24. That is `SINGLE_ERROR`, in
  units of `scale`. Underflow moves it by far less, whatever the size of the data, because u and v have none.
* Float64. The defined distance, the centring, Q^2, the row's radius, `base` and the limit are each within
  (columns + 4) * 2^-53 of true, relative to (Q + R)^2, or to Q (|c| + R) for inner product.
  `_double_error` allows eight such errors, and `UNDERFLOW` for squares that vanish and for `SHORTEST`.
"""

from typing import NamedTuple

import numpy as np
from numba import boolean, int64

from nearkin.kernels.collect import NOBODY, Collector, first_allowed, key_of, offer, sort_best, verify
from nearkin.kernels.distances import COSINE, EUCLIDEAN, INNER_PRODUCT, Four, Rows, load_query
from nearkin.kernels.instructions import GROUP, PANEL, RUN
from nearkin.kernels.jit import Array, any_order, helper, inlined, kernel
from nearkin.kernels.packing import SHORTEST, Packed
from nearkin.kernels.rounding import Rounding, round_offset, squared_gap, write_query
from nearkin.kernels.tile import CUTOFF, LOSS, SQUARE, STEP, lowest_bit, make_tile, passing_lanes

SINGLE_ERROR = 2.0**-16
UNDERFLOW = 2.0**-840

_VIEW = np.dtype(
    [
        *[(name, np.float64) for name in ("radius", "base", "step", "loss")],  # of a query, seen from a cell
        *[(name, np.float64) for name in ("floor", "scale", "per_scale", "width", "width_per_loss")],  # a block
    ]
)
_group_tile, _single_tile = make_tile(GROUP), make_tile(1)


class Scratch(NamedTuple):
    views: Array  # _VIEW (queries,)
    codes: Array  # int32 (queries, words + runs), see `write_query`
    guests: Array  # int64 (queries,): those that look into the present cell
    visitors: Array  # int64 (queries,): those that the present block may hold an answer for
    terms: Array  # float32 (queries, 4): by seat among the visitors
    scores: Array  # float32 (GROUP, PANEL)
    zeros: Array  # float64 (columns,)
    rounded: Rounding
    four: Four

    @staticmethod
    def for_batch(queries: int, columns: int) -> "Scratch":
        words = -(-columns // 4)
        return Scratch(
            np.empty(queries, _VIEW),
            np.empty((queries, words + -(-words // RUN)), np.int32),
            np.empty(queries, np.int64),
            np.empty(queries, np.int64),
            np.empty((queries, 4), np.float32),
            np.empty((GROUP, PANEL), np.float32),
            np.zeros(columns),
            Rounding.for_width(columns),
            Four.for_width(columns),
        )


@inlined
def _double_error(size: float, columns: int) -> float:
    return size * (columns + 4) * 2.0**-50 + UNDERFLOW


@any_order
def _dot(point: Array, other: Array) -> float:
    total = 0.0
    for column in range(len(point)):
        total += point[column] * other[column]
    return total


@inlined
def _cutoff(limit: float, floor: float, per_scale: float) -> float:
    """The greatest score whose lower bound is within the limit."""
    return min(max((limit - floor) * per_scale, -8.0), 8.0)


@helper
def _admit(
    found: Collector,
    scratch: Scratch,
    guests: int,
    metric: int,
    origin: Array,
    reach: float,
    inner: float,
    outer: float,
) -> int:
    """Seat the guests that could have an answer between two radii, with their terms. Return how many."""
    seat = 0
    for guest in range(guests):
        query = scratch.guests[guest]
        view, limit = scratch.views[query], found.progress[query].limit
        if metric == INNER_PRODUCT:
            alpha, beta = 0.0, view.radius * outer
            error = _double_error(view.radius * (reach + outer), len(origin))
            nearest = view.base - beta
        else:
            alpha, beta = outer * outer, 2 * view.radius * outer
            error = _double_error((view.radius + outer) * (view.radius + outer), len(origin))
            gap = max(max(view.radius - outer, inner - view.radius), 0.0)  # the triangle inequality
            nearest = gap * gap
        if nearest - error > limit:
            continue
        if view.step == 0:
            view.step, view.loss = round_offset(
                found.queries[query], origin, view.radius, boolean(True), scratch.rounded
            )
            write_query(scratch.rounded, (len(origin) + 3) // 4, scratch.codes[query])
        view.scale = alpha + beta
        view.per_scale = 1 / view.scale
        slack = beta * view.loss + view.scale * SINGLE_ERROR + error
        view.floor, view.width, view.width_per_loss = view.base - slack, 2 * slack, 2 * beta * (1 + view.loss)
        terms = scratch.terms[seat]
        terms[STEP] = -beta * view.per_scale * view.step
        terms[LOSS] = -beta * view.per_scale * (1 + view.loss)
        terms[SQUARE] = alpha * view.per_scale
        terms[CUTOFF] = _cutoff(limit, view.floor, view.per_scale)
        scratch.visitors[seat] = query
        seat += 1
    return seat


@helper
def _sweep(packed: Packed, rows: Rows, found: Collector, scratch: Scratch, seats: int, first: int, stop: int) -> None:
    """Score the panels from `first` to `stop` for every visitor, and offer it the rows that pass."""
    codes, facts, visitors, terms, scores = (
        packed.codes,
        packed.facts,
        scratch.visitors,
        scratch.terms,
        scratch.scores,
    )
    start = 0
    while start < seats:
        is_group = start + GROUP <= seats
        for panel in range(first, stop):
            if is_group:
                members = _group_tile(codes, facts, scratch.codes, visitors, terms, scores, panel, start)
            else:
                members = _single_tile(codes, facts, scratch.codes, visitors, terms, scores, panel, start)
            while members:
                member = lowest_bit(members)
                members &= members - 1
                seat = start + member
                query = visitors[seat]
                view = scratch.views[query]
                lanes = passing_lanes(scores, terms, member, seat)
                while lanes:
                    lane = lowest_bit(lanes)
                    lanes &= lanes - 1
                    position = first_allowed(found.allowed, packed.next_twin, int64(packed.positions[panel, lane]))
                    if position < 0:
                        continue
                    lower = view.floor + view.scale * scores[member, lane]
                    upper = lower + view.width + view.width_per_loss * facts[panel, LOSS, lane]
                    if offer(found, query, position, lower, upper):
                        verify(found, rows, packed.next_twin, query, found.waiting.shape[1] // 2, scratch.four)
                terms[seat, CUTOFF] = _cutoff(found.progress[query].limit, view.floor, view.per_scale)
        start += GROUP if is_group else 1


@helper
def _begin(queries: Rows, rows: Rows, found: Collector, four: Four, is_first_part: bool) -> None:
    for query in range(len(found.queries)):
        progress, distances, positions = found.progress[query], found.distances[query], found.positions[query]
        progress.is_zero = load_query(queries, query, four, found.queries[query])
        progress.waiting = 0
        progress.limit = key_of(found.radii[query], rows.metric) if len(found.radii) else np.inf
        for rank in range(found.uppers.shape[1]):
            found.uppers[query, rank] = np.inf
        for rank in range(len(distances)):
            distances[rank], positions[rank] = np.inf, NOBODY
        if progress.is_zero and rows.metric != EUCLIDEAN and len(distances):
            # Every row is equally far, so the first k are the answer. In falling order they are a heap.
            progress.limit = -np.inf
            rank = len(distances) if is_first_part else 0
            for position in range(max(len(rows.single), len(rows.double))):
                if rank == 0:
                    break
                if len(found.allowed) == 0 or found.allowed[position]:
                    rank -= 1
                    distances[rank], positions[rank] = (1.0 if rows.metric == COSINE else 0.0), position


@kernel
def scan(
    packed: Packed,
    rows: Rows,
    queries: Rows,
    homes: Array,
    found: Collector,
    scratch: Scratch,
    part: int,
    parts: int,
) -> None:
    """Answer `queries` from every `parts`-th block, beginning with block `part`. Each tries its home cell first."""
    _begin(queries, rows, found, scratch.four, part == 0)
    cells = len(packed.centres)
    for visit in range(2 * cells):
        cell = visit % cells
        centre = packed.centres[cell]
        origin = scratch.zeros if rows.metric == INNER_PRODUCT else centre
        guests = int64(0)
        for query in range(len(homes)):
            if (homes[query] == cell) == (visit < cells):
                view, point = scratch.views[query], found.queries[query]
                square = squared_gap(point, origin)
                view.radius = np.sqrt(square) + SHORTEST
                view.base = -_dot(point, centre) if rows.metric == INNER_PRODUCT else square
                view.step = 0  # not rounded until some block needs it
                scratch.guests[guests] = query
                guests += 1
        if guests == 0:
            continue
        reach = np.sqrt(squared_gap(centre, origin)) + SHORTEST
        for number in range(packed.cell_starts[cell], packed.cell_starts[cell + 1]):
            if number % parts == part:
                block = packed.blocks[number]
                seats = _admit(found, scratch, guests, rows.metric, origin, reach, block.inner, block.outer)
                _sweep(packed, rows, found, scratch, seats, block.first, block.stop)
    for query in range(len(homes)):
        verify(found, rows, packed.next_twin, query, int64(0), scratch.four)
        sort_best(found.distances[query], found.positions[query])
