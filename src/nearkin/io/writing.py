"""Write a table for people and spreadsheets (CSV, TSV) or for programs (Parquet)."""

import os
from pathlib import Path

import polars as pl

from nearkin.errors import InputError
from nearkin.io.atomic import replacing
from nearkin.io.layout import distinct_names

SEPARATORS = {".csv": ",", ".tsv": "\t", "": ","}
FORMULA = r"^(?:\s*[-+=@]|[\t\r])"
NUMBER = r"^[-+](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"


def write_table(table: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write CSV, TSV or Parquet, by the suffix of `path` (CSV if it has none). A failure changes nothing."""
    suffix = Path(path).suffix.lower()
    if suffix not in (*SEPARATORS, ".parquet", ".pq"):
        raise InputError(f"{path}: writing {suffix} is not supported: end the name in .csv, .tsv or .parquet")
    with replacing(path) as temporary, temporary.open("wb") as file:
        if suffix in SEPARATORS:
            _inert(table).write_csv(file, separator=SEPARATORS[suffix])
        else:
            table.write_parquet(file)


def csv_text(table: pl.DataFrame) -> str:
    """The table as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe.

    >>> print(csv_text(pl.DataFrame({"label": ["=1+1", "-1"], "score": [-0.5, 2.0]})), end="")
    label,score
    '=1+1,-0.5
    -1,2.0
    """
    return _inert(table).write_csv()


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
