"""The first fold's worst mistakes, each beside the examples or the evidence that led to it."""

import base64
import io
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.evaluation.result import Evaluation
from nearkin.evaluation.trials import given
from nearkin.features.sparse import Sparse
from nearkin.features.tables import is_table
from nearkin.features.targets import Labelled
from nearkin.learn.explanation import Explanation, Neighbour, Shares
from nearkin.names import numbered_names

MOST_MISTAKES, MOST_NEIGHBOURS, MOST_COLUMNS = 6, 5, 8
THUMBNAIL = 128


@dataclass(frozen=True)
class Shown:
    """A row as it appears on the page."""

    row: int  # in the data as it was given, from 0
    answer: Any
    cells: dict[str, Any]
    picture: str | None
    neighbour: Neighbour | None


@dataclass(frozen=True)
class Mistake:
    tested: Shown
    prediction: Any
    probability: float | None
    neighbours: list[Shown]
    unshown: int  # how many more neighbours voted
    evidence: Shares


def worst_mistakes(result: Evaluation) -> list[Mistake]:
    """The largest errors, or the wrong labels that were furthest ahead of the right one."""
    fold, chances = result.first_fold, None
    places = np.searchsorted(result.rows, fold.tested.kept)
    truth, predicted = result.truth[places], result.predictions[places]
    badness = np.abs(truth - predicted) if result.classes is None else (truth != predicted).astype(float)
    if result.classes is not None and result.probabilities is not None:
        chances, of_truth = (
            result.probabilities[places, np.searchsorted(result.classes, one)] for one in (predicted, truth)
        )
        badness *= 2 + chances - of_truth
    worst = np.argsort(-badness, kind="stable")[: min(MOST_MISTAKES, np.count_nonzero(badness))]
    if not len(worst):
        return []
    explanations = [Explanation(None)] * len(worst)
    if hasattr(fold.model, "explain"):
        explanations = fold.model.explain(given(fold.tested.rows[worst]))
    columns, mistakes = _telling_columns(result), []
    for row, explanation in zip(worst.tolist(), explanations, strict=True):
        near, evidence = sorted(explanation.neighbours, key=lambda one: one.distance), explanation.evidence
        if result.method == "leave-one-out":  # this model has learned from the row itself
            near = [one for one in near if one.copies > 1 or fold.train.kept[one.row] != fold.tested.kept[row]]
            evidence = ()
        shown = [_shown(fold.train, one.row, columns, one) for one in near[:MOST_NEIGHBOURS]]
        tested, chance = _shown(fold.tested, row, columns, None), None if chances is None else float(chances[row])
        mistakes.append(Mistake(tested, predicted.tolist()[row], chance, shown, len(near) - len(shown), evidence))
    return mistakes


def short(value: Any, most: int = 60) -> str:
    """
    >>> short(2 / 3), short("one\\ntwo three", most=8), short(None)
    ('0.666667', 'one two…', '')
    """
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)[: 20 * most]
    text = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    return text if len(text) <= most else text[: most - 1] + "…"


def _telling_columns(result: Evaluation) -> list[str]:
    """The heaviest columns first, and last those that were left out."""
    rows, weights = result.first_fold.train.rows, getattr(result.first_fold.model, "weights", None)
    weights, unused = weights if isinstance(weights, dict) else {}, dict(result.left_out)
    names = rows.columns if is_table(rows) else []
    return sorted(names, key=lambda name: (name in unused, -weights.get(name, 0)))[:MOST_COLUMNS]


def _shown(data: Labelled, row: int, columns: list[str], neighbour: Neighbour | None) -> Shown:
    rows, cells = data.rows, dict[str, Any]()
    if is_table(rows):
        cells = {name: rows.row(row, named=True).get(name) for name in columns}
    elif not isinstance(rows, Sparse):
        is_item = rows.ndim == 1
        cells = (
            {"item": rows[row]}
            if is_item
            else dict(zip(numbered_names(MOST_COLUMNS), rows[row].tolist(), strict=False))
        )
    picture = next((thumbnail(cell) for cell in cells.values() if isinstance(cell, bytes)), None)
    cells = {name: None if isinstance(cell, bytes) else cell for name, cell in cells.items()}
    answer = data.answers[row].item() if neighbour is None else neighbour.answer
    return Shown(int(data.kept[row]), answer, cells, picture, neighbour)


def thumbnail(picture: bytes) -> str | None:
    from PIL import Image, ImageOps

    from nearkin.features.images import FORMATS

    file = io.BytesIO()
    Image.init()
    try:
        with Image.open(io.BytesIO(picture), formats=[name for name in FORMATS if name in Image.OPEN]) as image:
            image.thumbnail((THUMBNAIL, THUMBNAIL))
            ImageOps.exif_transpose(image).convert("RGBA").save(file, "PNG")
    except Exception:  # bytes that the model never read as a picture can make a decoder raise nearly anything
        return None
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
