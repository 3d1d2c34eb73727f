"""Naive Bayes: multiply each class's prior by the likelihood of each column, as if columns were independent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nearkin.data import InMemory, spans
from nearkin.errors import InputError, one_of, rows_taken_from
from nearkin.features.answering import at_any_size
from nearkin.features.encoding import Encoder
from nearkin.features.items import Items, check_values
from nearkin.features.sparse import Array, Sparse
from nearkin.features.table_encoder import TableEncoder
from nearkin.features.targets import Labelled
from nearkin.features.vectors import softmax
from nearkin.features.whole import Training, Whole
from nearkin.learn.base import AnswerColumns, Learner
from nearkin.learn.bayes_columns import holds, keeping_gaps, with_new_levels
from nearkin.learn.bayes_counts import Bells, Moments, Rates, Tally, has_negatives
from nearkin.learn.class_scores import MOST_UNUSED, feature_names, most_telling, named, two_best
from nearkin.learn.explanation import Explanation
from nearkin.learn.posterior import as_probabilities

DISTRIBUTIONS = ("gaussian", "categorical", "multinomial", "complement")
TERM_SMOOTHING = {"multinomial": 0.05, "complement": 0.3}  # a text's weights are far smaller than counts


@dataclass(frozen=True)
class NaiveBayes(Learner):
    """The settings of a naive Bayes model.

    `priors` is a dict by label, or a list in the labels' sort order; by default, the classes' shares of the rows.
    `smoothing` is added to every count. `distribution` is that of an array's columns, or of a table's texts.

    >>> NaiveBayes().fit([[0], [1], [10], [11]], ["low", "low", "high", "high"]).predict([[2]]).tolist()
    ['low']
    """

    priors: Any = None
    smoothing: float | None = None
    distribution: str | None = None
    task: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.distribution is not None:
            one_of("distribution", self.distribution, DISTRIBUTIONS)
        if self.smoothing is not None and not (isinstance(self.smoothing, int | float) and 0 < self.smoothing < np.inf):
            raise InputError(f"smoothing is {self.smoothing!r}; give a number above 0.")
        if self.priors is not None:
            given = list(self.priors.values()) if isinstance(self.priors, Mapping) else self.priors
            if (shares := as_probabilities("priors", given)).ndim != 1 or not np.isclose(shares.sum(), 1):
                raise InputError(f"priors is {self.priors!r}; give one for each class, summing to 1.")
            own = dict(self.priors) if isinstance(self.priors, Mapping) else tuple(shares.tolist())
            object.__setattr__(self, "priors", own)

    def fit(self, data: Any, target: Any, weights: Any = None) -> "NaiveBayesModel":
        """Learn from rows. `target` and `weights` are each a column's name, or one value a row."""
        train = Training.of(data, target, self.task, weights, self.takes_objects)
        if (labels := train.labels) is None:
            raise InputError("Naive Bayes predicts classes, not numbers; use KNN or SVM, or set task='classify'.")
        with train.naming(), rows_taken_from(train.sample.kept):
            encoder, blocks = self._encoded(train.sample.rows, train.whole)
        held = [holds(column) for column in encoder.columns] if isinstance(encoder, TableEncoder) else ["vectors"]
        suits_complement = len(held) == 1 and len(labels) > 2
        names = [self._distribution(kind, block, suits_complement) for kind, block in zip(held, blocks, strict=True)]

        def summarised(own: Labelled, blocks: list[Items] | None = None) -> list[Any]:
            classes, pairs = (
                np.searchsorted(labels, own.answers),
                zip(names, blocks or _blocks(encoder, own.rows), strict=True),
            )
            return [_summary(name, block, classes, own.weights, len(labels)) for name, block in pairs]

        each = InMemory([summarised(train.sample, blocks)]) if train.rows is None else train.blocks(summarised)
        summaries = each.fold(list, lambda *both: [one.merge(other) for one, other in zip(*both, strict=True)])
        factors = tuple(
            Factor(name, self.smoothing or (TERM_SMOOTHING[name] if kind == "terms" else 1.0), summary)
            for kind, name, summary in zip(held, names, summaries, strict=True)
        )
        columns = AnswerColumns.of(target, weights)
        return NaiveBayesModel(encoder, factors, labels, train.totals, self._priors(labels), columns)

    def _encoded(self, rows: Any, whole: Whole | None) -> tuple[Encoder, list[Items]]:
        """Unscaled, because scaling drops a column that is constant so far, and changes no probability."""
        types = {None: "category"} | dict(self.types) if self.distribution == "categorical" else self.types
        encoder, items = replace(self, scale=bool(self.scale), types=types).encoder_for(rows, None, None, whole)
        if not isinstance(encoder, TableEncoder) or encoder.is_text:
            return encoder, [items]
        encoder = keeping_gaps(encoder)
        return encoder, encoder.blocks(rows)

    def _distribution(self, held: str, block: Items, suits_complement: bool) -> str:
        counted = self.distribution if self.distribution in TERM_SMOOTHING else None
        if held == "levels":
            return "categorical"
        if held == "terms":
            return counted or ("complement" if suits_complement else "multinomial")
        if held == "numbers":
            return "gaussian"
        return self.distribution or (
            "multinomial" if isinstance(block, Sparse) and not has_negatives(block) else "gaussian"
        )

    def _priors(self, labels: Array) -> tuple[tuple[Any, float], ...] | None:
        if self.priors is None:
            return None
        if isinstance(self.priors, dict):
            return tuple((np.asarray(label).item(), float(share)) for label, share in self.priors.items())
        if len(self.priors) != len(labels):
            raise InputError(f"There are {len(self.priors)} priors for {len(labels)} classes; give one for each.")
        return tuple(zip(labels.tolist(), self.priors, strict=True))


