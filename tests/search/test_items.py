"""Items that are not plain vectors, from the user's side."""

import heapq
import io
from collections import defaultdict

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from PIL import Image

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


def test_a_folders_label_is_not_what_its_files_are_like_and_a_file_can_be_the_query(tmp_path):
    for name, text in {"a/1.txt": "red apple\npie", "a/2.txt": "grey cat", "b/3.txt": "apple tart"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    index = nk.build_index(nk.read(tmp_path), ids="file")
    assert index.like("a/1.txt").ids.tolist() == [["b/3.txt"]]
    assert index.search(nk.read(tmp_path / "a/1.txt", like=index)).ids.tolist() == [["a/1.txt", "b/3.txt"]]


def test_one_picture_or_set_is_one_query(tmp_path):
    pictures = np.random.default_rng(0).integers(0, 255, (4, 16, 16, 3), np.uint8)
    Image.fromarray(pictures[2]).save(tmp_path / "2.png")
    index = nk.build_index(pictures)
    for query in (pictures[2], Image.fromarray(pictures[2]), (tmp_path / "2.png").read_bytes()):
        assert index.search(query, 1).ids.tolist() == [[2]]
    assert nk.build_index(pd.DataFrame({"tags": [{"a"}, {"b"}]})).search({"b"}, 1).ids.item() == 1
    assert nk.build_index({"v": [[1, 0, 2], [2, 0, 1]]}).search([2, 0, 1], 1).ids.item() == 1


def test_a_cut_picture_is_named_by_its_file(tmp_path):
    for name in ("whole.pgm", "cut.pgm"):
        (tmp_path / name).write_bytes(b"P5 8 8 255\n" + bytes(64 if name == "whole.pgm" else 9))
    with pytest.raises(nk.InputError, match=r"cut\.pgm"):
        nk.build_index(nk.read(tmp_path))


def test_a_saved_index_keeps_thumbnails(tmp_path):
    nk.save(nk.build_index(np.random.default_rng(0).integers(0, 255, (2, 200, 400, 3), np.uint8)), tmp_path / "i.kin")
    assert Image.open(io.BytesIO(nk.load(tmp_path / "i.kin").table["image"][0])).size == (96, 48)


@pytest.mark.parametrize("options", [{"columns": ["a", "b"]}, {"columns": ["x", "y"]}])
def test_unnamed_places_go_by_the_order_given_or_by_x_and_y(options):
    table = {"b": [25.0, 10], "a": [60.0, 50], "x": [25.0, 10], "y": [60.0, 50]}
    assert nk.build_index(table, "great_circle", **options).like(0).distances.item() == pytest.approx(1_460, abs=1)


def test_a_networks_columns_go_by_name():
    edges = {"id": [7], "length": [5], "source": [1], "target": [2]}
    assert nk.build_index([2], nk.network(edges)).search("1").distances.tolist() == [[5]]


def test_long_texts_stay_text_when_they_repeat_or_stand_beside_a_constant():
    texts = [f"this is message number {number} of many" for number in range(60)] * 3
    assert nk.build_index({"message": texts, "site": ["a"] * 180}).is_ragged


def test_an_id_that_recurs_is_a_category():
    assert nk.build_index({"userId": [1, 2, 1]}).encoder.features == ("userId = 1", "userId = 2")


def test_added_cells_and_gaps_filter_like_the_old():
    index = nk.build_index({"on": [True, False], "x": [np.nan, 1], "y": [0, 1]}).with_rows(
        {"on": ["yes"], "x": [3], "y": [2]}
    )
    assert index.like(1, where="on = true").ids.tolist() in ([[0, 2]], [[2, 0]])
    assert index.like(1, where="x > 2").ids.tolist() == [[2]]


def test_a_derived_column_may_not_depend_on_other_rows():
    with pytest.raises(nk.InputError, match="depends on other rows"):
        nk.build_index({"a": [1.0, 2, 9]}, derive={"z": pl.col("a") - pl.col("a").mean()})
