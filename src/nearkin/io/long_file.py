"""One text table that is too long to hold: its form, where its blocks end, and what its columns hold."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

from nearkin.errors import InputError
from nearkin.io import cutting, delimited, text
from nearkin.io.delimited import Study, Types
from nearkin.io.dialect import (
    QUOTES_ARE_TEXT,
    SAMPLE_LINES,
    Dialect,
    Record,
    Source,
    StrayQuoteError,
    as_written,
    dialect_of,
    is_regular,
    requoted,
)
from nearkin.io.footnotes import MOST_LINES, without_footnotes
from nearkin.io.layout import Layout
from nearkin.io.options import Options
from nearkin.io.reading import naming
from nearkin.io.tables import NOT_TABLES
from nearkin.io.tallies import Tally

PIECE = 2**20  # bytes read at a time, so that only the block itself is large
CHANGED = "the file has changed since it was scanned: scan it again"


class Block(NamedTuple):
    size: int  # in bytes of plain text
    line: int  # on which it starts
    irregular: bool  # whether its quotes need rewriting
    end: int | None = None  # where the footnotes start, after rewriting
    rows: int = 0


@dataclass(frozen=True)
class LongFile:
    path: Path
    stamp: tuple[int, int]
    encoding: str
    dialect: Dialect
    layout: Layout  # with its cells blanked
    positions: dict[str, int]
    cuts: tuple[Block, ...]

    @property
    def count(self) -> int:
        return sum(block.rows for block in self.cuts)

    def sources(self) -> Iterator[Source]:
        if _stamp(self.path) != self.stamp:
            raise InputError(CHANGED)
        pieces = text.plain_pieces(self.path, self.encoding, min(PIECE, self.cuts[0].size), checked=True)
        chunks = cutting.in_sizes(cutting.below(pieces, self.cuts[0].line - 1), (block.size for block in self.cuts))
        for block, chunk in zip(self.cuts, chunks, strict=True):
            source = _source(chunk, self.dialect, block.line)
            source = requoted(source, self.dialect) if block.irregular else source
            yield replace(source, data=source.data[: block.end])

    def tables(self, numbers: dict[str, pl.DataType]) -> Iterator[pl.DataFrame]:
        """The named columns of each block that has rows: as text, but for `numbers` where Polars can parse them."""
        types: Types = [pl.String()] * self.layout.reach
        for name, dtype in numbers.items():
            types[self.positions[name]] = dtype
        with naming(self.path):
            for block, source in zip(self.cuts, self.sources(), strict=True):
                if block.rows:
                    table, _, _ = delimited.without_blanks(delimited.cells_of(source, self.layout, [types]))
                    if len(table) < block.rows:
                        raise InputError(CHANGED)
                    yield _named(table.head(block.rows), self.positions)

    def shortened(self) -> "LongFile":
        """The file without its last row."""
        *above, last = self.cuts
        return replace(self, cuts=(*above, last._replace(rows=last.rows - 1)))


class Survey(NamedTuple):
    file: LongFile
    tallies: dict[str, Tally]  # of all rows but `total`
    total: pl.DataFrame | None  # the last row, if it is labelled as a total


class _RethinkError(Exception):
    """A late block shows that the earlier ones were misread. The argument holds what to do differently."""


def survey_of(path: Path, options: Options, block_bytes: int, notes: list[str]) -> Survey:
    """Go through a file once, and start again whenever a late block overturns a guess."""
    guessed: list[str] = []
    opening = next(text.unpacked_pieces(path, block_bytes))
    if not opening:
        raise InputError("the file is empty: save or download it again")
    encoding = options.encoding or text.encoding_of(opening, guessed, whole=len(opening) < text.OPENING)
    if not options.encoding and encoding == "ascii":
        encoding = "utf-8"  # its likeliest sequel
    ways: dict[str, bool] = {}
    while True:
        found: list[str] = []
        try:
            survey = _survey(path, encoding, options, block_bytes, found, **ways)
        except text.EncodingError as error:
            if options.encoding or encoding != "utf-8":
                raise
            if (encoding := text.encoding_of(error.nearby, guessed)).startswith("utf"):
                raise
        except StrayQuoteError:
            options = replace(options, quote="")
            guessed.append(QUOTES_ARE_TEXT)
        except _RethinkError as error:
            ways[error.args[0]] = True
        else:
            notes += guessed + found
            return survey


def _survey(
    path: Path,
    encoding: str,
    options: Options,
    size: int,
    notes: list[str],
    escaped: bool = False,
    as_text: bool = False,
) -> Survey:
    stamp, head = _stamp(path), _head(path, encoding, options, notes)
    layout = head.layout
    types: Types = [pl.String()] * layout.reach if as_text else delimited.plain_types(layout, options)
    floats = [position for position, dtype in enumerate(types) if dtype == pl.Float64]
    tallies, filled = [Tally()] * layout.reach, set[int]()
    cuts: list[Block] = []
    last = total = None
    blanks = trailing = 0
    any_zeros = any_text = False
    pieces = text.plain_pieces(path, encoding, min(PIECE, size))
    for block, source in _sources(pieces, head, options, size, escaped, notes):
        zeros = any(dtype.is_numeric() for dtype in types) and delimited.has_leading_zeros(source)
        table = delimited.cells_of(source, layout, [types, delimited.without_integers(types)][zeros:])
        any_zeros, any_text = any_zeros or zeros, any_text or any(table.dtypes[i] == pl.String for i in floats[:1])
        if any_zeros and any_text:  # 007 among decimals is 7 only if all the file's decimals are plain
            raise _RethinkError("as_text")
        table, above, under = delimited.without_blanks(table)
        cuts.append(block._replace(rows=len(table)))
        if table.is_empty():
            trailing += under
            continue
        blanks, trailing = blanks + trailing + above, under
        filled |= {position for position, cells in enumerate(table) if cells.count()}
        if total is not None:
            tallies = _tallied(tallies, total, options)
        last, first = table.tail(1), min(delimited.named_columns(filled, layout).values())
        total = last if options.skip_lines is None and delimited.is_total(last.item(0, first)) else None
        tallies = _tallied(tallies, table if total is None else table.head(-1), options)
    if last is None:
        raise InputError("every cell is empty: save it again with its data")
    while not cuts[-1].rows:
        cuts.pop()
    positions = delimited.named_columns(filled, layout)
    delimited.note_blanks(blanks, notes)
    if total is None:
        delimited.note_last_row(_named(last, positions), notes)
    file = LongFile(path, stamp, encoding, head.dialect, _blanked(layout), positions, tuple(cuts))
    named = {name: tallies[position] for name, position in positions.items()}
    return Survey(file, named, None if total is None else _named(total, positions))


def _head(path: Path, encoding: str, options: Options, notes: list[str]) -> Study:
    """Study as many rows as `read` does, and enough more to be sure that none of them is a footnote."""
    skipped = options.skip_lines or 0
    opening = next(text.plain_pieces(path, encoding, text.OPENING))
    for name, pattern in NOT_TABLES.items():
        if re.match(pattern, opening):
            raise InputError(f"this looks like {name}")

    def opened(dialect: Dialect, wanted: int) -> tuple[bytes, bool]:
        pieces = cutting.below(text.plain_pieces(path, encoding, text.OPENING), skipped)
        chunks = []
        for chunk in cutting.in_records(pieces, dialect, text.OPENING, skipped + 1):
            chunks.append(chunk)
            if not (wanted := wanted - len(list(islice(as_written(chunk, dialect).records(), wanted)))):
                break
        data = b"".join(chunks)
        return delimited.below_skipped(b"\n" * skipped + data if data else data, options), wanted > 0

    lines, _ = opened(Dialect("\x1f", "", None, False), SAMPLE_LINES)
    dialect = dialect_of(lines, options)
    data, whole = opened(dialect, delimited.SAMPLE_ROWS + MOST_LINES)
    return delimited.study(data, dialect, options, notes, whole)


def _sources(
    pieces: Iterable[bytes], head: Study, options: Options, size: int, escaped: bool, notes: list[str]
) -> Iterator[tuple[Block, Source]]:
    """The body of the table in blocks, with regular quotes and no footnotes."""
    dialect, line = head.dialect, head.layout.body[0].line
    for chunk, lines, is_last in _with_long_tail(
        cutting.in_records(cutting.below(pieces, line - 1), dialect, size, line)
    ):
        source = _source(chunk, dialect, line)
        block = Block(len(chunk), line, escaped or not is_regular(source))
        if block.irregular and dialect.escape and not escaped:  # a backslash escapes in every block or in none
            raise _RethinkError("escaped")
        source = requoted(source, dialect) if block.irregular else source
        if is_last and options.skip_lines is None:
            source = without_footnotes(source, head.sample, notes)
            block = block._replace(end=len(source.data))
        yield block, source
        line += lines


def _with_long_tail(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, int, bool]]:
    """Each chunk, its lines, and whether it is the last, which is given every line that could be a footnote."""
    held, lines = deque[bytes](), deque[int]()
    for chunk in chunks:
        held.append(chunk)
        lines.append(chunk.count(b"\n"))
        while sum(lines) - lines[0] > MOST_LINES:
            yield held.popleft(), lines.popleft(), False
    yield b"".join(held), sum(lines), True


def _source(chunk: bytes, dialect: Dialect, line: int) -> Source:
    # After a line end, a first cell such as x^2 cannot pass with Polars for the mark of compressed data.
    return as_written(b"\n" + chunk, dialect, line - 1)


def _tallied(tallies: list[Tally], table: pl.DataFrame, options: Options) -> list[Tally]:
    return [tally.merge(Tally.of(cells, options)) for tally, cells in zip(tallies, table, strict=True)]


def _named(table: pl.DataFrame, positions: dict[str, int]) -> pl.DataFrame:
    return pl.DataFrame({name: table.to_series(position) for name, position in positions.items()})


def _blanked(layout: Layout) -> Layout:
    """A layout of the same width, reach and lines that holds no data."""
    line = layout.body[0].line
    return Layout(layout.header, [Record(line, [""] * width) for width in (layout.width, layout.width, layout.reach)])


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
