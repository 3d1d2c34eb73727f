import pickle

import numpy as np
import pytest
from sklearn import cluster, neighbors
from sklearn.datasets import load_iris
from sklearn.manifold import TSNE
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

import nearkin.sklearn as ours
from nearkin.data import thread_count, threads
from nearkin.sklearn.manners import working_on

EXCUSED = {  # as they are for scikit-learn's own
    "KMeans": {
        f"check_sample_weight_equivalence_on_{kind}_data": "A seed draws other rows from a list with repeats."
        for kind in ("dense", "sparse")
    },
    "precomputed": {"check_n_features_in_after_fitting": "A wrong width is refused in other words."},
    "KNeighborsTransformer": {"check_methods_sample_order_invariance": "A graph's columns follow the rows' order."},
}


def excuses(estimator):
    return EXCUSED.get(getattr(estimator, "metric", None)) or EXCUSED.get(type(estimator).__name__, {})


@parametrize_with_checks(
    [
        ours.KNeighborsClassifier(2),
        ours.KNeighborsClassifier(metric="precomputed"),
        ours.KNeighborsRegressor(2),
        ours.KNeighborsTransformer(),
        ours.NearestNeighbors(),
        ours.KMeans(2, n_init=2, max_iter=5),
    ],
    expected_failed_checks=excuses,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ours.__all__)
def test_parameters_attributes_and_names_are_scikit_learns(name):
    pandas = pytest.importorskip("pandas")
    rows, labels = load_iris(return_X_y=True)
    table = pandas.DataFrame(rows, columns=list("abcd"))
    own, theirs = getattr(ours, name)(), getattr(cluster if name == "KMeans" else neighbors, name)()
    assert own.fit(table, labels).get_params() == theirs.fit(table, labels).get_params()
    assert {one for one in dir(own) if one[0] != "_"} == {one for one in dir(theirs) if one[0] != "_"}
    assert own.feature_names_in_.tolist() == list("abcd")
    if hasattr(own, "transform"):
        assert own.get_feature_names_out().tolist() == theirs.get_feature_names_out().tolist()


def test_a_grid_search_over_a_pipeline_scores_as_scikit_learns_does():
    rows, labels = load_iris(return_X_y=True)
    rows = rows + np.random.default_rng(0).normal(0, 0.01, rows.shape)
    settings = {"n_neighbors": [2, 7], "weights": ["uniform", "distance"], "p": [1, 2]}
    grid = {f"kneighborsclassifier__{name}": values for name, values in settings.items()}
    own, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), home.KNeighborsClassifier()), grid, cv=3).fit(rows, labels)
        for home in (ours, neighbors)
    )
    assert own.cv_results_["mean_test_score"].tolist() == theirs.cv_results_["mean_test_score"].tolist()


def test_a_grid_search_can_tune_clusters_used_as_features():
    rows, labels = load_iris(return_X_y=True)
    pipeline = make_pipeline(ours.KMeans(random_state=0), ours.KNeighborsClassifier())
    assert GridSearchCV(pipeline, {"kmeans__n_clusters": [1, 6]}, cv=3).fit(rows, labels).best_score_ > 0.9


def test_the_graph_feeds_tsne():
    labels = np.arange(60) % 2
    rows = np.random.default_rng(0).normal(size=(60, 5)) + 30 * labels[:, None]
    tsne = TSNE(metric="precomputed", init="random", perplexity=5, max_iter=300, learning_rate=10, random_state=0)
    with threadpool_limits(1):
        plane = make_pipeline(ours.KNeighborsTransformer(n_neighbors=17), tsne).fit_transform(rows)
    assert ours.KNeighborsClassifier(1).fit(plane, labels).score(None, labels) == 1


def test_a_pickle_holds_the_rows_once():
    rows = np.random.default_rng(0).normal(size=(500, 20))
    search = ours.NearestNeighbors().fit(rows)
    pickled = pickle.dumps(search)
    assert len(pickled) < 1.2 * rows.nbytes
    np.testing.assert_array_equal(pickle.loads(pickled).kneighbors(rows[:3]), search.kneighbors(rows[:3]))


@pytest.mark.parametrize(("n_jobs", "share", "count"), [(None, "", 8), (None, "2", 2), (3, "2", 3), (-2, "", 7)])
def test_threads_follow_n_jobs_and_then_joblibs_share(monkeypatch, n_jobs, share, count):
    monkeypatch.setenv("OMP_NUM_THREADS", share)
    with threads(8), working_on(None, n_jobs):
        assert thread_count() == count
