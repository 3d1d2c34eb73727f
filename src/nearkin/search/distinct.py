"""The nearest rows with at most one from each group: search deeper until enough groups have been met."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nearkin.data import spans
from nearkin.errors import InputError
from nearkin.names import column_named
from nearkin.search.results import Array, Neighbours, Positions


def one_of_each(search: Callable[[Positions, int], Neighbours], groups: Array, shunned: Array, k: int) -> Neighbours:
    """`search` takes some queries' numbers and a k. `groups` is by position; each query has one that is `shunned`.

    A query that meets fewer than k groups has its last columns at infinity.
    """
    k = min(k, len(groups))
    found = Neighbours(np.zeros((len(shunned), k), np.int64), np.full((len(shunned), k), np.inf))
    todo, depth = np.arange(len(shunned)), 2 * k + 4
    while len(todo) and k:
        unfinished = []
        for numbers in (todo[span] for span in spans(len(todo), 2**22 // depth)):
            deep = search(numbers, depth)
            met = groups.take(deep.ids, mode="clip")
            keeps = _is_first(met) & (met != shunned[numbers, None]) & np.isfinite(deep.distances)
            ranks = np.cumsum(keeps, axis=1) - 1
            queries, places = np.nonzero(keeps & (ranks < k))
            slots = numbers[queries], ranks[queries, places]
            found.ids[slots], found.distances[slots] = deep.ids[queries, places], deep.distances[queries, places]
            unfinished.append(numbers[(keeps.sum(axis=1) < k) & (np.isfinite(deep.distances).sum(axis=1) == depth)])
        todo, depth = np.concatenate(unfinished), 4 * depth
    return found


def _is_first(groups: Array) -> Array:
    order = np.argsort(groups, axis=1, kind="stable")
    is_first = np.empty(groups.shape, bool)
    np.put_along_axis(is_first, order, np.diff(np.take_along_axis(groups, order, axis=1), prepend=-1) != 0, axis=1)
    return is_first


def groups_in(table: Any, column: str) -> Array:
    """A number from 0 for each value of a column. Each gap has one of its own."""
    if table is None:
        raise InputError("distinct names a column, and this index was not built from a table; leave it out.")
    from nearkin.features.cells import levels

    cells = table[column_named(table.columns, column)]
    is_words = str(cells.dtype) == "String" and "id" not in cells.name.lower()  # in an id, letter case counts
    ranks = (levels(cells).replace("", None) if is_words else cells).rank("dense").fill_null(0).to_numpy()
    return np.where(ranks > 0, ranks, len(ranks) + 1 + np.arange(len(ranks)))
