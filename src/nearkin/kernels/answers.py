"""Where every kind of scan puts the rows that it has measured: each query's k best, or all within its radius."""

from typing import NamedTuple

import numpy as np
from numba import boolean

from nearkin.kernels.jit import Array, helper, inlined, read_only

MATCH = np.dtype([("query", np.int64), ("position", np.int64), ("distance", np.float64)])
NOBODY = np.iinfo(np.int64).max
MOST_SORTED = 48  # a heap this small is kept in falling order, which is quicker

_EVERY_ROW, _NO_RADII, _NO_MATCHES = np.frombuffer(b"", bool), np.empty(0), np.empty(0, MATCH)


class Answers(NamedTuple):
    allowed: Array  # bool (rows,), read-only; empty if all are
    distances: Array  # float64 (queries, k): with `positions`, a max-heap of the best rows; k is 0 if there are radii
    positions: Array  # int64 (queries, k); NOBODY, at infinity, where no row has been found
    radii: Array  # float64 (queries,), or empty
    matches: Array  # MATCH (room,)
    matched: Array  # int64 (1,): how many, even those there was no room for

    @staticmethod
    def of(queries: int, k: int, allowed: Array | None, radii: Array = _NO_RADII, room: int = 0) -> "Answers":
        return Answers(
            _EVERY_ROW if allowed is None else read_only(allowed),
            np.empty((queries, k)),
            np.empty((queries, k), np.int64),
            radii,
            np.empty(room, MATCH) if room else _NO_MATCHES,
            np.zeros(1, np.int64),
        )


@helper
def begin(answers: Answers) -> None:
    for query in range(len(answers.distances)):
        for rank in range(answers.distances.shape[1]):
            answers.distances[query, rank], answers.positions[query, rank] = np.inf, NOBODY


@inlined
def reach(answers: Answers, query: int) -> float:
    """No row further than this can join the query's answer."""
    return float(answers.radii[query] if len(answers.radii) else answers.distances[query, 0])


@inlined
def is_allowed(answers: Answers, position: int) -> bool:
    return len(answers.allowed) == 0 or bool(answers.allowed[position])


@inlined
def _before(distance: float, position: int, other_distance: float, other_position: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (position < other_position))


@inlined
def could_join(answers: Answers, query: int, distance: float, position: int) -> bool:
    if len(answers.radii):
        return bool(distance <= answers.radii[query])
    return _before(distance, position, answers.distances[query, 0], answers.positions[query, 0])


@inlined
def _replace_best(distances: Array, positions: Array, distance: float, position: int, is_sorted: bool) -> None:
    parent, child = np.uint64(0), np.uint64(1)
    one, size = np.uint64(1), np.uint64(len(distances))
    if is_sorted:
        while (
            child < size
            and distances[child] >= distance
            and (distances[child] > distance or positions[child] > position)
        ):
            distances[parent], positions[parent] = distances[child], positions[child]
            parent, child = child, child + one
        child = size
    while child < size:
        sibling = min(child + one, size - one)
        child += np.uint64(_before(distances[child], positions[child], distances[sibling], positions[sibling]))
        if _before(distances[child], positions[child], distance, position):
            break
        distances[parent], positions[parent] = distances[child], positions[child]
        parent, child = child, child + child + one
    distances[parent], positions[parent] = distance, position


@inlined
def accept(answers: Answers, query: int, distance: float, position: int) -> bool:
    """Take a row into the query's answer if it belongs there, and say whether it did."""
    if not could_join(answers, query, distance, position):
        return False
    if len(answers.radii) == 0:
        _replace_best(
            answers.distances[query],
            answers.positions[query],
            distance,
            position,
            answers.distances.shape[1] <= MOST_SORTED,
        )
        return True
    if answers.matched[0] < len(answers.matches):
        match = answers.matches[answers.matched[0]]
        match.query, match.position, match.distance = query, position, distance
    answers.matched[0] += 1
    return True


@helper
def finish(answers: Answers) -> None:
    """Turn each heap into a list, nearest first."""
    for query in range(len(answers.distances)):
        distances, positions = answers.distances[query], answers.positions[query]
        if len(distances) <= MOST_SORTED:
            for rank in range(len(distances) // 2):
                distances[rank], distances[-1 - rank] = distances[-1 - rank], distances[rank]
                positions[rank], positions[-1 - rank] = positions[-1 - rank], positions[rank]
            continue
        for last in range(len(distances) - 1, 0, -1):
            distance, position = distances[last], positions[last]
            distances[last], positions[last] = distances[0], positions[0]
            _replace_best(distances[:last], positions[:last], distance, position, boolean(False))


@inlined
def replace_greatest(heap: Array, value: float) -> None:
    """In a max-heap of plain numbers."""
    parent, child = np.uint64(0), np.uint64(1)
    one, size = np.uint64(1), np.uint64(len(heap))
    while child < size:
        child += np.uint64(heap[min(child + one, size - one)] > heap[child])
        if heap[child] <= value:
            break
        heap[parent] = heap[child]
        parent, child = child, child + child + one
    heap[parent] = value
