"""Search by great-circle distance: the nearest by the straight line through the globe are the nearest over it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from nearkin.features.places import EARTH_RADIUS, arcs, on_sphere
from nearkin.features.vectors import Matrix
from nearkin.search.results import Array, Mask, Neighbours, Pairs

if TYPE_CHECKING:
    from nearkin.search.tree import TreeScanner


@dataclass(frozen=True, eq=False)
class SphereScanner:
    chords: TreeScanner  # Euclidean, over the places as unit vectors
    count: int

    def nearest(self, queries: Matrix, k: int, allowed: Mask | None) -> Neighbours:
        """Two chords may round to one arc, and their rows then go by position. One spare row shows where."""
        count = self.count if allowed is None else int(np.count_nonzero(allowed))
        by_chord = self.chords.nearest(on_sphere(queries), min(k + 1, count), allowed)
        distances = arcs(by_chord.distances)
        found = Neighbours(by_chord.ids[:, :k].copy(), distances[:, :k].copy())
        merged = (np.diff(distances) <= 0) & (np.diff(by_chord.distances) > 0)
        merged[:, k - 1 :] |= (np.diff(distances[:, k - 1 :]) == 0) & (distances[:, k:] > 0)
        unsure = np.flatnonzero(merged.any(axis=1))
        if len(unsure):
            matches = self.within(queries[unsure], found.distances[unsure].max(axis=1), allowed).in_order(len(unsure))
            first_k = matches.ids.starts[:-1, None] + np.arange(k)
            found.ids[unsure], found.distances[unsure] = matches.ids.values[first_k], matches.distances.values[first_k]
        return found

    def within(self, queries: Matrix, radii: Array, allowed: Mask | None) -> Pairs:
        chords = 2 * np.sin(np.minimum(radii / EARTH_RADIUS, np.pi) / 2) * (1 + 1e-12)
        found = self.chords.within(on_sphere(queries), chords, allowed)
        found = replace(found, distances=arcs(found.distances))
        inside = found.distances <= radii[found.queries]
        return Pairs(found.queries[inside], found.positions[inside], found.distances[inside])
