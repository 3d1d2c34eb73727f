"""Files written in each format version open for ever. Never write these again: add a folder for a new version."""

from pathlib import Path

import pytest

import nearkin as nk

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
