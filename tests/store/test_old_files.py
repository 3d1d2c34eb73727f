"""Files written in each format version open for ever. Never write these again: add a folder for a new version."""

import json
from pathlib import Path

import numpy as np
import pytest

import nearkin as nk
from nearkin.store.tree import TYPES

FORMAT_1 = Path(__file__).parent / "format1"
VISITOR = {"age": [24, 58], "colour": ["red", "blue"]}


def test_format_1_classifier():
    model = nk.load(FORMAT_1 / "classifier.kin")
    assert model.settings == {"k": 2, "metric": "euclidean", "votes": "equal", "task": "classify"}
    assert model.predict(VISITOR).tolist() == ["tea", "coffee"]
    assert model.probabilities(VISITOR).tolist() == [[0, 1], [0.75, 0.25]]
    more = {"age": [58] * 2, "colour": ["blue"] * 2, "drink": ["milk"] * 2, "weight": [1, 1]}
    assert model.with_rows(more).predict(VISITOR).tolist() == ["tea", "milk"]


def test_format_1_regressor():
    assert nk.load(FORMAT_1 / "regressor.kin").predict([[1, 0]]).tolist() == pytest.approx([1.25])


def test_format_1_indexes():
    table = nk.load(FORMAT_1 / "table_index.kin")
    assert table.search(VISITOR, 1, where="drink = 'tea'").ids.tolist() == [["Åsa"], ["Di"]]
    assert table.table.columns == ["name", "age", "colour", "drink", "weight"]
    vectors = nk.load(FORMAT_1 / "vector_index.kin")
    assert (vectors.metric, vectors.with_rows([1, 1]).ids.tolist()) == ("cosine", [0, 2, 3, 4, 5, 40, 41])
    assert vectors.like(40, 1).ids.item() == 0


SHOPPER = {
    "age": [22, 61],
    "size": ["S", "L"],
    "lat": [60, 49],
    "lon": [25, 2],
    "tags": ["a|b", "c|d"],
    "host": ["aa", "xyz"],
}
QUESTIONS = {
    **dict.fromkeys(["weighted_knn", "bayes", "linear_svm", "kernel_svm", "auto"], SHOPPER),
    **dict.fromkeys(["text_knn", "text_bayes"], ("cat purrs", "bank loan")),
    "picture_knn": np.array([np.eye(8), np.ones((8, 8)) - np.eye(8)]),
    "sparse_knn": [[1, 0, 0], [0, 0, 1]],
    "network_knn": ["a", "d"],
    "edit_knn": ["stone", "brick"],
    "vector_column_knn": {"v": [[0.0, 0.1], [5.0, 5.1]]},
}


@pytest.mark.parametrize("name", QUESTIONS)
def test_format_1_models_answer_as_they_did(name):
    model, expected = nk.load(FORMAT_1 / f"{name}.kin"), json.loads((FORMAT_1 / "probabilities.json").read_text())
    assert model.predict(QUESTIONS[name]).tolist() == ["first", "second"]
    np.testing.assert_allclose(model.probabilities(QUESTIONS[name]), expected[name], atol=1e-5)


def test_format_1_functions_are_passed_again():
    assert nk.load(FORMAT_1 / "own_metric.kin", metric=lambda a, b: abs(a[0] - b[0])).like(0, 1).ids.item() == 2
    assert nk.load(FORMAT_1 / "vectoriser.kin", vectoriser=len).search(["xyz"], 1).ids.item() == 1


def format_2(name):
    return nk.load(Path(__file__).parent / "format2" / f"{name}.kin")


def test_format_2_approximate_index():
    index = format_2("approximate_index")
    assert 0.9 <= index.recall <= 1
    assert set(index.like(600, 2).ids[0]) == {599, 601}
    assert 0 in index.cluster_mates(1_200)[0]


def test_format_2_clusterings():
    pets = {"size": [2, 21], "coat": ["fur", "scales"]}
    assert format_2("named_clusters").predict(pets).tolist() == ["small", "big"]
    for model in map(format_2, ["hierarchy", "som"]):
        assert model.predict(pets).tolist() == model.labels[[0, 5]].tolist() != model.labels[[5, 0]].tolist()
    topics = format_2("text_kmeans")
    assert topics.telling(1)[topics.predict(["my cat"])[0]][0][0] == "cat"


def test_format_2_recommender_and_speller():
    model = format_2("recommender")
    assert model.recommend([4, 7], 1).ids.tolist() == [["b"], ["d"]]
    assert model.relinked().users.tolist() == [1, 2, 3, 4, 7, 9]
    assert format_2("speller").correct(["Indigo Montoya", "fezik"]) == ["Inigo Montoya", "fezzik"]


@pytest.mark.parametrize(("name", "answer"), [("number_chooser", 50), ("label_chooser", "high")])
def test_format_2_choosers(name, answer):
    chooser = format_2(name).updated({"x": 11, "kind": "b"}, answer, user="ann")
    assert (chooser.learned, chooser.predict({"x": 11, "kind": "b"})) == (41, answer)


def test_format_3_models_of_scans(monkeypatch):
    monkeypatch.chdir(Path(__file__).parent / "format3")
    assert nk.load("scanned_index.kin").search({"size": 20.6}, 2).ids.tolist() == [["e", "d"]]
    assert nk.load("scanned_knn.kin", data="rows.csv").predict({"size": [0, 30]}).tolist() == ["small", "big"]
    clusters = nk.load("scanned_kmeans.kin")
    assert (clusters.labels, clusters.sizes.tolist()) == (None, [3, 3])
    assert clusters.nearest()[clusters.predict({"size": 1})[0]][0].cells["name"] == "b"


def test_every_type_that_can_be_saved_is_in_some_kept_file():
    kept = b"".join(path.read_bytes() for path in Path(__file__).parent.glob("format*/*.kin"))
    assert [name for name in TYPES if rf"\"type\":\"{name}\"".encode() not in kept] == []


def test_format_3_embeddings_open_without_their_model():
    index = nk.load(Path(__file__).parent / "format3" / "embedding_index.kin")
    assert (len(index.encoder.features), index.like(0, 1).ids.item()) == (384, 1)
