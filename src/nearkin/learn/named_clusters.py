"""Clusters with names, as a classifier."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from nearkin.errors import InputError, rows_taken_from
from nearkin.features.answering import at_any_size
from nearkin.features.encoding import Encoder, Vectorised
from nearkin.features.targets import labelled
from nearkin.learn.cluster_space import squares_between
from nearkin.search.results import Array

if TYPE_CHECKING:
    from nearkin.learn.kmeans_model import KMeansModel


@dataclass(frozen=True, eq=False, repr=False)
class NamedClusters:
    clusters: KMeansModel
    names: Array  # one for each cluster; several may share one

    def __repr__(self) -> str:
        return f"NamedClusters({self.names.tolist()!r})"

    @property
    def encoder(self) -> Encoder:
        return self.clusters.encoder

    @property
    def classes(self) -> Array:
        """The names in sort order, which is the order of the columns of `probabilities`."""
        return np.unique(self.names)

    @at_any_size
    def predict(self, data: Any) -> Array:
        """The name of each row's cluster."""
        return self.names[self.clusters.predict(data)]

    @at_any_size
    def probabilities(self, data: Any) -> Array:
        """Each name's greatest membership, scaled to a sum of 1. A name gains nothing by having many clusters."""
        memberships = self.clusters.memberships(data)
        shares = np.column_stack([memberships[:, self.names == name].max(axis=1) for name in self.classes])
        return shares / shares.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


def given_names(names: Any, count: int) -> Array:
    """From a name for each cluster, or a dict of some. The others are called "cluster 3" and the like."""
    if isinstance(names, Mapping):
        if strangers := [number for number in names if number not in range(count)]:
            raise InputError(f"There is no cluster {strangers[0]!r}; give numbers from 0 to {count - 1}.")
        names = [names.get(number, f"cluster {number}") for number in range(count)]
    if (array := np.array(names, object)).shape != (count,) or any(name is None for name in array):
        raise InputError(f"Give one name for each of the {count} clusters, or a dict such as {{0: 'sport'}}.")
    array = np.array(array.tolist())
    return array if array.dtype.kind in "biufU" else array.astype(str)


def voted_names(model: KMeansModel, data: Any, target: Any) -> Array:
    """The commonest label in each cluster. A tie, or a cluster with none, goes to the row nearest to the centre."""
    train = labelled(data, target, "classify", None, isinstance(model.encoder, Vectorised))
    with rows_taken_from(train.kept):
        items = model.space.items(train.rows)
    labels, answers = np.unique(train.answers, return_inverse=True)
    votes, squares = np.zeros((len(labels), len(model.centers))), squares_between(items, model.centers)
    np.add.at(votes, (answers, model.space.labels(items, model.centers)), 1)
    nearest = np.array([squares[answers == answer].min(axis=0) for answer in range(len(labels))])
    return labels[np.where(votes == votes.max(axis=0), nearest, np.inf).argmin(axis=0)]  # type: ignore[no-any-return]
