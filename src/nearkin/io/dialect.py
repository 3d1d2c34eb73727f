"""Find a text table's dialect, and bring the text to the one form that Polars reads faithfully."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import polars as pl

from nearkin.errors import InputError
from nearkin.io.options import Options

SEPARATORS = [",", ";", "\t", "|", " "]
ONE_COLUMN = "\x1f"  # stands for the separator of a file that has none
QUOTES_ARE_TEXT = "quotation marks are read as text (quote=)"
SAMPLE_LINES, SAMPLE_CHARACTERS = 60, 16_000


class Record(NamedTuple):
    line: int  # where it starts, from 1
    cells: list[str]


class Dialect(NamedTuple):
    separator: str
    quote: str
    escape: str | None
    lenient: bool  # whether quotes that do not pair up are text, as tab-separated files often mean them


class StrayQuoteError(InputError):
    """The quotes of a lenient dialect do not pair up, so every one in the file is text."""


@dataclass(frozen=True)
class Source:
    """Delimited text. Every rewriting of it keeps each record on the line where the file has it."""

    data: bytes
    separator: str
    quote: str = '"'
    line: int = 1  # of the file, on which `data` starts

    @cached_property
    def whole(self) -> pl.Series:
        """The text as one cell, for Polars' regular expressions: they are far faster than Python's."""
        return pl.Series([self.data]).cast(pl.String)

    def records(self) -> Iterator[Record]:
        """The rows that are not blank. This is for samples and messages: Polars reads the table."""
        for line, cells in _rows(self):
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield Record(line, cells)


def source_of(data: bytes, dialect: Dialect, notes: list[str]) -> tuple[Source, Dialect]:
    """Return `data` with single separators, and with regular double quotes or none; and the dialect that held."""
    source = as_written(data, dialect)
    if is_regular(source):
        return source, dialect
    if source.quote == "'":
        notes.append("cells are in single quotes (quote=)")
    try:
        return requoted(source, dialect), dialect
    except StrayQuoteError:
        notes.append(QUOTES_ARE_TEXT)
        return replace(source, quote=""), dialect._replace(quote="", escape=None)


def as_written(data: bytes, dialect: Dialect, line: int = 1) -> Source:
    """Return `data` with single separators, and its quotes as they stand."""
    source = Source(data, dialect.separator, dialect.quote if dialect.quote.encode() in data else "", line)
    return _single_spaced(source) if dialect.separator == " " else source


def dialect_of(data: bytes, options: Options) -> Dialect:
    import clevercsv  # slow to import, and only text tables need it

    allowed = SEPARATORS if options.separator is None else [options.separator or ONE_COLUMN]
    found = clevercsv.Detector().detect(_sample(data), delimiters=allowed)
    if found is None and options.separator is None:
        raise InputError("the separator is unclear: give it, as in separator=','")
    separator = found.delimiter if options.separator is None else options.separator
    quote = "'" if found and found.quotechar == "'" else '"'
    escape = "\\" if found and found.escapechar == "\\" else None
    lenient = not options.quote and separator in ("\t", "")
    return Dialect(separator or ONE_COLUMN, quote if options.quote is None else options.quote, escape, lenient)


def _sample(data: bytes) -> str:
    """The first lines, without the comments and padding that would pass for structure."""
    lines = [line for line in islice(_lines(data), SAMPLE_LINES) if line.strip()]
    if not lines:
        lines = list(islice(filter(str.strip, _lines(data)), SAMPLE_LINES))
    lines = [line for line in lines if not line.startswith("# ")] or lines
    sample = ""
    for count, line in enumerate(lines):
        if count > 4 and len(sample) > SAMPLE_CHARACTERS:
            break
        sample += re.sub(" ?([,;|\t]) ?", r"\1", re.sub(" +", " ", line).strip(" \n")) + "\n"
    return sample


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="\n")


def _rows(source: Source, **style: Any) -> Iterator[Record]:
    csv.field_size_limit(2**31 - 1)  # a cell may hold a whole document
    style |= {"quotechar": source.quote} if source.quote else {"quoting": csv.QUOTE_NONE}
    reader = csv.reader(_lines(source.data), delimiter=source.separator, **style)
    line = source.line
    try:
        for cells in reader:
            yield Record(line, cells)
            line = reader.line_num + source.line
    except csv.Error as error:
        raise InputError(unclosed(line)) from error


def unclosed(line: int, where: str = "with its cell") -> str:
    mend = "close it, or pass quote='' to read quotation marks as text"
    return f"line {line} opens a quotation that does not end {where}: {mend}"


def _single_spaced(source: Source) -> Source:
    text = source.whole.str.replace_all("(?m)^ +| +$", "")
    text = text.str.replace_all(r'("[^"\n]*")|( ) +', "${1}${2}")
    return replace(source, data=text.cast(pl.Binary).item())


def is_regular(source: Source) -> bool:
    """Whether quotes only enclose whole cells. Polars drops other quotes, or joins rows at them."""
    if source.quote != '"':
        return not source.quote
    ends = rf"\x{ord(source.separator):02x}\n"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{ends}]*)'
    return bool(source.whole.str.contains(rf"\A{cell}(?:[{ends}]{cell})*\z").item())


def requoted(source: Source, dialect: Dialect) -> Source:
    """Rewrite single quotes, backslash escapes, inch marks and padding around quotes."""
    end, mark = re.escape(source.separator), dialect.quote
    padded = rf"(?m)(?:^|(?<={end})) *({mark}(?:[^{mark}]|{mark}{mark})*+{mark}) *(?={end}|$)"
    trimmed = replace(source, data=re.sub(padded.encode(), rb"\1", source.data))
    text = io.StringIO()
    rows = (cells for _, cells in _rows(trimmed, escapechar=dialect.escape, strict=True))
    try:
        csv.writer(text, delimiter=source.separator, lineterminator="\n").writerows(rows)
    except InputError as error:
        raise (StrayQuoteError if dialect.lenient else InputError)(*error.args) from error.__cause__
    return Source(text.getvalue().encode(), source.separator, line=source.line)
