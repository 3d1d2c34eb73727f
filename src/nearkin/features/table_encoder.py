"""A whole table to vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import InputError
from nearkin.features.columns import Column, fit_column
from nearkin.features.tables import as_table, column_named, is_table, is_unnamed, listed, numbered_names
from nearkin.features.vectors import Matrix, as_matrix, check_finite


@dataclass(frozen=True)
class TableEncoder:
    inputs: tuple[str, ...]  # every column that it was fitted on, in order
    columns: tuple[Column, ...]
    left_out: tuple[tuple[str, str], ...]  # a column's name, and why

    @staticmethod
    def fit(data: Any, scale: bool, columns: Sequence[str] | None, ignore: Sequence[str]) -> "TableEncoder":
        table = framed(data)
        if table.is_empty():
            raise InputError("The table is empty; give at least one row and one column to compare rows by.")
        wanted = None if columns is None else {column_named(table.columns, name) for name in columns}
        ignored = {column_named(table.columns, name) for name in ignore}
        kept = [column for column in table if column.name not in ignored and column.name in (wanted or table)]
        if not kept:
            raise InputError("Every column is ignored; keep at least one to compare rows by.")
        fitted = [fit_column(column, scale, wanted is not None) for column in kept]
        if all(column == "constant" for column in fitted):  # one row, say: later ones may still differ from it
            fitted = [fit_column(column, False, True) for column in kept]
        left_out = tuple((column.name, why) for column, why in zip(kept, fitted, strict=True) if isinstance(why, str))
        if len(left_out) == len(kept):
            reasons = "; ".join(f"{name!r} is {why}" for name, why in left_out[:5])
            raise InputError(f"No column is left to compare rows by ({reasons}); add numbers or categories.")
        return TableEncoder(tuple(table.columns), tuple(one for one in fitted if not isinstance(one, str)), left_out)

    @property
    def features(self) -> tuple[str, ...]:
        """The name of each number in a vector."""
        return tuple(feature for column in self.columns for feature in column.features)

    def encode(self, data: Any, what: str = "rows") -> Matrix:
        """Columns are matched by name, and others are passed over. Unnamed ones are taken in order."""
        table = framed(data, len(self.inputs), what)
        if is_unnamed(table.columns):
            used = [column.name for column in self.columns]
            if table.width not in (len(self.inputs), len(used)):
                raise InputError(
                    f"The {what} have {table.width} columns, but the model's rows have {len(self.inputs)}."
                )
            table.columns = list(self.inputs) if table.width == len(self.inputs) else used
        vectors = np.zeros((len(table), len(self.features)), order="F")
        start = 0
        for column in self.columns:
            try:
                values = table[column_named(table.columns, column.name)]
            except InputError:
                raise InputError(
                    f"The {what} lack the model's column {column.name!r}; they have {listed(table.columns)}."
                ) from None
            column.write(values, vectors[:, start : start + len(column.features)])
            start += len(column.features)
        return vectors


def framed(data: Any, width: int | None = None, what: str = "rows") -> pl.DataFrame:
    if is_table(data):
        return as_table(data)
    matrix = as_matrix(data, width, what)
    check_finite(matrix, what)
    return pl.DataFrame(matrix.astype(np.float64), numbered_names(matrix.shape[1]), orient="row")
