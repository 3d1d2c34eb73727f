"""`Auto`, and what holds for every learner that it adds to k-NN."""

import logging

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import nearkin as nk
from nearkin.learn.auto import Auto
from nearkin.learn.bayes import NaiveBayes
from nearkin.learn.svm import SVM

LEARNERS = [NaiveBayes(), SVM("linear"), SVM("linear", taught=True), SVM("rbf"), SVM("poly"), Auto()]
every_learner = pytest.mark.parametrize("learner", LEARNERS, ids=["bayes", "linear", "taught", "rbf", "poly", "auto"])


def examples(kind):
    rng, classes = np.random.default_rng(0), np.arange(36) % 3
    vectors = 5 * np.eye(3)[classes] + rng.random((36, 3))
    texts = [f"{['red fox', 'blue whale', 'green frog'][one]} seen on day{day}" for day, one in enumerate(classes)]
    pictures = rng.integers(40, size=(36, 24, 24), dtype=np.uint8)
    for picture, one in zip(pictures, classes, strict=True):
        picture[[np.s_[8:16], np.s_[:, 8:16], np.s_[:12, :12]][one]] += 200
    wide = csr_array((vectors.max(axis=1), (np.arange(36), classes * 10**9)), (36, 2**31 - 1))
    table = pl.DataFrame(
        {
            "size": [None, *vectors[1:, 0]],
            "shade": [*np.array(["red", "blue", "ash"])[classes[:-1]], None],
            "note": texts,
        }
    )
    data = {"array": vectors, "wide": wide, "texts": texts, "pictures": pictures, "table": table}[kind]
    return data, np.array(["fox", "whale", "frog"])[classes]


@every_learner
@pytest.mark.parametrize("kind", ["array", "wide", "texts", "pictures", "table"])
def test_every_kind_of_data_is_learned_explained_and_saved(learner, kind, tmp_path):
    data, labels = examples(kind)
    model = learner.fit(data, labels)
    predicted, chances = model.predict(data), model.probabilities(data)
    assert np.mean(predicted == labels) > 0.9
    assert_allclose(chances.sum(axis=1), 1)
    assert_array_equal(model.classes[chances.argmax(axis=1)], predicted)
    assert model.predict(data[:0]).shape == (0,)
    assert [one.prediction for one in model.explain(data[:3])] == predicted[:3].tolist()
    nk.save(model, tmp_path / "model.kin")
    assert_array_equal(nk.load(tmp_path / "model.kin").probabilities(data), chances)


@every_learner
def test_random_labels_score_at_chance(learner):
    rng = np.random.default_rng(0)
    words = [" ".join(f"w{word}" for word in row) for row in rng.integers(500, size=(300, 6))]
    table = pl.DataFrame(
        {"id": range(300), "x": rng.normal(size=300), "town": rng.integers(90, size=300).astype(str), "note": words}
    )
    assert nk.evaluate(learner, table, rng.permutation(300) % 2, folds=2).score == pytest.approx(0.5, abs=0.09)


@every_learner
def test_tiny_and_odd_targets(learner):
    assert learner.fit([[1]], ["a"]).probabilities([[5]]).tolist() == [[1]]
    assert learner.fit([[1], [2], [3]], ["a"] * 3).predict([[9]]).tolist() == ["a"]
    assert_allclose(learner.fit([[1], [1]], ["a", "b"]).probabilities([[1]]), 0.5, atol=0.01)
    model = learner.fit([[0], [1], [2], [3], [10], [11], [30]], ["a", "a", None, "a", "b", "b", "c"])
    assert model.classes.tolist() == ["a", "b", "c"]
    assert model.predict([[1]]).tolist() == ["a"]
    assert np.isfinite(model.probabilities([[1e150]])).all()


def test_the_best_is_refitted_on_all_rows_and_the_leaderboard_is_logged(caplog):
    rows = np.random.default_rng(0).normal(size=(400, 2))
    labels = rows[:, 0] * rows[:, 1] > 0
    with caplog.at_level(logging.INFO, "nearkin"):
        model = Auto(most_rows=200).fit(rows, labels)
    scores = {name: score for name, score, _ in model.leaderboard}
    assert scores[model.winner] == max(scores.values()) > 0.9 > scores["linear SVM"]
    assert sum("on 200 rows" in line and "naive Bayes" in line for line in caplog.messages) == 1
    winner = {"k-NN": nk.KNN(), "RBF SVM": SVM("rbf"), "RBF SVM with C=10": SVM("rbf", 10)}[model.winner]
    assert_array_equal(model.probabilities(rows), winner.fit(rows, labels).probabilities(rows))


def test_regression_and_named_columns():
    x = np.linspace(0, 6, 90)
    model = Auto(ignore="leak").fit(pl.DataFrame({"x": x, "y": np.sin(x), "leak": np.sin(x), "w": x + 1}), "y", "w")
    assert "naive Bayes" not in [name for name, _, _ in model.leaderboard]
    assert_allclose(model.predict(pl.DataFrame({"x": x})), np.sin(x), atol=0.2)


def test_short_texts_are_also_read_by_characters():
    assert "linear SVM on characters" in [name for name, _, _ in Auto().fit(*examples("texts")).leaderboard]
