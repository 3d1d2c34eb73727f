"""Group and time splits, the other measures, twins, giveaways and column costs."""

import json
import logging

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression

import nearkin as nk
from nearkin.evaluation.costs import column_costs

PLAIN = nk.KNN(k=5, metric="euclidean", votes="equal")
RANDOM = np.random.default_rng(0)
ROWS = RANDOM.random((300, 2))
NOISY = ROWS[:, 0] + RANDOM.normal(0, 0.15, 300)


class Spy:
    """Notes the rows of each fold, by the row number in their first column."""

    def __init__(self):
        self.trained, self.tested = [], []

    def fit(self, rows, target):
        logging.getLogger("nearkin").info("Fitted.")
        self.trained.append(np.asarray(rows)[:, 0].astype(int))
        self.answer = target[0]
        return self

    def predict(self, rows):
        self.tested.append(np.asarray(rows)[:, 0].astype(int))
        return np.full(len(rows), self.answer)


@pytest.mark.parametrize(("how", "fits"), [({}, 5), ({"holdout": 0.3}, 1), ({"folds": "loo"}, 12)])
def test_a_group_is_never_on_both_sides(how, fits):
    spy, groups = Spy(), np.random.default_rng(1).integers(0, 12, 300)
    result = nk.evaluate(spy, {"row": np.arange(300), "who": groups.astype(str)}, NOISY > 0.5, groups="who", **how)
    assert (len(spy.tested), result.first_fold.train.rows.columns) == (fits, ["row"])
    assert len(result.rows) == (300 if fits > 1 else pytest.approx(90, abs=20))
    for trained, tested in zip(spy.trained, spy.tested, strict=True):
        assert len(trained) + len(tested) == 300
        assert not set(groups[trained]) & set(groups[tested])


def test_group_folds_are_stratified_and_pass_over_rows_without_a_target():
    spy, groups = Spy(), np.arange(101) // 5
    nk.evaluate(spy, np.arange(101), [*(groups[:100] < 5).tolist(), None], groups=groups)
    assert [(len(part), (part < 25).sum()) for part in spy.tested] == [(20, 5)] * 5


@pytest.mark.parametrize("how", [{}, {"folds": 3}, {"holdout": 0.2}])
@pytest.mark.parametrize("kind", [int, "datetime64[D]", str])
def test_time_learns_from_all_of_the_past_and_only_that(how, kind):
    spy, days = Spy(), np.minimum(np.random.default_rng(1).integers(0, 16, 300), 12)
    nk.evaluate(spy, np.arange(300), NOISY, time=days.astype("datetime64[D]").astype(kind), **how)
    assert len(spy.tested) == how.get("folds", 1 if how else 5)
    assert days[spy.tested[-1]].max() == 12
    for trained, tested in zip(spy.trained, spy.tested, strict=True):
        assert trained.tolist() == np.flatnonzero(days < days[tested].min()).tolist()


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"groups": [1] * 300}, "one group"),
        ({"groups": [1, 2] * 150, "folds": 3}, "only 2 groups"),
        ({"groups": [1, 2]}, "each of the 300 rows"),
        ({"groups": "who"}, "no column 'who'"),
        ({"groups": NOISY, "time": NOISY}, "only one of"),
        ({"time": [1, None, 3] * 100}, "Row 2 has no time"),
        ({"time": ["May", "June"] * 150}, "cannot be read"),
        ({"time": [1, 2] * 150}, "need 3 different times"),
    ],
)
def test_a_mistake_gets_one_clear_line(how, message):
    with pytest.raises(nk.InputError, match=message):
        nk.evaluate(PLAIN, ROWS, NOISY, **how)


@pytest.mark.parametrize("cuts", [[0.5], [0.3, 0.7], [np.sort(NOISY)[1], 0.5]], ids=["two", "three", "a lone row"])
def test_measures_of_classes_match_scikit_learn(cuts):
    labels = np.digitize(NOISY, cuts)
    result = nk.evaluate(PLAIN, ROWS, labels)
    shares = result.probabilities
    assert result.measures == pytest.approx(
        {
            "auc": metrics.roc_auc_score(labels, shares if len(cuts) > 1 else shares[:, 1], multi_class="ovr"),
            "log_loss": metrics.log_loss(labels, shares),
            "macro_f1": metrics.f1_score(labels, result.predictions, average="macro"),
        }
    )
    expected = metrics.precision_recall_fscore_support(labels, result.predictions, zero_division=0)
    np.testing.assert_allclose(list(result.by_class.values()), np.transpose(expected))
    assert (shares[np.arange(300), result.predictions] == shares.max(axis=1)).all()


