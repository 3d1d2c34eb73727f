"""Rows in a file or a folder of files."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nearkin.data import Data
from nearkin.data.collection import Part, stacked
from nearkin.data.files import Streamed, read_ahead
from nearkin.data.progress import task
from nearkin.errors import InputError
from nearkin.io.reading import naming, noting, options_of
from nearkin.io.scans.finding import files_in
from nearkin.io.scans.formats import Pieces, pieces_of
from nearkin.io.scans.scan import BLOCKS_IN_MEMORY, HEAD_ROWS, Scan, check_distinct, evenly, part_of
from nearkin.io.writing import being_written, write_blocks
from nearkin.names import column_named


@dataclass(frozen=True)
class Results:
    """A table that is worked out block by block, each time that it is written, collected or looped over."""

    blocks: Data[pl.DataFrame]

    def __repr__(self) -> str:
        return "Results(not worked out yet: call write(path) or collect())"

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return iter(self.blocks)

    def collect(self) -> pl.DataFrame:
        """As one Polars table."""
        return pl.concat(self)

    def write(self, path: str | os.PathLike[str]) -> None:
        """To a .parquet, .csv or .tsv file, which appears only once it is whole."""
        write_blocks(self, path)


@dataclass(frozen=True, eq=False, repr=False)
class FileScan(Scan):
    path: Path
    pieces: Pieces
    stamp: int  # of the files' names, sizes and times
    reading: dict[str, Any]
    memory: int
    ids: str | None = None
    unused: tuple[str, ...] = ()

    @staticmethod
    def of(path: Path, memory: int, like: Any = None, **reading: Any) -> FileScan:
        options, path = options_of(like=like, **reading), path.absolute()
        with naming(path):
            files = files_in(path)
            stamp = _stamp(path, files)
        with noting(path) as notes:
            pieces = pieces_of(path, files, options, max(memory // BLOCKS_IN_MEMORY // 8, 1), notes)
        return FileScan(path, pieces, stamp, reading, memory)

    def __len__(self) -> int:
        return sum(self.pieces.counts)

    @cached_property
    def first_rows(self) -> Any:
        return next(filter(len, self.pieces.read(HEAD_ROWS)))[:HEAD_ROWS]

    @cached_property
    def head(self) -> Part:
        return part_of(self.first_rows, np.arange(len(self.first_rows)), self.ids, self.unused)

    def whole(self) -> Part:
        self._check_unchanged()
        return super().whole()

    def parts(self, row_bytes: int = 0) -> Data[Part]:
        def opened() -> Iterator[Part]:
            self._check_unchanged()
            start = 0
            with task("Passing over the rows", -(-len(self) // self.block_rows)) as advance:
                for rows in read_ahead(evenly(self.pieces.read(self.block_rows), self.block_bytes, row_bytes)):
                    yield part_of(rows, np.arange(start, start + len(rows)), self.ids, self.unused)
                    start += len(rows)
                    advance()
            self._check_unchanged()

        return Streamed(opened)

    def with_ids(self, column: str) -> FileScan:
        if self.ids is not None and column_named([self.ids, *self.columns], column) == self.ids:
            return self
        if not self.columns:
            raise InputError(f"An array has no column {column!r}; its rows are numbered from 0.")
        named = replace(self, ids=column_named(self.columns, column))
        named._check_ids()
        return named

    def watched(self) -> FileScan:
        return self

    def reference(self) -> dict[str, Any]:
        digest = self._digest()
        self._check_unchanged()
        facts = {
            "path": str(self.path),
            "ids": self.ids,
            "memory": self.memory,
            "reading": self.reading,
            "unused": self.unused,
        }
        return facts | {"engine": "files", "stamp": self.stamp, "digest": digest}

    def is_like(self, reference: dict[str, Any]) -> bool:
        """A copy has other times, so only its bytes can tell."""
        return self.stamp == reference["stamp"] or self._digest() == reference["digest"]  # type: ignore[no-any-return]

    def tabulated(self, blocks: Data[pl.DataFrame], example: pl.DataFrame) -> Results:
        return Results(blocks.map(lambda block: block.cast(example.schema)))

    def write(self, path: str | os.PathLike[str]) -> None:
        """Copy a table to one .parquet, .csv or .tsv file."""
        if not self.columns:
            raise InputError("An array is not a table; copy its files as they are.")
        write_blocks(self.ignoring(self.columns).parts().map(lambda part: part.table), path)

    def _check_unchanged(self) -> None:
        if (output := being_written.get()) and output.is_relative_to(self.path.resolve()):
            raise InputError(f"{output} is, or is among, the files that are being read; write somewhere else.")
        with naming(self.path):
            if _stamp(self.path, files_in(self.path)) != self.stamp:
                raise InputError("the data has changed since it was scanned: scan it, and make the model, again")

    def _digest(self) -> int:
        digest = 0
        with naming(self.path):
            for path in files_in(self.path):
                folders = path.relative_to(self.path).parts[:-1]  # their names may hold a column's cells
                digest = zlib.crc32(os.fsencode("/".join(folders)), digest)
                with path.open("rb") as file:
                    while piece := file.read(2**22):
                        digest = zlib.crc32(piece, digest)
        return digest

    def _check_ids(self) -> None:
        """Ids that rise take one pass. Others are dealt by hash into shares that fit in memory, and a pass each."""
        assert self.ids is not None
        alone = replace(self, pieces=self.pieces.only(self.ids), unused=tuple(self.columns))
        blocks = alone.parts().map(lambda part: part.ids)
        last, rise, size = list[pl.Series](), True, 0
        for ids in blocks:
            run = stacked([*last, ids])
            last, rise = [ids[-1:]], rise and (run[1:] > run[:-1]).all()
            size += ids.estimated_size() + 8 * len(ids)
        shares = 0 if rise else size // self.block_bytes // 2 + 1
        for share in range(shares):
            check_distinct(stacked([ids.filter(ids.hash() % shares == share) for ids in blocks]))


def _stamp(path: Path, files: list[Path]) -> int:
    facts = [(str(file.relative_to(path)), (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
    return zlib.crc32(ascii(facts).encode())
