"""Guessers that compare vectors, and so keep their rows in order to scale them anew."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from nearkin.features.vectors import Matrix
from nearkin.online.cells import Answer, Cells
from nearkin.online.encoder import ItemEncoder
from nearkin.online.guesser import Guesser
from nearkin.online.ledger import Journal


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Refitting(Guesser):
    """It starts again each time that its rows have grown by half, so that on average a row is encoded four times."""

    rows: Journal = Journal()  # noqa: RUF009
    encoder: ItemEncoder = ItemEncoder()  # noqa: RUF009
    due: int = 1  # the count of answers at which it next refits

    @property
    def most_rows(self) -> int | None:
        """With a limit, it starts again each time that all its rows are new."""
        return None

    def answer_for(self, cells: Cells) -> Answer:
        return self._answer(self.encoder.vector(cells)) if self.learned else None

    def with_answer(self, cells: Cells, answer: Answer) -> Self:
        rows = self.rows.appended((cells, answer))
        if self.learned + 1 < self.due:
            return self.after(rows=rows, **self._grown(self.encoder.vector(cells), answer))
        kept = list(rows)[-(self.most_rows or 0) :]
        items, answers = zip(*kept, strict=True)
        encoder = ItemEncoder.fit(items)
        return self.after(
            rows=Journal.of(kept),
            encoder=encoder,
            due=self.learned + 1 + (len(kept) if len(kept) == self.most_rows else max(len(kept) // 2, 1)),
            **self._fitted(encoder.matrix(items), answers),
        )

    @abstractmethod
    def _answer(self, vector: list[float]) -> Answer: ...

    @abstractmethod
    def _grown(self, vector: list[float], answer: Answer) -> dict[str, Any]:
        """The fields that one more row changes."""

    @abstractmethod
    def _fitted(self, vectors: Matrix, answers: Sequence[Answer]) -> dict[str, Any]:
        """The fields, from all the rows."""
