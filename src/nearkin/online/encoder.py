"""One item to one vector, with no table in between."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nearkin.features.vectors import Matrix
from nearkin.online.cells import LARGEST, Cells

MOST_NUMBERS, MOST_LEVELS = 2_048, 128  # the commonest are kept
FEWEST_TO_RECUR = 20  # in so many rows, a key or a text that only one has is passed over, as an id is


@dataclass(frozen=True, eq=False)
class ItemEncoder:
    """A number is scaled as a table's is, and a text is a level. A key or a level that it lacks is passed over."""

    numbers: tuple[Any, ...] = ()  # each a `NumberColumn`
    levels: tuple[tuple[str, str], ...] = ()  # a key and its text

    @staticmethod
    def fit(items: Sequence[Cells]) -> "ItemEncoder":
        keys = Counter(name for cells in items for name, cell in cells.items() if type(cell) is not str)
        texts = Counter((name, cell) for cells in items for name, cell in cells.items() if type(cell) is str)
        least = 1 if len(items) < FEWEST_TO_RECUR else 2
        numbers = (_number_column(name, items) for name in _commonest(keys, MOST_NUMBERS, least))
        return ItemEncoder(tuple(filter(None, numbers)), tuple(_commonest(texts, MOST_LEVELS, least)))

    def vector(self, cells: Cells) -> list[float]:
        vector = []
        for column in self.numbers:
            is_gap = type(cell := cells.get(column.name, "")) is str
            scaled = column.filler if is_gap else column.scaled(cell)
            vector.append(scaled if -LARGEST < scaled < LARGEST else LARGEST if scaled > 0 else -LARGEST)
            if column.flags_gaps:
                vector.append(float(is_gap))
        if self.levels:
            marks = [0.0] * len(self.levels)
            for level in self._places.keys() & cells.items():
                marks[self._places[level]] = 1.0
            vector += marks
        return vector or [0.0]

    def matrix(self, items: Sequence[Cells]) -> Matrix:
        return np.array([self.vector(cells) for cells in items])

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {level: place for place, level in enumerate(self.levels)}


def _number_column(name: str, items: Sequence[Cells]) -> Any:
    """None if it is constant."""
    import polars as pl

    from nearkin.features.columns import NumberColumn

    values = np.array([np.nan if type(cell := cells.get(name, "")) is str else cell for cells in items], np.float64)
    column = NumberColumn.fit(pl.Series(values), "scaled")
    return None if isinstance(column, str) else replace(column, name=name)


def _commonest(counts: Counter[Any], most: int, least: int) -> list[Any]:
    """In sort order, so that the order of an item's keys does not matter."""
    return sorted(sorted((one for one in counts if counts[one] >= least), key=lambda one: (-counts[one], one))[:most])
