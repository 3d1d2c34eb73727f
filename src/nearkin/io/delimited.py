"""Read a text table: study a sample, let Polars parse the whole, then type what is left as text."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, zip_longest
from typing import NamedTuple

import polars as pl

from nearkin.errors import InputError
from nearkin.io.columns import Context, typed
from nearkin.io.dialect import ONE_COLUMN, Dialect, Record, Source, dialect_of, source_of
from nearkin.io.footnotes import without_footnotes
from nearkin.io.layout import Layout, distinct_names, layout_of, tidy_name
from nearkin.io.options import Options
from nearkin.io.spellings import is_value

SAMPLE_ROWS, FEWEST_ROWS, SAMPLE_CELLS = 200, 40, 10_000
INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,17})")
DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
TOTAL = re.compile(r"(?i)(grand )?(totals?|sum):?")
TOTAL_LEFT_OUT = "the last row, a total, is left out (skip_lines=)"
MAYBE_THOUSANDS = re.compile(r"-?([0-9]+|[1-9][0-9]{0,2}\.[0-9]{3})")


Types = list[pl.DataType]


class Study(NamedTuple):
    source: Source
    dialect: Dialect
    sample: list[Record]  # the first rows, titles and all
    layout: Layout


def read_delimited(data: bytes, options: Options, notes: list[str]) -> pl.DataFrame:
    """Read a table from UTF-8 text with LF line ends."""
    data = below_skipped(data, options)
    source, _, _, layout = study(data, dialect_of(data, options), options, notes)
    types = plain_types(layout, options)
    if pl.Int64 in types and has_leading_zeros(source):
        types = without_integers(types)
    table, between, _ = without_blanks(cells_of(source, layout, [types]))
    note_blanks(between, notes)
    positions = named_columns({position for position, cells in enumerate(table) if cells.count()}, layout)
    table = pl.DataFrame({name: table.to_series(position) for name, position in positions.items()})

    def place(name: str, cell: str) -> str:
        return f"line {line_of(cell, positions[name], [source], layout) or '?'}, column {name!r}"

    context = Context(options, source.separator, place, notes)
    if options.skip_lines is None and _ends_in_total(table, context):
        notes.append(TOTAL_LEFT_OUT)
        table = table.head(-1)
    table = typed(table, context)
    note_last_row(table, notes)
    return table


def below_skipped(data: bytes, options: Options) -> bytes:
    if options.skip_lines:  # blanked, not cut, so that line numbers hold
        *above, rest = (data + b"\n").split(b"\n", min(options.skip_lines, len(data) + 1))
        data = b"\n" * len(above) + rest
    if not data or data.isspace():
        raise InputError("there are no rows: " + ("lower skip_lines" if options.skip_lines else "save it again"))
    return data


def study(data: bytes, dialect: Dialect, options: Options, notes: list[str], whole: bool = True) -> Study:
    """Find the table in a text, or in the first rows of one that is not here `whole`."""
    found: list[str] = []
    source, dialect = source_of(data, dialect, found)
    sample = uncut = _sample(source)
    if whole and options.skip_lines is None and (cut := without_footnotes(source, sample, found)) is not source:
        source, sample = cut, _sample(cut)
    layout = layout_of(sample, options, found)
    if options.separator is None and _is_one_column(source, layout):
        options = replace(options, separator="")
        return study(data, dialect_of(data, options), options, notes, whole)
    if not layout.body:
        raise InputError("there is a header but no rows: add the data, or pass header=False")
    if source.separator == ONE_COLUMN and any(re.search("[,;|\t ]", row.cells[0]) for row in sample):
        found.append("one column (separator=)")
    elif source.separator in " |" and options.separator is None:
        found.append(f"split at {source.separator!r} (separator=)")
    notes += found
    return Study(source, dialect, uncut, layout)


def _sample(source: Source) -> list[Record]:
    records = source.records()
    sample = list(islice(records, FEWEST_ROWS))
    if not sample:
        raise InputError("every cell is empty: save it again with its data")
    rows = min(SAMPLE_ROWS, SAMPLE_CELLS // len(sample[-1].cells))
    return sample + list(islice(records, max(0, rows - FEWEST_ROWS)))


def _is_one_column(source: Source, layout: Layout) -> bool:
    """Whether the separator is really part of the cells: spaces in phrases, or commas in numbers."""
    rows = [row.cells for row in layout.body]
    if source.separator == " ":
        valued = (sum(map(is_value, cells)) for cells in zip_longest(*rows, fillvalue=""))
        return layout.width == 1 or not any(count > len(rows) / 2 for count in valued)
    return source.separator == "," and layout.width == 1 and all(is_value(",".join(row)) for row in rows)


def cells_of(source: Source, layout: Layout, attempts: Sequence[Types]) -> pl.DataFrame:
    """Parse the body with the first of some types that every cell agrees with, or else as text."""
    as_text: Types = [pl.String()] * layout.reach
    table = None
    for types in dict.fromkeys(map(tuple, [*attempts, as_text])):
        with suppress(pl.exceptions.PolarsError):
            table = _parse(source, layout, types)
            break
    if table is None or any(cells.count() for cells in table.get_columns()[layout.width :]):
        _check_widths(source, layout)
        table = _parse(source, layout, as_text, truncate=True)  # what overhangs is empty
    elif source.separator == " " and table.to_series(layout.width - 1).count() < table.to_series().count():
        _check_widths(source, layout)
    return table


def plain_types(layout: Layout, options: Options) -> Types:
    """Columns of plain numbers in the sample may skip the detour through text."""
    if options.text or options.texts or options.missing or options.decimal == ",":
        return [pl.String()] * layout.reach
    columns = zip_longest([""] * layout.reach, *(row.cells for row in layout.body), fillvalue="")
    return [_plain_type([cell for cell in cells if cell]) for cells in columns]


def has_leading_zeros(source: Source) -> bool:
    """Polars reads 007 as 7, and a column's first leading zero may lie beyond the sample."""
    zeros = [f"{before}0{digit}" for before in (source.separator, *'\n "') for digit in range(10)]
    return bool(source.whole.str.contains("|".join(map(pl.escape_regex, zeros))).item())


