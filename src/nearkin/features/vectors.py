"""Arrays as vectors: their shape, their precision, and the values that no distance is defined for."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.data import InMemory, shares, spans
from nearkin.data.collection import is_large
from nearkin.errors import InputError
from nearkin.features.sparse import not_finite
from nearkin.kernels.codes import LEAST_SQUARE

Matrix = NDArray[Any]  # (rows, columns)

MOST_COLUMNS = 4_000_000
LONGEST = 1e153  # the squared distance between two vectors this long is still a float64
BLOCK_CELLS = 1 << 18


def as_matrix(data: Any, width: int | None = None, what: str = "rows") -> Matrix:
    """The data as a two-dimensional array of real numbers, not copied if it is one already.

    Where the width is known, a flat list of that many numbers is one vector. Otherwise it is one column.
    """
    matrix: Matrix = data if type(data) is np.ndarray else _as_array(data, what)
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"The {what} hold {matrix.dtype} values; give real numbers.")
    if matrix.ndim == 1:
        matrix = matrix.reshape(-1, 1) if width in (None, 1) else matrix.reshape((1, -1) if len(matrix) else (0, width))
    if matrix.ndim != 2:
        raise InputError(f"The {what} have shape {matrix.shape}; give a two-dimensional array, one vector a row.")
    if width is not None and matrix.shape[1] != width:
        raise InputError(f"The {what} have {matrix.shape[1]} columns, but the model's rows have {width}.")
    if not 1 <= matrix.shape[1] <= MOST_COLUMNS:
        raise InputError(f"The {what} have {matrix.shape[1]:,} columns; give from 1 to {MOST_COLUMNS:,}.")
    return matrix


def check_in_memory(data: Any, what: str) -> None:
    if isinstance(data, str | os.PathLike):
        raise InputError(f"The {what} are a path; read it first, with nk.read({os.fspath(data)!r}).")
    if is_large(data):
        raise InputError(
            f"This work is not a fold over blocks, so the {what} must be in memory; pass scan.collect(), "
            "frame.toArrow() or a sample, or use KNN, NaiveBayes or KMeans."
        )


def _as_array(data: Any, what: str) -> Matrix:
    check_in_memory(data, what)
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.filled(data.astype(np.float64), np.nan)
    try:
        array = np.asarray(data)
        return array.astype(np.float64) if array.dtype == object else array
    except (TypeError, ValueError):
        raise InputError(f"The {what} are not all numbers, or not all of one length; give an array.") from None


def row_shares(matrix: Matrix) -> list[slice]:
    """Spans of rows for the threads to share."""
    return shares(len(matrix), 8 * BLOCK_CELLS // matrix.shape[1], BLOCK_CELLS // matrix.shape[1])


def precision(matrix: Matrix) -> type[np.float32] | type[np.float64]:
    """float32 if that holds every value exactly, else float64."""
    if matrix.itemsize <= (4 if matrix.dtype.kind == "f" else 2):
        return np.float32
    is_small = matrix.dtype.kind in "iu" and -(2**24) <= matrix.min(initial=0) <= matrix.max(initial=0) <= 2**24
    return np.float32 if is_small else np.float64


def check_finite(matrix: Matrix, what: str = "rows", first_row: int = 0) -> None:
    """Refuse NaN, infinity and vectors too long to measure, by row."""
    if matrix.dtype.kind != "f":
        return
    if matrix.size > BLOCK_CELLS and len(matrix) > 1:
        parts: InMemory[slice] = InMemory(spans(len(matrix), BLOCK_CELLS // matrix.shape[1]))
        parts.map(lambda span: check_finite(matrix[span], what, first_row + span.start)).collect()
        return
    passes = np.isfinite(matrix) if matrix.itemsize < 8 else squared_lengths(matrix) <= LONGEST**2
    if np.count_nonzero(passes) < passes.size:
        row = int(np.argmin(squared_lengths(matrix) <= LONGEST**2))
        column = int(np.argmax(np.abs(matrix[row])))  # a NaN counts as the greatest
        raise not_finite(what, first_row + row, column, matrix[row, column])


def squared_lengths(matrix: Matrix) -> NDArray[np.float64]:
    """Each row's squared length, summed in no particular order."""
    squares: NDArray[np.float64] = np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64, casting="same_kind")
    return squares


def unit_rows(matrix: Matrix) -> Matrix:
    """Each row over its length, in the rows' own precision. Zero vectors stay."""
    squares = squared_lengths(matrix)
    lengths = np.where(squares >= LEAST_SQUARE, np.sqrt(squares), np.inf)
    units: Matrix = np.divide(matrix, lengths[:, None], out=np.empty(matrix.shape, precision(matrix)))
    return units


def softmax(scores: Matrix) -> Matrix:
    shares: Matrix = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def normalised(matrix: Matrix, kind: type[np.floating], out: Matrix | None = None) -> Matrix:
    """A copy in which equal rows have equal bits: one precision, C order, and 0.0 for -0.0."""
    copy: Matrix = np.add(matrix, kind(0), out=out, dtype=kind, order="C", casting="unsafe")
    return copy


def owned(matrix: Matrix, order: NDArray[np.int64] | None = None) -> Matrix:
    """A checked, read-only copy in float32 or float64, which later changes to the original cannot reach."""
    kind = precision(matrix)
    copy = np.empty((len(matrix if order is None else order), matrix.shape[1]), kind)

    def fill(part: slice) -> None:  # a thread takes whole huge pages, and works through them in cache
        for span in spans(part.stop - part.start, BLOCK_CELLS // matrix.shape[1]):
            rows = slice(part.start + span.start, part.start + span.stop)
            block = matrix[rows if order is None else order[rows]]
            check_finite(block, first_row=rows.start)
            normalised(block, kind, out=copy[rows])

    InMemory(row_shares(copy)).map(fill).collect()
    copy.flags.writeable = False
    return copy
