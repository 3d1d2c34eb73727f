"""Why a model gave an answer."""

from dataclasses import dataclass
from typing import Any

from nearkin.names import short

Shares = tuple[tuple[str, float], ...]  # names with amounts, the most telling first


@dataclass(frozen=True)
class Neighbour:
    row: int  # among the training rows, from 0; the first, if several are identical
    copies: int  # how many identical rows it stands for
    answer: Any  # its label or number
    distance: float
    vote: float  # its share of the vote
    cells: dict[str, Any]  # the row as it was given, if it was a table, a text or a picture
    alike_in: Shares  # the columns or terms that make it near, as shares of 1


@dataclass(frozen=True, repr=False)
class Explanation:
    """One row's prediction. A k-NN model gives `neighbours`; naive Bayes and a linear SVM give `evidence`."""

    prediction: Any
    probability: float | None = None
    neighbours: tuple[Neighbour, ...] = ()
    evidence: Shares = ()  # what each feature adds to the predicted class's lead over the runner-up

    def __repr__(self) -> str:
        lines = [
            short(self.prediction, 80) + ("" if self.probability is None else f" (probability {self.probability:.2f})")
        ]
        for one in self.neighbours:
            copies = f" and {one.copies - 1} like it" if one.copies > 1 else ""
            alike = f"; alike in {', '.join(name for name, _ in one.alike_in)}" if one.alike_in else ""
            lines.append(
                f"  {one.vote:4.0%} {short(one.answer, 80)}: row {one.row}{copies}, at {one.distance:.3g}{alike}"
            )
            if cells := [
                f"{name}={short(cell, 80)}" for name, cell in one.cells.items() if not isinstance(cell, bytes)
            ]:
                lines.append(f"       {short(', '.join(cells), 160)}")
        return "\n".join(lines + [f"  {amount:+.3g} {name}" for name, amount in self.evidence])
