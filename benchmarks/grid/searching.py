"""Search, from Python."""

import pickle
from functools import partial

import faiss
import hnswlib
import numpy as np
import sklearn.metrics
import sklearn.neighbors
from pykdtree.kdtree import KDTree
from sklearn.feature_extraction.text import TfidfVectorizer
from sparse_dot_topn import sp_matmul_topn

import nearkin as nk
import nearkin.sklearn
from benchmarks.grid.cases import Case, blobs, notes, orders, scratch
from benchmarks.harness import OURS
from benchmarks.search import faiss_index, for_faiss, sklearnex
from nearkin.data import thread_count


def flat(rows, queries, k, metric="euclidean"):
    rows, queries = (np.ascontiguousarray(one, np.float32) for one in (rows, queries))
    return faiss_index(rows, metric).search(for_faiss(queries, metric), k)[1]


def estimated(module, rows, queries, k):
    return module.NearestNeighbors(n_neighbors=k, n_jobs=-1).fit(rows).kneighbors(queries)[1]


def arrays(count, columns=24, k=10, form=np.asarray, metric="euclidean"):
    rows, queries, k = *map(form, blobs(count, columns)[:2]), min(k, count)
    entrants = {
        OURS: lambda: nk.build_index(rows, metric).search(queries, k).ids,
        "FAISS": partial(flat, rows, queries, k, metric),
    }
    if columns <= 12:
        entrants["pykdtree"] = lambda: KDTree(rows).query(queries, k)[1]
    elif sklearnex and metric == "euclidean":
        entrants["intelex"] = partial(estimated, sklearnex.neighbors, rows, queries, k)
    return entrants


def frames(count, form):
    rows, queries = (form(table.select(list("abcdefgh"))) for table in orders(count))

    def scaled(search):
        known, asked = np.asarray(rows), np.asarray(queries)
        centre, spread = known.mean(axis=0), known.std(axis=0)
        return search(*(np.ascontiguousarray((one - centre) / spread) for one in (known, asked)))

    return {
        OURS: lambda: nk.build_index(rows).search(queries).ids,
        "FAISS": partial(scaled, partial(flat, k=10)),
        "pykdtree": partial(scaled, lambda known, asked: KDTree(known).query(asked, 10)[1]),
    }


def wrapped(count):
    rows, queries, _ = blobs(count, 24)
    modules = {OURS: nearkin.sklearn, "scikit-learn": sklearn.neighbors} | (
        {"intelex": sklearnex.neighbors} if sklearnex else {}
    )
    return {name: partial(estimated, module, rows, queries, 10) for name, module in modules.items()}


def named(count):
    (rows, queries, _), ids = blobs(count, 24), [f"sku-{number * 7919 % count}" for number in range(count)]
    return {
        OURS: lambda: nk.build_index(rows, ids=ids).search(queries).ids,
        "FAISS": lambda: np.array(ids, object)[flat(rows, queries, 10)],
    }


def filtered(count, share):
    (rows, queries, _), allowed = blobs(count, 24), np.random.default_rng(0).permutation(count) < share * count
    ours, theirs, k = nk.build_index(rows), faiss_index(rows, "euclidean"), min(10, int(allowed.sum()))

    def with_selector():
        bits = np.packbits(allowed, bitorder="little")
        return theirs.search(queries, k, params=faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bits)))[1]

    return {
        OURS: lambda: ours.search(queries, k, allowed).ids,
        "FAISS": with_selector,
        "FAISS on a copy": lambda: np.flatnonzero(allowed)[flat(rows[allowed], queries, k)],
    }


def singly(count):
    rows, queries, _ = blobs(count, 24)
    ours, theirs = nk.build_index(rows), faiss_index(rows, "euclidean")
    return {
        OURS: lambda: [ours.search(one).ids for one in queries[:100, None]],
        "FAISS": lambda: [theirs.search(one, 10)[1] for one in queries[:100, None]],
    }


def within(count):
    rows, queries, _ = blobs(count, 24)
    radius = float(np.median(nk.build_index(rows).search(queries[:50]).distances[:, -1]))
    return {
        OURS: lambda: nk.build_index(rows).within(queries, radius).ids.starts,
        "FAISS": lambda: faiss_index(rows, "euclidean").range_search(queries, radius**2)[0],
    }


def growing(count):
    """Twenty times: add five rows, and ask for ten."""
    rows, queries, _ = blobs(count, 24)
    first, steps = nk.build_index(rows), queries[:100].reshape(20, 5, -1)
    theirs = faiss_index(rows, "euclidean")

    def ours():
        index = first
        return [(index := index.with_rows(more)).search(queries[-10:]).ids for more in steps]

    def in_place():
        found = [theirs.add(more) or theirs.search(queries[-10:], 10)[1] for more in steps]
        theirs.remove_ids(faiss.IDSelectorRange(count, count + 100))
        return found

    return {OURS: ours, "FAISS": in_place}


