"""The plots, each as the address of an SVG picture that holds itself. A browser runs no script in a picture."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, to_rgb
from matplotlib.figure import Figure

from nearkin.apps.report.mistakes import short
from nearkin.apps.report.plane import Plane, sample
from nearkin.evaluation.result import Evaluation
from nearkin.search.results import Array

Arguments = ParamSpec("Arguments")

INK, GREY = "#1c2430", "#aab1bb"
PALETTE = ("#2a6fdb", "#e8821e", "#1f9d72", "#d1435b", "#8459c9", "#8c5a3c", "#e377c2", "#a3a714", "#19b2c9", "#25386b")
PALETTE_AFTER = ("#8fb8f5", "#f5c26b", "#86d6a0", "#f59a94", "#c2a8ec", "#c9a58c", "#8e1c5c", "#55650f", "#0d6873")
STYLE: Any = {
    "text.parse_math": False,  # so that $x$ stays as it is
    "text.usetex": False,
    "svg.fonttype": "none",  # the browser has fonts for more scripts than Matplotlib has
    "svg.hashsalt": "nearkin",
    "font.size": 10,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    **dict.fromkeys(("xtick.color", "ytick.color", "axes.labelcolor"), "#5b6675"),
}


def colours_of(result: Evaluation) -> dict[Any, str]:
    """For the commonest classes. The others are grey."""
    commonest = sorted(result.by_class, key=lambda label: -result.by_class[label].rows)
    return dict(zip(sorted(commonest[:20]), (*PALETTE, *PALETTE_AFTER, "#5a5f66"), strict=False))


def as_picture(draw: Callable[Arguments, Axes]) -> Callable[Arguments, str]:
    @wraps(draw)
    def address(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> str:
        file = io.BytesIO()
        with rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            figure: Any = draw(*arguments, **keywords).figure
            figure.savefig(file, format="svg", dpi=130, metadata={"Date": None})
        return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()

    return address


def new_axes(x: str, y: str, size: tuple[float, float] = (5.2, 3.4)) -> Axes:
    return Figure(size, layout="constrained").add_subplot(xlabel=short(x), ylabel=short(y))


@as_picture
def score_against_k(tuning: Any, settings: dict[str, Any], name: str) -> Axes:
    axes = new_axes("k", name)
    for votes, scores, colour in zip(tuning.votes, tuning.scores.T, PALETTE, strict=False):
        axes.plot(tuning.ks, scores, "o-", color=colour, markersize=3.5, label=f"{votes} votes")
    if settings.get("k") in tuning.ks and settings.get("votes") in tuning.votes:
        score = tuning.scores[tuning.ks.index(settings["k"]), tuning.votes.index(settings["votes"])]
        axes.plot(settings["k"], score, "o", markersize=11, markerfacecolor="none", color=INK, label="chosen")
    ticks = tuning.ks[:: -(-len(tuning.ks) // 8)]
    axes.set_xscale("log")
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.grid(axis="y", color="#edf0f4")
    axes.legend(frameon=False)
    return axes


@as_picture
def predicted_against_true(result: Evaluation) -> Axes:
    axes, some = new_axes("True", "Predicted"), sample(len(result.rows), 2_000)
    axes.scatter(result.truth[some], result.predictions[some], 10, PALETTE[0], alpha=0.4, linewidths=0, rasterized=True)
    axes.axline((result.truth.mean(),) * 2, slope=1, color=INK, linewidth=1, linestyle="--")
    return axes


@as_picture
def scatter(plane: Plane, colours: dict[Any, str]) -> Axes:
    axes = new_axes(plane.axes[0], plane.axes[1], (10.4, 5))
    scale: dict[str, Any] = (
        {} if colours else {"cmap": "viridis", "norm": Normalize(*np.quantile(plane.answers, (0.01, 0.99)))}
    )

    def painted(answers: Array) -> Array:
        if not colours:
            return answers
        shades = {label: to_rgb(colour) for label, colour in colours.items()}
        return np.reshape([shades.get(one, to_rgb(GREY)) for one in answers.ravel().tolist()], (*answers.shape, 3))

    (left, bottom), (right, top) = plane.grid[0, 0], plane.grid[-1, -1]
    extent = (left, right, bottom, top)
    axes.imshow(painted(plane.regions), origin="lower", extent=extent, aspect="auto", alpha=0.17, **scale)
    axes.scatter(plane.train[:, 0], plane.train[:, 1], 13, painted(plane.answers), alpha=0.75, linewidths=0, **scale)
    x, y = plane.tested.T
    marks = axes.scatter(x, y, 30, painted(plane.predictions), marker="D", edgecolors="white", linewidths=0.7, **scale)
    if colours:
        wrong = plane.predictions != plane.truth
        axes.scatter(x[wrong], y[wrong], 125, facecolors="none", edgecolors=INK, linewidths=0.9)
    else:
        axes.figure.colorbar(marks, ax=axes, label="Target", pad=0.02)
    if plane.voters is not None:
        axes.set(xticks=[], yticks=[])
    return axes


def cluster_colour(number: int) -> str:
    return (*PALETTE, *PALETTE_AFTER)[number % (len(PALETTE) + len(PALETTE_AFTER))]


@as_picture
def count_curve(curve: Any) -> Axes:
    axes, at = new_axes("Clusters", ""), curve.suggested - 1
    axes.plot(curve.counts[1:], curve.silhouettes[1:], "o-", color=PALETTE[0], markersize=3, label="silhouette")
    axes.plot(curve.counts, curve.unexplained, "o-", color=PALETTE[1], markersize=3, label="share of the inertia left")
    height = (curve.silhouettes if curve.is_clear else curve.unexplained)[at]
    axes.plot(curve.suggested, height, "o", markersize=11, markerfacecolor="none", color=INK, label="suggested")
    axes.locator_params(axis="x", integer=True)
    axes.grid(axis="y", color="#edf0f4")
    axes.legend(frameon=False)
    return axes


@as_picture
def cluster_scatter(points: Array, labels: Array, is_wide: bool) -> Axes:
    axes = new_axes("", "", (10.4, 5) if is_wide else (5.2, 3.4))
    axes.scatter(points[:, 0], points[:, 1], 13, list(map(cluster_colour, labels.tolist())), alpha=0.7, linewidths=0)
    numbers, sizes = np.unique(labels, return_counts=True)
    for number in numbers[np.argsort(-sizes, kind="stable")[:40]].tolist():
        ring = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": cluster_colour(number)}
        x, y = np.median(points[labels == number], axis=0)
        axes.text(x, y, str(number), ha="center", va="center", size=8, color=INK, bbox=ring)
    axes.set(xticks=[], yticks=[])
    return axes
