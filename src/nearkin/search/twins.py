"""Find identical rows."""

import numpy as np
from numpy.typing import NDArray

from nearkin.data import InMemory
from nearkin.features.items import Items
from nearkin.features.sparse import Sparse
from nearkin.features.vectors import BLOCK_CELLS, Matrix, normalised, precision
from nearkin.search.results import Positions

_ODD = np.uint64(0x9E3779B97F4A7C15)


def fingerprints(rows: Items, positions: Positions) -> NDArray[np.uint64]:
    """A hash of each of the rows at `positions`. Objects cannot be compared, and each gets its own."""
    if isinstance(rows, Sparse):
        mixed = (rows.values.view(np.uint64) ^ rows.values.view(np.uint64) >> 32) * _ODD + rows.columns.astype(
            np.uint64
        )
        mixed *= _ODD
        sums = np.append(np.uint64(0), np.cumsum((mixed ^ mixed >> 29) * _ODD))
        return np.diff(sums[rows.starts])[positions]
    if rows.dtype == object:
        return positions.astype(np.uint64) * _ODD
    kind = precision(rows)
    factors = np.random.PCG64(0).random_raw(rows.shape[1] * kind().itemsize // 4) | np.uint64(1)

    def hashes(block: Positions) -> NDArray[np.uint64]:
        sums: NDArray[np.uint64] = np.einsum("ij,j->i", normalised(rows[block], kind).view(np.uint32), factors)
        return sums

    return np.concatenate(InMemory.split(positions, BLOCK_CELLS // rows.shape[1]).map(hashes).collect())


def repeats_previous(rows: Items, order: Positions, keys: NDArray[np.uint64]) -> NDArray[np.bool_]:
    """Whether each row of `order` equals the one before it. `keys` are their fingerprints, in that order."""
    repeats, suspects = np.zeros(len(order), bool), np.flatnonzero(keys[1:] == keys[:-1]) + 1

    def compare(block: Positions) -> NDArray[np.bool_]:
        one, other = rows[order[block]], rows[order[block - 1]]
        if isinstance(one, Sparse) and isinstance(other, Sparse):
            return np.asarray(np.diff((one.to_scipy() != other.to_scipy()).indptr) == 0)
        return np.asarray(np.all(one == other, axis=1))

    if len(suspects):
        blocks = InMemory.split(suspects, BLOCK_CELLS * len(rows) // max(rows.size, len(rows)))
        repeats[suspects] = np.concatenate(blocks.map(compare).collect())
    return repeats


def chain_twins(rows: Matrix, suspects: Positions) -> tuple[Positions, Positions]:
    """Among the rows at `suspects`, each one that has a later twin, and the next such twin."""
    if not len(suspects):
        return suspects, suspects
    suspects = np.sort(suspects)
    keys = fingerprints(rows, suspects)
    by_key = np.argsort(keys, kind="stable")
    order = suspects[by_key]
    later = np.flatnonzero(repeats_previous(rows, order, keys[by_key]))
    return order[later - 1], order[later]