def stored(count, loads):
    rows, queries, _ = blobs(count, 24)
    ours, theirs, paths = (
        nk.build_index(rows),
        faiss_index(rows, "euclidean"),
        (scratch("a.kin"), str(scratch("a.faiss"))),
    )
    saves = {OURS: partial(nk.save, ours, paths[0]), "FAISS": partial(faiss.write_index, theirs, paths[1])}
    for save in saves.values():
        save()
    searches = {
        OURS: lambda: nk.load(paths[0]).search(queries).ids,
        "FAISS": lambda: faiss.read_index(paths[1]).search(queries, 10)[1],
    }
    return searches if loads else saves


def approximate(count):
    """Built already. hnswlib's ef is the least that matches nearkin's recall."""
    rows, queries, _ = blobs(count, 48)
    ours, truth, graph = nk.build_index(rows, target_recall=0.95), flat(rows, queries, 10), hnswlib.Index("l2", 48)
    graph.init_index(count, ef_construction=60)
    graph.add_items(rows)
    entrants = {OURS: lambda: ours.search(queries).ids, "hnswlib": lambda: graph.knn_query(queries, 10)[0]}

    def recall(name):
        return (entrants[name]()[:, :, None] == truth[:, None]).any(axis=2).mean()

    for depth in np.geomspace(10, 1_000, 25).astype(int):
        graph.set_ef(depth)
        if recall("hnswlib") >= min(recall(OURS), 0.95):
            break
    return entrants


def matrix(count):
    rows, queries = (one.astype(float) for one in blobs(count, 30)[:2])
    return {
        OURS: partial(nk.pairwise, queries, rows),
        "scikit-learn": partial(sklearn.metrics.pairwise_distances, queries, rows),
    }


def texts(count):
    rows, queries, _ = notes(count)

    def theirs():
        known = (terms := TfidfVectorizer(sublinear_tf=True)).fit_transform(rows)
        return sp_matmul_topn(terms.transform(queries), known.T, 10, sort=True, n_threads=thread_count()).indices

    return {OURS: lambda: nk.build_index(rows).search(queries).ids.values, "sparse_dot_topn": theirs}


def model_file(count):
    table = orders(count)[0]
    ours = nk.KNN(5, "euclidean", "equal").fit(table, "label")
    theirs = sklearn.neighbors.KNeighborsClassifier().fit(ours.encoder.encode(table), table["label"])
    return {
        OURS: lambda: nk.save(ours, scratch("b.kin")) or nk.load(scratch("b.kin")),
        "pickle": lambda: (
            scratch("b.pkl").write_bytes(pickle.dumps(theirs)) and pickle.loads(scratch("b.pkl").read_bytes())
        ),
    }


CASES = [
    *(
        Case("search", f"NumPy, {name}", 30_000, partial(arrays, **how))
        for name, how in {
            "24 columns": {},
            "8 columns": {"columns": 8},
            "12 columns": {"columns": 12},
            "30 columns, float64": {"columns": 30, "form": np.float64},
            "Fortran order": {"form": np.asfortranarray},
            "k = 1": {"k": 1},
            "k = 1,000": {"k": 1_000},
            "200 columns, cosine": {"columns": 200, "metric": "cosine"},
        }.items()
    ),
    Case("search", "NumPy, string ids", 30_000, named),
    Case("search", "pandas, 8 columns", 30_000, partial(frames, form=lambda table: table.to_pandas())),
    Case("search", "Polars, 8 columns", 30_000, partial(frames, form=lambda table: table)),
    Case("search", "scikit-learn wrapper", 30_000, wrapped),
    Case("search", "texts", 5_000, texts),
    Case("search", "within a radius", 30_000, within, None),
    *(
        Case("search, built", f"a filter that passes {share:.0%}", 30_000, partial(filtered, share=share))
        for share in (0.01, 0.99)
    ),
    Case("search, built", "100 queries, one at a time", 30_000, singly),
    Case("search, built", "adding rows between searches", 30_000, growing),
    Case("search, built", "approximate, 48 columns", 20_000, approximate, None),
    Case("pairwise", "NumPy, float64", 3_000, matrix, None),
    Case("model file", "save an index", 30_000, partial(stored, loads=False), None),
    Case("model file", "load it, and search", 30_000, partial(stored, loads=True)),
    Case("model file", "save and load a table's k-NN", 30_000, model_file, None),
]
