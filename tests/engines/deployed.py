"""A job for a Spark that is started in a process of its own. It prints "agreed" if all went as it does in memory."""

import os
import signal
import sys
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from pyspark.sql import SparkSession

import nearkin as nk

ROWS = np.random.default_rng(0).integers(0, 4, (3_000, 8)).astype(np.float32)
LABELS = ROWS[:, :2].sum(axis=1) > 3


def killing(folder):
    """An identity on rows, which kills its executor the first time that it runs after `armed` appears."""

    def vectors(row):
        if (folder / "armed").exists():
            try:
                (folder / "armed").rename(folder / "fired")
            except FileNotFoundError:
                return row
            executor = next(one for one in psutil.Process().parents() if one.name() == "java")
            assert "CoarseGrainedExecutorBackend" in " ".join(executor.cmdline())
            executor.send_signal(signal.SIGKILL)
            os._exit(1)
        return row

    return vectors


def check(spark, folder=None):
    table = pl.DataFrame({"id": np.arange(len(ROWS)), "features": ROWS.tolist(), "label": LABELS})
    frame = spark.createDataFrame(table.to_arrow()).repartition(4)
    rows, expected = nk.scan(frame.drop("label"), "id", "4MB"), nk.build_index(ROWS).search(ROWS, 3)
    index = nk.build_index(rows, vectoriser=folder and killing(folder))
    if folder:
        (folder / "armed").touch()
    joined = pl.DataFrame(index.search(rows, 3).toArrow()).sort("query", "rank")
    assert folder is None or (folder / "fired").exists()
    assert np.array_equal(joined["id"], expected.ids.ravel())
    assert np.array_equal(joined["distance"], expected.distances.ravel())
    learner = nk.KMeans(4, max_iter=2)
    np.testing.assert_allclose(learner.fit(rows).centers, learner.fit(ROWS).centers)
    model = nk.NaiveBayes().fit(nk.scan(frame, "id"), "label")
    predicted = pl.DataFrame(model.predict(frame).toArrow()).sort("id")["prediction"]
    assert np.array_equal(predicted, nk.NaiveBayes().fit(ROWS, LABELS).predict(ROWS))


if __name__ == "__main__":
    settings = {"spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "2"}
    builder = SparkSession.builder.config(map=settings)
    if sys.argv[1] == "connect":
        session = builder.remote("local[2]").getOrCreate()
        assert "connect" in type(session).__module__
        check(session)
    else:
        session = builder.master("local-cluster[2,1,1024]").getOrCreate()
        check(session, Path(sys.argv[2]))
    session.stop()
    print("agreed")
