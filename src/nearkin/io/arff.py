"""Read Weka's ARFF, with dense or sparse rows. SciPy's reader takes neither sparse rows nor strings."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from nearkin.errors import InputError
from nearkin.io import gaps
from nearkin.io.layout import distinct_names, tidy_name
from nearkin.io.options import Options
from nearkin.io.spellings import are_codes

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
CONTENT = re.compile(rf"(?:{QUOTED}|\\[^%]|[^%])*")  # what stands before a comment
CELL = re.compile(rf"""\s*(?!\s)((?:\d+\s+)?(?:{QUOTED})|(?!['"\s])[^,\t]*|)\s*?(?:[,\t]|(\Z))""")
ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({QUOTED}|[^\s{{]+)\s*(?:\{{(.*)\}}|(\w+)\s*(.*))")
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
MOST_CELLS = 300_000_000  # once sparse rows are filled in; reading takes 16 bytes for each
NUMERIC = ("numeric", "real", "integer")
JAVA_DATES = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"}
JAVA_DATES |= {"HH": "%H", "H": "%H", "hh": "%I", "mm": "%M", "ss": "%S", "SSS": "%3f", "a": "%p", "Z": "%#z"}

Lines = Iterator[tuple[int, str]]


class Attribute(NamedTuple):
    name: str
    kind: str  # "nominal", "string", "date" or one of NUMERIC
    choices: list[str]
    date_format: str = ""

    @property
    def zero(self) -> str | None:
        """What a sparse row means by leaving it out."""
        return "0" if self.kind in NUMERIC else next(iter(self.choices), None)


def read_arff(text: str, options: Options, notes: list[str]) -> pl.DataFrame:
    lines = _lines(text)
    attributes = list(_attributes(lines))
    zeros = [attribute.zero for attribute in attributes]
    below = list(lines)
    if not attributes:
        raise InputError("there is no @attribute line: declare each column above @data")
    if len(below) * len(zeros) > MOST_CELLS:
        size = f"{len(below):,} rows of {len(zeros):,} attributes are over {MOST_CELLS:,} cells"
        raise InputError(f"{size}: split the file, or give nearkin a SciPy sparse matrix")
    rows = {number: _row(line, number, zeros) for number, line in below}
    if not rows:
        raise InputError("there are no rows below @data: save it again with its data")
    names = distinct_names([tidy_name(attribute.name) for attribute in attributes])
    columns = zip(names, attributes, zip(*rows.values(), strict=True), strict=True)
    numbers = list(rows)
    return pl.DataFrame([_column(pl.Series(name, cells, pl.String), a, numbers, options) for name, a, cells in columns])


def _lines(text: str) -> Lines:
    for number, line in enumerate(text.split("\n"), 1):
        if "%" in line and (content := CONTENT.match(line)):
            line = content[0]
        if line := line.strip():
            yield number, line


def _attributes(lines: Lines) -> Iterator[Attribute]:
    """Consume the header, up to and including @data."""
    for number, line in lines:
        if line.lower() == "@data":
            return
        if line.lower().startswith("@relation"):
            continue
        if not (match := ATTRIBUTE.fullmatch(line)):
            raise InputError(f"line {number} is not @relation, @attribute NAME TYPE or @data: correct it")
        name, choices, kind, detail = match.groups()
        if choices is not None:
            yield Attribute(_unquoted(name), "nominal", list(map(_unquoted, _cells(choices, number))))
        elif kind.lower() in (*NUMERIC, "string", "date"):
            yield Attribute(_unquoted(name), kind.lower(), [], _unquoted(detail) or "yyyy-MM-dd'T'HH:mm:ss")
        else:
            raise InputError(f"line {number}: {kind!r} is not supported: use numeric, string, date or {{a, b}}")


def _cells(line: str, number: int) -> list[str]:
    """Split at commas and tabs, and leave the quotes on."""
    if not re.search("['\"\t]", line):
        return [cell.strip() for cell in line.split(",")]
    cells, end = [], 0
    while match := CELL.match(line, end):
        cells.append(match[1].strip())
        if match[2] is not None:
            return cells
        end = match.end()
    raise InputError(f"line {number} opens a quotation that does not end with its value: close it")


def _unquoted(cell: str) -> str:
    if not cell.startswith(("'", '"')):
        return cell
    return re.sub(r"\\(.)", lambda escape: ESCAPES.get(escape[1], escape[1]), cell[1:-1])


def _value(cell: str) -> str | None:
    return None if cell in ("?", "") else _unquoted(cell)


def _row(line: str, number: int, zeros: list[str | None]) -> list[str | None]:
    if re.search(r",\s*\{[\d.\s]+\}$", line[-40:]):
        raise InputError(f"line {number} ends in a row weight, which is not supported: make it an attribute")
    if not line.startswith("{"):
        cells = _cells(line, number)
        if len(cells) < len(zeros) or any(cells[len(zeros) :]):
            mend = "write ? for a gap, and quote values that hold a comma or %"
            raise InputError(f"line {number} has {len(cells)} values for {len(zeros)} attributes: {mend}")
        return list(map(_value, cells[: len(zeros)]))
    row = zeros.copy()
    if not line.endswith("}"):
        raise InputError(f"line {number} opens a sparse row that does not end: close it with }}")
    for cell in filter(None, _cells(line[1:-1].replace("\t", " "), number)):
        position, _, value = cell.partition(" ")
        if not (position.isdecimal() and len(position) < 20 and int(position) < len(row) and value):
            raise InputError(f"line {number} has {cell[:40]!r}: write a position below {len(row)} and then a value")
        row[int(position)] = _value(value.strip())
    return row


def _column(cells: pl.Series, attribute: Attribute, lines: list[int], options: Options) -> pl.Series:
    if cells.name in options.text:
        return cells
    cells = gaps.without(cells, list(options.missing))
    values = _converted(cells, attribute)
    if values.count() < cells.count():
        row = (values.is_null() & cells.is_not_null()).arg_true()[0]
        raise InputError(
            f"line {lines[row]}, column {cells.name!r}: {cells[row][:40]!r} does not fit this {attribute.kind} "
            "attribute: correct it or its @attribute line, or write ? for a gap"
        )
    return values


def _converted(cells: pl.Series, attribute: Attribute) -> pl.Series:
    """The cells in their declared type, with null where one does not fit."""
    if attribute.kind == "nominal":
        cells, choices = cells.set(~cells.is_in(attribute.choices), None), pl.Series(attribute.choices)
        numbers = _numbers(choices)
        lossless = numbers.is_finite().sum() == numbers.n_unique() == len(choices) and not are_codes(choices)
        return cells.cast(numbers.dtype) if lossless else cells
    if attribute.kind == "date":
        pattern = re.sub(r"'(.*?)'|([A-Za-z])\2*", lambda m: m[1] or JAVA_DATES.get(m[0], m[0]), attribute.date_format)
        try:
            if not re.search("%[HI]", pattern):
                return cells.str.to_date(pattern, strict=False)
            return cells.str.to_datetime(pattern, time_unit="us", strict=False).dt.replace_time_zone(None)
        except pl.exceptions.PolarsError:
            return cells.clear(len(cells))
    return _numbers(cells) if attribute.kind in NUMERIC else cells


def _numbers(cells: pl.Series) -> pl.Series:
    integers, floats = cells.cast(pl.Int64, strict=False), cells.cast(pl.Float64, strict=False)
    return integers if integers.count() == floats.count() else floats
