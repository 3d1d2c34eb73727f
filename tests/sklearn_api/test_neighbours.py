import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn import neighbors

import nearkin.sklearn as ours

RANDOM = np.random.default_rng(0)
ROWS, QUERIES = RANDOM.normal(size=(80, 10)), RANDOM.normal(size=(25, 10))
LABELS = np.array(["zebra", "ant", "moth"])[RANDOM.integers(3, size=(80, 2))]
INDEXED = [{}, {"p": 1}, {"p": np.inf}, {"metric": "l2"}, {"metric": "cosine"}, {"metric": "canberra"}]
LEFT_TO_THEM = [
    {"p": 3},
    {"metric": "correlation"},
    {"metric_params": {"w": np.arange(1.0, 11)}},
    {"metric": "seuclidean", "metric_params": {"V": np.arange(1.0, 11)}},
    {"metric": lambda one, other: abs(one - other).sum(), "algorithm": "brute"},
]


def both(name, rows, target=None, **settings):
    return [getattr(home, name)(**settings).fit(rows, target) for home in (ours, neighbors)]


def assert_same_searches(own, theirs, queries):
    assert_allclose(own.kneighbors(queries), theirs.kneighbors(queries), atol=1e-9)
    radius = theirs.kneighbors(queries)[0].mean()
    for mode in ("distance", "connectivity"):
        for method, reach in (("kneighbors_graph", 3), ("radius_neighbors_graph", radius)):
            one, other = (getattr(search, method)(queries, reach, mode) for search in (own, theirs))
            assert type(one) is type(other)
            assert_allclose(one.toarray(), other.toarray(), atol=1e-9)


@pytest.mark.parametrize("settings", INDEXED + LEFT_TO_THEM)
def test_searches_and_graphs_are_scikit_learns(settings):
    own, theirs = both("NearestNeighbors", ROWS, **settings)
    assert (own._index is not None) == any(settings is one for one in INDEXED)
    assert own.effective_metric_ == theirs.effective_metric_
    for queries in (QUERIES, None):
        assert_same_searches(own, theirs, queries)


def test_the_kernels_give_the_same(kernels):
    assert_same_searches(*both("NearestNeighbors", ROWS), QUERIES)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_sparse_rows_take_sparse_or_dense_queries(metric):
    own, theirs = both("NearestNeighbors", csr_array(ROWS * (ROWS > -0.7)), metric=metric)
    for queries in (csr_array(QUERIES), QUERIES, None):
        assert_same_searches(own, theirs, queries)


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
def test_distances_between_bits_are_shares(metric):
    own, theirs = both("NearestNeighbors", ROWS > 0, metric=metric, radius=0.3)
    assert_allclose(own.kneighbors(QUERIES > 0)[0], theirs.kneighbors(QUERIES > 0)[0])
    assert (own.radius_neighbors_graph(QUERIES > 0) != theirs.radius_neighbors_graph(QUERIES > 0)).nnz == 0


def test_precomputed_distances():
    assert_same_searches(*both("NearestNeighbors", cdist(ROWS, ROWS), metric="precomputed"), cdist(QUERIES, ROWS))


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda distances: np.exp(-distances)])
@pytest.mark.parametrize("outputs", [0, slice(None)])
def test_predictions_are_scikit_learns_even_when_votes_tie(weights, outputs):
    settings = {"n_neighbors": 4, "weights": weights}
    for queries in (np.vstack([QUERIES, ROWS[:3]]), None):
        own, theirs = both("KNeighborsClassifier", ROWS, LABELS[:, outputs], **settings)
        assert_array_equal(own.predict(queries), theirs.predict(queries), strict=True)
        assert_allclose(own.predict_proba(queries), theirs.predict_proba(queries))
        own, theirs = both("KNeighborsRegressor", ROWS, ROWS[::-1, outputs], **settings)
        assert_allclose(own.predict(queries), theirs.predict(queries), strict=True)


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
def test_the_transformer_keeps_each_row_as_its_own_neighbour(mode):
    own, theirs = (one.transform(ROWS) for one in both("KNeighborsTransformer", ROWS, mode=mode))
    assert_array_equal(own.indices, theirs.indices)
    assert_allclose(own.data, theirs.data)


def test_twins_are_each_others_neighbours_and_radii_may_differ():
    search = ours.NearestNeighbors(n_neighbors=1).fit([[0], [0], [5]])
    assert search.kneighbors(return_distance=False).tolist() == [[1], [0], [0]]
    assert [ids.tolist() for ids in search.radius_neighbors()[1]] == [[1], [0], []]
    assert [ids.tolist() for ids in search.radius_neighbors([[1], [1]], [0.5, 1])[1]] == [[], [0, 1]]


def test_a_new_fit_forgets_the_old_index():
    search = ours.NearestNeighbors().fit(QUERIES).set_params(p=3).fit(ROWS)
    assert_same_searches(search, neighbors.NearestNeighbors(p=3).fit(ROWS), QUERIES)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_neighbors": 81}, "n_neighbors <= n_samples_fit"),
        ({"algorithm": "quick"}, "'algorithm' parameter"),
        ({"p": -1}, "'p' parameter"),
        ({"weights": np.zeros_like}, "zero weights"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        ours.KNeighborsClassifier(**settings).fit(ROWS, LABELS).predict(QUERIES)
