"""Score items for a history: through the items that its own are linked to, and through people with a like one."""

from typing import NamedTuple

import numpy as np
from numba import float32, int64

from nearkin.kernels.answers import NOBODY, Answers, accept, begin, finish, is_allowed
from nearkin.kernels.histories import Lists, Tally, add_scaled, keep_greatest
from nearkin.kernels.jit import Array, inlined, kernel


class Links(NamedTuple):
    """The same number for each owner. Spare places have a weight of 0."""

    members: Array  # int32 (owners, links), read-only
    weights: Array  # float32, the same


@inlined
def _latest(lists: Lists, owner: int, most: int) -> slice:
    return slice(max(lists.starts[owner], lists.starts[owner + 1] - most), lists.starts[owner + 1])


@kernel
def find_peers(
    asked: Lists,
    selves: Array,
    recency: Array,
    item_starts: Array,
    by_item: Array,
    most_events: int,
    histories: Lists,
    tally: Tally,
    members: Array,
    weights: Array,
) -> None:
    """For each history, the users who share most of its latest items, and the rarer the better."""
    for number in range(len(selves)):
        latest, count = _latest(asked, number, len(recency)), 0
        for place in range(latest.start, latest.stop):
            start, stop = item_starts[asked.members[place]], item_starts[asked.members[place] + 1]
            amount = asked.weights[place] * recency[latest.stop - 1 - place] / np.sqrt(float32(stop - start + 1))
            stride = (stop - start) // most_events + 1
            for entry in range(start + asked.members[place] % stride, stop, stride):
                user = by_item[entry, 0]
                before = tally.sums[user]
                tally.sums[user] += amount * histories.weights[by_item[entry, 1]]
                tally.touched[count] = user
                count += (before == 0) & (tally.sums[user] > 0)
        for place in range(count):
            user = tally.touched[place]
            size = float32(histories.starts[user + 1] - histories.starts[user])
            tally.values[place], tally.sums[user] = tally.sums[user] / np.sqrt(size) * (user != selves[number]), 0
        keep_greatest(tally.touched[:count], tally.values[:count], members[number], weights[number])


@kernel
def recommend(
    asked: Lists,
    recency: Array,
    links: Links,
    peers: Links,
    histories: Lists,
    peer_events: int,
    prior: Array,
    by_prior: Array,
    tally: Tally,
    answers: Answers,
) -> None:
    """Each history's best items that are not in it, with minus their scores for distances.

    `recency` is what the latest events count for. `peers` has a row for each history.
    """
    begin(answers)
    for number in range(len(answers.distances)):
        own = asked.members[asked.starts[number] : asked.starts[number + 1]]
        latest, count = _latest(asked, number, len(recency)), int64(0)
        for item in own:
            tally.sums[item] = -np.inf
        for place in range(latest.start, latest.stop):
            item, scale = asked.members[place], asked.weights[place] * recency[latest.stop - 1 - place]
            count = add_scaled(tally, count, links.members[item], links.weights[item], recency[:0], scale)
        for rank in range(peers.members.shape[1]):
            theirs, scale = (
                _latest(histories, int64(peers.members[number, rank]), peer_events),
                peers.weights[number, rank],
            )
            count = add_scaled(tally, count, histories.members[theirs], histories.weights[theirs], recency[:0], scale)
        for place in range(count):
            item = np.uint32(tally.touched[place])
            distance = -np.float64(tally.sums[item] + prior[item])
            if distance <= answers.distances[number, 0] and is_allowed(answers, int64(item)):
                accept(answers, number, distance, int64(item))
        for item in by_prior:
            if -prior[item] > answers.distances[number, 0] or prior[item] == 0:
                break
            if tally.sums[item] == 0 and is_allowed(answers, int64(item)):
                accept(answers, number, -np.float64(prior[item]), int64(item))
        for item in tally.touched[:count]:
            tally.sums[item] = 0
        for item in own:
            tally.sums[item] = 0
    finish(answers)


@kernel
def find_reasons(asked: Lists, recency: Array, links: Links, given: Array, tally: Tally, out: Array) -> None:
    """For each item that was given, the one in the history that did most for it, or -1."""
    for number in range(len(given)):
        latest, count = _latest(asked, number, len(recency)), 0
        while count < given.shape[1] and given[number, count] != NOBODY:
            tally.touched[given[number, count]], tally.sums[given[number, count]], count = -1, 0, count + 1
        for place in range(latest.start, latest.stop):
            item, scale = asked.members[place], asked.weights[place] * recency[latest.stop - 1 - place]
            for rank, member in enumerate(links.members[item]):
                if links.weights[item, rank] * scale > tally.sums[member]:
                    tally.sums[member], tally.touched[member] = links.weights[item, rank] * scale, item
        for rank in range(count):
            out[number, rank] = tally.touched[given[number, rank]]
