import numpy as np
import pandas as pd
import polars as pl
import pytest

from nearkin.features.targets import guess_task, labelled


@pytest.mark.parametrize(
    ("answers", "task"),
    [
        (["a", "b"], "classify"),
        ([True, False], "classify"),
        ([-1.0, 1.0, 1.0], "classify"),
        ([0, 1, 2], "classify"),
        ([3, 4, 5, 6] * 9, "classify"),
        (list(range(100)) * 5, "classify"),
        ([0.5, 1.5, 0.5], "regress"),
        ([100, 250, 400], "regress"),
        (list(range(100)), "regress"),
        (list(range(18, 90)) * 5, "regress"),
    ],
)
def test_the_task_is_read_from_the_target(answers, task):
    assert guess_task(np.array(answers)) == task


@pytest.mark.parametrize(
    "target",
    [[1, None, 2], np.array([1, np.nan, 2]), pl.Series(["a", None, "b"]), pd.Series(["a", None, "b"]), ["a", "", "b"]],
)
def test_rows_without_a_target_are_left_out(target):
    data = labelled([10, 20, 30], target)
    assert (data.rows.ravel().tolist(), data.kept.tolist()) == ([10, 30], [0, 2])


def test_a_column_of_whole_numbers_with_a_gap_keeps_its_type():
    assert labelled({"x": [1, 2, 3], "y": [2**60 + 1, None, 0]}, "y").answers.tolist() == [2**60 + 1, 0]


def test_a_columns_labels_take_their_commonest_spelling_but_letters_keep_their_case():
    table = {"x": range(5), "word": ["Spam", "spam", "spam ", "spam", "ham"], "letter": list("aAbBa")}
    assert labelled(table, "word").answers.tolist() == ["spam"] * 4 + ["ham"]
    assert labelled(table, "letter").answers.tolist() == list("aAbBa")


def test_decimals_and_durations_are_numbers_and_a_categorical_is_labels():
    prices = pl.Series([1.25, 2.5, 9]).cast(pl.Decimal(10, 2))
    assert labelled([0, 1, 2], prices).answers.tolist() == [1.25, 2.5, 9]
    assert labelled([0, 1, 2], pd.to_timedelta([1, 2, 3], "min")).answers.tolist() == [60, 120, 180]
    assert labelled(pd.DataFrame({"x": range(3), "y": pd.Categorical([5, 100, 7])}), "y").task == "classify"
