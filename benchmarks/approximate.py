"""Approximate search. nearkin tunes itself; each peer is tuned on the very queries that it is timed on."""

import bisect
import itertools
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from functools import cache, partial

import faiss
import hnswlib
import lorann
import numpy as np

import nearkin as nk
from benchmarks import datasets
from benchmarks.harness import OURS, Contest, Row
from examples.million_songs import made_up_songs

Search = Callable[[np.ndarray], np.ndarray]  # from queries to ids
EFFORTS = sorted({round(1.1**power) for power in range(90)})
TUNING_QUERIES = 2_000


def recall(ids: np.ndarray, truth: np.ndarray) -> float:
    return (ids[:, :, None] == truth[: len(ids), None]).any(axis=1).mean()


def timed(work: Callable):
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def least_effort(search: Callable, queries: np.ndarray, truth: np.ndarray, target: float, most: int) -> Search | None:
    """`search` takes an effort and the queries."""
    efforts = [effort for effort in EFFORTS if effort < most] + [most]
    place = bisect.bisect_left(efforts, target, key=lambda effort: recall(search(effort, queries), truth))
    return partial(search, efforts[place]) if place < len(efforts) else None


def quickest(searches: Iterable[tuple[Search | None, float]], queries: np.ndarray) -> tuple[Search, float]:
    """Among pairs of a search and its build's time."""
    return min(
        (pair for pair in searches if pair[0]), key=lambda pair: min(timed(partial(pair[0], queries))[1] for _ in "ab")
    )


@cache
def built_peers(name: str) -> tuple:
    """LoRANN takes 64 columns or more, so narrower rows are given zeros."""
    rows, queries = DATA[name]()
    rows, queries = (np.pad(one, ((0, 0), (0, max(64 - one.shape[1], 0)))) for one in (rows, queries))

    def build_lorann(clusters: int, bits: int):
        index = lorann.LorannIndex(rows, clusters, 128 if rows.shape[1] >= 200 else None, bits, distance=lorann.L2)
        index.build()
        return index

    def build_graph():
        (index := hnswlib.Index("l2", rows.shape[1])).init_index(len(rows), M=16, ef_construction=100)
        index.add_items(rows)
        return index

    settings = itertools.product((256, 512, 1_024), (4, 8))
    return queries, [timed(partial(build_lorann, *each)) for each in settings], timed(build_graph)


def batched(name: str, target: float, singly: bool = False) -> Contest:
    rows, queries = DATA[name]()
    truth = nk.build_index(rows).search(queries, 10).ids
    padded, loranns, (graph, graph_seconds) = built_peers(name)
    tuned = partial(least_effort, queries=padded[:TUNING_QUERIES], truth=truth[:TUNING_QUERIES], target=target)

    def with_lorann(index, rerank: int, probes: int, asked: np.ndarray) -> np.ndarray:
        return index.search(asked, 10, probes, rerank)

    def with_graph(effort: int, asked: np.ndarray) -> np.ndarray:
        graph.set_ef(effort)
        return graph.knn_query(asked, 10)[0]

    candidates = (
        (tuned(partial(with_lorann, index, rerank), most=index.n_clusters), seconds)
        for index, seconds in loranns
        for rerank in RERANKS[name]
    )
    theirs, their_seconds = quickest(candidates, padded[:TUNING_QUERIES])
    ours, our_seconds = min(
        (timed(partial(nk.build_index, rows, target_recall=target)) for _ in "ab"), key=lambda two: two[1]
    )
    searches = {
        OURS: (lambda asked: ours.search(asked, 10).ids, queries),
        "LoRANN": (theirs, padded),
        "hnswlib": (tuned(with_graph, most=3_000), padded),
    }

    def answered(search: Search, asked: np.ndarray) -> np.ndarray:
        return np.vstack([search(one) for one in asked[:TUNING_QUERIES, None]]) if singly else search(asked)

    entrants = {entrant: partial(answered, *pair) for entrant, pair in searches.items() if pair[0]}

    def check(answers: dict) -> str:
        assert recall(answers[OURS], truth) > target - 0.01
        recalls = ", ".join(f"{name} {recall(ids, truth):.3f}" for name, ids in answers.items())
        quickest_build = min(seconds for _, seconds in loranns)
        return (
            f"recall: {recalls}; build: {our_seconds:.2f} s, LoRANN {their_seconds:.2f} "
            f"(its quickest {quickest_build:.2f}), hnswlib {graph_seconds:.1f}"
        )

    return Contest(entrants, check)


def million_songs() -> Contest:
    """FAISS is given true neighbours to find its `nprobe` by. It is also run with as brief a training as ours."""
    songs = made_up_songs(1_000_000)
    some = np.random.default_rng(0).choice(len(songs), TUNING_QUERIES, replace=False)
    truth = nk.build_index(songs).like(some, 5).ids
    nk.build_index(songs[:50_000], target_recall=0.95).graph(5)  # warms up

    def with_faiss(**training) -> np.ndarray:
        index = faiss.IndexIVFFlat(faiss.IndexFlatL2(64), 64, 10_000)
        for setting, value in training.items():
            setattr(index.cp, setting, value)
        index.train(songs)
        index.add(songs)

        def search(effort: int, asked: np.ndarray) -> np.ndarray:
            index.nprobe = effort
            return index.search(asked, 6)[1][:, 1:]

        return least_effort(search, songs[some], truth, 0.95, 1_000)(songs)

    def check(answers: dict) -> str:
        assert recall(answers[OURS][some], truth) > 0.94
        index, build = timed(lambda: nk.build_index(songs, target_recall=0.95, clusters=10_000))
        adding = timed(lambda: index.with_rows(songs[0]))[1]
        program = "import runpy; runpy.run_path('examples/million_songs.py', run_name='__main__'); "
        program += "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        peak = int(subprocess.run([sys.executable, "-c", program], capture_output=True).stdout.split()[-1]) / 2**20
        recalls = ", ".join(f"{name} {recall(ids[some], truth):.3f}" for name, ids in answers.items())
        return f"recall: {recalls}; a whole process {peak:.2f} GB; adding a song 1/{build / adding:,.0f} of the build"

    entrants = {
        OURS: lambda: nk.build_index(songs, target_recall=0.95, clusters=10_000).graph(5).ids,
        "FAISS": with_faiss,
        "FAISS, brief training": partial(with_faiss, niter=5, max_points_per_centroid=48),
    }
    return Contest(entrants, check, is_long=True)


DATA = {
    "Fashion-MNIST, 10,000 queries": partial(datasets.fashion_mnist, 10_000),
    "GloVe 48,000 x 50": datasets.glove,
    "Gaussian 100,000 x 128": partial(datasets.gaussian, 100_000, 128, 500),
}
RERANKS = dict(zip(DATA, [(20, 28, 40, 56, 80, 120), (20, 40, 80, 160, 320), (2_000, 4_000, 12_000)], strict=True))
ROWS = [
    *(
        Row("Approximate search", f"{name}, recall {target}", partial(batched, name, target))
        for name in DATA
        for target in (0.95, 0.99)
    ),
    Row(
        "Approximate search",
        "Fashion-MNIST, 2,000 one at a time, recall 0.95",
        partial(batched, next(iter(DATA)), 0.95, True),
    ),
    Row("A million songs", "1,000,000 x 64, 10,000 clusters, 5 neighbours each", million_songs),
]
