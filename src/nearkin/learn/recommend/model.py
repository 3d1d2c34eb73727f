"""A fitted recommender."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from nearkin.data.collection import Part, is_large
from nearkin.errors import InputError, whole_number
from nearkin.features.events import EventColumns, Events, id_column
from nearkin.features.rows import as_collection
from nearkin.features.sparse import starts_of
from nearkin.features.tables import as_table
from nearkin.io.writing import ranked_table
from nearkin.kernels.recommending import Links
from nearkin.learn.recommend import signals
from nearkin.learn.recommend.catalogue import described, with_id_column
from nearkin.learn.recommend.histories import Histories
from nearkin.learn.recommend.knowledge import Knowledge
from nearkin.learn.recommend.names import positions
from nearkin.learn.recommend.ratings import Usual
from nearkin.learn.recommend.signals import Blend, Scorer, blended, no_links
from nearkin.learn.recommend.waiting import histories_of, with_events
from nearkin.names import column_named
from nearkin.search.ids import as_ids
from nearkin.search.index import Index
from nearkin.search.results import Array, Mask, Neighbours, Positions, Ragged
from nearkin.search.where import passing

MOST_RESULTS = 2**28
FEW_EVENTS, MOST_WAITING = 10_000, 100_000  # a model this small is relinked at once; and any, after this many events

log = logging.getLogger("nearkin")


@dataclass(frozen=True, eq=False)
class Recommendations:
    """`ids[i]` and `scores[i]` are for the i-th user or item that was asked about, the best first."""

    ids: Ragged
    scores: Ragged
    fallback: Mask  # where nothing that was liked is known, so that these are only the popular items
    _reasons: Callable[[], Ragged] = field(repr=False)

    @cached_property
    def because(self) -> Ragged:
        """For each result, the liked item that did most for it; or None, if popularity or like people gave it."""
        return self._reasons()


@dataclass(frozen=True, eq=False, repr=False)
class RecommenderModel:
    columns: EventColumns
    known: Knowledge
    blend: Blend
    recency: float
    neighbours: int
    shrinkage: float
    waiting: Events | None = None  # added since the items were linked

    def __repr__(self) -> str:
        events = len(self.known.histories.items) + len(self.waiting or ())
        return f"RecommenderModel({len(self.users):,} users, {len(self.items):,} items, {events:,} events)"

    @property
    def users(self) -> Array:
        return self.known.users.ids

    @property
    def items(self) -> Array:
        """Every item's id, in sorted order. A `where` mask follows this order."""
        return self.known.items.ids

    def recommend(
        self, users: Any = None, k: int = 10, where: Any = None, liked: Any = None, features: Any = None
    ) -> Recommendations:
        """Up to k items that they have not had, for each of some users: by default, all.

        For someone new, give instead the items that they `liked`, the latest last, or their own `features`, or both.
        """
        if is_large(users) and liked is None and features is None:
            return self._tabulated(as_collection(users), k, where)  # type: ignore[no-any-return]
        if liked is None and features is None:
            ids = self.users if users is None else as_ids(users)
            selves, asked = histories_of(ids, self.known, self.waiting)
            visitors = self.known.like_visitors(ids) if self.blend.visitors else None
        elif users is not None:
            raise InputError("Give either users, or what someone new liked and their features.")
        else:
            asked, selves, visitors = self._newcomer(() if liked is None else liked), np.array([-1]), None
            if features is not None:
                visitors = self.known.users.like_rows(features, 20, np.diff(self.known.histories.starts) > 0, "users")
                if len(visitors.members) != 1:
                    raise InputError(f"features has {len(visitors.members)} rows; give one, for one person.")
        alike = (
            signals.like_users(self.known.histories, asked, selves, self._scorer.recency) if self.blend.users else None
        )
        peers = blended(len(asked), (alike, self.blend.users), (visitors, self.blend.visitors))
        found = self._ranked(self._scorer, asked, peers, k, where)
        if np.count_nonzero(found.fallback):
            log.info(
                "Nothing liked is known for %s of %s; they get the popular items.", found.fallback.sum(), len(asked)
            )
        return found

    def _tabulated(self, users: Any, k: int, where: Any) -> Any:
        """For users who are not in memory: a row for each recommendation."""
        name = users.ids or column_named(users.columns, self.columns.user)

        def table(part: Part) -> pl.DataFrame:
            asked = id_column(part.rows[name] if part.ids is None else part.ids)
            found = self.recommend(asked.to_numpy(), k, where)
            items = pl.Series("item", found.ids.values, pl.String if self.items.dtype == object else pl.Int64)
            return ranked_table(asked, found.ids.sizes, [items, pl.Series("score", found.scores.values)])

        with users.naming(users.head):
            example = table(users.head[:1])
        return users.tabulated(users.blocks(table, 64 * k), example)

    def similar(self, items: Any = None, k: int = 10, where: Any = None, features: Any = None) -> Recommendations:
        """Up to k items like each of these; or like each row of `features`, which describe items that are new."""
        if (items is None) == (features is None):
            raise InputError("Give either items, or the features of new ones.")
        if features is not None:
            links = self.known.items.like_rows(features, self._count(k, 1), self._allowed(where), "items")
            found = Neighbours(links.members, np.where(links.weights > 0, -links.weights, np.inf))
            return self._presented(found, np.zeros(len(found.ids), bool), lambda: np.full(found.ids.shape, -1))
        numbers = positions(self.known.items.names, items)
        if (numbers < 0).any():
            raise InputError(
                f"The item {as_ids(items)[numbers < 0].tolist()[0]!r} is not known; the ids are like "
                f"{self.items[:1].tolist()[0]!r}. For a new item, give its features."
            )
        asked = Histories(np.arange(len(numbers) + 1), numbers.astype(np.int32), None, None, len(self.known.items), 1.0)
        return self._ranked(self._likeness, asked, no_links(len(numbers)), k, where)

    def predict(self, users: Any, items: Any) -> Array:
        """The rating that each user would give the item beside them. Either may be a single id."""
        ids, wanted = as_ids(users), positions(self.known.items.names, items)
        if 1 not in (len(ids), len(wanted)) and len(ids) != len(wanted):
            raise InputError(f"There are {len(ids):,} users and {len(wanted):,} items; give one user for each item.")
        distinct, askers = np.unique(ids, return_inverse=True)
        askers, wanted = np.broadcast_arrays(askers, wanted)
        asked = histories_of(distinct, self.known, self.waiting)[1]
        return self._usual.predicted(asked, askers, wanted, self._likeness.links)

    def with_rows(self, events: Any = None, items: Any = None, users: Any = None) -> RecommenderModel:
        """A new model with these events too, and these rows in its tables. The blend and the recency stay.

        An event counts at once for its own user. It counts for others once the items have been `relinked`, which
        happens when enough have gathered, and whenever a table gets rows.
        """
        model = (
            self
            if events is None
            else replace(self, waiting=with_events(self.waiting, events, self.columns, self.known))
        )
        if items is not None or users is not None:
            people = _grown(self.known.users.index, users, self.columns.user, "users")
            return model._relinked(people, _grown(self.known.items.index, items, self.columns.item, "items"))
        linked = len(self.known.histories.items)
        return (
            model.relinked()
            if linked < FEW_EVENTS or len(model.waiting or ()) > min(linked // 10, MOST_WAITING)
            else model
        )

    def relinked(self) -> RecommenderModel:
        """With every added event counted for everyone."""
        return self._relinked(self.known.users.index, self.known.items.index) if self.waiting else self

    def _relinked(self, users: Index | None, items: Index | None) -> RecommenderModel:
        events = self.known.events().joined(self.waiting)
        return replace(self, known=Knowledge.of(events, users, items, self.neighbours, self.shrinkage), waiting=None)

    def _newcomer(self, liked: Any) -> Histories:
        numbers = positions(self.known.items.names, liked)
        if (numbers < 0).any():
            log.info("%s of the %s liked items are not known, and are passed over.", (numbers < 0).sum(), len(numbers))
        items = np.array(list(dict.fromkeys(numbers[numbers >= 0][::-1].tolist()))[::-1], np.int32)
        return Histories(np.array([0, len(items)]), items, None, None, len(self.known.items), 1.0)

    @cached_property
    def _scorer(self) -> Scorer:
        return self.known.scorer(self.blend, self.recency)

    @cached_property
    def _likeness(self) -> Scorer:
        """Popularity is no reason to call two items alike."""
        scorer = self.known.scorer(replace(self.blend, items=self.blend.items or float(not self.blend.content)), 1)
        return replace(scorer, prior=scorer.prior * 0)

    @cached_property
    def _usual(self) -> Usual:
        return Usual.of(self.known.histories)

    def _allowed(self, where: Any) -> Mask | None:
        return None if where is None else passing(where, self.known.items)

    def _count(self, k: int, askers: int) -> int:
        if (k := min(whole_number("k", k), len(self.known.items))) * askers > MOST_RESULTS:
            raise InputError(f"That is {k * askers:,} results; ask for at most {MOST_RESULTS:,} at a time.")
        return k

    def _ranked(self, scorer: Scorer, asked: Histories, peers: Links, k: int, where: Any) -> Recommendations:
        found = scorer.best(asked, peers, self._count(k, len(asked)), self._allowed(where))
        likes = starts_of(asked.lists.weights > 0) if asked.ratings is not None else None
        edges = asked.starts if likes is None else likes[asked.starts]
        fallback = edges[1:] == edges[:-1]
        if peers.weights.size:
            fallback &= ~peers.weights.any(axis=1)
        return self._presented(found, fallback, lambda: scorer.reasons(asked, found.ids))

    def _presented(self, found: Neighbours, fallback: Mask, reasons: Callable[[], Positions]) -> Recommendations:
        is_found, names = found.distances < np.inf, self.known.items.names
        starts = starts_of(is_found.sum(axis=1))

        def because() -> Ragged:
            sources = reasons()[is_found]
            return Ragged(np.where(sources >= 0, names.at(sources).astype(object), None), starts)  # type: ignore[call-overload]

        ids, scores = names.at(found.ids[is_found]), np.negative(found.distances[is_found], dtype=np.float64)
        return Recommendations(Ragged(ids, starts), Ragged(scores, starts), fallback, because)


def _grown(index: Index | None, rows: Any, name: str, what: str) -> Index | None:
    """A row for an id that is there takes the old one's place."""
    if rows is None or index is None:
        return described(rows, name, what) if index is None else index
    table = with_id_column(as_table(rows), index.id_column or name, what)
    ids = table.to_series().to_numpy()
    return index.without(ids[np.isin(ids, index.ids)]).with_rows(table, ids)
