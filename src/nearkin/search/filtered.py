"""Search by filter, then verify: share the queries between threads, and give the scan its scratch space."""

import threading
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nearkin.data import InMemory, shares, thread_count
from nearkin.features.vectors import BLOCK_CELLS, Matrix, precision, squared_lengths
from nearkin.kernels.collect import CANDIDATE, MATCH, PROGRESS, Collector
from nearkin.kernels.distances import Rows
from nearkin.kernels.instructions import GROUP
from nearkin.kernels.jit import read_only
from nearkin.kernels.lanes import padded
from nearkin.kernels.packing import Cells, Packed
from nearkin.kernels.scan import Scratch, scan
from nearkin.search.cells import choose_cells, located
from nearkin.search.layout import lay_out
from nearkin.search.metrics import COSINE, EUCLIDEAN, Metric
from nearkin.search.results import Array, Mask, Neighbours, Pairs

Batch = NDArray[np.int64]  # the numbers of some queries

BATCH_QUERIES = 252
BATCH_BYTES = 16 << 20  # of scratch space, for each thread
BATCH_WORK = 30_000_000_000  # multiplications: a fraction of a second, so that Ctrl-C is answered
THREAD_WORK = 20_000_000  # multiplications that are worth waking a thread for
READING_COST = 4  # reading a row's codes takes as long as multiplying them by this many queries

_EVERY_ROW, _NO_RADII, _NO_MATCHES = np.frombuffer(b"", bool), np.empty(0), np.empty(0, MATCH)
_last_used = threading.local()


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
            suspects = distinct[np.abs(rows[:, rows.shape[1] // 2][distinct]) < np.float64(1e-150)]
            blocks = InMemory.split(suspects, BLOCK_CELLS // rows.shape[1])
            zero_rows = blocks.fold(lambda block: int((squared_lengths(rows[block]) == 0).sum()), int.__add__)
        return Filter(metric, Rows.of(rows, metric.code), cells, packed, zero_rows)

    def nearest(self, queries: Matrix, k: int, allowed: Mask | None) -> Neighbours:
        """The positions of the k nearest allowed rows. There must be that many."""
        homes = self._homes(queries)

        def answer(batch: Batch | slice, part: int = 0, parts: int = 1) -> Neighbours:
            found = self._scan(queries[batch], homes[batch], allowed, k, _NO_RADII, _NO_MATCHES, part, parts)
            return Neighbours(found.positions.copy(), found.distances.copy())

        if len(queries) <= 2 * GROUP:  # too few to share, so the threads share the rows
            parts = min(thread_count(), self.packed.codes.nbytes * (len(queries) + READING_COST) // THREAD_WORK)
            if parts < 2:
                return answer(slice(None))
            each: InMemory[int] = InMemory(range(parts))
            return each.fold(lambda part: answer(slice(None), part, parts), lambda one, other: one.merge(other, k))
        result = Neighbours.blank(len(queries), k)

        def fill(batch: Batch) -> None:
            found = answer(batch)
            result.ids[batch], result.distances[batch] = found.ids, found.distances

        self._batches(homes, k).map(fill).collect()
        return result

    def within(self, queries: Matrix, radii: NDArray[np.float64], allowed: Mask | None) -> Pairs:
        homes = self._homes(queries)

        def answer(batch: Batch, room: int = 2**18) -> Pairs:
            matches = np.empty(room, MATCH)
            count = self._scan(queries[batch], homes[batch], allowed, 0, radii[batch], matches, 0, 1).counts[0]
            if count > room:
                return answer(batch, count)
            matches = matches[:count]
            return Pairs(batch[matches["query"]], matches["position"].copy(), matches["distance"].copy())

        return Pairs.join(self._batches(homes, 0).map(answer).collect())

    def _homes(self, queries: Matrix) -> Array:
        if len(self.packed.cells) == 1:
            return np.zeros(len(queries), np.int32)
        return located(queries, self.metric, self.cells)[0]

    def _batches(self, homes: Array, k: int) -> InMemory[Batch]:
        """Whole groups of queries, each batch with few homes."""
        query_bytes, query_work = 16 * self.packed.centres.shape[1] + 24 * (k + _room(k)), self.packed.codes.nbytes
        most = min(BATCH_QUERIES, BATCH_BYTES // query_bytes, max(BATCH_WORK // query_work, 8 * GROUP))
        group = GROUP if most >= GROUP else 1
        least = min(THREAD_WORK // (query_work + 200_000), most)
        order = np.argsort(homes, kind="stable")
        groups = shares(-(-len(order) // group), most // group, least // group)
        return InMemory([order[span.start * group : span.stop * group] for span in groups], "Searching")

    def _scan(
        self,
        queries: Matrix,
        homes: Array,
        allowed: Mask | None,
        k: int,
        radii: Array,
        matches: Array,
        part: int,
        parts: int,
    ) -> Collector:
        """What is returned may be overwritten by this thread's next scan."""
        found, loaded, scratch = _workspace(len(queries), queries.shape[1], k, k and k + self.zero_rows)
        if allowed is not None or k == 0:
            found = found._replace(
                allowed=_EVERY_ROW if allowed is None else read_only(allowed), radii=radii, matches=matches
            )
        asked = Rows.of(np.ascontiguousarray(queries, precision(queries)), self.metric.code)
        scan(self.packed, self.rows, asked, loaded, homes, found, scratch, part, parts)
        return found


def _room(k: int) -> int:
    """The length of a query's waiting list."""
    return 160 + 4 * k


def _workspace(count: int, columns: int, k: int, uppers: int) -> tuple[Collector, Rows, Scratch]:
    """Making these takes longer than a small search, so each thread keeps its last ones if they are small."""
    if getattr(_last_used, "shape", None) == (count, columns, k, uppers):
        return _last_used.workspace  # type: ignore[no-any-return]
    found = Collector(
        queries=np.empty((count, padded(columns))),
        are_zero=np.empty(count, bool),
        allowed=_EVERY_ROW,
        progress=np.empty(count, PROGRESS),
        waiting=np.empty((count, _room(k)), CANDIDATE),
        due=np.empty(_room(k), np.int32),
        uppers=np.empty((count, uppers)),
        distances=np.empty((count, k)),
        positions=np.empty((count, k), np.int64),
        radii=_NO_RADII,
        matches=_NO_MATCHES,
        counts=np.empty(2, np.int64),
    )
    workspace = found, Rows.of(found.queries, EUCLIDEAN.code), Scratch.for_batch(count, columns)
    if (count + 8) * (columns + k + uppers) < 2**16:
        _last_used.workspace, _last_used.shape = workspace, (count, columns, k, uppers)
    return workspace
