"""Turn a `where` filter into a mask over an index's rows."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from nearkin.errors import InputError
from nearkin.names import find_column, listed
from nearkin.search.results import Array, Mask

if TYPE_CHECKING:
    import polars as pl


_ISO_DATE = re.compile(r"(?<![Ee] )'\d{4}-\d\d-\d\d'")  # not already after DATE


class Rows(Protocol):
    def __len__(self) -> int: ...
    @property
    def ids(self) -> Array: ...
    @property
    def table(self) -> pl.DataFrame | None: ...


def is_expression(where: Any) -> bool:
    return isinstance(where, str) or type(where).__module__.startswith("polars.expr")


def passing(where: Any, rows: Rows) -> Mask:
    """`where` is one boolean a row, or a Polars or SQL expression over the table's columns and `id`."""
    mask = _evaluated(where, rows) if is_expression(where) else np.asarray(_without_gaps(where))
    if (mask.dtype != bool and mask.size) or mask.shape != (len(rows),):
        raise InputError(
            f"where gives {mask.dtype} values in shape {mask.shape}; "
            f"give one True or False for each of the {len(rows):,} rows."
        )
    return np.ascontiguousarray(mask, bool)


def _without_gaps(mask: Any) -> Any:
    if str(getattr(mask, "dtype", "")).lower().startswith("bool") and not isinstance(mask, np.ndarray):
        return (
            mask.fillna(False).astype(bool)
            if hasattr(mask, "fillna")
            else mask.fill_null(False)
            if hasattr(mask, "fill_null")
            else mask
        )
    return mask


def _evaluated(expression: str | pl.Expr, rows: Rows) -> Array:
    import polars as pl

    if not len(rows):
        return np.empty(0, bool)
    table = rows.table
    if table is None or "id" not in table.columns:
        ids = pl.Series("id", rows.ids)
        table = ids.to_frame() if table is None else table.with_columns(ids)
    try:
        condition = (
            pl.sql_expr(
                _ISO_DATE.sub(r"DATE \g<0>", expression)
                if pl.Date in table.dtypes or pl.Datetime in table.dtypes
                else expression
            )
            if isinstance(expression, str)
            else expression
        )
        spelled = {name: find_column(table.columns, name) for name in condition.meta.root_names()}
        table = table.with_columns(table[found].alias(name) for name, found in spelled.items() if found)
        passes = table.with_columns(condition.alias(""))[""]
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"where cannot be applied ({cause}); it may use {listed(table.columns)}.") from None
    return (passes.fill_null(False) if passes.dtype == pl.Boolean else passes).to_numpy()
