"""What sets each cluster apart from the data as a whole, in the data's own words."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from nearkin.features.vectors import Matrix
from nearkin.learn.cluster_space import Space
from nearkin.learn.explanation import Shares
from nearkin.search.results import Array

FAINT = 0.05  # of the most telling amount; what tells less is not named


def telling(space: Space, means: Matrix, masses: Array, most: int) -> list[Shares]:
    """Each cluster's mean is compared with the mean of all the rows."""
    overall = masses / masses.sum() @ means
    keys = np.arange(len(overall)) if space.keys is None else space.keys
    readers = list(_readers(space, keys))

    def of(mean: Array) -> Shares:
        found = [one for span, read in readers for one in read(mean[span], overall[span], most)]
        found.sort(key=lambda one: -one[1])
        return tuple(one for one in found[:most] if one[1] >= FAINT * found[0][1])

    return [of(mean) if len(means) > 1 else () for mean in means]


Reader = Callable[[Array, Array, int], list[tuple[str, float]]]  # from a cluster's mean, the overall one, and how many


def _readers(space: Space, keys: Array) -> Iterator[tuple[slice, Reader]]:
    """For each column, its features and how to put them in words. Those of pictures and embeddings have none."""
    columns: Any = getattr(space.encoder, "columns", None)
    if columns is None:
        yield slice(None), _levels(lambda place: f"column_{keys[place] + 1}")
    start = 0
    for column in columns or ():
        features, kind = column.features, type(column).__name__
        span = slice(*np.searchsorted(keys, (start, start + len(features))))
        names = np.array(features, object)[keys[span] - start]
        if kind == "TermsColumn":
            yield span, _terms(column.terms[keys[span]] if column.new_weight else names)
        elif kind == "CategoryColumn":
            yield span, _shares(names)
        elif kind == "PlaceColumn" and len(names) == 3 and not space.on_sphere:
            yield span, _place(column)
        elif kind == "NumberColumn" and len(names) == len(features):
            yield slice(span.start, span.start + 1), _levels(names.__getitem__, column.held == "dates")
            yield slice(span.start + 1, span.stop), _shares(names[1:])
        elif kind == "VectorColumn":
            yield span, _levels(names.__getitem__)
        start += len(features)


def _largest(amounts: Array, most: int, name_of: Callable[[int], Any]) -> list[tuple[str, float]]:
    places = np.flatnonzero(amounts > 0)
    return [(str(name_of(at)), float(amounts[at])) for at in places[np.argsort(-amounts[places], kind="stable")[:most]]]


def _levels(name_of: Callable[[int], Any], are_dates: bool = False) -> Reader:
    """A number tells by how far it is from the usual: in standard deviations, if it was scaled."""
    low, high = ("early", "late") if are_dates else ("low", "high")
    return lambda mean, usual, most: _largest(
        np.abs(mean - usual), most, lambda at: f"{high if mean[at] > usual[at] else low} {name_of(at)}"
    )


def _shares(names: Array) -> Reader:
    """A category tells by how much commoner it is than usual, over 1/2: the standard deviation of an even split."""
    return lambda mean, usual, most: _largest(2 * (mean - usual), most, names.__getitem__)


def _terms(names: Array) -> Reader:
    """A term tells by its deviance, as a count does, so that words which every cluster uses tell little."""

    def read(mean: Array, usual: Array, most: int) -> list[tuple[str, float]]:
        ratios = np.divide(mean, usual, out=np.ones(len(mean)), where=(mean > 0) & (usual > 0))
        return _largest(
            np.sqrt(2 * (mean * np.log(ratios) - mean + usual).clip(0)) * (ratios > 1), most, names.__getitem__
        )

    return read


def _place(column: Any) -> Reader:
    def read(mean: Array, usual: Array, most: int) -> list[tuple[str, float]]:
        x, y, z = mean / column.factor + column.centre
        latitude, longitude = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
        name = f"{column.name}, {column.longitude} near {latitude:.2f}, {longitude:.2f}"
        return [(name, float(np.linalg.norm(mean - usual)))]

    return read
