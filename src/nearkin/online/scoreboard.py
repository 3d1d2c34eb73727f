"""Each guesser's recent loss, for everyone and for each user."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from nearkin.online.cells import Answer
from nearkin.online.counting import NO_MEAN, Average, averaged
from nearkin.online.ledger import Ledger

ERROR, ACCURACY = "mean absolute error", "accuracy"
BORROWED = 3  # in a user's score, everyone's counts as this many answers


def loss_of(guess: Answer, answer: Answer, task: str) -> float | None:
    """How far off a number is, or 1 for a wrong label. None if there is no guess to score."""
    if guess is None or (task == "regress" and isinstance(guess, str)):
        return None
    return abs(guess - answer) if task == "regress" else float(guess != answer)


def score_of(loss: float | None, score_name: str) -> float | None:
    return loss if loss is None or score_name == ERROR else 1 - loss


@dataclass(frozen=True, eq=False)
class Scoreboard:
    overall: tuple[Average, ...]
    users: Ledger  # the same for each

    @staticmethod
    def of(guessers: int) -> "Scoreboard":
        return Scoreboard((NO_MEAN,) * guessers, Ledger())

    def with_losses(self, losses: Sequence[float | None], user: Hashable, memory: int) -> "Scoreboard":
        users = self.users if user is None else self.users.with_entry(user, _added(self._own(user), losses, memory))
        return Scoreboard(_added(self.overall, losses, memory), users)

    def losses(self, user: Hashable) -> list[float | None]:
        """A user's own, drawn towards everyone's while the user has given few answers."""
        return [
            overall + (own - overall) * count / (count + BORROWED) if scored else None
            for (overall, scored), (own, count) in zip(self.overall, self._own(user), strict=True)
        ]

    def _own(self, user: Hashable) -> tuple[Average, ...]:
        return self.users.get(user) or (NO_MEAN,) * len(self.overall)


def _added(averages: Sequence[Average], losses: Sequence[float | None], memory: int) -> tuple[Average, ...]:
    pairs = zip(averages, losses, strict=True)
    return tuple([average if loss is None else averaged(average, loss, memory) for average, loss in pairs])
