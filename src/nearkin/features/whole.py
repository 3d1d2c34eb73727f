"""All the rows that a model is fitted to, when its choices are made on a sample of them."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from nearkin.data import Data
from nearkin.data.collection import Collection, Part, is_large
from nearkin.errors import InputError, rows_taken_from
from nearkin.features.rows import as_collection
from nearkin.features.targets import Array, Labelled, answered, guess_task, labelled, respelled, usual_spellings

Result = TypeVar("Result")

MOST_LABELS = 100_000


@dataclass(frozen=True)
class Whole:
    """For an encoder. `blocks` maps a function of some rows and their class numbers, if they have any."""

    count: int
    blocks: Callable[[Callable[[Any, Array | None], Any]], Data[Any]]

    @staticmethod
    def of(rows: Collection) -> "Whole | None":
        if not rows.is_sampled:
            return None
        return Whole(len(rows), lambda function: rows.blocks(lambda part: function(part.rows, None)))


def column_for(rows: Collection, source: Any, what: str) -> Any:
    """A column's name; or, where rows have an order, one value for each."""
    if source is None or isinstance(source, str) or rows.is_in_memory:
        return source
    if not rows.is_ordered:
        raise InputError(f"Rows on Spark have no order to match an array by; give the {what} as a column's name.")
    if (values := np.asarray(source)).shape != (len(rows),):
        raise InputError(f"The {what} has shape {values.shape}; give one value for each of the {len(rows):,} rows.")
    return values


def cells_for(part: Part, source: Any) -> Any:
    return source if source is None or isinstance(source, str) else source[part.places]


@dataclass(frozen=True, eq=False)
class Labelling:
    """How each block's answers are read, so that all agree."""

    target: Any
    weights: Any
    task: str
    labels: Array | None = None  # in sort order

    def __call__(self, part: Part) -> Labelled:
        own = answered(part.rows, cells_for(part, self.target), self.task, cells_for(part, self.weights))
        if self.labels is None or not isinstance(self.target, str) or not len(own.answers):
            return own
        return replace(own, answers=respelled(own.answers, self.labels))

    def numbers(self, own: Labelled) -> Array:
        """Each row's class number, or its target."""
        return own.answers if self.labels is None else np.searchsorted(self.labels, own.answers)


@dataclass(frozen=True, eq=False)
class Training:
    """Labelled rows of any size. If they are in memory, the sample is all of them."""

    sample: Labelled
    rows: Any = None  # a scan, if they are not
    labelling: Any = None
    sums: Any = None

    @staticmethod
    def of(data: Any, target: Any, task: str | None, weights: Any = None, are_objects: bool = False) -> "Training":
        if not is_large(data):
            return Training(labelled(data, target, task, weights, are_objects))
        rows = as_collection(data)
        target, weights, some = column_for(rows, target, "target"), column_for(rows, weights, "weights"), rows.sample
        with rows.naming(some):
            guess = answered(some.rows, cells_for(some, target), task, cells_for(some, weights)).task
        labelling, totals = _surveyed(rows, Labelling(target, weights, guess), may_regress=task is None)
        with rows.naming(some):
            if not len((sample := labelling(some)).answers):
                raise InputError(f"None of {len(some):,} sampled rows has a target; give only the rows that have one.")
        return Training(sample, rows, labelling, totals)

    @cached_property
    def labels(self) -> Array | None:
        """In sort order; None for numbers."""
        if self.rows is not None:
            return self.labelling.labels  # type: ignore[no-any-return]
        return np.unique(self.sample.answers) if self.sample.task == "classify" else None

    @property
    def totals(self) -> Array:
        """Each class's weight; or the weighted sum of the targets, and the weight."""
        if self.rows is not None:
            return self.sums  # type: ignore[no-any-return]
        answers, weights = self.sample.answers, self.sample.weights
        if self.labels is None:
            return np.array([(answers * weights).sum(), weights.sum()])
        return np.bincount(np.searchsorted(self.labels, answers), weights)

    @property
    def whole(self) -> Whole | None:
        if self.rows is None or not self.rows.is_sampled:
            return None
        labels, numbers = self.labelling.labels, self.labelling.numbers
        return Whole(
            len(self.rows),
            lambda function: self.blocks(lambda own: function(own.rows, None if labels is None else numbers(own))),
        )

    def blocks(self, function: Callable[[Labelled], Result]) -> Data[Result]:
        return labelled_blocks(self.rows, self.labelling, function)

    def naming(self) -> AbstractContextManager[None]:
        """For work on the sample."""
        return nullcontext() if self.rows is None else self.rows.naming(self.rows.sample)


def labelled_blocks(rows: Collection, labelling: Labelling, function: Callable[[Labelled], Result]) -> Data[Result]:
    """Blocks in which no row has a target are passed over."""
    return rows.blocks(partial(_applied, labelling, function)).where(len).map(lambda results: results[0])


def _applied(labelling: Labelling, function: Callable[[Labelled], Result], part: Part) -> list[Result]:
    own = labelling(part)
    with rows_taken_from(own.kept):
        return [function(own)] if len(own.answers) else []


def _surveyed(rows: Collection, labelling: Labelling, may_regress: bool) -> tuple[Labelling, Array]:
    """One pass finds every label. A regression's rows are all tallied under one."""

    def tallied(part: Part) -> dict[Any, Array]:
        own = labelling(part)
        if labelling.task == "regress":
            return {0: np.array([len(own.answers), own.weights.sum(), (own.answers * own.weights).sum()])}
        labels, numbers, counts = np.unique(own.answers, return_inverse=True, return_counts=True)
        return dict(zip(labels.tolist(), np.column_stack([counts, np.bincount(numbers, own.weights)]), strict=True))

    def merged(one: dict[Any, Array], other: dict[Any, Array]) -> dict[Any, Array]:
        if len(both := one | {label: sums + one.get(label, 0) for label, sums in other.items()}) > MOST_LABELS:
            raise InputError(f"The target has over {MOST_LABELS:,} labels; is it the right column?")
        return both

    tallies = rows.blocks(tallied).fold(dict, merged)
    if not (count := int(sum(sums[0] for sums in tallies.values()))):
        raise InputError("No row has a target and a weight above 0; give at least one to learn from.")
    if count < len(rows):
        left_out = f"{len(rows) - count:,}", f"{len(rows):,}"
        logging.getLogger("nearkin").info("Left out %s of %s rows, which have no target or no weight.", *left_out)
    if labelling.task == "regress":
        return labelling, tallies[0][[2, 1]]
    spellings = np.array(sorted(tallies))
    counts, weights = np.array([tallies[one] for one in spellings.tolist()]).T
    if may_regress and guess_task(spellings, counts) == "regress":  # the sample had only the few common values
        return replace(labelling, task="regress"), np.array([spellings @ weights, weights.sum()])
    is_typed = isinstance(labelling.target, str) and spellings.dtype.kind == "U"
    labels, numbers = np.unique(usual_spellings(spellings, counts) if is_typed else spellings, return_inverse=True)
    return replace(labelling, labels=labels), np.bincount(numbers, weights)
