"""The clustered index: its recall is what it says, and its rows and distances are real."""

import pickle

import numpy as np
import pytest

import nearkin as nk
from nearkin.search import sketches
from tests import hard_data, reference


def songs(count, columns=24, seed=0):
    random = np.random.default_rng(seed)
    tastes = random.normal(size=(40, 8))[random.integers(40, size=count)] + 0.5 * random.normal(size=(count, 8))
    return (tastes @ random.normal(size=(8, columns)) + 0.1 * random.normal(size=(count, columns))).astype(np.float32)


ROWS, QUERIES = np.split(songs(32_000), [30_000])


@pytest.fixture(scope="module")
def index():
    return nk.build_index(ROWS, target_recall=0.9)


def recall(found, truth):
    return (found.distances <= truth.distances[:, -1:]).mean()


def assert_real(found, queries, rows, metric="euclidean"):
    for query, ids, distances in list(zip(queries, found.ids, found.distances, strict=True))[:50]:
        assert len(set(ids)) == len(ids)
        assert distances.tolist() == sorted(distances) == reference.distances([query], rows[ids], metric)[0].tolist()


@pytest.mark.parametrize("metric", reference.METRICS)
@pytest.mark.parametrize("target", [0.9, 0.99])
def test_unseen_queries_meet_the_target(metric, target):
    index = nk.build_index(ROWS, metric, target_recall=target)
    found = index.search(QUERIES, 10)
    assert target <= index.recall < 1
    assert recall(found, nk.build_index(ROWS, metric).search(QUERIES, 10)) == pytest.approx(target + 0.005, abs=0.015)
    assert_real(found, QUERIES, ROWS, metric)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_wide_rows_are_probed_through_their_sketches(metric, monkeypatch, tmp_path):
    monkeypatch.setattr(sketches, "FEWEST_CELLS", 0)
    rows, queries = np.split(songs(13_000, 200), [12_000])
    index = nk.build_index(rows, metric, target_recall=0.95)
    assert index.segments[0].searcher.partition.sketcher
    found = index.search(queries := np.vstack([queries[:1] * 0, queries[:1] * 1e25, queries]), 10)
    assert 0.94 < recall(found, nk.build_index(rows, metric).search(queries, 10)) < 0.98
    assert_real(found, queries, rows, metric)
    nk.save(index, tmp_path / "wide.kin")
    np.testing.assert_array_equal(nk.load(tmp_path / "wide.kin").search(queries, 10).ids, found.ids)
    assert index.with_rows(rows[:5]).clusters[-5:].tolist() == index.clusters[:5].tolist()


@pytest.mark.parametrize("k", [1, 4, 40, 300])
def test_any_k_meets_the_target(index, k):
    assert recall(index.search(QUERIES, k), nk.build_index(ROWS).search(QUERIES, k)) > 0.885


@pytest.mark.parametrize("kind", hard_data.KINDS)
def test_hard_data_meets_the_target(kind):
    rows, queries = hard_data.rows_and_queries(kind, 12_000, 600, 12)
    found = nk.build_index(rows, target_recall=0.95).search(queries, 10)
    assert recall(found, nk.build_index(rows).search(queries, 10)) > 0.935
    assert_real(found, queries, rows)


@pytest.mark.parametrize(
    "passes", [np.arange(30_000) % 2 == 0, np.arange(30_000) % 7 == 0, np.arange(30_000) < 3, ROWS[:, 0] > -1]
)
def test_a_filter_keeps_the_recall(index, passes):
    found, truth = index.search(QUERIES, 10, where=passes), nk.build_index(ROWS).search(QUERIES, 10, where=passes)
    assert found.ids.shape == truth.ids.shape
    assert passes[found.ids].all()
    assert recall(found, truth) > 0.885


def test_answers_depend_on_no_batch_thread_count_or_saving(index, tmp_path):
    expected = index.search(QUERIES[:300], 10).ids
    np.testing.assert_array_equal([index.search(query, 10).ids[0] for query in QUERIES[:300]], expected)
    with nk.threads(1):
        np.testing.assert_array_equal(nk.build_index(ROWS, target_recall=0.9).search(QUERIES[:300], 10).ids, expected)
    nk.save(index, tmp_path / "index.kin")
    for copy in nk.load(tmp_path / "index.kin"), pickle.loads(pickle.dumps(index)):
        np.testing.assert_array_equal(copy.search(QUERIES[:300], 10).ids, expected)
        assert copy.recall == index.recall


@pytest.mark.parametrize(("added", "removed"), [(1, 1), (500, 9_000), (2_000, 24_000)])
def test_growing_and_shrinking(index, added, removed, tmp_path):
    def changed(one):
        return one.with_rows(QUERIES[:added] + 0.5).without(np.arange(removed))

    nk.save(changed(index), tmp_path / "index.kin")
    truth = changed(nk.build_index(ROWS)).search(QUERIES, 10)
    for one in changed(index), nk.load(tmp_path / "index.kin"):
        found = one.search(QUERIES, 10)
        assert found.ids.min() >= removed
        assert recall(found, truth) > 0.885


def test_an_index_that_grows_large_becomes_approximate():
    grown = nk.build_index(ROWS[:100], target_recall=0.9)
    assert grown.recall == 1
    assert 0.9 <= grown.with_rows(ROWS[100:]).recall < 0.93


def test_the_graph_and_a_radius(index, monkeypatch):
    monkeypatch.setattr("nearkin.search.probed.ROUND_CELLS", 200_000)
    exact, graph = nk.build_index(ROWS), index.graph(5)
    assert (graph.ids != index.ids[:, None]).all()
    assert recall(graph, exact.graph(5)) > 0.89
    assert index.within(QUERIES[:99], 3).ids.tolist() == exact.within(QUERIES[:99], 3).ids.tolist()


def test_distant_groups_of_three_still_give_five_rows():
    rows = np.repeat(np.eye(10) * 1_000, 3, axis=0) + np.random.default_rng(0).normal(size=(30, 10))
    found = nk.build_index(rows, target_recall=0.9, clusters=10).search(rows, 5)
    reference.assert_same(found, reference.nearest(rows, rows, 5))


def test_cluster_mates():
    index = nk.build_index([[0], [1], [2], [100], [101]], ids=list("abcde"), clusters=2)
    assert index.cluster_mates(["b", "e"]).tolist() == [["a", "c"], ["d"]]
    index = index.with_rows([[99]], ids=["f"]).without(["a"])
    assert index.cluster_mates(["b", "f"]).tolist() == [["c"], ["d", "e"]]
    assert (index.clusters == index.clusters[0]).tolist() == [True, True, False, False, False]


def test_what_cannot_be_clustered():
    with pytest.raises(nk.InputError, match="3 rows, too few for 4 clusters"):
        nk.build_index(np.eye(3), clusters=4)
    with pytest.raises(nk.InputError, match="Only dense vectors"):
        nk.build_index(np.eye(3), "manhattan", clusters=2)
    assert nk.build_index(ROWS, "manhattan", target_recall=0.5).recall == 1
