"""Exact search by measuring every row: as numbers, or as packed bits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearkin.data import InMemory
from nearkin.features.vectors import Matrix, row_shares
from nearkin.kernels import bits, codes, direct
from nearkin.kernels.answers import Answers
from nearkin.kernels.distances import Rows, room_for_points
from nearkin.search.results import Array, Positions
from nearkin.search.scanning import Scan, Scanner, batches


@dataclass(frozen=True, eq=False)
class DirectScanner(Scanner):
    rows: Matrix
    metric: int

    def plan(self, queries: Matrix, k: int) -> tuple[Sequence[Positions], Scan]:
        rows, queue, columns = (
            Rows.of(self.rows, self.metric),
            np.arange(len(self.rows), dtype=np.int32),
            queries.shape[1],
        )

        def scan(batch: Positions, answers: Answers) -> None:
            asked = np.zeros((-(-len(batch) // direct.QUERIES) * direct.QUERIES, columns))
            asked[: len(batch)] = queries[batch]
            direct.scan_for(self.metric)(rows, queue, asked, room_for_points(columns), answers)

        return batches(np.arange(len(queries)), self.rows.size * 5e-11, max(2**15 // columns, 16)), scan


def is_binary(vectors: Matrix) -> bool:
    parts: InMemory[Matrix] = InMemory(row_shares(vectors), None, vectors.__getitem__)
    return vectors.dtype == bool or all(parts.map(lambda block: ((block == 0) | (block == 1)).all()).collect())


def _packed(vectors: Matrix, multiple: int) -> tuple[Array, Array]:
    """Which values are not 0, as int64 words, with rows added up to a multiple; and how many each row has."""
    words = np.zeros((-(-len(vectors) // multiple) * multiple, -(-vectors.shape[1] // 64)), np.uint64)

    def fill(span: slice) -> None:
        words.view(np.uint8)[span, : -(-vectors.shape[1] // 8)] = np.packbits(vectors[span] != 0, axis=1)

    InMemory(row_shares(vectors)).map(fill).collect()
    return words.view(np.int64), np.einsum("ij->i", np.bitwise_count(words[: len(vectors)]), dtype=np.int64)


@dataclass(frozen=True, eq=False)
class BitScanner(Scanner):
    """For Jaccard; and for Hamming, while both the rows and the queries are all 0 or 1."""

    rows: Matrix
    metric: int
    blocks: Array
    sizes: Array

    @staticmethod
    def of(rows: Matrix, metric: int) -> "BitScanner":
        words, sizes = _packed(rows, bits.BLOCK)
        return BitScanner(rows, metric, words.reshape(-1, bits.BLOCK, words.shape[1]).transpose(0, 2, 1).copy(), sizes)

    def plan(self, queries: Matrix, k: int) -> tuple[Sequence[Positions], Scan]:
        if self.metric == codes.HAMMING and not is_binary(queries):
            return DirectScanner(self.rows.astype(np.result_type(self.rows, np.float32), copy=False), self.metric).plan(
                queries, k
            )
        words, sizes = _packed(queries, 1)

        def scan(batch: Positions, answers: Answers) -> None:
            counts = np.empty(bits.BLOCK, np.int32)
            bits.scan(
                self.blocks, self.sizes, words[batch], sizes[batch], self.metric == codes.JACCARD, counts, answers
            )

        return batches(np.arange(len(queries)), self.blocks.size * 3e-10, 256), scan
