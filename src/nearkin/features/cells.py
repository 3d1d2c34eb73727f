"""A column's cells as numbers or as plain text, and the errors for those that are neither."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from nearkin.errors import CellError, InputError
from nearkin.features.sparse import Array
from nearkin.features.vectors import LONGEST
from nearkin.names import listed, plain_spelling

_TRUTHS = {"true": True, "false": False, "1": True, "0": False, "yes": True, "no": False}


def numbers(column: pl.Series) -> Array:
    """The column as float64, with NaN for gaps. Dates and times count in seconds."""
    if column.dtype.is_temporal():
        unit = pl.Datetime("us") if column.dtype in (pl.Date, pl.Datetime) else pl.Duration("us")
        return (column.cast(unit).to_physical().cast(pl.Float64) / 1e6).to_numpy()
    is_plain = column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)
    cells = column if is_plain else levels(column)
    values = cells.cast(pl.Float64, strict=False).to_numpy()
    wrong = np.abs(values) > LONGEST
    if not is_plain:
        wrong |= np.isnan(values) & (cells != "").to_numpy()
    refuse(column, wrong, "put a finite number there, or leave it empty")
    return values


def levels(column: pl.Series) -> pl.Series:
    """The column as text, without letter case or the spaces around it. 3.0 is spelled "3"."""
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        raise InputError(f"Column {column.name!r} holds {column.dtype} values; ignore it, or give one value a row.")
    if column.dtype.is_float():
        column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return _respelled(column, lambda texts: texts.str.strip_chars().fill_null(""))


def distinct_levels(column: pl.Series) -> pl.Series:
    return levels(column.unique() if column.dtype == pl.String else column).unique()


def lowered(texts: pl.Series) -> pl.Series:
    """In lower case and one Unicode form."""
    return _respelled(texts, lambda texts: texts)


def _respelled(column: pl.Series, then: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    """In one query, since each has a fixed cost. In a long column, only cells beyond ASCII are normalised."""
    texts, each = column.cast(pl.String), pl.first()
    if texts.estimated_size() < 20_000:
        each = each.str.normalize("NFKC")
    elif len(foreign := (texts.str.len_bytes() != texts.str.len_chars()).arg_true()):
        texts = texts.clone().scatter(foreign, texts[foreign].str.normalize("NFKC"))
    return texts.to_frame().select(then(each.str.to_lowercase())).to_series()


def held_by(column: pl.Series) -> str:
    dtype = column.dtype
    return (
        "dates"
        if dtype in (pl.Date, pl.Datetime)
        else "booleans"
        if dtype == pl.Boolean
        else "numbers"
        if dtype.is_numeric() or dtype.is_temporal()
        else "text"
    )


def as_held(column: pl.Series, held: str) -> pl.Series:
    """A later column as the kind of thing that training's was, where that is beyond doubt."""
    given = held_by(column)
    if given == held or not column.count() or held == "text" or (held == "numbers" and given != "dates"):
        return column
    if held == "booleans":
        converted = levels(column).replace_strict(_TRUTHS, default=None, return_dtype=pl.Boolean)
    elif held == "dates" and given == "text":
        converted = (
            column.cast(pl.String)
            .str.replace(r"^(\d{4}-\d\d-\d\d)$", "${1}T00:00:00")
            .str.replace(" ", "T")
            .str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", strict=False)
        )
    else:
        converted = column.clear(len(column))
    refuse(column, converted.is_null() & (levels(column) != ""), f"the model's column held {held}, so give those")
    return converted


def refuse(column: pl.Series, wrong: pl.Series | Array, mend: str) -> None:
    if wrong.any():
        row = int(np.argmax(np.asarray(wrong)))
        raise CellError(row, f"of column {column.name!r} is {column[row]!r}; {mend}.")


def ranks_or_numbers(column: pl.Series, order: Sequence[object]) -> Array:
    return ranks(column, plainly(order), strict=True) if order else numbers(column)


def plainly(order: Sequence[object]) -> tuple[str, ...]:
    return tuple(plain_spelling(str(level)) for level in order)


def ranks(column: pl.Series, order: tuple[str, ...], strict: bool) -> Array:
    spelled = levels(column)
    found = spelled.replace_strict({level: float(rank) for rank, level in enumerate(order)}, default=None)
    refuse(column, found.is_null() & (spelled != "") & strict, f"add it to the order {listed(order)}")
    return found.cast(pl.Float64).to_numpy()
