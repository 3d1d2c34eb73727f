"""The chooser: it keeps score of several guessers, and answers as the best does."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple

from nearkin.errors import InputError, one_of, whole_number
from nearkin.features.targets import TASKS
from nearkin.online.bayes import NaiveBayes
from nearkin.online.cells import Answer, cells_of, checked_answer, checked_user, task_of
from nearkin.online.clusters import ClusterMean
from nearkin.online.counting import BestGuess, Mean, Mode
from nearkin.online.guesser import Guesser
from nearkin.online.knn import KNN
from nearkin.online.scoreboard import ACCURACY, ERROR, Scoreboard, loss_of, score_of

SHARPNESS = 4  # a guesser that is half as good as the best has 1 / 2 ** 4 of its weight


class Standing(NamedTuple):
    name: str
    score: float | None  # None until it has made a guess
    score_name: str  # "mean absolute error" or "accuracy"


class Guess(NamedTuple):
    answer: Answer
    by: str | None  # the guesser's name; both are None if no guesser had an answer


def usual_guessers(task: str) -> tuple[Guesser, ...]:
    neighbours = KNN(task=task), KNN(memory=100, task=task)
    if task == "regress":
        return Mean(), Mean(memory=10), ClusterMean(), *neighbours
    return Mode(), BestGuess(), NaiveBayes(), *neighbours


@dataclass(frozen=True, eq=False)
class Panel:
    """All that a chooser has learned."""

    guessers: tuple[Guesser, ...]  # in the order of their names
    errors: Scoreboard  # how far off their numbers were
    misses: Scoreboard  # how often they were wrong
    answers: int = 0
    verdicts: int = 0

    @staticmethod
    def of(guessers: Sequence[Any], task: str | None) -> "Panel":
        for one in guessers:
            if not isinstance(one, Guesser):
                raise InputError(f"A {type(one).__name__} is not a guesser; give ones such as nk.online.Mean().")
            if task and one.answers not in (None, task):
                raise InputError(f"The guesser {one.name!r} cannot {task} as the chooser does; leave it out.")
        ordered = sorted(guessers, key=lambda one: one.name)
        for one, other in pairwise(ordered):
            if one.name == other.name:
                raise InputError(f"Two guessers are called {one.name!r}; leave one out.")
        told = (replace(one, task=task) if task and isinstance(one, KNN) else one for one in ordered)
        return Panel(tuple(told), Scoreboard.of(len(ordered)), Scoreboard.of(len(ordered)))


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Chooser:
    """It scores every guesser on every answer, and follows the leader. About the last `memory` scores count.

    With no guessers it brings its own. `task` follows from them or from the first answer, unless it is given.
    In `guess`, no guesser has less than `floor` times the best one's chance.

    >>> chooser = Chooser(Mean(), Mean(by="sex"))
    >>> for sex, weight in [("f", 60), ("m", 80), ("f", 62), ("m", 78)]:
    ...     chooser = chooser.updated({"sex": sex}, weight)
    >>> chooser.leader, chooser.predict({"sex": "f"})
    ('mean by sex', 61.0)
    """

    task: str | None
    memory: int
    floor: float
    seed: int
    panel: Panel

    name = "chooser"

    def __init__(
        self,
        *guessers: Guesser,
        task: str | None = None,
        memory: int = 50,
        floor: float = 0.03,
        seed: int = 0,
        panel: Panel | None = None,
    ) -> None:
        if not isinstance(floor, Real) or not 0 < floor <= 1:
            raise InputError(f"floor is {floor!r}; give a number above 0, up to 1.")
        theirs = (one.answers for one in guessers if isinstance(one, Guesser) and one.answers)
        task = min(theirs, default=None) if task is None else one_of("task", task, TASKS)
        vars(self).update(
            task=task,
            memory=whole_number("memory", memory),
            floor=float(floor),
            seed=whole_number("seed", seed, 0),
            panel=panel or Panel.of(guessers or (usual_guessers(task) if task else ()), task),
        )

    def __repr__(self) -> str:
        return f"<chooser, {self.learned:,} learned, led by {self.leader}>"

    @property
    def guessers(self) -> tuple[Guesser, ...]:
        return self.panel.guessers

    @property
    def learned(self) -> int:
        """The count of answers and verdicts."""
        return self.panel.answers + self.panel.verdicts

    @property
    def leader(self) -> str | None:
        """The name of the guesser that is doing best."""
        return next((standing.name for standing in self.leaderboard()), None)

    def leaderboard(self, user: Any = None) -> list[Standing]:
        """The guessers, the best first."""
        losses = self._losses(user)
        return [
            Standing(self.guessers[one].name, score_of(losses[one], self._score_name), self._score_name)
            for one in _ranked(losses)
        ]

    def predict(self, item: Any, user: Any = None) -> Answer:
        """The answer of the best guesser that has one."""
        cells = cells_of(item)
        for one in _ranked(self._losses(user)):
            if (answer := self.guessers[one].answer_for(cells)) is not None:
                return answer
        return None

    def updated(self, item: Any, answer: Any, user: Any = None) -> "Chooser":
        """A new chooser, in which every guesser has been scored on this answer and has then learned it."""
        return self.updated_with_guesses(item, answer, user)[0]

    def updated_with_guesses(self, item: Any, answer: Any, user: Any = None) -> tuple["Chooser", list[Answer]]:
        """`updated`, and what each of its `guessers` had said."""
        cells, answer, user = cells_of(item), checked_answer(answer, self.task), checked_user(user)
        task, panel = self._prepared(answer)
        guesses = [one.answer_for(cells) for one in panel.guessers]
        losses = [loss_of(guess, answer, task) for guess in guesses]
        errors, misses = panel.errors, panel.misses
        if task == "regress":
            errors = errors.with_losses(losses, user, self.memory)
        else:
            misses = misses.with_losses(losses, user, self.memory)
        guessers = tuple([one.with_answer(cells, answer) for one in panel.guessers])
        return self._with(task, Panel(guessers, errors, misses, panel.answers + 1, panel.verdicts)), guesses

    def guess(self, item: Any, user: Any = None, seed: int | None = None) -> Guess:
        """The answer of a guesser drawn at random, the better ones more often. Tell `judged` how it went.

        The draw depends on `seed` alone; by default, on the chooser's seed and how much it has learned.
        """
        cells, weights = cells_of(item), dict(enumerate(self._weights(user)))
        draws = random.Random(f"{self.seed} {self.learned}" if seed is None else whole_number("seed", seed, 0))
        while weights:
            (one,) = draws.choices(list(weights), list(weights.values()))
            if (answer := self.guessers[one].answer_for(cells)) is not None:
                return Guess(answer, self.guessers[one].name)
            del weights[one]
        return Guess(None, None)

    def judged(self, item: Any, guess: Guess, right: bool, user: Any = None) -> "Chooser":
        """A new chooser, in which the guess's maker has been scored. Every guesser learns from the verdict."""
        if right not in (True, False):
            raise InputError(f"right is {right!r}; give True or False.")
        if getattr(guess, "by", None) not in [one.name for one in self.guessers]:
            raise InputError("None of the guessers made this guess; pass one from guess() that has an answer.")
        cells, answer, user = cells_of(item), checked_answer(guess.answer, self.task), checked_user(user)
        task, panel = self._prepared(answer)
        losses = [float(not right) if one.name == guess.by else None for one in panel.guessers]
        guessers = tuple((one.with_answer if right else one.with_mistake)(cells, answer) for one in panel.guessers)
        misses = panel.misses.with_losses(losses, user, self.memory)
        return self._with(task, Panel(guessers, panel.errors, misses, panel.answers, panel.verdicts + 1))

    @property
    def _score_name(self) -> str:
        """A verdict on a number does not say how far off it was, so the commoner kind of feedback decides."""
        return ERROR if self.task == "regress" and self.panel.answers >= self.panel.verdicts else ACCURACY

    def _losses(self, user: Any) -> list[float | None]:
        return (self.panel.errors if self._score_name == ERROR else self.panel.misses).losses(checked_user(user))

    def _weights(self, user: Any) -> list[float]:
        """One that has not been scored gets the best one's weight, so that it is tried soon."""
        merits = [
            None if loss is None else 1 / (loss + 1e-300) if self._score_name == ERROR else 1 - loss
            for loss in self._losses(user)
        ]
        best = max(filter(None, merits), default=1.0)
        return [1.0 if merit is None else max((merit / best) ** SHARPNESS, self.floor) for merit in merits]

    def _prepared(self, answer: Answer) -> tuple[str, Panel]:
        if self.task:
            return self.task, self.panel
        task = task_of(answer)
        return task, Panel.of(self.guessers or usual_guessers(task), task)

    def _with(self, task: str, panel: Panel) -> "Chooser":
        successor = object.__new__(Chooser)
        vars(successor).update(vars(self), task=task, panel=panel)
        return successor


def _ranked(losses: list[float | None]) -> list[int]:
    """The least loss first, and those with none last. Equals stay in the order of their names."""
    return sorted(range(len(losses)), key=lambda one: (losses[one] is None, losses[one]))
