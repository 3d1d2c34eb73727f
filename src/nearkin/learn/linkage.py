"""The order in which groups merge, as SciPy's linkage matrix. SciPy's own cannot start from groups that have sizes."""

import numpy as np

from nearkin.features.vectors import Matrix
from nearkin.search.results import Array

LINKAGES = ("ward", "average", "complete", "single")


def linked(distances: Matrix, masses: Array, method: str) -> Matrix:
    """As if each point were repeated by its mass, and its copies had merged first. The last column counts points."""
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    if len(masses) == 1:
        return np.empty((0, 4))
    unit = 2.0 ** np.frexp(distances.max())[1]  # in which no square overflows
    if method in ("complete", "single") or (masses == 1).all():
        upper = squareform(distances, checks=False)
        merges: Matrix = linkage(np.divide(upper, unit, out=upper), method)
    else:
        gaps = np.minimum(distances, distances.T) / unit  # they differ by rounding
        merges = _numbered(_chained(gaps, masses.astype(np.float64), method == "ward"))
    merges[:, 2] *= unit
    return merges


def cut(merges: Matrix, count: int) -> Array:
    """Each point's cluster once all but the last `count - 1` merges are made, numbered by their first points."""
    tops = np.arange(2 * len(merges) + 1)
    for step in reversed(range(len(merges) + 1 - count)):
        tops[merges[step, :2].astype(int)] = tops[len(merges) + 1 + step]
    _, firsts, labels = np.unique(tops[: len(merges) + 1], return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[labels]


def _chained(gaps: Matrix, masses: Array, is_ward: bool) -> list[tuple[int, int, float]]:
    """Follow nearest neighbours until two are each other's, and merge those. A group goes by one of its points."""
    if is_ward:  # twice what a merge adds to the inertia
        gaps = 2 * gaps**2 / np.add.outer(1 / masses, 1 / masses)
    np.fill_diagonal(gaps, np.inf)
    chain, merges = [0], list[tuple[int, int, float]]()
    while len(merges) < len(masses) - 1:
        row = gaps[chain[-1]]
        if len(chain) == 1 or row.min() < row[chain[-2]]:
            chain.append(int(row.argmin()))
            continue
        gone, kept = chain.pop(), chain.pop()
        gap, both = gaps[gone, kept], masses[gone] + masses[kept]
        more = masses if is_ward else 0  # Lance and Williams's update
        sums = (masses[gone] + more) * gaps[gone] + (masses[kept] + more) * gaps[kept] - more * gap
        gaps[kept] = gaps[:, kept] = np.maximum(sums / (both + more), gap)  # not even rounding may lower a later merge
        gaps[gone] = gaps[:, gone] = np.inf
        masses[kept], chain = both, chain or [kept]
        merges.append((gone, kept, gap**0.5 if is_ward else gap))
    return merges


def _numbered(merges: list[tuple[int, int, float]]) -> Matrix:
    """In order of height, with each new group given the next number."""
    count = len(merges) + 1
    numbers, sizes, rows = list(range(count)), [1] * count, list[tuple[float, ...]]()
    for gone, kept, height in sorted(merges, key=lambda merge: merge[2]):
        sizes[kept] += sizes[gone]
        rows.append((*sorted((numbers[gone], numbers[kept])), height, sizes[kept]))
        numbers[kept] = count + len(rows) - 1
    return np.array(rows, np.float64)
