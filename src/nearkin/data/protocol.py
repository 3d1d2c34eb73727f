"""The one abstraction over collections."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, Protocol, TypeVar

Block_co = TypeVar("Block_co", covariant=True)
Other = TypeVar("Other")
Result = TypeVar("Result")


class Data(Protocol[Block_co]):
    """One or more blocks of rows, in order. Functions given to it must be pure: they may run anywhere."""

    def map(self, function: Callable[[Block_co], Result]) -> "Data[Result]":
        """Apply a function to each block, when the result is needed."""

    def where(self, passes: Callable[[Block_co], Any]) -> "Data[Block_co]":
        """Only the blocks that pass. Some must."""

    def fold(self, summarise: Callable[[Block_co], Result], merge: Callable[[Result, Result], Result]) -> Result:
        """Summarise each block, and merge neighbouring summaries. `merge` must be associative."""

    def fold_onwards(
        self, summarise: Callable[[Block_co, Result | None], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """`fold`, with a hint. An engine that has the merged summary of the blocks before passes it, to save work."""
        return self.fold(lambda block: summarise(block, None), merge)

    def collect(self) -> Sequence[Block_co]:
        """Every block, in order."""

    def __iter__(self) -> Iterator[Block_co]:
        return iter(self.collect())

    def kept(self) -> AbstractContextManager["Data[Block_co]"]:
        """The same blocks, for several passes. An engine that has room makes them only once."""
        return nullcontext(self)

    def met(
        self,
        others: "Data[Other]",
        summarise: Callable[[Block_co, Other], Result],
        merge: Callable[[Result, Result], Result],
    ) -> "Data[Result]":
        """For each block, a fold over all the others. Both sides may be large."""
        return self.map(lambda block: others.fold(partial(summarise, block), merge))
