"""Sort events into each user's history, and find the items that come close together in those."""

from typing import NamedTuple

import numpy as np
from numba import int64

from nearkin.kernels.jit import Array, helper, kernel
from nearkin.kernels.lanes import prefetch

EVENT = np.dtype([("time", np.float64), ("item", np.int32), ("rating", np.float32)])


class Lists(NamedTuple):
    """Owner i has the entries from `starts[i]` to `starts[i + 1]`. All are read-only."""

    starts: Array  # int64 (owners + 1,)
    members: Array  # int32
    weights: Array  # float32


@kernel
def deal(users: Array, items: Array, ratings: Array, times: Array, first: int, ends: Array, out: Array) -> None:
    """Put the events of users from `first` on at their `ends`, in order, and move those along."""
    for number in range(len(users)):
        user = np.uint64(users[number] - first)
        if user < len(ends):
            event = out[ends[user]]
            event.item, event.rating = items[number], ratings[number] if len(ratings) else np.nan
            event.time = times[number] if len(times) else 0.0
            ends[user] += 1


@helper
def _sort_by_time(events: Array, spare: Array) -> None:
    """A stable merge sort, which passes over runs that are in order."""
    size = 1
    while size < len(events):
        for middle in range(size, len(events), 2 * size):
            if events[middle - 1].time > events[middle].time:
                for place in range(size):
                    spare[place] = events[middle - size + place]
                left, right, stop = 0, middle, min(middle + size, len(events))
                while left < size:
                    is_right = right < stop and events[right].time < spare[left].time
                    events[left + right - size] = events[right] if is_right else spare[left]
                    left, right = left + (not is_right), right + is_right
        size *= 2


@kernel
def tidy(events: Array, starts: Array, shuffles: bool, seen: Array, spare: Array, sizes: Array) -> None:
    """Order each history, the latest last, with only the last event for an item. Close them up, and give their sizes.

    `seen` is -1 for each item. `shuffles` is for events with no times, whose order may say nothing of likeness.
    """
    end = starts[0]
    for user in range(len(sizes)):
        own = events[starts[user] : starts[user + 1]]
        _sort_by_time(own, spare)
        for place in range(len(own)):
            seen[own[place].item] = place
        first, state = end, int64(0)
        for place in range(len(own)):
            if seen[own[place].item] == place:
                events[end], end = own[place], end + 1
                if shuffles:
                    state = (state + events[end - 1].item) * 6364136223846793005 + 1442695040888963407
                    other = first + (state >> 33 & 0x3FFFFFFF) % (end - first)
                    spare[0] = events[other]
                    events[other] = events[end - 1]
                    events[end - 1] = spare[0]
        sizes[user] = end - first


@kernel
def index_by_item(histories: Lists, first: int, ends: Array, out: Array) -> None:
    """List each event under its item, for items from `first` on. `out` is int32 (events, 2): user, then place."""
    for user in range(len(histories.starts) - 1):
        for place in range(histories.starts[user], histories.starts[user + 1]):
            item = np.uint64(histories.members[place] - first)
            if item < len(ends):
                out[ends[item], 0], out[ends[item], 1] = user, place
                ends[item] += 1


@helper
def _count_over(bits: Array, bar: int) -> int:
    count = np.int32(0)
    for place in range(len(bits)):
        count = np.int32(count + (bits[place] > np.int32(bar)))
    return int64(count)  # type: ignore[no-any-return]


@helper
def keep_greatest(members: Array, weights: Array, kept_members: Array, kept_weights: Array) -> None:
    """Fill the kept arrays with the greatest of the weights above 0, in no order, and any spare places with 0."""
    bits, wanted = weights.view(np.int32), len(kept_members)  # positive floats are in the order of their bits
    low, high = 0, 0x7F800000 * (len(members) > wanted)
    while high - low > 1:
        count = _count_over(bits, (low + high) // 2)
        low, high = (low if count < wanted else (low + high) // 2), (high if count > wanted else (low + high) // 2)
    count = 0
    for place in range(len(members)):
        if bits[place] > high:
            kept_members[count], kept_weights[count], count = members[place], weights[place], count + 1
    for place in range(len(members) if count < wanted and high else 0):
        if bits[place] == high and count < wanted:
            kept_members[count], kept_weights[count], count = members[place], weights[place], count + 1
    for place in range(count, wanted):
        kept_members[place], kept_weights[place] = 0, 0


class Tally(NamedTuple):
    """Sums for a few of many members, which `sums` is 0 outside."""

    sums: Array  # float32 (members,)
    touched: Array  # int32 (members + 1,)
    values: Array  # float32 (members,): scratch space

    @staticmethod
    def of(members: int) -> "Tally":
        return Tally(np.zeros(members, np.float32), np.empty(members + 1, np.int32), np.empty(members, np.float32))


@helper
def add_scaled(tally: Tally, count: int, members: Array, weights: Array, factors: Array, scale: float) -> int:
    """Add `scale * weights`, times `factors` unless there are none. Return the new count of members touched."""
    touched = np.uint64(count)
    for place in range(len(members)):
        member, amount = np.uint32(members[place]), weights[place] * np.float32(scale)
        before = tally.sums[member]
        tally.sums[member] = after = before + (amount * factors[place] if len(factors) else amount)
        tally.touched[touched] = member
        touched += np.uint64((before == 0) & (after > 0))
    return int64(touched)  # type: ignore[no-any-return]


@kernel
def link_items(
    histories: Lists,
    item_starts: Array,
    by_item: Array,
    first: int,
    closeness: Array,
    most_events: int,
    damping: Array,
    tally: Tally,
    members: Array,
    weights: Array,
) -> None:
    """For items from `first` on, the others that come nearest them in the most histories.

    `closeness` is what each place counts for, in a window around an event. A sum is multiplied by both items'
    `damping`. Of an item with over `most_events`, an even sample stands for all.
    """
    reach = len(closeness) // 2
    for number in range(len(members)):
        item, count = first + number, int64(0)
        start, stop = item_starts[item], item_starts[item + 1]
        stride = (stop - start) // most_events + 1
        for entry in range(start, stop, stride):
            user, place = by_item[entry, 0], by_item[entry, 1]
            prefetch(histories.members, (int64(by_item[min(entry + 4 * stride, stop - 1), 1]),), 0)
            near = slice(max(place - reach, histories.starts[user]), min(place + reach + 1, histories.starts[user + 1]))
            factors, scale = closeness[near.start - place + reach :], histories.weights[place] * stride
            count = add_scaled(tally, count, histories.members[near], histories.weights[near], factors, scale)
        for place in range(count):
            other = np.uint32(tally.touched[place])
            tally.values[place], tally.sums[other] = tally.sums[other] * damping[other] * damping[item], 0
        keep_greatest(tally.touched[:count], tally.values[:count], members[number], weights[number])
