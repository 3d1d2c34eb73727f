"""A whole table to vectors, once it has been fitted. `table_fitting` decides how."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import CellError, InputError
from nearkin.features.derived import Recipe, with_derived
from nearkin.features.items import Items
from nearkin.features.rows import as_rows, is_one_item
from nearkin.features.sparse import Sparse
from nearkin.features.tables import is_table
from nearkin.features.vectors import as_matrix, check_finite
from nearkin.names import find_column, is_unnamed, listed, numbered_names

MOST_DENSE = 400  # with more features than this from categories and terms, the vectors are sparse


@dataclass(frozen=True)
class TableEncoder:
    inputs: tuple[str, ...]  # every column that it was fitted on, in order
    # Each has a `name` (or `names`, if it reads several), `features`, and `encode`, which gives dense or sparse rows.
    columns: tuple[Any, ...]
    left_out: tuple[tuple[str, str], ...]  # a column's name, and why
    derived: tuple[Recipe, ...]
    usual_metric: str
    is_text: bool

    @property
    def features(self) -> tuple[str, ...]:
        """The name of each number in a vector."""
        return tuple(feature for column in self.columns for feature in column.features)

    @property
    def groups(self) -> dict[str, tuple[str, ...]]:
        """The features of each column."""
        return {", ".join(names_of(column)): column.features for column in self.columns}

    def encode(self, data: Any, what: str = "rows") -> Items:
        """Columns are matched by name, and others are passed over. Unnamed ones are taken in order."""
        return side_by_side(self._features(data, what))

    def blocks(self, data: Any, what: str = "rows") -> list[Items]:
        """Each column's features, apart, in float64."""
        return [
            one if isinstance(one, Sparse) else one.astype(np.float64, copy=False) for one in self._features(data, what)
        ]

    def _features(self, data: Any, what: str) -> list[Items]:
        table = with_derived(self.named(data, what), self.derived)
        with naming_files(table):
            return [
                column.encode(*(column_in(table, name, what) for name in names_of(column))) for column in self.columns
            ]

    def named(self, data: Any, what: str) -> pl.DataFrame:
        used = [name for name in self.inputs if self.derived or any(name in names_of(one) for one in self.columns)]
        if isinstance(data, list | tuple) and not data:
            return pl.DataFrame(schema=used)
        if hasattr(data, "iloc") and data.ndim == 1 and all(name in data.index for name in used):
            data = data.to_frame().T.infer_objects()  # one row of a pandas table
        if is_table(data):
            table = framed(data)
            if not is_unnamed(table.columns):
                return table
        else:
            only = type(self.columns[0]).__name__ if len(self.columns) == 1 else None
            if only == "VectorColumn":
                return pl.DataFrame({used[0]: as_matrix(data, self.columns[0].width, what).astype(np.float64)})
            table = framed([data] if is_one_item(data, only == "PictureColumn") else data, len(used), what)
        if table.width not in (len(self.inputs), len(used)):
            raise InputError(
                f"The {what} have {table.width} columns, but the model's rows have {len(used)}: {listed(used)}."
            )
        table.columns = list(self.inputs) if table.width == len(self.inputs) else used
        return table


def side_by_side(blocks: Sequence[Items]) -> Items:
    is_sparse = sum(block.width for block in blocks if isinstance(block, Sparse)) > MOST_DENSE
    if len(blocks) == 1 and is_sparse == isinstance(blocks[0], Sparse):
        return blocks[0]
    if is_sparse:
        from scipy.sparse import csr_array, hstack

        return Sparse.of(
            hstack([one.to_scipy() if isinstance(one, Sparse) else csr_array(one) for one in blocks], "csr")
        )
    vectors, start = np.zeros((len(blocks[0]), sum(block.shape[1] for block in blocks))), 0
    for block in blocks:
        if isinstance(block, Sparse):
            vectors[block.owners(), start + block.columns] = block.values
        else:
            vectors[:, start : start + block.shape[1]] = block
        start += block.shape[1]
    return vectors


@contextmanager
def naming_files(table: pl.DataFrame) -> Iterator[None]:
    """In a table that was read from a folder, a bad cell is a bad file."""
    try:
        yield
    except CellError as error:
        if "file" not in table.columns:
            raise
        raise CellError(error.args[0], f"(the file {table['file'][error.args[0]]}) {error.args[1]}") from None


def names_of(column: Any) -> tuple[str, ...]:
    return getattr(column, "names", (column.name,))


def column_in(table: pl.DataFrame, name: str, what: str) -> pl.Series:
    if (found := find_column(table.columns, name)) is None:
        raise InputError(f"The {what} lack the model's column {name!r}; they have {listed(table.columns)}.")
    return table[found]


def framed(data: Any, width: int | None = None, what: str = "rows") -> pl.DataFrame:
    """Any rows as a table. An array's columns are numbered; a flat one is one row if it has `width` numbers."""
    rows = as_rows(data, what=what)
    if isinstance(rows, pl.DataFrame):
        return rows
    if isinstance(rows, Sparse):
        raise InputError(
            f"The {what} are a sparse matrix, which is taken as it is; leave out scale, columns and types."
        )
    matrix = as_matrix(data, width if np.ndim(data) == 1 else None, what)
    check_finite(matrix, what)
    return pl.DataFrame(matrix.astype(np.float64), numbered_names(matrix.shape[1]), orient="row")
