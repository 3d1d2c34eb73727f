"""Trained support vector machines as plain arrays. Each gives scores: [row, class], or one column of numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nearkin.data import InMemory
from nearkin.features.items import Items
from nearkin.features.sparse import Array, Sparse
from nearkin.learn.class_scores import narrowed


@dataclass(frozen=True, eq=False)
class Planes:
    """A linear machine: one plane for each class, against all the others."""

    keys: Array  # the columns that have a weight
    weights: Array  # [key, class]
    biases: Array

    def scores(self, rows: Items) -> Array:
        blocks = InMemory.split(rows, 2048).map(lambda block: narrowed(block, self.keys) @ self.weights + self.biases)
        return np.concatenate(blocks.collect())


@dataclass(frozen=True, eq=False)
class Points:
    """Rows that a `Kernel` has placed: centred, and scaled so that gamma is 1."""

    matrix: Any  # dense, or SciPy's
    squares: Array  # their squared lengths, with the columns that the matrix leaves out

    def __getitem__(self, rows: slice | Array) -> "Points":
        return Points(self.matrix[rows], self.squares[rows])


@dataclass(frozen=True, eq=False)
class Kernel:
    """`exp(-gamma * |x - y|²)` for "rbf", and `(gamma * x·y + coef0) ** degree` for "poly"."""

    name: str
    gamma: float
    degree: int
    coef0: float
    keys: Array
    centre: Array  # taken from dense rows, so that a large offset costs the RBF kernel no precision
    dtype: str

    def points(self, rows: Items) -> Points:
        factor = self.gamma**0.5
        if isinstance(rows, Sparse):
            return Points(narrowed(rows, self.keys) * factor, rows.squared_lengths() * self.gamma)
        matrix = rows - self.centre
        matrix *= factor
        matrix = matrix.clip(-1e15, 1e15, out=matrix).astype(self.dtype, copy=False)  # squares stay finite
        return Points(matrix, np.einsum("ij,ij->i", matrix, matrix))

    def between(self, some: Points, others: Points) -> Array:
        product = some.matrix @ others.matrix.T
        values: Array = product if isinstance(product, np.ndarray) else product.toarray()
        if self.name == "poly":
            values += self.coef0
            values **= self.degree
            return values
        values *= 2
        values -= some.squares[:, None]
        values -= others.squares
        return np.asarray(np.exp(values.clip(-60, 0, out=values), out=values))  # subnormal numbers are slow


@dataclass(frozen=True, eq=False)
class Supports:
    """A kernel machine. Each pair of classes has a duel, and a class's score is its margin in its worst one."""

    kernel: Kernel
    vectors: Items  # the support vectors, class by class
    starts: Array  # where each class's begin, and the last one's end
    coefficients: Array  # [vector, class]: its pull for its own class against that one
    biases: Array  # [class, class], for the first against the second. A regression has one class.

    def scores(self, rows: Items) -> Array:
        size = min(max(2**22 // max(len(self.vectors), self.biases.size), 16), 512)
        points = self._points
        return np.concatenate(InMemory.split(rows, size).map(lambda block: self._scores(block, points)).collect())

    def _scores(self, rows: Items, points: Points) -> Array:
        near, placed = np.empty((len(rows), *self.biases.shape)), self.kernel.points(rows)
        likeness = self.kernel.between(placed, points)
        for number, own in enumerate(map(slice, self.starts, self.starts[1:])):
            near[:, number] = likeness[:, own] @ self.coefficients[own]
        if len(self.biases) == 1:
            return np.asarray(near[:, 0] + self.biases)
        margins = near - near.transpose(0, 2, 1) + self.biases
        return np.asarray(margins.min(axis=2, where=~np.eye(len(self.biases), dtype=bool), initial=np.inf))

    @cached_property
    def _points(self) -> Points:
        points = self.kernel.points(self.vectors)
        # By column, so that its transpose is by row, as a sparse product wants.
        return Points(points.matrix.tocsc(), points.squares) if isinstance(self.vectors, Sparse) else points
