"""What every collection outside memory shares: the size of its blocks, its ids, and results that stay outside too."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl

from nearkin.data import Data, InMemory, spans
from nearkin.data.collection import Array, Collection, Part, stacked
from nearkin.errors import CellError, InputError
from nearkin.names import find_column, is_unnamed

Result = TypeVar("Result")

HEAD_ROWS = 1_000
BLOCKS_IN_MEMORY = 16  # a block is read, joined, encoded and indexed, while the next is read; and libraries take room
ROW_BYTES, LEVELS_BYTES, MOST_LEVELS_BYTES, PICTURE_BYTES = 128, 1_000, 3_200, 16_000  # once encoded


class Scan(Collection):
    """Rows that are not in memory. `nk.scan` makes one."""

    memory: int  # bytes
    unused: tuple[str, ...] = ()  # columns that may have null vectors, and on Spark may change

    @abstractmethod
    def with_ids(self, column: str) -> Scan:
        """With its rows named by this column, which is checked for gaps and repeats."""

    def used_by(self, encoder: Any, *others: Any) -> Scan:
        """With its other columns `unused`. An encoder that reads no column by name may read any."""
        if not encoder.inputs or is_unnamed(self.columns):
            return self
        table = getattr(encoder, "table", encoder)
        read = (
            encoder.inputs
            if table.derived
            else [name for one in table.columns for name in getattr(one, "names", [one.name])]
        )
        used = {find_column(self.columns, name) for name in (*read, *others) if isinstance(name, str)}
        return self.ignoring([name for name in self.columns if name not in used])

    def ignoring(self, columns: Sequence[str]) -> Scan:
        if tuple(columns) == self.unused:
            return self
        vars(relaxed := replace(self, unused=tuple(columns))).update(first_rows=self.first_rows)  # type: ignore[type-var]
        return relaxed

    @property
    @abstractmethod
    def first_rows(self) -> Any:
        """The head, as it was read."""

    @abstractmethod
    def watched(self) -> Scan:
        """For a model to refer to: a pass over it fails if the rows are no longer what they are now."""

    @abstractmethod
    def reference(self) -> dict[str, Any]:
        """JSON from which `reopened` finds these rows again, and knows them."""

    @abstractmethod
    def tabulated(self, blocks: Data[pl.DataFrame], example: pl.DataFrame) -> Any:
        """Blocks of results that have the example's columns, as this engine's kind of lazy table."""

    @property
    def columns(self) -> list[str]:
        """Other than the ids. Vectors have none."""
        return [name for name in getattr(self.first_rows, "columns", []) if name != self.ids]

    @property
    def block_bytes(self) -> int:
        return max(self.memory // BLOCKS_IN_MEMORY, 1)

    @cached_property
    def block_rows(self) -> int:
        return max(int(self.block_bytes / row_size(self.head.rows)), 1)

    @property
    def lead(self) -> Callable[[Part], pl.DataFrame]:
        """The columns that say which row a result is for: its id, its number, or else all that it has."""
        if self.ids is not None:
            return lambda part: part.ids.to_frame()
        return (lambda part: pl.DataFrame({"row": part.places})) if self.is_ordered else lambda part: part.rows

    def at_hand(self, function: Callable[[Part], Result], row_bytes: int) -> Data[Result]:
        """`blocks`, for one side of a join. If there is only one, it is brought here, and sent to the other side."""
        if len(self) * (row_size(self.head.rows) + row_bytes) > self.block_bytes:
            return self.blocks(function, row_bytes)
        whole = self.whole()
        with whole.naming_rows():
            return InMemory([function(whole)])

    def whole(self) -> Part:
        return self.head if len(self.head) == len(self) else self.gathered(lambda part: np.ones(len(part), bool))

    def collect(self) -> Any:
        """All the rows, in memory: a table or an array, as `nk.read` gives."""
        whole = self.ignoring(self.columns).whole()
        return whole.rows if whole.ids is None else whole.table

    def __repr__(self) -> str:
        return f"Scan({len(self):,} rows)"


@dataclass(frozen=True, eq=False, repr=False)
class Share(Scan):
    """Some of a scan's rows, such as a fold of an evaluation."""

    scan: Scan
    blocks_of_scan: Data[Part]
    passes: Callable[[Part], Array]

    def __post_init__(self) -> None:
        vars(self).update(ids=self.scan.ids, memory=self.scan.memory, is_ordered=self.scan.is_ordered)

    def __len__(self) -> int:
        """The whole scan's, since that is what the rows' places count through."""
        return len(self.scan)

    def parts(self, row_bytes: int = 0) -> Data[Part]:
        passes = self.passes
        return self.blocks_of_scan.map(lambda part: part[np.flatnonzero(passes(part))]).where(len)

    @cached_property
    def head(self) -> Part:
        return self.sample[:HEAD_ROWS]

    @cached_property
    def sample(self) -> Part:
        return self.scan.sample[np.flatnonzero(self.passes(self.scan.sample))]

    @property
    def is_sampled(self) -> bool:
        return self.scan.is_sampled

    @property
    def first_rows(self) -> Any:
        return self.scan.first_rows

    def ignoring(self, columns: Sequence[str]) -> Scan:
        return self

    def with_ids(self, column: str) -> Scan:
        raise InputError("The rows of one fold cannot be given ids; name them in nk.scan.")

    def watched(self) -> Scan:
        return self

    def reference(self) -> dict[str, Any]:
        raise InputError("The model of one fold cannot be saved; fit one on all the rows.")

    def tabulated(self, blocks: Data[pl.DataFrame], example: pl.DataFrame) -> Any:
        return self.scan.tabulated(blocks, example)


