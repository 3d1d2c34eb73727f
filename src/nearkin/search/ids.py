"""The names of rows: whole numbers, held as int64, or strings, held as objects."""

from collections import Counter
from collections.abc import Callable, Set
from numbers import Integral
from typing import Any

import numpy as np

from nearkin.errors import InputError
from nearkin.search.results import Array, Positions


def as_ids(given: Any) -> Array:
    """One id or many, as a read-only array of its own."""
    if type(given) is int and abs(given) < 2**63:
        given = np.int64(given)  # whose type needs no look
    ids = np.array(
        list(given) if isinstance(given, Set) else given, None if hasattr(given, "dtype") else object, ndmin=1
    )
    if ids.ndim != 1:
        raise InputError(f"The ids have shape {ids.shape}; give a flat list.")
    if ids.dtype.kind != "i":
        items = ids.tolist()
        kinds = set(map(type, items))
        if kinds and all(issubclass(kind, str) for kind in kinds):
            ids = np.array(items if kinds == {str} else list(map(str, items)), object)
        elif any(kind is bool or not issubclass(kind, Integral) for kind in kinds):
            shown = " and ".join(sorted(kind.__name__ for kind in kinds))
            raise InputError(f"The ids are {shown} values; give all whole numbers or all strings, with no gap.")
        elif items and not -(2**63) <= min(items) <= max(items) < 2**63:
            raise InputError("Some ids do not fit in 64 bits; give them as strings.")
        else:
            ids = np.array(items, np.int64)
    ids = ids.astype(np.int64, copy=False) if ids.dtype != object else ids
    ids.flags.writeable = False
    return ids


def check_distinct(ids: Array) -> None:
    if len(set(ids.tolist())) < len(ids) if ids.dtype == object else not np.diff(np.sort(ids)).all():
        repeated, count = Counter(ids.tolist()).most_common(1)[0]
        raise InputError(f"The id {repeated!r} is given {count} times; each row needs an id of its own.")


def finder(ids: Array) -> Callable[[Array], Positions]:
    """A function from ids of the same kind to their positions among these, or -1."""
    if ids.dtype == object:
        places = dict(zip(ids.tolist(), range(len(ids)), strict=True))
        return lambda wanted: np.array([places.get(one, -1) for one in wanted.tolist()], np.int64)
    order = np.argsort(ids)

    def find(wanted: Array) -> Positions:
        nearest = order.take(ids.searchsorted(wanted, sorter=order), mode="clip")
        return np.where(ids[nearest] == wanted, nearest, -1)

    return find
