"""The log of every change, in SQLite. docs/service.md gives the format."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nearkin.apps.server.kinds import Change
from nearkin.errors import InputError

SCHEMA_VERSION = 1
MARK = b"nkin"  # SQLite's application id
SCHEMA = f"""
BEGIN;
PRAGMA application_id = {int.from_bytes(MARK)};
PRAGMA user_version = {SCHEMA_VERSION};
CREATE TABLE secret (key BLOB NOT NULL);
CREATE TABLE models (name TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, start INTEGER NOT NULL);
CREATE TABLE changes (
    position INTEGER PRIMARY KEY, model TEXT NOT NULL, key TEXT, change TEXT NOT NULL, ids TEXT, time REAL NOT NULL,
    UNIQUE (model, key)
);
CREATE INDEX changes_in_order ON changes (model, position);
"""


@dataclass(frozen=True)
class Origin:
    """The model file that the changes after `start` are made to."""

    fingerprint: str
    start: int


class Store:
    """One process at a time may hold it, and one thread at a time may use it."""

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.realpath(path))
        try:
            with ExitStack() as stack:
                self._open(stack, path)
                self.close = stack.pop_all().close
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise InputError(f"{path} is in use by another server; stop that, or give another --state.") from None
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{path} cannot be opened ({cause}); mend that, or give another --state.") from None

    def _open(self, stack: ExitStack, shown: Path) -> None:
        if not self.path.exists():
            self.path.touch(0o600)  # it holds the key that signs tickets
        with self.path.open("rb") as file:
            if (header := file.read(72)) and header[68:] != MARK:
                raise InputError(f"{shown} is not a nearkin store, and was left as it is; give another --state.")
        # The lock is a file of its own, so that the log can be read and backed up meanwhile. It ends with the process.
        lock = stack.enter_context(_connection(f"{self.path}-lock", 0))
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        self._db = db = stack.enter_context(_connection(self.path, 5))
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) > SCHEMA_VERSION:
            raise InputError(
                f"{shown} has schema {version}, newer than this nearkin's {SCHEMA_VERSION}; upgrade nearkin."
            )
        db.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
        if not version:  # made before the switch to WAL, so that the mark is in the file's own header
            db.executescript(f"{SCHEMA} INSERT INTO secret VALUES (x'{os.urandom(32).hex()}'); COMMIT;")
        db.execute("PRAGMA journal_mode = WAL")
        self.secret: bytes = db.execute("SELECT key FROM secret").fetchone()[0]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Once this ends without an error, what was written is on the disk."""
        self._db.execute("BEGIN IMMEDIATE")
        try:
            yield
            self._db.execute("COMMIT")
        finally:
            self._db.rollback()

    def origin(self, model: str) -> Origin | None:
        found = self._db.execute("SELECT fingerprint, start FROM models WHERE name = ?", [model]).fetchone()
        return found and Origin(*found)

    def set_origin(self, model: str, origin: Origin) -> None:
        self._db.execute("REPLACE INTO models VALUES (?, ?, ?)", [model, origin.fingerprint, origin.start])

    def last(self, model: str) -> int:
        return int(self._db.execute("SELECT max(position) FROM changes WHERE model = ?", [model]).fetchone()[0] or 0)

    def changes(self, model: str, after: int) -> Iterator[tuple[int, Change]]:
        query = "SELECT position, change FROM changes WHERE model = ? AND position > ? ORDER BY position"
        return ((position, json.loads(text)) for position, text in self._db.execute(query, [model, after]))

    def logged(self, model: str, key: str) -> tuple[Change, Any] | None:
        """The change that came under this key, and the ids that it gave to rows."""
        found = self._db.execute("SELECT change, ids FROM changes WHERE model = ? AND key = ?", [model, key]).fetchone()
        return found and (json.loads(found[0]), json.loads(found[1] or "null"))

    def append(self, model: str, key: str | None, change: Change, ids: Any) -> int:
        values = model, key, json.dumps(change, separators=(",", ":")), ids and json.dumps(ids), time.time()
        return self._db.execute("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?)", values).lastrowid or 0


def _connection(path: str | Path, patience: float) -> "closing[sqlite3.Connection]":
    return closing(sqlite3.connect(path, timeout=patience, isolation_level=None, check_same_thread=False))