def is_vectors(dtype: Any) -> bool:
    return isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_float()


def row_size(rows: Any) -> float:
    """About the bytes that a row takes once it is encoded."""
    if isinstance(rows, np.ndarray):
        return max(float(rows.shape[1] * max(rows.itemsize, 4)), ROW_BYTES)
    cells = levels = 0.0
    for column in rows:
        own = column.estimated_size() / max(len(rows), 1)
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            cells, levels = cells + 16 * own, levels + LEVELS_BYTES
        else:
            cells += own + PICTURE_BYTES if column.dtype == pl.Binary else own if column.dtype.is_nested() else 16
    return max(cells + min(levels, MOST_LEVELS_BYTES), ROW_BYTES)


def evenly(blocks: Iterable[Any], most: int, row_bytes: int) -> Iterator[Any]:
    """Tables or arrays, joined or cut to take up to `most` bytes each."""
    waiting, total = list[Any](), 0.0
    for block in filter(len, blocks):
        each = row_size(block) + row_bytes
        for span in spans(len(block), int(most / each)):
            size = each * (span.stop - span.start)
            if waiting and total + size > most:
                yield _emptied(waiting)
                total = 0
            waiting.append(block[span])
            total += size
    if waiting:
        yield _emptied(waiting)


def _emptied(waiting: list[Any]) -> Any:
    joined = stacked(waiting)
    waiting.clear()
    return joined


def part_of(rows: Any, places: Array, ids: str | None, unused: Sequence[str]) -> Part:
    """A block as it was read, with its ids set apart. A null vector would silently count as the origin."""
    if isinstance(rows, np.ndarray):
        return Part(rows, places)
    if ids is not None:
        with Part(rows, places).naming_rows():
            rows, names = rows.drop(ids), checked_ids(rows[ids])
    part = Part(rows, places, None if ids is None else names)
    with part.naming_rows():
        for column in rows:
            if is_vectors(column.dtype) and column.has_nulls() and column.name not in unused:
                raise CellError(column.is_null().arg_true()[0], f"has no vector in {column.name!r}; drop the row.")
    return part


def checked_ids(ids: pl.Series) -> pl.Series:
    """As int64 or as strings."""
    is_whole = ids.dtype.is_integer() or getattr(ids.dtype, "scale", None) == 0
    if not (is_whole or ids.dtype in (pl.String, pl.Categorical, pl.Enum)):
        raise InputError(f"The ids in {ids.name!r} are {ids.dtype} values; give whole numbers or strings.")
    if ids.has_nulls():
        raise CellError(ids.is_null().arg_true()[0], f"has no {ids.name!r}; each row needs an id.")
    if not is_whole:
        return ids.cast(pl.String)
    if (whole := ids.cast(pl.Int64, strict=False)).has_nulls():
        raise InputError("Some ids do not fit in 64 bits; give them as strings.")
    return whole


def repeated(one: Any) -> InputError:
    return InputError(f"The id {one!r} is given more than once; each row needs an id of its own.")


def check_distinct(ids: pl.Series) -> None:
    ids = ids.sort()
    if len(twins := ids[1:].filter(ids[1:] == ids[:-1])):
        raise repeated(twins[0])
