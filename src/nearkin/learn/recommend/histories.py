"""Each user's events, in order, as arrays."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from nearkin.data import InMemory, thread_count
from nearkin.features.sparse import runs, starts_of
from nearkin.kernels import histories as kernels
from nearkin.kernels.jit import read_only
from nearkin.search.results import Array, Positions

FAINTEST_LIKE = 0.1  # a rating under about a third of a good one is no like at all
THREAD_EVENTS = 200_000  # that are worth waking a thread for


def even_parts(starts: Array, count: int) -> list[slice]:
    """Runs of owners that have about as many entries each."""
    edges = np.searchsorted(starts, np.linspace(0, starts[-1], count + 1)[1:-1]).tolist()
    return [slice(*ends) for ends in pairwise([0, *edges, len(starts) - 1])]


def _thread_parts(starts: Array) -> InMemory[slice]:
    return InMemory(even_parts(starts, min(thread_count(), int(starts[-1]) // THREAD_EVENTS + 1)))


@dataclass(frozen=True, eq=False)
class Histories:
    """A user has an item once: the later event counts."""

    starts: Array  # int64 (users + 1,)
    items: Array  # int32
    ratings: Array | None  # float32; NaN for a plain click
    times: Array | None
    item_count: int
    good_rating: float  # the median of those above 0

    @staticmethod
    def of(
        users: Array,
        items: Array,
        ratings: Array | None,
        times: Array | None,
        shape: tuple[int, int],
        good_rating: float | None = None,
    ) -> Histories:
        starts, events = starts_of(np.bincount(users, minlength=shape[0])), np.empty(len(users), kernels.EVENT)
        askers, chosen, amounts, moments = [
            read_only(np.ascontiguousarray(() if values is None else values, kind))
            for values, kind in ((users, np.int32), (items, np.int32), (ratings, np.float32), (times, np.float64))
        ]
        sizes = np.empty(shape[0], np.int64)

        def gathered(span: slice) -> Array:
            own = starts[span.start : span.stop + 1]
            kernels.deal(askers, chosen, amounts, moments, span.start, own[:-1].copy(), events)
            spare = np.empty(np.diff(own).max(initial=0), kernels.EVENT)
            kernels.tidy(events, own, times is None, np.empty(shape[1], np.int32), spare, sizes[span])
            return events[own[0] : own[0] + sizes[span].sum()]

        parts = _thread_parts(starts).map(gathered).collect()

        def field(name: str, given: Array | None) -> Any:
            return None if given is None else np.concatenate([part[name] for part in parts])

        kept = field("rating", ratings)
        if good_rating is None:
            some = np.zeros(0) if kept is None else kept[:: len(kept) // 100_000 + 1]
            good_rating = float(np.median(some[some > 0])) if (some > 0).any() else 1.0
        return Histories(starts_of(sizes), field("item", items), kept, field("time", times), shape[1], good_rating)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __reduce__(self) -> tuple[Any, ...]:
        return Histories, (self.starts, self.items, self.ratings, self.times, self.item_count, self.good_rating)

    @cached_property
    def lists(self) -> kernels.Lists:
        """With how much each event says that the user likes the item: 1 for a click or a good rating, down to 0."""
        likes = np.ones(len(self.items), np.float32)
        if self.ratings is not None:
            likes = np.square(np.fmin(np.maximum(self.ratings, 0) / np.float32(self.good_rating), likes))
            likes *= likes >= FAINTEST_LIKE
        return kernels.Lists(*map(read_only, (self.starts, self.items, likes)))

    @cached_property
    def by_item(self) -> tuple[Array, Array]:
        """Where each item's events begin in a list of them all, and that list: each one's user and place."""
        starts, listed = (
            starts_of(np.bincount(self.items, minlength=self.item_count)),
            np.empty((len(self.items), 2), np.int32),
        )
        lists = self.lists
        _thread_parts(starts).map(
            lambda span: kernels.index_by_item(lists, span.start, starts[span].copy(), listed)
        ).collect()
        return starts, listed

    @cached_property
    def likes(self) -> Array:
        """How much each item is liked, in all."""
        if self.ratings is None:
            return np.diff(self.by_item[0]).astype(np.float64)
        return np.bincount(self.items, self.lists.weights, self.item_count)

    def owners(self) -> Positions:
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def only(self, places: Array | slice, starts: Array) -> Histories:
        """New histories, of the events at these places."""
        ratings, times = (None if values is None else values[places] for values in (self.ratings, self.times))
        return Histories(starts, self.items[places], ratings, times, self.item_count, self.good_rating)

    def taken(self, users: Positions) -> Histories:
        """These users' histories, and an empty one for -1."""
        if len(users) == len(self) and (users == np.arange(len(users))).all():
            return self
        if len(users) == 1 and (user := users.item()) >= 0:
            ends = self.starts[user : user + 2]
            return self.only(slice(*ends.tolist()), ends - ends[0])
        return self.only(*runs(self.starts[users], np.where(users < 0, 0, self.starts[users + 1] - self.starts[users])))
