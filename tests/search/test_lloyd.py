"""Lloyd's iterations against a plain loop over the defined distance."""

import numpy as np
import pytest
import scipy.sparse

import nearkin as nk
from nearkin.features.sparse import Sparse
from nearkin.search import assigning
from nearkin.search.assigning import Assigner, nearest_centres
from nearkin.search.lloyd import lloyd
from nearkin.search.seeding import plus_plus, seeded
from tests import hard_data, reference


@pytest.fixture(params=["scored", "bounded"], autouse=True)
def blocks(request, monkeypatch):
    monkeypatch.setattr(assigning, "FEW", np.inf if request.param == "scored" else 0)


def plain_labels(rows, centres):
    return reference.distances(rows, centres).argmin(axis=1)


def plain_lloyd(rows, centres, weights, rounds):
    for _ in range(rounds):
        labels = plain_labels(rows, centres)
        centres = np.array([np.average(rows[labels == one], 0, weights[labels == one]) for one in range(len(centres))])
    return centres, plain_labels(rows, centres)


@pytest.mark.parametrize("kind", [hard_data.gaussian, *hard_data.KINDS])
@pytest.mark.parametrize(("columns", "count"), [(3, 7), (21, 70), (150, 37)])
def test_every_round_gives_each_row_its_nearest_centre(kind, columns, count):
    rows, centres = hard_data.rows_and_queries(kind, 3_000, count, columns)
    centres = centres.astype(np.float64)
    assigner = Assigner.of(rows, centres)
    for _ in range(6):
        labels = np.concatenate(assigner.assigned(centres).map(lambda block: block.labels).collect())
        np.testing.assert_array_equal(labels, plain_labels(rows, centres))
        members = (rows[labels == one].astype(np.float64) for one in range(count))
        centres = np.array([own.mean(axis=0) if len(own) else old for own, old in zip(members, centres, strict=True)])


@pytest.mark.parametrize("seed", range(12))
def test_ties_scales_and_sizes(seed):
    random = np.random.default_rng(seed)
    count, columns = random.choice([1, 15, 16, 17, 64, 65, 900]), random.choice([1, 2, 8, 9, 65, 130])
    kind, scale = [(np.float32, 1e-30), (np.float32, 1e30), (np.float64, 1e-140), (np.float64, 1e140)][seed % 4]
    rows = (random.integers(3, size=(1_003, columns)) * scale).astype(kind)
    centres = rows[random.integers(len(rows), size=count)].astype(np.float64)
    np.testing.assert_array_equal(nearest_centres(rows, centres), plain_labels(rows, centres))


@pytest.mark.parametrize(("size", "columns", "count"), [(60, 4, 3), (9_000, 4, 5), (4_000, 30, 40)])
@pytest.mark.parametrize("form", [np.asarray, lambda rows: Sparse.of(scipy.sparse.csr_array(rows))])
def test_weighted_iterations_match_a_plain_loop(size, columns, count, form):
    random = np.random.default_rng(size)
    rows, weights = random.normal(size=(size, columns)) * (random.random((size, columns)) < 0.9), random.random(size)
    centres, labels = plain_lloyd(rows, rows[:count], weights, 8)
    found = lloyd(form(rows), rows[:count], weights, max_iter=8, tol=0)
    np.testing.assert_allclose(found.centres, centres, atol=1e-12)
    np.testing.assert_array_equal(found.labels, labels)
    np.testing.assert_allclose(found.squares, np.square(rows - centres[labels]).sum(axis=1), atol=1e-11)


def test_the_bits_do_not_depend_on_the_thread_count():
    rows = np.random.default_rng(0).standard_normal((30_000, 24), np.float32)

    def fit(threads):
        with nk.threads(threads):
            found = lloyd(rows, seeded(plus_plus, rows, 50, None, np.random.default_rng(0)), max_iter=12)
        return found.centres.tobytes(), found.squares.tobytes()

    assert fit(1) == fit(2) == fit(5)


def test_a_giant_row_that_leaves_a_cluster_leaves_no_trace_in_it():
    rows = np.random.default_rng(0).normal(size=(40_000, 2))
    rows[[5, 6], 0] = 1e20, 3e20
    found = lloyd(rows, np.array([[0, 0], [2.5e20, 0]]), tol=0)
    np.testing.assert_allclose(found.centres[0], rows[found.labels == 0].mean(axis=0), rtol=1e-9)
    found = lloyd(rows, np.array([[0, 0], [5e20, 0], [1, 1]]), tol=0)
    for label, centre in enumerate(found.centres):
        np.testing.assert_allclose(centre, rows[found.labels == label].mean(axis=0), rtol=1e-9)


def test_an_empty_cluster_takes_the_furthest_row():
    found = lloyd(np.array([[0.0], [1], [2], [10]]), np.array([[0.0], [100]]), max_iter=1)
    assert found.centres.tolist() == [[1], [10]]


def test_seeding_finds_small_distant_groups():
    random = np.random.default_rng(0)
    middles = random.normal(size=(30, 10)) * 1_000
    rows = np.repeat(middles, [10_000] * 10 + [3] * 20, axis=0) + random.normal(size=(100_060, 10))
    assert len(set(plain_labels(seeded(plus_plus, rows, 30, None, random), middles))) == 30
