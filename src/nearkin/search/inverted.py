"""Exact search over sparse rows, by an inverted index."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse

from nearkin.features.sparse import Sparse
from nearkin.kernels import codes
from nearkin.kernels.answers import Answers
from nearkin.kernels.jit import read_only
from nearkin.kernels.lanes import padded
from nearkin.kernels.postings import STEP, Points, Postings, scan
from nearkin.search.results import Array, Positions
from nearkin.search.scanning import Scan, Scanner, batches

FREQUENT = 1 / 8  # a term in this share of the rows is written out in full, at up to twice the memory


@dataclass(frozen=True, eq=False)
class InvertedScanner(Scanner):
    points: Points
    postings: Postings
    used: Array | None  # each term's column; None if they are the same
    metric: int
    needs_overlap: bool

    @staticmethod
    def of(rows: Sparse, metric: int, needs_overlap: bool) -> "InvertedScanner":
        points, used, terms = _points(rows, metric), None, rows.columns
        count = int(terms.max(initial=0)) + 1
        if count > 2 * len(terms) + 1_000:  # memory must follow the values, not the width
            used, terms = np.unique(terms, return_inverse=True)
            count = len(used)
        values = (points.values / np.repeat(points.units, np.diff(rows.starts))).astype(np.float32)
        by_term = scipy.sparse.csr_array((values, terms, rows.starts), (len(rows), count)).tocsc()
        frequent = np.flatnonzero(np.diff(by_term.indptr) >= FREQUENT * len(rows) + 16)
        slots = np.full(count, -1, np.int32)
        slots[frequent] = np.arange(len(frequent))
        steps = by_term[:, frequent].T
        steps.data = np.copysign(np.ceil(np.abs(steps.data) / STEP), steps.data).astype(np.int16)  # never rounded to 0
        written_out = steps.toarray(order="C")
        postings = Postings(
            by_term.indices.astype(np.int32), by_term.data, by_term.indptr.astype(np.int64), slots, written_out
        )
        return InvertedScanner(points, postings, used, metric, needs_overlap)

    def plan(self, queries: Sparse, k: int) -> tuple[Sequence[Positions], Scan]:
        rows = len(self.points.squares)

        def answer(batch: Positions, answers: Answers) -> None:
            asked = _points(queries[batch[0] : batch[-1] + 1], self.metric)
            scratch = np.empty(rows, np.float32), np.full((2, padded(rows)), np.nan), np.empty(k)
            scan(
                self.points,
                self.postings,
                asked,
                self._terms(asked.columns),
                self.metric,
                self.needs_overlap,
                *scratch,
                answers,
            )

        return batches(np.arange(len(queries)), (rows + 1_000) * 3e-9, 512), answer

    def _terms(self, columns: Array) -> Array:
        if self.used is None:
            return np.where(columns < len(self.postings.slots), columns, -1).astype(np.int64)
        terms = np.searchsorted(self.used, columns).clip(max=len(self.used) - 1)
        return np.where(self.used[terms] == columns, terms, -1)


def _points(rows: Sparse, metric: int) -> Points:
    if metric == codes.JACCARD:
        values, squares, units = np.ones(len(rows.values)), np.diff(rows.starts).astype(np.float64), np.ones(len(rows))
    else:
        rows = rows.unit_rows() if metric == codes.COSINE else rows
        values, squares = rows.values, rows.squared_lengths()
        units = np.sqrt(squares) + 1e-140
    return Points(*map(read_only, (values, rows.columns, rows.starts, squares, units)))
