"""k nearest neighbours: answer as the most similar examples do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from nearkin.data import spans
from nearkin.errors import InputError, one_of, rows_taken_from, whole_number
from nearkin.features.encoding import Encoder, fit_encoder, names
from nearkin.features.tables import as_table, is_table, is_unnamed
from nearkin.features.targets import TASKS, Labelled, labelled, respelled
from nearkin.features.vectors import Matrix, check_finite
from nearkin.learn import tuning
from nearkin.learn.examples import Examples, Members
from nearkin.learn.votes import VOTES, Voters
from nearkin.search.metrics import metric_named
from nearkin.search.results import Array


@dataclass(frozen=True)
class KNN:
    """The settings of a k-NN model. `k`, `votes` and `task` are chosen from the data if they are left out.

    >>> model = KNN(k=3, votes="equal").fit([[0], [1], [2], [10]], ["low", "low", "high", "high"])
    >>> model.predict([[0.4], [9]]).tolist()
    ['low', 'high']
    """

    k: int | None = None
    metric: str | None = None
    votes: str | None = None
    task: str | None = None
    scale: bool | None = None
    columns: Sequence[str] | None = None
    ignore: Sequence[str] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", names(self.columns) or None)
        object.__setattr__(self, "ignore", names(self.ignore))
        if self.k is not None:
            object.__setattr__(self, "k", whole_number("k", self.k))
        if self.metric is not None:
            metric_named(self.metric)
        if self.task is not None:
            one_of("task", self.task, TASKS)
        if self.votes is not None and one_of("votes", self.votes, VOTES) not in self._allowed_votes():
            raise InputError("An inner product can be negative, so it cannot weigh votes; use equal votes.")

    def fit(self, data: Any, target: Any, weights: Any = None) -> "KNNModel":
        """Learn from rows. `target` and `weights` are each a column's name, or one value a row."""
        model, _, _ = self._fit(labelled(data, target, self.task, weights))
        model.examples.index.prepared()
        return replace(
            model,
            target=target if isinstance(target, str) else None,
            weights=weights if isinstance(weights, str) else None,
        )

    def leave_one_out(self, data: Any, target: Any) -> tuple["KNNModel", Array]:
        """Fit once, and predict each training row from all the others."""
        model, vectors, members = self._fit(labelled(data, target, self.task))
        return model, model.answers(vectors, members[np.argsort(members.rows)])

    def predict(self, data: Any) -> NoReturn:
        raise InputError(
            "KNN holds settings only; use the model that fit returns: nk.KNN().fit(rows, target).predict(rows)."
        )

    probabilities = predict

    def _allowed_votes(self) -> tuple[str, ...]:
        return ("equal",) if self.metric == "inner_product" else VOTES

    def _fit(self, train: Labelled) -> tuple["KNNModel", Matrix, Members]:
        with rows_taken_from(train.kept):
            encoder = fit_encoder(train.rows, self.scale, self.columns, self.ignore)
            vectors = encoder.encode(train.rows)
        classifies = train.task == "classify"
        labels, answers = np.unique(train.answers, return_inverse=True) if classifies else (None, train.answers)
        nothing = Examples.none(self.metric or "euclidean", vectors.shape[1])
        examples, members = nothing.with_rows(vectors, answers, train.weights, classifies)
        ks = tuning.KS if self.k is None else (self.k,)
        kinds = self._allowed_votes() if self.votes is None else (self.votes,)
        k, votes = tuning.choose(examples, vectors, members, 0 if labels is None else len(labels), ks, kinds)
        return KNNModel(k, votes, encoder, examples, labels), vectors, members


