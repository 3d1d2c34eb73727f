import numpy as np
import pytest

from nearkin.search import plain
from nearkin.search.metrics import definition_of
from tests import hard_data
from tests.reference import METRICS, assert_same, nearest


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("shape", [(30, 2, 300), (900, 50, 17)])  # summed by cumsum, and by a loop
@pytest.mark.parametrize("kind", [hard_data.heavy_tails, hard_data.binary])
def test_numpy_gives_the_bits_of_the_definition(kind, shape, metric):
    rows, queries = hard_data.rows_and_queries(kind, *shape)
    allowed = np.arange(len(rows)) % 3 > 0
    assert_same(
        plain.ByDefinition(rows, definition_of(metric)).nearest(queries, 8, allowed),
        nearest(queries, rows, 8, metric, allowed),
    )
