"""Run the entrants of a contest in turn on the same threads, check their answers, and compare their times."""

import gc
import re
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

OURS = "nearkin"
SETTLE_SECONDS = 0.25  # OpenMP and BLAS threads spin for a while after their work, at the next entrant's cost
HOPELESS = 2.5  # a peer this many times slower than the best one is not timed again


@dataclass(frozen=True)
class Contest:
    """`check` is given each entrant's answer by name. It raises if ours is wrong, and may return a remark."""

    entrants: dict[str, Callable[[], Any]]
    check: Callable[[dict[str, Any]], str]


@dataclass(frozen=True)
class Row:
    group: str
    name: str
    prepare: Callable[[], Contest]


@dataclass(frozen=True)
class Outcome:
    seconds: dict[str, float]
    megabytes: dict[str, float]
    remark: str

    @property
    def best_peer(self) -> str:
        return min((name for name in self.seconds if name != OURS), key=self.seconds.__getitem__)

    @property
    def ratio(self) -> float:
        return self.seconds[self.best_peer] / self.seconds[OURS]


def run(contest: Contest, rounds: int) -> Outcome:
    """A first round warms up and gives the answers. The times are medians of the rounds after it."""
    first = {name: _measured(entrant) for name, entrant in contest.entrants.items()}
    remark = contest.check({name: answer for name, (answer, _, _) in first.items()})
    runs = {name: [(seconds, megabytes)] for name, (_, seconds, megabytes) in first.items()}
    del first
    for done in range(rounds):
        best = min(min(runs[name])[0] for name in runs if name != OURS)
        for name, entrant in contest.entrants.items():
            if name == OURS or done == 0 or min(runs[name])[0] < HOPELESS * best:
                runs[name].append(_measured(entrant)[1:])
    return Outcome(
        {name: statistics.median(seconds for seconds, _ in each[1:]) for name, each in runs.items()},
        {name: max(megabytes for _, megabytes in each[1:]) for name, each in runs.items()},
        remark,
    )


def _measured(entrant: Callable[[], Any]) -> tuple[Any, float, float]:
    """Its answer, its time, and how far it raised the process's resident memory (on Linux)."""
    gc.collect()
    time.sleep(SETTLE_SECONDS)
    if (reset := Path("/proc/self/clear_refs")).exists():
        reset.write_text("5")
    before, start = _peak_megabytes(), time.perf_counter()
    answer = entrant()
    return answer, time.perf_counter() - start, _peak_megabytes() - before


def _peak_megabytes() -> float:
    status = Path("/proc/self/status")
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(peak[1]) / 1024 if peak else float("nan")
