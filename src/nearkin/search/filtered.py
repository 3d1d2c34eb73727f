"""Search by filter, then verify: share the queries between threads, and give the scan its scratch space."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nearkin.data import InMemory, spans, thread_count
from nearkin.features.vectors import Matrix, precision, squared_lengths
from nearkin.kernels.collect import CANDIDATE, MATCH, PROGRESS, Collector
from nearkin.kernels.distances import Rows
from nearkin.kernels.jit import read_only
from nearkin.kernels.lanes import padded
from nearkin.kernels.instructions import GROUP
from nearkin.kernels.packing import Cells, Packed
from nearkin.kernels.scan import Scratch, scan
from nearkin.search.cells import choose_cells, located
from nearkin.search.layout import lay_out
from nearkin.search.metrics import COSINE, Metric
from nearkin.search.results import Mask, Neighbours, Pairs

Batch = NDArray[np.int64]  # the numbers of some queries

BATCH_QUERIES = 504
BATCH_BYTES = 8 << 20  # of scratch space, for each thread
BATCH_WORK = 3e10  # multiplications: a fraction of a second, so that Ctrl-C is answered
SHARED_BYTES = 2 << 20  # of codes: from here on, threads share the rows when the queries are few

_EVERY_ROW, _NO_RADII, _NO_MATCHES = np.frombuffer(b"", bool), np.empty(0), np.empty(0, MATCH)


@dataclass(frozen=True, eq=False)
class Filter:
    """Rows, with the rounded copy that is scanned in their place. It belongs to this processor."""

    metric: Metric
    rows: Rows
    cells: Cells
    packed: Packed
    zero_rows: int  # under cosine they are further than the bounds think, so their upper bounds are false

    @staticmethod
    def of(rows: Matrix, metric: Metric) -> "Filter":
        cells = choose_cells(rows, metric)
        packed = lay_out(rows, metric, cells)
        zero_rows = 0
        if metric is COSINE:
            distinct = packed.positions[~np.isnan(packed.squares)]
            suspects = distinct[np.abs(rows[:, 0][distinct]) < np.float64(1e-150)]
            blocks = InMemory.split(suspects, 2**18 // rows.shape[1])
            zero_rows = blocks.fold(lambda block: int((squared_lengths(rows[block]) == 0).sum()), int.__add__)
        return Filter(metric, Rows.of(rows, metric.code), cells, packed, zero_rows)

    def nearest(self, queries: Matrix, k: int, allowed: Mask | None) -> Neighbours:
        """The positions of the k nearest allowed rows. There must be that many."""

        def answer(block: Matrix, homes: NDArray[np.int32], parts: int, part: int) -> Neighbours:
            found = self._scan(block, homes, allowed, k, _NO_RADII, _NO_MATCHES, part, parts)
            return Neighbours(found.positions, found.distances)

        homes, batches = self._plan(queries, k)
        if len(batches) == 1:
            parts = min(thread_count(), 1 + self.packed.codes.nbytes * -(-len(queries) // 2) // SHARED_BYTES)
            if parts == 1:
                return answer(queries, homes, 1, 0)
            each_part: InMemory[int] = InMemory(range(parts))
            return each_part.fold(
                lambda part: answer(queries, homes, parts, part), lambda one, other: one.merge(other, k)
            )
        result = Neighbours.blank(len(queries), k)

        def fill(batch: Batch) -> None:
            found = answer(queries[batch], homes[batch], 1, 0)
            result.ids[batch], result.distances[batch] = found.ids, found.distances

        InMemory(batches, "Searching").map(fill).collect()
        return result

    def within(self, queries: Matrix, radii: NDArray[np.float64], allowed: Mask | None) -> Pairs:
        homes, batches = self._plan(queries, 0)

        def answer(batch: Batch, room: int = 2**18) -> Pairs:
            matches = np.empty(room, MATCH)
            count = self._scan(queries[batch], homes[batch], allowed, 0, radii[batch], matches, 0, 1).counts[0]
            if count > room:
                return answer(batch, count)
            matches = matches[:count]
            return Pairs(batch[matches["query"]], matches["position"].copy(), matches["distance"].copy())

        return Pairs.join(InMemory(batches, "Searching").map(answer).collect())

    def _plan(self, queries: Matrix, k: int) -> tuple[NDArray[np.int32], list[Batch]]:
        """Each query's home cell, and batches of queries that share few homes, the same number for each thread."""
        count, columns = queries.shape
        has_cells = len(self.packed.cells) > 1
        homes = located(queries, self.metric, self.cells)[0] if has_cells else np.zeros(count, np.int32)
        if count <= GROUP:
            return homes, [np.arange(count)]
        query_bytes = 16 * columns + 24 * (k + _room(k))
        most = min(BATCH_QUERIES, BATCH_BYTES // query_bytes, max(BATCH_WORK // self.packed.codes.nbytes, 48))
        rounds = -(-count // (max(int(most), 1) * thread_count()))
        size = -(-count // (rounds * thread_count()))
        size = -(-size // GROUP) * GROUP if most >= GROUP else size
        order = np.argsort(homes, kind="stable")
        return homes, [order[span] for span in spans(count, size)]

    def _scan(
        self,
        queries: Matrix,
        homes: NDArray[np.int32],
        allowed: Mask | None,
        k: int,
        radii: NDArray[np.float64],
        matches: NDArray[np.void],
        part: int,
        parts: int,
    ) -> Collector:
        count, columns = queries.shape
        found = Collector(
            np.empty((count, padded(columns))),
            np.empty(count, bool),
            _EVERY_ROW if allowed is None else read_only(allowed),
            np.empty(count, PROGRESS),
            np.empty((count, _room(k)), CANDIDATE),
            np.empty(_room(k), np.int32),
            np.empty((count, k and k + self.zero_rows)),
            np.empty((count, k)),
            np.empty((count, k), np.int64),
            radii,
            matches,
            np.zeros(2, np.int64),
        )
        asked = Rows.of(np.ascontiguousarray(queries, precision(queries)), self.metric.code)
        scan(self.packed, self.rows, asked, Rows.of(found.queries, 0), homes, found, Scratch.for_batch(count, columns), part, parts)
        return found


def _room(k: int) -> int:
    """The length of a query's waiting list."""
    return 64 + 4 * k
