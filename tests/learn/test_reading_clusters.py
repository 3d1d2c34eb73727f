import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, silhouette_samples

import nearkin as nk

RANDOM = np.random.default_rng(0)
LINE = nk.KMeans(init=[0, 10, 20]).fit([-1, 1, 9, 11, 19, 21])


def blobs(count, columns, rows=600):
    random, groups = np.random.default_rng(count), np.arange(rows) % count
    grid = np.stack(np.divmod(random.permutation(49)[:count], 7), axis=1) * 12
    centres = grid if columns == 2 else random.normal(0, 4, (count, columns))
    return centres[groups] + random.normal(size=(rows, columns)), groups


def words(model):
    return [[name for name, _ in one] for one in model.telling()]


@pytest.mark.parametrize("rows", [12, 5_000])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_nearest_rows(rows, metric):
    data = RANDOM.normal(size=(rows, 3))
    model = nk.KMeans(4, metric=metric).fit(data)
    distances = cdist(data, model.centers, metric)
    for number, nearest in enumerate(model.nearest()):
        expected = np.sort(distances[model.labels == number, number])[:5]
        assert [one.distance for one in nearest] == pytest.approx(expected)
        assert distances[[one.row for one in nearest], number] == pytest.approx(expected)


def test_the_nearest_rows_have_their_cells_and_follow_added_rows():
    model = nk.KMeans(1, columns=["x"]).fit({"name": list("abcd"), "x": [0, 4, 11, 5]}, [1, 1, 1, 0])
    assert [one.cells["name"] for one in model.nearest()[0]] == ["b", "a", "c"]
    best = model.with_rows({"name": ["e"], "x": [5.5]}).nearest()[0][0]
    assert (best.row, best.cells) == (4, {"name": "e", "x": 5.5})


def test_telling_columns_are_in_the_tables_words():
    big = np.arange(200) % 2
    table = {
        "noise": np.repeat(RANDOM.normal(size=100), 2),
        "size": big * 10 + RANDOM.random(200),
        "colour": np.where(big, "red", "green"),
        "born": np.datetime64("2020-01-01") - big * 900 - RANDOM.integers(0, 90, 200),
        "latitude": np.where(big, 48.0, -34.0),
        "longitude": np.where(big, 11.0, 151.0),
    }
    model = nk.KMeans(2, restarts=3).fit(table)
    small, large = (set(words(model)[number]) for number in model.labels[:2])
    assert large == {"high size", "colour = red", "early born", "latitude, longitude near 48.00, 11.00"}
    assert small == {"low size", "colour = green", "late born", "latitude, longitude near -34.00, 151.00"}


def test_a_word_that_every_cluster_uses_is_not_telling():
    model = nk.KMeans(2).fit(["the the cat purrs", "the the cat naps", "the the bus stops", "the the bus turns"] * 3)
    assert words(model)[model.labels[0]] == ["cat", "naps", "purrs"]


def test_the_columns_of_very_wide_rows_keep_their_numbers():
    rows = csr_array(([1.0, 1, 3, 3], [5, 5, 10**9, 10**9], range(5)), (4, 2 * 10**9))
    model = nk.KMeans(2).fit(rows)
    assert model.telling()[model.labels[3]] == (("high column_1000000001", 1.5), ("low column_6", 0.5))


def test_names_make_a_classifier(tmp_path):
    nk.save(LINE.named(["out", "in", "out"]), tmp_path / "named.kin")
    named, rows = nk.load(tmp_path / "named.kin"), np.linspace(-5, 25, 50)
    assert named.predict(rows).tolist() == np.where(abs(rows - 10) < 5, "in", "out").tolist()
    assert named.classes[named.probabilities(rows).argmax(axis=1)].tolist() == named.predict(rows).tolist()
    assert named.probabilities([5]) == pytest.approx(np.full((1, 2), 0.5))
    assert LINE.named({1: "ten"}).predict([0, 10]).tolist() == ["cluster 0", "ten"]


@pytest.mark.parametrize("names", [["a", "b"], "abc", {3: "a"}, {"0": "a"}, ["a", None, "b"]])
def test_names_that_do_not_fit(names):
    with pytest.raises(nk.InputError, match="cluster"):
        LINE.named(names)


def test_a_cluster_takes_its_commonest_label_or_else_the_nearest():
    assert LINE.named_from([0, 2, 3, 16, 19], ["a", "b", "b", "c", "d"]).names.tolist() == ["b", "c", "d"]


@pytest.mark.parametrize(("count", "columns"), [(2, 2), (3, 100), (7, 2), (16, 10), (30, 2), (30, 20)])
def test_the_count_of_separate_groups_is_found(count, columns):
    rows, groups = blobs(count, columns)
    model, each = nk.KMeans().fit(rows), silhouette_samples(rows, groups)
    assert (model.curve.suggested, model.curve.is_clear) == (count, True)
    assert adjusted_rand_score(groups, model.labels) == 1
    assert model.curve.silhouettes[count - 1] == pytest.approx(each.mean(), abs=0.002)
    assert model.curve.unexplained[count - 1] == pytest.approx(model.inertia / rows.var(axis=0).sum() / len(rows))


def test_a_stray_row_does_not_hide_the_groups():
    assert len(nk.KMeans().fit(np.vstack([blobs(5, 2)[0], [[900, 900]]])).centers) == 6


@pytest.mark.parametrize("columns", [1, 2, 30])
@pytest.mark.parametrize("draw", ["random", "standard_normal"])
def test_formless_rows_are_said_to_be_so(caplog, draw, columns):
    assert not nk.KMeans().fit(getattr(np.random.default_rng(1), draw)((300, columns))).curve.is_clear
    assert "no clear groups" in caplog.text


@pytest.mark.parametrize(("rows", "count"), [([4], 1), ([4, 4, 4], 1), ([0, 0, 7, 7], 2), ([0, 1, 10, 11, 20, 21], 3)])
def test_a_count_for_very_few_rows(rows, count):
    assert len(nk.KMeans().fit(rows).centers) == count
