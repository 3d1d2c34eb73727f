"""The kernels give the bits of the definition. tests/kernels runs this file under each instruction set."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nearkin as nk
from nearkin.search import filtered, searcher
from nearkin.search.product import ProductFilter
from tests import hard_data
from tests.reference import METRICS, assert_same, distances, nearest

metrics, seeds = st.sampled_from(METRICS), st.integers(0, 2**32)


@pytest.fixture(autouse=True)
def no_tree(kernels, monkeypatch):
    monkeypatch.setattr(searcher, "TREE_METRICS", ())


def check(rows, queries, k, metric="euclidean", allowed=None):
    """Both searches. Each radius is a row's own distance, so a lower bound that is a hair too high loses that row."""
    index = nk.build_index(rows, metric)
    ids, gaps = nearest(queries, rows, len(rows), metric, allowed)
    assert_same(index.search(queries, k, where=allowed), (ids[:, :k], gaps[:, :k]))
    if ids.size:
        radii = gaps[:, min(k, ids.shape[1]) - 1]
        matches = index.within(queries, radii, where=allowed)
        inside = gaps <= radii[:, None]
        assert list(map(len, matches.ids)) == inside.sum(axis=1).tolist()
        assert_same(nk.Neighbours(matches.ids.values, matches.distances.values), (ids[inside], gaps[inside]))
    return index


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", hard_data.KINDS)
def test_hard_data(kind, metric):
    for rows, columns in [(4_200, 7), (1_500, 70)]:
        stored, queries = hard_data.rows_and_queries(kind, rows, 15, columns)
        check(stored, np.vstack([queries, stored[:2], queries[:2] * 1_000]), 10, metric)


@given(
    st.sampled_from(hard_data.KINDS),
    st.integers(1, 700),
    st.integers(1, 30),
    st.integers(1, 140),
    st.sampled_from([1, 2, 7, 60, 1_000]),
    st.sampled_from([None, 0.05, 0.9]),
    metrics,
    seeds,
)
def test_any_shape_and_filter(kind, rows, queries, columns, k, share, metric, seed):
    allowed = None if share is None else np.random.default_rng(seed).random(rows) < share
    check(*hard_data.rows_and_queries(kind, rows, queries, columns, seed), k, metric, allowed)


@pytest.mark.parametrize("rows", [1, 7, 8, 9, 15, 16, 17, 63, 64, 65, 255, 256, 257, 1023, 1024, 1025])
def test_sizes_around_every_tile_edge(rows):
    for columns, queries in [(1, 1), (3, 5), (4, 6), (5, 7), (8, 8), (9, 9), (63, 12), (64, 13), (65, 2), (129, 3)]:
        check(*hard_data.rows_and_queries(hard_data.gaussian, rows, queries, columns), 5)


@given(
    st.sampled_from([-320, -200, -162, -154, -150, -130, -40, 0, 40, 150]),
    st.sampled_from([0, 1, 1e8, 1e15]),
    metrics,
    seeds,
)
def test_any_scale_and_offset_in_float64(exponent, offset, metric, seed):
    points = np.random.default_rng(seed).standard_normal((310, 11)) + (offset if exponent < 100 else 0)
    check(points[:300] * 10.0**exponent, points[300:] * 10.0**exponent, 6, metric)


@given(metrics, seeds)
def test_rows_of_every_magnitude_together(metric, seed):
    random = np.random.default_rng(seed)
    points = random.standard_normal((420, 5)) * 10.0 ** random.integers(-320, 150, (420, 1))
    points[random.random(420) < 0.05] = 0
    check(points[:400], points[400:], 12, metric)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("columns", [2, 4, 33, 64, 200, 1_000])
def test_the_largest_products_neither_saturate_nor_wrap(columns, metric):
    random = np.random.default_rng(columns)
    signs = random.choice([-1.0, 1.0], (40, columns))
    spikes = [signs * (np.arange(columns) < width) for width in (1, 2, 3, 4, 32, columns)]
    halves = signs * (np.arange(columns) % 4 < 2)
    points = np.vstack([*spikes, halves, np.ones((1, columns)), np.zeros((1, columns))])
    check(np.vstack([points, -points]), points[::9], 3, metric)


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "i2", "i4", "i8", "u8", "f2", "f4", "f8", ">f4", "g"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_any_type_and_layout(dtype, order):
    points = np.array(np.random.default_rng(0).integers(0, 3, (640, 12)), dtype, order=order)
    check(points[:600:2], points[600:], 9)


def test_under_cosine_a_vector_too_short_to_measure_is_zero():
    check(np.zeros((1, 6)), np.array([[2.7e-162] + [1.5e-162] * 5]), 1, "cosine")


def test_large_integers_keep_their_digits():
    rows = 2**40 + np.random.default_rng(0).integers(0, 50, (300, 3))
    check(rows, rows[:9] + 1, 4)


@pytest.mark.parametrize("metric", METRICS)
def test_threads_and_batches_change_no_bit(metric, monkeypatch):
    monkeypatch.setattr(filtered, "THREAD_WORK", 1)  # so that threads share the rows of even this index
    rows, queries = hard_data.rows_and_queries(hard_data.one_hot, 5_000, 61, 40)
    queries[3] = 0
    ids, gaps = nearest(queries, rows, 25, metric)
    for threads, batch in [(1, 61), (2, 1), (3, 5), (4, 13), (8, 61)]:
        with nk.threads(threads):
            index = nk.build_index(rows, metric)
            for start in range(0, 61, batch):
                some = slice(start, start + batch)
                assert_same(index.search(queries[some], 25), (ids[some], gaps[some]))


def test_more_columns_than_32_bit_sums_of_full_bytes_allow():
    base = np.random.default_rng(0).choice(np.float32([-1, 1]), 140_000)
    rows = np.outer(np.linspace(-1, 1, 9, dtype=np.float32), base)
    found = nk.build_index(rows).search(rows[[0, 8]], 2)
    assert found.ids.tolist() == [[0, 1], [8, 7]]
    assert found.distances.tolist() == [[0, np.sqrt(140_000 / 16)]] * 2


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("dtype", "scale"), [("f4", 1), ("f4", 1e37), ("f4", 1e-42), ("f8", 1e-100)])
def test_many_unrelated_columns_are_filtered_by_a_product(dtype, scale, metric):
    points = (np.random.default_rng(0).standard_normal((44, 9_000)) * scale).astype(dtype)
    points[1] = points[41] = 0
    points[3] = points[4] = points[42]
    index = check(points[:40], points[40:], 5, metric, np.arange(40) != 6)
    assert isinstance(index.segments[0].searcher.structure, ProductFilter)


def test_a_radius_that_takes_in_more_rows_than_the_first_buffer_holds():
    rows, queries = hard_data.rows_and_queries(hard_data.gaussian, 50_000, 6, 2)
    matches = nk.build_index(rows).within(queries, np.inf)
    np.testing.assert_array_equal(matches.distances.values, np.sort(distances(queries, rows)).ravel())
