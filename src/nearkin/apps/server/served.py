"""One model in service, and how it is brought back after a restart."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from hashlib import file_digest
from pathlib import Path
from typing import Any

from nearkin.apps.server.kinds import Change, Kind, kind_of
from nearkin.apps.server.refusal import FAULTS, Refusal, warn
from nearkin.apps.server.snapshots import Snapshots, State
from nearkin.apps.server.store import Origin, Store
from nearkin.apps.server.tickets import Tickets
from nearkin.errors import InputError
from nearkin.store.file import load

IF_CHANGED = ("refuse", "replay", "fresh")


@dataclass(frozen=True)
class Source:
    """A model before any change."""

    name: str
    model: Any
    kind: Kind
    fingerprint: str

    @staticmethod
    def of(path: Path) -> "Source":
        model = load(path)
        with path.open("rb") as file:
            return Source(path.stem, model, kind_of(model), file_digest(file, "sha256").hexdigest())


@dataclass(eq=False)
class Served:
    name: str
    kind: Kind
    tickets: Tickets
    snapshots: Snapshots
    state: State  # read it once for each request; the writer alone replaces it
    routes: tuple[str, ...]

    @staticmethod
    def recovered(source: Source, store: Store, if_changed: str, ticket_seconds: float) -> "Served":
        name, kind, origin = source.name, source.kind, _origin(source, store, if_changed)
        snapshots = Snapshots.of(store, name, origin)
        saved = snapshots.latest(store.last(name)) or State(source.model, origin.start)
        state, refusals = replayed(kind, saved, store.changes(name, saved.position))
        if refusals:
            warn(f"{len(refusals):,} logged changes do not fit {name}, and stay in the log only. {refusals[0]}")
        if state is not saved:
            snapshots.keep(state)
        tickets = Tickets(store.secret, name, ticket_seconds)
        return Served(name, kind, tickets, snapshots, state, kind.routes(state.model))

    def warm(self) -> None:
        """Load the kernels for small batches, large ones and changes, so that no request waits for that."""
        with suppress(*FAULTS):  # the example is made up, and a model may not take it
            for count in 1, 16, 256:
                self.kind.exercise(self.state.model, count)
            if {"feedback", "rows"} & set(self.routes):
                self.kind.exercise(self.kind.changed(self.state.model, self.kind.rehearsal(self.state.model)), 16)

    def described(self) -> dict[str, Any]:
        state = self.state
        return {
            "name": self.name,
            "kind": self.kind.name,
            "summary": repr(state.model)[:200],
            "learned": state.learned,
            "routes": self.routes,
            **asdict(self.kind.intake),
            **self.kind.facts(state.model),
        }


def replayed(kind: Kind, state: State, changes: Iterable[tuple[int, Change]]) -> tuple[State, list[Refusal]]:
    """A change that the model will not take is passed over, so that nothing in the log can stop a restart."""
    refusals = []
    for position, change in changes:
        try:
            state = state.after(kind.changed(state.model, change), position, change)
        except Refusal as refusal:
            if refusal.status >= 500:  # the machine's fault, not the change's
                raise MemoryError from None
            state = state.past(position)
            refusals.append(refusal)
    return state, refusals


def _origin(source: Source, store: Store, if_changed: str) -> Origin:
    """Only its owner knows whether a new model file was fitted with the logged answers or without."""
    known, last = store.origin(source.name), store.last(source.name)
    if known is not None and known.fingerprint == source.fingerprint:
        return known
    if known is not None and last > known.start and if_changed == "refuse":
        raise InputError(
            f"The model {source.name!r} has changed since feedback on it was logged; "
            "give --if-changed replay to teach it that feedback, or --if-changed fresh if it has it already."
        )
    origin = Origin(source.fingerprint, known.start if known and if_changed == "replay" else last)
    with store.transaction():
        store.set_origin(source.name, origin)
    return origin
