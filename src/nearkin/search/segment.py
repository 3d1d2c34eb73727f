"""A run of an index's rows. Indexes share segments, so growing or shrinking one copies little."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from nearkin.errors import InputError
from nearkin.features.items import joined
from nearkin.names import find_column
from nearkin.search.ids import finder
from nearkin.search.results import Array, Mask, Positions
from nearkin.search.searcher import Searcher

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class Ids:
    """A segment's ids: those `given` or, at no cost in memory, `count` whole numbers from `first`."""

    count: int
    first: int = 0
    given: Array | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {"count": self.count, "first": self.first, "given": self.given}

    def at(self, positions: Positions) -> Array:
        return positions + self.first if self.given is None else self.given[positions]

    def find(self, wanted: Array) -> Positions:
        """Where each id is, or -1."""
        if self.given is not None:
            return self._finder(wanted)
        return np.where((wanted >= self.first) & (wanted < self.first + self.count), wanted - self.first, -1)

    @cached_property
    def _finder(self) -> Callable[[Array], Positions]:
        return finder(self.at(np.arange(self.count)))


@dataclass(frozen=True, eq=False)
class Segment:
    searcher: Searcher
    ids: Ids
    table: pl.DataFrame | None = None  # the rows before they were encoded, for filters
    alive: Mask | None = None  # None if no row has been removed

    def __post_init__(self) -> None:
        parts = (self.searcher.items, self.ids.given, self.table, self.alive)
        if any(part is not None and len(part) != self.ids.count for part in parts):
            raise InputError(f"There are {self.ids.count:,} ids for {len(self.searcher.items):,} rows; give one each.")

    def __len__(self) -> int:
        """The number of rows that have not been removed."""
        return self.ids.count if self.alive is None else int(np.count_nonzero(self.alive))

    def living(self) -> Positions:
        return np.arange(self.ids.count) if self.alive is None else np.flatnonzero(self.alive)

    def living_table(self) -> Any:
        return self.table if self.table is None or self.alive is None else self.table.filter(self.alive)

    def find(self, wanted: Array) -> Positions:
        positions = self.ids.find(wanted)
        return positions if self.alive is None else np.where(self.alive[positions], positions, -1)

    def narrowed(self, passes: Mask) -> Mask:
        """From a mask over the living rows, one over all of them."""
        if self.alive is None:
            return passes
        allowed = self.alive.copy()
        allowed[self.alive] = passes
        return allowed

    def without(self, positions: Positions) -> Segment:
        """Removed rows stay as tombstones until they are half of the segment."""
        if not len(positions):
            return self
        alive = np.ones(self.ids.count, bool) if self.alive is None else self.alive.copy()
        alive[positions] = False
        marked = replace(self, alive=alive)
        return marked if 2 * len(marked) > self.ids.count else Segment.join([marked])

    @staticmethod
    def join(segments: Sequence[Segment]) -> Segment:
        """One segment of all the living rows, in order. Only a single segment keeps its clusters."""
        items = joined([one.searcher.items[slice(None) if one.alive is None else one.alive] for one in segments])
        given = np.concatenate([segment.ids.at(segment.living()) for segment in segments])
        is_run = given.dtype != object and len(given) and (np.diff(given) == 1).all()
        ids = Ids(len(given), first=int(given[0])) if is_run else Ids(len(given), given=given)
        tables = [segment.living_table() for segment in segments if segment.table is not None]
        first = segments[0]
        partition = first.searcher.partition if len(segments) == 1 else None
        partition = partition and (partition if first.alive is None else partition.only(first.alive))
        searcher = replace(first.searcher, items=items, partition=partition)
        return Segment(searcher, ids, stacked(tables) if tables else None)


def stacked(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    import polars as pl

    return pl.concat(tables, how="diagonal_relaxed")


def aligned(table: pl.DataFrame, like: pl.DataFrame) -> pl.DataFrame:
    """New rows under the names of the old, with each cell as the kind of thing that the old have there."""
    import polars as pl

    from nearkin.features.cells import as_held, held_by, numbers

    def converted(column: pl.Series, old: pl.Series) -> pl.Series:
        if column.dtype == pl.String and old.dtype.is_numeric():
            return pl.Series(column.name, numbers(column), nan_to_null=True)
        return (
            as_held(column, held_by(old)).cast(old.dtype)
            if held_by(old) in ("dates", "booleans") and column.dtype != old.dtype
            else column
        )

    table = table.rename(
        {found: name for name in like.columns if (found := find_column(table.columns, name)) and found not in like}
    )
    return table.with_columns(converted(column, like[column.name]) for column in table if column.name in like)
