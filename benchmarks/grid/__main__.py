"""Print the grid as a Markdown table. Words on the command line pick its rows."""

import statistics
import sys
import time
import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import harness
from benchmarks.grid import commands, learning, searching, serving
from benchmarks.grid.cases import Case
from benchmarks.grid.reasons import reason_for
from benchmarks.harness import OURS
from nearkin.data import thread_count

CASES = [case for module in (searching, learning, commands, serving) for case in module.CASES]
HEADINGS = ["feature", "through", "usual rows", "at 100", "at the usual", "at 10x", "growth; MB", "why it is slower"]
PATIENCE, MOST_RUNS = 0.25, 200  # seconds of runs for each entrant, after the one that warms it up


def timed(entrant, may_compile: bool) -> tuple[object, float]:
    """Its answer, and its median time. A peer's run of over 3 s is its own warm-up."""
    time.sleep(harness.SETTLE_SECONDS / 2)
    times = []
    while (
        not times
        or (len(times) < 2 and (times[0] < 3 or may_compile))
        or (sum(times[1:]) < PATIENCE and times[0] < 3 and len(times) < MOST_RUNS)
    ):
        start, answer = time.perf_counter(), entrant()
        times.append(time.perf_counter() - start)
    return answer, statistics.median(times[1:] or times)


def cell(case: Case, count: int) -> tuple[str, float, float]:
    entrants = case.prepare(count)
    found = {name: timed(entrant, name == OURS) for name, entrant in entrants.items()}
    ours, seconds = found.pop(OURS)
    peer = min(found, key=lambda name: found[name][1])
    if case.agree is not None:
        assert (share := np.mean(np.ravel(ours) == np.ravel(found[peer][0]))) >= case.agree, (case.name, count, share)
    ratio, is_here = found[peer][1] / seconds, case.feature not in ("command line", "HTTP") and count > 100
    shown = f"{ratio:.1f}x" if ratio >= 0.095 else f"{ratio:.2f}x"
    text = f"{shown if round(ratio, 1) >= 1 else f'**{shown}**'} {peer}, {float(f'{seconds * 1e3:.2g}'):,g} ms"
    return text, seconds, harness.megabytes(entrants[OURS]) if is_here else np.nan


def main() -> None:
    warnings.simplefilter("ignore")
    print("|", " | ".join(HEADINGS), "|\n" + "|---" * len(HEADINGS) + "|")
    with threadpool_limits(thread_count()):
        for case in CASES:
            if all(word.lower() in f"{case.feature} {case.name}".lower() for word in sys.argv[1:]):
                texts, times, sizes = zip(
                    *(cell(case, count) for count in (100, case.usual, 10 * case.usual)), strict=True
                )
                growth = f"{times[2] / times[1]:.1f}" + (
                    "" if np.isnan(sizes[1]) else f"; {sizes[1]:.0f}, {sizes[2]:.0f}"
                )
                reason = reason_for(case.feature, case.name) if "**" in "".join(texts) else ""
                cells = [case.feature, case.name, f"{case.usual:,}", *texts, growth, reason]
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
