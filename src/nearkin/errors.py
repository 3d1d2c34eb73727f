"""The one error that nearkin raises for a mistake in what it was given, and the checks that settings share."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any


class InputError(ValueError):
    """Something is wrong with the data or a setting. The message is one line: where, what, and the mend."""


class CellError(InputError):
    """A mistake in one cell of a table. Its arguments are the row, from 0, and the rest of the message."""

    def __str__(self) -> str:
        return f"Row {self.args[0] + 1} {self.args[1]}"


class VectorError(CellError):
    """One in an array, whose rows count from 0."""

    def __str__(self) -> str:
        return f"Row {self.args[0]} {self.args[1]}"


@contextmanager
def rows_taken_from(places: Any) -> Iterator[None]:
    """While working on some rows of a table, name a bad cell by its row in the whole."""
    try:
        yield
    except CellError as error:
        raise type(error)(int(places[error.args[0]]), error.args[1]) from None


def unfitted(learner: object, calls: str) -> InputError:
    name = type(learner).__name__
    return InputError(f"{name} holds settings only; use what fit returns: nk.{name}().{calls}.")


def whole_number(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or int(value) < least:
        raise InputError(f"{name} is {value!r}; give a whole number from {least} up.")
    return int(value)


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} is {value!r}; choose one of: {', '.join(choices)}.")
    return value
