import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nearkin as nk
from tests.reference import METRICS, assert_same, nearest

TOWNS = pl.DataFrame({"town": ["Ash", "Bray", "Cove", "Dell"], "x": [0, 1, 2, 9], "coastal": [True, False, True, True]})


@given(st.lists(st.integers(-30, 60), max_size=10), st.sampled_from(METRICS), st.booleans(), st.integers(0, 999))
def test_any_history_of_changes_equals_a_fresh_index(route, changes, metric, named, seed):
    random = np.random.default_rng(seed)
    rows, ids, made = np.empty((0, 3)), np.empty(0, object if named else int), 0
    index = nk.build_index(rows, metric)
    for change in changes:
        if change > 0:
            more = random.integers(-2, 3, (change, 3)) / random.choice([1, 3])
            new = np.array([f"row {made + one}" if named else made + one for one in range(change)], ids.dtype)
            index = index.with_rows(more.astype(np.float32) if (more % 1 == 0).all() else more, new if named else None)
            rows, ids, made = np.vstack([rows, more]), np.append(ids, new), made + change
        else:
            gone = random.permutation(len(rows))[:-change]
            index, rows, ids = index.without(ids[gone]), np.delete(rows, gone, axis=0), np.delete(ids, gone)
    assert (len(index), index.ids.tolist()) == (len(ids), ids.tolist())
    queries, allowed = random.integers(-2, 3, (7, 3)), random.random(len(rows)) < 0.7
    for where in (None, allowed):
        positions, gaps = nearest(queries, rows, len(rows), metric, where)
        assert_same(index.search(queries, 6, where), (ids[positions[:, :6]], gaps[:, :6]))
        expected = [ids[own[near]].tolist() for own, near in zip(positions, gaps <= 1, strict=True)]
        assert index.within(queries, 1, where).ids.tolist() == expected
    others = [nearest(rows[[row]], rows, 4, metric, np.arange(len(rows)) != row)[0][0] for row in range(len(rows))]
    assert index.graph(4).ids.tolist() == [ids[own].tolist() for own in others]
    assert index.like(ids[::-2], 4).ids.tolist() == index.graph(4).ids[::-2].tolist()


def test_growing_shares_the_old_rows_and_leaves_the_old_index_alone():
    first = index = nk.build_index(np.arange(3_000))
    for value in range(200):
        index = index.with_rows([value + 0.5])
    assert index.segments[0] is first.segments[0]
    assert len(index.segments) <= 8
    assert index.without(7).segments[0].searcher is first.segments[0].searcher
    assert (len(first), first.search([7.4], 1).ids.item(), index.search([7.4], 1).ids.item()) == (3_000, 7, 3_007)


def test_later_changes_to_the_callers_arrays_do_not_reach_the_index():
    rows, ids = np.float32([[0], [1]]), np.array([10, 11])
    index = nk.build_index(rows, ids=ids)
    rows[:], ids[:] = 9, 0
    index.ids[:] = 0
    found = index.search([0], 2)
    assert (found.ids.tolist(), found.distances.tolist()) == ([[10, 11]], [[0, 1]])


def test_like_leaves_a_row_out_by_identity_not_by_rank(route):
    index = nk.build_index([0, 0, 0, 5])
    assert index.like([0, 2], 1).ids.tolist() == [[1], [0]]
    assert index.like(3, 5, where=[True, True, False, False]).ids.tolist() == [[0, 1]]


def test_a_removed_id_can_be_given_again_but_is_not_reused_unasked():
    index = nk.build_index([0, 1, 2]).without(2)
    assert index.with_rows([7]).ids.tolist() == [0, 1, 3]
    assert index.with_rows([7], ids=[2]).search([7], 1).ids.item() == 2


@pytest.mark.parametrize(
    "make", [lambda table: table, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow, pl.DataFrame.to_dicts]
)
@pytest.mark.parametrize("where", [pl.col("coastal"), "coastal", "id != 'Bray'", pd.Series([True, False, True, True])])
def test_a_table_is_encoded_and_filtered_by_its_columns(make, where):
    index = nk.build_index(make(TOWNS), ids="town", columns=["x"], scale=False)
    found = index.search({"x": 0.9}, 2, where=where)
    assert (found.ids.tolist(), found.distances.tolist()) == ([["Ash", "Cove"]], [[0.9, 1.1]])


def test_a_tables_rows_follow_its_changes():
    index = (
        nk.build_index(TOWNS, ids="town").without("Bray").with_rows({"town": "Eyot", "x": 2.5, "coastal": None}, "town")
    )
    assert index.table["town"].to_list() == index.ids.tolist() == ["Ash", "Cove", "Dell", "Eyot"]
    assert index.like("Dell", where="x < 5 and coastal").ids.tolist() == [["Cove", "Ash"]]


def test_scale_overrides_an_arrays_being_taken_as_it_is():
    rows = np.array([[0, 0], [1, 1_000], [0, 2_000]])
    assert nk.build_index(rows).search([0, 900], 1).ids.item() == 1
    assert nk.build_index(rows, scale=True).search([0, 900], 1).ids.item() == 0


