"""Columns of numbers, categories and places as features. Nothing learned here depends on the order of the rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import polars as pl

from nearkin.errors import CellError, InputError
from nearkin.features.cells import (
    as_held,
    held_by,
    levels,
    numbers,
    plainly,
    ranks,
    ranks_or_numbers,
    refuse,
)
from nearkin.features.places import is_off_the_globe, on_sphere
from nearkin.features.sparse import Array, Sparse, starts_of
from nearkin.features.vectors import Matrix, as_matrix
from nearkin.kernels.codes import GAP
from nearkin.names import listed


@dataclass(frozen=True)
class Spread:
    """All that scaling needs to know of a column of numbers."""

    least: float
    most: float
    median: float
    deviation: float
    has_gaps: bool
    NONE: ClassVar["Spread"]  # of no numbers at all

    @staticmethod
    def of(cells: Array) -> "Spread":
        values = np.sort(cells[~np.isnan(cells)])  # so that the sums are added in the same order
        if not len(values):
            return Spread.NONE
        least, median, most = values[[0, (len(values) - 1) // 2, -1]].tolist()
        deviation = (most - least) * float(np.std((values - median) / (most - least))) if most - least >= 1e-300 else 0
        return Spread(least, most, median, deviation, len(values) < len(cells))


Spread.NONE = Spread(0, 0, 0, 0, True)


@dataclass(frozen=True)
class NumberColumn:
    """`(value - centre) * factor`. A gap becomes `filler`, and sets a flag if training had gaps too."""

    name: str
    centre: float
    factor: float
    filler: float
    flags_gaps: bool
    held: str  # what the column was in training; see `held_by`
    order: tuple[str, ...] = ()  # for an ordered category: its levels, whose ranks are the values

    @property
    def features(self) -> tuple[str, ...]:
        return (self.name, f"{self.name} is missing") if self.flags_gaps else (self.name,)

    @staticmethod
    def fit(
        column: pl.Series, style: str, order: Sequence[object] = (), spread: Spread | None = None
    ) -> "NumberColumn | str":
        """The style is "scaled", "gower" or as they are. If the column is of no use, the reason is returned."""
        if (spread := spread or Spread.of(ranks_or_numbers(column, order))) is Spread.NONE:
            return "empty"
        median, width = spread.median, spread.most - spread.least
        plain = NumberColumn(
            column.name,
            0.0,
            1.0,
            median,
            False,
            "dates" if held_by(column) == "dates" else "text" if order else "numbers",
            plainly(order),
        )
        if style == "gower":
            return replace(plain, centre=spread.least, factor=1 / width if width > 1e-300 else 1.0, filler=GAP)
        if style != "scaled":
            return plain
        if width < 1e-300 and not spread.has_gaps:
            return "constant"
        factor = _ten_bits(1 / spread.deviation) if width >= 1e-300 else 0.0
        return replace(plain, centre=median, factor=factor, filler=0.0, flags_gaps=spread.has_gaps)

    def encode(self, column: pl.Series) -> Matrix:
        values = ranks(column, self.order, strict=False) if self.order else numbers(as_held(column, self.held))
        gaps = np.isnan(values)
        scaled = np.where(gaps, self.filler, self.scaled(values))
        return np.column_stack([scaled, gaps]) if self.flags_gaps else scaled[:, None]

    def scaled(self, values: Any) -> Any:
        """One number, or an array of them."""
        return (values - self.centre) * self.factor


def _ten_bits(factor: float) -> float:
    """With so few bits in the factor, whole numbers scale without rounding, and equal distances stay equal."""
    fraction, exponent = math.frexp(factor)
    return math.ldexp(round(fraction * 1024), exponent - 10)


@dataclass(frozen=True, eq=False)
class CategoryColumn:
    """One feature for each level, 1 where the row has it. A gap is the level "", and any other value is all 0.

    Under Gower's and Hamming's distances it is `numbered` instead: one feature, which is -1 for any other value.
    """

    name: str
    levels: Array  # strings, sorted
    held: str
    numbered: bool = False
    gap: float = -2.0  # a gap's number

    @property
    def features(self) -> tuple[str, ...]:
        names = (f"{self.name} = {level}" if level else f"{self.name} is missing" for level in self.levels)
        return (self.name,) if self.numbered else tuple(names)

    @property
    def width(self) -> int:
        return 1 if self.numbered else len(self.levels)

    def encode(self, column: pl.Series) -> Matrix | Sparse:
        values, places = _distinct(as_held(column, self.held))
        spelled = levels(values)
        codes = _numbers_in(self._numbering, spelled)[places]
        if self.held == "text" and column.dtype.is_float():  # "1.10" may have been read as 1.1
            refuse(
                column,
                (codes < 0) & column.is_not_nan().fill_null(False).to_numpy(),
                "the model's column held text, so read it with like=model",
            )
        if self.numbered:
            return np.where((spelled == "").to_numpy()[places], self.gap, codes)[:, None]
        known = codes[codes >= 0]
        return Sparse(np.ones(len(known)), known, starts_of(codes >= 0), self.width)

    @cached_property
    def _numbering(self) -> pl.Enum:
        return pl.Enum(self.levels.tolist())


def _numbers_in(numbering: pl.Enum, texts: pl.Series) -> Array:
    """Each text's number, or -1."""
    found = texts.cast(numbering, strict=False).to_physical().cast(pl.Int32)
    return (found.fill_null(-1) if found.has_nulls() else found).to_numpy()


