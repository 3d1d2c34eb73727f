"""The four neighbour estimators. Their graphs, scores and names of features are scikit-learn's own code."""

from itertools import pairwise
from typing import Any

import numpy as np
from sklearn import neighbors

from nearkin.data import spans
from nearkin.errors import InputError
from nearkin.features.items import as_objects
from nearkin.features.sparse import starts_of
from nearkin.search.results import Array, Ragged
from nearkin.sklearn.manners import working_on
from nearkin.sklearn.searching import Searching


class KNeighborsClassifier(Searching, neighbors.KNeighborsClassifier):  # type: ignore[misc]
    """`sklearn.neighbors.KNeighborsClassifier`, on nearkin's exact search. A tied vote goes to the first class.

    >>> KNeighborsClassifier(3).fit([[0], [1], [2], [10]], ["low", "low", "high", "high"]).predict([[9]]).tolist()
    ['high']
    """

    def predict(self, X: Any) -> Array:
        """Each query's class, or one for each output. With `X=None`, each training row's, from the others."""
        positions, weights = self._voters(X)
        labels = [classes[_winners(answers[positions], weights, len(classes))] for classes, answers in self._outputs()]
        return np.column_stack(labels) if self.outputs_2d_ else labels[0]

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the vote, in the order of `classes_`; a list of such arrays for several outputs."""
        positions, weights = self._voters(X)
        tallies = [_tally(answers[positions], weights, len(classes)) for classes, answers in self._outputs()]
        shares = [tally / tally.sum(axis=1, keepdims=True) for tally in tallies]
        return shares if self.outputs_2d_ else shares[0]

    def _outputs(self) -> list[tuple[Array, Array]]:
        """For each output: its classes, and each training row's class number."""
        return list(zip(self.classes_, self._y.T, strict=True)) if self.outputs_2d_ else [(self.classes_, self._y)]

    def _voters(self, X: Any) -> tuple[Array, Array | None]:
        distances, positions = self.kneighbors(X)
        if self.weights in (None, "uniform"):
            return positions, None
        weights = np.asarray(self.weights(distances)) if callable(self.weights) else _inverses(distances)
        if not weights.any(axis=1).all():
            raise InputError("All the neighbours of a query have zero weights; change weights so that one may vote.")
        return positions, weights


def _inverses(distances: Array) -> Array:
    """A query that has neighbours at no distance listens to those alone."""
    with np.errstate(divide="ignore", over="ignore"):
        inverses = 1 / distances
    touches = np.isinf(inverses)
    return np.where(touches.any(axis=1, keepdims=True), touches, inverses)


def _tally(answers: Array, weights: Array | None, classes: int) -> Array:
    """From (queries, k) class numbers to (queries, classes) sums of votes."""
    cells = answers + classes * np.arange(len(answers))[:, None]
    sums = np.bincount(cells.ravel(), None if weights is None else weights.ravel(), classes * len(answers))
    return sums.reshape(-1, classes)


def _winners(answers: Array, weights: Array | None, classes: int) -> Array:
    parts = spans(len(answers), 2**18 // classes)  # bounds the table of queries by classes
    tallies = (_tally(answers[span], None if weights is None else weights[span], classes) for span in parts)
    return np.concatenate([tally.argmax(axis=1) for tally in tallies])


class KNeighborsRegressor(Searching, neighbors.KNeighborsRegressor):  # type: ignore[misc]
    """`sklearn.neighbors.KNeighborsRegressor`, on nearkin's exact search."""


class KNeighborsTransformer(Searching, neighbors.KNeighborsTransformer):  # type: ignore[misc]
    """`sklearn.neighbors.KNeighborsTransformer`, on nearkin's exact search."""


class NearestNeighbors(Searching, neighbors.NearestNeighbors):  # type: ignore[misc]
    """`sklearn.neighbors.NearestNeighbors`, on nearkin's exact search."""

    def radius_neighbors(
        self, X: Any = None, radius: Any = None, return_distance: bool = True, sort_results: bool = False
    ) -> Any:
        """The distances and numbers of the rows within `radius` of each query, as arrays of arrays."""
        radii = np.asarray(self.radius if radius is None else radius)
        if self._index is None or (sort_results and not return_distance) or np.any(radii < 0):
            return super().radius_neighbors(X, radius, return_distance, sort_results)
        with working_on(queries := self._queries(X), self.n_jobs):
            found = self._index.within(queries, self._in_our_unit(radii))
        positions, distances, starts = found.ids.values, self._in_their_unit(found.distances.values), found.ids.starts
        if X is None:
            is_other = positions != np.repeat(np.arange(len(found.ids)), np.diff(starts))
            positions, distances = positions[is_other], distances[is_other]
            starts = starts_of(is_other)[starts]
        ids = _nested(Ragged(positions, starts))
        return (_nested(Ragged(distances, starts)), ids) if return_distance else ids


def _nested(ragged: Ragged) -> Array:
    starts = ragged.starts.tolist()
    return as_objects([ragged.values[start:stop] for start, stop in pairwise(starts)])
