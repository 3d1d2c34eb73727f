"""Gather the parts of the report, and write it. A part that the model cannot supply is left out."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from nearkin.apps.report import figures
from nearkin.apps.report.mistakes import short, worst_mistakes
from nearkin.apps.report.plane import plane_of
from nearkin.errors import InputError
from nearkin.evaluation.measures import TITLES
from nearkin.evaluation.result import Evaluation
from nearkin.io.atomic import replacing

MOST_IN_MATRIX = 20
MOST_LISTED = 20


def write_report(
    result: Evaluation, path: str | os.PathLike[str], title: str, column_costs: Mapping[str, float] | None = None
) -> None:
    """Write a page that needs no script and no network. It shows some of the data's rows."""
    if result.rows is None:
        raise InputError("A report shows rows, and these were not in memory; evaluate a sample of them for it.")
    costs = _largest(column_costs or {})
    write_page("page.html", path, title=title, left_out=result.left_out, costs=costs, **_parts(result))


def write_page(template: str, path: str | os.PathLike[str], **parts: Any) -> None:
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"short": short, "grouped": "{:,}".format}
    with replacing(path) as temporary:
        temporary.write_text(environment.get_template(template).render(parts), "utf-8", errors="replace")


def _parts(result: Evaluation) -> dict[str, Any]:
    model, name = result.first_fold.model, TITLES[result.score_name]
    tuning, weights = getattr(model, "tuning", None), getattr(model, "weights", None)
    colours, plane = figures.colours_of(result), plane_of(result)
    has_curve = tuning is not None and len(tuning.ks) > 1
    return {
        "result": result,
        "titles": TITLES,
        "name": name,
        "settings": _settings(result),
        "leaderboard": getattr(model, "leaderboard", ()),
        "curve": figures.score_against_k(tuning, result.settings[0], name) if has_curve else None,
        "weights": _largest(weights if isinstance(weights, Mapping) else {}),
        "plane": plane,
        "scatter": plane and figures.scatter(plane, colours),
        "colours": colours,
        "mistakes": worst_mistakes(result),
        "against_true": figures.predicted_against_true(result) if result.classes is None else None,
    } | _classes(result)


def _classes(result: Evaluation) -> dict[str, Any]:
    """The whole confusion matrix if it is small; otherwise its largest mistakes, and the weakest classes."""
    if result.classes is None or result.confusion is None:
        return {"matrix": None, "confusions": None, "by_class": None}
    labels, counts, by_class = result.classes.tolist(), result.confusion, list(result.by_class.items())
    if len(labels) <= MOST_IN_MATRIX:
        return {"matrix": list(zip(labels, counts.tolist(), strict=True)), "confusions": None, "by_class": by_class}
    wrong = [
        (labels[true], labels[said], int(counts[true, said])) for true, said in np.argwhere(counts) if true != said
    ]
    return {
        "matrix": None,
        "confusions": sorted(wrong, key=lambda one: -one[2])[:10],
        "by_class": sorted(by_class, key=lambda one: one[1].f1)[:10],
    }


def _settings(result: Evaluation) -> dict[str, str]:
    """Each setting, with every value that it took in some fold."""
    taken: dict[str, set[str]] = {}
    for settings in result.settings:
        for name, value in settings.items():
            taken.setdefault(name, set()).add(short(value))
    return {name: " / ".join(sorted(texts, key=lambda text: (len(text), text))) for name, texts in taken.items()}


def _largest(amounts: Mapping[str, float]) -> list[tuple[str, float]]:
    return sorted(amounts.items(), key=lambda pair: -abs(pair[1]))[:MOST_LISTED]
