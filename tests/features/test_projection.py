import numpy as np
import pytest

from nearkin.errors import InputError
from nearkin.features.projection import described, description_names, discriminant, principal, unit


def test_principal_axes_are_the_singular_vectors():
    rows = np.random.default_rng(0).normal(size=(3000, 4)) * [1, 5, 0, 2] + 7
    axes = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)[2][:3]
    assert abs(axes @ principal(rows).axes) == pytest.approx(np.eye(3), abs=1e-6)


def test_principal_axes_need_rows_that_differ():
    with pytest.raises(InputError, match="pictures that differ"):
        principal(np.ones((5, 3)))


def test_the_discriminant_shrinks_what_varies_within_a_class():
    classes = np.arange(400) % 2
    rows = np.random.default_rng(0).normal(size=(400, 50)) * 0.1
    rows[:, 0] += classes
    rows[:, 1] *= 30
    spreads = discriminant(rows, classes).apply(rows).std(axis=0)
    assert spreads[0] > 2 * spreads[1] > 0


def test_the_discriminant_of_identical_rows_leaves_them_a_direction():
    rows = np.ones((4, 4))
    assert unit(discriminant(rows, np.array([0, 0, 1, 1])).apply(rows)) == pytest.approx(np.full((4, 4), 0.5))


@pytest.mark.parametrize(("turns", "angle"), [(0, 0), (1, 270), (2, 180), (3, 90)])
def test_an_edge_is_found_by_its_direction_and_place(turns, angle):
    pixels = np.zeros((28, 28, 3))
    pixels[:, 14:] = 1
    row = described(np.rot90(pixels, turns)[None], colour=True)[0]
    values = dict(zip(description_names(colour=True), row, strict=True))
    assert values[f"edge at {angle}° in cell (4, 4)"] > 0.3
    assert values[f"edge at {angle}° in cell (1, 1)"] == 0
    assert values["brightness"] == pytest.approx(0.5)
    assert values["redness in cell (4, 4)"] == pytest.approx(0)
