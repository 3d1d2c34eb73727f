"""k nearest neighbours, one row at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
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
from nearkin.search.metrics import definition_of
from nearkin.search.results import Array

TAIL_CELLS, FEWEST_IN_TAIL = 4_096, 32  # the tail is indexed once it has this many numbers, and rows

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
    # The latest rows, which are searched one by one. Each is its features, then its answer or class number.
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
        distances, answers, counts = np.array(self._near(np.array([vector]))).T
        if self.task == "classify":
            classes, answers = np.unique(answers, return_inverse=True)
        asking = np.zeros(len(distances), np.int64)
        voters = Voters.of(1, asking, asking, distances, answers, counts, counts)
        shares = voters.shares(self.k, "equal")
        if self.task == "regress":
            return float(voters.mean(shares)[0])
        return self.classes.first_of(classes[voters.leaders(shares, len(classes))[0]].tolist())

    def _near(self, query: Matrix) -> Near:
        """The k nearest examples and all that tie with the last, the nearest first."""
        near = self._near_in_tail(query)
        if self.examples is not None:
            found = self.examples.index.nearest(query, self.k + 1)
            positions, distances = found.ids[0], found.distances[0]
            if len(distances) > self.k and distances[-1] == distances[-2]:
                matches = self.examples.index.matches(query, distances[-1:])
                positions, distances = matches.ids.values, matches.distances.values
            answers, counts, _ = self.examples.facts.take(positions).T.tolist()
            near += zip(distances.tolist(), answers, counts, strict=True)
        near.sort()
        reach = near[min(self.k, len(near)) - 1][0]
        return [one for one in near if one[0] <= reach]

    def _near_in_tail(self, query: Matrix) -> Near:
        if self.tail is None:
            return []
        distances: Array = definition_of("euclidean").against(self.tail[:, :-1])[0](query)[0]
        last = min(self.k, len(distances)) - 1
        (rows,) = (distances <= np.partition(distances, last)[last]).nonzero()
        return [(*one, 1.0) for one in zip(distances[rows].tolist(), self.tail[rows, -1].tolist(), strict=True)]

    def _grown(self, vector: list[float], answer: Answer) -> dict[str, Any]:
        classes, number = self.classes.including(answer) if self.task == "classify" else (self.classes, answer)
        row = np.array([[*vector, number]], np.float64)
        tail = row if self.tail is None else np.concatenate((self.tail, row))
        return {"classes": classes, **self._stored(self.examples, tail, self.task)}

    def _fitted(self, vectors: Matrix, answers: Sequence[Answer]) -> dict[str, Any]:
        task, classes, numbers = self.task or task_of(answers[0]), Numbering(), list(answers)
        for row, answer in enumerate(answers if task == "classify" else ()):
            classes, numbers[row] = classes.including(answer)
        tail = np.column_stack([vectors, np.array(numbers, np.float64)])
        return {"task": task, "classes": classes, **self._stored(None, tail, task)}

    def _stored(self, examples: Examples | None, tail: Matrix, task: str | None) -> dict[str, Any]:
        if self.memory or tail.size < TAIL_CELLS or len(tail) < FEWEST_IN_TAIL:
            return {"examples": examples, "tail": tail[-(self.memory or 0) :]}
        vectors = np.ascontiguousarray(tail[:, :-1])
        examples = examples or Examples.none("euclidean", AsTheyAre(vectors.shape[1]))
        grown, _ = examples.with_rows(vectors, tail[:, -1], np.ones(len(tail)), task == "classify")
        return {"examples": grown, "tail": None}
