"""k-NN, from Python and from the command line."""

import json
import subprocess
import sys
from functools import partial

import numpy as np
import polars as pl
import sklearn.neighbors
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import GridSearchCV

import nearkin as nk
from benchmarks import accuracy, datasets
from benchmarks.harness import OURS, Contest, Row
from benchmarks.search import sklearnex

# What a user would write instead of `nearkin evaluate`. It scores one k, where nearkin tunes itself in each fold.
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
    learners = {
        OURS: nk.KNN(5, "euclidean", "equal"),
        "scikit-learn": sklearn.neighbors.KNeighborsClassifier(5, n_jobs=-1),
    }
    learners |= {"intelex": sklearnex.neighbors.KNeighborsClassifier(5, n_jobs=-1)} if sklearnex else {}

    def score(learner) -> float:
        return float(np.mean(learner.fit(rows, labels).predict(queries) == truth))

    return Contest({name: partial(score, learner) for name, learner in learners.items()}, accuracies)


def choosing_k() -> Contest:
    """Each chooses on the same 80% of the rows. The check scores each one's choice on the others."""
    table = np.random.default_rng(0).permutation(nk.read(datasets.real("phishing/phishing.data")).to_numpy())
    (rows, labels), (test_rows, truth) = (
        (part[:, :-1], part[:, -1]) for part in np.split(table, [len(table) * 4 // 5])
    )
    grid = {"n_neighbors": range(1, 26), "weights": ["uniform", "distance"]}
    entrants = {
        OURS: lambda: nk.KNN(k=range(1, 26), metric="euclidean").fit(rows, labels),
        "GridSearchCV": lambda: GridSearchCV(sklearn.neighbors.KNeighborsClassifier(), grid, n_jobs=-1).fit(
            rows, labels
        ),
    }
    return Contest(
        entrants,
        lambda models: accuracies({name: np.mean(one.predict(test_rows) == truth) for name, one in models.items()}),
    )


def default_fit() -> Contest:
    train, test = accuracy.adult("data"), accuracy.adult("test")
    rows, labels, truth = (
        train.drop("column_15"),
        train["column_15"].to_numpy().astype(str),
        test["column_15"].to_numpy(),
    )
    frame, test_frame = (one.drop("column_15").cast({pl.String: pl.Categorical}).to_pandas() for one in (train, test))

    def five_fits():
        return [HistGradientBoostingClassifier(random_state=seed).fit(frame, labels) for seed in range(5)][-1]

    def check(models: dict) -> str:
        return accuracies(
            {
                name: np.mean(one.predict(test.drop("column_15") if name == OURS else test_frame) == truth)
                for name, one in models.items()
            }
        )

    return Contest({OURS: lambda: nk.KNN().fit(rows, labels), "5 boosted-tree fits": five_fits}, check)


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
    Row("k-NN", "phishing, choosing among 25 k and 2 votes", choosing_k),
    Row("k-NN", "Adult, the whole default fit", default_fit),
    *(
        Row("k-NN", f"`nearkin evaluate` on {name.partition('/')[2]}", partial(whole_process, name))
        for name in ("iris/iris.data", "phishing/phishing.data", "adult/adult.data")
    ),
]
