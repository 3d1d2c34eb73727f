"""What an index holds: dense vectors, sparse ones, or objects (strings, nodes, a user's own) in a flat array."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from nearkin.features.sparse import Array, Sparse
from nearkin.features.vectors import check_finite, owned

Items: TypeAlias = Array | Sparse


def as_objects(items: Sequence[Any]) -> Array:
    return np.fromiter(items, object, len(items))


def dense(items: Items) -> Array:
    return items.to_scipy().toarray() if isinstance(items, Sparse) else items


def check_values(items: Items, what: str = "rows") -> None:
    """Refuse NaN, infinity and vectors too long to measure, in dense or sparse rows."""
    if isinstance(items, Sparse):
        items.check_finite(what)
    else:
        check_finite(items, what)


def owned_items(items: Items, keeps_bits: bool, order: Array | None = None) -> Items:
    """Encoded items, or those at `order`, where later changes to the caller's data cannot reach them."""
    if isinstance(items, Sparse):
        return items if order is None else items[order]  # encoding made a copy
    is_bits = keeps_bits and items.itemsize == 1 and items.view(np.uint8).max(initial=0) <= 1
    if items.dtype != object and not is_bits:
        return owned(items, order)
    copy = (
        np.array(items.view(bool) if is_bits else items, order="C")
        if order is None
        else items[order].astype(bool if is_bits else object)
    )
    copy.flags.writeable = False
    return copy


def joined(parts: Sequence[Any]) -> Items:
    if isinstance(parts[0], Sparse):
        return Sparse.join(parts)
    whole: Array = np.concatenate(parts)
    whole.flags.writeable = False
    return whole
