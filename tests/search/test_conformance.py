"""Every metric, on every index that supports it, against a plain loop over one pair at a time."""

import math

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import nearkin as nk
from nearkin.search import plain, searcher, tree
from tests import hard_data, reference


def total(terms):
    """Python's `sum` compensates for rounding from version 3.12 on."""
    result = 0.0
    for term in terms:
        result += term
    return result


def ratio(top, bottom):
    return top / bottom if bottom else 0.0


def haversine(one, other):
    (a, b), (c, d) = map(math.radians, one), map(math.radians, other)
    return (
        2
        * 6371.0088
        * math.asin(
            min(1, math.sqrt(math.sin((a - c) / 2) ** 2 + math.cos(a) * math.cos(c) * math.sin((b - d) / 2) ** 2))
        )
    )


def levenshtein(one, other):
    costs = list(range(len(other) + 1))
    for row, letter in enumerate(one, 1):
        previous, costs = costs, [row]
        for column, theirs in enumerate(other, 1):
            costs.append(min(costs[-1] + 1, previous[column] + 1, previous[column - 1] + (letter != theirs)))
    return costs[-1]


PAIRWISE = {
    "manhattan": lambda pairs: total(abs(a - b) for a, b in pairs),
    "maximum": lambda pairs: max(abs(a - b) for a, b in pairs),
    "hamming": lambda pairs: total(a != b for a, b in pairs),
    "jaccard": lambda pairs: ratio(sum(bool(a) != bool(b) for a, b in pairs), sum(bool(a or b) for a, b in pairs)),
    "canberra": lambda pairs: total(ratio(abs(a - b), abs(a) + abs(b)) for a, b in pairs),
    "bray_curtis": lambda pairs: ratio(total(abs(a - b) for a, b in pairs), total(abs(a) + abs(b) for a, b in pairs)),
    "minkowski:3": lambda pairs: total(abs(a - b) ** 3 for a, b in pairs) ** (1 / 3),
}


def expected_distances(metric, queries, rows):
    if metric in reference.METRICS:
        return reference.distances(queries, rows, metric)
    return np.array(
        [[PAIRWISE[metric](list(zip(one, row, strict=True))) for row in rows.tolist()] for one in queries.tolist()]
    )


def conforms(index, queries, table, k, seed):
    """`search` and `within`, with and without a filter, give just what the table of distances says."""
    for allowed in (None, np.random.default_rng(seed).random(len(index)) < 0.6):
        gaps = table if allowed is None else np.where(allowed, table, np.inf)
        order = [[row for row in np.argsort(own, kind="stable").tolist() if own[row] < np.inf] for own in gaps]
        found = index.search(queries, k, where=allowed)
        assert found.ids.tolist() == [own[:k] for own in order]
        assert found.distances.tolist() == [own[rows[:k]].tolist() for own, rows in zip(gaps, order, strict=True)]
        radii = [own[rows[:k][-1]] if rows else 1 for own, rows in zip(gaps, order, strict=True)]
        inside = [
            [row for row in rows if own[row] <= radius] for own, rows, radius in zip(gaps, order, radii, strict=True)
        ]
        assert index.within(queries, radii, where=allowed).ids.tolist() == inside


INDEXES = {  # the structure's class, the widths that lead to it, and its metrics
    "TreeScanner": (st.integers(1, 6), ["euclidean", "manhattan", "maximum"]),
    "Filter": (st.integers(7, 40), reference.METRICS),
    "DirectScanner": (st.integers(7, 20), ["manhattan", "maximum", "hamming", "canberra", "bray_curtis"]),
    "BitScanner": (st.sampled_from([1, 63, 64, 65, 330]), ["hamming", "jaccard"]),
    "InvertedScanner": (st.integers(1, 60), [*reference.METRICS, "jaccard"]),
    "ByDefinition": (st.integers(1, 9), [*reference.METRICS, *list(PAIRWISE)[:-1]]),
}
ks, seeds = st.sampled_from([1, 4, 50, 999]), st.integers(0, 999)


@pytest.mark.parametrize(
    ("name", "metric"), [(name, metric) for name, (_, metrics) in INDEXES.items() for metric in metrics]
)
@settings(max_examples=25)
@given(kind=st.sampled_from(hard_data.KINDS), count=st.integers(1, 300), k=ks, seed=seeds, data=st.data())
def test_vectors(kernels, monkeypatch, name, metric, kind, count, k, seed, data):
    monkeypatch.setattr(tree, "TASK_ROWS", 64)
    monkeypatch.setattr(searcher, "PACKING_COST", 1e9)
    monkeypatch.setattr(plain, "TINY", np.inf if name == "ByDefinition" else -1)
    points = kind(np.random.default_rng(seed), count + 6, data.draw(INDEXES[name][0]))
    if name == "InvertedScanner":
        points[np.random.default_rng(seed).random(points.shape) > np.geomspace(1, 0.01, points.shape[1])] = 0
    points = points > 0.5 if name == "BitScanner" else points + 2 * (name == "DirectScanner" and metric == "hamming")
    rows, queries = points[:count], points[-7:]
    given_as = scipy.sparse.coo_array if name == "InvertedScanner" else np.asarray
    index, table = nk.build_index(given_as(rows), metric), expected_distances(metric, queries, rows)
    conforms(index, given_as(queries), table, k, seed)
    assert type(index.segments[0].searcher._route(7)).__name__ == name
    np.testing.assert_allclose(nk.pairwise(given_as(queries), given_as(rows), metric), table, rtol=1e-10)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "maximum"])
