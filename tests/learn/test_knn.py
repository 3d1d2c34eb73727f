from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import nearkin as nk
from nearkin.learn.tuning import KS
from tests.reference import METRICS, distances

votes_kinds, seeds = st.sampled_from(["equal", "distance"]), st.integers(0, 999)


def plain_shares(gaps, weights, k, votes):
    """Each training row's share of one query's vote, straight from the rules."""
    last = np.sort(gaps)[min(k, len(gaps)) - 1]
    places = min(Fraction(int(k - (gaps < last).sum()), int((gaps == last).sum())), 1)
    strengths = weights * np.where(gaps < last, 1, np.where(gaps == last, float(places), 0))
    if votes == "distance":
        strengths = strengths * (gaps == 0) if gaps.min() == 0 else strengths / gaps
    return strengths / strengths.sum()


def crowded(seed, count=60):
    """Rows with many twins and many ties."""
    random = np.random.default_rng(seed)
    return random.integers(0, 3, (count, 4)), random.integers(0, 3, count), random.choice([0.5, 1, 3.3], count)


@given(st.integers(1, 70), votes_kinds, st.sampled_from(METRICS), st.integers(1, 60), seeds)
def test_votes_follow_the_rules_however_the_rows_arrive(route, k, votes, metric, first, seed):
    votes = "equal" if metric == "inner_product" else votes
    (rows, labels, weights), queries = crowded(seed), crowded(seed + 1, 12)[0]
    shares = np.array([plain_shares(gaps, weights, k, votes) for gaps in distances(queries, rows, metric)])
    for task in ("classify", "regress"):
        model = nk.KNN(k, metric, votes, task).fit(rows[:first], labels[:first], weights[:first])
        for start in range(first, 60, 9):
            model = model.with_rows(*(part[start : start + 9] for part in (rows, labels, weights)))
        if task == "regress":
            np.testing.assert_allclose(model.predict(queries), shares @ labels, atol=1e-12)
        else:
            expected = shares @ (labels[:, None] == model.classes)
            np.testing.assert_allclose(model.probabilities(queries), expected, atol=1e-12)
            chosen = expected[np.arange(12), np.searchsorted(model.classes, model.predict(queries))]
            np.testing.assert_allclose(chosen, expected.max(axis=1))


@pytest.mark.parametrize(("votes", "theirs"), [("equal", "uniform"), ("distance", "distance")])
def test_without_ties_it_agrees_with_scikit_learn(route, votes, theirs):
    random = np.random.default_rng(0)
    rows, queries, labels = random.random((400, 6)), random.random((50, 6)), random.integers(0, 4, 400)
    expected = KNeighborsClassifier(7, weights=theirs).fit(rows, labels).predict_proba(queries)
    np.testing.assert_allclose(nk.KNN(7, votes=votes).fit(rows, labels).probabilities(queries), expected)
    expected = KNeighborsRegressor(7, weights=theirs).fit(rows, rows[:, 0]).predict(queries)
    np.testing.assert_allclose(nk.KNN(7, votes=votes).fit(rows, rows[:, 0]).predict(queries), expected)


@given(st.none() | st.integers(1, 9), st.none() | votes_kinds, seeds)
def test_the_order_of_the_rows_changes_no_bit(k, votes, seed):
    rows, labels, weights = crowded(seed)
    table = pl.DataFrame(rows / 7).with_columns(kind=labels, size=labels / 3 + weights, weight=weights)
    shuffled = table.sample(fraction=1, shuffle=True, seed=seed)
    for target in ("kind", "size"):
        one, other = (nk.KNN(k, votes=votes).fit(data, target, "weight") for data in (table, shuffled))
        assert one.predict(table).tolist() == other.predict(table).tolist()


@given(st.integers(1, 9), st.none() | votes_kinds, seeds)
def test_the_names_of_the_labels_matter_only_in_a_perfect_tie(k, votes, seed):
    random = np.random.default_rng(seed)
    rows, queries, labels = random.random((40, 2)), random.random((30, 2)), random.integers(0, 3, 40)
    names = np.array(["zebra", "ant", "moth"])
    by_number = nk.KNN(k, votes=votes).fit(rows, labels).predict(queries)
    assert nk.KNN(k, votes=votes).fit(rows, names[labels]).predict(queries).tolist() == names[by_number].tolist()


@pytest.mark.parametrize("labels", [["zebra", "ant"], ["ant", "zebra"], [1, 0], [False, True]])
def test_a_tied_vote_goes_to_the_nearer_class(labels):
    assert nk.KNN(2, votes="equal").fit([1, 3], labels).predict([0]).tolist() == labels[:1]


def test_a_tie_falls_to_the_mean_distance_then_the_nearest_row_then_the_first_label():
    learner = nk.KNN(4, votes="equal")
    assert learner.fit([1, 10, 2, 3], list("aabb")).predict([0]).item() == "b"
    assert learner.fit([2, 3, 1, 4], list("aabb")).predict([0]).item() == "b"
    assert learner.fit([1, 4, -1, -4], list("bbaa")).predict([0]).item() == "a"


