"""The space that centres lie in: how data becomes points there, and how far points are from centres."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

import numpy as np

from nearkin.data import Data, InMemory
from nearkin.data.collection import Part, is_large
from nearkin.errors import InputError, unfitted, whole_number
from nearkin.features.encoding import AsObjects, Encoder, Encoding, Vectorised
from nearkin.features.items import Items, check_values, dense
from nearkin.features.rows import as_collection, as_rows
from nearkin.features.sparse import Sparse
from nearkin.features.tables import is_table
from nearkin.features.targets import checked_weights, column_or_values
from nearkin.features.vectors import Matrix, squared_lengths, unit_rows
from nearkin.features.whole import Whole, cells_for, column_for
from nearkin.learn.base import AnswerColumns, Learner
from nearkin.learn.class_scores import keys_of, narrowed
from nearkin.search.assigning import PlainBlock, SparseBlock, nearest_centres
from nearkin.search.metrics import metric_choice, name_of
from nearkin.search.pairwise import pairwise
from nearkin.search.points import Points
from nearkin.search.results import Array


@dataclass(frozen=True, eq=False)
class Space:
    encoder: Encoder
    metric: str  # "euclidean" or "cosine"
    keys: Array | None  # the features that centres have a column for, if not all: text has room for billions
    answer_columns: AnswerColumns

    @staticmethod
    def fit(encoding: Encoding, metric: str | None, data: Any, weights: Any = None) -> tuple["Space", Points]:
        """An array is neither copied nor read, unless the metric is cosine."""
        space, points = Space._of(encoding, metric, as_rows(data, encoding.vectoriser is not None), weights, None)
        if points.weights is not None and not points.weights.any():
            raise no_weight()
        return space, points

    @staticmethod
    def fit_blocks(encoding: Encoding, metric: str | None, data: Any, weights: Any) -> tuple["Space", Data[Points]]:
        """`fit`, for rows of any size."""
        if not is_large(data):
            space, points = Space.fit(encoding, metric, data, weights)
            return space, InMemory([points])
        rows: Any = as_collection(data)
        rows = rows.ignoring(encoding.passed_over(rows.columns))
        weights = column_for(rows, weights, "weights")
        some, whole = encoding.specimen(rows, metric)
        with rows.naming(some):
            space, _ = Space._of(encoding, metric, some.rows, cells_for(some, weights), whole)
        if whole and isinstance(first := (encoder := space.encoder).encode(some.rows[:1]), Sparse):
            keys = rows.blocks(lambda part: keys_of(encoder.encode(part.rows))).fold(np.asarray, np.union1d)
            space = replace(space, keys=None if len(keys) == first.width else keys)
        return space, rows.blocks_to_keep(partial(space.block, weights))

    def block(self, weights: Any, part: Part) -> Points:
        """One of many. Only a table that is not just vectors is kept, for the rows that are shown."""
        rows, amounts = _weighed(part.rows, cells_for(part, weights))
        check_values(items := self.encoder.encode(rows))
        shown = [] if not is_table(rows) else [one for one in rows if not hasattr(one.dtype, "inner")]
        shown = shown if part.ids is None else [part.ids, *shown]
        points = self._points(items, amounts, type(rows)(shown) if shown else None)
        return replace(points, items=_narrowest(points.items), numbers=part.places)

    @staticmethod
    def _of(
        encoding: Encoding, metric: str | None, rows: Any, weights: Any, whole: Whole | None
    ) -> tuple["Space", Points]:
        rows, amounts = _weighed(rows, weights)
        if not len(rows):
            raise InputError("There are no rows; give some to cluster.")
        encoder, items = encoding.encoder_for(rows, metric or "euclidean", None, whole)
        metric = metric or ("euclidean" if encoder.usual_metric == "euclidean" else "cosine")
        keys = keys_of(items) if isinstance(items, Sparse) else None
        keys = None if keys is None or len(keys) == items.shape[1] else keys
        space = Space(encoder, metric, keys, AnswerColumns.of(None, weights))
        return space, space._points(items, amounts, rows if is_table(rows) else None)

    @property
    def on_sphere(self) -> bool:
        return self.metric == "cosine"

    def items(self, data: Any) -> Items:
        """Rows as points. Features that no centre has are dropped: they are equally far from all."""
        return self._placed(self.encoder.encode(self.answer_columns.dropped_from(data, self.encoder)))

    def grown(self, data: Any, weights: Any) -> tuple["Space", Points]:
        """For `with_rows`: the space with a column for each new feature too, and the rows as points in it."""
        weights = self.answer_columns.weights if weights is None else weights
        if isinstance(weights, str):
            data, weights = _weighed(as_rows(data, isinstance(self.encoder, AsObjects | Vectorised)), weights)
        items = self.encoder.encode(data)
        space = self if self.keys is None else replace(self, keys=np.union1d(self.keys, keys_of(items)))
        named = getattr(self.encoder, "named", None)
        return space, space._points(items, _weighed(items, weights)[1], named and named(data, "rows"))

    def labels(self, items: Items, centres: Matrix) -> Array:
        """Each point's nearest centre."""
        return self.settled(items, nearest_centres(items, centres)) if len(items) else np.arange(0)

    def settled(self, items: Items, labels: Array) -> Array:
        """A zero vector is at a cosine distance of 1 from every centre, and so goes to the first."""
        return np.where(_is_zero(items), 0, labels) if self.on_sphere else labels

    def costs(self, squares: Array, centres: Matrix, labels: Array) -> Array:
        """What each point adds to the inertia, from its squared distance to its centre."""
        return np.where((squared_lengths(centres) > 0)[labels], squares / 2, 1) if self.on_sphere else squares

    def _placed(self, items: Items) -> Items:
        if self.on_sphere:
            check_values(items)
            items = items.unit_rows() if isinstance(items, Sparse) else unit_rows(items)
        return items if self.keys is None else with_columns(items, self.keys)

    def _points(self, items: Items, weights: Array | None, table: Any) -> Points:
        items = self._placed(items)
        if self.on_sphere and (is_zero := _is_zero(items)).any():
            weights = np.where(is_zero, 0.0, 1.0 if weights is None else weights)
        return Points(items, weights, table)


