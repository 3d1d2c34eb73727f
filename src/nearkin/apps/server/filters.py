"""A request's `where` as a Polars expression. It is built from values alone: text from the network is never run."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from nearkin.apps.server.messages import Range
from nearkin.apps.server.refusal import Refusal


def expression(where: Mapping[str, Any] | None) -> pl.Expr | None:
    return pl.all_horizontal(_condition(*pair) for pair in where.items()) if where else None


def _condition(name: str, wanted: Any) -> pl.Expr:
    if name == "*" or (name.startswith("^") and name.endswith("$")):  # Polars would take it for a pattern
        raise Refusal(422, "where", f"{name!r} is not a column's name; give one.")
    column = pl.col(name)
    if isinstance(wanted, Range):
        least = column.is_not_null() if wanted.min is None else column >= wanted.min
        return least if wanted.max is None else least & (column <= wanted.max)
    values = wanted if isinstance(wanted, list) else [wanted]
    if all(isinstance(value, str) for value in values):
        return column.cast(pl.String).is_in(pl.Series(values, dtype=pl.String).implode())
    return pl.any_horizontal(column == pl.lit(value) for value in values)
