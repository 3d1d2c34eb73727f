"""What the commands print. Text from users' files is shown as text, never as markup or terminal codes."""

from __future__ import annotations

import json
import logging
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nearkin.names import short

if TYPE_CHECKING:
    import polars as pl

QUIET_SECONDS = 0.5  # work that ends sooner gets no progress bar
MOST_DRAWN_ROWS = 200
LONGEST_CELL = 70


def printable(text: object) -> str:
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def note(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)))


def without_pictures(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    plain = dict(pairs)
    if "cells" in plain:
        plain["cells"] = {name: cell for name, cell in plain["cells"].items() if not isinstance(cell, bytes)}
    return plain


def draw(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(Text(printable(name)), justify="right", overflow="fold") for name in header]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(short(value, LONGEST_CELL))) for value in row))
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


def deliver(table: pl.DataFrame, output: Path | None) -> None:
    """Write a result to a file if one is named; else draw it for a person, or print CSV for a pipe."""
    deliver_blocks([table], output)


def deliver_blocks(tables: Iterable[pl.DataFrame], output: Path | None) -> None:
    from nearkin.io.writing import csv_text, write_blocks

    if output is not None:
        return note(f"Wrote {write_blocks(tables, output):,} rows to {output}.")
    for number, table in enumerate(tables):
        if sys.stdout.isatty():
            for start in range(0, max(len(table), 1), MOST_DRAWN_ROWS):
                draw(table.columns, table.slice(start, MOST_DRAWN_ROWS).iter_rows())
        else:
            sys.stdout.write(csv_text(table, header=not number))
    return None


class _Notes(logging.Handler):
    """Notes wait until the command has succeeded, so that a mistake is the only line. A warning does not wait."""

    def __init__(self) -> None:
        super().__init__()
        self.waiting: dict[str, None] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            note(record.getMessage())
        else:
            self.waiting[record.getMessage()] = None


@contextmanager
def reporting() -> Iterator[None]:
    """Show the library's notes and, on a terminal, its progress."""
    log, notes = logging.getLogger("nearkin"), _Notes()
    with ExitStack() as stack:
        stack.callback(log.setLevel, log.level)
        stack.callback(log.removeHandler, notes)
        log.setLevel(logging.INFO)
        log.addHandler(notes)
        if sys.stderr.isatty():
            from nearkin.data.progress import watching

            stack.enter_context(watching(_Bars().task))
        yield
    for message in notes.waiting:
        note(message)


class _Bars:
    """One bar for each task under way. They appear once a task has run for a while, and vanish when all end."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import Progress

        self.progress = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
        self.lock = threading.Lock()
        self.began = time.monotonic()

    @contextmanager
    def task(self, label: str, steps: int) -> Iterator[Callable[[], None]]:
        bar = self.progress.add_task(label, total=steps)

        def advance() -> None:
            self.progress.advance(bar)
            if time.monotonic() - self.began > QUIET_SECONDS:
                with self.lock:
                    self.progress.start()

        try:
            yield advance
        finally:
            self.progress.remove_task(bar)
            if not self.progress.task_ids and self.progress.live.is_started:
                self.progress.stop()
