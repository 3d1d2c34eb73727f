"""The compiled blocks of `assigning`, which carry their sums and bounds from one round to the next."""

import math

import numpy as np

from nearkin.features.vectors import Matrix, squared_lengths
from nearkin.kernels import assign
from nearkin.kernels.codes import EUCLIDEAN
from nearkin.kernels.distances import Rows, room_for_points
from nearkin.kernels.instructions import GROUP, PANEL, RUN
from nearkin.kernels.jit import aligned, read_only
from nearkin.kernels.lanes import SINGLE_WIDTH, WIDTH, padded
from nearkin.kernels.packing import SHORTEST
from nearkin.kernels.totals import WEIGHT, Centres, assign_directly, move, own_squares
from nearkin.search.assigning import Totals
from nearkin.search.results import Array

GROUP_WORK = 3_300  # multiplications that a row's visit to a group should take, to outweigh the bookkeeping

_NO_WEIGHTS = read_only(np.empty(0))


class _CompiledBlock:
    def __init__(self, rows: Matrix, weights: Array | None, origin: Array, kind: type[np.floating]) -> None:
        self.rows, self.weights, self.origin = np.ascontiguousarray(rows, kind), weights, origin
        self._rows = Rows.of(self.rows, EUCLIDEAN)
        self.labels, self._counted = np.zeros(len(rows), np.int32), np.full(len(rows), -1, np.int32)
        self._sums = self._tallies = np.empty((0, 0))

    def totals(self, count: int) -> Totals:
        """Only the rows that changed cluster are added and taken away."""
        if not len(self._sums):
            self._sums, self._tallies = np.zeros((count, len(self.origin))), np.zeros((count, 4))
        weights = _NO_WEIGHTS if self.weights is None else read_only(self.weights)
        moved = move(self._rows, weights, self._counted, self.labels, self._sums, self._tallies)
        return Totals(self._sums, self._tallies[:, WEIGHT], moved)

    def squares(self, centres: Matrix) -> Array:
        own_squares(self._rows, read_only(centres), self.labels, squares := np.empty(len(self.rows)))
        return squares


class DirectBlock(_CompiledBlock):
    """For a few narrow centres."""

    def __init__(self, rows: Matrix, weights: Array | None, origin: Array, kind: type[np.floating]) -> None:
        super().__init__(rows, weights, origin, kind)
        self._safe_until, self._scratch = (
            np.zeros(len(rows)),
            (np.empty(len(rows), np.int32), room_for_points(len(origin))),
        )

    def extent(self) -> Array:
        return self.squares(self.origin[None])

    def assign(self, centres: Centres) -> None:
        assign_directly(self._rows, centres, self._safe_until, self.labels, *self._scratch)


class Travels:
    """Adds up, for `DirectBlock`, how far the two centres that moved most in each round did."""

    def __init__(self, start: Matrix, origin: Array) -> None:
        self.last, self.origin, self.travel = start, origin, 0.0

    def targets(self, centres: Matrix) -> Centres:
        drift = sum(map(math.sqrt, sorted(squared_lengths(centres - self.last).tolist())[-2:]))
        self.last, self.travel = centres, (self.travel + drift + SHORTEST) * (1 + 2.0**-40)
        count, slopes = len(centres), np.zeros((padded(len(centres), 4), len(self.origin)))
        squares = squared_lengths(np.subtract(centres, self.origin, out=slopes[:count]))
        padding = np.full(len(slopes) - count, np.inf)
        facts = slopes * -2, np.concatenate([squares, padding]), float(squares.max()), self.travel
        return Centres(read_only(np.ascontiguousarray(centres)), self.origin, *facts)


