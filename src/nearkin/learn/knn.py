"""k nearest neighbours: answer as the most similar examples do."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nearkin.data import spans
from nearkin.errors import InputError, one_of, rows_taken_from, whole_number
from nearkin.features.encoding import Encoder
from nearkin.features.items import Items
from nearkin.features.targets import TASKS, Labelled, labelled
from nearkin.learn import tuning
from nearkin.learn.base import AnswerColumns, Learner
from nearkin.learn.examples import Examples, Members
from nearkin.learn.strangers import stranger_distance
from nearkin.learn.votes import VOTES, Voters
from nearkin.search.metrics import MetricChoice, definition_of, metric_choice, name_of
from nearkin.search.results import Array, Positions

UNKNOWN = "unknown"


@dataclass(frozen=True)
class KNN(Learner):
    """The settings of a k-NN model. `k`, `metric`, `votes` and `task` are chosen from the data if they are left out.

    With `unknown`, a rate such as 0.05, the model answers "unknown" for all but that share of the rows whose class
    it has never seen. The other keywords are `scale`, `columns`, `ignore`, `types`, `derive` and `vectoriser`.

    >>> model = KNN(k=3, votes="equal").fit([[0], [1], [2], [10]], ["low", "low", "high", "high"])
    >>> model.predict([[0.4], [9]]).tolist()
    ['low', 'high']
    """

    k: int | None = None
    metric: Any = None
    votes: str | None = None
    task: str | None = None
    unknown: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.k is not None:
            object.__setattr__(self, "k", whole_number("k", self.k))
        if self.task is not None:
            one_of("task", self.task, TASKS)
        if self.votes is not None:
            one_of("votes", self.votes, VOTES)
        if self.metric is not None:
            object.__setattr__(self, "metric", metric_choice(self.metric))
            self._kinds_of_votes(self.metric)

    @property
    def takes_objects(self) -> bool:
        return self.wants_objects(name_of(self.metric))

    def fit(self, data: Any, target: Any, weights: Any = None) -> "KNNModel":
        """Learn from rows. `target` and `weights` are each a column's name, or one value a row."""
        train = labelled(data, target, self.task or ("classify" if self.unknown else None), weights, self.takes_objects)
        model, _, _ = self._fit(train, uses_labels=True)
        model.examples.index.prepared()
        return replace(
            model,
            reach=None if self.unknown is None else self._reach(train, self.unknown),
            answer_columns=AnswerColumns.of(target, weights),
        )

    def leave_one_out(self, data: Any, target: Any) -> tuple["KNNModel", Array]:
        """Fit once, and predict each training row from all the others. The encoder is not shown the labels."""
        model, items, members = self._fit(
            labelled(data, target, self.task, None, self.takes_objects), uses_labels=False
        )
        return model, model.answers(items, members[np.argsort(members.rows)])

    def _kinds_of_votes(self, metric: MetricChoice) -> tuple[str, ...]:
        """An inner product can be negative, and only a distance that ends at 1 has a similarity."""
        name = name_of(metric)
        kinds = VOTES[: 1 if name == "inner_product" else 3 if name in ("cosine", "jaccard") else 2]
        if self.votes not in (None, *kinds):
            raise InputError(f"The {name} metric cannot weigh votes by {self.votes}; use {' or '.join(kinds)} votes.")
        return kinds if self.votes is None else (self.votes,)

    def _fit(self, train: Labelled, uses_labels: bool) -> tuple["KNNModel", Items, Members]:
        classifies = train.task == "classify"
        labels, answers = np.unique(train.answers, return_inverse=True) if classifies else (None, train.answers)
        with rows_taken_from(train.kept):
            encoder, items = self.encoder_for(
                train.rows, name_of(self.metric), answers if classifies and uses_labels else None
            )
        nothing = Examples.none(self.metric, encoder)
        definition_of(nothing.index.metric).check(items, "rows")
        examples, members = nothing.with_rows(items, answers, train.weights, classifies)
        ks, kinds = tuning.KS if self.k is None else (self.k,), self._kinds_of_votes(examples.index.metric)
        k, votes = tuning.choose(examples, items, members, 0 if labels is None else len(labels), ks, kinds)
        return KNNModel(k, votes, examples, labels, _totals(members, labels)), items, members

    def _reach(self, train: Labelled, rate: float) -> float:
        if train.task != "classify":
            raise InputError("Only a classifier can answer 'unknown'; leave unknown out.")

        def nearest(known: Positions, strangers: Positions) -> Array:
            index = replace(self, k=1, votes="equal")._fit(train.only(known), uses_labels=True)[0].examples.index
            return np.minimum(
                index.nearest(index.encoded(train.rows[strangers]), 1).distances[:, 0], np.finfo(float).max
            )

        return stranger_distance(nearest, train.answers, rate)


