"""Naive Bayes, one row at a time."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nearkin.learn.bayes_counts import Moments, Tally
from nearkin.online.cells import Answer, Cells
from nearkin.online.guesser import Guesser
from nearkin.online.ledger import Ledger
from nearkin.online.numbering import Numbering

MOST_LEVELS = 256  # of one key; later ones are passed over, so that ids cost nothing

_NO_LEVELS, _NO_MOMENTS = (Numbering(), None), Moments(*np.zeros((3, 0, 1)))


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
        if known := [name for name in sorted(cells) if not isinstance(cells[name], str) and self.numbers.get(name)]:
            row = np.array([[cells[name] for name in known]], float)
            scores += self._moments(known, self.classes.count).bells(share_a_unit=False).log_likelihoods(row)[0]
        for name in sorted(cells):
            levels, tally = self.texts.get(name, _NO_LEVELS)
            if isinstance(cells[name], str) and (level := levels.numbers.get(cells[name])) is not None:
                scores += _widened(tally, self.classes.count).rates(1.0, complement=False).logs[level]
        return self.classes.first_of(np.flatnonzero(scores == scores.max()).tolist())

    def with_answer(self, cells: Cells, answer: Answer) -> Self:
        classes, number = self.classes.including(answer)
        totals = (*self.totals[:number], sum(self.totals[number : number + 1]) + 1, *self.totals[number + 1 :])
        marks = np.zeros((classes.count, 1))
        marks[number] = 1
        numbers, texts = self.numbers, self.texts
        if values := {name: cell for name, cell in cells.items() if not isinstance(cell, str)}:
            row = Moments(marks, marks * np.array(list(values.values()), float), marks * 0)
            both = self._moments(list(values), classes.count).merge(row)
            for name, *own in zip(values, *(part.T[:, :, None] for part in vars(both).values()), strict=True):
                numbers = numbers.with_entry(name, Moments(*own))
        for name in (name for name in cells if name not in values):
            levels, tally = texts.get(name, _NO_LEVELS)
            levels, level = levels.including(cells[name])
            if level < MOST_LEVELS:
                more = Tally(np.array([level]), marks.T)
                texts = texts.with_entry(name, (levels, _widened(tally, classes.count).merge(more) if tally else more))
        return self.after(classes=classes, totals=totals, numbers=numbers, texts=texts)

    def _moments(self, names: list[str], classes: int) -> Moments:
        """Side by side, so that all the keys take NumPy no longer than one."""
        each = [vars(_widened(self.numbers.get(name, _NO_MOMENTS), classes)).values() for name in names]
        return Moments(*(np.concatenate(parts, axis=1) for parts in zip(*each, strict=True)))


def _widened(summary: Any, classes: int) -> Any:
    """A key's summary lacks the classes that have come since the key last did."""
    known = len(summary.weights) if isinstance(summary, Moments) else summary.totals.shape[1]
    return summary if known == classes else summary.with_classes(classes)
