"""Exact dense search."""

from collections.abc import Callable
from functools import partial

import faiss
import numpy as np
import sklearn.metrics
import sklearn.neighbors

import nearkin as nk
from benchmarks import datasets
from benchmarks.harness import OURS, Contest, Row
from tests import hard_data, reference

try:
    import sklearnex.neighbors
except ImportError:  # it is built for x86 only
    sklearnex = None

Source = Callable[[], tuple[np.ndarray, np.ndarray]]
CHECKED_QUERIES = 16


def exactness(rows: np.ndarray, queries: np.ndarray, k: int, metric: str, allowed: np.ndarray | None = None):
    """Ours must have the definition's bits. A peer is wrong where a row it returns is beyond the true k-th."""

    def check(answers: dict) -> str:
        some = np.linspace(0, len(queries) - 1, min(CHECKED_QUERIES, len(queries))).astype(int)
        ours = answers.pop(OURS)
        expected = reference.nearest(queries[some], rows, k, metric, allowed)
        reference.assert_same(nk.Neighbours(ours.ids[some], ours.distances[some]), expected)
        remarks = []
        for name, ids in answers.items():
            theirs = np.array([reference.distances(queries[[one]], rows[ids[one]], metric).max() for one in some])
            wrong = (theirs > expected[1][:, -1]) | (ids[some] < 0).any(axis=1)
            remarks += [f"{name} wrong on {wrong.sum()} of {len(some)}"] * int(wrong.any())
        return "; ".join(remarks)

    return check


def faiss_index(rows: np.ndarray, metric: str):
    index = (faiss.IndexFlatL2 if metric == "euclidean" else faiss.IndexFlatIP)(rows.shape[1])
    index.add(for_faiss(rows, metric))
    return index


def for_faiss(vectors: np.ndarray, metric: str) -> np.ndarray:
    if metric == "cosine":
        faiss.normalize_L2(vectors := vectors.copy())
    return vectors


def build_and_search(source: Source, k: int = 10, metric: str = "euclidean", all_peers: bool = False) -> Contest:
    rows, queries = source()

    def estimator(module) -> np.ndarray:
        return module.NearestNeighbors(n_neighbors=k, algorithm="brute", n_jobs=-1).fit(rows).kneighbors(queries)[1]

    entrants = {
        OURS: lambda: nk.build_index(rows, metric).search(queries, k),
        "FAISS": lambda: faiss_index(rows, metric).search(for_faiss(queries, metric), k)[1],
    }
    if all_peers:
        entrants["scikit-learn"] = partial(estimator, sklearn.neighbors)
        entrants |= {"intelex": partial(estimator, sklearnex.neighbors)} if sklearnex else {}
    return Contest(entrants, exactness(rows, queries, k, metric))


def one_at_a_time(source: Source) -> Contest:
    rows, queries = source()
    queries = queries[:500]
    ours, theirs = nk.build_index(rows), faiss_index(rows, "euclidean")

    def each_of_ours() -> nk.Neighbours:
        found = [ours.search(query, 10) for query in queries[:, None]]
        return nk.Neighbours(np.vstack([one.ids for one in found]), np.vstack([one.distances for one in found]))

    entrants = {OURS: each_of_ours, "FAISS": lambda: np.vstack([theirs.search(one, 10)[1] for one in queries[:, None]])}
    return Contest(entrants, exactness(rows, queries, 10, "euclidean"))


def filtered(share: float) -> Contest:
    rows, queries = datasets.gaussian(100_000, 96, 500)
    allowed = np.random.default_rng(0).random(len(rows)) < share
    ours, theirs = nk.build_index(rows), faiss_index(rows, "euclidean")

    def with_selector() -> np.ndarray:
        bits = np.packbits(allowed, bitorder="little")
        return theirs.search(queries, 10, params=faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bits)))[1]

    entrants = {
        OURS: lambda: ours.search(queries, 10, where=allowed),
        "FAISS selector": with_selector,
        "FAISS on a copy": lambda: np.flatnonzero(allowed)[
            faiss_index(rows[allowed], "euclidean").search(queries, 10)[1]
        ],
    }
    return Contest(entrants, exactness(rows, queries, 10, "euclidean", allowed))


def matrix(rows: int, columns: int) -> Contest:
    one, other = (half.astype(np.float64) for half in datasets.gaussian(rows, columns, rows))

    def check(answers: dict) -> str:
        np.testing.assert_allclose(answers[OURS][:20], reference.distances(one[:20], other), rtol=1e-10)
        return ""

    entrants = {
        OURS: lambda: nk.pairwise(one, other),
        "scikit-learn": lambda: sklearn.metrics.pairwise_distances(one, other),
    }
    return Contest(entrants, check)


def hard(kind, rows: int = 100_000, columns: int = 128, queries: int = 2_000) -> Source:
    return partial(hard_data.rows_and_queries, kind, rows, queries, columns)


def far_queries() -> tuple[np.ndarray, np.ndarray]:
    rows, queries = datasets.gaussian(100_000, 128)
    return rows, queries * 1_000


HEADLINE = {
    "Fashion-MNIST 60,000 x 784": datasets.fashion_mnist,
    "GloVe 48,000 x 50": datasets.glove,
    "Gaussian 200,000 x 32": partial(datasets.gaussian, 200_000, 32),
    "Gaussian 200,000 x 128": partial(datasets.gaussian, 200_000, 128),
    "Gaussian 50,000 x 768": partial(datasets.gaussian, 50_000, 768),
}
HARD = {
    **{kind.__name__.replace("_", " "): partial(build_and_search, hard(kind)) for kind in hard_data.KINDS},
    "far queries": partial(build_and_search, far_queries),
    "inner product": partial(build_and_search, hard(hard_data.gaussian), metric="inner_product"),
    "cosine": partial(build_and_search, hard(hard_data.gaussian), metric="cosine"),
    "k = 100": partial(build_and_search, hard(hard_data.gaussian), k=100),
    "k = 1,000": partial(build_and_search, hard(hard_data.gaussian), k=1_000),
    "1,000 x 150,000, 200 queries": partial(build_and_search, hard(hard_data.gaussian, 1_000, 150_000, 200)),
}
SHAPES = {
    f"{rows:,} x {columns}, {queries:,} queries, k = {k}": partial(
        build_and_search, partial(datasets.gaussian, rows, columns, queries), k
    )
    for rows, columns, queries, k in [
        (100, 10, 100, 5),
        (2_000, 20, 2_000, 10),
        (10_000, 384, 100, 10),
        (50_000, 8, 5_000, 1),
        (1_000_000, 96, 1_000, 10),
    ]
}

ROWS = [
    *(
        Row("Build and search", name, partial(build_and_search, data, all_peers=True))
        for name, data in HEADLINE.items()
    ),
    Row(
        "All queries",
        "Fashion-MNIST 60,000 x 784, 10,000 queries",
        partial(build_and_search, partial(datasets.fashion_mnist, 10_000), all_peers=True),
    ),
    *(Row("One query at a time", name, partial(one_at_a_time, data)) for name, data in HEADLINE.items()),
    *(Row("Hard data", name, prepare) for name, prepare in HARD.items()),
    *(Row("Other shapes", name, prepare) for name, prepare in SHAPES.items()),
    *(
        Row("Other shapes", f"a filter that passes {share:.0%}", partial(filtered, share))
        for share in (0.01, 0.3, 0.99)
    ),
    Row("Other shapes", "pairwise 5,000 x 5,000 x 100", partial(matrix, 5_000, 100)),
]
