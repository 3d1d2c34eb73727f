"""The decorators that compile kernels.

Kernels are serial and release the GIL; `nearkin.data` runs them on threads. They allocate nothing, so
Numba's reference counting is switched off and passing an array to a helper costs no atomic operation.
A constant argument is written `int64(4)`: for a bare 4, Numba would compile the helper once more.
"""

import hashlib
import logging
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numpy.typing import NDArray

from nearkin.kernels.instructions import CHOSEN

Array = NDArray[Any]
F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_EDITION = hashlib.sha256(_SOURCES + CHOSEN.name.encode()).hexdigest()[:10]

_uncached: list[str] = []


class _Loading:
    """Numba's context, for loading a kernel. Its own `refresh` imports the whole compiler, in a third of a second."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def refresh(self) -> None:
        rtsys.initialize(self._context)


class _QuickCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        return super().load_overload(sig, _Loading(target_context))


def kernel(function: F) -> F:
    """Compile a function that Python calls, and cache it on disk if any folder is writable."""
    # Numba names the cache file after the function and checks that function's file alone. With the edition
    # in the name, a change to a helper in another file, or another instruction set, misses as it should.
    function.__qualname__ += f"_{_EDITION}"
    dispatcher = numba.njit(**_OPTIONS)(function)
    try:
        dispatcher._cache = _QuickCache(function)  # which is all that cache=True does
    except RuntimeError:
        _uncached.append(function.__name__)
    return cast(F, dispatcher)


def helper(function: F) -> F:
    """Compile a function that only kernels call. Arithmetic happens exactly as written."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """A `helper` that is called so often that passing its arrays would cost more than its work."""
    return cast(F, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def pasted(function: F) -> F:
    """A step of a kernel that is never compiled alone. LLVM would optimise all that it calls once more, for nothing."""
    return cast(F, numba.njit(inline="always", **_OPTIONS)(function))


def any_order(function: F) -> F:
    """A `helper` whose sums may be added in any order. A bound that uses one must allow for every order."""
    return cast(F, numba.njit(no_cpython_wrapper=True, fastmath={"reassoc", "nsz"}, **_OPTIONS)(function))


def read_only(array: Array) -> Array:
    """Numba compiles anew for a read-only array, so every array that might be one is passed as one."""
    view = array.view()
    view.setflags(write=False)
    return view


def aligned(shape: tuple[int, ...], dtype: type[np.generic], make: Callable[..., Array] = np.zeros) -> Array:
    """An array that begins on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    spare = make(size + 64, np.uint8)
    start = -spare.ctypes.data % 64
    return spare[start : start + size].view(dtype).reshape(shape)


@cache
def _announce() -> None:
    outlook = "No folder can keep the result; set NUMBA_CACHE_DIR." if _uncached else "This happens once."
    logging.getLogger("nearkin").warning("nearkin is compiling its search for this processor. %s", outlook)


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith(__package__):
            _announce()

    def on_end(self, compilation: Any) -> None:
        """Only the start is worth a word."""


event.register("numba:compile", _Announcer())
