"""Read a spreadsheet by spelling its cells as a text table, so that layout and types follow the same rules."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import polars as pl

from nearkin.errors import InputError
from nearkin.io.delimited import read_delimited
from nearkin.io.options import Options
from nearkin.io.text import most_unpacked

if TYPE_CHECKING:
    from fastexcel import ExcelReader

BREAK = "\N{LINE SEPARATOR}"  # stands for a line break in a cell, so that line numbers are the sheet's rows
MOST_CELLS = 100_000_000  # from A1 to the last row and column with a value; calamine takes 32 bytes for each
FAR_COLUMNS = re.compile(rb'<c r="([A-Z]{2,7})\d+"[^<>/]*>')  # of cells with a value, beyond Z
LAST_ROW = re.compile(rb'(?s).*<c r="[A-Z]+(\d{1,10})"[^<>/]*>')
NOT_A_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, UnicodeError)


def read_workbook(data: bytes, options: Options, notes: list[str]) -> pl.DataFrame:
    import fastexcel

    try:
        if data.startswith(b"PK"):
            _check_size(data)
        book = fastexcel.read_excel(data)
        name = _sheet_name(book, options.sheet, notes)
        text = _as_text(book, name, options.decimal or ".")
    except (fastexcel.FastExcelError, pl.exceptions.PanicException, *NOT_A_ZIP) as error:
        mend = "save it again with no password, or end its name in .csv if it is text"
        raise InputError(f"this is cut short, locked or not a workbook: {mend}") from error
    try:
        table = read_delimited(text.encode(), replace(options, separator="\t", quote='"'), notes)
    except InputError as error:
        raise InputError(f"sheet {name!r}: {error}") from error
    return table.with_columns(pl.col(pl.String).str.replace_all(BREAK, "\n"))


def _check_size(data: bytes) -> None:
    """calamine ends the process if it runs out of memory, so the archive is measured first."""
    room = limit = most_unpacked(len(data))
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in archive.infolist():
            rows, columns = 0, 26
            for piece in _pieces(archive, member):
                if (room := room - len(piece)) < 0:
                    raise InputError(f"it unpacks to over {limit >> 20} MiB, the limit for its size: save it as CSV")
                if last := LAST_ROW.match(piece):
                    rows = max(rows, int(last[1]))
                    columns = max([columns, *map(_column_number, set(FAR_COLUMNS.findall(piece)))])
            if rows * columns > MOST_CELLS:
                size = f"a sheet spans {rows:,} rows and {columns:,} columns, over {MOST_CELLS:,} cells"
                raise InputError(f"{size}: clear any stray cell far from the table, or save it as CSV")


def _pieces(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """They overlap a little, so that no cell's tag is missed."""
    member.file_size = 2**62  # zipfile stops at the size that is claimed, and calamine does not
    with archive.open(member) as file:
        piece = b""
        while more := file.read(2**20):
            yield (piece := piece[-200:] + more)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * int(26**place) for place, letter in enumerate(reversed(letters)))


def _sheet_name(book: ExcelReader, wanted: str | int | None, notes: list[str]) -> str:
    names = book.sheet_names
    if wanted is None:
        sheets = (book.load_sheet(name, header_row=None, dtypes="string") for name in names)
        filled = [sheet for sheet in sheets if sheet.height]
        filled.sort(key=lambda sheet: (sheet.visible != "visible", -sheet.height * sheet.width))  # not a cover page
        if not filled:
            raise InputError("every sheet is empty: save it again with its data")
        first, *others = (sheet.name for sheet in filled)
        if others:
            notes.append(f"sheet {first!r} is read, and not {', '.join(map(repr, others))} (sheet=)")
        return first
    if isinstance(wanted, str) and wanted in names:
        return wanted
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f"there is no sheet {wanted!r}: give a position from 1, or one of {', '.join(map(repr, names))}")


def _as_text(book: ExcelReader, name: str, decimal: str) -> str:
    def cells(dtype: Literal["string", "float", "boolean"]) -> pl.DataFrame:
        return pl.DataFrame(book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype))

    views = zip(cells("string"), cells("float"), cells("boolean"), strict=True)
    table = pl.DataFrame([_spelled(text, number, truth, decimal) for text, number, truth in views])
    return table.write_csv(include_header=False, separator="\t") if table.width else ""


def _spelled(text: pl.Series, number: pl.Series, truth: pl.Series, decimal: str) -> pl.Series:
    """Spell one column, from fastexcel's three views of it.

    Its text rounds numbers to nine decimals, so fractions come from the floats. Those include texts such
    as 007, but only a cell that holds a real number also has a truth value.
    """
    is_fraction = truth.is_not_null() & ((number != number.floor()) | (number.abs() > 2**53))
    fraction = number.cast(pl.String).str.replace(r"\.\d{3}$", "${0}0")  # 1.2340 cannot be taken for thousands
    text = text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}").str.replace(r"^1899-12-31 (\d\d:)", "${1}")
    text = text.str.replace_all(r"\r\n?|\n", BREAK)
    spelled = pl.when(is_fraction).then(fraction.str.replace(".", decimal, literal=True)).otherwise(text)
    return pl.select(spelled.alias(text.name)).to_series()
