"""What a table's encoder must know of each column, as folds over rows of which only a sample is in memory."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from nearkin.features.cells import distinct_levels, ranks_or_numbers
from nearkin.features.columns import Cloud, PlaceColumn, Spread
from nearkin.features.derived import Recipe, with_derived
from nearkin.features.sparse import Array
from nearkin.features.table_encoder import framed
from nearkin.features.whole import Whole

MIDDLE = 8  # how far from the sample's median the bins reach, in its standard errors

Summarisers = dict[str, Callable[[pl.DataFrame, Array | None], Any]]


@dataclass(frozen=True, eq=False)
class Bins:
    """A first pass over numbers, which finds the bin that their median is in."""

    counts: Array  # of the values up to each edge and above the one before; then of those above all
    least: float
    most: float
    gaps: int

    @staticmethod
    def of(cells: Array, edges: Array) -> "Bins":
        gaps = np.isnan(cells)
        values = cells[~gaps] if gaps.any() else cells
        is_above = values > edges[0]
        middle = values[is_above & (values <= edges[-1])]
        counts = np.bincount(np.searchsorted(edges, middle), minlength=len(edges) + 1)
        counts[0], counts[-1] = len(values) - np.count_nonzero(is_above), np.count_nonzero(is_above) - len(middle)
        return Bins(counts, values.min(initial=np.inf), values.max(initial=-np.inf), len(cells) - len(values))

    def merge(self, other: "Bins") -> "Bins":
        ends = min(self.least, other.least), max(self.most, other.most)
        return Bins(self.counts + other.counts, *ends, self.gaps + other.gaps)


@dataclass(frozen=True, eq=False)
class Middle:
    """A second pass: the values in the median's bin, and the sums that give the deviation."""

    values: Counter[float]
    sums: Array  # of the values and of their squares, in widths of the column, from the bin

    @staticmethod
    def of(cells: Array, low: float, high: float, width: float) -> "Middle":
        values, counts = np.unique(cells[(cells > low) & (cells <= high)], return_counts=True)
        scaled = (cells[~np.isnan(cells)] - high) / width
        return Middle(
            Counter(dict(zip(values.tolist(), counts.tolist(), strict=True))),
            np.array([scaled.sum(), np.square(scaled).sum()]),
        )

    def merge(self, other: "Middle") -> "Middle":
        return Middle(self.values + other.values, self.sums + other.sums)


@dataclass(frozen=True, eq=False)
class Levels:
    found: pl.Series

    def merge(self, other: "Levels") -> "Levels":
        return Levels(pl.concat([self.found, other.found]).unique())


def census(sample: pl.DataFrame, types: dict[str, Any], recipes: Sequence[Recipe], whole: Whole) -> dict[str, Any]:
    """By name: a number's `Spread`, a category's levels, a place's `Cloud`, or the `Frequencies` of terms."""
    orders = {
        name: () if kind == "number" else kind
        for name, kind in types.items()
        if kind == "number" or isinstance(kind, list | tuple)
    }
    edges = {name: _edges(ranks_or_numbers(sample[name], order)) for name, order in orders.items()}
    first: Summarisers = {name: partial(_numbers, Bins.of, name, orders[name], (edges[name],)) for name in orders}
    for name, kind in types.items():
        if isinstance(kind, PlaceColumn):
            first[name] = partial(_cloud, kind)
        elif kind == "category":
            first[name] = partial(_levels, name)
        elif kind in ("text", "characters", "set", "nested"):
            first[name] = partial(_frequencies, name, kind)
    found = _folded(whole, recipes, first)
    bins = {name: _median_bin(found[name], edges[name]) for name in orders if found[name].counts.any()}
    second: Summarisers = {
        name: partial(_numbers, Middle.of, name, orders[name], own[:3]) for name, own in bins.items()
    }
    middles = _folded(whole, recipes, second)
    return (
        {name: one.found if isinstance(one, Levels) else one for name, one in found.items()}
        | dict.fromkeys(orders, Spread.NONE)
        | {name: _spread(found[name], middles[name], *bins[name][2:]) for name in bins}
    )


def _folded(whole: Whole, recipes: Sequence[Recipe], summarisers: Summarisers) -> dict[str, Any]:
    def summarised(rows: Any, classes: Array | None) -> dict[str, Any]:
        table = with_derived(framed(rows), recipes)
        return {name: summarise(table, classes) for name, summarise in summarisers.items()}

    def merged(one: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
        return {name: one[name].merge(other[name]) for name in one}

    return whole.blocks(summarised).fold(dict, merged) if summarisers else {}


def _numbers(of: Callable[..., Any], name: str, order: Any, facts: Sequence[Any], table: pl.DataFrame, _: Any) -> Any:
    return of(ranks_or_numbers(table[name], order), *facts)


def _levels(name: str, table: pl.DataFrame, _: Any) -> Levels:
    return Levels(distinct_levels(table[name]))


def _cloud(place: PlaceColumn, table: pl.DataFrame, _: Any) -> Cloud:
    return place.cloud(*table[list(place.names)])


def _frequencies(name: str, kind: str, table: pl.DataFrame, classes: Array | None) -> Any:
    from nearkin.features.terms import Frequencies, counted

    return Frequencies.of(*counted(table[name], kind), classes)


def _edges(sample: Array) -> Array:
    """Any edges give the exact median. These leave few values in its bin."""
    values = np.sort(sample[~np.isnan(sample)])
    reach = int(MIDDLE * np.sqrt(len(values)) / 2) + 1
    return (
        np.unique(values[max(len(values) // 2 - reach, 0) : len(values) // 2 + reach]) if len(values) else np.zeros(1)
    )


def _median_bin(bins: Bins, edges: Array) -> tuple[float, float, float, int]:
    """Its ends, the column's width, and the median's rank within it."""
    ends, rank = np.cumsum(bins.counts), (int(bins.counts.sum()) - 1) // 2
    number, width = int(np.searchsorted(ends, rank, "right")), bins.most - bins.least
    low, high = np.concatenate([[-np.inf], edges, [np.inf]])[number : number + 2]
    return low, min(high, bins.most), width if width >= 1e-300 else 1.0, rank - int(ends[number] - bins.counts[number])


def _spread(bins: Bins, middle: Middle, width: float, rank: int) -> Spread:
    values, counts = zip(*sorted(middle.values.items()), strict=True)
    mean, square = middle.sums / bins.counts.sum()
    median = values[int(np.searchsorted(np.cumsum(counts), rank, "right"))]
    return Spread(float(bins.least), float(bins.most), median, width * np.sqrt(max(square - mean**2, 0)), bins.gaps > 0)
