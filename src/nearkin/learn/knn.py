"""k nearest neighbours: answer as the most similar examples do."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from nearkin.data.collection import is_large
from nearkin.errors import InputError, one_of, rows_taken_from, whole_number
from nearkin.features.encoding import Encoder
from nearkin.features.items import Items
from nearkin.features.tables import is_table
from nearkin.features.targets import Labelled, labelled
from nearkin.features.whole import Training, Whole
from nearkin.learn import tuning
from nearkin.learn.base import AnswerColumns, Learner
from nearkin.learn.choosing import Problem, best_metric, tuned_out_of_fold, weighted_encoder
from nearkin.learn.examples import Members
from nearkin.learn.knn_model import UNKNOWN, KNNModel, totals_of
from nearkin.learn.strangers import stranger_distance
from nearkin.learn.votes import VOTES
from nearkin.search.index import Index
from nearkin.search.metrics import MetricChoice, definition_of, metric_choice, name_of
from nearkin.search.results import Array, Positions

FEWEST_TO_WEIGH = 50  # rows

log = logging.getLogger("nearkin")


@dataclass(frozen=True)
class KNN(Learner):
    """The settings of a k-NN model. `k`, `metric`, `votes` and `task` are chosen from the data if they are left out.

    With `unknown`, a rate such as 0.05, the model answers "unknown" for all but that share of the rows whose class
    it has never seen. The other keywords are `scale`, `columns`, `ignore`, `types`, `derive` and `vectoriser`.

    >>> model = KNN(k=3, votes="equal").fit([[0], [1], [2], [10]], ["low", "low", "high", "high"])
    >>> model.predict([[0.4], [9]]).tolist()
    ['low', 'high']
    """

    k: Any = None  # a number, or several to choose among
    metric: Any = None
    votes: str | None = None
    task: str | None = None
    unknown: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.k, Iterable) and not isinstance(self.k, str):
            object.__setattr__(
                self, "k", tuple(sorted({whole_number("k", k) for k in self.k})) or whole_number("k", self.k)
            )
        elif self.k is not None:
            object.__setattr__(self, "k", whole_number("k", self.k))
        if self.votes is not None:
            one_of("votes", self.votes, VOTES)
        if self.metric is not None:
            object.__setattr__(self, "metric", metric_choice(self.metric))
            self._kinds_of_votes(self.metric)

    @property
    def takes_objects(self) -> bool:
        return self.wants_objects(name_of(self.metric))

    def fit(self, data: Any, target: Any, weights: Any = None) -> KNNModel:
        """Learn from rows. `target` and `weights` are each a column's name, or one value a row."""
        if self.unknown and is_large(data):
            raise InputError(
                "How near a stranger comes is measured in memory only; leave unknown out, or pass a sample."
            )
        train = Training.of(
            data, target, self.task or ("classify" if self.unknown else None), weights, self.takes_objects
        )
        with train.naming():
            model, _, _ = self._fit(train.sample, uses_labels=True, whole=train.whole)
        if train.rows is None:
            model.examples.index.prepared()
        else:
            model = _referring(model, train)
        if model.tuning is not None:
            heaviest = sorted(model.column_weights, key=lambda pair: -pair[1])[:6]
            weighed = "; weights " + ", ".join(f"{name} {share:.0%}" for name, share in heaviest) if heaviest else ""
            log.info("Chose k %s, %s votes, the %s metric%s.", model.k, model.votes, model.metric, weighed)
        return replace(
            model,
            reach=None if self.unknown is None else self._reach(train.sample, self.unknown, model.metric),
            answer_columns=AnswerColumns.of(target, weights),
        )

    def leave_one_out(self, data: Any, target: Any) -> tuple[KNNModel, Array]:
        """Fit once, and predict each training row from all the others. The encoder is not shown the labels."""
        train = labelled(data, target, self.task, None, self.takes_objects)
        model, items, members = self._fit(train, uses_labels=False)
        model = replace(model, reach=self.unknown and self._reach(train, self.unknown, model.metric))
        return model, model.answers(items, members[np.argsort(members.rows)])

    def _kinds_of_votes(self, metric: MetricChoice) -> tuple[str, ...]:
        """An inner product can be negative, and only a distance that ends at 1 has a similarity."""
        name = name_of(metric)
        kinds = VOTES[: 1 if name == "inner_product" else 3 if name in ("cosine", "jaccard") else 2]
        if self.votes not in (None, *kinds):
            raise InputError(f"The {name} metric cannot weigh votes by {self.votes}; use {' or '.join(kinds)} votes.")
        return kinds if self.votes is None else (self.votes,)

    def _fit(self, train: Labelled, uses_labels: bool, whole: Whole | None = None) -> tuple[KNNModel, Items, Members]:
        classifies = train.task == "classify"
        labels, answers = np.unique(train.answers, return_inverse=True) if classifies else (None, train.answers)
        ks = tuning.KS if self.k is None else (self.k,) if isinstance(self.k, int) else self.k
        problem = Problem(answers, train.weights, 0 if labels is None else len(labels), ks, self._kinds_of_votes)
        with rows_taken_from(train.kept):
            encoder, items = self.encoder_for(
                train.rows, name_of(self.metric), answers if classifies and uses_labels else None, whole
            )
        metric = self.metric or encoder.usual_metric
        definition_of(metric).check(items, "rows")
        tuned, weights = None, dict[str, float]()
        # Weights that suit the known classes would hide the ways in which strangers differ.
        if self.metric is None and metric == "euclidean" and uses_labels and problem.classes != 1 and not self.unknown:
            if len(getattr(encoder, "groups", ())) < 2 or self.scale is False:
                metric = best_metric(problem, encoder, items)
            elif len(items) >= FEWEST_TO_WEIGH:
                encoder, items, tuned, weights = weighted_encoder(problem, encoder, train.rows, items)
        table = train.rows if is_table(train.rows) else None
        examples, members = problem.examples(metric, encoder, items, rows=train.kept, table=table)
        if tuned is None and len(items) > 1 and len(ks) * len(self._kinds_of_votes(metric)) > 1:
            if classifies and uses_labels and len(items) >= FEWEST_TO_WEIGH and _is_taught(encoder):
                tuned = tuned_out_of_fold(problem, metric, items, partial(self._encoded_without, train))
            else:
                tuned = problem.tuned(examples, items, problem.sample(members))
        k, votes = (ks[0], self._kinds_of_votes(metric)[0]) if tuned is None else tuned.best
        totals = totals_of(members, labels)
        return KNNModel(k, votes, examples, labels, totals, train.given, tuned, tuple(weights.items())), items, members

    def _encoded_without(self, train: Labelled, held_out: Positions) -> tuple[Encoder, Items]:
        rest = train.only(np.delete(np.arange(len(train.answers)), held_out))
        encoder, _ = self.encoder_for(rest.rows, name_of(self.metric), rest.answers)
        return encoder, encoder.encode(train.rows)

    def _reach(self, train: Labelled, rate: float, metric: MetricChoice) -> float:
        if train.task != "classify":
            raise InputError("Only a classifier can answer 'unknown'; leave unknown out.")

        if train.answers.dtype.kind == "U" and UNKNOWN in train.answers:
            raise InputError("A class is called 'unknown', and could not be told from a stranger; rename it.")

        def nearest(known: Positions, strangers: Positions) -> Array:
            index: Index = (
                replace(self, k=1, votes="equal", metric=metric)
                ._fit(train.only(known), uses_labels=True)[0]
                .examples.index
            )
            return np.minimum(
                index.nearest(index.encoded(train.rows[strangers]), 1).distances[:, 0], np.finfo(float).max
            )

        return stranger_distance(nearest, train.answers, rate)


def _referring(model: KNNModel, train: Training) -> KNNModel:
    """The settings that were chosen on a sample, for all the rows."""
    from nearkin.learn.referred import Referred
    from nearkin.search.scanned import check_foldable

    rows = train.rows.used_by(model.encoder, train.labelling.target, train.labelling.weights)
    examples = Referred(check_foldable(Index.empty(model.metric, model.encoder)), rows.watched(), train.labelling)
    return replace(model, examples=examples, labels=train.labels, totals=train.totals, rows_seen=len(train.rows))


def _is_taught(encoder: Encoder) -> bool:
    """Whether it has read the labels, as that of a lone column of text or of pictures does."""
    columns: Sequence[Any] = getattr(encoder, "columns", ())
    return encoder.is_text or (len(columns) == 1 and getattr(columns[0], "method", None) == "fisherfaces")
