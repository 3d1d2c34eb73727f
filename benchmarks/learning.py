"""k-NN, from Python and from the command line."""

import json
import subprocess
import sys
from functools import partial

import numpy as np
import sklearn.neighbors

import nearkin as nk
from benchmarks import datasets
from benchmarks.harness import OURS, Contest, Row
from benchmarks.search import sklearnex

# What a user would write instead of `nearkin evaluate`. It scores one k, where nearkin tunes k in each fold.
SCRIPT = """
import sys, pandas as pd
from sklearn.compose import make_column_selector as select, make_column_transformer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
rows = pd.read_csv(sys.argv[1], header=None)
labels = rows.pop(rows.columns[-1])
encoder = make_column_transformer(
    (StandardScaler(), select(dtype_include="number")),
    remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
)
folds = StratifiedKFold(5, shuffle=True, random_state=0)
print(cross_val_score(make_pipeline(encoder, KNeighborsClassifier()), rows, labels, cv=folds).mean())
"""


def accuracies(scores: dict[str, float]) -> str:
    assert scores[OURS] >= max(scores.values()) - 0.01, scores
    return "accuracy: " + ", ".join(f"{name} {score:.3f}" for name, score in scores.items())


def classify_fashion() -> Contest:
    rows, queries = datasets.fashion_mnist()
    labels, truth = datasets.fashion("train", "labels"), datasets.fashion("t10k", "labels")[: len(queries)]
    learners = {OURS: nk.KNN(k=5, votes="equal"), "scikit-learn": sklearn.neighbors.KNeighborsClassifier(5, n_jobs=-1)}
    learners |= {"intelex": sklearnex.neighbors.KNeighborsClassifier(5, n_jobs=-1)} if sklearnex else {}

    def accuracy(learner) -> float:
        return float(np.mean(learner.fit(rows, labels).predict(queries) == truth))

    return Contest({name: partial(accuracy, learner) for name, learner in learners.items()}, accuracies)


def whole_process(name: str) -> Contest:
    path = str(datasets.real(name))

    def printed(*arguments: str):
        return json.loads(subprocess.run([sys.executable, *arguments], capture_output=True, check=True).stdout)

    entrants = {
        OURS: lambda: printed("-m", "nearkin", "evaluate", path, "--target", "last", "--json")["score"],
        "scikit-learn script": lambda: printed("-c", SCRIPT, path),
    }
    return Contest(entrants, accuracies)


ROWS = [
    Row("k-NN", "Fashion-MNIST, fit and predict 2,000, k = 5", classify_fashion),
    *(
        Row("k-NN", f"`nearkin evaluate` on {name.partition('/')[2]}", partial(whole_process, name))
        for name in ("iris/iris.data", "phishing/phishing.data", "adult/adult.data")
    ),
]
