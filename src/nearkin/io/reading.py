"""Choose a reader for a file, and put the file's name on whatever the reader has to say."""

import logging
import os
import tokenize
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.errors import InputError
from nearkin.io.delimited import read_delimited
from nearkin.io.options import Options
from nearkin.io.text import NOT_SUPPORTED

Rows: TypeAlias = pl.DataFrame | NDArray[Any]


def read(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    header: bool | None = None,
    skip_lines: int | None = None,
    encoding: str | None = None,
    quote: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    missing: str | Iterable[str] = (),
    text: str | Iterable[str] = (),
) -> Rows:
    """Read a text table or a Parquet file as a table, or a .npy file as an array.

    The keywords apply to text tables, and each one left out is worked out from the file. Guesses that are
    not obvious go to the "nearkin" logger, in one line at level INFO.

    Args:
        separator: One character; " " for runs of spaces, "" for a file of one column.
        header: Whether the first row holds names. Without one, the names are column_1, column_2, ...
        skip_lines: How many lines stand above the table. No other row is then left out as a title or total.
        encoding: The name of a Python codec.
        quote: The quotation mark around cells, or "" if quotation marks are ordinary text.
        decimal: The decimal mark, "." or ",".
        date_order: "dmy" or "mdy".
        missing: Further spellings of a gap, in any column.
        text: Columns to keep as text, in which only an empty cell is a gap.
    """
    options = Options(
        separator, header, skip_lines, encoding, quote, decimal, date_order, _tuple(missing), _tuple(text)
    )
    notes: list[str] = []
    try:
        rows = _read(Path(path), options, notes)
    except FileNotFoundError as error:
        raise InputError(f"{path}: there is no such file: check the name and the folder") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}): check the path") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error.__cause__
    if notes:
        logging.getLogger("nearkin").info("%s: %s", path, "; ".join(dict.fromkeys(notes)))
    return rows


def _tuple(words: str | Iterable[str]) -> tuple[str, ...]:
    return (words,) if isinstance(words, str) else tuple(map(str, words))


def _read(path: Path, options: Options, notes: list[str]) -> Rows:
    if path.is_dir():
        raise InputError("reading a folder is not supported: name one file in it")
    if path.is_file() and path.stat().st_size == 0:
        raise InputError("the file is empty: save or download it again")
    suffix = path.suffix.lower()
    if suffix in READERS:
        return READERS[suffix](path)
    inner = Path(path.name.lower().removesuffix(".gz")).suffix
    if inner in READERS:
        raise InputError(f"a gzipped {inner} file is not supported: unpack it first")
    if inner in UNSUPPORTED:
        raise InputError(f"a {inner} file is {NOT_SUPPORTED}")
    return read_delimited(path.read_bytes(), options, notes)


def read_parquet(path: Path) -> pl.DataFrame:
    with path.open("rb") as file:  # Polars would take a name as a pattern or a URL
        try:
            table = pl.read_parquet(file)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise InputError("this is cut short, damaged or not Parquet: save or download it again") from error
    if table.is_empty():
        raise InputError("the table has no rows: save it again with its data")
    return table


def read_npy(path: Path) -> NDArray[Any]:
    with path.open("rb") as file:
        try:
            return np.lib.format.read_array(file, allow_pickle=False)
        except (ValueError, EOFError, SyntaxError, tokenize.TokenError) as error:
            if "allow_pickle" in str(error):
                raise InputError("the array holds pickled objects: save an array of numbers") from error
            raise InputError("this is cut short, damaged or not .npy: save or download it again") from error


# A file with any other suffix is taken as a text table.
READERS: dict[str, Callable[[Path], Rows]] = {
    ".parquet": read_parquet,
    ".pq": read_parquet,
    ".npy": read_npy,
}
UNSUPPORTED = {
    *(".xlsx", ".xlsm", ".xls", ".ods"),
    *(".json", ".jsonl", ".ndjson", ".arff", ".xml", ".html"),
    *(".fvecs", ".ivecs", ".bvecs", ".idx", ".npz", ".pkl", ".arrow", ".feather"),
    *(".zip", ".tar", ".tgz", ".xz", ".bz2", ".zst"),
}
