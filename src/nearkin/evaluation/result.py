"""What an evaluation found, and its forms for a terminal, JSON and a notebook."""

import math
from dataclasses import dataclass
from html import escape
from typing import Any

from nearkin.evaluation.measures import TITLES, ClassScore
from nearkin.evaluation.trials import Fold
from nearkin.search.results import Array

MOST_NAMED = 5


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    score: float  # of all the tested rows together
    score_name: str
    spread: float  # over folds, the standard deviation of their scores; otherwise the score's standard error
    baseline: float  # the score for always answering with the training rows' commonest label, or their mean
    method: str
    tested: int  # how many rows
    classes: Array | None
    confusion: Array | None  # [true, predicted], in the order of `classes`
    settings: tuple[dict[str, Any], ...]  # what each fold's model was given or chose
    left_out: tuple[tuple[str, str], ...]  # each column that some fold did not use, and why
    measures: dict[str, float]  # auc, log_loss and macro_f1, or mae and rmse
    by_class: dict[Any, ClassScore]
    giveaways: dict[str, float]  # columns that predict the target almost perfectly alone, with their scores
    first_fold: Fold
    # The rest are None if the rows were not in memory.
    rows: Any = None  # those that were tested, counted from 0, in order
    predictions: Any = None  # one for each of those
    truth: Any = None  # and the right answer
    probabilities: Array | None = None  # [tested row, class], if the model gives them
    score_without_twins: float | None = None  # None if no tested row has a twin in training, or if all have
    rows_without_twins: int | None = None  # None if no tested row has one

    def __repr__(self) -> str:
        return f"{self.score_name} {self.score:.4f} ± {self.spread:.4f} ({self.method}; baseline {self.baseline:.4f})"

    @property
    def notes(self) -> tuple[str, ...]:
        """Reasons to doubt the score, one sentence each."""
        unused = dict(self.left_out)
        notes = [
            f"The column {name!r} alone gives {self.score_name} {score:.3f}"
            + (", but was left out." if name in unused else "; ignore it unless it is known before the target is.")
            for name, score in list(self.giveaways.items())[:MOST_NAMED]
        ]
        if len(self.giveaways) > MOST_NAMED:
            notes.append(f"{len(self.giveaways) - MOST_NAMED:,} more columns each predict the target almost as well.")
        if self.rows_without_twins == 0:
            notes.append("Every tested row has an identical twin in training, so the score says nothing of new rows.")
        elif self.rows_without_twins:
            twins = self.tested - self.rows_without_twins
            notes.append(
                f"{twins:,} of {self.tested:,} tested rows {'has' if twins == 1 else 'have'} an identical twin in "
                f"training; on the others, {self.score_name} is {self.score_without_twins:.4f}."
            )
        return tuple(notes)

    def as_dict(self) -> dict[str, Any]:
        """The figures as plain values that `json.dumps` takes. A number that is not finite is None."""
        names = ("score", "score_name", "spread", "baseline", "method", "classes", "confusion", "settings", "measures")
        names_of_doubts = ("score_without_twins", "rows_without_twins", "giveaways", "notes")
        shown = {name: getattr(self, name) for name in names + names_of_doubts} | {
            "tested": self.tested,
            "left_out": dict(self.left_out),
            "by_class": {label: scores._asdict() for label, scores in self.by_class.items()},
        }
        return {name: _plain(value) for name, value in shown.items()}

    def _repr_html_(self) -> str:
        figures = {TITLES[self.score_name]: f"{self.score:.4f} ± {self.spread:.4f}", "Baseline": f"{self.baseline:.4f}"}
        figures |= {TITLES[name]: f"{value:.4g}" for name, value in self.measures.items()}
        parts = [f"<p>{escape(self.method)}, {self.tested:,} rows</p>", _table([*figures], [[*figures.values()]])]
        if 0 < len(self.by_class) <= 25:
            lines = [[label, *(f"{share:.3f}" for share in one[:3]), one.rows] for label, one in self.by_class.items()]
            parts.append(_table(["Class", "Precision", "Recall", "F1", "Rows"], lines))
        return "".join(parts + [f"<p>{escape(note)}</p>" for note in self.notes])


def _table(head: list[str], lines: list[list[Any]]) -> str:
    def line(tag: str, cells: list[Any]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{line('th', head)}{''.join(line('td', cells) for cells in lines)}</table>"


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)
