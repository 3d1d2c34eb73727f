"""The sources of a recommendation, and how they are blended into one score for each item."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from nearkin.data import InMemory, shares
from nearkin.features.sparse import starts_of
from nearkin.kernels import recommending
from nearkin.kernels.answers import Answers
from nearkin.kernels.histories import Lists, Tally, link_items
from nearkin.kernels.jit import read_only
from nearkin.kernels.recommending import Links
from nearkin.learn.recommend.histories import Histories, even_parts
from nearkin.search.results import Array, Mask, Neighbours, Positions

REACH, UNTIMED_REACH = 24, 64  # the events to each side of one that count as coming with it
HALF_CLOSE = 6  # events apart at which two count for half
MOST_EVENTS = 1_500  # of an item, that its links are drawn from
MOST_RECALLED = 200  # of a user's events, that recommendations are drawn from
PEERS, PEER_ITEMS, PEER_EVENTS = (
    30,
    20,
    100,
)  # like users; the items to find them by; events of each item and of each user


@dataclass(frozen=True)
class Blend:
    """Each source's weight."""

    items: float = 1.0  # items that come with the user's own
    users: float = 0.0  # what users with a like history have
    content: float = 0.1  # items whose columns are like those of the user's own
    visitors: float = 0.1  # what users with like columns have
    popularity: float = 0.05


@lru_cache(8)
def no_links(owners: int) -> Links:
    return links_of(np.empty((owners, 0)), np.empty((owners, 0)))


def links_of(members: Array, weights: Array) -> Links:
    return Links(
        read_only(np.ascontiguousarray(members, np.int32)), read_only(np.ascontiguousarray(weights, np.float32))
    )


def blended(owners: int, *parts: tuple[Links | None, Array | float]) -> Links:
    """Links side by side, each set times its weight, which may be a column of one for each owner."""
    kept = [(links, weight) for links, weight in parts if links is not None and np.any(weight)]
    if not kept:
        return no_links(owners)
    weights = [links.weights * np.asarray(weight, np.float32) for links, weight in kept]
    return links_of(np.hstack([links.members for links, _ in kept]), np.hstack(weights))


def item_links(histories: Histories, count: int, shrinkage: float) -> tuple[Array, Array]:
    """Each item's most alike: a cosine over the users, in which events count by how close together they came."""
    reach = UNTIMED_REACH if histories.times is None else REACH
    apart = np.abs(np.arange(-reach, reach + 1))
    closeness = ((apart > 0) / (1 + apart / HALF_CLOSE * (histories.times is not None))).astype(np.float32)
    damping = (1 / np.sqrt(histories.likes + shrinkage + 1e-9)).astype(np.float32)
    members, weights = (np.empty((histories.item_count, count), kind) for kind in (np.int32, np.float32))
    lists, (starts, listed) = histories.lists, histories.by_item

    def fill(span: slice) -> None:
        tally = Tally.of(histories.item_count)
        link_items(
            lists, starts, listed, span.start, closeness, MOST_EVENTS, damping, tally, members[span], weights[span]
        )

    work = starts_of(np.minimum(np.diff(starts), MOST_EVENTS) + 10)
    InMemory(even_parts(work, min(int(work[-1]) // 20_000 + 1, 64)), "Linking items").map(fill).collect()
    return members, weights


def popularity(histories: Histories) -> Array:
    """From 0 to 1, by how many have an item, where a rating of 0 or less counts for next to nothing."""
    events = np.diff(histories.by_item[0])
    ratings = histories.ratings
    likes = 1e-3 * events + (
        np.bincount(histories.items, ~(ratings <= 0), len(events)) if ratings is not None else events
    )
    return (likes / (likes.max() or 1)).astype(np.float32)


def recency_weights(half_life: float) -> Array:
    """For the latest event first. They fall to half over `half_life` events, and more slowly after that."""
    weights = 1 / (1 + np.arange(MOST_RECALLED) / half_life)
    return weights[weights >= 0.08].astype(np.float32)


def _in_batches(asked: Histories, label: str) -> InMemory[slice]:
    return InMemory(shares(len(asked), 4_096, 64), label)


def like_users(histories: Histories, asked: Histories, selves: Positions, recency: Array) -> Links:
    """For each history that is asked about, the users with the most like one, other than its own."""
    members, weights = (np.empty((len(asked), PEERS), kind) for kind in (np.int32, np.float32))
    lists, by_item, own = histories.lists, histories.by_item, asked.lists

    def fill(span: slice) -> None:
        part, tally = own._replace(starts=own.starts[span.start :]), Tally.of(len(histories))
        recommending.find_peers(
            part, selves[span], recency[:PEER_ITEMS], *by_item, PEER_EVENTS, lists, tally, members[span], weights[span]
        )

    _in_batches(asked, "Finding like users").map(fill).collect()
    return links_of(members, weights)


@dataclass(frozen=True, eq=False)
class Scorer:
    histories: Histories
    links: Links
    prior: Array
    recency: Array

    @cached_property
    def _by_prior(self) -> Positions:
        return np.argsort(-self.prior, kind="stable")

    def best(self, asked: Histories, peers: Links, k: int, allowed: Mask | None) -> Neighbours:
        """With minus their scores for distances, and infinity in any place that no item fills."""
        own, shared = asked.lists, (self.histories.lists, PEER_EVENTS, self.prior, self._by_prior)

        def answered(part: Lists, their_peers: Links) -> tuple[Array, Array]:
            answers, tally = Answers.of(len(their_peers.members), k, allowed), Tally.of(len(self.prior))
            recommending.recommend(part, self.recency, self.links, their_peers, *shared, tally, answers)
            return answers.positions, answers.distances

        if len(asked) == 1:  # sharing it out would take longer than the scoring
            return Neighbours(*answered(own, peers))
        found = Neighbours.blank(len(asked), k)

        def fill(span: slice) -> None:
            their_peers = Links(peers.members[span], peers.weights[span])
            found.ids[span], found.distances[span] = answered(
                own._replace(starts=own.starts[span.start :]), their_peers
            )

        _in_batches(asked, "Recommending").map(fill).collect()
        return found

    def reasons(self, asked: Histories, given: Positions) -> Positions:
        out = np.full(given.shape, -1)
        recommending.find_reasons(asked.lists, self.recency, self.links, given, Tally.of(len(self.prior)), out)
        return out
