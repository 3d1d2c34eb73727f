"""A model as it stood at a place in the log, to spare a restart the replay. Losing one loses nothing."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import blake2b
from pathlib import Path
from typing import Any

from nearkin.apps.server.kinds import Change
from nearkin.apps.server.refusal import FAULTS, warn
from nearkin.apps.server.store import Origin, Store
from nearkin.errors import InputError
from nearkin.store.file import load, save


@dataclass(frozen=True)
class State:
    model: Any
    position: int  # of the last change that it has met
    learned: int = 0

    def after(self, model: Any, position: int, change: Change) -> "State":
        return State(model, position, self.learned + (change["do"] in ("answer", "verdict")))

    def past(self, position: int) -> "State":
        return replace(self, position=position)


@dataclass(frozen=True)
class Snapshots:
    folder: Path
    lineage: str  # so that one of another store, or of another model file, is never taken for ours

    @staticmethod
    def of(store: Store, name: str, origin: Origin) -> "Snapshots":
        own = blake2b(name.encode(), digest_size=8).hexdigest()
        lineage = blake2b(f"{origin.fingerprint} {origin.start}".encode(), key=store.secret, digest_size=8).hexdigest()
        return Snapshots(Path(f"{store.path}-snapshots", own), lineage)

    def latest(self, last: int) -> State | None:
        """One from beyond the `last` change belongs to a log that has since been restored from a backup."""
        names = (re.fullmatch(rf"{self.lineage}-(\d+)-(\d+)\.kin", file.name) for file in self.folder.glob("*"))
        for position, learned, name in sorted(
            ((int(one[1]), int(one[2]), one[0]) for one in names if one), reverse=True
        ):
            try:
                if position <= last:
                    return State(load(self.folder / name), position, learned)
            except InputError:
                warn(f"The snapshot {self.folder / name} is damaged; the log will be replayed.")
            (self.folder / name).unlink()
        return None

    def keep(self, state: State) -> None:
        file = self.folder / f"{self.lineage}-{state.position}-{state.learned}.kin"
        try:
            self.folder.parent.mkdir(0o700, exist_ok=True)
            self.folder.mkdir(exist_ok=True)
            save(state.model, file)
        except FAULTS as error:
            return warn(f"No snapshot was taken, so a restart will be slower. {error}")
        for old in set(self.folder.iterdir()) - {file}:
            with suppress(OSError):
                old.unlink()
        return None