def test_measures_of_numbers_match_scikit_learn():
    result = nk.evaluate(PLAIN, ROWS, NOISY)
    errors = (metrics.mean_absolute_error, metrics.root_mean_squared_error)
    assert list(result.measures.values()) == pytest.approx([error(NOISY, result.predictions) for error in errors])
    assert (result.score_without_twins, result.rows_without_twins, result.notes) == (None, None, ())


@pytest.mark.parametrize("form", [np.array, lambda values: {"x": values}])
def test_rows_with_a_twin_in_training_are_scored_apart(form):
    result = nk.evaluate(nk.KNN(1), form([0, 10]), ["a", "b"], test=form([0.0, 10, 1, 9.5]), test_target=list("abbb"))
    assert (result.score, result.score_without_twins, result.rows_without_twins) == (0.75, 0.5, 2)
    assert "2 of 4 tested rows" in result.notes[0]
    assert nk.evaluate(nk.KNN(1), form([0, 0, 10, 11]), list("abcc"), folds="loo").rows_without_twins == 2


def test_twins_flatter_the_score_on_wine(datasets):
    result = nk.evaluate(nk.KNN(1), nk.read(datasets / "wine_quality/winequality-red.csv"), "quality")
    assert result.score_without_twins < result.score - 0.05


def test_the_lifeboat_gives_survival_away(datasets):
    table = nk.read(datasets / "titanic/titanic3.csv")
    result = nk.evaluate(PLAIN, table, "survived", holdout=0.2)
    assert list(result.giveaways) == ["boat"]
    assert "'boat'" in result.notes[0]
    assert not nk.evaluate(nk.KNN(5, ignore="boat"), table, "survived", holdout=0.2).giveaways


@pytest.mark.parametrize("target", [NOISY, NOISY > 0.5], ids=["numbers", "labels"])
def test_a_giveaway_is_named_and_an_id_is_not(target):
    leak = np.exp(NOISY) if target.dtype == float else [1.5 if one else None for one in target]
    table = pl.DataFrame({"id": np.arange(300), "code": np.arange(300).astype(str), "x": ROWS[:, 0], "leak": leak})
    assert list(nk.evaluate(PLAIN, table, target, holdout=0.2).giveaways) == ["leak"]


def test_column_costs_are_differences_on_the_same_folds():
    def score(rows):
        return nk.evaluate(LinearRegression(), rows, NOISY, 3, 7).score

    costs = column_costs(LinearRegression(), ROWS, NOISY, 3, 7)
    assert costs == pytest.approx({f"column_{n + 1}": score(ROWS) - score(ROWS[:, 1 - n]) for n in (0, 1)})
    table = {"noise": ROWS[:, 1], "signal": ROWS[:, 0], "leak": NOISY}
    costs = column_costs(nk.KNN(5, ignore="leak"), table, NOISY, holdout=0.3)
    assert list(costs) == ["signal", "noise"]
    assert costs["signal"] > 0.5


def test_notes_of_learners_are_silenced_inside_folds_only(caplog):
    with caplog.at_level(logging.INFO, "nearkin"):
        nk.evaluate(Spy(), np.arange(300), NOISY)
        Spy().fit(ROWS, NOISY)
    assert caplog.messages == ["Fitted."]


def test_a_result_is_plain_json_and_escaped_html():
    result = nk.evaluate(PLAIN, ROWS, np.where(NOISY > 0.5, "<script>", "b"))
    shown = json.loads(json.dumps(result.as_dict(), allow_nan=False))
    assert (shown["score"], shown["tested"]) == (result.score, 300)
    assert shown["by_class"]["<script>"]["rows"] == (NOISY > 0.5).sum()
    assert "&lt;script&gt;" in result._repr_html_()
    assert "<script>" not in result._repr_html_()
