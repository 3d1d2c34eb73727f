"""The rows of a k-NN model that are not in memory. Each block finds its own voters, and those merge."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

import numpy as np

from nearkin.data import Data, Pile
from nearkin.errors import InputError
from nearkin.features.items import Items
from nearkin.features.targets import Labelled
from nearkin.features.whole import Labelling, labelled_blocks
from nearkin.learn.examples import Examples
from nearkin.learn.votes import Voters
from nearkin.search.index import Index
from nearkin.search.results import Positions


@dataclass(frozen=True, eq=False)
class Referred:
    index: Index  # with no rows: the metric and the encoder
    source: Any  # a scan
    labelling: Labelling

    def voters(self, queries: Items, k: int, selves: None = None) -> Iterator[tuple[Positions, Voters]]:
        if len(queries):
            are_classes = self.labelling.labels is not None
            found = self._blocks().fold(partial(_voters, queries, k, are_classes), partial(_merged, k, are_classes))
            yield np.arange(len(queries)), found

    def met(self, asked: Data[tuple[Any, Items]], k: int) -> Data[tuple[Any, Voters]]:
        """For blocks of queries, each with something that is carried along."""
        are_classes = self.labelling.labels is not None
        return asked.met(
            self._blocks(),
            lambda own, examples: (own[0], _voters(own[1], k, are_classes, examples)),
            lambda one, other: (one[0], _merged(k, are_classes, one[1], other[1])),
        )

    def with_rows(self, *given: Any) -> NoReturn:
        raise InputError("This model only refers to its rows; add to those, and fit it again.")

    def _blocks(self) -> Data[Examples]:
        return labelled_blocks(self.source, self.labelling, partial(_examples, self.index, self.labelling))


def _examples(blank: Index, labelling: Labelling, own: Labelled) -> Examples:
    none = Examples(blank, Pile((np.empty((0, 3)),)))
    return none.with_rows(
        blank.encoded(own.rows, "rows"), labelling.numbers(own), own.weights, labelling.labels is not None
    )[0]


def _voters(queries: Items, k: int, are_classes: bool, examples: Examples) -> Voters:
    return Voters.joined(len(queries), list(examples.voters(queries, k)), k, are_classes)


def _merged(k: int, are_classes: bool, one: Voters, other: Voters) -> Voters:
    numbers = np.arange(one.query_count)
    return Voters.joined(one.query_count, [(numbers, one), (numbers, other)], k, are_classes)
