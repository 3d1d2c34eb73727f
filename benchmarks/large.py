"""Spark beside its own join and MLlib; and files beside the same rows in memory.

Run as a module with a job's name and a folder, it does that job in a process of its own, so that its memory shows.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import nearkin as nk
from benchmarks.datasets import Missing
from benchmarks.harness import OURS, Contest, Row
from nearkin.data import thread_count

COLUMNS, CLUSTERS, ROUNDS, K = 128, 256, 10, 10
FILE_ROWS, FILES = 1_562_500, 10  # 0.8 GB each
QUERIES = np.random.default_rng(99).standard_normal((5_000, COLUMNS), np.float32)


def gaussian(rows, seed):
    return np.random.default_rng(seed).standard_normal((rows, COLUMNS), np.float32)


def as_table(rows, first=0):
    lists = pa.ListArray.from_arrays(np.arange(0, rows.size + 1, COLUMNS, dtype=np.int32), rows.ravel())
    return pa.table({"id": np.arange(first, first + len(rows)), "features": lists})


@cache
def scratch():
    return tempfile.TemporaryDirectory(prefix="nearkin-bench-")


@cache
def on_spark():
    """The session and 200,000 cached rows."""
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = {"spark.driver.memory": "4g", "spark.ui.showConsoleProgress": False, "spark.log.level": "OFF"}
    spark = SparkSession.builder.master(f"local[{thread_count()}]").config(map=settings).getOrCreate()
    pq.write_table(as_table(gaussian(200_000, 0)), path := f"{scratch().name}/spark.parquet")
    frame = spark.read.parquet(path).repartition(thread_count()).cache()
    frame.count()
    return spark, frame


def join():
    from pyspark.sql import functions

    spark, frame = on_spark()
    queries = spark.createDataFrame(as_table(QUERIES[:200])).cache()
    renamed = queries.toDF("query", "asked")
    distance = functions.vector_l2_distance("asked", "features")

    def check(answers):
        ours, theirs = (
            {*zip(one["query"].to_pylist(), one["id"].to_pylist(), strict=True)} for one in answers.values()
        )
        assert len(ours) == 200 * K
        return f"{len(ours & theirs) / len(ours):.1%} of the pairs are the same"

    entrants = {
        OURS: lambda: nk.build_index(frame, ids="id").search(queries, K).toArrow(),
        "nearestByJoin": lambda: (
            renamed.nearestByJoin(frame, distance, K, "exact", "distance").select("query", "id").toArrow()
        ),
    }
    entrants[OURS]()  # so that the workers have started, as the JVM has
    return Contest(entrants, check, is_long=True)


def spark_kmeans():
    from pyspark.ml.clustering import KMeans
    from pyspark.ml.functions import array_to_vector

    vectors = on_spark()[1].select(array_to_vector("features").alias("features")).cache()
    vectors.count()
    entrants = {
        OURS: lambda: nk.KMeans(CLUSTERS, max_iter=ROUNDS, tol=0).fit(vectors).inertia,
        "MLlib": lambda: KMeans(k=CLUSTERS, maxIter=ROUNDS, tol=0, seed=0).fit(vectors).summary.trainingCost,
    }
    nk.KMeans(CLUSTERS, max_iter=1).fit(vectors)
    KMeans(k=CLUSTERS, maxIter=1).fit(vectors.limit(5_000))
    return Contest(entrants, lambda found: f"inertia {found[OURS] / found['MLlib']:.4f} of MLlib's", is_long=True)


@cache
def parquet(files):
    """As PyArrow writes by default, in row groups of half a gigabyte."""
    (folder := Path(scratch().name, str(files))).mkdir()
    for number in range(files):
        pq.write_table(as_table(gaussian(FILE_ROWS, number), number * FILE_ROWS), folder / f"{number}.parquet")
    return folder


def searched(rows):
    return nk.build_index(rows, ids="id").search(QUERIES, K).distances.sum()


def clustered(rows):
    return nk.KMeans(CLUSTERS, max_iter=ROUNDS, tol=0).fit(rows).inertia


def streamed(job, files):
    if os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") < files * 2.2e9:
        raise Missing(f"{files * 2.2:.0f} GB of memory, for the rows in memory")
    command = [sys.executable, "-m", __name__, job.__name__, parquet(files)]
    rows = np.empty((files * FILE_ROWS, COLUMNS), np.float32)
    for number in range(files):
        rows[number * FILE_ROWS : (number + 1) * FILE_ROWS] = gaussian(FILE_ROWS, number)
    if job is searched:
        index = nk.build_index(rows)  # it is not timed, though the files must be indexed as they are searched
        index.search(QUERIES[:50])
        in_memory = lambda: index.search(QUERIES, K).distances.sum()  # noqa: E731
    else:
        clustered(rows[:20_000])
        in_memory = partial(clustered, rows)

    def check(answers):
        answer, seconds, megabytes = map(float, answers[OURS].split())
        assert abs(answer / answers["in memory"] - 1) < (1e-15 if job is searched else 1e-6)
        return f"the process peaks at {megabytes:.0f} MB, and takes {seconds:.3g} s after its imports"

    return Contest({OURS: partial(subprocess.check_output, command), "in memory": in_memory}, check, is_long=True)


ROWS = [
    Row("Spark", "Exact join, 200 queries in 200,000 x 128", join),
    Row("Spark", "k-means, 200,000 x 128 into 256, 10 iterations", spark_kmeans),
    *(
        Row("Files", f"{name}, {files * 0.8:g} GB of Parquet", partial(streamed, job, files))
        for name, job in (("5,000 queries", searched), ("k-means into 256, 10 iterations", clustered))
        for files in (1, FILES)
    ),
]

if __name__ == "__main__":
    scan, start = nk.scan, time.perf_counter()
    answer = {"searched": searched, "clustered": clustered}[sys.argv[1]](scan(sys.argv[2], "id"))
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6
    print(repr(float(answer)), time.perf_counter() - start, peak)
