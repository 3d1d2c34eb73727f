"""Tables of any make as Polars frames. Polars is imported only when there is a table."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from nearkin.errors import InputError

if TYPE_CHECKING:
    import polars as pl

_LIBRARIES = ("polars", "pandas", "pyarrow")


def is_table(data: Any) -> bool:
    """Whether the data has named columns: a frame, a dict of columns, or a list of dicts."""
    if isinstance(data, (list, tuple)):
        return bool(data) and isinstance(data[0], Mapping)
    kind: type = type(data)
    return _is_table_type(kind)


@lru_cache
def _is_table_type(kind: type) -> bool:
    is_foreign = any(base.__module__.partition(".")[0] in _LIBRARIES for base in kind.__mro__)
    return issubclass(kind, Mapping) or (is_foreign and hasattr(kind, "columns"))


def as_table(data: Any) -> pl.DataFrame:
    import polars as pl

    try:
        if isinstance(data, pl.DataFrame | pl.LazyFrame):
            return data.collect() if isinstance(data, pl.LazyFrame) else data.clone()
        if isinstance(data, Mapping) and not any(map(_is_column, data.values())):
            data = [data]  # one row
        if hasattr(data, "iloc"):
            return pl.DataFrame([_from_pandas(str(name), column) for name, column in data.items()])
        return pl.DataFrame(data, infer_schema_length=None, strict=False, nan_to_null=True)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"The table cannot be read ({cause}); give each column one name and type.") from None


def _from_pandas(name: str, column: Any) -> pl.Series:
    """Polars' own conversion forgets the order of a category, and refuses mixed cells."""
    import numpy as np
    import polars as pl

    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        values = column.to_numpy(f"{column.dtype.kind}8[us]" if column.dtype.kind in "mM" else None)
        return pl.Series(name, values, nan_to_null=True)
    if str(column.dtype) in ("str", "string"):
        return pl.Series(name, column)
    is_label = str(column.dtype).startswith(("category", "interval", "period"))
    values = (column.astype(str) if is_label else column).to_numpy(object, copy=True)
    values[column.isna().to_numpy()] = None
    first = next((value for value in values if value is not None), None)
    if isinstance(first, set | frozenset) or hasattr(first, "getbands"):
        from nearkin.features.rows import as_rows

        return as_rows(values).to_series().alias(name)  # type: ignore[no-any-return]
    order = pl.Enum(column.dtype.categories.astype(str).tolist()) if getattr(column.dtype, "ordered", False) else None
    return pl.Series(name, values.tolist(), order, strict=False)


def _is_column(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str)
