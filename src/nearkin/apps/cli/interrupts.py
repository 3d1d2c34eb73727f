"""Ctrl-C ends the command at once. Unwinding would wait for libsvm, the compiler, and every thread's kernel."""

import os
import signal
import socket
import sys
import threading
from typing import NoReturn

_SHOW_CURSOR = b"\x1b[?25h\n"  # which a progress bar hides


def leave_on_interrupt() -> None:
    """Python's handler waits for the main thread, which may be deep in a library; so another thread listens too."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:  # ignored, as in a background job
        return
    signal.signal(signal.SIGINT, _leave)
    ends = socket.socketpair()
    ends[1].setblocking(False)
    signal.set_wakeup_fd(ends[1].fileno(), warn_on_full_buffer=False)
    threading.Thread(target=_listen, args=[ends], name="nearkin-interrupt", daemon=True).start()


def _listen(ends: tuple[socket.socket, socket.socket]) -> None:
    while number := ends[0].recv(1):
        if number[0] == signal.SIGINT and signal.getsignal(signal.SIGINT) is _leave:  # uvicorn and Spark set their own
            _leave()


def _leave(*_: object) -> NoReturn:
    try:
        if atomic := sys.modules.get("nearkin.io.atomic"):  # importing it here could wait on the main thread
            atomic.abandon_writes()
        if os.isatty(2):
            os.write(2, _SHOW_CURSOR)
    finally:
        os._exit(130)
