"""How long work tells a watcher, such as a progress bar, how far it has come."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

# Given a label and a number of steps, a watcher opens a task, which is a function to call after each step.
Watcher = Callable[[str, int], AbstractContextManager[Callable[[], None]]]

_watcher: ContextVar[Watcher | None] = ContextVar("nearkin_watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def task(label: str | None, steps: int) -> AbstractContextManager[Callable[[], None]]:
    watcher = _watcher.get()
    return watcher(label, steps) if watcher and label else nullcontext(lambda: None)
