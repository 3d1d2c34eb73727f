"""Latitude and longitude, in degrees."""

import re
from collections.abc import Sequence

import numpy as np

from nearkin.errors import InputError
from nearkin.features.vectors import Matrix, check_finite

EARTH_RADIUS = 6371.0088  # the mean, in kilometres

_LATITUDE = re.compile(r"(?i)(?<![a-z])lat(itude)?(?![a-z])")
_LONGITUDE = re.compile(r"(?i)(?<![a-z])(lon|lng|long|longitude)(?![a-z])")


def on_sphere(places: Matrix) -> Matrix:
    """Unit vectors, so that the date line and the poles need no care."""
    latitudes, longitudes = np.radians(np.ascontiguousarray(places.T, np.float64))
    across = np.cos(latitudes)
    return np.column_stack([across * np.cos(longitudes), across * np.sin(longitudes), np.sin(latitudes)])


def arcs(chords: Matrix) -> Matrix:
    """Kilometres over the globe, from the straight distance between unit vectors."""
    return 2 * EARTH_RADIUS * np.arcsin(np.minimum(chords / 2, 1))


def is_off_the_globe(places: Matrix) -> Matrix:
    return (np.abs(places[:, 0]) > 90) | (np.abs(places[:, 1]) > 360)


def check_places(places: Matrix, what: str) -> None:
    if places.shape[1] != 2:
        raise InputError(f"The {what} have {places.shape[1]} columns; great_circle takes latitude and longitude.")
    check_finite(places, what)
    if (wrong := is_off_the_globe(places)).any():
        shown = tuple(places[wrong.argmax()].tolist())
        raise InputError(
            f"Row {wrong.argmax()} of the {what} (from 0) is {shown}; give latitude, then longitude, in degrees."
        )


def named_pairs(names: Sequence[str]) -> list[tuple[str, str]]:
    """Names such as `pickup_lat` and `pickup_lon`, which differ in that word alone."""
    longitudes = {_LONGITUDE.sub("", name): name for name in names if _LONGITUDE.search(name)}
    return [
        (name, longitudes[rest])
        for name in names
        if _LATITUDE.search(name) and (rest := _LATITUDE.sub("", name)) in longitudes
    ]
