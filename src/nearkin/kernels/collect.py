"""Collect the rows that pass the filter, and verify as few of them as the bounds allow.

Bounds are on a *key* that rises with the distance: its square for Euclidean, its double for cosine, and the
distance itself for inner product. A query's `limit` is a key that no row of its answer can exceed.
"""

from typing import NamedTuple

import numpy as np
from numba import int64

from nearkin.kernels.answers import Answers, accept, begin, finish, is_allowed, reach, replace_greatest
from nearkin.kernels.codes import COSINE, EUCLIDEAN
from nearkin.kernels.distances import Rows, measure
from nearkin.kernels.jit import Array, helper, inlined, pasted
from nearkin.kernels.lanes import WIDTH, lane, padded

_CANDIDATE = np.dtype([("lower", np.float64), ("upper", np.float64), ("position", np.int64)])
_PROGRESS = np.dtype([("limit", np.float64), ("waiting", np.int64)])


def room(k: int) -> int:
    """The length of a query's waiting list."""
    return 160 + 4 * k


class Collector(NamedTuple):
    queries: Array  # float64 (queries, padded columns), loaded
    are_zero: Array  # bool (queries,)
    progress: Array  # _PROGRESS (queries,)
    waiting: Array  # _CANDIDATE (queries, room): passed the filter, not verified yet
    due: Array  # int32 (room,): the rows about to be verified
    uppers: Array  # float64 (queries, at least k): a max-heap of the least upper bounds

    @staticmethod
    def for_batch(queries: int, columns: int, uppers: int) -> "Collector":
        return Collector(
            np.empty((queries, padded(columns))),
            np.empty(queries, bool),
            np.empty(queries, _PROGRESS),
            np.empty((queries, room(uppers)), _CANDIDATE),
            np.empty(room(uppers), np.int32),
            np.empty((queries, uppers)),
        )


@inlined
def key_of(distance: float, metric: int) -> float:
    if metric == EUCLIDEAN:
        return distance * distance
    return 2 * distance if metric == COSINE else distance


@inlined
def first_allowed(answers: Answers, next_twin: Array, position: int) -> int:
    """The first of a row and its later twins that may be returned, or -1."""
    while not is_allowed(answers, position):
        position = next_twin[position] if len(next_twin) else 0
        if position == 0:
            return -1
    return position


@inlined
def accept_twins(answers: Answers, next_twin: Array, query: int, distance: float, twin: int) -> None:
    while twin >= 0 and accept(answers, query, distance, twin) and len(next_twin):
        twin = first_allowed(answers, next_twin, int64(next_twin[twin])) if next_twin[twin] else -1


@pasted
def start_collecting(found: Collector, answers: Answers, metric: int) -> None:
    begin(answers)
    for query in range(len(found.queries)):
        progress = found.progress[query]
        progress.waiting, progress.limit = 0, key_of(reach(answers, query), metric)
        for rank in range(found.uppers.shape[1]):
            found.uppers[query, rank] = np.inf


@helper
def verify(
    found: Collector, answers: Answers, rows: Rows, next_twin: Array, query: int, keep: int, points: Array
) -> None:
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
                accept_twins(answers, next_twin, query, lane(distances, row), int64(found.due[first + row]))
        progress.limit, progress.waiting = min(progress.limit, key_of(reach(answers, query), rows.metric)), kept
        if kept <= keep:
            return


@pasted
def conclude(found: Collector, answers: Answers, rows: Rows, next_twin: Array, points: Array) -> None:
    for query in range(len(found.queries)):
        verify(found, answers, rows, next_twin, query, int64(0), points)
    finish(answers)


@inlined
def offer(found: Collector, query: int, position: int, lower: float, upper: float) -> bool:
    """Put a row on a query's waiting list, and say whether the list is now full."""
    progress, uppers = found.progress[query], found.uppers[query]
    candidate = found.waiting[query, progress.waiting]
    candidate.lower, candidate.upper, candidate.position = lower, upper, position
    progress.waiting += 1
    if len(uppers) and upper < uppers[0]:
        replace_greatest(uppers, upper)
        progress.limit = min(progress.limit, uppers[0])
    return bool(progress.waiting == found.waiting.shape[1])
