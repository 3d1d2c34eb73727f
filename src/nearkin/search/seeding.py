"""Where k-means starts: greedy k-means++, on all the rows if they are few and else on a sample that stands for them."""

from collections.abc import Callable

import numpy as np

from nearkin.data import InMemory, shares
from nearkin.features.items import Items, check_values, dense
from nearkin.features.sparse import Sparse
from nearkin.features.vectors import Matrix, squared_lengths
from nearkin.search.assigning import TINY, Assigner, typical_row
from nearkin.search.results import Array, Positions

ROWS_A_CENTRE = 24
FEWEST_ROWS = 4_096
MOST_PROPOSALS = 96  # candidates whose distances come from one matrix product

Squares = Callable[[Positions], Matrix]  # from some rows to all


def random_rows(items: Items, count: int, weights: Array | None, random: np.random.Generator) -> Matrix:
    """Different rows, if there are enough that have a weight."""
    is_short = count > (len(items) if weights is None else int(np.count_nonzero(weights)))
    chosen = random.choice(len(items), count, is_short, None if weights is None else weights / weights.sum())
    return _checked(items, chosen).astype(np.float64)


def plus_plus(items: Items, count: int, weights: Array | None, random: np.random.Generator) -> Matrix:
    """A plain sample would miss small, distant groups. So a first seeding says which rows the sample must favour."""
    size, trials = max(ROWS_A_CENTRE * count, FEWEST_ROWS), 2 + int(np.log(count))
    weights = np.ones(len(items)) if weights is None else weights
    if len(items) <= 2 * size:
        check_values(items)
        return dense(items[_greedy(items, weights, count, trials, random)]).astype(np.float64)
    chosen, shares_of_weight = _sample(weights, weights, size // 2, random)
    _check_sample(items, sample := items[chosen])
    rough = dense(sample[_greedy(sample, shares_of_weight, count, 1, random)]).astype(np.float64)
    placed = Assigner.of(items, rough).assigned(rough).map(lambda block: (block.labels, block.squares(rough))).collect()
    labels, squares = map(np.concatenate, zip(*placed, strict=True))
    costs, sizes = weights * (squares / (squares.max() or 1)), np.bincount(labels, weights)
    needs = (
        costs / (costs.sum() or 1) + weights / weights.sum() + weights / np.where(sizes, sizes, 1)[labels] / (4 * count)
    )
    chosen, shares_of_weight = _sample(needs, weights, size, random)
    sample = items[chosen]
    return dense(sample[_greedy(sample, shares_of_weight, count, trials, random)]).astype(np.float64)


def _check_sample(items: Items, sample: Items) -> None:
    """A bad value in a sample is named by its row in the whole."""
    if (
        not np.abs(sample.values if isinstance(sample, Sparse) else sample.astype(np.float64, copy=False)).max(
            initial=0
        )
        < 1e149
    ):
        check_values(items)


def _checked(items: Items, chosen: Positions) -> Matrix:
    _check_sample(items, sample := items[chosen])
    return dense(sample)


def _sample(needs: Array, weights: Array, size: int, random: np.random.Generator) -> tuple[Positions, Array]:
    """About `size` rows, each with a chance in proportion to its need, and the weight that each stands for."""
    chances = np.minimum(needs * (size / needs.sum()), 1)
    chosen = np.flatnonzero(random.random(len(needs)) < chances)
    return chosen, weights[chosen] / chances[chosen]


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
