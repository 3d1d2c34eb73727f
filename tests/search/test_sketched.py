"""Search through principal-component sketches gives the definition's bits."""

import numpy as np
import pytest

import nearkin as nk
from nearkin.search import sketches
from nearkin.search.sketched import Sketched
from tests import reference


@pytest.fixture(autouse=True)
def small_sets_are_sketched(monkeypatch):
    monkeypatch.setattr(sketches, "FEWEST_CELLS", 0)
    monkeypatch.setattr(sketches, "FEWEST_ROWS", 0)


def few_directions(count=4_040, columns=203, noise=0.05):
    random = np.random.default_rng(count)
    return random.normal(size=(count, 8)) @ random.normal(size=(8, columns)) + noise * random.normal(
        size=(count, columns)
    )


def with_oddities(points):
    points[100:140], points[200:203], points[300] = points[0], 0, points[300] * 1e6
    return points


CHANGES = {
    "float32": lambda points: points.astype(np.float32),
    "float64": lambda points: points,
    "an offset": lambda points: (points + 300).astype(np.float32),
    "tiny": lambda points: (points * 1e-12).astype(np.float32),
    "no rest at all": lambda _: few_directions(noise=0).astype(np.float32),
    "whole numbers": lambda points: np.round(points).astype(np.int16),
    "twins, zeros and a giant": with_oddities,
}


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("change", CHANGES)
def test_it_equals_the_definition(change, metric):
    points = CHANGES[change](few_directions())
    rows, queries = points[:4_000], np.vstack([points[4_000:], points[:3]])
    index = nk.build_index(rows, metric)
    assert isinstance(index.segments[0].searcher.structure, Sketched)
    allowed = np.arange(len(rows)) % 10 != 3
    reference.assert_same(index.search(queries, 7), reference.nearest(queries, rows, 7, metric))
    reference.assert_same(index.search(queries, 1, where=allowed), reference.nearest(queries, rows, 1, metric, allowed))
    ids, distances = reference.nearest(queries, rows, 60, metric)
    close = index.within(queries, distances[:, 4])
    assert close.ids.tolist() == [own[gaps <= gaps[4]].tolist() for own, gaps in zip(ids, distances, strict=True)]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("scale", [0, 1e-200, 1, 1e40])
def test_queries_unlike_the_rows(scale, metric):
    rows, queries = few_directions().astype(np.float32), np.random.default_rng(0).normal(size=(30, 203)) * 30 * scale
    reference.assert_same(nk.build_index(rows, metric).search(queries, 5), reference.nearest(queries, rows, 5, metric))


def test_a_row_too_long_to_sketch():
    rows = few_directions()
    rows[77] *= 1e100
    reference.assert_same(nk.build_index(rows).search(rows[70:90], 3), reference.nearest(rows[70:90], rows, 3))


def test_rows_that_spread_in_every_direction_are_not_sketched():
    index = nk.build_index(np.random.default_rng(0).normal(size=(3_000, 256)))
    assert not isinstance(index.segments[0].searcher.structure, Sketched)
