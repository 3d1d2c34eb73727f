"""Few dimensions, places, text, and the metrics that have no dot product."""

from functools import partial

import faiss
import numpy as np
from pykdtree.kdtree import KDTree
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors
from sparse_dot_topn import sp_matmul_topn

import nearkin as nk
from benchmarks import datasets
from benchmarks.harness import OURS, Contest, Row
from nearkin.data import thread_count
from nearkin.features.encoding import Encoding
from nearkin.features.places import EARTH_RADIUS
from nearkin.features.rows import as_rows


def same_distances(answers: dict, tolerance: float = 1e-4) -> str:
    """These peers are exact but for rounding."""
    for distances in answers.values():
        np.testing.assert_allclose(distances, answers[OURS], rtol=tolerance, atol=tolerance)
    return ""


def few_dimensions(count: int, columns: int, queries: int, k: int) -> Contest:
    rows, asked = datasets.gaussian(count, columns, queries)
    entrants = {
        OURS: lambda: nk.build_index(rows).search(asked, k).distances,
        "pykdtree": lambda: KDTree(rows).query(asked, k)[0].reshape(-1, k),
    }
    return Contest(entrants, same_distances)


def places() -> Contest:
    degrees = nk.read(datasets.real("geonames/cities500.csv.gz"))["latitude", "longitude"].to_numpy(order="c")
    asked = np.random.default_rng(0).permutation(degrees)[:20_000]
    entrants = {
        OURS: lambda: nk.build_index(degrees, "great_circle").search(asked, 10).distances,
        "ball tree": lambda: (
            EARTH_RADIUS
            * NearestNeighbors(n_neighbors=10, algorithm="ball_tree", metric="haversine", n_jobs=-1)
            .fit(np.radians(degrees))
            .kneighbors(np.radians(asked))[0]
        ),
    }
    return Contest(entrants, same_distances)


def sparse_search() -> Contest:
    vectoriser = TfidfVectorizer(dtype=np.float32)
    rows, queries = (
        vectoriser.fit_transform(datasets.newsgroups("train")),
        vectoriser.transform(datasets.newsgroups("test")),
    )

    def theirs() -> np.ndarray:
        return 1 - sp_matmul_topn(queries, rows.T.tocsr(), 10, sort=True, n_threads=thread_count()).data.reshape(-1, 10)

    return Contest(
        {OURS: lambda: nk.build_index(rows, "cosine").search(queries, 10).distances, "sparse_dot_topn": theirs},
        same_distances,
    )


def tf_idf() -> Contest:
    posts = datasets.newsgroups("train")

    def check(answers: dict) -> str:
        ours, theirs = answers.values()
        assert len(ours) == theirs.shape[0]
        assert 1 <= ours.size / theirs.nnz < 1.1  # ours keeps words of one letter too
        return ""

    entrants = {
        OURS: lambda: Encoding().encoder_for(as_rows(posts), None)[1],
        "TfidfVectorizer": lambda: TfidfVectorizer().fit_transform(posts),
    }
    return Contest(entrants, check)


def manhattan() -> Contest:
    rows, queries = datasets.fashion_mnist(500)
    theirs = NearestNeighbors(n_neighbors=10, algorithm="brute", metric="manhattan", n_jobs=-1)
    entrants = {
        OURS: lambda: nk.build_index(rows, "manhattan").search(queries, 10).distances,
        "scikit-learn": lambda: theirs.fit(rows).kneighbors(queries)[0],
    }
    return Contest(entrants, same_distances)


def hamming(count: int, bits: int) -> Contest:
    """Each is given the form that it takes: booleans for nearkin, and packed bytes for FAISS."""
    rows, queries = (part > 0 for part in datasets.gaussian(count, bits))
    packed_rows, packed_queries = np.packbits(rows, axis=1), np.packbits(queries, axis=1)

    def theirs() -> np.ndarray:
        index = faiss.IndexBinaryFlat(bits)
        index.add(packed_rows)
        return index.search(packed_queries, 10)[0]

    return Contest(
        {OURS: lambda: nk.build_index(rows, "hamming").search(queries, 10).distances, "FAISS": theirs}, same_distances
    )


ROWS = [
    *(
        Row(
            "Few dimensions",
            f"{count:,} x {columns}, {queries:,} queries, k = {k}",
            partial(few_dimensions, count, columns, queries, k),
        )
        for count, columns, queries, k in [
            (1_000_000, 2, 100_000, 10),
            (1_000_000, 3, 100_000, 10),
            (200_000, 3, 200_000, 1),
            (200_000, 4, 200_000, 10),
            (200_000, 6, 50_000, 10),
            (20_000, 3, 20_000, 10),
        ]
    ),
    Row("Other items", "GeoNames, great circle, 20,000 queries", places),
    Row("Other items", "20 Newsgroups, sparse cosine", sparse_search),
    Row("Other items", "20 Newsgroups, TF-IDF", tf_idf),
    Row("Other items", "Fashion-MNIST, Manhattan, 500 queries", manhattan),
    *(
        Row("Other items", f"Hamming, 200,000 x {bits} bits", partial(hamming, 200_000, bits))
        for bits in (64, 256, 1_024)
    ),
]
