"""Items and answers, checked and made plain."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

import numpy as np

from nearkin.errors import InputError
from nearkin.names import plain_spelling

LARGEST = 1e100  # so that no sum of squares overflows, however long the stream

Cells = dict[str, float | str]  # with no gaps; text is in its plain spelling
Answer = Any  # a plain number, truth or text


def cells_of(item: Any) -> Cells:
    """
    >>> cells_of({"age": 30, "town": " Leeds", "height": None, "member": True})
    {'age': 30, 'town': 'leeds', 'member': 'true'}
    """
    if type(item) is not dict and not isinstance(item, Mapping):
        raise InputError(f"The item is a {type(item).__name__}; give a dict, such as {{'height': 170}}.")
    cells = {}
    for name, value in item.items():
        is_plain = type(value) in (float, int) and abs(value) <= LARGEST
        if (cell := value if is_plain else _cell(name, _plain(value))) != "":
            cells[str(name)] = cell
    return cells


def _cell(name: Any, value: Any) -> float | str:
    """A gap is ""."""
    if isinstance(value, str | bool):
        return plain_spelling(str(value))
    if value is None or (isinstance(value, float | date) and value != value):
        return ""
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if isinstance(value, int | float) and abs(value) <= LARGEST:
        return value
    raise InputError(f"The item's {name!r} is {_shown(value)}; give a finite number, text or None.")


def checked_answer(answer: Any, task: str | None) -> Answer:
    if type(answer) is not float:
        answer = _plain(answer)
    if isinstance(answer, int | float) and abs(answer) <= LARGEST:
        return answer
    if task == "regress":
        raise InputError(f"The answer is {_shown(answer)}; give a finite number.")
    if not isinstance(answer, str) or not answer:
        raise InputError(f"The answer is {_shown(answer)}; give a label or a finite number.")
    return str(answer)


def checked_user(user: Any) -> str | int | None:
    if user is None or isinstance(user := _plain(user), str | int):
        return user
    raise InputError(f"user is {_shown(user)}; give text or a whole number.")


def task_of(answer: Answer) -> str:
    return "classify" if isinstance(answer, str | bool) else "regress"


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else float(value) if isinstance(value, Decimal) else value


def _shown(value: Any) -> str:
    if isinstance(value, int | float) and LARGEST < abs(value) < np.inf:
        return "too large"
    return f"{value!r:.40}" if value is None or isinstance(value, str | float) else f"a {type(value).__name__}"
