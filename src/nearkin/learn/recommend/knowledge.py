"""All that a recommender learns from its events and tables, before any of it is weighed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import InputError
from nearkin.features.events import Events
from nearkin.kernels.recommending import Links
from nearkin.learn.recommend import signals
from nearkin.learn.recommend.catalogue import Catalogue
from nearkin.learn.recommend.histories import Histories
from nearkin.learn.recommend.names import numbered
from nearkin.learn.recommend.signals import Blend, Scorer, blended, links_of
from nearkin.search.index import Index
from nearkin.search.results import Array

MOST_EVENTS = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Knowledge:
    users: Catalogue
    items: Catalogue
    histories: Histories
    together: tuple[Array, Array]  # links between items, by the events
    alike: tuple[Array, Array] | None  # and by their columns

    @staticmethod
    def of(events: Events, users: Index | None, items: Index | None, neighbours: int, shrinkage: float) -> Knowledge:
        if not 0 < len(events) <= MOST_EVENTS:
            raise InputError(f"There are {len(events):,} events; give from 1 to {MOST_EVENTS:,}.")
        (people, askers), (things, chosen) = _numbered(events, "user", users), _numbered(events, "item", items)
        histories = Histories.of(
            askers, chosen, events.numbers("rating"), events.numbers("time"), (len(people), len(things))
        )
        together = signals.item_links(histories, min(neighbours, len(things)), shrinkage)
        return Knowledge(people, things, histories, together, None if items is None else things.alike())

    def events(self) -> Events:
        own = self.histories
        columns = {
            "user": pl.Series(self.users.ids.tolist()).gather(own.owners()),
            "item": pl.Series(self.items.ids.tolist()).gather(own.items),
            "rating": own.ratings,
            "time": own.times,
        }
        return Events(pl.DataFrame({role: values for role, values in columns.items() if values is not None}))

    def scorer(self, blend: Blend, recency: float) -> Scorer:
        """An item with few events has little else to go by, so its columns count for more."""
        content = blend.content and blend.content + 0.5 / (1 + self.histories.likes[:, None]) ** 2
        links = blended(
            len(self.items), (links_of(*self.together), blend.items), (self.alike and links_of(*self.alike), content)
        )
        prior = signals.popularity(self.histories) * np.float32(max(blend.popularity, 1e-9))
        return Scorer(self.histories, links, prior, signals.recency_weights(recency))

    def like_visitors(self, ids: Array) -> Links | None:
        return self.users.like_these(ids, np.diff(self.histories.starts) > 0)


def _numbered(events: Events, role: str, index: Index | None) -> tuple[Catalogue, Array]:
    described: Any = None if index is None else pl.Series(index.ids.tolist())
    names, numbers = numbered(events.table[role], described)
    catalogue = Catalogue(names, index)
    if index is not None and names.count == len(index) + len(np.unique(numbers)):
        raise InputError(
            f"No {role} of the events, such as {events.table[role][0]!r}, is in their table, whose ids are like "
            f"{described[0]!r}; give both the same ids."
        )
    return catalogue, numbers
