"""Write a table for people and spreadsheets (CSV, TSV) or for programs (Parquet)."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from nearkin.errors import InputError
from nearkin.io.atomic import replacing
from nearkin.io.layout import distinct_names

SEPARATORS = {".csv": ",", ".tsv": "\t", "": ","}
FORMULA = r"^(?:\s*[-+=@]|[\t\r])"
NUMBER = r"^[-+](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"

being_written: ContextVar[Path | None] = ContextVar("nearkin_output", default=None)  # which no block may be read from


def write_table(table: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write CSV, TSV or Parquet, by the suffix of `path` (CSV if it has none). A failure changes nothing."""
    write_blocks([table], path)


def write_blocks(tables: Iterable[pl.DataFrame], path: str | os.PathLike[str]) -> int:
    """`write_table`, for a table that comes in one or more blocks. Return its count of rows."""
    suffix = Path(path).suffix.lower()
    if suffix not in (*SEPARATORS, ".parquet", ".pq"):
        raise InputError(f"{path}: writing {suffix} is not supported: end the name in .csv, .tsv or .parquet")
    with replacing(path) as temporary, temporary.open("wb") as file, _noted(path):
        return sum(
            _as_delimited(tables, file, SEPARATORS[suffix]) if suffix in SEPARATORS else _as_parquet(tables, file)
        )


@contextmanager
def _noted(path: str | os.PathLike[str]) -> Iterator[None]:
    token = being_written.set(Path(path).resolve())
    try:
        yield
    finally:
        being_written.reset(token)


def _as_delimited(tables: Iterable[pl.DataFrame], file: BinaryIO, separator: str) -> Iterator[int]:
    for number, table in enumerate(tables):
        _inert(table).write_csv(file, separator=separator, include_header=not number)
        yield len(table)


def _as_parquet(tables: Iterable[pl.DataFrame], file: BinaryIO) -> Iterator[int]:
    from pyarrow.parquet import ParquetWriter

    blocks = (table.to_arrow() for table in tables)
    first = next(blocks)
    with ParquetWriter(file, first.schema, compression="zstd") as writer:
        for block in chain([first], blocks):
            writer.write_table(block)
            yield len(block)


def ranked_table(asked: pl.Series, sizes: Any, columns: Iterable[pl.Series]) -> pl.DataFrame:
    """A row for each of the `sizes` results of each thing asked: that thing, the rank from 1, then `columns`."""
    sizes = np.asarray(sizes, np.int64)
    ranks = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes) + 1
    return table_of([asked.gather(np.repeat(np.arange(len(sizes)), sizes)), pl.Series("rank", ranks), *columns])


def table_of(columns: Sequence[pl.Series]) -> pl.DataFrame:
    """A name that recurs is numbered."""
    return pl.DataFrame(dict(zip(distinct_names([column.name for column in columns]), columns, strict=True)))


def csv_text(table: pl.DataFrame, header: bool = True) -> str:
    """The table as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe.

    >>> print(csv_text(pl.DataFrame({"label": ["=1+1", "-1"], "score": [-0.5, 2.0]})), end="")
    label,score
    '=1+1,-0.5
    -1,2.0
    """
    return _inert(table).write_csv(include_header=header)


def _inert(table: pl.DataFrame) -> pl.DataFrame:
    for name, dtype in table.schema.items():
        if dtype.is_nested() or dtype in (pl.Binary, pl.Duration, pl.Object):
            raise InputError(f"column {name!r} holds {dtype}, which CSV cannot: write a .parquet file")
    names = distinct_names(_as_text(pl.Series(table.columns, dtype=pl.String)).to_list())
    columns = (_as_text(cells) if cells.dtype in (pl.String, pl.Categorical, pl.Enum) else cells for cells in table)
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _as_text(cells: pl.Series) -> pl.Series:
    cells = cells.cast(pl.String)
    runs = cells.str.contains(FORMULA) & ~cells.str.contains(NUMBER)
    return pl.select(pl.when(runs).then("'" + cells).otherwise(cells)).to_series()
