import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import nearkin as nk
from nearkin.apps.cli import run

ROWS = np.random.default_rng(0).normal(size=(900, 3)).round(3)
TABLE = pl.DataFrame(ROWS, list("xyz"), orient="row").with_columns(kind=np.where(ROWS[:, 0] > 0, "=up", "down"))


@pytest.fixture
def nearkin(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("rows.csv")
    Path("rows").mkdir()
    TABLE[:100].write_parquet("rows/a.parquet")
    TABLE[100:].write_parquet("rows/b.parquet")
    np.save("rows.npy", ROWS)

    def command(line, status=0):
        code, printed = run(line.split()), capsys.readouterr()
        assert code == status, printed.err
        return printed

    return command


@pytest.fixture(params=["files", "spark"])
def how(request):
    if request.param == "spark":
        request.getfixturevalue("spark")
    return "--spark local[2]" if request.param == "spark" else "--memory 40KB"


@pytest.mark.parametrize("data", ["rows", "rows.csv"])
def test_a_model_is_fitted_saved_and_used(nearkin, how, data):
    settings = "--target kind -k 3 --metric euclidean --votes equal"
    nearkin(f"fit rows.csv {settings} -o whole.kin")
    nearkin(f"fit {data} {settings} -o large.kin {how}")
    TABLE[:20].write_parquet("few.parquet")
    assert Path("large.kin").stat().st_size < Path("whole.kin").stat().st_size / 5
    expected = json.loads(nearkin("predict whole.kin few.parquet --json").out)
    assert json.loads(nearkin(f"predict large.kin few.parquet --json {how}").out) == expected
    nearkin(f"predict whole.kin {data} -o out.csv {how}")
    written = pl.read_csv("out.csv")
    written = written.sort("row").drop("row") if "spark" in how else written
    assert written.write_csv() == nearkin("predict whole.kin rows.csv").out
    assert "'=up" in written["prediction"]


def test_search_and_clusters(nearkin, how):
    np.save("few.npy", ROWS[:4])
    assert nearkin(f"search rows --like 120 -k 3 {how}").out == nearkin("search rows.csv --like 120 -k 3").out
    assert nearkin(f"search rows.npy few.npy -k 2 {how}").out == nearkin("search rows.npy few.npy -k 2").out
    nearkin(f"cluster rows --columns x -k 2 -o out.parquet {how}")
    nearkin("cluster rows.csv --columns x -k 2 -o whole.parquet")
    ours, whole = (
        nk.scan(name).collect().select("x", "cluster").sort("x") for name in ("out.parquet", "whole.parquet")
    )
    assert ours.equals(whole)


def test_a_large_input_is_streamed_unless_the_work_needs_memory(nearkin):
    printed = nearkin("evaluate rows.csv --target kind --learner bayes --holdout 0.3 --memory 60KB --json")
    assert "streamed" in printed.err
    assert json.loads(printed.out)["score"] > 0.9
    assert "streamed" not in nearkin("evaluate rows.csv --target kind --learner svm --memory 60KB").err
    assert "streamed" not in nearkin("evaluate rows --target kind --learner bayes").err


def test_a_missing_extra_gets_one_line(nearkin, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark.errors", None)
    assert nearkin("cluster rows --spark local", 2).err.splitlines() == [
        "nearkin: --spark needs PySpark; install nearkin with its extra: pip install '.[spark]'."
    ]


def test_a_streamed_index_is_described_and_searched(nearkin):
    described = json.loads(nearkin("index rows.npy -o large.kin --memory 40KB --json").out)
    assert described == {"index": "large.kin", "rows": 900, "features": 3, "metric": "euclidean", "recall": 1}
    assert Path("large.kin").stat().st_size < ROWS.nbytes / 10
    assert nearkin("search large.kin --like 7").out == nearkin("search rows.npy --like 7").out
