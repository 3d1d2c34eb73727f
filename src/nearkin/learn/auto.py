"""Try each learner on the same folds, and keep the best."""

import logging
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from nearkin.errors import InputError, rows_taken_from, whole_number
from nearkin.evaluation.evaluate import evaluate
from nearkin.evaluation.trials import given
from nearkin.features.answering import at_any_size
from nearkin.features.encoding import Encoder, Encoding
from nearkin.features.sparse import Array, Sparse
from nearkin.features.tables import is_table
from nearkin.features.targets import Labelled, labelled
from nearkin.learn.base import Learner
from nearkin.learn.bayes import NaiveBayes
from nearkin.learn.explanation import Explanation
from nearkin.learn.knn import KNN
from nearkin.learn.svm import SVM, Uncalibrated, suits_kernel

SHORT_TEXT = 40  # distinct words in the average text, under which runs of letters are tried too

log = logging.getLogger("nearkin")


@dataclass(frozen=True)
class Auto(Learner):
    """Compares learners by `folds` on at most `most_rows` rows, then fits the best to all the rows.

    >>> model = Auto().fit([[number] for number in range(20)], ["low"] * 10 + ["high"] * 10)
    >>> model.predict([[2], [17]]).tolist()
    ['low', 'high']
    """

    task: str | None = None
    folds: int = 3
    most_rows: int = 6_000
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, least in (("folds", 2), ("most_rows", 2), ("seed", 0)):
            object.__setattr__(self, name, whole_number(name, getattr(self, name), least))

    def fit(self, data: Any, target: Any, weights: Any = None) -> "AutoModel":
        """Learn from rows. `target` and `weights` are each a column's name, or one value a row."""
        train = labelled(data, target, self.task, weights, self.takes_objects)
        order = np.random.default_rng(self.seed).permutation(len(train.answers))
        sample = train.only(np.sort(order[: self.most_rows]))
        with rows_taken_from(sample.kept):
            candidates = self._candidates(sample, suits_kernel(train))
            leaderboard = self._leaderboard(candidates, sample) if len(order) > 1 else ()
        if leaderboard:
            standings = ", ".join(f"{name} {score:.4f} ± {spread:.4f}" for name, score, spread in leaderboard)
            log.info("%s on %s rows: %s.", "R²" if train.task == "regress" else "Accuracy", len(sample.kept), standings)
        winner = leaderboard[0][0] if leaderboard else "k-NN"
        return AutoModel(winner, candidates[winner].fit(data, target, weights), leaderboard)

    def _candidates(self, sample: Labelled, may_use_kernel: bool) -> dict[str, Any]:
        """By name. Of two with the same score, the earlier wins."""
        shared: dict[str, Any] = {one.name: getattr(self, one.name) for one in fields(Encoding)}
        shared["task"] = sample.task
        encoder, items = self.encoder_for(sample.rows, None)
        linear, classifies = SVM("linear", **shared), sample.task == "classify"
        candidates: dict[str, Any] = {"k-NN": KNN(**shared), "linear SVM": linear}
        if classifies:
            candidates["naive Bayes"] = NaiveBayes(**shared)
        if may_use_kernel and not isinstance(items, Sparse):
            candidates |= {"RBF SVM": SVM("rbf", **shared), "RBF SVM with C=10": SVM("rbf", 10, **shared)}
        if encoder.usual_metric == "cosine" and classifies:  # text or pictures
            candidates["taught linear SVM"] = replace(linear, taught=True)
        if encoder.is_text and is_table(sample.rows) and not self.types and items.size < SHORT_TEXT * len(items):
            candidates["linear SVM on characters"] = replace(linear, types="characters", taught=True)
        return candidates

    def _leaderboard(self, candidates: dict[str, Any], sample: Labelled) -> tuple[tuple[str, float, float], ...]:
        standings, folds = [], min(self.folds, len(sample.answers))
        for name, learner in candidates.items():
            try:
                result = evaluate(
                    Uncalibrated(**vars(learner)) if isinstance(learner, SVM) else learner,
                    given(sample.rows),
                    sample.answers,
                    folds,
                    self.seed,
                )
            except InputError as error:  # if the data is at fault, the final fit says so
                log.debug("Passed over %s: %s", name, error)
            else:
                standings.append((name, float(result.score), float(result.spread)))
        return tuple(sorted(standings, key=lambda one: -np.nan_to_num(one[1], nan=-np.inf)))


@dataclass(frozen=True, eq=False, repr=False)
class AutoModel:
    winner: str
    best: Any  # the winner's model
    leaderboard: tuple[tuple[str, float, float], ...]  # name, score and spread over the folds, the best first

    def __repr__(self) -> str:
        return f"AutoModel({self.best!r})"

    @property
    def encoder(self) -> Encoder:
        encoder: Encoder = self.best.encoder
        return encoder

    @property
    def task(self) -> str:
        return str(self.best.task)

    @property
    def settings(self) -> dict[str, Any]:
        """The winner's name and its settings."""
        return {**self.best.settings, "learner": "auto", "winner": self.winner}

    @property
    def classes(self) -> Array:
        """The labels in sort order."""
        return np.asarray(self.best.classes)

    @at_any_size
    def predict(self, data: Any) -> Array:
        """As the winner does."""
        return np.asarray(self.best.predict(data))

    @at_any_size
    def probabilities(self, data: Any) -> Array:
        """As the winner gives them."""
        return np.asarray(self.best.probabilities(data))

    def explain(self, data: Any) -> list[Explanation]:
        """As the winner does."""
        return list(self.best.explain(data))
