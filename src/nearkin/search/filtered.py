"""Search by filter, then verify: share the queries between threads, and give the scan its scratch space."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nearkin.data import InMemory, shares, thread_count
from nearkin.features.vectors import BLOCK_CELLS, Matrix, precision, squared_lengths
from nearkin.kernels.answers import Answers
from nearkin.kernels.collect import Collector, room
from nearkin.kernels.distances import Rows
from nearkin.kernels.instructions import GROUP
from nearkin.kernels.packing import Cells, Packed
from nearkin.kernels.scan import Scratch, scan
from nearkin.search.cells import cells_around, choose_cells, located
from nearkin.search.layout import lay_out
from nearkin.search.metrics import COSINE, EUCLIDEAN, VectorMetric
from nearkin.search.results import Array, Mask, Neighbours, Positions
from nearkin.search.scanning import Scan, Scanner

BATCH_QUERIES = 252
BATCH_BYTES = 16 << 20  # of scratch space, for each thread
BATCH_WORK = 30_000_000_000  # multiplications: a fraction of a second, so that Ctrl-C is answered
THREAD_WORK = 20_000_000  # multiplications that are worth waking a thread for
KEPT_WORKSPACES = 4  # for each thread
READING_COST = 4  # reading a row's codes takes as long as multiplying them by this many queries

_last_used, _NO_CEILINGS = threading.local(), np.empty(0)


@dataclass(frozen=True, eq=False)
class Filter(Scanner):
    """Rows, with the rounded copy that is scanned in their place. It belongs to this processor."""

    metric: VectorMetric
    rows: Rows
    cells: Cells
    packed: Packed
    zero_rows: int  # under cosine they are further than the bounds think, so their upper bounds are false
    ceilings: Array | None = None  # see `below`

    @staticmethod
    def of(rows: Matrix, metric: VectorMetric, centres: Matrix | None = None, homes: Array | None = None) -> "Filter":
        """With cells of its own choice, unless their centres and each row's home among them are given."""
        cells = choose_cells(rows, metric) if centres is None else cells_around(centres)
        packed = lay_out(rows, metric, cells, homes)
        zero_rows = 0
        if metric is COSINE:
            distinct = packed.positions[~np.isnan(packed.squares)]
            suspects = distinct[np.abs(rows[:, rows.shape[1] // 2][distinct]) < np.float64(1e-150)]
            blocks = InMemory.split(suspects, BLOCK_CELLS // rows.shape[1])
            zero_rows = blocks.fold(lambda block: int((squared_lengths(rows[block]) < 1e-300).sum()), int.__add__)
        return Filter(metric, Rows.of(rows, metric.code), cells, packed, zero_rows)

    def nearest(self, queries: Matrix, k: int, allowed: Mask | None) -> Neighbours:
        if len(queries) > 2 * GROUP:
            return super().nearest(queries, k, allowed)
        homes = self.homes(queries)

        def answer(part: int) -> Neighbours:
            answers = Answers.of(len(queries), k, allowed)
            self._scan(queries, homes, self.ceilings, answers, part, max(parts, 1))
            return Neighbours(answers.positions, answers.distances)

        # The queries are too few to share, so the threads share the rows.
        parts = min(thread_count(), self.packed.codes.nbytes * (len(queries) + READING_COST) // THREAD_WORK)
        if parts < 2:
            return answer(0)
        each: InMemory[int] = InMemory(range(parts))
        return each.fold(answer, lambda one, other: one.merge(other, k))

    def below(self, ceilings: Array) -> "Filter":
        """For queries that each have no use for a row beyond some distance. Their answers may be short."""
        return replace(self, ceilings=ceilings)

    def bytes_only(self) -> "Filter":
        """It can `estimate`, and a search by radius gives every row that the bytes cannot rule out."""
        return replace(self, rows=Rows.of(np.empty((0, 0)), self.metric.code))

    def estimate(self, queries: Matrix, probes: Array, k: int, allowed: Mask | None) -> Answers:
        """The k rows that seem nearest in each query's own list of cells, with their estimated keys.

        `probes` is int32, with a query's likeliest cell first and -1 in any spare places.
        """
        answers = Answers.of(len(queries), k, allowed)
        self._scan(queries, probes, None, answers, 0, 1, 2 * len(self.packed.cells) + probes.size)
        return answers

    def homes(self, queries: Matrix) -> Array:
        """Each query's nearest cell, as one column."""
        if len(self.packed.cells) == 1:
            return np.zeros((len(queries), 1), np.int32)
        return located(queries, self.metric, self.cells)[0].reshape(-1, 1)

    def plan(self, queries: Matrix, k: int) -> tuple[Sequence[Positions], Scan]:
        """Whole groups of queries, each batch with few homes."""
        homes = self.homes(queries)
        query_bytes, query_work = 16 * self.packed.centres.shape[1] + 24 * (k + room(k)), self.packed.codes.nbytes
        most = min(BATCH_QUERIES, BATCH_BYTES // query_bytes, max(BATCH_WORK // query_work, 8 * GROUP))
        group = GROUP if most >= GROUP else 1
        least = min(THREAD_WORK // (query_work + 200_000), most)
        order = np.argsort(homes[:, 0], kind="stable")
        groups = shares(-(-len(order) // group), most // group, least // group)

        def answer(batch: Positions, answers: Answers) -> None:
            ceilings = None if self.ceilings is None else self.ceilings[batch]
            self._scan(queries[batch], homes[batch], ceilings, answers, 0, 1)

        return [order[span.start * group : span.stop * group] for span in groups], answer

    def _scan(
        self,
        queries: Matrix,
        probes: Array,
        ceilings: Array | None,
        answers: Answers,
        part: int,
        parts: int,
        links: int = 0,
    ) -> None:
        k = 0 if links else answers.distances.shape[1]
        found, loaded, scratch = _workspace(len(queries), queries.shape[1], k and k + self.zero_rows, links)
        asked = Rows.of(np.ascontiguousarray(queries, precision(queries)), self.metric.code)
        ceilings = _NO_CEILINGS if ceilings is None else ceilings
        scan(self.packed, self.rows, asked, loaded, probes, ceilings, found, answers, scratch, part, parts)


def _workspace(count: int, columns: int, uppers: int, links: int) -> tuple[Collector, Rows, Scratch]:
    """Making these takes longer than a small search, so each thread keeps its last ones if they are small."""
    kept = vars(_last_used).setdefault("workspaces", {})
    if (shape := (count, columns, uppers, links)) in kept:
        return kept[shape]  # type: ignore[no-any-return]
    found = Collector.for_batch(count, columns, uppers)
    workspace = found, Rows.of(found.queries, EUCLIDEAN.code), Scratch.for_batch(count, columns, links)
    if (count + 8) * (columns + 2 * uppers) + links < 2**16:
        if len(kept) == KEPT_WORKSPACES:
            kept.clear()
        kept[shape] = workspace
    return workspace
