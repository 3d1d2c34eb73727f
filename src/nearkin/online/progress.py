"""Guess-then-learn evaluation: every row is a test before it is a lesson."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.errors import InputError, one_of, whole_number
from nearkin.features.tables import is_table
from nearkin.features.targets import labelled
from nearkin.online.cells import Answer, task_of
from nearkin.online.chooser import Chooser
from nearkin.online.guesser import Guesser
from nearkin.online.scoreboard import ACCURACY, ERROR, loss_of
from nearkin.search.results import Array


@dataclass(frozen=True, eq=False, repr=False)
class Progress:
    guesser: Any  # having learned every row
    score_name: str
    predictions: tuple[Answer, ...]
    losses: dict[str, Array]  # on each row, NaN for no guess; the guesser's, then those of a chooser's own guessers

    def __repr__(self) -> str:
        return f"Progress({self.guesser.name}, {len(self.predictions):,} rows, {self.score_name} {self.score:.4g})"

    @property
    def score(self) -> float:
        """Over the rows that it had a guess for."""
        return self.scores[self.guesser.name]

    @property
    def scores(self) -> dict[str, float]:
        """The same for a chooser and each of its guessers."""
        return {name: float(self.curve(name, len(self.predictions))[-1]) for name in self.losses}

    def curve(self, name: str | None = None, window: int = 50) -> Array:
        """After each row, the score over the last `window` rows. NaN where there was no guess among them."""
        losses = self.losses[one_of("name", name or self.guesser.name, self.losses)]
        sums, counts = np.nancumsum(losses), np.cumsum(~np.isnan(losses))
        window = whole_number("window", window)
        for running in (sums, counts):
            running[window:] = running[window:] - running[:-window]
        means: Array = sums / np.where(counts, counts, np.nan)
        return means if self.score_name == ERROR else 1 - means


def evaluate(guesser: Guesser | Chooser, rows: Any, target: Any) -> Progress:
    """Guess each row of a table in turn, then learn it. `target` is a column's name, or one answer a row.

    >>> from nearkin.online import Mean
    >>> evaluate(Mean(), {"x": [1, 2, 3], "y": [10, 20, 30]}, "y")
    Progress(mean, 3 rows, mean absolute error 12.5)
    """
    if not isinstance(guesser, Guesser | Chooser):
        raise InputError(f"A {type(guesser).__name__} is not a guesser; give one such as nk.online.Chooser().")
    if not is_table(rows):
        raise InputError("The rows have no names for their columns; give a table, or a list of dicts.")
    stream = labelled(rows, target, "classify")  # which leaves the answers as they are
    answers, guesses = stream.answers.tolist(), list[dict[str, Answer]]()
    task = (guesser.task if isinstance(guesser, Chooser) else guesser.answers) or task_of(answers[0])
    for row, item, answer in zip(stream.kept, stream.rows.iter_rows(named=True), answers, strict=True):
        try:
            guesses.append({guesser.name: guesser.predict(item)})
            if isinstance(guesser, Chooser):
                guesser, theirs = guesser.updated_with_guesses(item, answer)
                guesses[-1] |= {one.name: guess for one, guess in zip(guesser.guessers, theirs, strict=True)}
            else:
                guesser = guesser.updated(item, answer)
        except InputError as error:
            raise InputError(f"Row {row + 1}: {error}") from None
    losses = {
        name: np.array([loss_of(own[name], answer, task) for own, answer in zip(guesses, answers, strict=True)], float)
        for name in guesses[0]
    }
    predictions = tuple(own[guesser.name] for own in guesses)
    return Progress(guesser, ERROR if task == "regress" else ACCURACY, predictions, losses)
