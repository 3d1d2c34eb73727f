"""The names of columns: how they are made up and matched. And names and cells in messages."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from nearkin.errors import InputError


def numbered_names(count: int) -> list[str]:
    """What columns are called when they come without names."""
    return [f"column_{number + 1}" for number in range(count)]


def place_of(numbered_name: str) -> int:
    """The column, from 0, that one of `numbered_names` stands for."""
    return int(numbered_name.rpartition("_")[2]) - 1


def is_unnamed(names: Sequence[str]) -> bool:
    return list(names) == numbered_names(len(names))


def plain_spelling(text: str) -> str:
    """What two spellings of a name share if they differ only in letter case, Unicode form or spaces around them."""
    return unicodedata.normalize("NFKC", text).strip().lower()


def find_column(names: Sequence[str], wanted: str) -> str | None:
    """The column of that name or, failing that, the only one that differs from it in case alone."""
    if wanted in names:
        return wanted
    alike = [name for name in names if plain_spelling(name) == plain_spelling(str(wanted))]
    return alike[0] if len(alike) == 1 else None


def column_named(names: Sequence[str], wanted: str) -> str:
    found = find_column(names, wanted)
    if found is None:
        raise InputError(f"There is no column {wanted!r}; the columns are {listed(names)}.")
    return found


def short(value: Any, most: int) -> str:
    """On one line.

    >>> short(2 / 3, 60), short("one\\ntwo three", 10), short(None, 60)
    ('0.666667', 'one two...', '')
    """
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else " ".join(str(value).split())
    return text if len(text) <= most else text[: most - 3] + "..."


def listed(items: Sequence[Any], most: int = 12) -> str:
    """
    >>> listed(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    return ", ".join(map(repr, items[:most])) + (f" and {len(items) - most:,} more" if len(items) > most else "")
