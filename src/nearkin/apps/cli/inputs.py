"""The files and columns that options name."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nearkin as nk
from nearkin.errors import InputError, one_of

_READ_KEYS = (
    "separator",
    "header",
    "skip_lines",
    "encoding",
    "quote",
    "decimal",
    "date_order",
    "missing",
    "text",
    "sheet",
    "lines",
)


def read(path: Path, settings: Sequence[str] | None, like: Any = None) -> Any:
    keywords = reading_keywords(settings)
    with naming_keys():
        return nk.read(path, like=like, **keywords)


def reading_keywords(settings: Sequence[str] | None) -> dict[str, Any]:
    keywords: dict[str, Any] = {}
    for key, _, value in (setting.partition("=") for setting in settings or ()):
        if one_of("--read", key, _READ_KEYS) in ("missing", "text"):
            keywords.setdefault(key, []).append(value)
        elif key in ("header", "lines"):
            keywords[key] = one_of(key, value.lower(), ("true", "false")) == "true"
        elif key == "skip_lines" and not value.isdecimal():
            raise InputError(f"skip_lines is {value!r}; give a number of lines.")
        else:
            keywords[key] = int(value) if key == "skip_lines" else value.replace("\\t", "\t")
    return keywords


@contextmanager
def naming_keys() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        names_a_key = any(f"{key}=" in str(error) for key in _READ_KEYS)
        raise InputError(f"{error} (as --read KEY=VALUE)" if names_a_key else str(error)) from None


@contextmanager
def about(*paths: Path | None) -> Iterator[None]:
    """Put the files' names on an error in what was read from them."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{' and '.join(str(path) for path in paths if path)}: {error}") from None


@contextmanager
def only_saving() -> Iterator[None]:
    """What is built inside will not be searched, so it is not made ready for that."""
    from nearkin.search.searcher import prepares

    token = prepares.set(False)
    try:
        yield
    finally:
        prepares.reset(token)


def column(data: Any, wanted: str) -> str:
    """A column by its name, else by `first`, `last` or its position from 1."""
    from nearkin.names import column_named, find_column

    names = column_names(data)
    place = {"first": "1", "last": str(len(names))}.get(wanted.lower(), wanted)
    if find_column(names, wanted) is None and place.isdecimal() and 1 <= int(place) <= len(names):
        return names[int(place) - 1]
    return column_named(names, wanted)


def columns(data: Any, options: Sequence[str] | None) -> list[str]:
    """The columns named by an option that may be repeated, or hold several with commas between."""
    names = column_names(data) if options else []
    return [
        column(data, one) for option in options or () for one in ([option] if option in names else option.split(","))
    ]


def column_names(data: Any) -> list[str]:
    from nearkin.features.tables import is_table
    from nearkin.features.vectors import as_matrix
    from nearkin.names import numbered_names

    data = in_sight(data)
    return list(data.columns) if is_table(data) else numbered_names(as_matrix(data).shape[1])


def in_sight(data: Any) -> Any:
    """The rows or, of a scan, the first few."""
    from nearkin.data.collection import is_large

    return data.head.rows if is_large(data) else data


def check_not_an_input(output: Path | None, *inputs: Path | None) -> None:
    if output and output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is also an input, and would be lost; choose another name for -o.")


def check_model_name(output: Path, data: Path) -> None:
    check_not_an_input(output, data)
    if output.suffix.lower() in (".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".json", ".jsonl", ".npy"):
        raise InputError(f"{output} is named like a data file, and a model is not one; end the name in .kin.")


def check_page_name(report: Path | None) -> None:
    if report is not None and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{report} is not named like a page; end the name in .html.")


def note_left_out(left_out: Sequence[tuple[str, str]]) -> None:
    if left_out:
        more = f" and {len(left_out) - 10} more" if len(left_out) > 10 else ""
        shown = ", ".join(f"{name} ({why})" for name, why in left_out[:10])
        logging.getLogger("nearkin").info("Columns left out: %s%s.", shown, more)
