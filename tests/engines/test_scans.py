"""What only rows outside memory have: references, lazy results, and their own mistakes."""

import os
import shutil

import numpy as np
import polars as pl
import pytest

import nearkin as nk
from nearkin.data import spark as spark_engine
from nearkin.data import thread_count
from nearkin.io import write_table
from tests import hard_data, reference

ROWS = np.random.default_rng(0).normal(size=(1_500, 4)).astype(np.float32)
TABLE = pl.DataFrame({"id": np.arange(1_500) * 2, "features": ROWS.tolist(), "label": ROWS[:, 0] > 0})
VECTORS = TABLE.drop("label")


def changed(row, **cells):
    others = (pl.when(pl.col("id") != 2 * row).then(pl.col(name)).otherwise(cell) for name, cell in cells.items())
    return VECTORS.with_columns(others)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (changed(1_400, id=6), "The id 6 is given more than once"),
        (changed(4, id=6)[:10], "The id 6 is given more than once"),
        (changed(1_400, id=None), "has no 'id'"),
        (changed(1_400, features=None), "The row whose id is 2800 has no vector in 'features'"),
        (changed(1_400, features=[1.0, 2.0]), "The row whose id is 2800 of column 'features' does not hold 4"),
        (changed(1_400, features=[1.0, 2.0, np.nan, 4.0]), "The row whose id is 2800 of the rows has nan in column 2"),
        (VECTORS.cast({"id": float}), "The ids in 'id' are Float64"),
        (VECTORS.rename({"id": "name"}), "There is no column 'id'"),
    ],
)
def test_a_mistake_gets_one_line(outside, table, message):
    with pytest.raises(nk.InputError, match=message) as caught:
        nk.build_index(outside(table), ids="id").search(ROWS[:2])
    assert "\n" not in str(caught.value)


def test_work_that_is_no_fold_says_so(outside):
    rows = outside(TABLE)
    for work in (
        lambda: nk.SVM().fit(rows, "label"),
        lambda: nk.Auto().fit(rows, "label"),
        lambda: nk.Hierarchy(2).fit(rows),
        lambda: nk.SOM().fit(rows),
        lambda: nk.pairwise(rows, ROWS),
    ):
        with pytest.raises(nk.InputError, match="not a fold"):
            work()


def test_any_model_predicts_outside_memory(outside):
    model = nk.SVM("linear").fit(ROWS, TABLE["label"])
    assert np.array_equal(outside.answers(model.predict(outside(VECTORS, "id"))), model.predict(ROWS))


def test_recommendations_for_users_outside_memory(outside):
    model = nk.Recommender().fit({"user": [1, 1, 2, 2, 3], "item": ["tea", "cake", "tea", "cake", "tea"]})
    found = outside.table(model.recommend(outside({"user": [3, 1, 9]}, cuts=(0, 1)), 1), "user")
    assert found.select("user", "item").rows() == [(3, "cake"), (9, "tea")]


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "rows").mkdir()
    TABLE[:700].write_parquet(folder / "a.parquet")
    TABLE[700:].select(reversed(TABLE.columns)).write_parquet(folder / "b.parquet")
    (folder / "_SUCCESS").touch()
    return folder


def test_a_saved_model_refers_to_its_files_and_notices_a_change(folder, tmp_path):
    rows, path = nk.scan(folder, "id", "1MB"), tmp_path / "model.kin"
    model = nk.KNN(3).fit(rows, "label")
    nk.save(model, path)
    assert path.stat().st_size < ROWS.nbytes / 4
    assert np.array_equal(nk.load(path).predict(ROWS), model.predict(ROWS))
    copy = shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copyfile)
    TABLE[:700].with_columns(~pl.col("label")).write_parquet(folder / "a.parquet")
    for work in (lambda: model.predict(ROWS), lambda: nk.load(path), lambda: nk.save(model, path)):
        with pytest.raises(nk.InputError, match="changed"):
            work()
    shutil.rmtree(folder)
    with pytest.raises(nk.InputError, match="if they have moved, pass data="):
        nk.load(path)
    assert (
        nk.load(path, data=copy).predict(ROWS[:9]).tolist() == nk.KNN(3).fit(TABLE, "label").predict(ROWS[:9]).tolist()
    )


