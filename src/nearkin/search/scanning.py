"""What every compiled search shares: queries go in batches to the threads, and answers come back in order."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from nearkin.data import InMemory, shares
from nearkin.kernels.answers import Answers
from nearkin.search.results import Array, Mask, Neighbours, Pairs, Positions

Scan = Callable[[Positions, Answers], None]  # answers the queries with these numbers

TASK_SECONDS = (2e-4, 0.2)  # worth waking a thread for; short enough that Ctrl-C is answered


def batches(order: Positions, seconds_a_query: float, most: int = 4096) -> list[Positions]:
    if len(order) == 1:
        return [order]
    least, longest = (int(seconds / seconds_a_query) for seconds in TASK_SECONDS)
    most = min(most, max(longest, 16))
    return [order[span] for span in shares(len(order), most, min(least, most))]


class Scanner(ABC):
    @abstractmethod
    def plan(self, queries: Any, k: int) -> tuple[Sequence[Positions], Scan]:
        """Batches that hold each query's number once, and how to answer one. k is 0 for a search by radius."""

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Neighbours:
        """The positions of the k nearest allowed rows. There must be that many."""
        parts, scan = self.plan(queries, k)
        if len(queries) == 1:  # sharing it out would take longer than the scan
            scan(parts[0], answers := Answers.of(1, k, allowed))
            return Neighbours(answers.positions, answers.distances)
        found = Neighbours.blank(len(queries), k)

        def fill(batch: Positions) -> None:
            scan(batch, answers := Answers.of(len(batch), k, allowed))
            found.ids[batch], found.distances[batch] = answers.positions, answers.distances

        InMemory(parts, "Searching").map(fill).collect()
        return found

    def within(self, queries: Any, radii: Array, allowed: Mask | None) -> Pairs:
        parts, scan = self.plan(queries, 0)

        def answer(batch: Positions, room: int = 2**18) -> Pairs:
            scan(batch, answers := Answers.of(len(batch), 0, allowed, radii[batch], room))
            if answers.matched[0] > room:
                return answer(batch, answers.matched[0])
            matches = answers.matches[: answers.matched[0]]
            return Pairs(batch[matches["query"]], np.array(matches["position"]), np.array(matches["distance"]))

        return Pairs.join(InMemory(parts, "Searching").map(answer).collect())
