import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin as nk
from nearkin.features.encoding import fit_encoder


def test_numbers_are_scaled_and_categories_spread_out_with_their_names():
    table = pl.DataFrame({"age": [20, 60, None, 20, 60], "colour": ["red", "Blue ", None, "RED", "blue"]})
    encoder = fit_encoder(table)
    assert encoder.features == ("age", "age is missing", "colour is missing", "colour = blue", "colour = red")
    expected = [[0, 0, 0, 0, 1], [2, 0, 0, 1, 0], [0, 1, 1, 0, 0]]
    np.testing.assert_allclose(encoder.encode(table)[:3], expected, rtol=1e-3)
    assert encoder.encode({"COLOUR": "green", "other": 1, "age": 20}).tolist() == [[0, 0, 0, 0, 0]]


def test_equal_steps_of_a_whole_number_stay_equal():
    table = pl.DataFrame({"x": [1, 2, 3, 4, 5, 6, 7, 700]})
    assert len(set(np.diff(fit_encoder(table).encode(table)[:7, 0]))) == 1


@pytest.mark.parametrize("scale", [1e-200, 1e150])
def test_a_columns_unit_does_not_matter(scale):
    values = np.random.default_rng(0).standard_normal(50)
    one, other = (fit_encoder({"x": x}).encode({"x": x}) for x in (values, values * scale))
    np.testing.assert_allclose(one, other, rtol=2e-3)


def test_dates_booleans_and_pandas_types():
    days = [datetime.date(2024, 1, day) for day in (1, 3)]
    table = pd.DataFrame({"day": pd.to_datetime(days), "on": [True, False], 7: pd.Categorical(["a", "b"])})
    table["count"] = pd.array([None, 4], "Int64")
    encoder = fit_encoder(table)
    assert encoder.features == ("day", "on = false", "on = true", "7 = a", "7 = b", "count", "count is missing")
    row = encoder.encode({"day": days[1], "on": False, "7": "b", "count": None})
    np.testing.assert_allclose(row, [[2, 1, 0, 0, 1, 0, 1]], rtol=1e-3)


def test_ids_constants_and_empty_columns_are_left_out_visibly_unless_asked_for():
    count = np.arange(30)
    table = pl.DataFrame(
        {"PassengerId": count * 9, "column_2": count, "year": count + 1990, "grid": count**2, "one": 1}
    )
    table = table.with_columns(name=pl.col("year").cast(str), nothing=None)
    encoder = fit_encoder(table)
    assert encoder.features == ("year", "grid")
    assert dict(encoder.left_out) == {
        "PassengerId": "an id",
        "column_2": "an id",
        "one": "constant",
        "name": "an id or free text",
        "nothing": "empty",
    }
    assert fit_encoder(table, columns=["passengerid", "year"], ignore=["year"]).features == ("PassengerId",)


def test_a_many_valued_category_keeps_its_commonest_levels():
    table = pl.DataFrame({"code": [f"c{number}" for number in range(500)] * 2 + ["usual"] * 9})
    features = fit_encoder(table).features
    assert len(features) == 64
    assert "code = usual" in features


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"x": [1, np.inf]}, "Row 2 of column 'x' is inf"),
        ({"x": ["1", "tall"]}, "Row 2 of column 'x' is 'tall'"),
        ({"y": [1]}, "lack the model's column 'x'; they have 'y'"),
        ([[1, 2]], "have 2 columns, but the model's rows have 1"),
    ],
)
def test_rows_that_do_not_fit_are_refused(table, message):
    with pytest.raises(nk.InputError, match=message):
        fit_encoder({"x": [1, 2]}).encode(table)