@dataclass(frozen=True, kw_only=True)
class Clusterer(Learner):
    """The settings that every way of clustering has."""

    seed: int = 0
    metric: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "seed", whole_number("seed", self.seed, 0))
        if self.metric is not None:
            object.__setattr__(self, "metric", mean_metric(self.metric))

    def predict(self, data: Any) -> NoReturn:
        raise unfitted(self, "fit(rows).predict(rows)")

    memberships = predict


def check_enough(rows: int, clusters: int) -> None:
    if clusters > rows:
        raise InputError(f"{clusters:,} clusters cannot be made of {rows:,} rows; ask for at most {rows:,}.")


def no_weight() -> InputError:
    return InputError("Every row has a weight of 0 or, under cosine, is empty; give some to cluster.")


def mean_metric(given: Any) -> str:
    """A mean is the point nearest to its rows under two metrics only."""
    if (name := name_of(metric_choice(given))) not in ("euclidean", "cosine"):
        raise InputError(f"Centres are means, which do not suit the {name} metric; use euclidean or cosine.")
    return name


def with_columns(rows: Items, keys: Array) -> Sparse:
    """Sparse rows with a column for each key, and no others."""
    matrix = narrowed(rows, keys)
    return Sparse(matrix.data, matrix.indices.astype(np.int32, copy=False), matrix.indptr.astype(np.int64), len(keys))


def squares_between(items: Items, others: Items) -> Matrix:
    """The squared distance from each point to each of the others."""
    if not isinstance(items, Sparse):
        return np.square(distances := pairwise(items, others), out=distances)
    if isinstance(others, Sparse):
        dots, lengths = (items.to_scipy() @ others.to_scipy().T).toarray(), others.squared_lengths()
    else:
        dots, lengths = items.to_scipy() @ others.T, squared_lengths(others)
    both = items.squared_lengths()[:, None] + lengths
    return np.where(both - 2 * dots > 1e-14 * both, both - 2 * dots, 0)


def squares_to_own(items: Items, centres: Matrix, labels: Array) -> Array:
    """The squared distance from each point to the centre that its label names."""
    block = (SparseBlock if isinstance(items, Sparse) else PlainBlock)(items, None, np.zeros(items.shape[1]))
    block.labels = labels
    return block.squares(centres)


def _narrowest(items: Items) -> Items:
    """Spark's vectors are float64 even when they were made of float32, and every pass would move twice the bytes."""
    with np.errstate(over="ignore"):
        is_single = (
            not isinstance(items, Sparse)
            and items.dtype == np.float64
            and all(np.array_equal(some, some.astype(np.float32)) for some in (items[:1], items))
        )
    return dense(items).astype(np.float32) if is_single else items


def _is_zero(items: Items) -> Array:
    return (items.squared_lengths() if isinstance(items, Sparse) else squared_lengths(items)) == 0  # type: ignore[no-any-return]


def _weighed(rows: Any, weights: Any) -> tuple[Any, Array | None]:
    if weights is None:
        return rows, None
    rows, given = column_or_values(rows, weights, "weights")
    return rows, checked_weights(given)
