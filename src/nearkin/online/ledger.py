"""A dict and a list that never change, and grow without copying what they already hold."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from nearkin.data import Pile, settled

FEW = 32  # entries, which are quicker to copy than to keep apart


@dataclass(frozen=True, eq=False)
class Ledger:
    """Values by key, in parts that its successors share. A later part overrules an earlier one.

    >>> old = Ledger().with_entry("a", 1)
    >>> old.with_entry("a", 2).get("a"), old.get("a"), old.get("b")
    (2, 1, None)
    """

    parts: tuple[dict[Any, Any], ...] = ({},)

    def get(self, key: Hashable, default: Any = None) -> Any:
        for part in reversed(self.parts):
            if key in part:
                return part[key]
        return default

    def with_entry(self, key: Hashable, value: Any) -> "Ledger":
        if len(last := self.parts[-1]) < FEW:
            return Ledger((*self.parts[:-1], {**last, key: value}))
        return Ledger((*settled(self.parts, _overlaid), {key: value}))


def _overlaid(parts: Sequence[dict[Any, Any]]) -> dict[Any, Any]:
    return dict(chain.from_iterable(part.items() for part in parts))


@dataclass(frozen=True, eq=False)
class Journal:
    """Entries in the order that they came."""

    older: Pile = Pile((np.empty(0, object),))  # noqa: RUF009
    latest: tuple[Any, ...] = ()

    @staticmethod
    def of(entries: Sequence[Any]) -> "Journal":
        return Journal(Pile((np.fromiter(entries, object, len(entries)),)))

    def __iter__(self) -> Iterator[Any]:
        return chain(*self.older.parts, self.latest)

    def appended(self, entry: Any) -> "Journal":
        if len(self.latest) < FEW:
            return Journal(self.older, (*self.latest, entry))
        return Journal(self.older.appended(np.fromiter(self.latest, object, FEW)), (entry,))
