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
SAMPLE_LINES, SAMPLE_CHARACTERS = 60, 16_000


class Record(NamedTuple):
    line: int  # where it starts, from 1
    cells: list[str]


@dataclass(frozen=True)
class Source:
    """Delimited text. Every rewriting of it keeps each record on the line where the file has it."""

    data: bytes
    separator: str
    quote: str = '"'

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


def source_of(data: bytes, options: Options, notes: list[str]) -> Source:
    """Return `data` with single separators, and with regular double quotes or none."""
    separator, quote, escape = _dialect(data, options)
    source = Source(data, separator or ONE_COLUMN, quote if quote and quote.encode() in data else "")
    if separator == " ":
        source = _single_spaced(source)
    if not source.quote or (source.quote == '"' and _is_regular(source)):
        return source
    if source.quote == "'":
        notes.append("cells are in single quotes (quote=)")
    try:
        return _requoted(source, escape)
    except InputError:
        if options.quote or separator not in ("\t", ""):
            raise
        notes.append("quotation marks are read as text (quote=)")  # as tab-separated text often means them
        return replace(source, quote="")


def _dialect(data: bytes, options: Options) -> tuple[str, str, str | None]:
    import clevercsv  # slow to import, and only text tables need it

    allowed = SEPARATORS if options.separator is None else [options.separator or ONE_COLUMN]
    found = clevercsv.Detector().detect(_sample(data), delimiters=allowed)
    if found is None and options.separator is None:
        raise InputError("the separator is unclear: give it, as in separator=','")
    separator = found.delimiter if options.separator is None else options.separator
    quote = "'" if found and found.quotechar == "'" else '"'
    escape = "\\" if found and found.escapechar == "\\" else None
    return separator, quote if options.quote is None else options.quote, escape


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
    line = 1
    try:
        for cells in reader:
            yield Record(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        mend = "close it, or pass quote='' to read quotation marks as text"
        raise InputError(f"line {line} opens a quotation that does not end with its cell: {mend}") from error


def _single_spaced(source: Source) -> Source:
    text = source.whole.str.replace_all("(?m)^ +| +$", "")
    text = text.str.replace_all(r'("[^"\n]*")|( ) +', "${1}${2}")
    return replace(source, data=text.cast(pl.Binary).item())


def _is_regular(source: Source) -> bool:
    """Whether quotes only enclose whole cells. Polars drops other quotes, or joins rows at them."""
    ends = rf"\x{ord(source.separator):02x}\n"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{ends}]*)'
    return bool(source.whole.str.contains(rf"\A{cell}(?:[{ends}]{cell})*\z").item())


def _requoted(source: Source, escape: str | None) -> Source:
    """Rewrite single quotes, backslash escapes, inch marks and padding around quotes."""
    end, mark = re.escape(source.separator), source.quote
    padded = rf"(?m)(?:^|(?<={end})) *({mark}(?:[^{mark}]|{mark}{mark})*+{mark}) *(?={end}|$)"
    trimmed = replace(source, data=re.sub(padded.encode(), rb"\1", source.data))
    text = io.StringIO()
    rows = (cells for _, cells in _rows(trimmed, escapechar=escape, strict=True))
    csv.writer(text, delimiter=source.separator, lineterminator="\n").writerows(rows)
    return Source(text.getvalue().encode(), source.separator)
