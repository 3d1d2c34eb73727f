"""The one pool of threads. Numba's own aborts when two threads enter it, and dies after a fork."""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from nearkin.data.progress import task
from nearkin.errors import InputError, whole_number

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("nearkin_threads", default=None)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max_workers=1024, thread_name_prefix="nearkin")  # started as they are needed


@cache
def _blas(with_scipys: bool) -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


_blas_lock = cache(threading.Lock)
_blas_limits: list[Any] = []  # one for each user. It is the whole process's, so they share it, and the last undoes it


@cache
def _default_count() -> int:
    if setting := os.environ.get("NEARKIN_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise InputError(f"NEARKIN_THREADS is {setting!r}; set it to a whole number from 1 up.")
        return int(setting)
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:  # a container's quota
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return min(count, math.ceil(int(quota) / int(period)))
    except (OSError, ValueError):
        return count


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=_blas_lock.cache_clear)
    os.register_at_fork(after_in_child=_default_count.cache_clear)


def thread_count() -> int:
    return _limit.get() or _default_count()


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Use this many threads inside a `with` block. No result depends on it."""
    token = _limit.set(whole_number("threads", count))
    try:
        yield
    finally:
        _limit.reset(token)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For small matrix products amid work on this pool: BLAS's threads would spin on, and take a core from it."""
    with _blas_lock():
        _blas_limits.append(_blas_limits[0] if _blas_limits else _blas("scipy.linalg" in sys.modules).limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock():
            limit = _blas_limits.pop()
            if not _blas_limits:
                limit.restore_original_limits()


def run(function: Callable[[Item], Result], items: Sequence[Item], label: str | None = None) -> list[Result]:
    """`[function(item) for item in items]`, shared between this thread and the pool.

    The error raised is the earliest item's. After an error or Ctrl-C, only the items under way are finished.
    """
    if len(items) == 1:
        return [function(items[0])]
    results: list[Any] = [None] * len(items)
    errors: dict[int, Exception] = {}
    todo = deque(range(len(items)))

    def work(advance: Callable[[], None]) -> None:
        with threads(1):  # nested work stays on its thread
            while not errors:
                try:
                    number = todo.popleft()
                except IndexError:
                    return
                try:
                    results[number] = function(items[number])
                except Exception as error:
                    errors[number] = error
                advance()

    with task(label, len(items)) as advance:
        helpers = [_pool().submit(work, advance) for _ in range(min(thread_count(), len(items)) - 1)]
        try:
            work(advance)
        finally:
            todo.clear()
            wait([helper for helper in helpers if not helper.cancel()])
    if errors:
        raise errors[min(errors)]
    return results
