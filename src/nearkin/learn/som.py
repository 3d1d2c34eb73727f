"""A self-organising map, by the batch rule: k-means in which each centre also listens to its neighbours on a grid."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from nearkin.data.progress import task
from nearkin.errors import InputError, whole_number
from nearkin.features.answering import at_any_size
from nearkin.features.encoding import Encoder
from nearkin.features.items import check_values
from nearkin.features.sparse import Sparse
from nearkin.features.vectors import Matrix, squared_lengths, unit_rows
from nearkin.learn.cluster_space import Clusterer, Space, squares_between
from nearkin.learn.exemplars import Exemplar, Exemplars
from nearkin.learn.explanation import Shares
from nearkin.learn.kmeans_model import KMeansModel, cluster_costs
from nearkin.learn.summarised import centres_of, nearest_points
from nearkin.search.assigning import Assigner, Totals
from nearkin.search.points import Points
from nearkin.search.results import Array

SAMPLE = 1_000  # rows that the principal plane is found from
FAINTEST = 1e-200  # of the weight; a node that hears less stays where it is

Shape = tuple[int, int]


@dataclass(frozen=True)
class SOM(Clusterer):
    """The settings of a map of `shape` nodes, down and across. Nodes are numbered row by row.

    The neighbourhood's standard deviation shrinks to `radius` nodes over the `epochs`. The other keywords are
    `KMeans`' `seed`, `metric`, `scale`, `columns`, `ignore`, `types`, `derive` and `vectoriser`.

    >>> model = SOM((1, 3)).fit([[0], [1], [5], [6], [10], [12]])
    >>> model.labels.tolist(), model.positions([[11]]).tolist()
    ([0, 0, 1, 1, 2, 2], [[0, 2]])
    """

    shape: Shape = (10, 10)
    epochs: int = field(default=30, kw_only=True)
    radius: float = field(default=0.7, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.shape, tuple | list | np.ndarray) or len(self.shape) != 2:
            raise InputError(f"shape is {self.shape!r}; give the nodes down and across, such as (10, 10).")
        object.__setattr__(self, "shape", tuple(whole_number("A side of shape", side) for side in self.shape))
        object.__setattr__(self, "epochs", whole_number("epochs", self.epochs, 0))
        if not isinstance(self.radius, Real) or not 1e-3 <= float(self.radius) < np.inf:
            raise InputError(f"radius is {self.radius!r}; give a number of nodes from 0.001 up.")

    def fit(self, data: Any, weights: Any = None) -> "SOMModel":
        """Lay the map over the rows. `weights` is a column's name, or one number a row."""
        space, points = Space.fit(self, self.metric, data, weights)
        centres = _on_principal_plane(points, self.shape, np.random.default_rng(self.seed))
        centres = unit_rows(centres) if space.on_sphere else centres
        rows = Assigner.of(points.items, centres, points.weights)
        with task("Mapping", self.epochs) as advance:
            for radius in np.geomspace(self.radius, max(max(self.shape) / 4, self.radius), self.epochs)[::-1]:
                totals = _totals(rows, centres)
                sums, masses = (_blurred(one, self.shape, radius) for one in (totals.sums, totals.weights))
                hears, centres = masses[:, 0] > FAINTEST * totals.weights.sum(), centres.copy()
                centres[hears] = centres_of(space, sums[hears], masses[hears, 0])
                advance()
        return _model(space, points, rows, self.shape, centres)


def _totals(rows: Assigner, centres: Matrix) -> Totals:
    return rows.assigned(centres).fold(lambda block: block.totals(len(centres)), Totals.merge)


def _grid(shape: Shape) -> Array:
    return np.indices(shape).reshape(2, -1).T


def _blurred(values: Array, shape: Shape, radius: float) -> Matrix:
    """Each node's sum of all the nodes' values, weighted by a Gaussian of the gap on the grid: one side at a time."""
    down, across = (np.exp(-0.5 * (np.subtract.outer(*[np.arange(side)] * 2) / radius) ** 2) for side in shape)
    columns = (down @ values.reshape(shape[0], -1)).reshape(*shape, -1)
    return (across @ columns).reshape(len(values), -1)  # type: ignore[no-any-return]


