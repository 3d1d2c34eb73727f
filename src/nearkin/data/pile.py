"""Immutable collections that grow without copying what they already hold."""

from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Part = TypeVar("Part", bound=Sized)


def settled(parts: Sequence[Part], join: Callable[[Sequence[Part]], Part]) -> tuple[Part, ...]:
    """Join the last parts until each is over twice the size of all that follows it.

    So there are only log(n) parts, and a row is copied only log(n) times as n rows are added one by one.

    >>> settled(["abcdefghi", "jk", "l"], "".join)
    ('abcdefghi', 'jkl')
    """
    first, tail = len(parts) - 1, len(parts[-1])
    while first > 0 and len(parts[first - 1]) <= 2 * tail:
        first -= 1
        tail += len(parts[first])
    return tuple(parts) if first == len(parts) - 1 else (*parts[:first], join(parts[first:]))


@dataclass(frozen=True, eq=False)
class Pile:
    """An array that can be appended to, in read-only parts that its successors share."""

    parts: tuple[NDArray[Any], ...]

    def __post_init__(self) -> None:
        for part in self.parts:
            part.flags.writeable = False

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __getitem__(self, position: int) -> Any:
        for part in self.parts:
            if position < len(part):
                return part[position]
            position -= len(part)
        raise IndexError(position)

    def appended(self, more: NDArray[Any]) -> "Pile":
        return Pile(settled((*self.parts, more), np.concatenate))

    def take(self, positions: NDArray[np.int64]) -> NDArray[Any]:
        if len(self.parts) == 1:
            return self.parts[0].take(positions, axis=0)
        taken = np.empty(positions.shape + self.parts[0].shape[1:], np.result_type(*self.parts))
        start = 0
        for part in self.parts:
            inside = (positions >= start) & (positions < start + len(part))
            taken[inside] = part[positions[inside] - start]
            start += len(part)
        return taken
