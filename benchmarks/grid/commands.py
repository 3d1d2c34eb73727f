"""The command line, as whole processes, beside the scripts that a user would write."""

import subprocess
import sys
from functools import partial

import numpy as np

from benchmarks.grid.cases import Case, blobs, orders, plays, scratch, typos
from benchmarks.harness import OURS

ENCODER = """
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
encoder = make_column_transformer((StandardScaler(), list("abcdefgh")), remainder=levels)
rows = pd.read_csv("orders.csv")
labels = rows.pop("label")
"""
EVALUATE = f"""{ENCODER}
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
print(cross_val_score(make_pipeline(encoder, KNeighborsClassifier(n_jobs=-1)), rows, labels).mean())
"""
FIT = f"""{ENCODER}
import pickle
from sklearn.neighbors import KNeighborsClassifier
pickle.dump(make_pipeline(encoder, KNeighborsClassifier(n_jobs=-1)).fit(rows, labels), open("model.pkl", "wb"))
"""
PREDICT = """
import pickle, pandas as pd
pd.Series(pickle.load(open("model.pkl", "rb")).predict(pd.read_csv("asked.csv"))).to_csv("out.csv")
"""
CLUSTER = f"""{ENCODER}
from sklearn.cluster import KMeans
rows.assign(cluster=make_pipeline(encoder, KMeans(30, random_state=0)).fit_predict(rows)).to_csv("out.csv")
"""
INDEX = """
import faiss, numpy as np
index = faiss.IndexFlatL2(24)
index.add(np.load("rows.npy"))
"""
SEARCH = f"""{INDEX}
distances, ids = index.search(np.load("asked.npy"), 10)
np.savetxt("out.csv", np.column_stack([ids.ravel(), distances.ravel()]), delimiter=",")
"""
RECOMMEND = """
import numpy as np, pandas as pd, scipy.sparse
from implicit.nearest_neighbours import CosineRecommender
events, model = pd.read_csv("plays.csv"), CosineRecommender()
matrix, users = scipy.sparse.csr_matrix((np.ones(len(events)), (events.user, events.item))), events.user.unique()
model.fit(matrix, show_progress=False)
pd.DataFrame(model.recommend(users, matrix[users], 10)[0]).to_csv("out.csv")
"""
SPELL = """
from symspellpy import SymSpell, Verbosity
speller = SymSpell()
speller.load_dictionary("counts.txt", 0, 1)
print(speller.lookup("bakado", Verbosity.TOP, include_unknown=True)[0].term)
"""
FIXED = "--target label -k 5 --metric euclidean --votes equal"


def python(*arguments):
    subprocess.run([sys.executable, *arguments], cwd=scratch(""), capture_output=True, check=True)


def tables(count):
    for table, name in zip(orders(count), ("orders.csv", "asked.csv"), strict=True):
        table.write_csv(scratch(name))


def fitted(count):
    tables(count)
    python("-m", "nearkin", *f"fit orders.csv {FIXED} -o model.kin".split())
    python("-c", FIT)


def vectors(count):
    for array, name in zip(blobs(count, 24), ("rows.npy", "asked.npy"), strict=False):
        np.save(scratch(name), array)


def events(count):
    plays(count).write_csv(scratch("plays.csv"))


def words(count):
    scratch("counts.txt").write_text("".join(f"{word} {times}\n" for word, times in typos(count)[0].items()))


def processes(write, line, script, count):
    write(count)
    return {OURS: partial(python, "-m", "nearkin", *line.split()), "a script": partial(python, "-c", script)}


CASES = [
    Case("command line", f"`{line.split()[0]}`{remark}", usual, partial(processes, write, line, script), None)
    for write, line, remark, script, usual in [
        (tables, f"evaluate orders.csv {FIXED}", ", 5-NN", EVALUATE, 3_000),
        (tables, "evaluate orders.csv --target label", ", no settings", EVALUATE, 3_000),
        (tables, f"fit orders.csv {FIXED} -o model.kin", ", 5-NN", FIT, 30_000),
        (fitted, "predict model.kin asked.csv -o out.csv", "", PREDICT, 30_000),
        (vectors, "index rows.npy -o index.kin", "", INDEX + 'faiss.write_index(index, "index.faiss")', 30_000),
        (vectors, "search rows.npy asked.npy -o out.csv", "", SEARCH, 30_000),
        (tables, "cluster orders.csv --ignore label -k 30 -o out.csv", "", CLUSTER, 30_000),
        (events, "recommend plays.csv -o out.csv", "", RECOMMEND, 100_000),
        (words, "spell counts.txt bakado", "", SPELL, 5_000),
    ]
]
