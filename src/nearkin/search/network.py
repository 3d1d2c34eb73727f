"""The distance along a directed network, such as streets with one-way stretches."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from nearkin.errors import CellError, InputError
from nearkin.features.tables import as_table, is_table
from nearkin.features.vectors import LONGEST, Matrix, as_matrix
from nearkin.names import column_named, find_column
from nearkin.search.ids import as_ids, finder
from nearkin.search.results import Array, Positions

_USUAL_NAMES = (
    ("source", "from", "u"),
    ("target", "to", "v"),
    ("length", "metres", "meters", "distance", "weight", "cost"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """A metric whose items are nodes: the length of the shortest path from the query to the row."""

    nodes: Array
    sources: Positions  # with `targets` and `lengths`: the shortest edge between each ordered pair of nodes
    targets: Positions
    lengths: Array
    name: ClassVar[str] = "network"
    keeps_bits: ClassVar[bool] = False

    def __repr__(self) -> str:
        return f"Network({len(self.nodes):,} nodes, {len(self.lengths):,} edges)"

    def __getstate__(self) -> dict[str, Array]:
        return {name: vars(self)[name] for name in ("nodes", "sources", "targets", "lengths")}

    def check(self, items: Array, what: str) -> None:
        self._numbers(items, what)

    def against(self, items: Array) -> tuple[Callable[[Array], Matrix], int]:
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import dijkstra

        graph = csr_array((self.lengths, (self.sources, self.targets)), (len(self.nodes),) * 2)
        ends = self._numbers(items, "rows")
        at_once = 2**20 // max(len(self.nodes), len(items))
        return lambda queries: dijkstra(graph, indices=self._numbers(queries, "queries"))[:, ends], at_once

    @cached_property
    def _find(self) -> Callable[[Array], Positions]:
        return finder(self.nodes)

    def _numbers(self, items: Array, what: str) -> Positions:
        is_numeral = self.nodes.dtype != object and all(isinstance(item, str) and item.isdecimal() for item in items)
        wanted = as_ids(list(map(int, items)) if is_numeral else items)
        numbers = self._find(wanted) if wanted.dtype == self.nodes.dtype else np.full(len(wanted), -1)
        if (numbers < 0).any():
            raise InputError(f"The {what} name the node {items[numbers.argmin()]!r}, which no edge of the network has.")
        return numbers


def network(
    edges: Any,
    source: str | None = None,
    target: str | None = None,
    length: str | None = None,
    *,
    two_way: bool = False,
) -> Network:
    """A metric from a table of edges, or a list of (source, target, length). Columns go by name, else in order.

    >>> from nearkin import build_index
    >>> streets = network([("a", "b", 1), ("b", "c", 1), ("c", "a", 5)])
    >>> build_index(["a", "c"], streets).search("b", k=2).distances.tolist()
    [[1.0, 6.0]]
    """
    table = as_table(edges if is_table(edges) else dict(zip("abc", map(list, zip(*edges, strict=False)), strict=False)))
    if table.width < 3 or table.is_empty():
        raise InputError("A network needs edges with a source, a target and a length; give at least one.")
    asked = zip((source, target, length), _USUAL_NAMES, strict=True)
    named = [
        column_named(table.columns, name)
        if name
        else next(filter(None, map(partial(find_column, table.columns), usual)), None)
        for name, usual in asked
    ]
    others = (name for name in table.columns if name not in named)
    names = [name or next(others) for name in named]
    lengths = as_matrix(table[names[2]].to_list(), what="lengths")[:, 0].astype(np.float64)
    if (wrong := ~((lengths >= 0) & (lengths <= LONGEST))).any():
        raise CellError(int(wrong.argmax()), f"of column {names[2]!r} is {lengths[wrong][0]}; give a length from 0 up.")
    nodes, numbers = np.unique(as_ids(table[names[0]].to_list() + table[names[1]].to_list()), return_inverse=True)
    ends = numbers.reshape(2, -1)
    if two_way:
        ends, lengths = np.hstack([ends, ends[::-1]]), np.tile(lengths, 2)
    by_length = np.argsort(lengths)
    shortest = by_length[np.unique((ends[0] * len(nodes) + ends[1])[by_length], return_index=True)[1]]
    return Network(nodes, ends[0, shortest], ends[1, shortest], lengths[shortest])
