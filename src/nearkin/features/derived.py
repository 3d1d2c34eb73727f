"""Columns that are worked out from the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from nearkin.errors import InputError
from nearkin.features.own import Own
from nearkin.names import column_named, listed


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
            column = how.of(table)
        elif isinstance(how.function, pl.Expr):
            column = table.with_columns(how.function.alias(name))[name]
            alone = pl.concat([end.with_columns(how.function.alias(name)) for end in (table.head(1), table.tail(1))])[
                name
            ]
            if len(table) > 1 and not alone.equals(column.gather([0, -1])):
                raise InputError(f"The derived column {name!r} depends on other rows; use each row's own cells only.")
        else:
            try:
                column = pl.Series(list(map(how.function, table.iter_rows(named=True))), strict=False)
            except KeyError as error:
                raise InputError(
                    f"The derived column {name!r} asks for {error}; a row has {listed(table.columns)}."
                ) from error
        table = table.with_columns(column.alias(name))
    return table
