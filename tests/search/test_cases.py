"""Faults that users of other tools have met, and the right results."""

import multiprocessing
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nearkin as nk
from tests import hard_data
from tests.reference import assert_same, nearest


def test_close_float32_rows_far_from_the_origin(route):
    rows = np.float32([[4096, 4096], [4096, 4096.5]])
    assert nk.build_index(rows).search(rows[:1], 2).distances.tolist() == [[0, 0.5]]
    assert nk.pairwise(rows)[0, 1] == 0.5


@pytest.mark.parametrize("repeats", [1, 70_000])
def test_an_offset_and_the_batch_size_change_nothing(route, repeats):
    rows = np.float32([[6, 8], [3, 4], [0, 0]]) + 100_000
    found = nk.build_index(rows).search(np.tile(rows[2], (repeats, 1)), 3)
    assert (found.ids == [2, 1, 0]).all()
    assert (found.distances == [0, 5, 10]).all()


def test_a_column_of_unix_times(route):
    random = np.random.default_rng(0)
    points = random.standard_normal((3_050, 20))
    points[:, 4] = 1.7e9 + random.uniform(0, 600, len(points))
    assert_same(nk.build_index(points[50:]).search(points[:50]), nearest(points[:50], points[50:], 10))


def test_each_row_is_at_exactly_zero_from_itself(route):
    rows = np.random.default_rng(0).random((52, 3), np.float32)
    rows[50:] += 1_000
    found = nk.build_index(rows).search(rows, 2)
    assert found.ids[:, 0].tolist() == list(range(52))
    assert not found.distances[:, 0].any()


def test_cosine_with_a_zero_vector(route):
    index = nk.build_index([[0, 0], [1, 0], [0, 1]], "cosine")
    found = index.search([[2, 0], [0, 0]], 3)
    assert found.ids.tolist() == [[1, 0, 2], [0, 1, 2]]
    assert found.distances.tolist() == [[0, 1, 1], [1, 1, 1]]


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_ties_go_to_the_earlier_row(route, threads):
    with nk.threads(threads):
        assert nk.build_index([[1, 0], [-1, 0], [0, 1], [0, -1]]).search([0, 0], 2).ids.tolist() == [[0, 1]]


def test_there_are_only_as_many_columns_as_rows_to_give(route):
    index = nk.build_index(np.arange(12).reshape(4, 3))
    assert nk.build_index(np.empty((0, 3))).search([[1, 2, 3]], 5).ids.shape == (1, 0)
    assert index.search([[1, 2, 3]], 10**12).ids.tolist() == [[0, 1, 2, 3]]
    assert index.search([[1, 2, 3]], 5, where=[False, True, False, True]).ids.tolist() == [[1, 3]]
    assert index.search(np.empty((0, 3)), 2).distances.shape == (0, 2)


def test_each_query_has_its_own_radius(route):
    assert nk.build_index([0, 1, 5]).within([0, 5], [1.5, 0.5]).ids.tolist() == [[0, 1], [2]]


def test_ids_survive_a_removal_and_a_save(route, tmp_path):
    index = nk.build_index(np.arange(20), ids=range(100, 120))
    nk.save(index.without(100), tmp_path / "index.kin")
    for one in (index, index.without(100), nk.load(tmp_path / "index.kin")):
        assert one.search([5], 1).ids.tolist() == [[105]]


def test_four_columns(route):
    found = nk.build_index([[0, 30, 25.8, -80.2]]).search([1, 25, 26.1, -80.1], 1)
    assert found.distances[0, 0] == pytest.approx(5.1088, abs=5e-5)


def traced(work):
    """The work's result, the memory that it still holds, and the most that it held."""
    tracemalloc.start()
    try:
        return work(), *tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


def test_many_queries_against_few_rows_cost_little_more_than_the_output(kernels):
    queries = np.random.default_rng(0).integers(0, 256, (50_000, 200), np.uint8)
    index = nk.build_index(queries[:5])
    index.search(queries[:20])
    with nk.threads(2):
        found, _, peak = traced(lambda: index.search(queries))
    assert peak < 3 * (found.ids.nbytes + found.distances.nbytes)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("columns", [20, 32, 50, 384])
def test_an_index_takes_under_1_4_times_its_rows(kernels, columns, metric):
    rows, queries = hard_data.rows_and_queries(hard_data.gaussian, 20_000, 4_000, columns)
    nk.build_index(rows[:500], metric).search(queries[:20])
    with nk.threads(1):  # a pool thread may hold on to scratch space for a moment
        index, held, _ = traced(lambda: nk.build_index(rows, metric))
    assert rows.nbytes < held < 1.4 * rows.nbytes
    with nk.threads(2):
        assert traced(lambda: index.search(queries))[2] < 10e6  # the matrix of distances would take 320e6


@pytest.fixture
def searched(kernels):
    rows, queries = hard_data.rows_and_queries(hard_data.gaussian, 20_000, 300, 24)
    index = nk.build_index(rows)
    with nk.threads(2):
        yield index, queries, index.search(queries).ids


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_search_in_a_forked_child(searched):
    index, queries, expected = searched

    def search_again():
        assert (index.search(queries).ids == expected).all()

    child = multiprocessing.get_context("fork").Process(target=search_again, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_eight_threads_search_at_once(searched):
    index, queries, expected = searched
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda count: index.search(queries[:count]).ids, [1, 300] * 16))
    assert all((ids == expected[: len(ids)]).all() for ids in answers)


def test_the_published_sift_neighbours(route, datasets):
    rows, queries, published = (
        np.loadtxt(datasets / "sift5k" / name, skiprows=int(name.startswith("published")))
        for name in ("sift-dataset-5k.tsv", "sift-query-3.tsv", "published_neighbours.tsv")
    )
    found = nk.build_index(rows[:, :128]).search(queries, 20)
    assert (found.ids.ravel() + 1).tolist() == published[:, 2].tolist()
    np.testing.assert_allclose(found.distances.ravel(), published[:, 3], atol=1e-3)
