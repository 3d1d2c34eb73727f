"""What every guesser shares."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

from nearkin.online.cells import Answer, Cells, cells_of, checked_answer


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Guesser(ABC):
    """Settings and all that has been learned, as one value that never changes.

    A guesser of your own gives `name`, `answer_for` and `with_answer`.
    """

    learned: int = 0  # answers

    def __repr__(self) -> str:
        return f"<{self.name}, {self.learned:,} learned>"

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    def answers(self) -> str | None:
        """The task whose answers it takes, "regress" or "classify"; None for either."""
        return None

    def predict(self, item: Any) -> Answer:
        """The guess for a dict; None if it knows nothing yet."""
        return self.answer_for(cells_of(item))

    def updated(self, item: Any, answer: Any) -> Self:
        """A new guesser that knows this too."""
        return self.with_answer(cells_of(item), checked_answer(answer, self.answers))

    @abstractmethod
    def answer_for(self, cells: Cells) -> Answer:
        """`predict`, for an item that has been checked."""

    @abstractmethod
    def with_answer(self, cells: Cells, answer: Answer) -> Self:
        """`updated`, for an item and an answer that have been checked. It returns `self.after(...)`."""

    def with_mistake(self, cells: Cells, wrong: Answer) -> Self:
        """Learn that the answer is not this one, if that is of any use."""
        return self

    def after(self, **changes: Any) -> Self:
        """With these fields changed, and one more answer counted. Unlike `replace`, it checks no setting again."""
        successor = object.__new__(type(self))
        vars(successor).update(vars(self), learned=self.learned + 1, **changes)
        return successor
