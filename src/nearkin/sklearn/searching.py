"""scikit-learn's neighbour estimators, with nearkin's index in the place of their trees and scans."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.neighbors import BallTree, KDTree
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import validate_data

from nearkin.search.building import build_index
from nearkin.search.index import Index
from nearkin.search.results import Array
from nearkin.sklearn.manners import working_on

# Those that both libraries define alike, and that have a kernel. Hamming's is a share there and a count here.
SPARSE_METRICS = ("euclidean", "cosine")
METRICS = (*SPARSE_METRICS, "manhattan", "chebyshev", "canberra", "hamming", "jaccard")
_OTHER_NAMES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}
_POWERS: dict[Any, str] = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}


class Searching(BaseEstimator):  # type: ignore[misc]
    """Goes before a class of `sklearn.neighbors`, which checks the parameters and answers whatever the index cannot."""

    algorithm: str
    _fit_X: Any  # where that class keeps the checked rows
    _index: Index | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the rows."""
        self._index = None
        if (metric := self._metric_for(X)) is None:
            super().fit(X, y)
            return self
        self._fit_without_a_tree(X, y)
        with working_on(self._fit_X, self.n_jobs):
            self._index = build_index(self._fit_X, metric)
        if not issparse(self._fit_X):
            self._fit_X = self._index.segments[0].searcher.items  # so that one copy is kept, and pickled
        return self

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """The distances and numbers of each query's nearest rows. With no `X`, each row's nearest others."""
        index, k = self._index, self.n_neighbors if n_neighbors is None else n_neighbors
        if index is None or not isinstance(k, Integral) or not 0 < int(k) <= len(index) - (X is None):
            return super().kneighbors(X, n_neighbors, return_distance)
        with working_on(queries := self._queries(X), self.n_jobs):
            found = index.graph(int(k)) if X is None else index.nearest(index.encoded(queries), int(k))
        return (self._in_their_unit(found.distances), found.ids) if return_distance else found.ids

    def _metric_for(self, X: Any) -> str | None:
        """The metric to index by, or None to leave the search to scikit-learn."""
        extras = {} if self.metric_params is None else self.metric_params
        if not (isinstance(self.metric, str) and isinstance(extras, dict)):
            return None
        if isinstance(X, BallTree | KDTree | BaseEstimator) or extras.keys() - {"p"}:
            return None
        name = _OTHER_NAMES.get(self.metric, self.metric)
        if name == "minkowski":
            power: Any = extras.get("p", self.p)
            name = _POWERS.get(power, name) if np.isscalar(power) else name
        return name if name in (SPARSE_METRICS if issparse(X) else METRICS) else None

    def _fit_without_a_tree(self, X: Any, y: Any) -> None:
        if self.__sklearn_tags__().target_tags.required:
            assert_all_finite(y, input_name="y")
        algorithm = self.algorithm
        self.algorithm = "brute" if algorithm in ("auto", "ball_tree", "kd_tree") else algorithm
        try:
            with config_context(assume_finite=True):
                super().fit(X, y)
        finally:
            self.algorithm = algorithm

    def _queries(self, X: Any) -> Any:
        if X is None:
            return self._fit_X
        return validate_data(self, X, reset=False, accept_sparse="csr", ensure_all_finite=False)

    def _in_their_unit(self, distances: Array) -> Array:
        return distances / self.n_features_in_ if self.effective_metric_ == "hamming" else distances

    def _in_our_unit(self, radii: Array) -> Array:
        if self.effective_metric_ != "hamming":
            return radii
        return np.searchsorted(self._in_their_unit(np.arange(self.n_features_in_ + 1)), radii, "right") - 1.0
