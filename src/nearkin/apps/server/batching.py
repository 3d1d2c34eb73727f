"""Where light requests are worked on. Single rows that arrive together are predicted together, and none waits."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, TypeVar

from nearkin.apps.server.intake import shape
from nearkin.apps.server.refusal import Refusal

LARGEST_BATCH = 128
BRIEF = 0.01  # seconds. Less work than this stays on the event loop, as a thread would have to fight it for the GIL

Predict = Callable[[Sequence[Any]], list[Any]]
Result = TypeVar("Result")


class Pace:
    """Does one kind of work: on the event loop if, going by the last, it will be brief; else on a thread."""

    def __init__(self) -> None:
        self._seconds, self._length, self._rows = float("inf"), 1, 1

    async def run(self, work: Callable[[], Result], length: int, rows: int = 1) -> Result:
        """`length` is the bytes of the longest request."""

        def timed() -> Result:
            began, result = time.thread_time(), work()
            self._seconds, self._length, self._rows = time.thread_time() - began, length, rows
            return result

        growth = max(1, length / self._length) * max(1, rows / self._rows / 8)  # most of a batch's cost is fixed
        return timed() if self._seconds * growth < BRIEF else await asyncio.to_thread(timed)


class Batcher:
    def __init__(self, predict: Predict) -> None:
        self._predict, self._pace = predict, Pace()
        self._waiting: list[tuple[Any, int, asyncio.Future[Any]]] = []
        self._worker: asyncio.Task[None] | None = None

    def prediction(self, row: Any, length: int) -> asyncio.Future[Any]:
        loop = asyncio.get_running_loop()
        self._waiting.append((row, length, future := loop.create_future()))
        if self._worker is None:
            self._worker = loop.create_task(self._work())
        return future

    async def _work(self) -> None:
        try:
            while self._waiting:
                await self._gather()
                batch, self._waiting = self._waiting[:LARGEST_BATCH], self._waiting[LARGEST_BATCH:]
                rows, lengths, futures = zip(*batch, strict=True)
                outcomes = await self._pace.run(partial(self._by_shape, rows), max(lengths), len(rows))
                for future, outcome in zip(futures, outcomes, strict=True):
                    if not future.done():
                        (future.set_exception if isinstance(outcome, Refusal) else future.set_result)(outcome)
                await asyncio.sleep(0)  # the replies go out before the next batch
        finally:
            self._worker = None

    async def _gather(self) -> None:
        """Let in the requests that have already arrived. Each takes two turns of the loop: to be read, and to start."""
        count = 0
        while count < len(self._waiting) < LARGEST_BATCH:
            count = len(self._waiting)
            await asyncio.sleep(0)
            await asyncio.sleep(0)

    def _by_shape(self, rows: Sequence[Any]) -> list[Any]:
        outcomes = [None] * len(rows)
        groups: dict[Hashable, list[int]] = defaultdict(list)
        for place, row in enumerate(rows):
            groups[shape(row)].append(place)
        for places in groups.values():
            for place, outcome in zip(places, self._outcomes([rows[place] for place in places]), strict=True):
                outcomes[place] = outcome
        return outcomes

    def _outcomes(self, rows: list[Any]) -> list[Any]:
        """A batch that fails is halved until the rows at fault are alone."""
        try:
            return self._predict(rows)
        except Refusal as refusal:
            half = len(rows) // 2
            return self._outcomes(rows[:half]) + self._outcomes(rows[half:]) if half else [refusal]