@pytest.mark.parametrize("kind", [hard_data.gaussian, hard_data.duplicates, hard_data.tight_clusters])
def test_a_deep_tree(kernels, kind, metric):
    rows, queries = hard_data.rows_and_queries(kind, 40_000, 300, 3)
    found = nk.build_index(rows, metric).search(queries, 12)
    expected = plain.ByDefinition(rows, searcher.definition_of(metric)).nearest(queries, 12, None)
    reference.assert_same(found, (expected.ids, expected.distances))


def test_hamming_rows_of_bits_take_queries_that_are_not(kernels):
    index = nk.build_index(np.eye(9, dtype=bool), "hamming")
    assert index.search(2 * np.eye(9)[3], 2).distances.tolist() == [[1, 2]]


@given(seeds)
def test_minkowski(route, seed):
    rows, queries = hard_data.rows_and_queries(hard_data.heavy_tails, 80, 5, 4, seed)
    table = nk.pairwise(queries, rows, nk.Minkowski(3))
    np.testing.assert_allclose(table, expected_distances("minkowski:3", queries, rows), rtol=1e-12)
    conforms(nk.build_index(rows, "minkowski:3"), queries, table, 5, seed)


@given(st.sampled_from([1, 15, 45]), ks, seeds)
def test_great_circle(route, grid, k, seed):
    random = np.random.default_rng(seed)
    places = (
        np.round(random.uniform([-90, -180], [90, 180], (208, 2)) / grid) * grid
    )  # with ties, poles and the date line
    table = nk.pairwise(places[200:], places[:200], "great_circle")
    np.testing.assert_allclose(
        table, [[haversine(one, row) for row in places[:200]] for one in places[200:]], atol=1e-3
    )
    conforms(nk.build_index(places[:200], "great_circle"), places[200:], table, k, seed)


@given(ks, seeds)
def test_gower(route, k, seed):
    random = np.random.default_rng(seed)
    rows = [
        {"size": random.choice([None, 0, 8, *range(9)]), "colour": random.choice([None, "red", "blue", "green"])}
        for _ in range(40)
    ] + [{"size": 0, "colour": "red"}, {"size": 8, "colour": "blue"}]
    queries = [*rows[:5], {"size": 99, "colour": "pink"}]

    def gower(one, other):
        known = [name for name in one if one[name] is not None and other[name] is not None]
        apart = [
            min(abs(one[name] - other[name]) / 8, 1) if name == "size" else one[name] != other[name] for name in known
        ]
        return total(apart) / len(apart) if apart else 1

    table = np.array([[gower(one, row) for row in rows] for one in queries], float)
    conforms(nk.build_index(rows, "gower"), queries, table, k, seed)


@pytest.mark.parametrize("metric", ["edit", levenshtein])
@given(st.lists(st.text("abñ字", max_size=6), min_size=4, max_size=40), ks, seeds)
def test_strings_by_edit_distance_and_by_a_users_function(metric, words, k, seed):
    table = np.array([[levenshtein(one, word) for word in words[3:]] for one in words[:4]], float)
    conforms(nk.build_index(words[3:], metric), words[:4], table, k, seed)


@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9), st.integers(0, 5)), min_size=1, max_size=25),
    st.booleans(),
    ks,
    seeds,
)
def test_a_network(edges, two_way, k, seed):
    paths = np.where(np.eye(10), 0, np.inf)
    for source, target, length in edges + [(b, a, length) for a, b, length in edges] * two_way:
        paths[source, target] = min(paths[source, target], length)
    for through in range(10):
        paths = np.minimum(paths, paths[:, [through]] + paths[through])
    rows, queries = [edge[1] for edge in edges], [edge[0] for edge in edges[:4]]
    conforms(nk.build_index(rows, nk.network(edges, two_way=two_way)), queries, paths[queries][:, rows], k, seed)


@given(st.lists(st.lists(st.sampled_from("abcdefghij"), max_size=4).map(" ".join), min_size=5, max_size=60), ks, seeds)
def test_texts_match_only_where_they_share_a_term(texts, k, seed):
    rows, queries = [*texts[4:], "a b"], texts[:4]
    index = nk.build_index(rows)
    shared = [[bool(set(one.split()) & set(row.split())) for row in rows] for one in queries]
    conforms(index, queries, np.where(shared, nk.pairwise(queries, rows), np.inf), k, seed)
