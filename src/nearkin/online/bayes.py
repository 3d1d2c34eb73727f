"""Naive Bayes, one row at a time."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nearkin.learn.bayes_counts import Moments, Tally
from nearkin.online.cells import Answer, Cells
from nearkin.online.guesser import Guesser
from nearkin.online.ledger import Ledger
from nearkin.online.numbering import Numbering
from nearkin.search.results import Array

MOST_LEVELS = 256  # of one key; later ones are passed over, so that ids cost nothing


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NaiveBayes(Guesser):
    """The label that `nk.NaiveBayes` would give. It keeps that model's summaries, which need no scale and no refit.

    >>> NaiveBayes().updated({"sky": "grey"}, "rain").updated({"sky": "blue"}, "sun").predict({"sky": "blue"})
    'sun'
    """

    classes: Numbering = Numbering()  # noqa: RUF009
    totals: tuple[int, ...] = ()  # each class's rows
    numbers: Ledger = Ledger()  # `Moments` by key  # noqa: RUF009
    texts: Ledger = Ledger()  # by key: a `Numbering` of its levels, and their `Tally`  # noqa: RUF009

    @property
    def name(self) -> str:
        return "naive Bayes"

    @property
    def answers(self) -> str:
        return "classify"

    def answer_for(self, cells: Cells) -> Answer:
        if not self.totals:
            return None
        scores = np.log(self.totals)
        for name in sorted(cells):
            scores += self._log_likelihoods(name, cells[name])
        return self.classes.first_of(np.flatnonzero(scores == scores.max()).tolist())

    def with_answer(self, cells: Cells, answer: Answer) -> Self:
        classes, number = self.classes.including(answer)
        totals = (*self.totals[:number], sum(self.totals[number : number + 1]) + 1, *self.totals[number + 1 :])
        marks = np.zeros((classes.count, 1))
        marks[number] = 1
        numbers, texts = self.numbers, self.texts
        for name, cell in cells.items():
            if not isinstance(cell, str):
                row = Moments(marks, marks * float(cell), marks * 0)
                numbers = numbers.with_entry(name, _merged(numbers.get(name), row, classes.count))
                continue
            levels, tally = texts.get(name, (Numbering(), None))
            levels, level = levels.including(cell)
            if level < MOST_LEVELS:
                texts = texts.with_entry(
                    name, (levels, _merged(tally, Tally(np.array([level]), marks.T), classes.count))
                )
        return self.after(classes=classes, totals=totals, numbers=numbers, texts=texts)

    def _log_likelihoods(self, name: str, cell: float | str) -> Array | float:
        if not isinstance(cell, str):
            if (moments := self.numbers.get(name)) is None:
                return 0.0
            return np.asarray(
                _widened(moments, self.classes.count).bells().log_likelihoods(np.array([[cell]], float))[0]
            )
        levels, tally = self.texts.get(name, (Numbering(), None))
        if (level := levels.numbers.get(cell)) is None:
            return 0.0
        return np.asarray(_widened(tally, self.classes.count).rates(1.0, complement=False).logs[level])


def _widened(summary: Any, classes: int) -> Any:
    """A key's summary lacks the classes that have come since the key last did."""
    known = len(summary.weights) if isinstance(summary, Moments) else summary.totals.shape[1]
    return summary if known == classes else summary.with_classes(classes)


def _merged(summary: Any, row: Moments | Tally, classes: int) -> Any:
    return row if summary is None else _widened(summary, classes).merge(row)
