import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression

import nearkin as nk
from nearkin.evaluation import trials

RANDOM = np.random.default_rng(0)
ROWS = RANDOM.random((200, 2))
LABELS = np.where(ROWS[:, 0] + RANDOM.normal(0, 0.1, 200) > 0.75, "rare", "common")


class Spy:
    """A learner from outside nearkin, which notes the rows that it learns from and is tested on."""

    def __init__(self):
        self.trained, self.tested = [], []

    def fit(self, rows, target):
        self.trained.append(set(rows[:, 0]))
        return self

    def predict(self, rows):
        self.tested.append(set(rows[:, 0]))
        return np.zeros(len(rows), int)


def test_folds_are_stratified_and_test_each_row_once_without_learning_from_it():
    spy = Spy()
    nk.evaluate(spy, np.arange(100), (np.arange(100) < 20).astype(int), folds=4)
    assert sorted(row for part in spy.tested for row in part) == list(range(100))
    assert all(trained == set(range(100)) - tested for trained, tested in zip(spy.trained, spy.tested, strict=True))
    assert [sum(row < 20 for row in part) for part in spy.tested] == [5] * 4


def test_a_holdout_is_stratified_and_follows_the_seed():
    labels = (np.arange(100) < 20).astype(int)
    one, same, other = (nk.evaluate(Spy(), np.arange(100), labels, holdout=0.3, seed=seed) for seed in (1, 1, 2))
    assert (len(one.rows), labels[one.rows].sum()) == (30, 6)
    assert one.rows.tolist() == same.rows.tolist() != other.rows.tolist()
    assert (one.score, one.spread) == (0.8, pytest.approx(np.sqrt(0.8 * 0.2 / 30)))


def test_classes_get_accuracy_a_baseline_and_confusion_counts():
    result = nk.evaluate(nk.KNN(), ROWS, LABELS)
    assert (result.score_name, result.score) == ("accuracy", metrics.accuracy_score(LABELS, result.predictions))
    assert result.confusion.tolist() == metrics.confusion_matrix(LABELS, result.predictions).tolist()
    assert result.baseline == np.mean(LABELS == "common") < result.score
    assert 0 < result.spread < 0.1
    assert len(result.settings) == 5


def test_numbers_get_r2():
    result = nk.evaluate(nk.KNN(), ROWS, ROWS.sum(axis=1))
    assert (result.score_name, result.confusion) == ("r2", None)
    assert result.score == pytest.approx(metrics.r2_score(ROWS.sum(axis=1), result.predictions))
    assert -0.1 < result.baseline <= 0


@pytest.mark.parametrize("most_refits", [0, 300])
def test_leave_one_out_leaves_a_row_out_by_identity(most_refits, monkeypatch):
    monkeypatch.setattr(trials, "MOST_REFITS", most_refits)
    assert nk.evaluate(nk.KNN(k=1), [0, 0, 10, 11], list("abcc"), folds="loo").predictions.tolist() == list("bacc")


def test_a_test_set_may_have_a_label_that_training_lacks():
    result = nk.evaluate(nk.KNN(1), [0, 10], ["a", "b"], test=[1, 9, 9], test_target=["a", "b", "c"])
    assert (result.classes.tolist(), result.confusion.tolist()) == (list("abc"), [[1, 0, 0], [0, 1, 0], [0, 1, 0]])


def test_random_labels_score_at_chance_beside_an_id_and_a_many_valued_category():
    random = np.random.default_rng(0)
    table = pl.DataFrame(
        {"id": np.arange(2_000), "code": random.integers(0, 700, 2_000).astype(str), "x": random.random(2_000)}
    )
    result = nk.evaluate(
        nk.KNN(), table, np.sort(random.integers(0, 2, 2_000))
    )  # sorted, so that the id gives them away
    assert abs(result.score - 0.5) < 0.04
    assert result.left_out == (("id", "an id"),)


@pytest.mark.parametrize(("name", "least"), [("iris/iris.data", 0.94), ("phishing/phishing.data", 0.955)])
def test_scores_on_real_files(datasets, name, least):
    table = nk.read(datasets / name)
    assert nk.evaluate(nk.KNN(), table, table.columns[-1]).score >= least


def test_labels_spelled_otherwise_in_the_test_file_are_shown_not_scored_zero(datasets):
    train, test = (nk.read(datasets / "adult" / name) for name in ("adult.data", "adult.test"))
    with pytest.raises(nk.InputError, match=r"No test label matches.*'<=50K\.'.*'<=50K'"):
        nk.evaluate(nk.KNN(), train, "column_15", test=test)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "folds is 1"),
        ({"folds": 201}, "201 folds but only 200 rows"),
        ({"holdout": 30}, "holdout is 30"),
        ({"folds": 3, "holdout": 0.3}, "only one of"),
        ({"test": ROWS}, "test_target"),
        ({"seed": -1}, "seed is -1"),
    ],
)
def test_a_mistake_gets_one_clear_line(options, message):
    with pytest.raises(nk.InputError, match=message):
        nk.evaluate(nk.KNN(), ROWS, LABELS, **options)


def test_a_bad_cell_is_named_by_its_row_in_the_whole_table():
    values = np.arange(50.0)
    values[41] = np.inf
    with pytest.raises(nk.InputError, match="Row 42 of column 'x' is inf"):
        nk.evaluate(nk.KNN(), {"x": values, "y": [None, 0, 1, 0, 1] * 10}, "y")


def test_an_answer_that_is_no_label_is_wrong_and_a_regressor_is_not_scored_as_a_classifier():
    assert nk.evaluate(Spy(), np.arange(20), [3, 5] * 10).score == 0
    with pytest.raises(nk.InputError, match="task='regress'"):
        nk.evaluate(LinearRegression(), ROWS, (ROWS[:, 0] * 5).round())
    assert nk.evaluate(LinearRegression(), ROWS, (ROWS[:, 0] * 5).round(), task="regress").score > 0.9
