"""The command `serve`."""

import logging
import os
import sys
from contextvars import Context
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from nearkin.apps.cli.options import Json
from nearkin.apps.cli.terminal import note, print_json
from nearkin.errors import InputError

LIBRARIES = ("fastapi", "fastapi_offline", "prometheus_client", "uvicorn")


def serve(
    *,
    models: Annotated[
        list[Path] | None, typer.Argument(help="Saved models, each named by its stem. With none: guess your weight.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any that is free.")] = 8_000,
    state: Annotated[Path, typer.Option(metavar="FILE", help="Where feedback is kept.")] = Path("nearkin.db"),
    host: Annotated[str, typer.Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    token_file: Annotated[Path | None, typer.Option(help="Holds the token. Or set NEARKIN_TOKEN.")] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Another name that the server goes by; may be repeated.")
    ] = None,
    ticket_hours: Annotated[float, typer.Option(help="How long a prediction can be given feedback.")] = 24,
    if_changed: Annotated[
        str, typer.Option(help="If a model's file is new: refuse, replay its logged feedback, or start fresh.")
    ] = "refuse",
    as_json: Json = False,
) -> None:
    """Answer over HTTP, and learn from feedback."""
    if missing := [name for name in LIBRARIES if find_spec(name) is None]:
        raise InputError(f"Serving needs {missing[0]}; install nearkin with its extra: pip install '.[serve]'.")
    if not 0 < ticket_hours <= 1e6:
        raise InputError(f"--ticket-hours is {ticket_hours}; give a number above 0, up to a million.")
    from nearkin.apps.server import running
    from nearkin.apps.server.guard import Guard

    def announce(url: str, service: Any) -> None:
        if as_json:
            print_json({"url": url, "models": list(service.models), "state": str(state)})
            sys.stdout.flush()
        else:
            note(f"Serving {', '.join(service.models)} at {url}. Feedback is kept in {state}.")

    guard = Guard(host, _token(token_file), tuple(name.lower() for name in allow_host or ()))
    logging.getLogger("nearkin").setLevel(logging.WARNING)  # notes would pile up until the command ends
    opening = partial(running.opened, models or (), state, if_changed, ticket_hours * 3_600)
    Context().run(running.serve, opening, guard, port, announce)  # a context with no progress bars


def _token(file: Path | None) -> str | None:
    try:
        return file.read_text("latin-1").strip() if file else os.environ.get("NEARKIN_TOKEN") or None
    except OSError as error:
        raise InputError(f"{file} cannot be opened ({error.strerror}); check the name.") from None
