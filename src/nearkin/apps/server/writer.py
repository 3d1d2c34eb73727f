"""The one thread that changes models. It tries a change, logs it, syncs, swaps the model in, and only then answers."""

import asyncio
import sqlite3
import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from nearkin.apps.server.kinds import Change
from nearkin.apps.server.messages import Receipt
from nearkin.apps.server.refusal import FAULTS, Refusal, warn
from nearkin.apps.server.served import Served, replayed
from nearkin.apps.server.snapshots import State
from nearkin.apps.server.store import Store

LARGEST_GROUP = 128
REPLAY_SECONDS = 1.0  # a snapshot is due when replaying would take this long, and five times as long as saving does


@dataclass(frozen=True)
class Proposal:
    served: Served
    change: Change
    key: str | None = None  # under which it counts once
    is_expired: bool = False
    refitted: State | None = None  # the result of a refit, which has yet to meet the changes made while it ran
    receipt: Future[Receipt] = field(default_factory=Future)


class Writer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._queue: SimpleQueue[Proposal | None] = SimpleQueue()
        self._unsaved: dict[Served, float] = defaultdict(float)  # seconds of work since each model's snapshot
        self._saver, self._saving, self._saving_seconds = ThreadPoolExecutor(1), False, 0.0
        self.fault: str | None = None  # why the last write failed, if it did
        self._thread = Thread(target=self._work, name="nearkin-writer", daemon=True)
        self._thread.start()

    async def submit(self, proposal: Proposal) -> Receipt:
        self._queue.put(proposal)
        return await asyncio.wrap_future(proposal.receipt)

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()
        self._saver.shutdown()
        for served in self._unsaved:
            served.snapshots.keep(served.state)

    def _work(self) -> None:
        while True:
            group = [self._queue.get()]
            with suppress(Empty):
                while len(group) < LARGEST_GROUP:  # whatever came during the last sync shares the next
                    group.append(self._queue.get_nowait())
            if live := [one for one in group if one and one.receipt.set_running_or_notify_cancel()]:
                for proposal, outcome in zip(live, self._committed(live), strict=True):
                    if isinstance(outcome, Refusal):
                        proposal.receipt.set_exception(outcome)
                    else:
                        proposal.receipt.set_result(outcome)
                self._save_if_due()
            if None in group:
                return

    def _committed(self, group: list[Proposal]) -> list[Receipt | Refusal]:
        drafts: dict[Served, State] = {}
        try:
            with self._store.transaction():
                outcomes = [self._tried(proposal, drafts) for proposal in group]
        except FAULTS as error:
            if self.fault is None:
                warn(f"{self._store.path} cannot be written ({error}); changes are refused until it can.")
            self.fault = f"The store cannot be written ({error}); send this again when there is room."
            return [Refusal(507 if isinstance(error, sqlite3.Error) else 503, None, self.fault) for _ in group]
        for served, state in drafts.items():
            with suppress(*FAULTS):
                served.kind.exercise(state.model)
            served.state, self.fault = state, None
        return outcomes

    def _tried(self, proposal: Proposal, drafts: dict[Served, State]) -> Receipt | Refusal:
        served, change, began = proposal.served, proposal.change, time.perf_counter()
        state = drafts.get(served, served.state)
        if proposal.key is not None and (logged := self._store.logged(served.name, proposal.key)):
            if logged[0] == change:
                return Receipt(learned=state.learned, repeated=True, ids=logged[1])
            return Refusal(409, proposal.key.split()[0], "It has been used for something else, which stands.")
        if proposal.is_expired:
            return Refusal(410, "ticket", "It has expired; ask for a new prediction.")
        try:
            refitted = proposal.refitted
            model = served.kind.changed(state.model, change) if refitted is None else self._caught_up(served, refitted)
        except Refusal as refusal:
            return refusal
        ids = _new_ids(model, change)
        drafts[served] = state = state.after(model, self._store.append(served.name, proposal.key, change, ids), change)
        self._unsaved[served] += time.perf_counter() - began if proposal.refitted is None else float("inf")
        return Receipt(learned=state.learned, repeated=False, ids=ids)

    def _caught_up(self, served: Served, refitted: State) -> Any:
        state, refusals = replayed(served.kind, refitted, self._store.changes(served.name, refitted.position))
        if refusals:
            raise Refusal(409, None, "A change came during the refit that does not fit its result; ask again.")
        return state.model

    def _save_if_due(self) -> None:
        served = max(self._unsaved, key=self._unsaved.__getitem__, default=None)
        if served and not self._saving and self._unsaved[served] > max(REPLAY_SECONDS, 5 * self._saving_seconds):
            del self._unsaved[served]
            self._saving = True
            self._saver.submit(self._save, served, served.state)

    def _save(self, served: Served, state: State) -> None:
        began = time.perf_counter()
        try:
            served.snapshots.keep(state)
        finally:
            self._saving, self._saving_seconds = False, time.perf_counter() - began


def _new_ids(model: Any, change: Change) -> list[Any] | None:
    """An index's newest rows are the last of its last segment."""
    if change["do"] != "add" or not hasattr(model, "segments"):
        return None
    segment = model.segments[-1]
    return list(segment.ids.at(segment.living()[-len(change["rows"]) :]).tolist())
