"""k-means."""

from collections.abc import Callable
from functools import partial

import faiss
import numpy as np
import rabitqlib
import sklearn.cluster
import superkmeans
from sklearn.feature_extraction.text import TfidfVectorizer

import nearkin as nk
import nearkin.sklearn
from benchmarks import datasets
from benchmarks.harness import OURS, Contest, Row

try:
    import sklearnex.cluster
except ImportError:  # it is built for x86 only
    sklearnex = None

Source = Callable[[], tuple[np.ndarray, np.ndarray]]


def inertia(rows: np.ndarray, centres: np.ndarray) -> float:
    return np.square(nk.build_index(centres).search(rows, 1).distances).sum()


def compared(rows: np.ndarray, beside: str, within: float) -> Callable[[dict], str]:
    """Each entrant returns its centres. Our inertia may be over one peer's by the share `within`."""

    def check(answers: dict) -> str:
        excess = inertia(rows, answers[OURS]) / inertia(rows, answers[beside]) - 1
        assert excess < within, excess
        return f"inertia {excess:+.4%} on that of {beside}"

    return check


def fixed_rounds(source: Source, count: int = 256, rounds: int = 10, all_peers: bool = True) -> Contest:
    """SuperKMeans cannot be given a start, and draws random rows as its own."""
    rows, columns = (rows := source()[0]), rows.shape[1]
    start = rows[np.random.default_rng(0).choice(len(rows), count, replace=False)]

    def estimator(module, **settings) -> np.ndarray:
        return module.KMeans(count, init=start, n_init=1, max_iter=rounds, tol=0, **settings).fit(rows).cluster_centers_

    def with_faiss() -> np.ndarray:
        (model := faiss.Kmeans(columns, count, niter=rounds, max_points_per_centroid=len(rows))).train(
            rows, None, start
        )
        return model.centroids

    def with_super() -> np.ndarray:
        whole = {"sampling_fraction": 1.0, "max_points_per_cluster": len(rows), "early_termination": False}
        return superkmeans.SuperKMeans(count, columns, hierarchical=False, iters=rounds, **whole).train(rows)

    entrants = {
        OURS: lambda: nk.KMeans(count, init=start, max_iter=rounds, tol=0).fit(rows).centers,
        "scikit-learn": partial(estimator, sklearn.cluster),
        "scikit-learn Elkan": partial(estimator, sklearn.cluster, algorithm="elkan"),
    }
    if all_peers:
        entrants |= {"FAISS": with_faiss, "SuperKMeans": with_super}
        entrants |= {"intelex": partial(estimator, sklearnex.cluster)} if sklearnex else {}
    return Contest(entrants, compared(rows, "scikit-learn", 1e-4))


def beside_rabitq(source: Source) -> Contest:
    """It assigns approximately, from a start of its own, and takes 64 columns or more."""
    rows = source()[0]

    def theirs() -> np.ndarray:
        (model := rabitqlib.RaBitQKMeans(rows.shape[1], 256, niter=10)).train(rows)
        return model.centroids

    entrants = {OURS: lambda: nk.KMeans(256, init="random", max_iter=10).fit(rows).centers, "RaBitQKMeans": theirs}
    return Contest(entrants, compared(rows, "RaBitQKMeans", 0.005))


def default_fit(source: Source, count: int = 256, within: float = 0.005, plain: bool = False) -> Contest:
    rows = source()[0]
    name, module = ("intelex", sklearnex.cluster) if sklearnex and not plain else ("scikit-learn", sklearn.cluster)
    entrants = {
        OURS: lambda: nk.KMeans(count).fit(rows).centers,
        name: lambda: module.KMeans(count, random_state=0).fit(rows).cluster_centers_,
    }
    return Contest(entrants, compared(rows, name, within))


def sparse_rounds() -> Contest:
    rows = TfidfVectorizer(min_df=3).fit_transform(datasets.newsgroups("train"))
    start = rows[np.random.default_rng(0).choice(rows.shape[0], 20, replace=False)].toarray()

    def fit(kind: type) -> float:
        return kind(20, init=start, n_init=1, max_iter=20, tol=0).fit(rows).inertia_

    entrants = {OURS: partial(fit, nearkin.sklearn.KMeans), "scikit-learn": partial(fit, sklearn.cluster.KMeans)}
    return Contest(entrants, lambda answers: f"inertia {answers[OURS] / answers['scikit-learn'] - 1:+.4%}")


def predicting(at_once: int) -> Contest:
    rows, queries = datasets.gaussian(20_000, 64, 100_000)
    batches = np.split(queries, len(queries) // at_once)[:500]
    ours, theirs = nk.KMeans(100).fit(rows), sklearn.cluster.KMeans(100, random_state=0).fit(rows)
    entrants = {
        OURS: lambda: [ours.predict(batch) for batch in batches],
        "scikit-learn": lambda: [theirs.predict(batch) for batch in batches],
    }
    return Contest(entrants, lambda _: "")


DATA = {
    "Fashion-MNIST 60,000 x 784": datasets.fashion_mnist,
    "GloVe 48,000 x 50": datasets.glove,
    "Gaussian 100,000 x 128": partial(datasets.gaussian, 100_000, 128),
}
FEW = {
    f"{rows:,} x {columns}, {count} clusters": (partial(datasets.gaussian, rows, columns), count)
    for rows, columns, count in [(150, 4, 3), (3_000, 2, 5), (50_000, 12, 8), (1_000_000, 3, 10)]
}
ROWS = [
    *(Row("k-means, 10 iterations", name, partial(fixed_rounds, data)) for name, data in DATA.items()),
    *(Row("k-means, approximate peer", name, partial(beside_rabitq, DATA[name])) for name in list(DATA)[::2]),
    *(Row("k-means, default fit", name, partial(default_fit, data)) for name, data in DATA.items()),
    *(
        Row("k-means, few columns", f"{name}, 20 iterations", partial(fixed_rounds, *case, 20, False))
        for name, case in FEW.items()
    ),
    *(
        Row("k-means, few columns", f"{name}, default fit", partial(default_fit, *case, 0.1, True))
        for name, case in FEW.items()
    ),
    Row("k-means, other work", "newsgroups, sparse, 20 clusters, through `nearkin.sklearn`", sparse_rounds),
    Row("k-means, other work", "predicting 100,000 x 64, 100 clusters", partial(predicting, 100_000)),
    Row("k-means, other work", "predicting 500 of those one at a time", partial(predicting, 1)),
]