def _rounded(rows: Rows, queue: Array, origin: Array, codes: Array, are_rows: bool) -> Array:
    points, facts = room_for_points(len(origin)), np.empty((len(queue), 3))
    wide = np.concatenate([origin, np.zeros(len(points) - len(origin))])
    words = np.empty((-(-len(origin) // 4), WIDTH), np.int32)
    assign.round_vectors(rows, queue, wide, are_rows, points, words, codes, facts)
    return facts


class BoundedBlock(_CompiledBlock):
    def __init__(self, rows: Matrix, weights: Array | None, origin: Array, kind: type[np.floating]) -> None:
        super().__init__(rows, weights, origin, kind)
        words = -(-len(origin) // 4)
        self._codes = np.empty((len(rows), words + -(-words // RUN)), np.int32)
        self._facts = _rounded(self._rows, np.arange(len(rows), dtype=np.int32), origin, self._codes, True)
        self._tracked: assign.Tracked | None = None

    def extent(self) -> Array:
        return np.square(self._facts[:, assign.RADIUS])

    def assign(self, centres: assign.Targets) -> None:
        if self._tracked is None:
            lowers = aligned((len(self.rows), len(centres.group_drifts)), np.float32)
            lowers[:, len(centres.group_lengths) :] = np.inf
            self.labels[:], uppers = -1, np.zeros(len(self.rows))
            self._tracked = assign.Tracked(self._rows, self._codes, self._facts, self.labels, uppers, lowers)
        slots = min(max(2**18 // (self.rows[0].nbytes + self._codes[0].nbytes), 32 * GROUP), 64 * GROUP)
        assign.assign(self._tracked, centres, assign.Desk.of(centres, slots))


class Rounds:
    """Packs each round's centres for `BoundedBlock`, with like ones in a group, and measures how far they moved."""

    def __init__(self, start: Matrix, origin: Array, widest_square: float, kind: type[np.floating]) -> None:
        (count, columns), self.origin, self.last, self.kind = start.shape, origin, start, kind
        panels, most_groups = -(-count // PANEL), min(padded(columns // 2 + 1, SINGLE_WIDTH), 48)
        groups = -(-panels // max(-(-panels // most_groups), round(GROUP_WORK / (PANEL * columns)), 1))
        self.group_panels = -(-panels // groups)
        self.size = self.group_panels * PANEL
        order = in_like_runs(start - origin, self.size)
        self.numbers = np.pad(order, (0, -count % PANEL), "edge").astype(np.int32)
        self.places = np.argsort(order).astype(np.int32)
        widest = math.sqrt(max(widest_square, squared_lengths(start - origin).max()))
        self.per_unit = 2.0 ** min(40 - math.frexp(widest)[1], 100 if kind is np.float32 else 380)

    def targets(self, centres: Matrix) -> assign.Targets:
        rows, columns = Rows.of(centres, EUCLIDEAN), centres.shape[1]
        codes = aligned((len(self.numbers) // PANEL, -(-columns // 4), PANEL), np.int32, np.empty)
        radii, steps, losses = _rounded(rows, self.numbers, self.origin, codes.reshape(-1, PANEL), False).T
        lengths = radii * self.per_unit
        terms = np.array([lengths * lengths * (1 - assign.SINGLE_ERROR), lengths, lengths * steps], np.float32)
        terms[assign.SQUARE, len(centres) :] = np.inf
        drifts = (np.sqrt(squared_lengths(centres - self.last)) + SHORTEST) * self.per_unit * (1 + assign.SINGLE_ERROR)
        starts = np.arange(0, len(self.numbers), self.size)
        group_drifts = np.zeros(padded(len(starts), SINGLE_WIDTH), np.float32)
        group_drifts[: len(starts)] = np.maximum.reduceat(drifts[self.numbers], starts)
        self.last = centres
        with np.errstate(over="ignore"):
            scaled = np.multiply(centres, self.per_unit, out=np.empty(centres.shape, self.kind))
            doubts = np.sqrt(squared_lengths(centres)) * (2.0**-23.9 * (self.kind is np.float32))
        single, double = (
            scaled if kind is self.kind else np.empty((len(centres), 0), kind) for kind in (np.float32, np.float64)
        )
        return assign.Targets(
            rows=rows,
            codes=codes,
            terms=np.ascontiguousarray(terms.reshape(3, -1, SINGLE_WIDTH).swapaxes(0, 1)),
            loss=losses.max(),
            numbers=self.numbers,
            places=self.places,
            groups=self.places // self.size,
            group_lengths=np.maximum.reduceat(terms[assign.LENGTH], starts),
            group_panels=self.group_panels,
            single=single,
            double=double,
            doubts=(doubts + SHORTEST) * self.per_unit,
            drifts=drifts,
            group_drifts=group_drifts,
            per_unit=self.per_unit,
        )


def in_like_runs(points: Matrix, size: int) -> Array:
    """An order in which each run of `size` points lies close together: halve them along their widest direction."""
    scaled = (points / (np.abs(points).max() or 1)).astype(np.float32)

    def ordered(numbers: Array) -> Array:
        if len(numbers) <= size:
            return numbers
        own = scaled[numbers]
        own -= own.mean(axis=0)
        along = np.einsum("ij,j->i", own, own[0])
        for _ in range(2):
            along = np.einsum("ij,j->i", own, np.einsum("ij,i->j", own, along / (np.abs(along).max() or 1)))
        numbers, half = numbers[np.argsort(along)], -(-len(numbers) // size) // 2 * size
        return np.concatenate([ordered(numbers[:half]), ordered(numbers[half:])])

    return ordered(np.arange(len(points)))