def _distinct(column: pl.Series) -> tuple[pl.Series, Array | slice]:
    """Values, and each row's place among them, so that a text that recurs is spelled out only once."""
    if column.dtype != pl.String or len(column) < 2_000 or column.head(400).n_unique() > 100:
        return column, slice(None)
    values = column.unique().drop_nulls()
    return values.extend_constant(None, 1), _numbers_in(pl.Enum(values), column)


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points on the globe."""

    count: int
    centre: Array
    variance: float

    def merge(self, other: "Cloud") -> "Cloud":
        share, gap = other.count / max(self.count + other.count, 1), other.centre - self.centre
        variance = (1 - share) * self.variance + share * other.variance + share * (1 - share) * float(gap @ gap)
        return Cloud(self.count + other.count, self.centre + gap * share, variance)


@dataclass(frozen=True)
class PlaceColumn:
    """A latitude and a longitude as a point on the globe, as widely spread as two scaled numbers are.

    With no `centre` they stay degrees, for the great-circle distance, and may have no gaps.
    """

    name: str
    longitude: str
    centre: tuple[float, ...] = ()
    factor: float = 1.0

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(f"{self.name}, {self.longitude}: {axis}" for axis in "xyz") if self.centre else self.names

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, self.longitude

    def cloud(self, latitudes: pl.Series, longitudes: pl.Series) -> Cloud:
        points = np.sort(on_sphere(self._degrees(latitudes, longitudes)), axis=0)
        if not len(points := points[~np.isnan(points[:, 0])]):
            return Cloud(0, np.zeros(3), 0.0)
        return Cloud(len(points), points.mean(axis=0), float(points.var(axis=0).sum()))

    def scaled_for(self, cloud: Cloud) -> "PlaceColumn":
        factor = math.sqrt(2 / cloud.variance) if cloud.variance > 1e-28 else 1.0
        return replace(self, centre=tuple(cloud.centre.tolist()), factor=factor)

    def encode(self, latitudes: pl.Series, longitudes: pl.Series) -> Matrix:
        degrees = self._degrees(latitudes, longitudes)
        if self.centre:
            return np.nan_to_num((on_sphere(degrees) - self.centre) * self.factor)
        if (gaps := np.isnan(degrees[:, 0])).any():
            raise CellError(
                int(gaps.argmax()), f"has no {self.name!r} or no {self.longitude!r}; fill it, or drop the row."
            )
        return degrees

    def _degrees(self, latitudes: pl.Series, longitudes: pl.Series) -> Matrix:
        degrees = np.column_stack([numbers(latitudes), numbers(longitudes)])
        if (wrong := is_off_the_globe(degrees)).any():
            shown = tuple(degrees[wrong.argmax()].tolist())
            raise CellError(
                int(wrong.argmax()), f"of {listed(self.names)} is {shown}; give latitude and longitude in degrees."
            )
        degrees[np.isnan(degrees).any(axis=1)] = np.nan
        return degrees


@dataclass(frozen=True)
class VectorColumn:
    """Lists of numbers, all of one length, as they are. A gap is all 0."""

    name: str
    width: int

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(f"{self.name} {number + 1}" for number in range(self.width))

    def encode(self, column: pl.Series) -> Matrix:
        """In the lists' own precision, and not copied if they have no gap."""
        if not isinstance(column.dtype, pl.List | pl.Array) and column.count():
            raise InputError(f"Column {self.name!r} holds {column.dtype} values; give lists of {self.width} numbers.")
        if column.dtype == pl.List and (wrong := column.list.len() != self.width).any():
            raise CellError(
                wrong.arg_true()[0], f"of column {self.name!r} does not hold {self.width} numbers; give that many."
            )
        filled = column.drop_nulls()
        given = filled.list.to_array(self.width) if column.dtype == pl.List else filled
        matrix = as_matrix(given.to_numpy(), self.width, f"lists in {self.name!r}")
        if len(filled) == len(column) and matrix.dtype.kind == "f":
            return matrix
        vectors = np.zeros((len(column), self.width))
        vectors[column.is_not_null().to_numpy()] = matrix
        return vectors
