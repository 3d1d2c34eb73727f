"""The plot of a guess-then-learn evaluation."""

import os
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes

from nearkin.apps.report.figures import INK, PALETTE, STYLE, new_axes
from nearkin.apps.report.mistakes import short
from nearkin.errors import InputError, one_of
from nearkin.io.atomic import replacing
from nearkin.online.progress import Progress

MOST_POINTS = 2_000


def plot_progress(progress: Progress, path: str | os.PathLike[str], window: int | None = None) -> None:
    """Draw the score over the last `window` rows as they come: by default, a tenth of them. PNG, SVG or PDF."""
    if not isinstance(progress, Progress):
        raise InputError(f"A {type(progress).__name__} cannot be plotted; give what nk.online.evaluate returns.")
    ending = one_of("The file's ending", Path(path).suffix.lower(), (".png", ".svg", ".pdf"))
    with rc_context(STYLE), replacing(path) as temporary:
        figure: Any = _curves(progress, -(-len(progress.predictions) // 10) if window is None else window).figure
        figure.savefig(temporary, format=ending[1:], dpi=130)


def _curves(progress: Progress, window: int) -> Axes:
    """A chooser's is dashed and on top, because it mostly lies on its leader's."""
    axes = new_axes("Rows seen", "", (9, 4))
    axes.set_title(f"{progress.score_name.capitalize()} over the last {window:,} rows", loc="left", color=INK)
    rows = np.arange(0, len(progress.predictions), -(-len(progress.predictions) // MOST_POINTS))
    for (name, score), colour in zip(progress.scores.items(), cycle((INK, *PALETTE))):
        look: Any = {"linestyle": "--", "zorder": 3} if colour == INK and len(progress.losses) > 1 else {}
        label = f"{score:#.3g}  {short(name)}"
        axes.plot(rows + 1, progress.curve(name, window)[rows], color=colour, linewidth=1.4, label=label, **look)
    axes.set_ylim(bottom=0)
    axes.margins(x=0)
    axes.grid(axis="y", color="#edf0f4")
    axes.legend(title="Over all rows", alignment="left", frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return axes