def test_a_model_on_spark_notices_a_change(spark, tmp_path):
    frame, path, switch = spark.createDataFrame(VECTORS.to_arrow()), tmp_path / "index.kin", tmp_path / "switch"
    index = nk.build_index(frame.mapInArrow(lambda all: (one[switch.exists() :] for one in all), frame.schema))
    nk.save(index, path)
    assert nk.load(path, data=frame.repartition(3)).search(ROWS[:2], 1).ids.tolist() == [[0], [2]]
    with pytest.raises(nk.InputError, match=r"pass them again: nk.load\(path, data=frame\)"):
        nk.load(path)
    switch.touch()
    for work in (lambda: index.search(ROWS[:2]), lambda: nk.load(path, data=frame.where("id > 0"))):
        with pytest.raises(nk.InputError, match="changed"):
            work()


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (TABLE.drop("label"), r"a.parquet has a column 'label', and .*c.parquet has none"),
        (TABLE.cast({"id": str}), r"'id' holds Int64 in .*a.parquet, but String in .*c.parquet"),
    ],
)
def test_files_whose_columns_disagree(folder, other, message):
    other.write_parquet(folder / "c.parquet")
    with pytest.raises(nk.InputError, match=message):
        nk.scan(folder)


def test_other_mistakes_in_files(folder, tmp_path):
    (tmp_path / "cut.parquet").write_bytes((folder / "a.parquet").read_bytes()[:-20])
    np.save(folder / "c.npy", ROWS)
    (tmp_path / "busy" / "_temporary").mkdir(parents=True)
    for name, message in {
        "cut.parquet": "cut short",
        "rows": "of one kind",
        "busy": "not finished",
        "no": "no such",
    }.items():
        with pytest.raises(nk.InputError, match=message):
            nk.scan(tmp_path / name)


