import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

import nearkin as nk
from nearkin.features.guide import Guide
from nearkin.learn import weighting


def with_noise(rows, seed=0):
    random = np.random.default_rng(seed)
    table = pl.DataFrame(random.uniform(-1, 1, (rows, 10)), ["a", "b", *(f"noise {number}" for number in range(8))])
    return table.with_columns(code=random.integers(0, 30, rows).astype(str))


@pytest.mark.parametrize("rows", [150, 1_500])
@pytest.mark.parametrize("target", [pl.col("a") + pl.col("b") > 0, pl.col("a") * 3 + pl.col("b").exp()])
def test_irrelevant_columns_lose_their_weight(rows, target):
    train, test = (with_noise(count, seed).with_columns(y=target) for seed, count in enumerate((rows, 500)))
    weights = nk.KNN().fit(train, "y").weights
    assert min(weights.pop("a"), weights.pop("b")) > 1.5 * max(weights.values())
    tuned, plain = (nk.evaluate(nk.KNN(metric=metric), train, "y", test=test).score for metric in (None, "euclidean"))
    assert tuned > max(0.88, plain + 0.03)


def test_columns_that_matter_only_together_are_found():
    table = with_noise(2_000).with_columns(y=pl.col("a") * pl.col("b") > 0)
    assert nk.evaluate(nk.KNN(), table, "y", holdout=0.25).score > 0.9


def test_the_gradient_is_the_slope_of_the_loss():
    random = np.random.default_rng(0)
    gaps, errors, logs = random.random((3, 50, 12)), random.normal(size=(50, 12)), random.normal(0, 0.3, 4)

    def loss(logs):
        distances = np.tensordot(np.exp(logs[:3]), gaps, 1)
        votes = np.exp(-np.exp(logs[3]) * distances / distances.std(axis=1, keepdims=True))
        return np.log(np.square((votes * errors).sum(axis=1) / votes.sum(axis=1)).sum())

    slopes = [(loss(logs + step) - loss(logs - step)) / 2e-5 for step in 1e-5 * np.eye(4)]
    np.testing.assert_allclose(weighting._slope(logs, gaps.astype("f4"), errors.astype("f4")), slopes, atol=0.005)


def test_a_guide_adds_up_curves():
    x, z = np.random.default_rng(0).uniform(-2, 2, (2, 3_000, 1))
    target = (np.abs(x) + z**2).ravel()
    guide = Guide.fit([x, z], target, 0)
    assert np.corrcoef(guide.feature(guide.parts([x, z])).ravel(), target)[0, 1] > 0.99


def test_what_reads_the_target_is_judged_on_other_rows():
    random = np.random.default_rng(0)
    table = pl.DataFrame({"code": random.integers(0, 600, 1_200).astype(str), "x": random.random(1_200)})
    assert nk.KNN().fit(table, random.integers(0, 2, 1_200)).tuning.scores.max() < 0.56


def test_learned_weights_survive_a_save_more_rows_and_any_number_of_threads(tmp_path):
    table = with_noise(600).with_columns(y=(pl.col("a") * 2).round().cast(str))
    with nk.threads(1):
        expected = nk.KNN().fit(table, "y").probabilities(with_noise(50, 1))
    nk.save(nk.KNN().fit(table.reverse(), "y"), tmp_path / "model.kin")
    model = nk.load(tmp_path / "model.kin")
    np.testing.assert_allclose(model.probabilities(with_noise(50, 1)), expected, atol=1e-3)
    assert "new" in model.with_rows(table.head(1).with_columns(y=pl.lit("new"))).classes


def test_the_metric_for_vectors_changes_only_when_another_is_clearly_better():
    random = np.random.default_rng(0)
    labels = random.integers(0, 8, 400)
    directions = random.normal(size=(8, 20))[labels] + random.normal(size=(400, 20))
    assert nk.KNN().fit(directions * random.lognormal(0, 3, (400, 1)), labels).metric == "cosine"
    assert nk.KNN().fit(random.random((400, 5)), labels).metric == "euclidean"


def test_k_is_chosen_among_those_given_and_each_ones_score_is_kept():
    rows = np.random.default_rng(0).random((120, 2))
    labels = rows.sum(axis=1) + np.random.default_rng(1).normal(0, 0.2, 120) > 1
    model = nk.KNN([9, 1, 3], "euclidean").fit(rows, labels)
    assert (model.tuning.ks, model.k in (1, 3, 9)) == ((1, 3, 9), True)
    expected = [
        [
            np.mean(nk.KNN(k, "euclidean", votes).leave_one_out(rows, labels)[1] == labels)
            for votes in model.tuning.votes
        ]
        for k in (1, 3, 9)
    ]
    np.testing.assert_allclose(model.tuning.scores, expected)


def test_an_explanation_shows_the_voters_and_what_they_share():
    table = {
        "size": [None, 1, 1, 2, 9],
        "colour": ["red", "red", "red", "blue", "blue"],
        "kind": [None, "a", "a", "b", "b"],
    }
    model = nk.KNN(3, votes="equal").fit(table, "kind")
    (why,) = model.explain({"size": 1, "colour": "red"})
    assert (why.prediction, why.probability) == ("a", pytest.approx(2 / 3))
    assert [(one.row, one.copies, one.answer, round(one.vote, 2)) for one in why.neighbours] == [
        (1, 2, "a", 0.67),
        (3, 1, "b", 0.33),
    ]
    assert why.neighbours[1].cells == {"size": 2, "colour": "blue"}
    assert [name for name, _ in why.neighbours[1].alike_in] == ["size"]
    assert "67% a: row 1 and 1 like it" in str(why)
    assert (
        model.with_rows({"size": 5, "colour": "green", "kind": "c"})
        .explain({"size": 5, "colour": "green"})[0]
        .neighbours[0]
        .row
        == 5
    )


def test_texts_are_explained_by_their_shared_terms():
    known, unknown = nk.KNN(1).fit(["win cash now", "see you"], ["spam", "ham"]).explain(["cash prize", "zebra"])
    assert (known.neighbours[0].alike_in, known.neighbours[0].cells) == (
        (("cash", 1),),
        {"text": "win cash now"},
    )
    assert unknown.neighbours == ()


def test_adult_and_titanic_with_no_setting(datasets):
    train, test = (nk.read(datasets / "adult" / name) for name in ("adult.data", "adult.test"))
    test = test.with_columns(pl.col("column_15").str.strip_suffix("."))
    assert nk.evaluate(nk.KNN(), train, "column_15", test=test).score >= 0.865
    assert nk.evaluate(nk.KNN(), nk.read(datasets / "titanic/train.csv"), "Survived").score >= 0.81


def test_very_wide_sparse_rows_are_explained_by_their_shared_columns():
    rows = csr_array(([1.0, 2.0, 1.0], [0, 2**31 - 2, 5], [0, 2, 3]), (2, 2**31 - 1))
    (why,) = nk.KNN(1).fit(rows, ["a", "b"]).explain(rows[:1])
    assert why.neighbours[0].alike_in == (("column_2147483647", 0.8), ("column_1", 0.2))
