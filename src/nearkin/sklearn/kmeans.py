"""scikit-learn's k-means, on nearkin's iterations."""

import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from nearkin.errors import InputError
from nearkin.features.items import Items, dense
from nearkin.features.rows import as_rows
from nearkin.features.vectors import Matrix
from nearkin.search.assigning import nearest_centres
from nearkin.search.lloyd import best_of, lloyd
from nearkin.search.results import Array
from nearkin.search.seeding import plus_plus, random_rows, seeded
from nearkin.sklearn.manners import working_on

RESTARTS = 10  # what n_init="auto" means for random starts and a user's own


class KMeans(cluster.KMeans):  # type: ignore[misc]
    """`sklearn.cluster.KMeans`, on nearkin's exact iterations. A seed gives other starts than it does there.

    >>> KMeans(2, init=[[0], [9]]).fit([[0], [2], [10], [12]]).cluster_centers_.tolist()
    [[1.0], [11.0]]
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centres. `X` is never changed."""
        self._validate_params()
        rows = self._rows(X, reset=True)
        if rows.shape[0] < self.n_clusters:
            raise InputError(f"n_samples={rows.shape[0]} is too few for n_clusters={self.n_clusters}; ask for fewer.")
        with working_on(rows):
            items, weights = as_rows(rows), _weights(sample_weight, rows.shape[0])
            found = best_of(items, self._starts(rows, items, weights), weights, max_iter=self.max_iter, tol=self.tol)
        self._unrounded, self._n_features_out = found.centres, self.n_clusters
        self.cluster_centers_ = found.centres.astype(_float_type(rows))
        self.labels_, self.inertia_, self.n_iter_ = found.labels.astype(np.int32), found.inertia, found.iterations
        if (count := np.count_nonzero(np.bincount(found.labels))) < self.n_clusters:
            message = f"Number of distinct clusters ({count}) is under n_clusters ({self.n_clusters}); ask for fewer."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> Array:
        """The number of each row's nearest centre."""
        centres = self._centres()
        with working_on(rows := self._rows(X)):
            return nearest_centres(as_rows(rows), centres).astype(np.int32)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of these rows."""
        centres = self._centres()
        with working_on(rows := self._rows(X)):
            return -lloyd(as_rows(rows), centres, _weights(sample_weight, rows.shape[0]), max_iter=0).inertia

    def _rows(self, X: Any, reset: bool = False) -> Any:
        return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)

    def _centres(self) -> Matrix:
        """Those that gave `labels_`, before they were rounded to float32; unless a user has put others in place."""
        check_is_fitted(self)
        shown = np.asarray(self.cluster_centers_)
        own = getattr(self, "_unrounded", shown)
        return np.ascontiguousarray(own if np.array_equal(own.astype(_float_type(shown)), shown) else shown, np.float64)

    def _starts(self, rows: Any, items: Items, weights: Array | None) -> Iterator[Matrix]:
        state, restarts = check_random_state(self.random_state), None if self.n_init == "auto" else self.n_init
        if isinstance(self.init, str):
            seeding, usual = (plus_plus, 1) if self.init == "k-means++" else (random_rows, RESTARTS)
            random = np.random.default_rng(state.randint(2**31 - 1, size=4))
            yield from (seeded(seeding, items, self.n_clusters, weights, random) for _ in range(restarts or usual))
        elif callable(self.init):
            floats = rows.astype(_float_type(rows), copy=False)
            for _ in range(restarts or RESTARTS):
                yield self._checked(self.init(floats, self.n_clusters, random_state=state))
        else:
            if restarts not in (None, 1):
                warnings.warn("Explicit initial centers make one start; leave n_init out.", RuntimeWarning, 2)
            yield self._checked(self.init)

    def _checked(self, centres: Any) -> Matrix:
        start = dense(as_rows(check_array(centres, accept_sparse=True, dtype=np.float64, input_name="init")))
        if start.shape != (shape := (self.n_clusters, self.n_features_in_)):
            raise InputError(f"The shape of the initial centers is {start.shape}; give {shape}, one row a cluster.")
        return start


def _float_type(rows: Any) -> type[np.floating]:
    return np.float32 if rows.dtype == np.float32 else np.float64


def _weights(given: Any, count: int) -> Array | None:
    if given is None:
        return None
    each = np.full(count, given) if np.isscalar(given) else given
    weights: Array = check_array(each, ensure_2d=False, dtype=np.float64, order="C", input_name="sample_weight")
    if weights.shape != (count,) or weights.min() < 0 or not weights.any():
        raise InputError(f"sample_weight must be {count:,} numbers from zero up, not all zero; give one a row.")
    return weights
