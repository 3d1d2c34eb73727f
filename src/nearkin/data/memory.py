"""The in-memory engine, which is also how nearkin uses threads."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeVar

from nearkin.data.pool import run, thread_count
from nearkin.data.protocol import Data

Block = TypeVar("Block")
Result = TypeVar("Result")


def spans(count: int, size: int) -> list[slice]:
    """Slices of `size` rows that cover `count` rows. No rows make one empty slice.

    >>> spans(5, 3)
    [slice(0, 3, None), slice(3, 5, None)]
    """
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, max(count, 1), size)]


def shares(count: int, most: int, least: int = 1) -> list[slice]:
    """Even `spans` of `least` to `most` rows, the same number for each thread. Not for sums, which they would move."""
    rounds = max(-(-count // (max(most, 1) * thread_count())), 1)
    return spans(count, max(-(-count // (rounds * thread_count())), least))


def _unchanged(block: Any) -> Any:
    return block


@dataclass(frozen=True)
class InMemory(Data[Block]):
    """Blocks held in this process. Summaries merge from left to right, whatever the number of threads."""

    sources: Sequence[Any]
    label: str | None = None  # what to call the work on a progress bar
    make_block: Callable[[Any], Block] = _unchanged

    @staticmethod
    def split(rows: Any, size: int, label: str | None = None) -> "InMemory[Any]":
        """An array or a table, in blocks of `size` rows."""
        return InMemory(spans(len(rows), size), label, rows.__getitem__)

    def map(self, function: Callable[[Block], Result]) -> "InMemory[Result]":
        return InMemory(self.sources, self.label, lambda source: function(self.make_block(source)))

    def where(self, passes: Callable[[Block], Any]) -> "InMemory[Block]":
        return InMemory(list(filter(passes, self.collect())))

    def fold(self, summarise: Callable[[Block], Result], merge: Callable[[Result, Result], Result]) -> Result:
        return reduce(merge, self.map(summarise).collect())

    def collect(self) -> list[Block]:
        return run(self.make_block, self.sources, self.label)

    def kept(self) -> AbstractContextManager["InMemory[Block]"]:
        return nullcontext(InMemory(self.collect()))
