"""Choose a reader for a file or a folder that holds a table."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from nearkin.errors import InputError
from nearkin.io.arff import read_arff
from nearkin.io.delimited import read_delimited
from nearkin.io.folders import read_folder, read_image
from nearkin.io.gaps import TEXT_GAPS
from nearkin.io.objects import read_json
from nearkin.io.options import Options
from nearkin.io.suffixes import IMAGES, PARQUET, WORKBOOKS, suffix_of
from nearkin.io.text import NOT_SUPPORTED, plain_text, unpacked
from nearkin.io.workbooks import read_workbook

READERS = {".json": read_json, ".jsonl": read_json, ".ndjson": read_json, ".arff": read_arff}
NOT_TABLES = {
    "JSON: end its name in .json, or pass lines=True": rb'\s*(\{\s*"[^"\n]*"\s*:|\[\s*[\[{])',
    "ARFF: end its name in .arff": rb"(?i)(%.*\n|\s)*@relation\s",
    f"HTML or XML, which is {NOT_SUPPORTED}": rb"(?i)\s*<(\?xml|!doctype|html|table)",
}


def read_path(path: Path, options: Options, notes: list[str]) -> pl.DataFrame:
    """Lines, a folder, Parquet or an image: all that is not read from its bytes."""
    if options.lines:
        return _read_lines(path, options, notes)
    if path.is_dir():
        return read_folder(path, options, notes)
    return read_image(path) if suffix_of(path) in IMAGES else _read_parquet(path)


def read_bytes(data: bytes, suffix: str, options: Options, notes: list[str]) -> pl.DataFrame:
    if suffix in WORKBOOKS:
        return read_workbook(data, options, notes)
    data = plain_text(data, options.encoding, notes)
    if suffix in READERS:
        return READERS[suffix](data.decode(), options, notes)
    for name, opening in NOT_TABLES.items():
        if re.match(opening, data[:65536]):
            raise InputError(f"this looks like {name}")
    return read_delimited(data, options, notes)


def is_document(path: Path, like: Any) -> bool:
    """Whether this is one more text for a model that was made from a folder of them."""
    names = like.columns if isinstance(like, pl.DataFrame) else getattr(getattr(like, "encoder", None), "inputs", ())
    is_table = path.suffix.lower() in (".csv", ".tsv", ".gz", *READERS, *PARQUET, *WORKBOOKS)
    return set(names) - {"label"} == {"file", "text"} and path.is_file() and not is_table


def read_document(path: Path, options: Options, notes: list[str]) -> pl.DataFrame:
    lines = _read_lines(path, options, notes)
    return lines if options.lines else pl.DataFrame({"file": path.name, "text": lines["text"].str.join("\n")})


def texts_in(like: Any) -> dict[str, Any]:
    """For `Options.texts`."""
    if isinstance(like, pl.DataFrame):
        return {
            cells.name.lower(): cells.filter(cells.is_in(TEXT_GAPS)).unique()
            for cells in like
            if cells.dtype == pl.String and cells.count()
        }
    columns = getattr(getattr(like, "encoder", None), "columns", ())
    return {one.name.lower(): getattr(one, "levels", ()) for one in columns if getattr(one, "held", None) == "text"}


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


def _read_parquet(path: Path) -> pl.DataFrame:
    with path.open("rb") as file, as_parquet():  # Polars would take a name as a pattern or a URL
        table = pl.read_parquet(file)
    if table.is_empty():
        raise InputError("the table has no rows: save it again with its data")
    return table
