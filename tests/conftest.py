import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from nearkin.search import plain, searcher

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def datasets():
    """The folder of real data sets (see docs/data.md)."""
    folder = os.environ.get("NEARKIN_DATA")
    if not folder:
        pytest.skip("NEARKIN_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def java():
    """Without Java, Spark's tests skip; but never where NEARKIN_NEEDS_JAVA is set, as it is in CI."""
    if shutil.which("java") is None and not os.environ.get("JAVA_HOME"):
        (pytest.fail if os.environ.get("NEARKIN_NEEDS_JAVA") else pytest.skip)(
            "Spark needs Java 17, and none was found"
        )
    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")


@pytest.fixture(scope="session")
def spark(java):
    from pyspark.sql import SparkSession

    settings = {"spark.ui.enabled": False, "spark.sql.shuffle.partitions": 2, "spark.log.level": "OFF"}
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture
def kernels(monkeypatch):
    """Send even the smallest search through the compiled kernels."""
    monkeypatch.setattr(plain, "TINY", 0)
    monkeypatch.setattr(plain, "allowance", plain.Allowance(0))
    monkeypatch.setattr(searcher, "INDEXING_CELLS", 0)


@pytest.fixture(params=["plain", "direct", "kernels"])
def route(request, monkeypatch):
    """Run a test in NumPy, in the kernel that measures every row, and in the indexes' kernels."""
    if request.param == "kernels":
        request.getfixturevalue("kernels")
    elif request.param == "direct":
        monkeypatch.setattr(plain, "allowance", plain.Allowance(0))
        monkeypatch.setattr(searcher, "INDEXING_CELLS", float("inf"))
    else:
        monkeypatch.setattr(plain, "TINY", float("inf"))
        monkeypatch.setattr(plain, "allowance", plain.Allowance(float("inf")))
