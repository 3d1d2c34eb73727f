"""What makes two rows near."""

import numpy as np

from nearkin.features.encoding import Encoder
from nearkin.features.items import Items
from nearkin.features.sparse import Array, Sparse
from nearkin.learn.explanation import Shares

MOST_SHOWN = 4


class Likeness:
    """Names the terms that two texts share; or the columns in which two rows are closer than two usually are."""

    def __init__(self, encoder: Encoder, typical: Items) -> None:
        groups = getattr(encoder, "groups", None)
        self.is_by_term = isinstance(typical, Sparse) and (groups is None or len(groups) == 1)
        if self.is_by_term or groups is None:
            self.names, self.owners = encoder.features, np.arange(len(encoder.features))
        else:
            self.names = tuple(groups)
            self.owners = np.repeat(np.arange(len(groups)), [len(features) for features in groups.values()])
        self.usual = np.zeros(len(self.names))
        if len(self.names) > 1 and not self.is_by_term:
            self.usual = sum(self._apart(typical[[row - 1]], typical[[row]]) for row in range(len(typical))) / len(
                typical
            )

    def between(self, one: Items, other: Items) -> Shares:
        """For two single rows."""
        if len(self.names) < 2:
            return ()
        if isinstance(one, Sparse) and isinstance(other, Sparse) and self.is_by_term:
            places, mine, theirs = np.intersect1d(one.columns, other.columns, return_indices=True)
            amounts = (one.values[mine] * other.values[theirs]).clip(0) * (places < len(self.names))
        else:
            places, amounts = (
                np.arange(len(self.names)),
                (np.sqrt(self.usual) - np.sqrt(self._apart(one, other))).clip(0),
            )
        best = [place for place in np.argsort(-amounts, kind="stable")[:MOST_SHOWN] if amounts[place] > 0]
        return tuple((self.names[places[place]], float(amounts[place] / amounts.sum())) for place in best)

    def _apart(self, one: Items, other: Items) -> Array:
        if isinstance(one, Sparse) and isinstance(other, Sparse):
            gaps = one.to_scipy() - other.to_scipy()
            return np.bincount(self.owners[gaps.indices], gaps.data**2, len(self.names))
        return np.bincount(self.owners, np.square(np.subtract(one, other, dtype=np.float64))[0], len(self.names))  # type: ignore[arg-type]
