"""Number the ids of users or items, in their sorted order."""

from typing import Any

import numpy as np
import polars as pl

from nearkin.search.ids import as_ids
from nearkin.search.results import Array, Positions
from nearkin.search.segment import Ids


def numbered(cells: pl.Series, more: pl.Series | None = None) -> tuple[Ids, Array]:
    """The distinct ids of both columns, and the number of each in the first."""
    both = (
        cells if more is None else pl.concat([cells.to_frame("id"), more.to_frame("id")], how="vertical_relaxed")["id"]
    )
    if both.dtype == pl.String:
        names = both.unique().sort()
        return _ids(names.to_numpy()), cells.cast(pl.String).cast(pl.Enum(names)).to_physical().to_numpy().astype(
            np.int32
        )
    values = both.to_numpy()
    least, most = int(values.min()), int(values.max())
    if most - least > 4 * len(values) + 2**16:
        names = both.unique().sort()
        return _ids(names.to_numpy()), cells.replace_strict(names, np.arange(len(names), dtype=np.int32)).to_numpy()
    offsets = values if 0 <= least < 2**16 else values - least
    is_used = np.zeros(int(offsets.max()) + 1, bool)
    is_used[offsets] = True
    numbers = np.cumsum(is_used, dtype=np.int32) - 1
    return _ids(np.flatnonzero(is_used) + (most + 1 - len(is_used))), numbers[offsets[: len(cells)]]


def _ids(names: Array) -> Ids:
    return Ids(len(names), given=names)


def is_text(known: Ids) -> bool:
    return known.given is not None and known.given.dtype == object


def like(known: Ids, ids: Array) -> Array:
    """Ids of either kind as the kind that these are, where they can be: 7 and "7" are one id."""
    if is_text(known) == (ids.dtype == object):
        return ids
    if is_text(known):
        return ids.astype(str).astype(object)
    whole = pl.Series(ids, dtype=pl.String).cast(pl.Int64, strict=False)
    return whole.fill_null(np.iinfo(np.int64).min).to_numpy()


def positions(known: Ids, given: Any) -> Positions:
    """Where each id is, or -1."""
    return known.find(like(known, as_ids(given)))
