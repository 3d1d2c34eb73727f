"""The file engine: blocks are read afresh for each pass, and only two are in memory at a time."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, TypeVar

from nearkin.data.pool import thread_count
from nearkin.data.protocol import Data

Block = TypeVar("Block")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Streamed(Data[Block]):
    """Blocks are worked on one after another, each by all the threads. Summaries merge from left to right."""

    opened: Callable[[], Iterator[Any]]

    def __iter__(self) -> Iterator[Block]:
        return self.opened()

    def map(self, function: Callable[[Block], Result]) -> "Streamed[Result]":
        return Streamed(lambda: map(function, self))

    def where(self, passes: Callable[[Block], Any]) -> "Streamed[Block]":
        return replace(self, opened=lambda: filter(passes, self))

    def fold(self, summarise: Callable[[Block], Result], merge: Callable[[Result, Result], Result]) -> Result:
        return reduce(merge, self.map(summarise))

    def fold_onwards(
        self, summarise: Callable[[Block, Result | None], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        blocks = iter(self)
        whole = summarise(next(blocks), None)
        for block in blocks:
            whole = merge(whole, summarise(block, whole))
            del block  # before the next is made
        return whole

    def collect(self) -> list[Block]:
        return list(self)


def read_ahead(blocks: Iterator[Block]) -> Iterator[Block]:
    """The next block is read while this one is worked on."""
    if thread_count() == 1:
        yield from blocks
        return
    with ThreadPoolExecutor(1, "nearkin-reader") as reader:
        coming = reader.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = reader.submit(next, blocks, None)
            yield block
