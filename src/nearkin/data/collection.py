"""Rows of any size, as learners see them: a sample to make choices on, and blocks to fold.

Rows in memory are the simplest case: one block, which is its own sample.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from operator import add
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from nearkin.data.memory import InMemory
from nearkin.data.protocol import Data
from nearkin.errors import CellError, InputError

Array = NDArray[Any]
Result = TypeVar("Result")

MOST_SAMPLED = 50_000  # rows


def draws(places: Array, seed: int) -> Array:
    """A number from 0 up to 1 for each place, which looks random and is the same in any block. (SplitMix64.)"""
    bits = places.astype(np.uint64)
    bits += np.uint64((seed + 1) * 0xD1342543DE82EF95 % 2**64)
    for factor, shift in ((0x9E3779B97F4A7C15, 30), (0xBF58476D1CE4E5B9, 27), (0x94D049BB133111EB, 31)):
        bits *= np.uint64(factor)
        bits ^= bits >> np.uint64(shift)
    return (bits >> np.uint64(11)).view(np.int64) * 2.0**-53


@dataclass(frozen=True, eq=False)
class Part:
    """A block of rows."""

    rows: Any  # a Polars table, without the ids; or a matrix
    places: Array  # int64: the rows' numbers in the whole
    ids: Any = None  # a Polars column, if one names the rows

    def __len__(self) -> int:
        return len(self.places)

    @property
    def table(self) -> Any:
        """With the ids; None for a matrix."""
        if isinstance(self.rows, np.ndarray):
            return None
        return self.rows if self.ids is None else self.rows.clone().insert_column(0, self.ids)

    def __getitem__(self, rows: Array | slice) -> "Part":
        return Part(self.rows[rows], self.places[rows], None if self.ids is None else self.ids[rows])

    @staticmethod
    def join(parts: Sequence["Part"]) -> "Part":
        """In order of place."""
        if len(parts) == 1:
            whole = parts[0]
        else:
            ids = None if parts[0].ids is None else stacked([part.ids for part in parts])
            whole = Part(stacked([part.rows for part in parts]), stacked([part.places for part in parts]), ids)
        return whole if (np.diff(whole.places) >= 0).all() else whole[np.argsort(whole.places, kind="stable")]

    @contextmanager
    def naming_rows(self) -> Iterator[None]:
        """Name a bad cell by its row's id, or else by its row in the whole."""
        try:
            yield
        except CellError as error:
            row, rest = error.args
            if self.ids is None:
                raise InputError(str(type(error)(int(self.places[row]), rest))) from None
            raise InputError(f"The row whose {self.ids.name} is {self.ids[row]!r} {rest}") from None


def stacked(blocks: Sequence[Any]) -> Any:
    """Arrays, or Polars tables or columns, end to end."""
    if isinstance(blocks[0], np.ndarray):
        return np.concatenate(blocks) if len(blocks) > 1 else blocks[0]
    import polars as pl

    return pl.concat(blocks, rechunk=True)


class Collection(ABC):
    ids: str | None = None  # the column that names the rows
    is_in_memory = False
    is_ordered = True  # whether the rows have an order of their own; if not, their ids stand for it

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def parts(self, row_bytes: int = 0) -> Data[Part]:
        """No part is empty. Each leaves room for results of `row_bytes` a row."""

    @property
    @abstractmethod
    def head(self) -> Part:
        """The first few rows, which take no pass."""

    @property
    @abstractmethod
    def block_rows(self) -> int:
        """About how many rows make a block."""

    @property
    def is_sampled(self) -> bool:
        """Whether `sample` lacks some of the rows."""
        return len(self) > self._sample_rows

    @cached_property
    def sample(self) -> Part:
        """Rows drawn evenly from the whole: the same ones, however it is cut into blocks."""
        if len(self.head) == len(self) and not self.is_sampled:
            return self.head
        share = self._sample_rows / len(self)
        return self.gathered(lambda part: draws(part.places, -1) < share)

    def blocks(self, function: Callable[[Part], Result], row_bytes: int = 0) -> Data[Result]:
        return self.parts(row_bytes).map(partial(_naming_rows, function))

    def blocks_to_keep(self, function: Callable[[Part], Result]) -> Data[Result]:
        """`blocks`, of the size that suits many light passes."""
        return self.blocks(function)

    def naming(self, part: Part) -> AbstractContextManager[None]:
        """For work on the head or the sample."""
        return part.naming_rows()

    def gathered(self, chosen: Callable[[Part], Array]) -> Part:
        """The rows that a mask marks, brought here."""
        return Part.join(self.blocks(lambda part: [part[np.flatnonzero(chosen(part))]]).fold(list, add))

    @property
    def _sample_rows(self) -> int:
        return min(MOST_SAMPLED, self.block_rows)


def _naming_rows(function: Callable[[Part], Result], part: Part) -> Result:
    with part.naming_rows():
        return function(part)


def is_large(data: Any) -> bool:
    """Whether this is a scan or a Spark DataFrame."""
    kind: type = type(data)
    return _is_large_type(kind)


@lru_cache
def _is_large_type(kind: type) -> bool:
    return issubclass(kind, Collection) or (kind.__module__.startswith("pyspark.sql") and hasattr(kind, "mapInArrow"))


class Held(Collection):
    """Rows in memory. Their numbers in an error are right already."""

    is_in_memory, is_sampled = True, False

    def __init__(self, rows: Any) -> None:
        self.rows = rows

    def __len__(self) -> int:
        return len(self.rows)

    def parts(self, row_bytes: int = 0) -> Data[Part]:
        return InMemory([self.head])

    def blocks(self, function: Callable[[Part], Result], row_bytes: int = 0) -> Data[Result]:
        return self.parts().map(function)

    def naming(self, part: Part) -> AbstractContextManager[None]:
        return nullcontext()

    @cached_property
    def head(self) -> Part:
        return Part(self.rows, np.arange(len(self.rows)))

    @property
    def block_rows(self) -> int:
        return len(self.rows)
