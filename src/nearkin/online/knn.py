"""k nearest neighbours, one row at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import repeat
from math import fsum
from operator import mul
from typing import Any

import numpy as np

from nearkin.errors import one_of, whole_number
from nearkin.features.encoding import AsTheyAre
from nearkin.features.targets import TASKS
from nearkin.features.vectors import Matrix
from nearkin.learn.examples import Examples
from nearkin.learn.votes import Voters
from nearkin.online.cells import Answer, task_of
from nearkin.online.numbering import Numbering
from nearkin.online.refitting import Refitting
from nearkin.search.metrics import EUCLIDEAN

TAIL_CELLS, FEWEST_IN_TAIL = 8_192, 32  # the tail is indexed once it has this many numbers, and rows
MOST_TIED = 50  # rows of the tail; more than this vote in groups, by distance and class

Near = list[tuple[float, float, float]]  # for each example: its distance, its answer, and its count of rows


@dataclass(frozen=True, eq=False, repr=False)
class KNN(Refitting):
    """The mean or the vote of the k nearest rows, as `nk.KNN(k, "euclidean", "equal")` would give it.

    It keeps every row, or the last `memory`. The first answer sets `task`, unless it is given.

    >>> KNN(k=1).updated({"x": 0}, "low").updated({"x": 10}, "high").predict({"x": 8})
    'high'
    """

    k: int = 5
    memory: int | None = None
    task: str | None = None
    classes: Numbering = field(default=Numbering(), kw_only=True)
    examples: Examples | None = field(default=None, kw_only=True)
    # The latest rows, which are searched one by one. Each is a column: its features, then its answer or class number.
    tail: Matrix | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", whole_number("k", self.k))
        if self.memory is not None:
            object.__setattr__(self, "memory", whole_number("memory", self.memory))
        if self.task is not None:
            one_of("task", self.task, TASKS)

    @property
    def name(self) -> str:
        return f"{self.k}-NN of the last {self.memory}" if self.memory else f"{self.k}-NN"

    @property
    def answers(self) -> str | None:
        return self.task

    @property
    def most_rows(self) -> int | None:
        return self.memory

    def _answer(self, vector: list[float]) -> Answer:
        near = self._near(np.array([vector]))
        _, answers, counts = zip(*near, strict=True)
        if sum(counts) <= self.k:  # every row has a whole vote, as is usual, and NumPy would only slow the count
            if self.task == "regress":
                return fsum(map(mul, answers, counts)) / sum(counts)
            if answers.count(leader := max(answers, key=answers.count)) > sum(counts) / 2:
                return self.classes.labels.get(leader)
        return self._vote(near)

    def _vote(self, near: Near) -> Answer:
        distances, answers, counts = np.array(near).T
        if self.task == "classify":
            classes, answers = np.unique(answers, return_inverse=True)
        asking = np.zeros(len(near), np.int64)
        voters = Voters.of(1, asking, asking, distances, answers, counts, counts)
        shares = voters.shares(self.k, "equal")
        if self.task == "regress":
            return float(voters.mean(shares)[0])
        return self.classes.first_of(classes[voters.leaders(shares, len(classes))[0]].tolist())

    def _near(self, query: Matrix) -> Near:
        """The k nearest examples and all that tie with the last, the nearest first."""
        near = [] if self.tail is None else _near_in_tail(self.tail, query, self.k, self.task == "classify")
        if self.examples is not None:
            near += _near_in_index(self.examples, query, self.k)
        return _nearest(near, self.k)

    def _grown(self, vector: list[float], answer: Answer) -> dict[str, Any]:
        classes, number = self.classes.including(answer) if self.task == "classify" else (self.classes, answer)
        row = np.array([*vector, number], np.float64)[:, None]
        tail = row if self.tail is None else np.concatenate((self.tail, row), axis=1)
        return {"classes": classes, **self._stored(self.examples, tail, self.task)}

    def _fitted(self, vectors: Matrix, answers: Sequence[Answer]) -> dict[str, Any]:
        task, classes, numbers = self.task or task_of(answers[0]), Numbering(), list(answers)
        for row, answer in enumerate(answers if task == "classify" else ()):
            classes, numbers[row] = classes.including(answer)
        tail = np.vstack([vectors.T, np.array(numbers, np.float64)])
        return {"task": task, "classes": classes, **self._stored(None, tail, task)}

    def _stored(self, examples: Examples | None, tail: Matrix, task: str | None) -> dict[str, Any]:
        if self.memory or tail.size < TAIL_CELLS or tail.shape[1] < FEWEST_IN_TAIL:
            return {"examples": examples, "tail": tail[:, -(self.memory or 0) :]}
        vectors, answers = np.ascontiguousarray(tail[:-1].T), tail[-1]
        examples = examples or Examples.none(EUCLIDEAN.name, AsTheyAre(vectors.shape[1]))
        grown, _ = examples.with_rows(vectors, answers, np.ones(len(answers)), task == "classify")
        return {"examples": grown, "tail": None}


def _near_in_tail(tail: Matrix, query: Matrix, k: int, are_classes: bool) -> Near:
    distances = EUCLIDEAN.between(query.T, tail[:-1])
    last, parted = min(k, len(distances)) - 1, distances.copy()
    parted.partition(last)
    (rows,) = (distances <= parted[last]).nonzero()
    distances, answers = distances[rows], tail[-1][rows]
    if len(rows) <= k + MOST_TIED:
        return list(zip(distances.tolist(), answers.tolist(), repeat(1.0)))
    kinds = np.searchsorted(np.unique(distances), distances) + (
        k * answers if are_classes else 0
    )  # k distances at most
    _, firsts, groups, counts = np.unique(kinds, return_index=True, return_inverse=True, return_counts=True)
    return list(
        zip(distances[firsts].tolist(), (np.bincount(groups, answers) / counts).tolist(), counts.tolist(), strict=True)
    )


def _near_in_index(examples: Examples, query: Matrix, k: int) -> Near:
    """Segment by segment, because for one query the index's own merging takes longer than its search."""
    near, start = list[tuple[float, int]](), 0
    for segment in examples.index.segments:
        found = segment.searcher.nearest(query, k + 1, None)
        distances, positions = found.distances[0].tolist(), found.ids[0].tolist()
        if len(distances) > k and distances[-1] == distances[-2]:
            tied = segment.searcher.within(query, found.distances[0, -1:], None)
            distances, positions = tied.distances.tolist(), tied.positions.tolist()
        near += zip(distances, [start + position for position in positions], strict=True)
        start += len(segment)
    return [(distance, *examples.facts[position][:2].tolist()) for distance, position in _nearest(near, k)]


def _nearest(near: list[Any], k: int) -> list[Any]:
    near = sorted(near)
    reach = near[min(k, len(near)) - 1][0]
    return [one for one in near if one[0] <= reach]