def _on_principal_plane(points: Points, shape: Shape, random: np.random.Generator) -> Matrix:
    """A grid out to a standard deviation each way. Found from distances, so that sparse rows need not be centred."""
    check_values(items := points.items)
    if len(items) > SAMPLE or points.weights is not None:
        chances = None if points.weights is None else points.weights / points.weights.sum()
        items = items[random.choice(len(items), SAMPLE, p=chances)]
    items = items if len(items) > 1 else items[np.zeros(2, int)]
    squares, count = squares_between(items, items), len(items)
    squares /= squares.max() or 1
    products = squares.mean(axis=0) + squares.mean(axis=1)[:, None] - squares - squares.mean()
    basis = random.normal(size=(count, min(count, 10)))
    for _ in range(10):  # subspace iteration
        basis = np.linalg.qr(products @ basis).Q
    scores = (basis @ np.linalg.eigh(basis.T @ products @ basis).eigenvectors[:, -2:]).T  # the widest is last
    scores *= np.sign(scores[(0, 1), np.abs(scores).argmax(axis=1)])[:, None]
    scores = (scores - scores.mean(axis=1, keepdims=True))[:: 1 if shape[1] >= shape[0] else -1] / np.sqrt(count)
    mixes = np.vstack([scores, np.full(count, 1 / count)])
    *axes, mean = mixes @ (items.to_scipy() if isinstance(items, Sparse) else items)
    last = np.array(shape) - 1
    return np.ascontiguousarray(mean + (2 * _grid(shape) - last) / np.maximum(last, 1) @ np.array(axes))


def _model(space: Space, points: Points, rows: Assigner, shape: Shape, centres: Matrix) -> "SOMModel":
    totals = _totals(rows, centres)
    means, nodes = centres.copy(), np.flatnonzero(totals.weights > 0)
    means[nodes] = centres_of(space, totals.sums[nodes], totals.weights[nodes])
    placed = rows.blocks.map(lambda block: (block.labels, block.squares(centres), block.squares(means))).collect()
    labels, squares, spreads = map(np.concatenate, zip(*placed, strict=True))
    labels, count = space.settled(points.items, labels.astype(np.int64)), len(nodes)
    own = np.searchsorted(nodes, labels).clip(max=count - 1)  # only a row with no weight can be at another node
    costs = cluster_costs(space.costs(spreads, means, labels), own, points.weights, count)
    facts = np.bincount(own, minlength=count), totals.weights[nodes], costs
    summary = KMeansModel(space, means[nodes], own, *facts, 0, True, Exemplars.of(points, own, spreads, count))
    error = float(np.average(_distances(space, squares), weights=points.weights))
    return SOMModel(shape, centres, labels, error, _topographic_error(points, shape, centres), nodes, summary)


def _distances(space: Space, squares: Array) -> Array:
    return squares / 2 if space.on_sphere else np.sqrt(squares)


def _topographic_error(points: Points, shape: Shape, centres: Matrix) -> float:
    places = _grid(shape)[nearest_points(points.items, centres, min(len(centres), 2))]
    return float(np.average(np.ptp(places, axis=1).max(axis=1) > 1, weights=points.weights))


@dataclass(frozen=True, eq=False, repr=False)
class SOMModel:
    shape: Shape
    centers: Matrix  # one for each node, in the encoder's features; unit vectors under cosine
    labels: Array  # the node of each training row
    quantisation_error: float  # the mean distance from a training row to its node
    topographic_error: float  # the share of them whose two nearest nodes do not touch, even at a corner
    occupied: Array  # the nodes that have rows
    summary: KMeansModel  # of those nodes' rows

    def __post_init__(self) -> None:
        for array in (self.centers, self.labels, self.occupied):
            array.flags.writeable = False

    def __repr__(self) -> str:
        return f"SOMModel(shape={self.shape}, metric={self.metric!r}, quantisation_error={self.quantisation_error:.6g})"

    @property
    def encoder(self) -> Encoder:
        return self.summary.encoder

    @property
    def metric(self) -> str:
        return self.summary.metric

    @property
    def sizes(self) -> Array:
        return np.bincount(self.labels, minlength=len(self.centers))

    @property
    def grid(self) -> Array:
        """Each node's row and column."""
        return _grid(self.shape)

    @property
    def u_matrix(self) -> Matrix:
        """Each node's mean distance from those above, below and beside it. Ridges part the groups in the data."""
        sums, counts, numbers = np.zeros(self.shape), np.zeros(self.shape), np.arange(len(self.centers))
        numbers = numbers.reshape(self.shape)
        for one, other in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
            squares = squared_lengths(self.centers[numbers[one].ravel()] - self.centers[numbers[other].ravel()])
            for side in (one, other):
                sums[side] += _distances(self.summary.space, squares).reshape(sums[side].shape)
                counts[side] += 1
        return sums / np.maximum(counts, 1)

    @at_any_size
    def predict(self, data: Any) -> Array:
        """The number of each row's nearest node."""
        return self.summary.space.labels(self.summary.space.items(data), self.centers)

    def positions(self, data: Any) -> Array:
        """The row and column of each row's nearest node."""
        return self.grid[self.predict(data)]

    def nearest(self) -> list[list[Exemplar]]:
        """For each node, up to five of its training rows, the nearest to their mean first."""
        found = dict(zip(self.occupied.tolist(), self.summary.nearest(), strict=True))
        return [found.get(node, []) for node in range(len(self.centers))]

    def telling(self, most: int = 8) -> list[Shares]:
        """For each node, the terms or columns that set its rows apart."""
        found = dict(zip(self.occupied.tolist(), self.summary.telling(most), strict=True))
        return [found.get(node, ()) for node in range(len(self.centers))]
