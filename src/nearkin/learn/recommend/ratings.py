"""Predicted ratings: the usual for the user and the item, moved by how the user rated the items linked to it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from nearkin.data import spans
from nearkin.errors import InputError
from nearkin.kernels.recommending import Links
from nearkin.learn.recommend.histories import Histories
from nearkin.search.results import Array, Positions

PRIOR_RATINGS = 5  # an average is drawn towards the usual as if by this many more ratings
PRIOR_LINK = 0.1  # and the linked items' as if by a link of this weight


def _offsets(owners: Array, residuals: Array, count: int) -> Array:
    """With one more, of 0, for -1."""
    return np.bincount(owners, residuals, count + 1) / (np.bincount(owners, minlength=count + 1) + PRIOR_RATINGS)


def _rated(histories: Histories) -> tuple[Array, Array, Array]:
    assert histories.ratings is not None
    has_rating = ~np.isnan(histories.ratings)
    return histories.owners()[has_rating], histories.items[has_rating], histories.ratings[has_rating].astype(np.float64)


@dataclass(frozen=True, eq=False)
class Usual:
    mean: float
    item_offsets: Array
    least: float
    most: float

    @staticmethod
    def of(histories: Histories) -> Usual:
        if histories.ratings is None or np.isnan(histories.ratings).all():
            raise InputError("This model learned from clicks alone; give fit a rating column to predict ratings.")
        users, items, ratings = _rated(histories)
        residuals, by_item = ratings - ratings.mean(), np.zeros(histories.item_count + 1)
        for _ in range(3):
            by_user = _offsets(users, residuals - by_item[items], len(histories))
            by_item = _offsets(items, residuals - by_user[users], histories.item_count)
        return Usual(ratings.mean(), by_item, ratings.min(), ratings.max())

    def predicted(self, asked: Histories, askers: Positions, wanted: Positions, links: Links) -> Array:
        """For pairs of a history's number and an item's, which may be -1."""
        users, items, ratings = _rated(asked)
        residuals = ratings - self.mean - self.item_offsets[items]
        by_user = _offsets(users, residuals, len(asked))
        order = np.argsort(keys := users * asked.item_count + items)
        keys, residuals = (
            np.append(keys[order], np.iinfo(np.int64).max),
            np.append((residuals - by_user[users])[order], 0),
        )
        moves = np.empty(len(wanted))
        for span in spans(len(wanted), 2**14):
            linked = askers[span, None] * asked.item_count + links.members[wanted[span]]
            places = np.searchsorted(keys, linked)
            weights = links.weights[wanted[span]] * (keys[places] == linked) * (wanted[span, None] >= 0)
            moves[span] = (weights * residuals[places]).sum(axis=1) / (weights.sum(axis=1) + PRIOR_LINK)
        return np.clip(self.mean + by_user[askers] + self.item_offsets[wanted] + moves, self.least, self.most)
