import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import nearkin as nk

RANDOM = np.random.default_rng(0)
ROWS, WEIGHTS = RANDOM.normal(size=(400, 12)) * np.geomspace(4, 0.5, 12), RANDOM.random(400)
GRID = np.array([(row, column) for row in range(5) for column in range(8)])


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_the_map_is_that_of_a_plain_loop(form, metric):
    centres = nk.SOM((5, 8), epochs=0, metric=metric).fit(form(ROWS), WEIGHTS).centers
    placed = unit if metric == "cosine" else np.asarray
    for radius in np.geomspace(2, 0.7, 8):
        heard = (
            np.exp(-(cdist(GRID, GRID[cdist(ROWS, centres, metric).argmin(axis=1)]) ** 2) / (2 * radius**2)) * WEIGHTS
        )
        centres = placed(heard @ placed(ROWS) / heard.sum(axis=1, keepdims=True))
    model, distances = nk.SOM((5, 8), epochs=8, metric=metric).fit(form(ROWS), WEIGHTS), cdist(ROWS, centres, metric)
    first, second = distances.argsort(axis=1)[:, :2].T
    assert_allclose(model.centers, centres, atol=1e-9)
    assert_array_equal(model.labels, first)
    assert_array_equal(model.positions(form(ROWS)), GRID[first])
    assert model.quantisation_error == pytest.approx(np.average(distances.min(axis=1), weights=WEIGHTS))
    is_torn = abs(GRID[first] - GRID[second]).max(axis=1) > 1
    assert model.topographic_error == pytest.approx(np.average(is_torn, weights=WEIGHTS))
    assert_allclose(model.u_matrix.ravel(), cdist(centres, centres, metric).mean(axis=1, where=cdist(GRID, GRID) == 1))


@pytest.mark.parametrize("shape", [(3, 5), (5, 3)])
def test_the_longer_side_starts_along_the_widest_direction(shape):
    start = nk.SOM(shape, epochs=0).fit(ROWS + 1e6).centers.reshape(*shape, -1)
    sides = np.array([start[0, -1] - start[0, 0], start[-1, 0] - start[0, 0]])[:: 1 if shape[1] == 5 else -1]
    _, lengths, axes = np.linalg.svd(ROWS - ROWS.mean(axis=0), full_matrices=False)
    assert_allclose(abs(sides), abs(2 * axes[:2] * lengths[:2, None] / 20), atol=1e-6)


def test_a_sheet_is_mapped_without_folds_on_any_number_of_threads():
    rows = np.random.default_rng(1).random((20_000, 2)).astype(np.float32)
    with nk.threads(1):
        model = nk.SOM((8, 8)).fit(rows)
    with nk.threads(3):
        assert_array_equal(nk.SOM((8, 8)).fit(rows).centers, model.centers)
    assert model.topographic_error < 0.01
    assert model.quantisation_error < 0.06


def test_texts_are_read_saved_and_loaded(tmp_path):
    texts = ["red apple pie", "apple pie and cream", "green apple", "fast car race", "car race track", "red car", ""]
    nk.save(nk.SOM((3, 4)).fit(texts), tmp_path / "map.kin")
    model = nk.load(tmp_path / "map.kin")
    assert_array_equal(model.predict(texts), model.labels)
    assert 2 in [one.row for one in model.nearest()[model.labels[2]]]
    assert "apple" in dict(model.telling()[model.labels[2]])
    assert model.telling()[model.sizes.argmin()] == ()


def test_a_table_with_settings():
    table = pl.DataFrame({"x": [0.0, 1, 10, 11], "noise": [900.0, 0, 900, 0]})
    assert nk.SOM((1, 2), ignore=["noise"]).fit(table).labels.tolist() in ([0, 0, 1, 1], [1, 1, 0, 0])


@pytest.mark.parametrize("shape", [(1, 1), (2, 60)])
@pytest.mark.parametrize("rows", [[[3, 4]], [[3, 4]] * 30])
def test_rows_that_are_all_alike(rows, shape):
    model = nk.SOM(shape).fit(rows)
    assert_allclose(model.centers, [[3, 4]] * len(model.centers))
    assert_allclose(model.u_matrix, 0, atol=1e-9)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: nk.SOM(10), "such as"),
        (lambda: nk.SOM((0, 3)), "from 1 up"),
        (lambda: nk.SOM(radius=0), "radius is 0"),
        (lambda: nk.SOM(metric="manhattan"), "euclidean or cosine"),
        (lambda: nk.SOM().fit([[0], [np.inf]]), "Row 1"),
    ],
)
def test_mistakes_name_the_mend(mistake, message):
    with pytest.raises(nk.InputError, match=message):
        mistake()
