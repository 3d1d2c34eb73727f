import io
from datetime import date, datetime

import pytest
import xlsxwriter

from nearkin.errors import InputError


@pytest.fixture
def book(load):
    def book(sheets, **options):
        file = io.BytesIO()
        with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as workbook:
            for name, rows in (sheets if isinstance(sheets, dict) else {"data": sheets}).items():
                sheet = workbook.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
        return load(file.getvalue(), "book.xlsx", **options).to_dict(as_series=False)

    return book


@pytest.mark.parametrize(
    "cells",
    [
        [1, None, 123456789012345],
        [1 / 3, 1e-12, 1e20],
        [True, False],
        ["007", "12"],
        ['a\t"b"', "two\nlines"],
        [date(2024, 3, 25), None],
        [datetime(2024, 3, 25), datetime(2024, 3, 25, 10, 30)],
    ],
)
def test_cells_come_back_as_saved(book, cells):
    found = book([["n", "x"], *([1, cell] for cell in cells)])["x"]
    assert [(type(x), x) for x in found] == [(type(x), x) for x in cells]


def test_layout_and_types_are_those_of_a_text_table(book, columns):
    rows = [["Report"], [], [None, "a", None, "b"], [None, "x", 1, "2.5"], [], [None, "y", 2, "NA"], [None, "z", 3, 4]]
    assert book(rows) == columns("Report,,,\n\n,a,,b\n,x,1,2.5\n\n,y,2,NA\n,z,3,4\n")
    assert book(rows)["b"] == [2.5, None, 4]
    assert book([[1, 2.5], [3, 4]]) == {"column_1": [1, 3], "column_2": [2.5, 4]}


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_decimal_commas_in_text_leave_real_numbers_alone(book, options):
    assert book([["a", "b"], [1.234, "2,5"]], **options) == {"a": [1.234], "b": [2.5]}


def test_a_bad_cell_is_named_by_its_row(book):
    with pytest.raises(InputError, match="sheet 'data': line 5, column 'b': 'lost'"):
        book([[], ["a", "b"], ["x\ny", 1], ["z", 2], ["w", "lost"]])


def test_a_cover_sheet_is_passed_over(book):
    assert book({"cover": [["Exported"], ["by Ann"]], "data": [["a", "b"], [1, 2]]}) == {"a": [1], "b": [2]}


def test_sheets(book, caplog):
    caplog.set_level("INFO", "nearkin")
    sheets = {"blank": [], "one": [["a"], [1]], "two": [["a"], [2]]}
    assert book(sheets) == {"a": [1]}
    assert "sheet 'one' is read, and not 'two'" in caplog.text
    assert book(sheets, sheet="two") == book(sheets, sheet=3) == book(sheets, sheet="3") == {"a": [2]}
    for wanted, message in [(0, "no sheet 0.*'one', 'two'"), ("blank", "no rows")]:
        with pytest.raises(InputError, match=message):
            book(sheets, sheet=wanted)
