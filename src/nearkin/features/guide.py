"""A guide: one more feature, which adds up what each column alone says of the target.

Neighbours then agree on that sum, whichever columns it came from, and the columns themselves are left to find
what a sum cannot. A number's part is a broken line, plus a step at each value that recurs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

from nearkin.data.pool import one_blas_thread
from nearkin.features.items import Items
from nearkin.features.sparse import Array, Sparse
from nearkin.features.vectors import softmax

RIDGE = 2.0  # a coefficient is believed once about this many rows, over their variance, speak for it
ITERATIONS = 40


@dataclass(frozen=True, eq=False)
class Guide:
    knots: tuple[Array, ...]  # for each feature of the narrow, dense blocks
    recurring: tuple[Array, ...]
    coefficients: Array  # (terms, outputs)
    intercepts: Array

    @staticmethod
    def fit(blocks: Sequence[Items], answers: Array, classes: int) -> "Guide":
        """Ridge or logistic regression. `answers` are class numbers, or numbers if there are 0 classes."""
        from scipy.optimize import minimize

        numbers = [column for block in blocks if _is_narrow(block) for column in np.asarray(block).T]
        shapes = [_shape(column) for column in numbers]
        blank = Guide(tuple(one[0] for one in shapes), tuple(one[1] for one in shapes), np.empty(0), np.empty(0))
        terms = hstack([*blank._terms(blocks), np.full((len(answers), 1), 10.0)], "csr")
        truth = np.eye(classes)[answers] if classes else ((answers - answers.mean()) / (answers.std() or 1))[:, None]
        truth = truth[:, -1:] if classes == 2 else truth
        # Dividing each term by the root of its curvature lets the solver finish in a few dozen steps.
        scales = (
            1
            / np.sqrt(np.bincount(terms.indices, terms.data**2, terms.shape[1]) * (0.15 if classes else 1) + RIDGE)[
                :, None
            ]
        )

        def loss(flat: Array) -> tuple[float, Array]:
            coefficients = flat.reshape(len(scales), -1) * scales
            total, slopes = _loss(terms @ coefficients, truth, classes)
            return total + RIDGE / 2 * np.square(coefficients).sum(), (
                (terms.T @ slopes + RIDGE * coefficients) * scales
            ).ravel()

        start = np.zeros(len(scales) * truth.shape[1])
        with one_blas_thread():
            best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": ITERATIONS, "ftol": 1e-5}).x
        coefficients = best.reshape(len(scales), -1) * scales
        return replace(blank, coefficients=coefficients[:-1], intercepts=10 * coefficients[-1])

    def parts(self, blocks: Sequence[Items]) -> list[Array]:
        """What each block adds to the sum."""
        terms = self._terms(blocks)
        ends = np.cumsum([one.shape[1] for one in terms])
        return [one @ self.coefficients[end - one.shape[1] : end] for one, end in zip(terms, ends, strict=True)]

    def feature(self, parts: Sequence[Array]) -> Array:
        """A number in standard deviations, the log-odds of the second of two classes, or each class's probability."""
        total = sum(parts, self.intercepts)
        return softmax(total) if total.shape[1] > 1 else total

    def _terms(self, blocks: Sequence[Items]) -> list[Any]:
        shapes = iter(zip(self.knots, self.recurring, strict=True))
        return [
            hstack([_curve(column, *next(shapes)) for column in np.asarray(block).T], "csr")
            if _is_narrow(block)
            else block.to_scipy()
            if isinstance(block, Sparse)
            else csr_array(block)
            for block in blocks
        ]


def _is_narrow(block: Items) -> bool:
    return not isinstance(block, Sparse) and block.shape[1] <= 3


def _shape(column: Array) -> tuple[Array, Array]:
    """Where a column's line may bend, and the values that are common enough for a step of their own."""
    ordered = np.sort(column)
    pieces = int(np.clip(len(column) ** 0.5 / 10, 1, 16))
    values, counts = np.unique(ordered, return_counts=True)
    by_rows, by_values = (
        one[(np.linspace(0.005, 0.995, pieces + 1) * len(one)).astype(int)] for one in (ordered, values)
    )
    knots = np.unique(by_rows) if len(np.unique(by_rows)) > pieces / 2 + 1 else np.union1d(by_rows, by_values)
    return knots, values[counts >= 8] if 2 < len(values) <= len(column) / 20 else values[:0]


def _curve(column: Array, knots: Array, recurring: Array) -> Any:
    """Each row's terms: its shares of the knots on either side, and its step if it has one."""
    place = np.interp(column, knots, np.arange(len(knots)))
    left, step = place.astype(np.int32).clip(0, max(len(knots) - 2, 0)), np.searchsorted(recurring, column)
    has_step = np.append(recurring, np.nan)[step] == column
    values = np.column_stack([1 - (place - left), place - left, has_step])
    columns = np.column_stack([left, left + 1, len(knots) + step])
    return csr_array(
        (values.ravel(), columns.ravel(), 3 * np.arange(len(column) + 1)),
        (len(column), len(knots) + len(recurring) + 1),
    )


def _loss(scores: Array, truth: Array, classes: int) -> tuple[float, Array]:
    """The loss, and its slope in each score."""
    if not classes:
        return float(np.square(scores - truth).sum() / 2), scores - truth
    if classes == 2:
        chances = 1 / (1 + np.exp(-np.clip(scores, -30, 30)))
        return float(-np.log(np.where(truth, chances, 1 - chances)).sum()), chances - truth
    chances = softmax(scores)
    return float(-np.log(chances[truth == 1] + 1e-300).sum()), chances - truth
