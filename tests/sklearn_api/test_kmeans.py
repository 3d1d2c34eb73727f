import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning

from nearkin.sklearn import KMeans

RANDOM = np.random.default_rng(0)
ROWS, WEIGHTS = RANDOM.normal(size=(300, 6)) * 20, RANDOM.random(300)


@pytest.mark.parametrize("weights", [None, WEIGHTS, 2])
@pytest.mark.parametrize("form", [np.asarray, np.float32, np.int16, csr_array])
def test_the_same_start_gives_scikit_learns_clusters(form, weights):
    rows = form(ROWS)
    own, theirs = (kind(5, init=ROWS[:5]).fit(rows, sample_weight=weights) for kind in (KMeans, cluster.KMeans))
    assert_array_equal(own.labels_, theirs.labels_, strict=True)
    assert_array_equal(own.predict(rows), theirs.labels_, strict=True)
    assert_allclose(own.cluster_centers_, theirs.cluster_centers_, atol=1e-4, strict=True)
    assert_allclose(own.transform(rows), theirs.transform(rows), rtol=1e-4)
    assert own.n_iter_ == theirs.n_iter_
    assert own.inertia_ == pytest.approx(theirs.inertia_, 1e-5)
    assert own.score(rows, sample_weight=weights) == pytest.approx(-own.inertia_)


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_a_seed_or_a_state_fixes_the_result(init):
    first, same, other = (
        KMeans(9, init=init, random_state=state).fit(ROWS).inertia_ for state in (3, np.random.RandomState(3), 4)
    )
    assert first == same != other


@pytest.mark.parametrize(("n_init", "count"), [("auto", 10), (3, 3)])
def test_the_best_of_a_users_starts_is_kept(n_init, count):
    starts = []

    def init(rows, clusters, random_state):
        starts.append(rows[random_state.permutation(len(rows))[:clusters]])
        return starts[-1]

    inertia = KMeans(4, init=init, n_init=n_init, random_state=0).fit(ROWS).inertia_
    assert len(starts) == count
    assert inertia == min(KMeans(4, init=start).fit(ROWS).inertia_ for start in starts)


def test_centres_that_a_user_puts_in_place_are_used():
    model = KMeans(2, random_state=0).fit(ROWS)
    model.cluster_centers_ = model.cluster_centers_[::-1]
    assert_array_equal(model.predict(ROWS), 1 - model.labels_)


def test_warnings():
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        assert KMeans(3).fit([[0], [0], [0], [7], [7], [7]]).inertia_ == 0
    with pytest.warns(RuntimeWarning, match="one start"):
        KMeans(2, init=ROWS[:2], n_init=5).fit(ROWS)


@pytest.mark.parametrize(
    ("settings", "weights", "message"),
    [
        ({"n_clusters": 301}, None, "n_samples=300"),
        ({"init": ROWS[:3]}, None, r"give \(8, 6\)"),
        ({"init": "best"}, None, "'init' parameter"),
        ({}, -WEIGHTS, "from zero up"),
    ],
)
def test_bad_settings_are_refused(settings, weights, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**settings).fit(ROWS, sample_weight=weights)
