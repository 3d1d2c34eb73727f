from datetime import date, datetime

import pytest

from nearkin.errors import InputError
from nearkin.io import read

HEADER = """% it's a comment
@RELATION r
@ATTRIBUTE 'the size' REAL % cm
@attribute colour{red, 'dark, blue'}
@attribute note string
@attribute grade {1,2}
@data
"""


def test_dense_and_sparse_rows(columns):
    rows = """1.5, 'dark, blue', "it's 5%\\n", 2 % why\n?,red,'?',?\n\n{1 'dark, blue', 2 'a\\'b'}\n{}\n"""
    assert columns(HEADER + rows, name="t.arff") == {
        "the size": [1.5, None, 0, 0],
        "colour": ["dark, blue", "red", "dark, blue", "red"],
        "note": ["it's 5%\n", "?", "a'b", None],
        "grade": [2, None, 1, 1],
    }


@pytest.mark.parametrize(
    ("kind", "cell", "value"),
    [
        ("date", "2024-03-25T10:30:00", datetime(2024, 3, 25, 10, 30)),
        ('date "dd/MM/yyyy HH:mm"', '"01/02/2024 10:30"', datetime(2024, 2, 1, 10, 30)),
        ("date yyyy-MM-dd", "2024-03-25", date(2024, 3, 25)),
        ("{01,02}", "01", "01"),
        ("{1,many}", "1", "1"),
    ],
)
def test_types(load, kind, cell, value):
    assert load(f"@relation r\n@attribute a {kind}\n@data\n{cell}", "t.arff").item() == value


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,red,x", " has 3 values for 4"),
        ("1,pink,x,1", ", column 'colour': 'pink'"),
        ("big,red,x,1", ", column 'the size': 'big'"),
        ("1,red,'x,1", " opens a quotation"),
        ("{4 1}", " has '4 1'"),
        ("{0 1", " opens a sparse row"),
        ("1,red,x,1,{5}", " ends in a row weight"),
    ],
)
def test_a_bad_row_is_named(load, row, message):
    with pytest.raises(InputError, match=f"line 8{message}"):
        load(HEADER + row, "t.arff")


def test_phishing_equals_its_text_table(datasets):
    table, plain = read(datasets / "phishing/Training Dataset.arff"), read(datasets / "phishing/phishing.data")
    assert (table.columns[-1], table.dtypes, table.rows()) == ("Result", plain.dtypes, plain.rows())