def without_integers(types: Types) -> Types:
    return [pl.String() if dtype == pl.Int64 else dtype for dtype in types]


def _plain_type(cells: list[str]) -> pl.DataType:
    if cells and all(map(INTEGER.fullmatch, cells)):
        return pl.Int64()
    if all(map(DECIMAL.fullmatch, cells)) and not all(map(MAYBE_THOUSANDS.fullmatch, cells)):
        return pl.Float64()
    return pl.String()


def _parse(source: Source, layout: Layout, types: Sequence[pl.DataType], truncate: bool = False) -> pl.DataFrame:
    table = pl.read_csv(
        source.data,
        has_header=False,
        separator=source.separator,
        quote_char=source.quote or None,
        skip_lines=max(layout.body[0].line - source.line, int(source.data.startswith(b"\n"))),
        schema={str(position): dtype for position, dtype in enumerate(types)},
        missing_columns="insert",
        extra_columns="ignore" if truncate else "raise",
        truncate_ragged_lines=truncate,
    )
    trimmed = pl.col(pl.String).str.strip_chars()
    return table.with_columns(pl.when(trimmed != "").then(trimmed))


def _check_widths(source: Source, layout: Layout) -> None:
    """Refuse long rows, and short ones where runs of spaces hide which cell is missing."""
    rule = f"the header on line {layout.header.line} has" if layout.header else "other rows have"
    for line, cells in source.records():
        short = source.separator == " " and len(cells) < layout.width
        if line >= layout.body[0].line and (short or any(cells[layout.width :])):
            mend = "write NA for a gap" if short else f"quote cells that hold {source.separator!r}"
            raise InputError(
                f"line {line} has {len(cells)} cells, but {rule} {layout.width}: "
                f"{mend}, or pass separator= or skip_lines="
            )


def line_of(cell: str, position: int, sources: Iterable[Source], layout: Layout) -> int | None:
    rows = (row for source in sources for row in source.records() if row.line >= layout.body[0].line)
    return next((line for line, cells in rows if cell in cells[position:][:1]), None)


def without_blanks(table: pl.DataFrame) -> tuple[pl.DataFrame, int, int]:
    """The other rows, and how many blank ones stood above the last of them and below it."""
    if not all(cells.has_nulls() for cells in table):
        return table, 0, 0
    filled = table.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    kept = table.filter(filled)
    end = filled.arg_true()[-1] + 1 if len(kept) else 0
    return kept, end - len(kept), len(table) - end


def note_blanks(between: int, notes: list[str]) -> None:
    if between:
        notes.append(f"{between} blank rows between the others are left out")


def note_last_row(table: pl.DataFrame, notes: list[str]) -> None:
    if table.width > 2 and all(cells[-1] is None for cells in table.get_columns()[1:]):
        notes.append("the last row has one cell at most: remove it if it is a footnote or was cut")


def is_total(label: object) -> bool:
    return isinstance(label, str) and bool(TOTAL.fullmatch(label))


def unlabelled(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(table.to_series().clone().scatter(len(table) - 1, None))


def adds_up(above: Iterable[pl.DataFrame], last: pl.DataFrame) -> bool:
    """Whether a number in the `last` row is the sum of those above it."""
    sums = {cells.name: 0.0 for cells in last if cells.dtype.is_numeric() and cells[0]}
    for block in above:
        sums = {name: total + float(block[name].sum()) for name, total in sums.items()}
    return any(math.isclose(total, last[name][0], rel_tol=1e-4) for name, total in sums.items())


def _ends_in_total(table: pl.DataFrame, context: Context) -> bool:
    """Whether the last row is labelled as a total, and holds one."""
    if len(table) < 3 or not is_total(table.to_series()[-1]):
        return False
    table = typed(unlabelled(table), context)
    return adds_up([table.head(-1)], table.tail(1))


def named_columns(filled: set[int], layout: Layout) -> dict[str, int]:
    """The name and position of each column but those with neither a name nor a value."""
    if layout.header:
        names = {i: tidy_name(name) for i, name in enumerate(layout.header.cells) if name or i in filled}
    else:  # only the margins go, so that a column of gaps does not rename those after it
        names = dict.fromkeys(range(min(filled), max(filled) + 1), "")
    return dict(zip(distinct_names(list(names.values())), names, strict=True))
