"""A fitted k-NN model."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from nearkin.data import Data, spans
from nearkin.errors import InputError, rows_taken_from
from nearkin.features.answering import Answered, Asking, asked, at_any_size
from nearkin.features.encoding import Encoder
from nearkin.features.items import Items
from nearkin.features.tables import is_table
from nearkin.learn.base import AnswerColumns
from nearkin.learn.class_scores import labels_or_refuse
from nearkin.learn.examples import COUNT, Examples, Members
from nearkin.learn.explanation import Explanation, Neighbour
from nearkin.learn.likeness import Likeness
from nearkin.learn.tuning import Tuning
from nearkin.learn.votes import Voters
from nearkin.search.metrics import MetricChoice
from nearkin.search.results import Array

UNKNOWN = "unknown"
VOTER_BYTES = 320  # while two blocks' voters are merged

Ballots = Iterator[tuple[Array, Voters, Array]]  # some queries' numbers, their voters, and each voter's share


@dataclass(frozen=True, eq=False, repr=False)
class KNNModel:
    k: int
    votes: str
    examples: Any  # `Examples`; or `Referred`, if the rows are not in memory
    labels: Array | None  # by class number, so that a new class can be added at the end; None for numbers
    totals: (
        Array  # for a query with no neighbour: each class's weight, or the weighted sum of the targets and the weight
    )
    rows_seen: int  # with those that had no target, so that rows are numbered as they were given
    tuning: Tuning | None = None  # how each setting did, if there was a choice
    column_weights: tuple[tuple[str, float], ...] = ()
    reach: float | None = None  # a query with no row this near is unknown
    answer_columns: AnswerColumns = field(default_factory=AnswerColumns)

    def __repr__(self) -> str:
        return f"KNNModel({', '.join(f'{name}={value!r}' for name, value in self.settings.items())})"

    @property
    def encoder(self) -> Encoder:
        return self.examples.index.encoder  # type: ignore[no-any-return]

    @property
    def metric(self) -> MetricChoice:
        return self.examples.index.metric  # type: ignore[no-any-return]

    @property
    def task(self) -> str:
        return "regress" if self.labels is None else "classify"

    @property
    def settings(self) -> dict[str, Any]:
        """What was given or chosen."""
        return {"k": self.k, "metric": self.metric, "votes": self.votes, "task": self.task}

    @property
    def weights(self) -> dict[str, float]:
        """Each column's share of what makes rows near, if that was learned."""
        return dict(self.column_weights)

    @property
    def classes(self) -> Array:
        """The labels in sort order, which is the order of the columns of `probabilities`."""
        return np.sort(labels_or_refuse(self.labels))

    @at_any_size
    def predict(self, data: Any) -> Array:
        """A label or a number for each row."""
        return self.answers(self._encoded(data))

    @at_any_size
    def probabilities(self, data: Any) -> Array:
        """Each class's share of the vote, one row for each row of the data."""
        return self.predict_with_probabilities(data)[1]

    def predict_with_probabilities(self, data: Any) -> tuple[Array, Array]:
        """Both, from one search."""
        return self._with_probabilities(self._encoded(data))

    def _with_probabilities(self, items: Items) -> tuple[Array, Array]:
        return self._with_shares(len(items), self._ballots(items, None))

    def _with_shares(self, count: int, ballots: Ballots) -> tuple[Array, Array]:
        order = np.argsort(labels_or_refuse(self.labels))
        shares = np.empty((count, len(order)))
        answers = self._decided(count, ballots, shares)
        shares[~shares.any(axis=1)] = self.totals
        return answers, shares[:, order] / shares.sum(axis=1, keepdims=True)  # so that a unanimous vote is exactly 1

    def explain(self, data: Any) -> list[Explanation]:
        """For each row: the prediction, the training rows that voted, and what makes each of them near."""
        if self.refers_to_rows:
            raise InputError("This model only refers to its rows; to see the neighbours, search an index of them.")
        items, index = self._encoded(data), self.examples.index
        predictions, chances = (self.answers(items), None) if self.labels is None else self._with_probabilities(items)
        typical = index.at(np.arange(min(len(index), 100)))[1]
        likeness, neighbours = Likeness(self.encoder, typical), [list[Neighbour]() for _ in predictions]
        for numbers, voters, shares in self._ballots(items, None):
            if not len(voting := np.flatnonzero(shares > 0)):
                continue
            rows, theirs, cells = index.at(voters.examples[voting])
            copies = self.examples.facts.take(voters.examples[voting])[:, COUNT]
            answers = voters.answers[voting] if self.labels is None else self.labels[voters.answers[voting].astype(int)]
            for place, voter in enumerate(voting):
                query = numbers[voters.queries[voter]]
                alike = likeness.between(items[query : query + 1], theirs[place : place + 1])
                facts = int(rows[place]), int(copies[place]), answers[place].item(), float(voters.distances[voter])
                neighbours[query].append(Neighbour(*facts, float(shares[voter]), cells[place], alike))
        best = [None] * len(predictions) if chances is None else chances.max(axis=1).tolist()
        return [
            Explanation(prediction, None if self.reach is not None and prediction == UNKNOWN else chance, tuple(near))
            for prediction, chance, near in zip(predictions.tolist(), best, neighbours, strict=True)
        ]

    def with_rows(self, data: Any, target: Any = None, weights: Any = None) -> "KNNModel":
        """A new model that knows these rows too, with the same encoder, k and votes.

        The target and weights are read from the columns that `fit` read, unless they are given.
        """
        more, labels, answers = self.answer_columns.more(data, target, weights, self.encoder, self.labels)
        with rows_taken_from(more.kept):
            items = self.examples.index.encoded(more.rows, "rows")
        table = more.rows if is_table(more.rows) else None
        examples, members = self.examples.with_rows(
            items, answers, more.weights, labels is not None, more.kept + self.rows_seen, table
        )
        totals = totals_of(members, labels)
        totals[: len(self.totals)] += self.totals
        return replace(self, examples=examples, labels=labels, totals=totals, rows_seen=self.rows_seen + more.given)

    def answers(self, items: Items, selves: Members | None = None) -> Array:
        """`predict`, for rows that are already encoded."""
        return self._decided(len(items), self._ballots(items, selves))

    @property
    def refers_to_rows(self) -> bool:
        return not isinstance(self.examples, Examples)

    def joined(self, rows: Any, asking: Asking, with_shares: bool) -> Data[Answered]:
        """Answers for blocks of queries, when neither they nor the model's rows are in memory."""
        own = replace(self, examples=Examples.none(self.metric, self.encoder))  # the reference cannot travel

        def answered(found: tuple[Any, Voters]) -> Answered:
            carried, voters = found
            count = voters.query_count
            parts = ((np.arange(span.start, span.stop), voters.of_queries(span)) for span in own._spans(count))
            ballots = ((numbers, part, part.shares(own.k, own.votes)) for numbers, part in parts)
            return Answered(
                carried, *(own._with_shares(count, ballots) if with_shares else (own._decided(count, ballots), None))
            )

        row_bytes = VOTER_BYTES * self.k + (32 * len(self.totals) if with_shares else 0)
        encoded = partial(asked, asking, own._encoded)
        blocks = rows.blocks(encoded) if rows.is_in_memory else rows.at_hand(encoded, row_bytes)
        return self.examples.met(blocks, self.k).map(answered)  # type: ignore[no-any-return]

    def _decided(self, count: int, ballots: Ballots, by_class: Array | None = None) -> Array:
        """Given `by_class`, it puts the classes' shares there."""
        order = None if self.labels is None else np.argsort(self.labels)
        answers, nearest = np.empty(count), np.empty(count)
        for numbers, voters, shares in ballots:
            nearest[numbers] = voters.nearest()
            if by_class is not None:
                by_class[numbers] = voters.by_class(shares, by_class.shape[1])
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

    def _ballots(self, items: Items, selves: Members | None) -> Ballots:
        for span in self._spans(len(items)):
            for numbers, voters in self.examples.voters(items[span], self.k, selves and selves[span]):
                yield numbers + span.start, voters, voters.shares(self.k, self.votes)

    def _spans(self, queries: int) -> list[slice]:
        """They bound the table of queries by classes."""
        return spans(queries, 2**23 // (1 if self.labels is None else len(self.labels)))

    def _encoded(self, data: Any) -> Items:
        return self.examples.index.encoded(self.answer_columns.dropped_from(data, self.encoder), "rows")  # type: ignore[no-any-return]


def totals_of(members: Members, labels: Array | None) -> Array:
    if labels is None:
        return np.array([(members.answers * members.weights).sum(), members.weights.sum()])
    return np.bincount(members.answers, members.weights, len(labels))
