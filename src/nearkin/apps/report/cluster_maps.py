"""The plots of a hierarchy and of a self-organising map."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from nearkin.apps.report.figures import GREY, INK, as_picture, cluster_colour, new_axes
from nearkin.apps.report.mistakes import short
from nearkin.learn.explanation import Shares
from nearkin.learn.hierarchy import HierarchyModel
from nearkin.learn.som import SOMModel

BRANCHES = 40  # the most that a dendrogram has room for
MOST_NAMED = 12  # nodes along a side of a map that has room for words
RIDGES = LinearSegmentedColormap.from_list("ridges", ["#ffffff", "#c5dafa", "#5f97ec"])


@as_picture
def dendrogram(model: HierarchyModel) -> Axes:
    """The top of the tree, on its side. Each cluster has a colour, and its size and telling words at the right."""
    shown = model.cut(min(model.most_clusters, BRANCHES))
    named = model if model.clusters <= BRANCHES else shown
    axes = new_axes(f"Distance at which they merge ({model.method} linkage)", "", (10.4, 1.2 + 0.17 * shown.clusters))
    owners = _draw_branches(axes, named, shown.clusters)
    rows = np.bincount(owners, np.arange(len(owners))) / np.bincount(owners)
    names = (
        f"{f'{number}: ' if named is model else ''}{size:,} row{'s' * int(size != 1)}   {_words(telling)}"
        for number, (size, telling) in enumerate(zip(named.sizes, named.telling(3), strict=True))
    )
    axes.set_yticks(rows, list(names), fontsize=9)
    axes.scatter(np.zeros(len(owners)), np.arange(len(owners)), 14, list(map(cluster_colour, owners)), clip_on=False)
    axes.set(xlim=(model.linkage[:, 2].max(initial=0) * 1.03 or 1, 0), ylim=(len(owners) - 0.4, -0.6))
    axes.tick_params(axis="y", length=0, pad=8, labelleft=False, labelright=True, labelcolor=INK)
    axes.spines["left"].set_visible(False)
    if 1 < model.clusters < shown.clusters:
        axes.axvline(model.linkage[-model.clusters :, 2][:2].mean(), color=INK, linewidth=1, linestyle="--")
    return axes


def _draw_branches(axes: Axes, model: HierarchyModel, count: int) -> list[int]:
    """Draw the last `count - 1` merges. Return the cluster at each branch's end, from the top down."""
    leaves, owners = len(model.linkage) + 1, list[int]()

    def cluster_of(group: int) -> int:
        while group >= leaves:
            group = int(model.linkage[group - leaves, 0])
        return int(model.leaf_labels[group])

    def draw(group: int) -> tuple[float, float]:
        if group < 2 * leaves - count:
            owners.append(cluster_of(group))
            return 0.0, len(owners) - 1
        one, other, height, _ = model.linkage[group - leaves]
        (x, y), (other_x, other_y) = draw(int(one)), draw(int(other))
        colour = cluster_colour(cluster_of(group)) if group < 2 * leaves - model.clusters else GREY
        axes.plot([x, height, height, other_x], [y, y, other_y, other_y], color=colour, linewidth=1.4)
        return height, (y + other_y) / 2

    draw(2 * leaves - 2)
    return owners


@as_picture
def som_map(model: SOMModel) -> Axes:
    """The U-matrix, with each node's size and most telling word or, on a large map, a dot for its size."""
    (down, across), sizes = model.shape, model.sizes
    axes = new_axes("", "", (10.4, float(np.clip(7 * down / across, 2, 8))))
    shades = axes.imshow(model.u_matrix, RIDGES, aspect="auto", interpolation="nearest")
    axes.figure.colorbar(shades, ax=axes, label="Distance to the next nodes", pad=0.02)
    if max(model.shape) <= MOST_NAMED:
        for (row, column), size, telling in zip(model.grid, sizes, model.telling(1), strict=True):
            words = textwrap.fill(_words(telling), 140 // across, max_lines=2, placeholder="…")
            text = f"{size:,}\n{words}".strip() if size else ""
            axes.text(column, row, text, color=INK, fontsize=7.5, ha="center", va="center")
    else:
        areas = sizes / sizes.max() * (330 / max(model.shape)) ** 2
        axes.scatter(model.grid[:, 1], model.grid[:, 0], areas, INK, alpha=0.7, linewidths=0)
    axes.set(xticks=range(0, across, -(-across // 15)), yticks=range(0, down, -(-down // 15)))
    axes.spines[:].set_visible(True)
    return axes


def _words(telling: Shares) -> str:
    return short(", ".join(word for word, _ in telling))
