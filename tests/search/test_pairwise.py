import numpy as np
import pytest

import nearkin as nk
from tests import hard_data
from tests.reference import METRICS, distances


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", hard_data.KINDS)
def test_every_entry_keeps_ten_digits(kind, metric):
    one, other = hard_data.rows_and_queries(kind, 400, 300, 40)
    one[5] = other[7] = 0
    np.testing.assert_allclose(nk.pairwise(one, other, metric), distances(one, other, metric), rtol=1e-10, atol=0)
    np.testing.assert_allclose(nk.pairwise(one, metric=metric), distances(one, one, metric), rtol=1e-10, atol=0)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("scale", [1e-160, 1e150])
def test_extreme_scales(scale, metric):
    points = np.random.default_rng(0).standard_normal((100, 9)) * scale
    np.testing.assert_allclose(nk.pairwise(points, metric=metric), distances(points, points, metric), rtol=1e-10)


def test_no_rows_and_a_wrong_width():
    assert nk.pairwise(np.empty((0, 2)), [[1, 2]]).shape == (0, 1)
    assert nk.pairwise([[1, 2]], np.empty((0, 2))).shape == (1, 0)
    with pytest.raises(nk.InputError, match="rows of a have 3 columns"):
        nk.pairwise([[1, 2, 3]], [[1, 2]])
