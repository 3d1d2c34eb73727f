"""Run the entrants of a contest in turn on the same threads, check their answers, and compare their times."""

import ctypes
import gc
import platform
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
    is_long: bool = False  # whether it takes minutes, so that the first round is the only one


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
    if contest.is_long:
        answers = {}
        seconds = {name: _seconds(lambda: answers.update({name: one()})) for name, one in contest.entrants.items()}  # noqa: B023
        return Outcome(seconds, dict.fromkeys(seconds, float("nan")), contest.check(answers))
    remark = contest.check({name: entrant() for name, entrant in contest.entrants.items()})
    times = {name: [_seconds(entrant)] for name, entrant in contest.entrants.items()}
    best = min(each[0] for name, each in times.items() if name != OURS)
    close = {name: one for name, one in contest.entrants.items() if name == OURS or times[name][0] < HOPELESS * best}
    for _ in range(rounds - 1):
        for name, entrant in close.items():
            times[name].append(_seconds(entrant))
    medians = {name: statistics.median(each) for name, each in times.items()}
    return Outcome(medians, {name: megabytes(entrant) for name, entrant in close.items()}, remark)


def _seconds(entrant: Callable[[], Any]) -> float:
    gc.collect()
    time.sleep(SETTLE_SECONDS)
    start = time.perf_counter()
    entrant()
    return time.perf_counter() - start


def megabytes(entrant: Callable[[], Any]) -> float:
    """How far one more run raises this process's resident memory. It takes Linux and glibc to tell."""
    if platform.libc_ver()[0] != "glibc":
        return float("nan")

    def peak() -> float:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024

    ctypes.CDLL(None).malloc_trim(0)  # or the run would reuse freed memory unseen
    Path("/proc/self/clear_refs").write_text("5")
    before = peak()
    entrant()
    return peak() - before
