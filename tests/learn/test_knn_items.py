"""k-NN on texts, and on strangers."""

import numpy as np

import nearkin as nk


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


def test_a_row_far_from_every_class_is_unknown_also_after_a_save(tmp_path):
    labels = np.arange(400) % 20
    rows = 10 * np.eye(20)[labels] + np.random.default_rng(0).normal(0, 0.1, (400, 20))
    nk.save(nk.KNN(unknown=0.05).fit(rows, labels), tmp_path / "model.kin")
    assert nk.load(tmp_path / "model.kin").predict([rows[3], np.full(20, -9)]).tolist() == [3, "unknown"]