@dataclass(frozen=True, eq=False)
class Factor:
    """What is known of one column of a table, or of all the columns of an array."""

    distribution: str
    smoothing: float
    summary: Any  # `Moments` if Gaussian, else a `Tally`

    @cached_property
    def likelihood(self) -> Bells | Rates:
        if isinstance(self.summary, Moments):
            return self.summary.bells()
        tally: Tally = self.summary
        return tally.rates(self.smoothing, self.distribution == "complement")

    def with_rows(self, rows: Items, classes: Array, weights: Array, count: int) -> "Factor":
        more = _summary(self.distribution, rows, classes, weights, count)
        return replace(self, summary=self.summary.with_classes(count).merge(more))

    def log_likelihoods(self, rows: Items) -> Array:
        blocks = InMemory.split(rows, _block_rows(self.distribution, rows) // 8)
        return np.concatenate(blocks.map(self.likelihood.log_likelihoods).collect())


@dataclass(frozen=True, eq=False, repr=False)
class NaiveBayesModel:
    encoder: Encoder
    factors: tuple[Factor, ...]
    labels: Array  # by class number, so that a new class can be added at the end
    totals: Array  # each class's weight
    priors: tuple[tuple[Any, float], ...] | None  # by label, if they were given
    answer_columns: AnswerColumns

    def __post_init__(self) -> None:
        if self.priors is not None:
            if missing := [label for label in self.labels.tolist() if label not in dict(self.priors)]:
                raise InputError(f"The class {missing[0]!r} has no prior; give priors as a dict that names it.")
            if not np.isfinite(self._log_priors()).any():
                raise InputError("Every class in the rows has a prior of 0; give one of them more.")

    def __repr__(self) -> str:
        return f"NaiveBayesModel(distribution={self.settings['distribution']!r}, {len(self.labels)} classes)"

    @property
    def task(self) -> str:
        return "classify"

    @property
    def settings(self) -> dict[str, Any]:
        """What was given or chosen."""
        names = " + ".join(sorted({factor.distribution for factor in self.factors}))
        return {"learner": "bayes", "distribution": names, "task": self.task}

    @property
    def classes(self) -> Array:
        """The labels in sort order, which is the order of the columns of `probabilities`."""
        return np.sort(self.labels)

    @at_any_size
    def predict(self, data: Any) -> Array:
        """The likeliest label for each row."""
        return np.asarray(self.classes[self._scores(self._blocks(data)).argmax(axis=1)])

    @at_any_size
    def probabilities(self, data: Any) -> Array:
        """Each class's probability, one row for each row of the data."""
        return softmax(self._scores(self._blocks(data)))

    def explain(self, data: Any) -> list[Explanation]:
        """For each row, what the prior and each feature add to the log odds of its class against the runner-up."""
        blocks, order, priors = self._blocks(data), np.argsort(self.labels), self._log_priors()
        encoders = self.encoder.columns if isinstance(self.encoder, TableEncoder) else (self.encoder,)
        names = [feature_names(one) for one in encoders]
        scores, explanations = self._scores(blocks), []
        for row, (own, chances) in enumerate(zip(scores, softmax(scores), strict=True)):
            first, second = order[list(two_best(own))]
            shares = [("prior", float(priors[first] - priors[second]))]
            for factor, block, features in zip(self.factors, blocks, names, strict=True):
                shares += named(features, *factor.likelihood.lead(block[row : row + 1], first, second))
            explanations.append(Explanation(self.labels[first].item(), float(chances.max()), (), most_telling(shares)))
        return explanations

    def with_rows(self, data: Any, target: Any = None, weights: Any = None) -> "NaiveBayesModel":
        """A new model that has counted these rows too. They may bring new classes and new levels."""
        more, labels, classes = self.answer_columns.more(data, target, weights, self.encoder, self.labels)
        assert labels is not None
        with rows_taken_from(more.kept):
            encoder = self.encoder
            encoder = with_new_levels(encoder, more.rows) if isinstance(encoder, TableEncoder) else encoder
            blocks = _blocks(encoder, more.rows)
        factors = tuple(
            factor.with_rows(block, classes, more.weights, len(labels))
            for factor, block in zip(self.factors, blocks, strict=True)
        )
        totals = np.bincount(classes, more.weights, len(labels))
        totals[: len(self.totals)] += self.totals
        return replace(self, encoder=encoder, factors=factors, labels=labels, totals=totals)

    def _blocks(self, data: Any) -> list[Items]:
        return _blocks(self.encoder, self.answer_columns.dropped_from(data, self.encoder))

    def _scores(self, blocks: Sequence[Items]) -> Array:
        """Log probabilities, give or take a constant for each row, in the order of `classes`."""
        each = (factor.log_likelihoods(block) for factor, block in zip(self.factors, blocks, strict=True))
        return np.asarray(sum(each, self._log_priors())[:, np.argsort(self.labels)])

    def _log_priors(self) -> Array:
        if self.priors is not None:
            with np.errstate(divide="ignore"):
                return np.asarray(np.log(list(map(dict(self.priors).__getitem__, self.labels.tolist()))))
        if all(factor.distribution == "complement" for factor in self.factors):
            return np.zeros(len(self.labels))  # its scores are not likelihoods, and a prior would swamp them
        return np.asarray(np.log(self.totals / self.totals.sum()))


def _summary(distribution: str, rows: Items, classes: Array, weights: Array, count: int) -> Moments | Tally:
    kind: Any = Moments if distribution == "gaussian" else Tally
    blocks: InMemory[slice] = InMemory(spans(len(rows), _block_rows(distribution, rows)))
    summary: Moments | Tally = blocks.fold(lambda at: kind.of(rows[at], classes[at], weights[at], count), kind.merge)
    return summary


def _block_rows(distribution: str, rows: Items) -> int:
    """It does not depend on the number of threads, so no sum does."""
    if distribution != "gaussian" and isinstance(rows, Sparse):
        return 2**14
    if isinstance(rows, Sparse) and rows.width > MOST_UNUSED:
        raise InputError(f"{rows.width:,} sparse columns are too many for Gaussians; give counts, or use SVM.")
    return max(2**21 // rows.shape[1], 8)


def _blocks(encoder: Encoder, data: Any) -> list[Items]:
    if isinstance(encoder, TableEncoder):
        return encoder.blocks(data)
    items = encoder.encode(data)
    check_values(items)
    return [items]
