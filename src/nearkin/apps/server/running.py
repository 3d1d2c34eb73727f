"""Start the service: open the store, bring each model up to date, warm it, and only then listen."""

import gc
import socket
import sqlite3
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import uvicorn

from nearkin.apps.server.api import application
from nearkin.apps.server.guard import Guard
from nearkin.apps.server.served import IF_CHANGED, Served, Source
from nearkin.apps.server.service import Service
from nearkin.apps.server.store import Store
from nearkin.errors import InputError, one_of
from nearkin.search import plain

SETTINGS = {"log_level": "error", "access_log": False, "proxy_headers": False, "server_header": False, "ws": "none"}
BACKLOG = 2_048


def opened(paths: Sequence[Path], state: Path, if_changed: str = "refuse", ticket_seconds: float = 86_400) -> Service:
    one_of("--if-changed", if_changed, IF_CHANGED)
    if twice := [name for name, count in Counter(path.stem for path in paths).items() if count > 1]:
        raise InputError(f"Two files would both be the model {twice[0]!r}; rename one.")
    sources = [Source.of(path) for path in paths] or [_guess_your_weight()]
    with ExitStack() as stack:
        stack.callback((store := Store(state)).close)
        try:
            models = [Served.recovered(source, store, if_changed, ticket_seconds) for source in sources]
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"{state} cannot be used ({error}); make room for it, or restore a backup.") from None
        stack.pop_all()
    return Service(store, models)


def serve(
    open_service: Callable[[], Service], guard: Guard, port: int, announce: Callable[[str, Service], None]
) -> None:
    with _bound(guard.address, port) as listener:
        service = open_service()
        if any(served.kind.name != "guesser" for served in service.models.values()):
            plain.allowance.cells = 0  # or the kernels would be loaded in the middle of some later request
        for served in service.models.values():
            served.warm()
        host, port = listener.getsockname()[:2]

        def listen() -> None:
            gc.freeze()  # so that no collection walks through everything that start-up made
            gc.set_threshold(50_000)  # a server lives too long to leave its garbage as long as a command may
            listener.listen(BACKLOG)
            announce(f"http://{f'[{host}]' if ':' in host else host}:{port}", service)

        app = application(service, guard, listen)
        config = uvicorn.Config(app, backlog=BACKLOG, timeout_graceful_shutdown=10, interface="asgi3", **SETTINGS)  # type: ignore[arg-type]
        uvicorn.Server(config).run([listener])


def _bound(address: str, port: int) -> socket.socket:
    try:
        family, kind, protocol, _, place = socket.getaddrinfo(address, port, type=socket.SOCK_STREAM)[0]
        with ExitStack() as stack:
            listener = stack.enter_context(socket.socket(family, kind, protocol))
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(place)
            stack.pop_all()
    except OSError as error:
        raise InputError(f"Port {port} of {address} cannot be used ({error.strerror}); give another --port.") from None
    return listener


def _guess_your_weight() -> Source:
    from nearkin.apps.server.guessing import weight_game

    return Source("weight", *weight_game(), "guess your weight")
