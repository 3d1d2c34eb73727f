import subprocess
import sys
import tracemalloc

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans as TheirKMeans

import nearkin as nk

RANDOM = np.random.default_rng(0)
ROWS = RANDOM.normal(size=(600, 5)) + 3 * RANDOM.integers(0, 2, (600, 5))
WEIGHTS = RANDOM.random(600) + 0.1
TOPICS = [["goal", "match", "team", "league"], ["oven", "flour", "butter", "bake"], ["orbit", "moon", "rocket", "star"]]
TEXTS = [" ".join(["the", *RANDOM.choice(TOPICS[row % 3], 6)]) for row in range(60)]


def means_of(rows, labels, weights):
    return np.array([np.average(rows[labels == one], 0, weights[labels == one]) for one in np.unique(labels)])


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(("count", "iterations"), [(4, 1), (4, 300), (40, 5)])
def test_the_same_start_and_iterations_give_scikit_learns_inertia(form, weights, count, iterations):
    theirs = TheirKMeans(count, init=ROWS[:count], n_init=1, max_iter=iterations).fit(ROWS, sample_weight=weights)
    ours = nk.KMeans(count, init=ROWS[:count], max_iter=iterations).fit(form(ROWS), weights)
    assert ours.inertia == pytest.approx(theirs.inertia_, rel=1e-10)
    assert ours.centers == pytest.approx(theirs.cluster_centers_)
    assert ours.labels.tolist() == theirs.labels_.tolist() == ours.predict(form(ROWS)).tolist()
    assert ours.sizes.tolist() == np.bincount(theirs.labels_).tolist()


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("values", [(0, 7), (0.1, 0.7)])
def test_fewer_distinct_rows_than_clusters(caplog, init, values):
    model = nk.KMeans(3, init).fit(np.repeat(values, 3))
    assert (sorted(model.centers[:, 0]), model.inertia, model.sizes.tolist()) == (list(values), 0, [3, 3])
    assert model.iterations <= (1 if init == "k-means++" else 3)
    assert caplog.messages == ["Only 2 of the 3 clusters exist: there are no more distinct rows."]
    assert model.memberships(model.centers) == pytest.approx(np.eye(2))


