"""Choose a reader for a file, and put the file's name on whatever the reader has to say."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl
from numpy.typing import NDArray

from nearkin.errors import InputError
from nearkin.io.arff import read_arff
from nearkin.io.delimited import read_delimited
from nearkin.io.folders import IMAGES, read_folder, read_image
from nearkin.io.gaps import TEXT_GAPS
from nearkin.io.objects import read_json
from nearkin.io.options import Options
from nearkin.io.text import NOT_SUPPORTED, plain_text, unpacked
from nearkin.io.vectors import IDX_MAGIC, VECS, read_idx, read_npy, read_vecs
from nearkin.io.workbooks import WORKBOOKS, read_workbook

Rows: TypeAlias = pl.DataFrame | NDArray[Any]

READERS = {".json": read_json, ".jsonl": read_json, ".ndjson": read_json, ".arff": read_arff}
PARQUET = {".parquet", ".pq"}
UNSUPPORTED = {".xml", ".html", ".npz", ".pkl", ".arrow", ".feather", ".zip", ".tar", ".tgz", ".xz", ".bz2", ".zst"}
NOT_TABLES = {
    "JSON: end its name in .json, or pass lines=True": rb'\s*(\{\s*"[^"\n]*"\s*:|\[\s*[\[{])',
    "ARFF: end its name in .arff": rb"(?i)(%.*\n|\s)*@relation\s",
    f"HTML or XML, which is {NOT_SUPPORTED}": rb"(?i)\s*<(\?xml|!doctype|html|table)",
}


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
        return (_read_document if _is_document(Path(path), like) else _read)(Path(path), options, notes)


def options_of(*given: Any, missing: Any = (), text: Any = (), like: Any = None, **others: Any) -> Options:
    return replace(Options(*given, **others), missing=_tuple(missing), text=_tuple(text), texts=_texts(like))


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


def _is_document(path: Path, like: Any) -> bool:
    """Whether this is one more text for a model that was made from a folder of them."""
    names = like.columns if isinstance(like, pl.DataFrame) else getattr(getattr(like, "encoder", None), "inputs", ())
    is_table = path.suffix.lower() in (".csv", ".tsv", ".gz", *READERS, *PARQUET, *WORKBOOKS)
    return set(names) - {"label"} == {"file", "text"} and path.is_file() and not is_table


def _read_document(path: Path, options: Options, notes: list[str]) -> pl.DataFrame:
    lines = _read_lines(path, options, notes)
    return lines if options.lines else pl.DataFrame({"file": path.name, "text": lines["text"].str.join("\n")})


def _texts(like: Any) -> dict[str, Any]:
    if isinstance(like, pl.DataFrame):
        return {
            cells.name.lower(): cells.filter(cells.is_in(TEXT_GAPS)).unique()
            for cells in like
            if cells.dtype == pl.String and cells.count()
        }
    columns = getattr(getattr(like, "encoder", None), "columns", ())
    return {one.name.lower(): getattr(one, "levels", ()) for one in columns if getattr(one, "held", None) == "text"}


def _tuple(words: str | Iterable[str]) -> tuple[str, ...]:
    return (words,) if isinstance(words, str) else tuple(map(str, words))


def _read(path: Path, options: Options, notes: list[str]) -> Rows:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if path.is_file() and path.stat().st_size == 0:
        raise InputError("the file is empty: save or download it again")
    if options.sheet is not None and suffix not in WORKBOOKS:
        raise InputError("only a workbook has sheets: leave out sheet=")
    if options.lines:
        return _read_lines(path, options, notes)
    if path.is_dir():
        return read_folder(path, options, notes)
    if suffix in UNSUPPORTED:
        raise InputError(f"a {suffix} file is {NOT_SUPPORTED}")
    if suffix in (*PARQUET, ".npy", *IMAGES) and path.suffix.lower() == ".gz":
        raise InputError(f"a gzipped {suffix} file is not supported: unpack it first")
    if suffix in PARQUET:
        return read_parquet(path)
    if suffix == ".npy":
        return read_npy(path)
    if suffix in IMAGES:
        return read_image(path)
    return _read_bytes(unpacked(path.read_bytes()), suffix, options, notes)


def _read_bytes(data: bytes, suffix: str, options: Options, notes: list[str]) -> Rows:
    if suffix in WORKBOOKS:
        return read_workbook(data, options, notes)
    if suffix in VECS:
        return read_vecs(data, suffix)
    if IDX_MAGIC.match(data):
        return read_idx(data)
    data = plain_text(data, options.encoding, notes)
    if suffix in READERS:
        return READERS[suffix](data.decode(), options, notes)
    for name, opening in NOT_TABLES.items():
        if re.match(opening, data[:65536]):
            raise InputError(f"this looks like {name}")
    return read_delimited(data, options, notes)


def _read_lines(path: Path, options: Options, notes: list[str]) -> pl.DataFrame:
    if path.is_dir():
        raise InputError("a folder is read with one row a file: leave out lines=, or name one file in it")
    text = plain_text(unpacked(path.read_bytes()), options.encoding, notes).decode()
    lines = text.rstrip("\n").split("\n")[options.skip_lines :]
    if not any(lines):
        raise InputError("there are no lines: " + ("lower skip_lines" if options.skip_lines else "save it again"))
    return pl.DataFrame({"text": lines})


@contextmanager
def as_parquet(*errors: type[BaseException]) -> Iterator[None]:
    errors += (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
    try:
        yield
    except errors as error:
        raise InputError("this is cut short, damaged or not Parquet: save or download it again") from error


def read_parquet(path: Path) -> pl.DataFrame:
    with path.open("rb") as file, as_parquet():  # Polars would take a name as a pattern or a URL
        table = pl.read_parquet(file)
    if table.is_empty():
        raise InputError("the table has no rows: save it again with its data")
    return table
