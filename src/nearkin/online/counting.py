"""Guessers that keep a running figure, overall and for each group."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from nearkin.errors import InputError, whole_number
from nearkin.features.encoding import names
from nearkin.online.cells import Answer, Cells, checked_answer
from nearkin.online.guesser import Guesser
from nearkin.online.ledger import Ledger

MOST_GUESSES = 64  # that `BestGuess` keeps for a group, beyond those it was given


@dataclass(frozen=True, eq=False, repr=False)
class Grouped(Guesser):
    """Items that agree in the keys named by `by` are a group. A new group gets the guess for all items."""

    by: Any = None
    summaries: Ledger = field(default=Ledger(), kw_only=True)  # by group; () is all items

    def __post_init__(self) -> None:
        if not isinstance(self.by, Sequence | None):
            raise InputError(f"by is {self.by!r}; give a key's name, or a list of them.")
        object.__setattr__(self, "by", names(self.by))

    def answer_for(self, cells: Cells) -> Answer:
        summary = self.summaries.get(self._groups(cells)[0]) or self.summaries.get(())
        return self._answer(summary)

    def with_answer(self, cells: Cells, answer: Answer) -> Self:
        summaries = self.summaries
        for group in self._groups(cells):
            summaries = summaries.with_entry(group, self._added(summaries.get(group), answer))
        return self.after(summaries=summaries)

    def _groups(self, cells: Cells) -> tuple[tuple[Any, ...], ...]:
        return (tuple(map(cells.get, self.by)), ()) if self.by else ((),)

    def _named(self, kind: str) -> str:
        return f"{kind} by {', '.join(self.by)}" if self.by else kind

    @abstractmethod
    def _answer(self, summary: Any) -> Answer: ...

    @abstractmethod
    def _added(self, summary: Any, answer: Answer) -> Any: ...


@dataclass(frozen=True, eq=False, repr=False)
class Mean(Grouped):
    """The mean of the answers. With `memory`, older answers fade, so that about that many count.

    >>> mean = Mean(by="sex").updated({"sex": "f"}, 60).updated({"sex": "m"}, 80)
    >>> mean.predict({"sex": "f"}), mean.predict({})
    (60.0, 70.0)
    """

    memory: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.memory is not None:
            object.__setattr__(self, "memory", whole_number("memory", self.memory))

    @property
    def name(self) -> str:
        return self._named(f"mean of about {self.memory}" if self.memory else "mean")

    @property
    def answers(self) -> str:
        return "regress"

    def _answer(self, summary: Any) -> Answer:
        return summary and summary[0]

    def _added(self, summary: Any, answer: Answer) -> Any:
        return averaged(summary or NO_MEAN, answer, self.memory)


Average = tuple[float, int]  # a mean, and how many values count in it
NO_MEAN: Average = (0.0, 0)


def averaged(average: Average, value: float, memory: int | None = None) -> Average:
    """With one more value. Once `memory` of them count, the mean is an exponentially weighted one."""
    mean, count = average
    count += count != memory
    return mean + (value - mean) / count, count


@dataclass(frozen=True, eq=False, repr=False)
class Mode(Grouped):
    """The commonest answer; of equally common ones, the first to become so.

    >>> Mode().updated({}, "tea").updated({}, "coffee").updated({}, "coffee").predict({})
    'coffee'
    """

    @property
    def name(self) -> str:
        return self._named("mode")

    def _answer(self, summary: Any) -> Answer:
        return summary and summary[0]

    def _added(self, summary: Any, answer: Answer) -> Any:
        leader, counts = summary or (answer, Ledger())
        count = counts.get(answer, 0) + 1
        return answer if count > counts.get(leader, 0) else leader, counts.with_entry(answer, count)


@dataclass(frozen=True, eq=False, repr=False)
class BestGuess(Grouped):
    """The fittest guess. A fitness moves 1 / `memory` of the way to 1 when its guess is right, and to 0 when wrong.

    `guesses` are tried before any answer is known. Other answers join them, and the least fit are dropped.

    >>> BestGuess(guesses=["tea", "coffee"]).updated({}, "coffee").predict({})
    'coffee'
    """

    guesses: Any = ()
    memory: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.guesses, str) or not isinstance(self.guesses, Iterable):
            raise InputError(f"guesses is {self.guesses!r}; give a list of answers.")
        object.__setattr__(self, "guesses", tuple(dict.fromkeys(checked_answer(one, None) for one in self.guesses)))
        object.__setattr__(self, "memory", whole_number("memory", self.memory, 2))

    @property
    def name(self) -> str:
        return self._named("best guess" if self.memory == BestGuess.memory else f"best guess of about {self.memory}")

    def with_mistake(self, cells: Cells, wrong: Answer) -> Self:
        summaries = self.summaries
        for group in self._groups(cells):
            if wrong in (fitness := self._fitness(summaries.get(group) or summaries.get(()))):
                fitness = dict(fitness)
                fitness[wrong] = fitness.pop(wrong) * (1 - 1 / self.memory)  # it goes last among its equals
                summaries = summaries.with_entry(group, fitness)
        return replace(self, summaries=summaries)

    def _fitness(self, summary: Any) -> dict[Answer, float]:
        return summary or dict.fromkeys(self.guesses, 1 / max(len(self.guesses), 1))

    def _answer(self, summary: Any) -> Answer:
        fitness = self._fitness(summary)
        return max(fitness, key=fitness.__getitem__, default=None)

    def _added(self, summary: Any, answer: Answer) -> Any:
        rate = 1 / self.memory
        # With a floor, so that a guess that has long been wrong is tried soon after the others fail.
        fitness = {guess: max(own * (1 - rate), rate / 2) for guess, own in self._fitness(summary).items()}
        fitness[answer] = fitness.get(answer, 0.0) + rate
        if len(fitness) > MOST_GUESSES + len(self.guesses):
            del fitness[min((guess for guess in fitness if guess not in self.guesses), key=fitness.__getitem__)]
        return fitness