def test_row_weights():
    model = nk.KNN(3, votes="equal").fit([1, 2, 3], list("aab"), weights=[1, 1, 5])
    assert (model.predict([0]).item(), model.probabilities([0])[0, 1]) == ("b", pytest.approx(5 / 7))
    assert nk.KNN(1).fit([1, 2], list("ab"), weights=[0, 1]).predict([0]).item() == "b"


@given(st.integers(1, 12), votes_kinds, st.sampled_from(["classify", "regress"]), seeds)
def test_leaving_one_out_equals_fitting_without_it(k, votes, task, seed):
    rows, labels, _ = crowded(seed, 25)
    learner = nk.KNN(k, votes=votes, task=task)
    expected = [
        learner.fit(np.delete(rows, row, 0), np.delete(labels, row)).predict(rows[row]).item() for row in range(25)
    ]
    np.testing.assert_allclose(learner.leave_one_out(rows, labels)[1], expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_the_chosen_setting_has_the_least_leave_one_out_error(seed):
    random = np.random.default_rng(seed)
    rows = random.integers(0, 12, (150, 2))
    target = rows.sum(axis=1) + random.normal(0, 1 + 3 * seed, 150)
    errors = {
        (k, votes): np.square(nk.KNN(k, votes=votes).leave_one_out(rows, target)[1] - target).sum()
        for k in KS
        for votes in ("equal", "distance")
    }
    model = nk.KNN().fit(rows, target)
    assert errors[model.k, model.votes] == pytest.approx(min(errors.values()))


def test_a_great_many_twins_are_one_example():
    rows = np.arange(200_000) % 2
    model = nk.KNN().fit(rows, np.where(np.arange(200_000) % 10 == 0, "rare", "common"))
    assert len(model.examples.index) == 3
    np.testing.assert_allclose(model.probabilities(rows)[:2], [[0.8, 0.2], [1, 0]])


def test_with_rows_learns_a_new_class_and_changes_nothing_else():
    table = pd.DataFrame({"x": np.arange(40.0), "kind": ["moth"] * 20 + ["zebra"] * 20})
    model = nk.KNN(1).fit(table, "kind")
    grown = model.with_rows({"x": [100, 200], "kind": ["ant", "Zebra"]})
    assert grown.predict({"x": [0, 99, 199]}).tolist() == ["moth", "ant", "zebra"]
    assert (grown.classes.tolist(), model.classes.tolist()) == (["ant", "moth", "zebra"], ["moth", "zebra"])
    assert grown.probabilities({"x": 99}).tolist() == [[1, 0, 0]]
    assert grown.encoder is model.encoder
    assert grown.examples.index.segments[0] is model.examples.index.segments[0]


def test_one_row_one_class_and_no_queries():
    model = nk.KNN().fit({"x": [1], "kind": ["a"]}, "kind")
    assert model.predict({"x": [5, 6]}).tolist() == ["a", "a"]
    assert model.probabilities(np.empty((0, 1))).shape == (0, 1)


def test_a_file_without_a_header_may_come_with_or_without_its_target():
    table = pl.DataFrame({"column_1": ["a", "b"], "column_2": [0, 10], "column_3": [5, 0]})
    model = nk.KNN(1).fit(table, "column_1")
    assert model.predict(table).tolist() == ["a", "b"]
    assert model.predict({"column_1": [10], "column_2": [0]}).tolist() == ["b"]
    with pytest.raises(nk.InputError, match="have 4 columns"):
        model.predict(table.with_columns(column_4=1))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: nk.KNN().predict([1]), r"nk.KNN\(\).fit\(rows, target\).predict"),
        (lambda: nk.KNN(k=0), "k is 0"),
        (lambda: nk.KNN(votes="loud"), "votes is 'loud'"),
        (lambda: nk.KNN(metric="inner_product", votes="distance"), "use equal votes"),
        (lambda: nk.KNN().fit([[1], [np.nan]], [0, 1]), "Row 1 of the rows has nan"),
        (lambda: nk.KNN().fit([1, 2], [0]), "one value for each of the 2 rows"),
        (lambda: nk.KNN().fit([1, 2], "kind"), "An array has no column 'kind'"),
        (lambda: nk.KNN().fit({"x": [1], "y": [1]}, "kind"), "no column 'kind'; the columns are 'x', 'y'"),
        (lambda: nk.KNN().fit([1, 2], [0, np.inf]), "Row 2 has the target inf"),
        (lambda: nk.KNN().fit([1, 2], [None, None]), "No row has a target"),
        (lambda: nk.KNN().fit([1, 2], [0, 1], [1, -1]), "Row 2 has the weight -1"),
        (lambda: nk.KNN(task="regress").fit([1, 2], ["a", "b"]), "labels such as 'a'"),
        (lambda: nk.KNN().fit([1, 2], [0.5, 1.5]).probabilities([1]), "predicts numbers"),
        (lambda: nk.KNN().fit([1, 2], [0, 1]).with_rows([3]), "need a target"),
        (lambda: nk.KNN().fit([1, 2], [0, 1]).with_rows([3], ["a"]), "labels are like 0, not 'a'"),
    ],
)
def test_a_mistake_gets_one_clear_line(mistake, message):
    with pytest.raises(nk.InputError, match=message):
        mistake()
