"""k-NN with no settings on texts and pictures."""

import tarfile

import numpy as np
import polars as pl
import pytest

import nearkin as nk


def unpacked(archive, folder):
    with tarfile.open(archive) as packed:
        packed.extractall(folder, filter="data")
    return folder


def test_a_text_with_no_known_term_attracts_no_votes_and_gets_the_overall_shares():
    model = nk.KNN(k=3).fit(["win cash now", "see you soon", "?!", "...", ":)"], ["spam", "ham", "ham", "ham", "ham"])
    assert model.probabilities(["cash prize", "zebra"]).tolist() == [[0, 1], [0.8, 0.2]]
    assert model.predict(["cash prize", "zebra"]).tolist() == ["spam", "ham"]
    assert nk.KNN().fit(["big house", "small flat"], [9.5, 1.5]).predict(["big", "zebra"]).tolist() == [9.5, 5.5]


def test_random_labels_on_texts_score_at_chance():
    random = np.random.default_rng(0)
    texts = [" ".join(map(str, random.zipf(1.3, 12))) for _ in range(800)]
    for folds in (5, "loo"):
        assert abs(nk.evaluate(nk.KNN(), texts, random.integers(0, 2, 800), folds).score - 0.5) < 0.06


def test_sms_spam(datasets):
    result = nk.evaluate(nk.KNN(), nk.read(datasets / "sms_spam/SMSSpamCollection"), "column_1")
    assert result.confusion[1, 1] / result.confusion[1].sum() > 0.82
    assert result.score > 0.97


def test_newsgroups(datasets, tmp_path):
    folder = unpacked(datasets / "20newsgroups/20news-bydate.tar.xz", tmp_path)
    train, test = (nk.read(folder / f"20news-bydate-{part}") for part in ("train", "test"))
    assert (len(train), len(test)) == (11_314, 7_532)
    assert nk.evaluate(nk.KNN(), train, "label", test=test).score >= 0.78


@pytest.fixture(scope="module")
def faces(datasets, tmp_path_factory):
    return nk.read(unpacked(datasets / "orl_faces/orl_faces.tar.xz", tmp_path_factory.mktemp("faces")) / "orl_faces")


def test_faces(faces):
    assert nk.evaluate(nk.KNN(), faces, "label").score >= 0.985


def test_strangers_are_unknown(faces, tmp_path):
    is_stranger = pl.col("label").is_in([f"s{number}" for number in range(31, 41)])
    is_training = pl.int_range(pl.len()).over("label") < 7
    nk.save(nk.KNN(unknown=0.05).fit(faces.filter(~is_stranger & is_training), "label"), tmp_path / "faces.kin")
    model, known = nk.load(tmp_path / "faces.kin"), faces.filter(~is_stranger & ~is_training)
    assert np.mean(model.predict(faces.filter(is_stranger)) != "unknown") <= 0.07
    assert np.mean(model.predict(known) == known["label"].to_numpy()) >= 0.8
