"""Items that are not plain vectors, from the user's side."""

import heapq
from collections import defaultdict

import numpy as np
import pytest
import scipy.sparse

import nearkin as nk
from tests.search.test_cases import traced


def test_texts_that_share_no_term_are_no_match():
    index = nk.build_index(["red apple", "green pear"])
    assert index.metric == "cosine"
    assert index.search(["blue sky", "Apple pie"]).ids.tolist() == [[], [0]]
    assert index.with_rows("a blue whale").search("blue sky").ids.tolist() == [[2]]
    assert index.graph().ids.tolist() == [[], []]


def test_gower_with_a_gap(route):
    index = nk.build_index({"age": [20, 60], "colour": ["red", "blue"], "pay": [1000, 3000]}, "gower")
    assert index.search({"age": 30, "colour": "red", "pay": None}).distances.tolist() == [[0.125, 0.875]]


def test_a_table_of_places_is_searched_in_kilometres():
    cities = {
        "name": ["Paris", "London", "Sydney"],
        "Longitude": [2.3522, -0.1276, 151.2],
        "Latitude": [48.8566, 51.5072, -33.9],
    }
    found = nk.build_index(cities, ids="name").like("Paris", 1)
    assert (found.ids.item(), found.distances.item()) == ("London", pytest.approx(343.5, abs=0.2))


def test_a_restaurant_against_a_one_way_street_is_further_by_road():
    ring = nk.network([(corner, (corner + 1) % 12, 1) for corner in range(12)])
    found = nk.build_index([9, 5], ring, ids=["3 blocks back", "5 blocks on"]).search(0)
    assert (found.ids[0].tolist(), found.distances[0].tolist()) == (["5 blocks on", "3 blocks back"], [5, 9])


def test_helsinki_agrees_with_a_plain_dijkstra(datasets):
    edges = nk.read(datasets / "roads/helsinki_streets.csv")
    leaving = defaultdict(list)
    for source, target, metres in edges.rows():
        leaving[source].append((target, metres))
    nodes = sorted({*edges["source"], *edges["target"]})
    found = nk.build_index(nodes, nk.network(edges), ids=nodes).search(nodes[::40], len(nodes))
    for start, ids, distances in zip(nodes[::40], found.ids, found.distances, strict=True):
        settled, frontier = {}, [(0.0, start)]
        while frontier:
            metres, node = heapq.heappop(frontier)
            if node not in settled:
                settled[node] = metres
                for target, length in leaving[node]:
                    heapq.heappush(frontier, (metres + length, target))
        assert dict(zip(ids.tolist(), distances.tolist(), strict=True)) == settled


def test_a_very_wide_sparse_matrix_is_never_made_dense():
    random = np.random.default_rng(0)
    places = np.repeat(np.arange(5_000), 4), random.integers(0, 2**30, 20_000)
    rows = scipy.sparse.csr_array((random.random(20_000), places), (5_000, 2**30))
    nk.build_index(rows[:9]).graph(1)
    found, _, peak = traced(lambda: nk.build_index(rows).search(rows[:50], 1))
    assert (found.ids.ravel().tolist(), peak < 5e6) == (list(range(50)), True)


def letters_apart(one, other):
    return len(one["letters"] ^ other["letters"])


WORDS = [{"letters": set(word), "shape": (len(word), None)} for word in ("stone", "stony", "brick")]


@pytest.mark.parametrize(
    ("rows", "options", "functions"),
    [
        (WORDS, {"metric": letters_apart}, {"metric": letters_apart}),
        ([np.array([0, 1]), np.array([0, 1, 1]), np.array([9])], {"vectoriser": np.mean}, {"vectoriser": np.mean}),
        (["stone", "stones", "brick"], {"metric": "edit"}, {}),
        (["stone wall", "stoned walls", "brick"], {"types": "characters"}, {}),
        (["a", "b", "c"], {"metric": nk.network([("a", "b", 1), ("b", "c", 1)])}, {}),
        (scipy.sparse.csr_matrix([[1, 0], [2, 0], [0, 9]]), {}, {}),
        ([[0, 0], [1, 1], [9, 9]], {"metric": nk.Minkowski(1.5)}, {}),
        (np.array([[1, 0, 1], [1, 0, 0], [0, 1, 0]], bool), {"metric": "jaccard"}, {}),
        ([{"lat": 0, "lon": 179}, {"lat": 0, "lon": -179}, {"lat": 0, "lon": 170}], {}, {}),
        (np.array([np.eye(8), np.eye(8) * 0.9, np.ones((8, 8))]), {}, {}),
    ],
)
def test_every_kind_of_item_can_be_saved_grown_and_learned_from(tmp_path, rows, options, functions):
    nk.save(nk.build_index(rows, **options), tmp_path / "index.kin")
    index = nk.load(tmp_path / "index.kin", **functions)
    assert index.like(0, 1).ids.tolist() == [[1]]
    assert index.without(0).with_rows(rows[:1]).search(rows[:1], 1).ids.tolist() == [[3]]
    nk.save(nk.KNN(1, **options).fit(rows, list("aab")), tmp_path / "model.kin")
    model = nk.load(tmp_path / "model.kin", **functions)
    assert model.with_rows(rows[:1], ["a"]).predict(rows).tolist() == list("aab")
    assert nk.evaluate(nk.KNN(1, **options), rows, list("aab"), test=rows, test_target=list("abb")).score == 2 / 3


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: nk.build_index([[120, 30]], "great_circle"), r"\(120, 30\); give latitude, then longitude"),
        (lambda: nk.build_index({"a": [1], "b": [2], "c": [3]}, "great_circle"), "one latitude and one longitude"),
        (lambda: nk.build_index({"lat": [1, None], "lon": [2, 3]}), "Row 2 has no 'lat'"),
        (lambda: nk.build_index(scipy.sparse.eye_array(3), "manhattan"), "sparse .* which manhattan does not take"),
        (lambda: nk.build_index(scipy.sparse.eye_array(3) * np.nan), "Row 0 of the rows has nan"),
        (lambda: nk.build_index(scipy.sparse.eye_array(3)).search(scipy.sparse.eye_array(4)), "have 4 columns"),
        (lambda: nk.build_index(["a", None], "edit"), "Row 1 of the rows .* is None"),
        (lambda: nk.build_index({"a": ["x"], "b": ["y"]}, "edit"), "compares one column"),
        (lambda: nk.build_index([7], nk.network([(1, 2, 1)])), "node 7, which no edge"),
        (lambda: nk.network([(1, 2, -1)]), "is -1.0; give a length from 0"),
        (lambda: nk.build_index([1], lambda a, b: np.nan).search([1]), "gave nan"),
        (lambda: nk.build_index([1], "minkowski"), "needs its power"),
        (lambda: nk.build_index({"a": ["low", "odd"]}, types={"a": ["low", "high"]}), "'odd'; add it to the order"),
        (lambda: nk.build_index([[1]]).search([1], distinct="a"), "not built from a table"),
    ],
)
def test_a_mistake_gets_one_clear_line(mistake, message):
    with pytest.raises(nk.InputError, match=message):
        mistake()
