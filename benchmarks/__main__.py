"""Print one Markdown table for each group of rows. Words on the command line pick rows by group or name."""

import argparse
import itertools
import statistics

from threadpoolctl import threadpool_limits

from benchmarks import (
    approximate,
    classifiers,
    clustering,
    harness,
    items,
    large,
    learning,
    online,
    recommending,
    search,
    serving,
    spelling,
)
from benchmarks.datasets import Missing
from nearkin.data import thread_count
from nearkin.kernels.instructions import CHOSEN

MODULES = search, items, learning, classifiers, clustering, approximate, recommending, spelling, online, serving, large
ROWS = [row for module in MODULES for row in module.ROWS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    rows = [row for row in ROWS if all(word.lower() in f"{row.group} {row.name}".lower() for word in options.words)]
    print(f"{thread_count()} threads, {CHOSEN.name}")
    with threadpool_limits(thread_count()):
        for group, members in itertools.groupby(rows, lambda row: row.group):
            print(
                f"\n### {group}\n\n| case | ratio | nearkin | peers, fastest first | peak MB: ours, theirs | remark |"
            )
            print("|---|---|---|---|---|---|")
            ratios = [ratio for row in members if (ratio := report(row, options.rounds))]
            if ratios:
                print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}x, least {min(ratios):.2f}x.")


def report(row: harness.Row, rounds: int) -> float | None:
    try:
        outcome = harness.run(row.prepare(), rounds)
    except Missing as missing:
        print(f"| {row.name} | | | | | skipped: {missing} |")
        return None
    peers = sorted((seconds, name) for name, seconds in outcome.seconds.items() if name != harness.OURS)
    cells = [
        row.name,
        f"{outcome.ratio:.1f}x",
        f"{outcome.seconds[harness.OURS]:.3g} s",
        ", ".join(f"{name} {seconds:.3g}" for seconds, name in peers),
        f"{outcome.megabytes[harness.OURS]:.0f}, {outcome.megabytes[outcome.best_peer]:.0f}",
        outcome.remark,
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return outcome.ratio


if __name__ == "__main__":
    main()