def test_every_format_gives_the_same_rows(tmp_path):
    table = pl.DataFrame(ROWS.astype(float), list("abcd"), orient="row").with_columns(year=pl.int_range(1_500) // 800)
    table.write_csv(tmp_path / "rows.csv", separator=";")
    table.write_parquet(tmp_path / "by [year]", partition_by="year")
    np.save(tmp_path / "rows.npy", np.asfortranarray(table.to_numpy()))
    for name in ("rows.csv", "by [year]", "rows.npy"):
        assert np.array_equal(np.asarray(nk.scan(tmp_path / name, memory="200KB").collect()), table.to_numpy())


def test_an_array_takes_its_labels_and_a_mask_as_arrays(tmp_path):
    np.save(tmp_path / "rows.npy", ROWS)
    rows, labels, learner = (
        nk.scan(tmp_path / "rows.npy", memory="200KB"),
        TABLE["label"].to_numpy(),
        nk.KNN(3, "euclidean", "equal"),
    )
    assert (
        learner.fit(rows, labels).predict(rows).collect()["prediction"].to_list()
        == learner.fit(ROWS, labels).predict(ROWS).tolist()
    )
    assert np.array_equal(
        nk.build_index(rows).search(ROWS, 2, labels).ids, nk.build_index(ROWS).search(ROWS, 2, labels).ids
    )
    assert nk.evaluate(learner, rows, labels, holdout=0.2).score > 0.85


@pytest.mark.parametrize("name", ["out.parquet", "out.csv"])
def test_an_interrupted_write_leaves_nothing(folder, tmp_path, name):
    interrupts = [True]

    def impatient(item):
        if item["features"] == ROWS[1_400].tolist() and interrupts and interrupts.pop():
            raise KeyboardInterrupt
        return item["features"]

    model = nk.KMeans(1, vectoriser=impatient).fit(TABLE[:1].drop("id"))
    results = model.predict(nk.scan(folder, "id", "1MB"))
    with pytest.raises(KeyboardInterrupt):
        results.write(tmp_path / name)
    assert list(tmp_path.iterdir()) == [folder]
    results.write(tmp_path / name)
    assert nk.read(tmp_path / name).rows() == [(one, 0) for one in TABLE["id"]]


def test_spark_ties_go_by_id_in_any_partitioning_and_summaries_merge_in_a_tree(spark, monkeypatch):
    monkeypatch.setattr(spark_engine, "FAN_IN", 3)
    rows = np.round(ROWS)
    frame = spark.createDataFrame(pl.DataFrame({"id": np.arange(1_500), "v": rows.tolist()}).reverse().to_arrow())
    index = nk.build_index(frame.repartition(10))
    assert np.array_equal(index.search(rows[:50], 5).ids, nk.build_index(rows).search(rows[:50], 5).ids)
    blocks = nk.scan(frame.repartitionByRange(10, "id").sortWithinPartitions("id"), "id").blocks(
        lambda part: part.places
    )
    assert blocks.fold(list, list.__add__) == list(range(1_500))


def test_spark_takes_plain_columns_and_ml_vectors_and_gives_them_back(spark):
    from pyspark.ml.feature import VectorAssembler

    plain = spark.createDataFrame(pl.DataFrame(ROWS[:200].astype(float), list("abcd"), orient="row").to_arrow())
    frame = VectorAssembler(inputCols=plain.columns, outputCol="features").transform(plain).select("features")
    learner = nk.KMeans(init=ROWS[:3], max_iter=2, scale=False)
    expected = learner.fit(ROWS[:200])
    for rows in (plain, frame):
        model = learner.fit(rows)
        np.testing.assert_allclose(model.centers, expected.centers)
        results = model.predict(rows)
        assert results.dtypes == [*rows.dtypes, ("prediction", "bigint")]
        assert [row.prediction for row in results.collect()] == expected.labels.tolist()
    with pytest.raises(nk.InputError, match="need a column of ids"):
        nk.build_index(frame)


def test_spark_keeps_to_a_tasks_cores_and_persists_only_while_it_works(spark):
    rows = nk.scan(spark.createDataFrame(VECTORS.to_arrow()))
    assert set(rows.blocks(lambda _: (thread_count(), pl.thread_pool_size())).collect()) == {(1, 1)}
    with rows.blocks(lambda _: os.urandom(8)).kept() as blocks:
        assert blocks.collect() == blocks.collect()
    assert not blocks.frame.storageLevel.useMemory


def test_columns_that_are_not_used_do_not_matter(outside):
    spare = pl.Series("a.b `c`", [None, [1.0]] * 750)
    rows = outside(VECTORS.with_columns(spare, Prediction=pl.lit("stale")), cuts=(0, 1))
    assert nk.build_index(rows, ids="id", columns="features").search(ROWS[:2], 1).ids.tolist() == [[0], [2]]
    model = nk.KMeans(2, columns="features").fit(rows)
    results = outside.table(model.predict(rows), "prediction")
    assert [name for name in results.columns if name.lower().startswith("pred")] == ["prediction"]
    assert np.bincount(results["prediction"]).tolist() == model.sizes.tolist()


def test_a_target_that_is_mostly_zero_holds_numbers(outside):
    claims = TABLE.with_columns(label=pl.when(pl.col("id") % 100 == 0).then(pl.col("id")).otherwise(0))
    assert nk.KNN(3, "euclidean", "equal").fit(outside(claims, "id"), "label").task == "regress"


def test_no_queries_on_spark_give_no_results(spark):
    frame = spark.createDataFrame(TABLE.to_arrow())
    nothing = frame.where("id < 0")
    assert nk.KNN(1, "euclidean", "equal").fit(frame, "label").predict(nothing).count() == 0
    assert nk.build_index(frame.drop("label")).search(nothing).count() == 0
    assert nk.NaiveBayes().fit(ROWS, TABLE["label"]).probabilities(nothing).count() == 0
    with pytest.raises(nk.InputError, match="no rows"):
        nk.KMeans(2).fit(nothing)


def test_results_are_not_written_over_what_they_come_from(folder):
    index = nk.build_index(nk.scan(folder, "id"), ignore="label")
    for queries, path in ((folder / "a.parquet",) * 2, (folder / "a.parquet", folder / "new.parquet")):
        with pytest.raises(nk.InputError, match="write somewhere else"):
            index.search(nk.scan(queries), 1).write(path)
    assert nk.scan(folder).collect().equals(TABLE)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_folders_names_are_cells(tmp_path, suffix, spark):
    rows = tmp_path / "rows"
    for place in (rows / "zip=00501", tmp_path / "elsewhere"):
        place.mkdir(parents=True)
        write_table(pl.DataFrame({"x": [len(place.parts) / 2, 0.5]}), place / f"part.{suffix}")
    (rows / "zip=90210").symlink_to(tmp_path / "elsewhere")
    for session in (None, spark):
        assert nk.scan(rows, spark=session).collect()["zip"].to_list() == ["00501", "00501", "90210", "90210"]
    nk.save(nk.KNN(1).fit(nk.scan(rows), "zip"), tmp_path / "model.kin")
    (rows / "zip=90210").rename(rows / "zip=90211")
    with pytest.raises(nk.InputError, match="changed"):
        nk.load(tmp_path / "model.kin")


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "inner_product"])
@pytest.mark.parametrize("kind", hard_data.KINDS)
def test_what_earlier_blocks_found_rules_out_no_answer(kind, metric, kernels, tmp_path):
    rows, queries = hard_data.rows_and_queries(kind, 2_000, 30, 20)
    np.save(tmp_path / "rows.npy", rows)
    index = nk.build_index(nk.scan(tmp_path / "rows.npy", memory="600KB"), metric)
    allowed = np.random.default_rng(0).random(len(rows)) < 0.02
    for asked, k, where in (queries, 5, None), (queries[:2], 400, None), (queries, 9, allowed):
        reference.assert_same(index.search(asked, k, where), reference.nearest(asked, rows, k, metric, where))
