import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import fcluster, is_valid_linkage, linkage
from scipy.sparse import csr_array

import nearkin as nk
from nearkin.learn.linkage import LINKAGES

RANDOM = np.random.default_rng(0)
ROWS = RANDOM.normal(size=(60, 4))
TEXTS = ["red apple pie", "apple pie and cream", "green apple", "fast car race", "car race track", "red race car", ""]


def same_groups(one, other):
    return len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("method", LINKAGES)
def test_few_rows_give_scipys_tree(method, form):
    model, merges = nk.Hierarchy(5, method).fit(form(ROWS)), linkage(ROWS, method)
    assert_allclose(model.linkage, merges)
    for count in (1, 5, 17, 60):
        cut = model.cut(count)
        assert same_groups(cut.labels, fcluster(merges, count, "maxclust"))
        assert_array_equal(cut.predict(form(ROWS)), cut.labels)
        assert_allclose(cut.centers, [ROWS[cut.labels == label].mean(axis=0) for label in range(count)])
        assert cut.summary.inertia == pytest.approx(np.square(ROWS - cut.centers[cut.labels]).sum())


def test_cosine_gives_scipys_tree():
    assert_allclose(nk.Hierarchy(3, "average", metric="cosine").fit(ROWS).linkage, linkage(ROWS, "average", "cosine"))


@pytest.mark.parametrize("method", LINKAGES)
def test_weights_and_the_sizes_of_centres_count_as_repeats(method):
    counts = np.random.default_rng(1).integers(1, 9, 60)
    repeated = np.repeat(ROWS, counts, axis=0)
    merges = linkage(repeated, method)
    weighted, reduced = nk.Hierarchy(6, method).fit(ROWS, counts), nk.Hierarchy(6, method, leaves=60).fit(repeated)
    for model, labels in ((weighted, np.repeat(weighted.labels, counts)), (reduced, reduced.labels)):
        assert is_valid_linkage(model.linkage.copy())
        assert_allclose(model.linkage[:, 2], merges[-59:, 2])
        assert same_groups(labels, fcluster(merges, 6, "maxclust"))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_many_rows_are_linked_through_centres(metric):
    groups = np.arange(4_200) % 3
    rows = np.random.default_rng(1).normal(size=(4_200, 3)) + 20 * np.eye(3)[groups]
    with nk.threads(1):
        model = nk.Hierarchy(3, metric=metric).fit(rows)
    with nk.threads(3):
        assert_array_equal(nk.Hierarchy(3, metric=metric).fit(rows).linkage, model.linkage)
    assert len(model.linkage) == 999
    assert same_groups(model.labels, groups)
    assert_array_equal(model.cut(50).predict(rows), model.cut(50).labels)
    assert model.summary.inertia == pytest.approx(nk.KMeans(3, metric=metric).fit(rows).inertia, 0.01)


def test_single_linkage_predicts_by_the_nearest_row():
    model = nk.Hierarchy(2, "single").fit([[x] for x in (*range(11), 13)])
    assert model.predict([[11]]).tolist() == [0]


@pytest.mark.parametrize("leaves", [None, 4])
def test_texts_are_read_saved_and_loaded(leaves, tmp_path):
    nk.save(nk.Hierarchy(2, leaves=leaves).fit(TEXTS), tmp_path / "tree.kin")
    model = nk.load(tmp_path / "tree.kin")
    assert same_groups(model.labels[:6], [0, 0, 0, 1, 1, 1])
    assert_array_equal(model.predict(TEXTS), model.labels)
    assert "apple" in dict(model.telling()[model.labels[0]])
    assert {one.row for one in model.nearest()[model.labels[3]]} == {3, 4, 5}
    assert model.cut(3).sizes.sum() == 7


def test_a_table_with_weights_and_settings():
    table = pl.DataFrame({"x": [9.0, 0, 1, 10, 11], "noise": [5.0, 900, 0, 900, 0], "w": [0, 1, 1, 1, 1]})
    model = nk.Hierarchy(2, ignore=["noise"]).fit(table, "w")
    assert model.labels.tolist() == model.predict(table).tolist() == [1, 0, 0, 1, 1]
    assert {one.cells["x"] for one in model.nearest()[1]} == {10, 11}


@pytest.mark.parametrize("leaves", [None, 4])
def test_equal_rows_are_never_parted(leaves, caplog):
    model = nk.Hierarchy(3, leaves=leaves).fit([[0], [0], [0], [7], [7], [7]])
    assert model.sizes.tolist() == [3, 3]
    assert "Only 2 of the 3" in caplog.text
    with pytest.raises(nk.InputError, match="at most 2 clusters"):
        model.cut(3)


def test_one_row_and_no_queries():
    model = nk.Hierarchy(1).fit([[3, 4]])
    assert model.centers.tolist() == [[3, 4]]
    assert model.predict(np.empty((0, 2))).tolist() == []


def test_later_changes_to_the_rows_do_not_reach_the_model():
    rows = ROWS.copy()
    model = nk.Hierarchy(4).fit(rows)
    rows[:] = 0
    assert_array_equal(model.predict(ROWS), model.labels)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: nk.Hierarchy(61).fit(ROWS), "at most 60"),
        (lambda: nk.Hierarchy(2, "median"), "choose one of"),
        (lambda: nk.Hierarchy(9, leaves=5), "from 9 up"),
        (lambda: nk.Hierarchy(leaves=10**6), "too much memory"),
        (lambda: nk.Hierarchy(1).fit([[0], [np.nan]]), "Row 1"),
        (lambda: nk.Hierarchy().predict(ROWS), r"nk.Hierarchy\(\).fit\(rows\)"),
    ],
)
def test_mistakes_name_the_mend(mistake, message):
    with pytest.raises(nk.InputError, match=message):
        mistake()
