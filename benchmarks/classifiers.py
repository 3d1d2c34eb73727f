"""Naive Bayes and the SVM beside scikit-learn's."""

import tarfile
from functools import partial

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.svm import SVC

import nearkin as nk
from benchmarks import accuracy, datasets
from benchmarks.harness import OURS, Contest, Row

PEER = "scikit-learn"


def fashion(count: int, queries: int) -> tuple[np.ndarray, ...]:
    rows, tested = datasets.fashion_mnist(queries)
    labels, truth = datasets.fashion("train", "labels"), datasets.fashion("t10k", "labels")
    return rows[:count], labels[:count], tested, truth[:queries]


def alike(truth: np.ndarray, least: float, answers: dict[str, np.ndarray]) -> str:
    agreement = np.mean(answers[OURS] == answers[PEER])
    scores = {name: np.mean(predicted == truth) for name, predicted in answers.items()}
    assert agreement >= least, agreement
    assert scores[OURS] >= scores[PEER] - 0.005, scores
    return f"{agreement:.1%} of answers alike; accuracy " + ", ".join(f"{name} {scores[name]:.3f}" for name in scores)


def rbf_training(count: int = 10_000) -> Contest:
    """Ours also calibrates its probabilities, which `SVC` is not asked to."""
    rows, labels, queries, truth = fashion(count, 1_000)

    def check(models: dict) -> str:
        return alike(truth, 0.98, {name: model.predict(queries) for name, model in models.items()})

    return Contest({OURS: lambda: nk.SVM("rbf").fit(rows, labels), PEER: lambda: SVC().fit(rows, labels)}, check)


def rbf_prediction(count: int = 10_000, queries: int = 2_000) -> Contest:
    rows, labels, tested, truth = fashion(count, queries)
    models = {OURS: nk.SVM("rbf").fit(rows, labels), PEER: SVC().fit(rows, labels)}
    return Contest(
        {name: partial(model.predict, tested) for name, model in models.items()}, partial(alike, truth, 0.98)
    )


def fit_and_predict(peer, rows, labels, queries, truth) -> Contest:
    def answers(learner) -> np.ndarray:
        return learner.fit(rows, labels).predict(queries)

    return Contest(
        {OURS: partial(answers, nk.NaiveBayes()), PEER: partial(answers, peer)}, partial(alike, truth, 0.998)
    )


def gaussian(count: int = 60_000, queries: int = 10_000) -> Contest:
    return fit_and_predict(GaussianNB(), *fashion(count, queries))


def multinomial(step: int = 1) -> Contest:
    with tarfile.open(datasets.real("20newsgroups/20news-bydate.tar.xz")) as archive:
        posts = [(one.name, archive.extractfile(one).read().decode("latin-1")) for one in archive if one.isfile()]
    names, texts = zip(*posts[::step], strict=True)
    counts = CountVectorizer().fit_transform(texts).sorted_indices()
    groups, trains = np.array([name.split("/")[-2] for name in names]), np.array(["train/" in name for name in names])
    return fit_and_predict(MultinomialNB(), counts[trains], groups[trains], counts[~trains], groups[~trains])


def categorical() -> Contest:
    train, test = (accuracy.adult(name).select(pl.col(pl.String)) for name in ("data", "test"))
    labels, truth = (one.drop_in_place("column_15").to_numpy().astype(str) for one in (train, test))
    return fit_and_predict(make_pipeline(OrdinalEncoder(), CategoricalNB()), train, labels, test, truth)


ROWS = [
    Row("Other learners", "RBF SVM, fit 10,000 Fashion-MNIST rows", rbf_training),
    Row("Other learners", "RBF SVM, predict 2,000 from 10,000 Fashion-MNIST rows", rbf_prediction),
    Row("Other learners", "Gaussian naive Bayes on Fashion-MNIST, fit and predict", gaussian),
    Row("Other learners", "Multinomial naive Bayes on newsgroup counts, fit and predict", multinomial),
    Row("Other learners", "Categorical naive Bayes on Adult's categories, fit and predict", categorical),
]
