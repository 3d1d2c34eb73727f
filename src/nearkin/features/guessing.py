"""What type a column is, when nobody has said."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from nearkin.features.cells import levels, numbers
from nearkin.features.places import is_off_the_globe, named_pairs

FEWEST_IDS = 20  # in fewer rows, all values can differ by chance
FEWEST_WORDS = 3  # a cell, on average, in free text

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|uuid|index)$|^id[\W_])|[a-z](Id|ID)$|(name|user|item|customer|product|order|account)id$"
)
_COUNTER_NAME = re.compile(r"(?i)^(column_\d+|unnamed.*|\.*\d*|#|no\.?|nr|row.*|serial.*|.*id)$")
_LOCALE = re.compile(r"[a-z]{2,3}([-_][a-z]{2})?")
_FILE_NAME = re.compile(r"(?i)^(file|path|file_?name|file_?path)$")


def is_id(column: pl.Series, rows: int) -> bool:
    """Whole numbers or file names that all differ, under a name that says what they are. There are `rows` in all."""
    if column.dtype == pl.String and _FILE_NAME.match(column.name):
        return column.n_unique() == len(column)
    is_named = bool(_ID_NAME.search(column.name))
    if not column.dtype.is_integer() or not (is_named or _COUNTER_NAME.match(column.name)):
        return False
    values = np.sort(column.drop_nulls().to_numpy())
    if len(values) < FEWEST_IDS or not np.diff(values).all():
        return False
    return is_named or int(values[-1]) - int(values[0]) < 2 * len(values) * rows / len(column)


def type_of(column: pl.Series, is_alone: bool) -> str | Sequence[str]:
    """A type's name, "id", or an ordered category's levels."""
    dtype = column.dtype
    if (
        dtype.is_integer()
        and _ID_NAME.search(column.name)
        and "id" in column.name.lower()
        and column.n_unique() < len(column)
    ):
        return "category"  # an id that recurs names a thing, and has no size
    if dtype.is_numeric() or dtype.is_temporal():
        return "number"
    if isinstance(dtype, pl.Enum):
        return dtype.categories.to_list()
    if isinstance(dtype, pl.List | pl.Array):
        is_even = isinstance(dtype, pl.Array) or column.list.len().drop_nulls().n_unique() == 1
        return "vector" if dtype.inner.is_float() or (is_even and dtype.inner.is_numeric()) else "set"
    if dtype == pl.Binary:
        return "image"
    if dtype != pl.String:
        return "category"
    if is_alone and column.name == "text":
        return "text"
    filled = column.filter(column.str.len_bytes() > 0)
    if filled.is_empty():
        return "category"
    distinct = filled.unique()
    sample = levels(distinct.sort().gather_every(1 + len(distinct) // 2_000))
    cells = sample.to_list()
    if _is_set(cells):
        return "set"
    if all(map(_LOCALE.fullmatch, cells)) and sum(len(cell) > 3 for cell in cells) > len(cells) / 2:
        return "nested"
    words = float(sample.str.count_matches(r"\s+|\p{Han}").sum()) / len(sample) + 1
    is_varied = len(distinct) > max(len(filled) / 2, 1) and (is_alone or words >= FEWEST_WORDS)
    if is_varied or (len(distinct) > 50 and words >= 2 * FEWEST_WORDS):
        return "text"
    return "id" if len(filled) >= FEWEST_IDS and len(distinct) > 0.9 * len(filled) else "category"


def _is_set(cells: list[str]) -> bool:
    """Many cells list short members between bars, and the members recur."""
    if sum("|" in cell for cell in cells) < len(cells) / 4:
        return False
    members = "|".join(cells).split("|")
    return len(set(members)) < len(members) and sum(map(len, members)) < 30 * len(members)


def places_in(table: pl.DataFrame) -> list[tuple[str, str]]:
    """Pairs of number columns that are named like a latitude and a longitude, and could be."""
    pairs = named_pairs([column.name for column in table if column.dtype.is_numeric()])
    return [
        pair for pair in pairs if not is_off_the_globe(np.column_stack([numbers(table[name]) for name in pair])).any()
    ]
