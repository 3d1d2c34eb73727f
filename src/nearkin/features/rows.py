"""Whatever a user passes as data, in one of a few forms that can be counted and indexed by row."""

import sys
from collections.abc import Iterable, Set
from typing import Any

import numpy as np

from nearkin.data.collection import Collection, Held, is_large
from nearkin.errors import InputError
from nearkin.features.items import as_objects
from nearkin.features.sparse import Sparse, is_scipy_sparse
from nearkin.features.tables import as_table, is_table
from nearkin.features.vectors import as_matrix, check_in_memory


def as_rows(data: Any, are_objects: bool = False, what: str = "rows") -> Any:
    """A Polars table, a matrix or `Sparse` rows. Texts, sets and pictures become a table of one column.

    Items that only a user's function, or a metric such as edit distance, understands become a flat array of objects.
    """
    check_in_memory(data, what)
    if are_objects and (isinstance(data, list | tuple) or not is_table(data)):
        if not isinstance(data, Iterable):
            raise InputError(f"The {what} are one {type(data).__name__}; give a list of items.")
        is_flat = hasattr(data, "to_list") or getattr(data, "ndim", 2) == 1
        return as_objects(np.asarray(data).tolist() if is_flat else [_detached(item) for item in data])
    if is_table(data):
        return as_table(data)
    if isinstance(data, Sparse) or is_scipy_sparse(data):
        return data if isinstance(data, Sparse) else Sparse.of(data)
    return as_matrix(data, what=what) if (column := _one_column(data)) is None else column.to_frame()


def as_collection(data: Any, are_objects: bool = False) -> Collection:
    """Rows of any size."""
    if not is_large(data):
        return Held(as_rows(data, are_objects))
    from nearkin.io.scans.opening import scan

    return data if isinstance(data, Collection) else scan(data)


def is_one_item(data: Any, is_picture: bool) -> bool:
    """Whether a query is one text, set or picture, rather than a list of them."""
    shape: tuple[int, ...] = data.shape if isinstance(data, np.ndarray) and data.dtype != object else ()
    is_one_picture = hasattr(data, "getbands") or len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)
    return isinstance(data, str | bytes | Set) or (is_picture and is_one_picture)


def _detached(item: Any) -> Any:
    return item.copy() if isinstance(item, np.ndarray | list | dict | set) else item


def _one_column(data: Any) -> Any:
    if isinstance(data, np.ndarray) and data.dtype.kind not in "UOT" and data.ndim < 3:
        return None
    items = data.to_pylist() if hasattr(data, "to_pylist") else data
    first = next((item for item in items if not is_gap(item)), None) if _is_flat(items) else None
    is_picture = "PIL.Image" in sys.modules and isinstance(first, sys.modules["PIL.Image"].Image)
    if is_picture or getattr(data, "ndim", 0) in (3, 4) or getattr(first, "ndim", 0) in (2, 3):
        from nearkin.features.images import as_pictures

        return as_pictures(items)
    if not isinstance(first, str | bytes | Set):
        return None
    import polars as pl

    if isinstance(first, bytes):
        return pl.Series("image", list(items), pl.Binary)
    if isinstance(first, Set):
        return pl.Series("set", [sorted(map(str, item or ())) for item in items], pl.List(pl.String))
    return pl.Series(
        "text", [item if isinstance(item, str) else None if is_gap(item) else str(item) for item in items], pl.String
    )


def _is_flat(items: Any) -> bool:
    return isinstance(items, list | tuple) or getattr(items, "ndim", 0) == 1 or hasattr(items, "to_list")


def is_gap(item: Any) -> bool:
    return item is None or (not isinstance(item, str | np.ndarray) and repr(item) in ("nan", "<NA>", "np.float64(nan)"))
