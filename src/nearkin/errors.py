"""The one error that nearkin raises for a mistake in what it was given, and the checks that settings share."""

from collections.abc import Collection
from numbers import Integral


class InputError(ValueError):
    """Something is wrong with the data or a setting. The message is one line: where, what, and the mend."""


def whole_number(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}; give a whole number from {least} up.")
    return int(value)


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} is {value!r}; choose one of: {', '.join(choices)}.")
    return value