def test_an_index_can_be_sent_to_another_process(kernels):
    index = nk.build_index([[0, 1], [5, 5], [0, 2]], "cosine", ids=["a", "b", "c"])
    assert index.like("a", 1).ids.item() == "c"
    assert pickle.loads(pickle.dumps(index)).like("a", 1).ids.item() == "c"


INDEX = nk.build_index([[0, 0], [1, 1]])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: nk.build_index([[0, 1], [2, np.nan]]), "Row 1 of the rows has nan in column 1"),
        (lambda: nk.build_index(np.append(np.zeros(3_000_000, "f4"), np.inf)), "Row 3000000 of the rows has inf"),
        (lambda: nk.build_index([[1e200]]), r"has 1e\+200"),
        (lambda: nk.build_index(np.ma.masked_equal([[1, 2]], 2)), "has nan in column 1"),
        (lambda: nk.build_index([[1, 2], [3]]), "not all of one length"),
        (lambda: nk.build_index([[1j]]), "complex128"),
        (lambda: nk.build_index(np.zeros((2,) * 5)), "two-dimensional"),
        (lambda: nk.build_index(np.zeros((2, 0))), "0 columns"),
        (lambda: nk.build_index("rows.csv"), r"nk.read\('rows.csv'\)"),
        (lambda: nk.build_index([0], "taxicab"), "choose one of: euclidean"),
        (lambda: nk.build_index([0], target_recall=2), "target_recall is 2"),
        (lambda: nk.build_index([0, 1], ids=[4, 4]), "The id 4 is given 2 times"),
        (lambda: nk.build_index([0, 1], ids=["a", "a"]), "The id 'a' is given 2 times"),
        (lambda: nk.build_index([0, 1], ids=["a", 1]), "int and str values"),
        (lambda: nk.build_index([0, 1], ids=[0.5, 1.5]), "float values"),
        (lambda: nk.build_index([0], ids=[2**63]), "64 bits"),
        (lambda: nk.build_index([0, 1], ids=[7]), "1 ids for 2 rows"),
        (lambda: nk.build_index(TOWNS, ids="city"), "no column 'city'"),
        (lambda: INDEX.search([[0, -np.inf]]), "Row 0 of the queries has -inf"),
        (lambda: INDEX.search([[0, 0, 0]]), "have 3 columns, but the model's rows have 2"),
        (lambda: INDEX.search([0, 0], k=0), "k is 0"),
        (lambda: INDEX.search([0, 0], k=1.5), "k is 1.5"),
        (lambda: INDEX.search([0, 0], where=[0, 1]), "True or False for each of the 2 rows"),
        (lambda: INDEX.search([0, 0], where="size > 1"), "it may use 'id'"),
        (lambda: INDEX.within([0, 0], -1), "radius must be a number from 0"),
        (lambda: INDEX.within([0, 0], np.nan), "radius must be"),
        (lambda: INDEX.like("1"), "'1' is not in the index, whose ids are like 0"),
        (lambda: INDEX.without(0).without(0), "0 is not in the index"),
        (lambda: INDEX.with_rows([2, 2], ids=[1]), "1 is in the index already"),
        (lambda: INDEX.with_rows([2, 2], ids=["a"]), "ids are whole numbers"),
        (lambda: nk.build_index([0], ids=["a"]).with_rows([1]), "pass ids"),
    ],
)
def test_a_mistake_gets_one_clear_line(mistake, message):
    with pytest.raises(nk.InputError, match=message) as caught:
        mistake()
    assert "\n" not in str(caught.value)


def test_added_rows_take_their_ids_and_their_columns_names_from_the_table():
    index = nk.build_index({"sku": [10, 20], "x": [0.0, 1]}, ids="sku").with_rows({"SKU": [99], "X": ["5"]})
    assert index.search({"x": 0}, where="X > 3").ids.tolist() == [[99]]
    assert index.rows([99, 10]).rows() == [(99, 5), (10, 0)]


def test_where_takes_dates_and_masks_with_gaps():
    index = nk.build_index({"day": pl.Series(["2024-01-01", "2024-07-01"]).str.to_date()})
    for where in (
        "day > '2024-06-01'",
        "day > DATE '2024-06-01'",
        pd.Series([None, True], dtype="boolean"),
        pl.Series([None, True]),
    ):
        assert index.graph(where=where).ids.size == 0
        assert index.like(0, where=where).ids.tolist() == [[1]]


@given(st.integers(1, 12), st.integers(1, 15), st.integers(0, 99))
def test_distinct_gives_the_nearest_row_of_each_of_the_nearest_groups(k, groups, seed):
    random = np.random.default_rng(seed)
    table = pl.DataFrame({"x": random.integers(0, 90, 200), "group": random.geometric(0.5, 200) % groups})
    index = nk.build_index(table, columns="x", scale=False)

    def expected(x, shunned):
        ranked = table.with_row_index().filter(pl.col("group") != shunned).sort((pl.col("x") - x).abs(), "index")
        return ranked.unique("group", keep="first", maintain_order=True)["index"].head(k).to_list()

    assert index.search({"x": [7, 80]}, k, distinct="group").ids.tolist() == [expected(7, -1), expected(80, -1)]
    assert index.like([0, 1], k, distinct="group").ids.tolist() == [expected(*row) for row in table.head(2).rows()]
