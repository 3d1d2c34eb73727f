"""Where k-means starts: greedy k-means++, on all the rows if they are few and else on a sample that stands for them."""

from collections.abc import Callable
from dataclasses import replace
from operator import add
from typing import NamedTuple

import numpy as np

from nearkin.data import Data, InMemory, shares
from nearkin.data.collection import draws
from nearkin.features.items import Items, check_values, dense
from nearkin.features.sparse import Sparse
from nearkin.features.vectors import Matrix, squared_lengths
from nearkin.search.assigning import TINY, typical_row
from nearkin.search.points import Points, Tracker
from nearkin.search.results import Array, Positions

ROWS_A_CENTRE = 24
FEWEST_ROWS = 4_096
MOST_PROPOSALS = 96  # candidates whose distances come from one matrix product

Squares = Callable[[Positions], Matrix]  # from some rows to all


class Bulk(NamedTuple):
    """How much there is to cluster."""

    rows: int
    weighed: int  # rows whose weight is not 0
    weight: float
    width: int

    @staticmethod
    def of(rows: Tracker) -> "Bulk":
        count, weights = len(rows.points), rows.points.weights
        weighed, weight = (count, count) if weights is None else (int(np.count_nonzero(weights)), weights.sum())
        return Bulk(count, weighed, weight, rows.points.items.shape[1])

    def merge(self, other: "Bulk") -> "Bulk":
        return Bulk(self.rows + other.rows, self.weighed + other.weighed, self.weight + other.weight, self.width)


Seeding = Callable[[Data[Tracker], Bulk, int, np.random.Generator], Matrix]


def seeded(seeding: Seeding, items: Items, count: int, weights: Array | None, random: np.random.Generator) -> Matrix:
    """For rows in memory."""
    rows = Tracker(Points(items, weights))
    return seeding(InMemory([rows]), Bulk.of(rows), count, random)


def random_rows(rows: Data[Tracker], bulk: Bulk, count: int, random: np.random.Generator) -> Matrix:
    """Different rows, if there are enough that have a weight."""
    chosen = drawn_rows(rows, count, random)
    return dense(chosen[np.arange(count) % len(chosen)]).astype(np.float64)


def drawn_rows(rows: Data[Tracker], count: int, random: np.random.Generator) -> Items:
    """At most this many, in order. Each row draws a time, sooner if it is heavier, and the soonest are taken."""
    seed = int(random.integers(2**62))

    def soonest(points: Points) -> Points:
        weighed = np.flatnonzero(points.masses)
        with np.errstate(over="ignore"):
            times = -np.log1p(-draws(points.places[weighed], seed)) / points.masses[weighed]
        chosen = weighed if len(weighed) <= count else np.sort(weighed[np.argpartition(times, count)[:count]])
        return points.standing_for(chosen, points.masses[chosen])

    return Points.join([rows.fold(lambda own: soonest(own.points), lambda *both: soonest(Points.join(both)))]).items


