from datetime import date

import polars as pl
import pytest

from nearkin.errors import InputError
from nearkin.io import csv_text, read, write_table


@pytest.mark.parametrize("name", ["t.csv", "t.TSV", "t.parquet"])
def test_a_table_comes_back_as_written(tmp_path, name):
    table = pl.DataFrame({"n": [-1, None], "x": [0.1, -2e-30], "t": ['a,\t"b"\nc', "é"], "d": [date(2024, 1, 2), None]})
    write_table(table, tmp_path / name)
    assert read(tmp_path / name).equals(table)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_formulas_stay_text(tmp_path, dtype):
    table = pl.DataFrame({"=h": pl.Series(["=1", "+x", "-1+1", "@x", " =1", "-1.5", "a=b"], dtype=dtype)})
    write_table(table, tmp_path / "t.csv")
    assert csv_text(table).splitlines() == ["'=h", "'=1", "'+x", "'-1+1", "'@x", "' =1", "-1.5", "a=b"]
    assert (tmp_path / "t.csv").read_text() == csv_text(table)


@pytest.mark.parametrize(("name", "message"), [("t.xlsx", "not supported"), ("t.csv", "column 'v'")])
def test_a_refusal_leaves_no_file(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_table(pl.DataFrame({"v": [[1, 2]]}), tmp_path / name)
    assert not list(tmp_path.iterdir())
