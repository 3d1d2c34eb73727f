"""Choose a reader for a file, and put the file's name on whatever the reader has to say."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from nearkin.errors import InputError
from nearkin.io.options import Options
from nearkin.io.suffixes import IMAGES, PARQUET, UNSUPPORTED, WORKBOOKS, suffix_of
from nearkin.io.text import NOT_SUPPORTED, unpacked
from nearkin.io.vectors import IDX_MAGIC, VECS, read_idx, read_npy, read_vecs

if TYPE_CHECKING:
    import polars as pl
    from numpy.typing import NDArray

Rows: TypeAlias = "pl.DataFrame | NDArray[Any]"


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
    sheet: str | int | None = None,
    lines: bool = False,
    like: Any = None,
) -> Rows:
    """Read a table, an image, or a folder of texts or images as a table, or a file of vectors as an array.

    Tables are delimited text, Excel, OpenDocument, JSON, ARFF or Parquet. Vectors are .npy, .fvecs, .ivecs,
    .bvecs or IDX. Each keyword left out is worked out from the file. Guesses that are not obvious go to
    the "nearkin" logger, in one line at level INFO.

    Args:
        separator: One character; " " for runs of spaces, "" for a file of one column.
        header: Whether the first row holds names. Without one, the names are column_1, column_2, ...
        skip_lines: How many lines stand above the table. No other row is then left out as a title or footer.
        encoding: The name of a Python codec.
        quote: The quotation mark around cells, or "" if quotation marks are ordinary text.
        decimal: The decimal mark, "." or ",".
        date_order: "dmy" or "mdy".
        missing: Further spellings of a gap, in any column.
        text: Columns to keep as text, in which only an empty cell is a gap.
        sheet: A workbook's sheet, by name or by position from 1.
        lines: Read a text file as one column, `text`, with a row for each line.
        like: A model, an index or a table. Columns that held text there are text here, whatever they look like.
    """
    given = separator, header, skip_lines, encoding, quote, decimal, date_order
    options = options_of(*given, missing=missing, text=text, sheet=sheet, lines=lines, like=like)
    with naming(path), noting(path) as notes:
        is_document = like is not None and _tables().is_document(Path(path), like)
        rows: Rows = (_tables().read_document if is_document else _read)(Path(path), options, notes)
    return rows


def options_of(*given: Any, missing: Any = (), text: Any = (), like: Any = None, **others: Any) -> Options:
    texts = {} if like is None else _tables().texts_in(like)
    return replace(Options(*given, **others), missing=_tuple(missing), text=_tuple(text), texts=texts)


@contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path}: there is no such file: check the name and the folder") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}): check the path") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error.__cause__


@contextmanager
def noting(path: str | os.PathLike[str]) -> Iterator[list[str]]:
    notes: list[str] = []
    yield notes
    if notes:
        logging.getLogger("nearkin").info("%s: %s", path, "; ".join(dict.fromkeys(notes)))


def _tuple(words: str | Iterable[str]) -> tuple[str, ...]:
    return (words,) if isinstance(words, str) else tuple(map(str, words))


def _read(path: Path, options: Options, notes: list[str]) -> Any:
    suffix = suffix_of(path)
    if path.is_file() and path.stat().st_size == 0:
        raise InputError("the file is empty: save or download it again")
    if options.sheet is not None and (suffix not in WORKBOOKS or path.is_dir()):
        raise InputError("only a workbook has sheets: leave out sheet=")
    if options.lines or path.is_dir():
        return _tables().read_path(path, options, notes)
    if suffix in UNSUPPORTED:
        raise InputError(f"a {suffix} file is {NOT_SUPPORTED}")
    if suffix in (*PARQUET, ".npy", *IMAGES):
        if path.suffix.lower() == ".gz":
            raise InputError(f"a gzipped {suffix} file is not supported: unpack it first")
        return read_npy(path) if suffix == ".npy" else _tables().read_path(path, options, notes)
    data = unpacked(path.read_bytes())
    if suffix in VECS:
        return read_vecs(data, suffix)
    is_idx = suffix not in WORKBOOKS and IDX_MAGIC.match(data)
    return read_idx(data) if is_idx else _tables().read_bytes(data, suffix, options, notes)


def _tables() -> Any:
    """Vectors need no Polars, which takes longer to load than most of them do to read."""
    return import_module("nearkin.io.tables")
