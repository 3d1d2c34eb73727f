"""Sparse rows as three plain arrays."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.errors import InputError, VectorError
from nearkin.kernels.codes import LEAST_SQUARE

Array = NDArray[Any]

MOST_COLUMNS = 2**31 - 1


def is_scipy_sparse(data: Any) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(data))


@dataclass(frozen=True, eq=False)
class Sparse:
    values: Array  # float64, none of them 0
    columns: Array  # int32, rising within a row
    starts: Array  # int64 (rows + 1,)
    width: int

    @staticmethod
    def of(matrix: Any) -> "Sparse":
        """A copy of a SciPy matrix or of a dense one."""
        from scipy.sparse import csr_array

        if matrix.dtype.kind not in "biuf" or not 1 <= matrix.shape[-1] <= MOST_COLUMNS:
            raise InputError(f"A sparse matrix must hold real numbers, in 1 to {MOST_COLUMNS:,} columns.")
        rows = csr_array(matrix.reshape(1, -1) if matrix.ndim == 1 else matrix, dtype=np.float64, copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        return Sparse(
            rows.data, rows.indices.astype(np.int32, copy=False), rows.indptr.astype(np.int64), int(rows.shape[1])
        )

    @staticmethod
    def join(parts: Sequence["Sparse"]) -> "Sparse":
        starts = np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)]))
        values, columns = (
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.columns for part in parts]),
        )
        return Sparse(values, columns, starts, parts[0].width)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, rows: slice | Array) -> "Sparse":
        if isinstance(rows, slice):
            first, stop, _ = rows.indices(len(self))
            inside = slice(self.starts[first], self.starts[stop])
            return Sparse(
                self.values[inside], self.columns[inside], self.starts[first : stop + 1] - inside.start, self.width
            )
        places, starts = runs(self.starts[:-1][rows], np.diff(self.starts)[rows])
        return Sparse(self.values[places], self.columns[places], starts, self.width)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype

    def owners(self) -> Array:
        """The row of each value."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def squared_lengths(self) -> Array:
        """Added from the first column to the last, as the definition of cosine asks."""
        from scipy.sparse import csr_array

        with np.errstate(over="ignore"):
            in_one_column = csr_array(
                (self.values * self.values, np.zeros_like(self.columns), self.starts), (len(self), 1)
            )
        return in_one_column @ np.ones(1)  # type: ignore[no-any-return]

    def unit_rows(self) -> "Sparse":
        squares = self.squared_lengths()
        return replace(
            self,
            values=self.values
            / np.repeat(np.where(squares >= LEAST_SQUARE, np.sqrt(squares), np.inf), np.diff(self.starts)),
        )

    def to_scipy(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array((self.values, self.columns, self.starts), self.shape)

    def check_finite(self, what: str) -> None:
        if (wrong := ~(self.squared_lengths() <= 1e306)).any():
            row = self[int(wrong.argmax()) : int(wrong.argmax()) + 1]
            place = np.abs(row.values).argmax()
            raise not_finite(what, int(wrong.argmax()), row.columns[place], row.values[place])


def starts_of(sizes: Array) -> Array:
    """Where each of some runs starts if they are laid end to end, and then where the last ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, dtype=np.int64, out=starts[1:])
    return starts


def runs(firsts: Array, sizes: Array) -> tuple[Array, Array]:
    """Runs of whole numbers laid end to end, and where each starts."""
    starts = starts_of(sizes)
    return np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], sizes), starts


def not_finite(what: str, row: int, column: int, value: float) -> InputError:
    return VectorError(
        row,
        f"of the {what} has {value} in column {column} (counting from 0); "
        "drop the row, or fill in a finite number well below 1e153.",
    )
