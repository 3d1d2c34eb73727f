"""Columns that are worked out from the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from nearkin.errors import InputError
from nearkin.features.own import Own
from nearkin.features.tables import column_named


@dataclass(frozen=True)
class Entropy:
    """The bits a letter in a column's text: low for "aaaa", high for a random key."""

    column: str

    def of(self, table: pl.DataFrame) -> pl.Series:
        letters = table[column_named(table.columns, self.column)].cast(pl.String).str.extract_all(r"(?s).")
        return letters.list.eval(pl.element().unique_counts().entropy(base=2)).list.first().fill_nan(0).abs()


Recipe = tuple[str, Entropy | Own]


def recipe(name: str, how: Any) -> Recipe:
    if not (isinstance(how, Entropy | pl.Expr) or callable(how)):
        raise InputError(
            f"derive has {how!r} for {name!r}; give nk.Entropy(column), a Polars expression, or a function of a row."
        )
    return name, how if isinstance(how, Entropy) else Own(name, how)


def with_derived(table: pl.DataFrame, recipes: Sequence[Recipe]) -> pl.DataFrame:
    for name, how in recipes:
        if isinstance(how, Entropy):
            column: pl.Series | pl.Expr = how.of(table)
        elif isinstance(how.function, pl.Expr):
            column = how.function
        else:
            column = pl.Series(list(map(how.function, table.iter_rows(named=True))), strict=False)
        table = table.with_columns(column.alias(name))
    return table
