"""The report of a clustering."""

import os
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.apps.report import cluster_maps, figures
from nearkin.apps.report.mistakes import MOST_COLUMNS, thumbnail
from nearkin.apps.report.page import write_page
from nearkin.apps.report.plane import MOST_TRAINING, narrowed, principal, sample
from nearkin.features.sparse import Sparse
from nearkin.features.vectors import unit_rows
from nearkin.learn.cluster_count import Curve
from nearkin.learn.exemplars import Exemplar
from nearkin.learn.hierarchy import HierarchyModel
from nearkin.learn.kmeans_model import KMeansModel
from nearkin.learn.som import SOMModel
from nearkin.search.results import Array

MOST_CLUSTERS = 100


@dataclass(frozen=True)
class Shown:
    number: int
    size: int
    telling: list[str]
    nearest: list[Exemplar]
    pictures: list[str | None]


def write_clusters(model: Any, rows: Any, path: str | os.PathLike[str], title: str, curve: Curve | None) -> None:
    """For k-means, a hierarchy or a map. `rows` are its training rows, from `as_rows`."""
    summary: KMeansModel = getattr(model, "summary", model)
    sizes, telling, nearest = model.sizes, [[name for name, _ in one] for one in model.telling()], model.nearest()
    clusters = [
        Shown(number, int(sizes[number]), telling[number], nearest[number], list(map(_picture, nearest[number])))
        for number in np.sort(np.argsort(-sizes, kind="stable")[:MOST_CLUSTERS]).tolist()
        if nearest[number]
    ]
    some, has_curve = sample(len(rows), MOST_TRAINING), curve is not None and len(curve.counts) > 1
    is_som, is_tree = isinstance(model, SOMModel), isinstance(model, HierarchyModel)
    points = None if is_som else _laid_out(summary, rows[some])
    write_page(
        "clusters.html",
        path,
        title=title,
        left_out=model.encoder.left_out,
        summary=summary,
        method="Self-organising map" if is_som else "Hierarchy" if is_tree else "k-means",
        colour=figures.cluster_colour,
        curve=curve,
        counts=figures.count_curve(curve) if has_curve else None,
        map=None if points is None else figures.cluster_scatter(points, model.labels[some], not has_curve),
        mapped=len(some),
        dendrogram=cluster_maps.dendrogram(model) if is_tree else None,
        som=cluster_maps.som_map(model) if is_som else None,
        across=model.shape[1] if is_som else None,
        clusters=clusters,
        columns=_telling_columns(summary.nearest()[0][0].cells, [name for names in telling for name in names]),
    )


def _laid_out(model: KMeansModel, rows: Any) -> Array | None:
    """None if the rows are all alike. Sparse rows vary in too many ways, so their likeness to each centre is used."""
    items = model.space.items(rows)
    if len(items) < 2:
        return None
    if not isinstance(items, Sparse):
        points = principal(items.astype(np.float64))
    elif len(model.centers) > 2:
        points = principal(unit_rows(items.to_scipy() @ (model.centers - model.centers.mean(axis=0)).T))
    else:
        points = principal(narrowed(items)) if items.size else np.zeros((1, 2))
    return points if np.ptp(points[:, 0]) else None


def _picture(near: Exemplar) -> str | None:
    return next((thumbnail(cell) for cell in near.cells.values() if isinstance(cell, bytes)), None)


def _telling_columns(cells: dict[str, Any], phrases: list[str]) -> list[str]:
    """The first column of text, which often names the row, and those that are most often telling."""
    names = [name for name, cell in cells.items() if not isinstance(cell, bytes)]
    mentions = Counter(name for name in names for phrase in phrases if f" {name} " in f" {phrase} ")
    first = next((name for name in names if isinstance(cells[name], str)), None)
    chosen = sorted(names, key=lambda name: (name != first, -mentions[name]))[:MOST_COLUMNS]
    return [name for name in names if name in chosen]
