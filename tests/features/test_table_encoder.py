import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin as nk
from tests.search.test_cases import traced


def fit_encoder(table, **encoding):
    return nk.build_index(table, **encoding).encoder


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
        "name": "an id",
        "nothing": "empty",
    }
    assert fit_encoder(table, columns=["passengerid", "year"], ignore=["year"]).features == ("PassengerId",)


def test_100_000_categories_cost_memory_in_proportion_to_the_rows(kernels):
    table = pl.DataFrame({"code": [f"c{number}" for number in range(100_000)] * 2, "x": np.arange(200_000) % 7})
    nk.build_index(table.head(3).with_columns(code=pl.lit("a")), types={"code": "text"}, columns="code").search("a")
    index, _, peak = traced(lambda: nk.build_index(table))
    assert peak < 500 * len(table)
    assert index.search({"code": "c99999", "x": 3}, 2).ids.tolist() == [[99_999, 199_999]]


def distances(values, **encoding):
    """From the first value to each of the others."""
    return nk.pairwise({"c": values[:1]}, {"c": values}, **encoding)[0, 1:].tolist()


@pytest.mark.parametrize("how", ["types", "polars", "pandas"])
def test_ordered_categories(how):
    order = ["school", "college", "masters"]
    tables = {"polars": pl.Series(order, dtype=pl.Enum(order)), "pandas": pd.Categorical(order, order, ordered=True)}
    table = (pd if how == "pandas" else pl).DataFrame({"c": tables.get(how, order)})
    index = nk.build_index(table, types={"c": order} if how == "types" else None)
    found = index.search({"c": ["School", "nursery"]}, 3)
    assert found.ids.tolist() == [[0, 1, 2], [1, 0, 2]]  # a level that is not in the order is a gap
    assert found.distances[0, 2] == 2 * found.distances[0, 1]


def test_nested_categories():
    near, far, same = distances(["en-US", "en-GB", "es-MX", "EN_us"])
    assert same == 0 < near < far
    near, far = distances(["toys/cars/red", "toys/cars/blue", "toys/dolls/red"], types="nested")
    assert near < far


@pytest.mark.parametrize(
    "cells", [["Comedy|Drama", "drama | comedy", "Comedy", "War|Western"], [["a", "b"], ["b", "a"], ["a"], ["c"]]]
)
def test_sets(cells):
    assert distances(cells) == [0, 0.5, 1]


def test_a_member_that_is_new_still_counts_in_a_set():
    index = nk.build_index([{"a", "b"}, {"c"}]).with_rows([{"x", "y"}])
    assert index.search([{"a", "b", "z"}, {"x"}], 1).distances.tolist() == [[1 / 3], [0.5]]


def test_free_text_beside_other_columns_is_not_nearer_for_being_empty():
    table = {
        "x": [0, 0, 0, 0, 9],
        "note": ["the cat sat down", "a cat sat up", "stock prices fell hard", None, "what a day"],
    }
    shared, unrelated, empty, _ = nk.pairwise(table)[0, 1:]
    assert shared < unrelated == pytest.approx(empty)


def test_a_place_beside_other_columns_is_a_point_on_the_globe():
    table = {"lat": [0, 0, 0, None], "lon": [179, -179, 170, 0], "kind": ["a", "a", "a", "b"]}
    index = nk.build_index(table)
    assert index.encoder.features[:3] == ("lat, lon: x", "lat, lon: y", "lat, lon: z")
    assert index.like(0, where="kind = 'a'").ids.tolist() == [[1, 2]]


def test_lists_of_floats_are_vectors():
    assert distances([[0.0, 0.0], [3.0, 4.0]]) == [5]


def test_derived_columns_are_worked_out_for_queries_too_and_passed_again_to_load(tmp_path):
    table = {"host": ["aaaa", "abab", "x7qz"], "w": [1, 2, 3]}
    derive = {"noise": nk.Entropy("host"), "twice": pl.col("w") * 2, "length": lambda row: len(row["host"])}
    nk.save(nk.build_index(table, derive=derive, ignore=["host", "w"], scale=False), tmp_path / "hosts.kin")
    with pytest.raises(nk.InputError, match=r"nk.load\(path, twice=...\)"):
        nk.load(tmp_path / "hosts.kin")
    encoder = nk.load(tmp_path / "hosts.kin", twice=derive["twice"], length=derive["length"]).encoder
    assert encoder.features == ("noise", "twice", "length")
    assert encoder.encode({"host": ["", "bb", "abcdefgh"], "w": [0, 1, 2]}).tolist() == [
        [0, 0, 0],
        [0, 2, 2],
        [3, 4, 8],
    ]


@pytest.mark.parametrize(
    ("trained", "later"),
    [
        ([True, False], [1, 0]),
        ([True, False], ["Yes", "no"]),
        ([datetime.date(2024, 1, 1), datetime.date(2024, 3, 1)], ["2024-01-01", "2024-03-01 00:00:00"]),
        (["Z\u00fcrich", "Bern"], ["Zu\u0308rich", "\uff22ern"]),
        (["1", "x"], [1, None]),
    ],
)
def test_a_later_column_of_another_type_is_read_as_the_same_values(trained, later):
    encoder = fit_encoder(
        {"c": trained, "x": [0, 1]}, columns="c", types={"c": "category"} if isinstance(trained[0], str) else None
    )
    filled = [value is not None for value in later]
    assert encoder.encode({"c": later})[filled].tolist() == encoder.encode({"c": trained})[filled].tolist()


@pytest.mark.parametrize(
    ("trained", "later", "message"),
    [
        ([datetime.date(2024, 1, 1), datetime.date(2024, 3, 1)], [20240101], "held dates"),
        ([True, False], [2], "held booleans"),
        (["1.10", "beta"] * 2, [1.1], "like=model"),
    ],
)
def test_a_later_column_that_cannot_be_the_same_values_is_refused(trained, later, message):
    with pytest.raises(nk.InputError, match=message):
        fit_encoder({"c": trained}).encode({"c": later})


def test_one_row_of_a_pandas_table_is_matched_by_name():
    table = pd.DataFrame({"h": [20.0, 70], "w": [70.0, 20], "band": pd.cut([1, 9], 2)})
    assert nk.build_index(table).search(table.iloc[0][::-1], 1).distances.item() == 0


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


@pytest.mark.parametrize("metric", ["euclidean", "gower"])
@pytest.mark.parametrize("later", [["Red", " red ", "GRÜN", "blue", "pink", "", None], [None]])
def test_a_long_column_of_categories_is_encoded_as_its_short_pieces_are(metric, later):
    index = nk.build_index({"colour": ["red", "grün", "Blue", None], "size": [1, 2, 3, 4]}, metric=metric)
    picks = np.random.default_rng(0).integers(len(later), size=3_000)
    rows = pl.DataFrame({"colour": pl.Series(later, dtype=pl.String)[picks], "size": picks})
    pieces = [index.search(piece, 4).distances for piece in rows.iter_slices(500)]
    assert np.array_equal(index.search(rows, 4).distances, np.concatenate(pieces))