@dataclass(frozen=True, eq=False, repr=False)
class KNNModel:
    k: int
    votes: str
    encoder: Encoder
    examples: Examples
    labels: Array | None  # by class number, so that a new class can be added at the end; None for numbers
    target: str | None = None  # the columns that `with_rows` reads, if fit was given names
    weights: str | None = None

    def __repr__(self) -> str:
        return f"KNNModel({', '.join(f'{name}={value!r}' for name, value in self.settings.items())})"

    @property
    def metric(self) -> str:
        return self.examples.index.metric

    @property
    def task(self) -> str:
        return "regress" if self.labels is None else "classify"

    @property
    def settings(self) -> dict[str, Any]:
        """What was given or chosen. `KNN(**model.settings)` fits the same way."""
        return {"k": self.k, "metric": self.metric, "votes": self.votes, "task": self.task}

    @property
    def classes(self) -> Array:
        """The labels in sort order, which is the order of the columns of `probabilities`."""
        return np.sort(self._labels())

    def predict(self, data: Any) -> Array:
        """A label or a number for each row."""
        return self.answers(self._encoded(data))

    def probabilities(self, data: Any) -> Array:
        """Each class's share of the vote, one row for each row of the data."""
        order, vectors = np.argsort(self._labels()), self._encoded(data)
        out = np.empty((len(vectors), len(order)))
        for numbers, voters, shares in self._ballots(vectors, None):
            out[numbers] = voters.by_class(shares, len(order))[:, order]
        out /= out.sum(axis=1, keepdims=True)  # so that a unanimous vote is exactly 1
        return out

    def with_rows(self, data: Any, target: Any = None, weights: Any = None) -> "KNNModel":
        """A new model that knows these rows too, with the same encoder, k and votes.

        The target and weights are read from the columns that `fit` read, unless they are given.
        """
        if target is None and self.target is None:
            raise InputError("The new rows need a target; pass it: model.with_rows(rows, target).")
        target, weights = (
            self.target if target is None else target,
            self.weights if weights is None else weights,
        )
        more = labelled(data, target, self.task, weights)
        labels, answers = self.labels, more.answers
        if labels is not None:
            labels, answers = _numbered(labels, respelled(answers, labels) if isinstance(target, str) else answers)
        with rows_taken_from(more.kept):
            vectors = self.encoder.encode(more.rows)
        examples, _ = self.examples.with_rows(vectors, answers, more.weights, labels is not None)
        return replace(self, examples=examples, labels=labels)

    def answers(self, vectors: Matrix, selves: Members | None = None) -> Array:
        """`predict`, for rows that are already encoded."""
        if self.labels is None:
            means = np.empty(len(vectors))
            for numbers, voters, shares in self._ballots(vectors, selves):
                means[numbers] = voters.mean(shares)
            return means
        order, winners = np.argsort(self.labels), np.empty(len(vectors), np.int64)
        for numbers, voters, shares in self._ballots(vectors, selves):
            winners[numbers] = voters.leaders(shares, len(order))[:, order].argmax(axis=1)
        return self.labels[order[winners]]

    def _ballots(self, vectors: Matrix, selves: Members | None) -> Iterator[tuple[Array, Voters, Array]]:
        classes = 1 if self.labels is None else len(self.labels)
        for span in spans(len(vectors), 2**23 // classes):  # bounds the table of queries by classes
            for numbers, voters in self.examples.voters(vectors[span], self.k, selves and selves[span]):
                yield numbers + span.start, voters, voters.shares(self.k, self.votes)

    def _encoded(self, data: Any) -> Matrix:
        if is_table(data) and is_unnamed((data := as_table(data)).columns):
            answers = [name for name in (self.target, self.weights) if name in data.columns]
            data = data.drop(answers) if data.width == len(self.encoder.inputs) + len(answers) else data
        vectors = self.encoder.encode(data)
        check_finite(vectors)
        return vectors

    def _labels(self) -> Array:
        if self.labels is None:
            raise InputError("This model predicts numbers, not classes; fit with task='classify' for those.")
        return self.labels


def _numbered(known: Array, given: Array) -> tuple[Array, Array]:
    """The known labels followed by any new ones, and the class number of each given label."""
    if (known.dtype.kind == "U") != (given.dtype.kind == "U"):
        raise InputError(
            f"The model's labels are like {known[0].item()!r}, not {given[0].item()!r}; give the same kind."
        )
    labels = np.concatenate([known, np.setdiff1d(given, known)]) if not np.isin(given, known).all() else known
    order = np.argsort(labels)
    return labels, order[np.searchsorted(labels, given, sorter=order)]
