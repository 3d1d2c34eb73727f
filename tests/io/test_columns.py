from datetime import date, datetime
from math import inf

import pytest

from nearkin.errors import InputError

DAYS = [date(2024, 3, 25), date(1999, 1, 2)]


@pytest.fixture
def column(columns):
    def column(cells, **options):
        return columns("n;x\n" + "".join(f"1;{cell}\n" for cell in cells.split("|")), **options)["x"]

    return column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("1|+2|-3", [1, 2, -3]),
        ("1|2.5|1e3|-inf", [1.0, 2.5, 1000.0, -inf]),
        ("1,5|1.234,25", [1.5, 1234.25]),
        ("1,234.5|2", [1234.5, 2.0]),
        ("1,234,567|1,234", [1234567, 1234]),
        ("1 234|1'000", [1234, 1000]),
        ("$5|($7.50)|\N{MINUS SIGN}$1", [5.0, -7.5, -1.0]),
        ("5%|12.5 %", [5.0, 12.5]),
        ("$5|€7", ["$5", "€7"]),
        ("1|NA|n/A|?|Null||nan|-", [1, *[None] * 7]),
        ("007|12|NA", ["007", "12", None]),
        (f"{2**63 - 1}|1", [2**63 - 1, 1]),
        (f"{2**63}|1", [str(2**63), "1"]),
        ("1|2|A|B", ["1", "2", "A", "B"]),
        ("1.2.10|1.3.11", ["1.2.10", "1.3.11"]),
        ("TRUE|false|NA", [True, False, None]),
        ("male|NA|female|?|", ["male", None, "female", None, None]),
        ("FR|NA|ZA|?", ["FR", "NA", "ZA", None]),
        ("YES|NO|NA", ["YES", "NO", None]),
        ("Mild|None|Nan|NULL", ["Mild", "None", "Nan", None]),
        ("2024-03-25|1999-01-02", DAYS),
        ("2024/3/25|1999/1/2", DAYS),
        ("25/03/2024|02/01/1999", DAYS),
        ("3/25/24|1/2/99", DAYS),
        ("25 March 2024|Jan 2, 1999", DAYS),
        ("25-Mar-24|02-JAN-99", DAYS),
        ("02.01.1999", DAYS[1:]),
        ("2024-03-25T10:30:15|NA", [datetime(2024, 3, 25, 10, 30, 15), None]),
        ("3/25/2024 1:05 PM", [datetime(2024, 3, 25, 13, 5)]),
        ("2024-03-25 10:30+05:30|2024-03-25T05:00:00Z", [datetime(2024, 3, 25, 5)] * 2),
    ],
)
def test_spellings(column, cells, values):
    assert [(type(x), x) for x in column(cells)] == [(type(x), x) for x in values]


@pytest.mark.parametrize(
    ("cells", "message", "option", "values"),
    [
        ("5|1.234", "'1.234'.*decimal=", {"decimal": ","}, [5, 1234]),
        ("5|1,234", "'1,234'.*decimal=", {"decimal": ","}, [5, 1.234]),
        ("5|1,234", "'1,234'.*decimal=", {"decimal": "."}, [5, 1234]),
        ("|01/02/2024", "'01/02/2024'.*date_order=", {"date_order": "dmy"}, [None, date(2024, 2, 1)]),
        ("1|lost|3", "'lost' is not a number.*missing=", {"missing": ["lost"]}, [1, None, 3]),
        ("1|lost|3|NA", "text=", {"text": ["x"]}, ["1", "lost", "3", "NA"]),
        (
            "2024-03-25|2024-02-30|1999-01-02",
            "not a date",
            {"missing": "2024-02-30"},
            [DAYS[0], None, DAYS[1]],
        ),
    ],
)
def test_a_doubt_names_the_cell_and_an_option_that_settles_it(column, cells, message, option, values):
    with pytest.raises(InputError, match=f"line 3, column 'x': .*{message}"):
        column(cells)
    assert column(cells, **option) == values


def test_one_column_settles_another(load):
    table = load("a;b;c;d\n1.234;2,5;01/02/2024;25/03/2024\n")
    assert table.row(0) == (1234, 2.5, date(2024, 2, 1), date(2024, 3, 25))


def test_between_commas_a_point_is_decimal(load):
    assert load('a,b\n1.234,"1,234"\n').row(0) == (1.234, 1234)
