"""Collect the rows that pass the filter, and verify as few of them as the bounds allow.

Bounds are on a *key* that rises with the distance: its square for Euclidean, its double for cosine, and the
distance itself for inner product. A query's `limit` is a key that no row of its answer can exceed.
"""

from typing import NamedTuple

import numpy as np
from numba import int64

from nearkin.kernels.distances import COSINE, EUCLIDEAN, Rows, measure
from nearkin.kernels.jit import Array, helper, inlined
from nearkin.kernels.lanes import WIDTH, lane

CANDIDATE = np.dtype([("lower", np.float64), ("upper", np.float64), ("position", np.int64)])
MATCH = np.dtype([("query", np.int64), ("position", np.int64), ("distance", np.float64)])
PROGRESS = np.dtype([("limit", np.float64), ("waiting", np.int64)])
NOBODY = np.iinfo(np.int64).max


class Collector(NamedTuple):
    """What a batch of queries has found so far. With k = 0 it collects all rows within `radii` instead."""

    queries: Array  # float64 (queries, padded columns), loaded
    are_zero: Array  # bool (queries,)
    allowed: Array  # bool (rows,), read-only; empty if all are
    progress: Array  # PROGRESS (queries,)
    waiting: Array  # CANDIDATE (queries, room): passed the filter, not verified yet
    due: Array  # int32 (room,): scratch space for the rows about to be verified
    uppers: Array  # float64 (queries, at least k): a max-heap of the least upper bounds
    distances: Array  # float64 (queries, k): with `positions`, a max-heap of the best verified rows
    positions: Array  # int64 (queries, k)
    radii: Array  # float64 (queries,), or empty
    matches: Array  # MATCH (room,): rows within their query's radius
    counts: Array  # int64 (2,): matches, even those there was no room for; rows verified


@inlined
def key_of(distance: float, metric: int) -> float:
    if metric == EUCLIDEAN:
        return distance * distance
    return 2 * distance if metric == COSINE else distance


@inlined
def _replace_upper(heap: Array, upper: float) -> None:
    parent, child = np.uint64(0), np.uint64(1)
    one, size = np.uint64(1), np.uint64(len(heap))
    while child < size:
        child += np.uint64(heap[min(child + one, size - one)] > heap[child])
        if heap[child] <= upper:
            break
        heap[parent] = heap[child]
        parent, child = child, child + child + one
    heap[parent] = upper


@inlined
def _before(distance: float, position: int, other_distance: float, other_position: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (position < other_position))


@helper
def _replace_best(distances: Array, positions: Array, distance: float, position: int) -> None:
    parent, child = np.uint64(0), np.uint64(1)
    one, size = np.uint64(1), np.uint64(len(distances))
    while child < size:
        sibling = min(child + one, size - one)
        child += np.uint64(_before(distances[child], positions[child], distances[sibling], positions[sibling]))
        if _before(distances[child], positions[child], distance, position):
            break
        distances[parent], positions[parent] = distances[child], positions[child]
        parent, child = child, child + child + one
    distances[parent], positions[parent] = distance, position


@helper
def sort_best(distances: Array, positions: Array) -> None:
    """Turn a heap into a list, nearest first."""
    for done in range(1, len(distances)):
        last = len(distances) - done
        distance, position = distances[last], positions[last]
        distances[last], positions[last] = distances[0], positions[0]
        _replace_best(distances[:last], positions[:last], distance, position)


@inlined
def first_allowed(allowed: Array, next_twin: Array, position: int) -> int:
    """The first of a row and its later twins that may be returned, or -1."""
    while len(allowed) and not allowed[position]:
        position = next_twin[position] if len(next_twin) else 0
        if position == 0:
            return -1
    return position


@inlined
def _accept(found: Collector, next_twin: Array, query: int, position: int, distance: float) -> None:
    """Take a verified row and its twins into the answer, as far as they belong there."""
    distances, positions = found.distances[query], found.positions[query]
    while position >= 0:
        if len(distances):
            if not _before(distance, position, distances[0], positions[0]):
                return
            _replace_best(distances, positions, distance, position)
        else:
            if distance > found.radii[query]:
                return
            if found.counts[0] < len(found.matches):
                match = found.matches[found.counts[0]]
                match.query, match.position, match.distance = query, position, distance
            found.counts[0] += 1
        if len(next_twin) == 0 or next_twin[position] == 0:
            return
        position = first_allowed(found.allowed, next_twin, int64(next_twin[position]))


@helper
def verify(found: Collector, rows: Rows, next_twin: Array, query: int, keep: int, points: Array) -> None:
    """Shorten a query's waiting list to at most `keep` rows, without losing one that could be in the answer.

    First go the rows that the limit has overtaken. Then the favourites, those with the least upper bounds,
    are verified, which brings the limit close to the k-th distance. Last, the others are verified too.
    """
    progress, waiting = found.progress[query], found.waiting[query]
    for stage in range(3):
        favourite = -np.inf if stage == 0 else np.inf
        if stage == 1 and found.uppers.shape[1]:
            favourite = found.uppers[query, 0]
        kept = due = 0
        for number in range(progress.waiting):
            candidate = waiting[number]
            is_live, is_due = candidate.lower <= progress.limit, candidate.upper <= favourite
            found.due[due] = candidate.position
            waiting[kept] = candidate
            due, kept = due + (is_live & is_due), kept + (is_live & (not is_due))
        for first in range(0, due, WIDTH):
            distances = measure(rows, found.due[:due], first, found.queries[query], found.are_zero[query], points)
            for row in range(min(WIDTH, due - first)):
                _accept(found, next_twin, query, int64(found.due[first + row]), lane(distances, row))
        if found.distances.shape[1]:
            progress.limit = min(progress.limit, key_of(found.distances[query, 0], rows.metric))
        found.counts[1] += due
        progress.waiting = kept
        if kept <= keep:
            return


@inlined
def offer(found: Collector, query: int, position: int, lower: float, upper: float) -> bool:
    """Put a row on a query's waiting list, and say whether the list is now full."""
    progress, uppers = found.progress[query], found.uppers[query]
    candidate = found.waiting[query, progress.waiting]
    candidate.lower, candidate.upper, candidate.position = lower, upper, position
    progress.waiting += 1
    if len(uppers) and upper < uppers[0]:
        _replace_upper(uppers, upper)
        progress.limit = min(progress.limit, uppers[0])
    return bool(progress.waiting == found.waiting.shape[1])
