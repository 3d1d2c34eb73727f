"""One column of a table to numbers. Nothing that is learned here depends on the order of the rows."""

import math
import re
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.errors import CellError, InputError
from nearkin.features.vectors import LONGEST, Matrix

MOST_LEVELS = 64
FEWEST_IDS = 20  # in fewer rows, all values can differ by chance

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|uuid|index)$|^id[\W_])|[a-z](Id|ID)$")
_COUNTER_NAME = re.compile(r"(?i)^(column_\d+|unnamed.*|\.*\d*|#|no\.?|nr|row.*|serial.*|.*id)$")


@dataclass(frozen=True)
class NumberColumn:
    """`(value - centre) * factor`. A gap takes the median, and sets a flag if training had gaps too."""

    name: str
    centre: float
    factor: float
    median: float
    flags_gaps: bool

    @property
    def features(self) -> tuple[str, ...]:
        return (self.name, f"{self.name} is missing") if self.flags_gaps else (self.name,)

    def write(self, column: pl.Series, out: Matrix) -> None:
        values = _numbers(column)
        gaps = np.isnan(values)
        out[:, 0] = (np.where(gaps, self.median, values) - self.centre) * self.factor
        if self.flags_gaps:
            out[:, 1] = gaps


@dataclass(frozen=True)
class CategoryColumn:
    """One feature for each level, 1 where the row has it. A gap is the level "", and any other value is all 0."""

    name: str
    levels: tuple[str, ...]

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(f"{self.name} = {level}" if level else f"{self.name} is missing" for level in self.levels)

    def write(self, column: pl.Series, out: Matrix) -> None:
        codes = _levels(column).cast(pl.Enum(self.levels), strict=False).to_physical().cast(pl.Int64)
        out[codes.is_not_null().to_numpy(), codes.drop_nulls().to_numpy()] = 1


Column = NumberColumn | CategoryColumn


def fit_column(column: pl.Series, scale: bool, is_wanted: bool) -> Column | str:
    """How to encode a column or, as text, why to leave it out. One that `is_wanted` is never taken for an id."""
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        raise InputError(f"Column {column.name!r} holds {column.dtype} values; ignore it, or split it into columns.")
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        return _fit_numbers(column, scale, is_wanted)
    counts = _levels(column).alias("level").value_counts().sort(["count", "level"], descending=[True, False])
    if len(counts) == 1 and (scale or counts["level"][0] == ""):
        return "constant" if counts["level"][0] else "empty"
    filled = counts.filter(pl.col("level") != "")["count"]
    if not is_wanted and filled.sum() >= FEWEST_IDS and len(filled) > 0.9 * float(filled.sum()):
        return "an id or free text"
    if len(counts) > MOST_LEVELS and not is_wanted:
        counts = counts.filter(pl.col("count") > 1)
    return CategoryColumn(column.name, tuple(counts["level"].head(MOST_LEVELS).sort()))


def _fit_numbers(column: pl.Series, scale: bool, is_wanted: bool) -> NumberColumn | str:
    values = np.sort(_numbers(column))  # so that every sum below is added in the same order
    values = values[~np.isnan(values)]
    if not len(values):
        return "empty"
    has_gaps = len(values) < len(column)
    median, width = float(values[(len(values) - 1) // 2]), float(values[-1] - values[0])
    if not is_wanted and column.dtype.is_integer() and len(values) >= FEWEST_IDS and np.diff(values).all():
        is_counter = width < 2 * len(values) and _COUNTER_NAME.match(column.name)
        if is_counter or _ID_NAME.search(column.name):
            return "an id"
    if not scale:
        return NumberColumn(column.name, 0.0, 1.0, median, False)
    if width < 1e-300:
        return NumberColumn(column.name, median, 0.0, median, True) if has_gaps else "constant"
    # With only ten bits in the factor, whole numbers scale without rounding, and equal distances stay equal.
    fraction, exponent = math.frexp(1 / (width * float(np.std((values - median) / width))))
    return NumberColumn(column.name, median, math.ldexp(round(fraction * 1024), exponent - 10), median, has_gaps)


def _numbers(column: pl.Series) -> NDArray[np.float64]:
    """The column as float64, with NaN for gaps. Dates and times count in seconds."""
    if column.dtype.is_temporal():
        unit = pl.Datetime("us") if column.dtype in (pl.Date, pl.Datetime) else pl.Duration("us")
        return (column.cast(unit).to_physical().cast(pl.Float64) / 1e6).to_numpy()
    is_plain = column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)
    numbers = (column if is_plain else _levels(column)).cast(pl.Float64, strict=False).to_numpy()
    wrong = np.abs(numbers) > LONGEST
    if not is_plain:
        wrong |= np.isnan(numbers) & (_levels(column) != "").to_numpy()
    if wrong.any():
        row = int(wrong.argmax())
        raise CellError(
            row, f"of column {column.name!r} is {column[row]!r}; put a finite number there, or leave it empty."
        )
    return numbers


def _levels(column: pl.Series) -> pl.Series:
    """The column as text, without letter case or the spaces around it. 3.0 is spelled "3"."""
    if column.dtype.is_nested():
        raise InputError(f"Column {column.name!r} holds {column.dtype} values; give one value a row.")
    if column.dtype.is_float():
        column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String).str.strip_chars().str.to_lowercase().fill_null("")
