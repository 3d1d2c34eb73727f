"""The learners, from Python. Unless its name says otherwise, a row fits and then predicts."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import sklearn.cluster
import sklearn.neighbors
from implicit.nearest_neighbours import CosineRecommender
from minisom import MiniSom
from river import naive_bayes
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import ComplementNB, GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

import nearkin as nk
import nearkin.sklearn
from benchmarks.grid.cases import Case, blobs, notes, orders, plays, scratch, typos
from benchmarks.harness import OURS
from benchmarks.recommending import FIXED, as_matrix, their_top
from benchmarks.search import sklearnex
from benchmarks.spelling import symspell, their_answers

if sklearnex:
    import sklearnex.cluster

FIVE = nk.KNN(5, "euclidean", "equal")
FORMS = {"pandas": pl.DataFrame.to_pandas, "Polars": pl.DataFrame.clone}


def knns():
    modules = {"scikit-learn": sklearn.neighbors} | ({"intelex": sklearnex.neighbors} if sklearnex else {})
    return {name: module.KNeighborsClassifier(n_jobs=-1) for name, module in modules.items()}


def kmeanses(count):
    modules = {"scikit-learn": sklearn.cluster} | ({"intelex": sklearnex.cluster} if sklearnex else {})
    return {name: module.KMeans(count, random_state=0) for name, module in modules.items()}


def encoding(learner):
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(make_column_transformer((StandardScaler(), list("abcdefgh")), remainder=levels), learner)


def on_arrays(ours, theirs, count):
    rows, queries, labels = blobs(count, 20)
    return {
        name: lambda one=one: one.fit(rows, labels).predict(queries) for name, one in {OURS: ours, **theirs}.items()
    }


def on_frames(ours, theirs, form, count):
    table, queries = orders(count)
    rows, labels, queries = form(table.drop("label")), table["label"].to_numpy().astype(str), form(queries)
    learners = {OURS: ours} | {name: encoding(one) for name, one in theirs.items()}
    return {name: lambda one=one: one.fit(rows, labels).predict(queries) for name, one in learners.items()}


def on_texts(ours, theirs, count):
    rows, queries, labels = notes(count)
    learners = {OURS: ours, "scikit-learn": make_pipeline(TfidfVectorizer(sublinear_tf=True), theirs)}
    return {name: lambda one=one: one.fit(rows, labels).predict(queries) for name, one in learners.items()}


def row_by_row(ours, theirs, count):
    table, queries = (one.to_pandas() for one in orders(count))
    labels, asked = table.pop("label"), [queries[row : row + 1] for row in range(30)]
    models = {OURS: ours.fit(table, labels), "scikit-learn": encoding(theirs).fit(table, labels)}
    return {name: lambda one=one: [one.predict(row) for row in asked] for name, one in models.items()}


def evaluated(count):
    table = orders(count)[0].to_pandas()
    rows, labels = table.drop(columns="label"), table["label"]
    theirs = {name: partial(cross_val_score, encoding(one), rows, labels) for name, one in knns().items()}
    return {OURS: partial(nk.evaluate, FIVE, table, "label"), **theirs}


def chosen(count):
    rivals = [sklearn.neighbors.KNeighborsClassifier(), GaussianNB(), LinearSVC(), SVC(), SVC(C=10)]
    search = GridSearchCV(Pipeline([("learner", rivals[0])]), {"learner": rivals}, cv=3)
    return on_arrays(nk.Auto(), {"scikit-learn": search}, count)


def clustered(ours, theirs, count):
    rows = blobs(count, 20)[0]
    return {name: partial(one.fit, rows) for name, one in {OURS: ours, **theirs}.items()}


def clustered_frames(form, count):
    rows = form(orders(count)[0].drop("label"))
    return {OURS: partial(nk.KMeans(30).fit, rows)} | {
        name: partial(encoding(one).fit, rows) for name, one in kmeanses(30).items()
    }


def assigned(count):
    rows = blobs(count, 20)[0]
    models = {OURS: nk.KMeans(30)} | kmeanses(30)
    return {name: partial(one.fit(rows[:3_000]).predict, rows) for name, one in models.items()}


def mapped(count):
    rows = blobs(count, 20)[0]
    return {OURS: partial(nk.SOM((8, 8)).fit, rows), "MiniSom, one epoch": lambda: MiniSom(8, 8, 20).train(rows, count)}


def recommended(form, count):
    events = form(plays(count))
    return {
        OURS: lambda: FIXED.fit(events).recommend().ids,
        "implicit": lambda: their_top(CosineRecommender(), as_matrix(events), np.unique(events["user"])),
    }


def user_by_user(count):
    matrix, ours, theirs = as_matrix(events := plays(count)), FIXED.fit(events), CosineRecommender()
    theirs.fit(matrix, show_progress=False)
    users = events["user"][:100].to_list()
    return {
        OURS: lambda: [ours.recommend(user).ids[0] for user in users],
        "implicit": lambda: [theirs.recommend(user, matrix[user], 10)[0] for user in users],
    }


def spelled(count):
    counts, typed = typos(count)
    return {
        OURS: lambda: nk.Speller().fit(counts).correct(typed),
        "symspellpy": lambda: their_answers(symspell(counts), typed),
    }


def streamed(count):
    table = orders(count)[0]
    stream = list(zip(table.select(list("abcdefgh")).to_dicts(), table["label"], strict=True))

    def ours():
        guesser, guesses = nk.online.NaiveBayes(), []
        for item, answer in stream:
            guesses.append(guesser.predict(item))
            guesser = guesser.updated(item, answer)
        return guesses

    def theirs():
        guesser = naive_bayes.GaussianNB()
        return [(guesser.predict_one(item), guesser.learn_one(item, answer))[0] for item, answer in stream]

    return {OURS: ours, "River": theirs}


def read(count):
    orders(count)[0].write_csv(path := scratch("read.csv"))
    return {OURS: partial(nk.read, path), "pandas": partial(pd.read_csv, path), "Polars": partial(pl.read_csv, path)}


BAYES = {"scikit-learn": GaussianNB()}
CASES = [
    Case("k-NN", "NumPy", 30_000, partial(on_arrays, FIVE, knns()), 0.8),
    *(
        Case("k-NN", f"{name}, mixed columns", 30_000, partial(on_frames, FIVE, knns(), form), 0.6)
        for name, form in FORMS.items()
    ),
    Case("k-NN", "scikit-learn wrapper", 30_000, partial(on_arrays, nearkin.sklearn.KNeighborsClassifier(), knns())),
    Case("k-NN", "texts", 5_000, partial(on_texts, nk.KNN(5, "cosine", "equal"), knns()["scikit-learn"]), 0.6),
    Case(
        "k-NN",
        "fitted: 30 pandas rows, one at a time",
        30_000,
        partial(row_by_row, FIVE, sklearn.neighbors.KNeighborsClassifier()),
        0.6,
    ),
    Case("evaluate", "pandas, five folds of 5-NN", 3_000, evaluated, None),
    Case("naive Bayes", "NumPy", 30_000, partial(on_arrays, nk.NaiveBayes(), BAYES)),
    *(
        Case("naive Bayes", f"{name}, mixed columns", 30_000, partial(on_frames, nk.NaiveBayes(), BAYES, form), None)
        for name, form in FORMS.items()
    ),
    Case("naive Bayes", "texts", 5_000, partial(on_texts, nk.NaiveBayes(), ComplementNB()), 0.8),
    Case("SVM", "NumPy, linear", 10_000, partial(on_arrays, nk.SVM("linear"), {"scikit-learn": LinearSVC()}), 0.6),
    Case("SVM", "NumPy, RBF", 1_500, partial(on_arrays, nk.SVM("rbf"), {"scikit-learn": SVC()}), 0.6),
    Case("SVM", "pandas, RBF", 1_500, partial(on_frames, nk.SVM("rbf"), {"scikit-learn": SVC()}, FORMS["pandas"]), 0.6),
    Case("Auto", "NumPy", 1_000, chosen, 0.5),
    Case("k-means", "NumPy, fit 30", 30_000, partial(clustered, nk.KMeans(30), kmeanses(30)), None),
    *(
        Case("k-means", f"{name}, fit 30", 30_000, partial(clustered_frames, form), None)
        for name, form in FORMS.items()
    ),
    Case(
        "k-means",
        "scikit-learn wrapper, fit 30",
        30_000,
        partial(clustered, nearkin.sklearn.KMeans(30, random_state=0), kmeanses(30)),
        None,
    ),
    Case("k-means", "fitted: predict all", 30_000, assigned, None),
    Case(
        "hierarchy",
        "NumPy, fit",
        1_000,
        partial(clustered, nk.Hierarchy(10), {"scikit-learn": sklearn.cluster.AgglomerativeClustering(10)}),
        None,
    ),
    Case("map", "NumPy, fit 8 x 8", 3_000, mapped, None),
    *(
        Case("recommender", f"{name}, fit and all users", 100_000, partial(recommended, form), None)
        for name, form in FORMS.items()
    ),
    Case("recommender", "fitted: 100 users, one at a time", 100_000, user_by_user, None),
    Case("speller", "fit, and correct a list", 5_000, spelled, 0.6),
    Case("online", "naive Bayes, guess and learn each row", 1_000, streamed, 0.6),
    Case("read", "CSV", 30_000, read, None),
]
