"""The one abstraction over collections."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

Block_co = TypeVar("Block_co", covariant=True)
Result = TypeVar("Result")


class Data(Protocol[Block_co]):
    """One or more blocks of rows, in order. Functions given to it must be pure: they may run anywhere."""

    def map(self, function: Callable[[Block_co], Result]) -> "Data[Result]":
        """Apply a function to each block, when the result is needed."""

    def fold(self, summarise: Callable[[Block_co], Result], merge: Callable[[Result, Result], Result]) -> Result:
        """Summarise each block, and merge neighbouring summaries. `merge` must be associative."""

    def collect(self) -> Sequence[Block_co]:
        """Every block, in order."""
