import gzip
import io
import logging
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from nearkin.errors import InputError
from nearkin.io import read


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def parquet():
    file = io.BytesIO()
    pl.DataFrame({"a": [1, 2]}).write_parquet(file)
    return file.getvalue()


def test_binary_formats_come_back_as_saved(load):
    assert load(parquet(), "t[1]*.PARQUET")["a"].to_list() == [1, 2]
    array = load(npy(np.eye(2, dtype=np.float32)), "v.npy")
    assert (array.dtype, array.tolist()) == (np.float32, [[1, 0], [0, 1]])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b" \n\n", "no rows"),
        ("t.csv", b",,\n,,\n", "every cell is empty"),
        ("t.csv", b"a,b\n", "a header but no rows"),
        ("t.csv.gz", gzip.compress(b""), "no rows"),
        ("t.csv.gz", gzip.compress(b"a,b\n1,2\n")[:-9], "gzip data is cut short"),
        ("t.parquet", parquet()[:-20], "cut short"),
        ("v.npy", npy(np.eye(9))[:-8], "cut short"),
        ("v.npy", npy(np.eye(9))[:30], "cut short"),
        ("v.npy", npy(np.array([{}])), "pickled"),
        ("t.xlsx", b"PK\3\4", "not a workbook"),
        ("t.jsonl.gz", gzip.compress(b"[1]"), "not an object"),
        ("t.txt", b'{"a": 1, "b": 2}\n', "JSON: end its name"),
        ("t.txt", b"% note\n@RELATION r\n", "ARFF: end its name"),
        ("images-idx3-ubyte", b"\0\0\x08\x03\0\0\0\x01" + bytes(range(256)), "IDX header claims"),
        ("t.csv", parquet(), "not supported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_line_with_its_name(load, name, content, message):
    with pytest.raises(InputError, match=message) as caught:
        load(content, name)
    assert name in str(caught.value)
    assert "\n" not in str(caught.value)


def test_paths_are_literal(tmp_path):
    (tmp_path / "a.csv").write_text("a\n1\n")
    for name in ("*.csv", "*.parquet"):
        with pytest.raises(InputError, match="no such file"):
            read(tmp_path / name)


@pytest.mark.parametrize(
    "option",
    [
        {"separator": "::"},
        {"header": 0},
        {"decimal": ";"},
        {"encoding": "elvish"},
        {"text": "c"},
        {"skip_lines": 9},
        {"sheet": 1},
    ],
)
def test_a_bad_option_is_named(load, option):
    with pytest.raises(InputError, match=next(iter(option))):
        load("a,b\n1,2\n", **option)


def test_guesses_are_told_in_one_line_and_a_clean_file_in_none(load, caplog):
    caplog.set_level(logging.INFO, "nearkin")
    load("a,b\n1,2.5\n")
    load("Title\n\na;b\n1;2,5\n")
    (note,) = caplog.messages
    assert note.endswith("data.csv: the table starts on line 3 (skip_lines=); decimal commas (decimal=)")


def test_importing_loads_no_detector():
    heavy = {"clevercsv", "chardet", "pandas", "fastexcel", "PIL"}
    check = f"import sys, nearkin.io.tables; sys.exit(bool({heavy} & sys.modules.keys()))"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize(
    ("name", "shape", "gaps", "numeric", "last"),
    [
        ("iris/iris.data", (150, 5), 0, 4, ("column_5", "Iris-virginica")),
        ("phishing/phishing.data", (11055, 31), 0, 31, ("column_31", -1)),
        ("adult/adult.data", (32561, 15), 4262, 6, ("column_15", ">50K")),
        ("adult/adult.test", (16281, 15), 2203, 6, ("column_15", ">50K.")),
        ("penguins/penguins.csv", (344, 8), 19, 5, ("sex", "female")),
        ("penguins/penguins_raw.csv", (344, 17), 336, 7, ("Sex", "FEMALE")),
        ("geonames/cities500.csv.gz", (234908, 6), 0, 4, ("countrycode", "ZW")),
        ("wine_quality/winequality-red.csv", (1599, 12), 0, 12, ("alcohol", 11.0)),
        ("howell/Howell1.csv", (544, 4), 0, 4, ("height", 158.75)),
        ("titanic/titanic3.csv", (1309, 14), 3855, 7, ("name", "Zimmerman, Mr. Leo")),
        ("sms_spam/SMSSpamCollection", (5574, 2), 0, 0, ("column_2", "Rofl. Its true to its name")),
        ("sift5k/sift-dataset-5k.tsv", (5000, 129), 0, 129, ("column_129", 105000)),
        ("sift5k/sift-query-3.tsv", (3, 128), 0, 128, None),
        ("spotify_songs/spotify_songs.csv.gz", (32833, 23), 20, 13, ("playlist_genre", "edm")),
    ],
)
def test_real_files_load_with_no_option(datasets, name, shape, gaps, numeric, last):
    table = read(datasets / name)
    assert table.shape == shape
    assert sum(table.null_count().row(0)) == gaps
    assert sum(dtype.is_numeric() for dtype in table.dtypes) == numeric
    assert last is None or table[last[0]][-1] == last[1]


def test_lines_are_kept_as_they_are(columns):
    assert columns('{"a": 1}\r\n\r\n NA,"\r\n', lines=True) == {"text": ['{"a": 1}', "", ' NA,"']}


def test_a_word_list(datasets):
    words = read(datasets / "glove/words_first50k.txt", lines=True)["text"]
    assert (len(words), words.null_count(), words[1], words[8]) == (50_000, 0, ",", '"')


@pytest.mark.parametrize("ending", ["Total,30.5\n", "```\n"])
def test_a_total_or_a_fence_below_dates_is_left_out(tmp_path, ending):
    (tmp_path / "sales.csv").write_text("day,amount\n2024-01-01,10\n2024-01-02,20.5\n" + ending)
    assert read(tmp_path / "sales.csv")["amount"].to_list() == [10, 20.5]