def test_the_inertia_is_of_all_the_rows():
    model = nk.KMeans(2).fit(np.repeat([0, 2, 10, 12], 500))
    assert (sorted(model.centers[:, 0]), model.inertia) == ([1, 11], 2_000)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nk.KMeans(4).fit([1, 2, 3]), "4 clusters cannot be made of 3 rows; ask for at most 3"),
        (lambda: nk.KMeans(2).fit(np.empty((0, 2))), "no rows"),
        (lambda: nk.KMeans(2).fit([1, 2, np.nan]), "Row 2"),
        (lambda: nk.KMeans().fit([1, 2, np.nan]), "Row 2"),
        (lambda: nk.KMeans(2, metric="cosine").fit([1, np.inf, 2]), "Row 1"),
        (lambda: nk.KMeans(2).fit([1, 2], [0, 0]), "weight of 0"),
        (lambda: nk.KMeans(2).fit([1, 2], [1, -1]), "Row 2 has the weight"),
        (lambda: nk.KMeans(2, init=[[1]]), "init has 1 centres"),
        (lambda: nk.KMeans(init=[[1]]).fit(ROWS), "give 5"),
        (lambda: nk.KMeans(init="best"), "choose one of"),
        (lambda: nk.KMeans(metric="manhattan"), "use euclidean or cosine"),
        (lambda: nk.KMeans(tol=-1), "from 0 up"),
        (lambda: nk.KMeans(0), "from 1 up"),
        (lambda: nk.KMeans(2).predict(ROWS), r"fit\(rows\)"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(nk.InputError, match=message):
        call()


def test_restarts_keep_the_best():
    once, often = (nk.KMeans(12, "random", restarts=restarts).fit(ROWS).inertia for restarts in (1, 10))
    assert often < once


def test_weights_may_be_a_column():
    model = nk.KMeans(1, scale=False).fit({"x": [0, 4], "count": [3, 1]}, "count")
    assert (model.centers.tolist(), model.inertia) == ([[1]], 12)
    assert model.with_rows({"x": [6], "count": [1]}).centers.tolist() == [[2]]


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_under_cosine_lengths_and_zero_vectors_have_no_say(form):
    rows = np.vstack([ROWS * WEIGHTS[:, None], np.zeros((50, 5))])
    model, plain = (nk.KMeans(init=ROWS[:4], tol=0, metric="cosine").fit(form(one)) for one in (rows, ROWS))
    assert model.centers == pytest.approx(plain.centers)
    assert model.inertia == pytest.approx(cdist(ROWS, model.centers, "cosine").min(axis=1).sum())
    assert model.labels.tolist() == model.predict(form(rows)).tolist()
    assert model.memberships(form(rows[-1:])) == pytest.approx(np.full((1, 4), 0.25))


def test_texts():
    model = nk.KMeans(3, restarts=3).fit(TEXTS)
    assert model.metric == "cosine"
    assert model.labels.tolist() == model.labels[:3].tolist() * 20
    assert model.predict(["a late goal", "rocket to mars"]).tolist() == model.labels[[0, 2]].tolist()


def test_pictures():
    pictures = np.zeros((10, 16, 16), np.uint8) + RANDOM.integers(0, 20, (10, 16, 16), np.uint8)
    pictures[::2, :8], pictures[1::2, :, :8] = 255, 255
    model = nk.KMeans(2).fit(pictures)
    assert model.labels.tolist() in ([0, 1] * 5, [1, 0] * 5)
    assert model.telling() == [(), ()]


@pytest.mark.parametrize("columns", [2, 784])
def test_memberships_are_informative_at_any_width(columns):
    random = np.random.default_rng(1)
    rows = random.normal(size=(400, 2)) @ random.normal(size=(2, columns)) + random.normal(0, 0.3, (400, columns))
    shares = (model := nk.KMeans(6).fit(rows)).memberships(rows)
    assert shares.sum(axis=1) == pytest.approx(1)
    assert shares.argmax(axis=1).tolist() == cdist(rows, model.centers).argmin(axis=1).tolist()
    unsure, sure = np.quantile(shares.max(axis=1), (0.1, 0.9))
    assert unsure < 0.75 < 0.95 < sure


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("count", [3, 60])
def test_added_rows_keep_the_means_and_the_inertia(form, metric, count):
    first = nk.KMeans(count, tol=0, metric=metric).fit(form(ROWS[:300]), WEIGHTS[:300])
    model = first.with_rows(form(ROWS[300:599]), WEIGHTS[300:599]).with_rows(form(ROWS[599:]), WEIGHTS[599:])
    rows = ROWS / np.linalg.norm(ROWS, axis=1, keepdims=True) if metric == "cosine" else ROWS
    costs = cdist(rows, means_of(rows, model.labels, WEIGHTS), "cosine" if metric == "cosine" else "sqeuclidean")
    assert model.labels[:599].tolist() == first.predict(form(ROWS[:599])).tolist()
    assert model.inertia == pytest.approx(costs[np.arange(600), model.labels] @ WEIGHTS)
    assert (first.sizes.sum(), model.sizes.sum()) == (300, 600)


def test_added_texts_bring_their_terms():
    model = nk.KMeans(3, restarts=3).fit(TEXTS)
    grown = model.with_rows(["orbit comet", "goal referee"])
    assert grown.predict(["comet", "referee"]).tolist() == model.labels[[2, 0]].tolist()
    assert grown.nearest()[0][0].cells["text"] in TEXTS
    assert grown.telling()[0][0][0] in TOPICS[model.labels.tolist().index(0)]


@pytest.mark.parametrize("data", [ROWS, csr_array(ROWS), TEXTS, pl.DataFrame(ROWS)], ids=lambda one: type(one).__name__)
def test_it_saves_and_loads(tmp_path, data):
    nk.save(model := nk.KMeans().fit(data), tmp_path / "model.kin")
    loaded = nk.load(tmp_path / "model.kin")
    assert np.array_equal(loaded.memberships(data), model.memberships(data))
    assert (loaded.nearest(), loaded.telling()) == (model.nearest(), model.telling())
    assert loaded.with_rows(data).inertia == model.with_rows(data).inertia
    assert loaded.curve.suggested == len(model.centers)


def test_the_model_is_out_of_the_callers_reach():
    rows = ROWS.copy()
    before = (model := nk.KMeans(3).fit(rows)).nearest()
    rows[:] = 0
    assert model.nearest() == before
    with pytest.raises(ValueError, match="read-only"):
        model.centers[0] = 0


def test_an_array_is_not_copied():
    rows = RANDOM.random((20_000, 200), np.float32)
    (learner := nk.KMeans(init=rows[:8], max_iter=2)).fit(rows)
    tracemalloc.start()
    learner.fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes * 0.6


def test_a_small_job_does_not_load_numba():
    code = (
        "import sys, nearkin as nk; rows = [[x, x % 7] for x in range(150)]; model = nk.KMeans(3).fit(rows);"
        "model.with_rows(rows).memberships(rows); nk.KMeans().fit(rows); assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
