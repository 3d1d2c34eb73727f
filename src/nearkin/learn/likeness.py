"""What makes two rows near."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nearkin.features.encoding import GUIDE, Encoder
from nearkin.features.items import Items
from nearkin.features.sparse import Array, Sparse
from nearkin.learn.explanation import Shares

MOST_SHOWN = 4


class Likeness:
    """Names the terms that two texts share; or the columns in which two rows are closer than two usually are."""

    def __init__(self, encoder: Encoder, typical: Items) -> None:
        columns: Sequence[Any] = getattr(encoder, "columns", ()) if encoder.inputs else ()
        self.terms = getattr(columns[0], "terms", None) if len(columns) == 1 else None
        self.is_by_term = self.terms is not None or (isinstance(typical, Sparse) and not columns)
        self.names: tuple[str, ...] = ()
        if not self.is_by_term:
            groups = getattr(encoder, "groups", None) or {name: (name,) for name in encoder.features}
            self.names = tuple(groups)
            self.owners = np.repeat(np.arange(len(groups)), [len(features) for features in groups.values()])
        if len(self.names) > 1:
            pairs = [self._apart(typical[row - 1 : row], typical[row : row + 1]) for row in range(1, len(typical))]
            # A guide is the other columns over again.
            self.usual = np.sum(pairs, axis=0) / max(len(pairs), 1) * np.array([name != GUIDE for name in self.names])

    def between(self, one: Items, other: Items) -> Shares:
        """For two single rows."""
        if self.is_by_term and isinstance(one, Sparse) and isinstance(other, Sparse):
            places, mine, theirs = np.intersect1d(one.columns, other.columns, return_indices=True)
            amounts = (one.values[mine] * other.values[theirs]).clip(0)
        elif len(self.names) > 1:
            places, amounts = (
                np.arange(len(self.names)),
                (np.sqrt(self.usual) - np.sqrt(self._apart(one, other))).clip(0),
            )
        else:
            return ()
        best = [place for place in np.argsort(-amounts, kind="stable")[:MOST_SHOWN] if amounts[place] > 0]
        return tuple((self._name(int(places[place])), float(amounts[place] / amounts.sum())) for place in best)

    def _name(self, place: int) -> str:
        if self.terms is not None:
            return str(self.terms[place]) if place < len(self.terms) else "a term that training lacked"
        return f"column_{place + 1}" if self.is_by_term else self.names[place]

    def _apart(self, one: Items, other: Items) -> Array:
        if isinstance(one, Sparse) and isinstance(other, Sparse):
            gaps = one.to_scipy() - other.to_scipy()
            return np.bincount(self.owners[gaps.indices], gaps.data**2, len(self.names))
        return np.bincount(self.owners, np.square(np.subtract(one, other, dtype=np.float64))[0], len(self.names))  # type: ignore[arg-type]
