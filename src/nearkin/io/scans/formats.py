"""Find the files of a scan, and read them a piece at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import unquote

import numpy as np
import polars as pl

from nearkin.data import spans
from nearkin.errors import InputError
from nearkin.io.long_text import LongText, surveyed
from nearkin.io.options import Options
from nearkin.io.reading import naming
from nearkin.io.scans.finding import format_of
from nearkin.io.tables import as_parquet
from nearkin.io.vectors import mapped_npy
from nearkin.names import listed

NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class Pieces(Protocol):
    @property
    def counts(self) -> Sequence[int]:
        """Each file's rows."""

    def read(self, rows: int) -> Iterator[Any]:
        """Every row in order, as tables or matrices. `rows` is how many would make a block."""

    def only(self, column: str) -> "Pieces":
        """The same, or with this column alone if that is quicker."""


def pieces_of(path: Path, files: Sequence[Path], options: Options, text_bytes: int, notes: list[str]) -> Pieces:
    kinds = {format_of(one): one for one in reversed(files)}
    if len(kinds) != 1 or None in kinds:
        found = f"it has {listed([one.name for one in kinds.values()])}" if kinds else "it has no files"
        raise InputError(f"{path}: {found}: a scan takes Parquet, CSV or .npy files, all of one kind")
    pieces: Pieces
    if "CSV" in kinds:
        pieces = _Text(surveyed(files, options, text_bytes, notes))
    else:
        pieces = _Parquet.of(files) if "Parquet" in kinds else _Arrays.of(files)
    if not sum(pieces.counts):
        raise InputError(f"{path}: there are no rows: save it again with its data")
    cells = folder_cells(path, files)
    return pieces if cells.is_empty() or ".npy" in kinds else _InFolders(pieces, cells)


@dataclass(frozen=True)
class _InFolders:
    """Tables in folders named like year=2024, which give all their rows a cell."""

    inner: Pieces
    cells: pl.DataFrame  # a row for each file

    @property
    def counts(self) -> Sequence[int]:
        return self.inner.counts

    def read(self, rows: int) -> Iterator[pl.DataFrame]:
        ends, start = np.cumsum(self.counts), 0
        for table in self.inner.read(rows):
            files = np.searchsorted(ends, np.arange(start, start := start + len(table)), "right")
            yield table.hstack([column[files] for column in self.cells if column.name not in table])

    def only(self, column: str) -> Pieces:
        return self if column in self.cells else self.inner.only(column)


@dataclass(frozen=True)
class _Text:
    text: LongText

    @property
    def counts(self) -> Sequence[int]:
        return [file.count for file in self.text.files]

    def read(self, rows: int) -> Iterator[pl.DataFrame]:
        return self.text.blocks()

    def only(self, column: str) -> "_Text":
        return self


@dataclass(frozen=True)
class _Arrays:
    files: Sequence[Path]
    counts: Sequence[int]
    dtype: Any

    @staticmethod
    def of(files: Sequence[Path]) -> "_Arrays":
        facts = [(array.shape, array.dtype) for array in map(_matrix, files)]
        for file, (shape, _) in zip(files, facts, strict=True):
            if shape[1] != (width := facts[0][0][1]):
                raise InputError(f"{file} has {shape[1]:,} columns, but {files[0]} has {width:,}: make them alike")
        return _Arrays(files, [shape[0] for shape, _ in facts], np.result_type(*{dtype for _, dtype in facts}))

    def read(self, rows: int) -> Iterator[Any]:
        """A file is mapped anew for each block, or all that had been read would count as this process's memory."""
        for file in self.files:
            for span in spans(len(_matrix(file)), rows):
                yield np.array(_matrix(file)[span], self.dtype, order="C")

    def only(self, column: str) -> "_Arrays":
        return self


def _matrix(file: Path) -> Any:
    with naming(file):
        array = mapped_npy(file)
        if array.ndim not in (1, 2) or array.dtype.kind not in "biuf" or array.shape[1:] == (0,):
            raise InputError(f"it holds {array.dtype} values in shape {array.shape}: give numbers, one vector a row")
    return array[:, None] if array.ndim == 1 else array


@dataclass(frozen=True)
class _Parquet:
    files: Sequence[Path]
    counts: Sequence[int]
    schema: dict[str, Any]

    @staticmethod
    def of(files: Sequence[Path]) -> "_Parquet":
        empties, counts = [], []
        for file in files:
            with naming(file), as_parquet():
                empties.append(pl.DataFrame(schema=_lazy(file).collect_schema()))
                counts.append(_lazy(file).select(pl.len()).collect().item())
            _check_alike(files[0], empties[0].schema, file, empties[-1].schema)
        schema = pl.concat([one.select(empties[0].columns) for one in empties], how="vertical_relaxed").schema
        return _Parquet(files, counts, dict(schema))

    def read(self, rows: int) -> Iterator[pl.DataFrame]:
        schema = pl.Schema(self.schema)
        for file, count in zip(self.files, self.counts, strict=True):
            with naming(file):
                for table in self._tables(file, list(schema), count, rows):
                    yield table if table.schema == schema else table[list(schema)].cast(schema)

    def only(self, column: str) -> "_Parquet":
        return replace(self, schema={column: self.schema[column]})

    def _tables(self, file: Path, names: list[str], count: int, rows: int) -> Iterator[pl.DataFrame]:
        """Polars holds a whole row group of lists at once, and Arrow a page of every column: each is spared that."""
        import pyarrow as pa
        from pyarrow.parquet import ParquetFile

        with as_parquet(pa.ArrowException):
            if not any(self.schema[name].is_nested() for name in names):
                chosen = _lazy(file).select(pl.selectors.by_name(names))
                yield from (chosen[span].collect() for span in spans(count, rows))
                return
            with pa.OSFile(str(file)) as source:
                reader = ParquetFile(source, buffer_size=2**16, pre_buffer=False)
                yield from map(pl.DataFrame, reader.iter_batches(max(rows // 16, 16), columns=names, use_threads=False))


def _lazy(file: Path) -> pl.LazyFrame:
    return pl.scan_parquet(file.absolute(), glob=False, hive_partitioning=False)


def _check_alike(first: Path, ours: pl.Schema, file: Path, theirs: pl.Schema) -> None:
    for name in ours | theirs:
        if name not in ours or name not in theirs:
            has, lacks = (first, file) if name in ours else (file, first)
            raise InputError(f"{has} has a column {name!r}, and {lacks} has none: give every file the same columns")
        if pl.Null not in (ours[name], theirs[name]) and _family(ours[name]) != _family(theirs[name]):
            raise InputError(
                f"Column {name!r} holds {ours[name]} in {first}, but {theirs[name]} in {file}: give it one type"
            )


def _family(dtype: Any) -> Any:
    if isinstance(dtype, pl.List | pl.Array):
        return getattr(dtype, "size", None), _family(dtype.inner)
    return "number" if dtype.is_numeric() else dtype


def folder_cells(path: Path, files: Sequence[Path]) -> pl.DataFrame:
    pairs = ([part.partition("=") for part in file.relative_to(path).parts[:-1]] for file in files)
    rows = [
        {name: None if cell == NO_VALUE else unquote(cell) for name, is_pair, cell in own if is_pair} for own in pairs
    ]
    table = pl.DataFrame(rows, infer_schema_length=None) if any(rows) else pl.DataFrame()
    texts = (column.cast(pl.String) for column in table)
    return pl.DataFrame(
        [one.cast(pl.Int64) if one.str.contains(r"^-?(0|[1-9][0-9]{0,17})$").all() else one for one in texts]
    )