@dataclass(frozen=True, eq=False, repr=False)
class KNNModel:
    k: int
    votes: str
    examples: Examples
    labels: Array | None  # by class number, so that a new class can be added at the end; None for numbers
    totals: (
        Array  # for a query with no neighbour: each class's weight, or the weighted sum of the targets and the weight
    )
    reach: float | None = None  # a query with no row this near is unknown
    answer_columns: AnswerColumns = field(default_factory=AnswerColumns)

    def __repr__(self) -> str:
        return f"KNNModel({', '.join(f'{name}={value!r}' for name, value in self.settings.items())})"

    @property
    def encoder(self) -> Encoder:
        return self.examples.index.encoder

    @property
    def metric(self) -> MetricChoice:
        return self.examples.index.metric

    @property
    def task(self) -> str:
        return "regress" if self.labels is None else "classify"

    @property
    def settings(self) -> dict[str, Any]:
        """What was given or chosen."""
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
        order, items = np.argsort(self._labels()), self._encoded(data)
        out = np.empty((len(items), len(order)))
        for numbers, voters, shares in self._ballots(items, None):
            out[numbers] = voters.by_class(shares, len(order))[:, order]
        out[~out.any(axis=1)] = self.totals[order]
        out /= out.sum(axis=1, keepdims=True)  # so that a unanimous vote is exactly 1
        return out

    def with_rows(self, data: Any, target: Any = None, weights: Any = None) -> "KNNModel":
        """A new model that knows these rows too, with the same encoder, k and votes.

        The target and weights are read from the columns that `fit` read, unless they are given.
        """
        more, labels, answers = self.answer_columns.more(data, target, weights, self.encoder, self.labels)
        with rows_taken_from(more.kept):
            items = self.examples.index.encoded(more.rows, "rows")
        examples, members = self.examples.with_rows(items, answers, more.weights, labels is not None)
        totals = _totals(members, labels)
        totals[: len(self.totals)] += self.totals
        return replace(self, examples=examples, labels=labels, totals=totals)

    def answers(self, items: Items, selves: Members | None = None) -> Array:
        """`predict`, for rows that are already encoded."""
        order = None if self.labels is None else np.argsort(self.labels)
        answers, nearest = np.empty(len(items)), np.empty(len(items))
        for numbers, voters, shares in self._ballots(items, selves):
            nearest[numbers] = voters.nearest()
            answers[numbers] = (
                voters.mean(shares) if order is None else voters.leaders(shares, len(order))[:, order].argmax(axis=1)
            )
        answers[np.isinf(nearest)] = self.totals[0] / self.totals[1] if order is None else self.totals[order].argmax()
        if self.labels is None or order is None:
            return answers
        labels = self.labels[order[answers.astype(np.int64)]]
        if self.reach is None:
            return labels
        return np.where(nearest <= self.reach, labels if labels.dtype.kind == "U" else labels.astype(object), UNKNOWN)

    def _ballots(self, items: Items, selves: Members | None) -> Iterator[tuple[Array, Voters, Array]]:
        classes = 1 if self.labels is None else len(self.labels)
        for span in spans(len(items), 2**23 // classes):  # bounds the table of queries by classes
            for numbers, voters in self.examples.voters(items[span], self.k, selves and selves[span]):
                yield numbers + span.start, voters, voters.shares(self.k, self.votes)

    def _encoded(self, data: Any) -> Items:
        return self.examples.index.encoded(self.answer_columns.dropped_from(data, self.encoder), "rows")

    def _labels(self) -> Array:
        if self.labels is None:
            raise InputError("This model predicts numbers, not classes; fit with task='classify' for those.")
        return self.labels


def _totals(members: Members, labels: Array | None) -> Array:
    if labels is None:
        return np.array([(members.answers * members.weights).sum(), members.weights.sum()])
    return np.bincount(members.answers, members.weights, len(labels))