def plus_plus(rows: Data[Tracker], bulk: Bulk, count: int, random: np.random.Generator) -> Matrix:
    """A plain sample would miss small, distant groups. So a first seeding says which rows the sample must favour."""
    size, trials = max(ROWS_A_CENTRE * count, FEWEST_ROWS), 2 + int(np.log(count))
    if bulk.rows <= 2 * size:
        points = Points.join(rows.fold(lambda own: [replace(own.points, table=None)], add))
        check_values(points.items)
        return _seeds(points, count, trials, random)
    rough = _seeds(_sample(rows, lambda own: own.points.masses / bulk.weight, size // 2, random), count, 1, random)

    def costs(own: Tracker) -> tuple[Array, Array, Array]:
        (labels, squares), shares_of_weight = own.placed(rough, is_start=True), own.points.masses / bulk.weight
        return labels, shares_of_weight, shares_of_weight * squares

    def summed(own: Tracker) -> Array:
        labels, shares_of_weight, each = costs(own)
        return np.append(np.bincount(labels, shares_of_weight, count), each.sum())

    *_, cost = sums = rows.fold(summed, add)
    total = 1 + (cost > 0) + np.count_nonzero(sums[:-1]) / (4 * count)

    def needs(own: Tracker) -> Array:
        labels, shares_of_weight, each = costs(own)
        evenly = shares_of_weight / np.where(sums, sums, 1)[labels] / (4 * count)
        return (each / (cost or 1) + shares_of_weight + evenly) / total  # type: ignore[no-any-return]

    return _seeds(_sample(rows, needs, size, random), count, trials, random)


def _sample(rows: Data[Tracker], needs: Callable[[Tracker], Array], size: int, random: np.random.Generator) -> Points:
    """About `size` rows, with the weight that each stands for. The needs add up to 1, and give the rows' chances."""
    seed = int(random.integers(2**62))

    def of(own: Tracker) -> list[Points]:
        chances = np.minimum(needs(own) * size, 1)
        chosen = np.flatnonzero(draws(own.points.places, seed) < chances)
        return [own.points.standing_for(chosen, own.points.masses[chosen] / chances[chosen])]

    return Points.join(rows.fold(of, add))


def _seeds(points: Points, count: int, trials: int, random: np.random.Generator) -> Matrix:
    return dense(points.items[_greedy(points.items, points.masses, count, trials, random)]).astype(np.float64)


def _greedy(items: Items, weights: Array, count: int, trials: int, random: np.random.Generator) -> Positions:
    """Each seed is the best of a few rows drawn in proportion to their squared distance from the seeds so far.

    Many rows are drawn at once. One is then kept with the chance that its distance has kept since it was drawn,
    which gives what a fresh draw would.
    """
    squares_from, weights = _squares_among(items), (weights / weights.max()).astype(np.float32)
    seeds = list(_drawn(weights, 1, random))
    nearest = squares_from(np.array(seeds))[0]
    tried: list[Array] = []
    rows: list[int] = []
    while len(seeds) < count and (nearest * weights).any():
        wanted = min(MOST_PROPOSALS, (count - len(seeds)) * trials + 8, max(2**23 // len(items), 16))
        proposals = _drawn(nearest * weights, wanted, random)
        bars = nearest[proposals] * random.random(wanted)
        for row, bar, squares in zip(proposals.tolist(), bars.tolist(), squares_from(proposals), strict=True):
            if nearest[row] > bar and len(seeds) < count:
                tried.append(np.minimum(nearest, squares))
                rows.append(row)
            if len(rows) == trials:
                best = int(np.argmin([np.einsum("i,i->", one, weights) for one in tried])) if trials > 1 else 0
                seeds.append(rows[best])
                nearest, tried, rows = tried[best], [], []
    return np.concatenate([seeds, _drawn(weights, count - len(seeds), random)]).astype(np.int64)


def _drawn(shares_of_chance: Array, count: int, random: np.random.Generator) -> Positions:
    totals = np.cumsum(shares_of_chance, dtype=np.float64)
    return np.searchsorted(totals, random.random(count) * totals[-1], "right")  # type: ignore[no-any-return]


def _squares_among(items: Items) -> Squares:
    """Squared distances in some unit, by dot products. Those too small to tell from rounding are 0."""
    if isinstance(items, Sparse):
        matrix = items.to_scipy() / (np.abs(items.values).max(initial=0) or 1)
        by_column, lengths = matrix.T.tocsr(), matrix.multiply(matrix).sum(axis=1)
        return lambda rows: _from_dots((matrix[rows] @ by_column).toarray(), lengths[rows], lengths, 1e-12)
    points = items - typical_row(items)
    points /= np.abs(points).max() or 1
    if items.size <= TINY:
        lengths = squared_lengths(points)
        return lambda rows: _from_dots(np.einsum("ik,jk->ij", points[rows], points), lengths[rows], lengths, 1e-14)
    from nearkin.kernels import products

    narrow = (points * 2.0**40).astype(np.float32)
    panels, lengths = products.in_panels(narrow), squared_lengths(narrow).astype(np.float32)

    def squares_from(rows: Positions) -> Matrix:
        left = narrow[np.resize(rows, -(-len(rows) // products.ROWS) * products.ROWS)]

        def part(span: slice) -> Matrix:
            dots = np.empty((len(left), panels.shape[2] * (span.stop - span.start)), np.float32)
            products.multiply(left, panels[span], dots)
            theirs = lengths[panels.shape[2] * span.start : panels.shape[2] * span.stop]
            return _from_dots(dots[: len(rows), : len(theirs)], lengths[rows], theirs, 2e-6)

        parts: InMemory[slice] = InMemory(shares(len(panels), 128, 2**21 // left.size // 16))
        return np.hstack(parts.map(part).collect())

    return squares_from


def _from_dots(dots: Matrix, own: Array, theirs: Array, error: float) -> Matrix:
    dots *= -2
    dots += (own * (1 - error))[:, None]
    dots += theirs * (1 - error)
    return np.maximum(dots, 0, out=dots)
