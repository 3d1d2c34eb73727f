from dataclasses import fields, replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.naive_bayes import CategoricalNB, ComplementNB, GaussianNB, MultinomialNB

import nearkin as nk
from nearkin.features.sparse import Sparse
from nearkin.learn import bayes
from nearkin.learn.bayes import NaiveBayes
from nearkin.learn.bayes_counts import Moments, Tally
from nearkin.learn.posterior import posterior


def counts(rows=200):
    rng = np.random.default_rng(0)
    classes = rng.choice(3, rows, p=[0.5, 0.3, 0.2])
    return rng.poisson(rng.uniform(0.2, 2, (3, 6))[classes]), classes, rng.uniform(0.5, 2, rows)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (NaiveBayes(distribution="gaussian"), GaussianNB()),
        (NaiveBayes([0.1, 0.1, 0.8], distribution="gaussian"), GaussianNB(priors=[0.1, 0.1, 0.8])),
        (NaiveBayes(distribution="multinomial"), MultinomialNB()),
        (NaiveBayes(distribution="complement", smoothing=0.4), ComplementNB(alpha=0.4)),
    ],
)
def test_agrees_with_scikit_learn(ours, theirs, form, monkeypatch):
    monkeypatch.setattr(bayes, "_block_rows", lambda *_: 64)
    rows, classes, weights = counts()
    expected = theirs.fit(rows, classes, weights).predict_proba(rows)
    assert_allclose(ours.fit(form(rows), classes, weights).probabilities(form(rows)), expected, atol=1e-7)


def test_a_mixed_table_is_the_product_of_its_columns():
    rows, classes, _ = counts()
    levels = rows[:, :2].clip(0, 2)
    categorical = CategoricalNB().fit(levels, classes)
    model = NaiveBayes(distribution="categorical").fit(levels, classes)
    assert_allclose(model.probabilities(levels), categorical.predict_proba(levels))
    table = pl.DataFrame({"shade": np.array(["red", "blue", "grey"])[levels[:, 0]], "size": rows[:, 2] + 1e9})
    joint = CategoricalNB(fit_prior=False).fit(levels[:, :1], classes).predict_proba(levels[:, :1])
    joint *= GaussianNB().fit(rows[:, 2:3], classes).predict_proba(rows[:, 2:3])
    found = NaiveBayes().fit(table, classes).probabilities(table)
    assert_allclose(found, joint / joint.sum(axis=1, keepdims=True), atol=1e-5)


@pytest.mark.parametrize("kind", [Moments, Tally])
@given(seed=st.integers(0, 999), cuts=st.lists(st.integers(0, 30), min_size=2, max_size=2))
def test_summaries_are_monoids(kind, seed, cuts):
    rng = np.random.default_rng(seed)
    rows, classes, weights = rng.poisson(1, (30, 4)).astype(float), rng.integers(3, size=30), rng.uniform(1, 2, 30)
    if kind is Moments:
        rows[rng.random(rows.shape) < 0.2] = np.nan
    else:
        rows = Sparse.of(csr_array((rows[:, 0], (np.arange(30), rng.integers(2**30, size=30))), (30, 2**30)))

    def of(start, stop):
        return kind.of(rows[start:stop], classes[start:stop], weights[start:stop], 3)

    low, high = sorted(cuts)
    a, b, c, whole, nothing = of(0, low), of(low, high), of(high, 30), of(0, 30), of(0, 0)
    for merged in (a.merge(b).merge(c), a.merge(b.merge(c)), nothing.merge(whole), whole.merge(nothing)):
        for field in fields(kind):
            assert_allclose(getattr(merged, field.name), getattr(whole, field.name), atol=1e-9)


def test_gaps_and_unseen_levels_are_skipped():
    table = pl.DataFrame({"shade": ["red", "red", None, "blue", "blue"], "size": [1.0, None, 2, 8, 9]})
    model = NaiveBayes().fit(table, list("aaabb"))
    queries = pl.DataFrame({"shade": ["green", None, "red"], "size": [None, None, None]})
    assert_allclose(model.probabilities(queries), [[0.6, 0.4], [0.6, 0.4], [9 / 11, 2 / 11]])


def test_one_row_at_a_time_ends_as_the_batch_does():
    table = pl.DataFrame({"x": [0, 10, 1, 11, 5], "shade": ["red", "blue", None, "red", "ash"], "y": list("babac")})
    model = first = NaiveBayes().fit(table[:1], "y")
    for row in range(1, 5):
        assert_allclose(model.probabilities(table).sum(axis=1), 1)
        model = model.with_rows(table[row : row + 1])
    assert_allclose(model.probabilities(table), NaiveBayes().fit(table, "y").probabilities(table), atol=1e-9)
    assert_array_equal(model.predict(table), table["y"])
    assert first.classes.tolist() == ["b"]
    assert [one.prediction for one in model.explain(table)] == table["y"].to_list()


def test_text_learns_new_terms_and_names_its_evidence():
    model = NaiveBayes().fit(["win cash now", "win a prize", "lunch at noon", "see you at lunch"], list("sshh"))
    assert model.explain(["win zzz"])[0].evidence[0][0] == "text has win"
    grown = model.with_rows(["quarterly invoice attached"], ["w"])
    assert grown.predict(["quarterly invoice", "win cash"]).tolist() == ["w", "s"]


def test_evidence_adds_up_to_the_log_odds():
    rows, classes, _ = counts()
    for data in (rows, csr_array(rows)):
        model = NaiveBayes().fit(data, classes)
        chances = np.sort(model.probabilities(data[:5]))
        leads = [sum(amount for _, amount in one.evidence) for one in model.explain(data[:5])]
        assert_allclose(leads, np.log(chances[:, -1] / chances[:, -2]))


def test_bayes_theorem():
    assert posterior(0.01, [0.95, 0.05]) == pytest.approx(0.0095 / 0.059)
    assert posterior({"a": 0.5, "b": 0.5}, {"b": 0.1, "a": 0.3}) == pytest.approx({"a": 0.75, "b": 0.25})


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: NaiveBayes().fit([[0], [1]], [0.5, 1.7]), "predicts classes"),
        (lambda: NaiveBayes(smoothing=0), "above 0"),
        (lambda: NaiveBayes([0.5, 0.6]), "summing to 1"),
        (lambda: NaiveBayes([1.0]).fit([[0], [1]], ["a", "b"]), "1 priors for 2"),
        (lambda: NaiveBayes({"a": 1}).fit([[0]], ["a"]).with_rows([[1]], ["b"]), "'b' has no prior"),
        (lambda: NaiveBayes(distribution="multinomial").fit([[-1], [1]], ["a", "b"]), "negative"),
        (lambda: NaiveBayes().fit([[0], [1]], ["a", "b"]).predict([[np.inf]]), "Row 0"),
        (lambda: posterior(0.5, [0, 0]), "impossible"),
        (lambda: posterior(2, [1, 0]), "from 0 to 1"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(nk.InputError, match=message):
        mistake()


@pytest.mark.parametrize("learner", [nk.NaiveBayes(), nk.KNN(k=1)], ids=["bayes", "knn"])
def test_bare_texts_can_be_added_to_a_model_of_a_text_column(learner):
    posts = {"post": ["the cat purrs on my lap", "the bank gave me a loan"] * 2, "topic": ["pets", "money"] * 2}
    model = replace(learner, types={"post": "text"}).fit(posts, "topic")
    assert model.with_rows(["cat loan"] * 9, ["odd"] * 9).predict(["cat loan"]).tolist() == ["odd"]
