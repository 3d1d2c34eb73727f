"""How a request is turned down: a status, the field at fault, and one line."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from polars.exceptions import PanicException
from starlette.responses import JSONResponse

from nearkin.errors import InputError

FAULTS = Exception, PanicException  # a panic in Polars is no Exception
LONGEST_MESSAGE = 600


class Refusal(Exception):
    def __init__(self, status: int, field: str | None, message: str) -> None:
        super().__init__((f"{field}: {message}" if field else message)[:LONGEST_MESSAGE])
        self.status, self.field = status, field

    def response(self) -> JSONResponse:
        headers = {"WWW-Authenticate": "Bearer"} if self.status == 401 else None
        return JSONResponse({"detail": str(self), "field": self.field}, self.status, headers)


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """A model is a pure function that has been seen to work, so if it fails, it is on what it was given."""
    try:
        yield
    except Refusal:
        raise
    except MemoryError:
        raise Refusal(503, None, "There is not enough memory for this; send fewer rows.") from None
    except InputError as error:
        raise Refusal(422, field, str(error)) from None
    except FAULTS as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise Refusal(422, field, f"The model cannot use this ({cause}); follow its example.") from error


def invalid(errors: Sequence[Mapping[str, Any]], body: Any) -> Refusal:
    """Of Pydantic's complaints, which has one for each form that a value may take, the most specific."""
    paths = [_path(error, body) for error in errors]
    path = max(paths, key=len)
    own = [error for error, its in zip(errors, paths, strict=True) if its == path]
    messages = [error["msg"] for error in own if not error["type"].endswith("_type")] or [one["msg"] for one in own]
    start = "Input should be a valid "
    forms = dict.fromkeys(message.removeprefix(start) for message in messages if message.startswith(start))
    message = f"Give a {' or '.join(forms)}" if len(forms) > 1 else messages[0].removeprefix("Value error, ")
    return Refusal(422, ".".join(path) or "body", f"{message}.")


def _path(error: Mapping[str, Any], value: Any) -> list[str]:
    """The steps that lead into the body; the others name the branches of a union."""
    path = []
    for step in error["loc"][1:]:
        if (isinstance(value, dict) and step in value) or (isinstance(value, list) and isinstance(step, int)):
            path.append(str(step))
            value = value[step]
        elif error["type"] == "missing":
            path.append(str(step))
    return path


def warn(message: str) -> None:
    with suppress(OSError):  # standard error may be a file on the disk that is full
        logging.getLogger("nearkin").warning(message)
