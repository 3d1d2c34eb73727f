"""Pixels to vectors: a description of each picture by its edges, shading and colour, and projections learned on it."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.data import spans
from nearkin.errors import InputError

Floats = NDArray[np.floating[Any]]

GRID = 7  # cells a side for edges and colour; shading has twice as many
DIRECTIONS = 8
FAINT = 0.1  # edges much shorter than this are taken for noise, and are not scaled up to length 1
MOST_COMPONENTS = 128
OTHER_WEIGHT = 0.4  # of the directions in which the training classes do not differ

_BLOCK_ROWS = 2048


def unit(rows: Floats) -> Floats:
    """Each row at length 1, or 0. It rounds otherwise than `unit_rows`, and saved models hold its roundings."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    scaled: Floats = rows / np.where(lengths > 0, lengths, 1)
    return scaled


def grey(pixels: Floats) -> Floats:
    """The brightness of (..., 3) red, green and blue."""
    return pixels @ np.array([0.299, 0.587, 0.114], pixels.dtype)


def described(pixels: Floats, colour: bool) -> Floats:
    """(pictures, height, width, 3) values from 0 to 1, as one row a picture. The colour features come last."""
    light = grey(pixels)
    parts = [_edges(light), unit(_pooled(light, 2 * GRID)), light.mean(axis=(1, 2))[:, None]]
    if colour:
        parts += [_pooled(pixels[..., channel] - light, GRID) * (2 / GRID) for channel in (0, 2)]
    return np.hstack(parts)


def description_names(colour: bool) -> tuple[str, ...]:
    def cells(what: str, count: int) -> list[str]:
        return [f"{what} in cell ({row}, {column})" for row, column in product(range(1, count + 1), repeat=2)]

    edges = [name for turn in range(DIRECTIONS) for name in cells(f"edge at {360 * turn // DIRECTIONS}°", GRID)]
    tints = cells("redness", GRID) + cells("blueness", GRID) if colour else []
    return (*edges, *cells("shade", 2 * GRID), "brightness", *tints)


def _edges(light: Floats) -> Floats:
    """How much the brightness rises in each direction, in each cell: a histogram of oriented gradients."""
    down, across = np.gradient(light, axis=(1, 2))
    strength, turn = np.hypot(down, across), np.arctan2(down, across) * (DIRECTIONS / (2 * np.pi))
    half = DIRECTIONS / 2
    shares = (np.maximum(1 - abs(abs(abs(turn - direction) - half) - half), 0) for direction in range(DIRECTIONS))
    edges = np.sqrt(np.hstack([_pooled(strength * share, GRID) for share in shares]))
    scaled: Floats = edges / np.hypot(np.linalg.norm(edges, axis=1, keepdims=True), FAINT)
    return scaled


def _pooled(planes: Floats, cells: int) -> Floats:
    """Means over a square grid. The cells overlap, so a small shift of the picture makes a small change."""

    def weights(length: int) -> Floats:  # (cells, length)
        apart = (np.arange(length) + 0.5) - (np.arange(cells)[:, None] + 0.5) * length / cells
        tent = np.maximum(1 - abs(apart) / max(length / cells, 1), 0)
        return np.asarray(tent / tent.sum(axis=1, keepdims=True), planes.dtype)

    return (weights(planes.shape[1]) @ planes @ weights(planes.shape[2]).T).reshape(len(planes), cells * cells)


@dataclass(frozen=True)
class Projection:
    """`(row - centre) @ axes`."""

    centre: Floats
    axes: Floats  # (features in, features out)

    def apply(self, rows: Floats) -> Floats:
        return (rows.astype(np.float64) - self.centre) @ self.axes


def principal(rows: Floats) -> Projection:
    """Eigenfaces: the directions in which the rows vary most, widest first."""
    centre = rows.mean(axis=0, dtype=np.float64)
    variances, axes = np.linalg.eigh(_scatter(rows, centre[None], np.zeros(len(rows), np.intp)))
    axes = axes[:, variances > 1e-10][:, ::-1][:, :MOST_COMPONENTS]
    if not axes.size:
        raise InputError("Eigenfaces need pictures that differ; give more of them, or leave the projection out.")
    signs = np.sign(np.linspace(1, 2, len(axes)) @ axes)  # an eigenvector's own sign is an accident of rounding
    return Projection(centre, (axes * signs).astype(np.float32))


def discriminant(rows: Floats, classes: NDArray[np.intp]) -> Projection:
    """Fisherfaces: shrink what varies within a class, then favour the directions in which the classes differ.

    Classes are numbered from 0. The textbook method keeps only those directions, one fewer than the classes, which
    leaves two classes on a line and no room for a new one. Here the others stay, at a lower weight. Both steps are
    symmetric matrices, so there is no rotation to choose, and each output still stands for the same input feature.
    """
    count, width = rows.shape
    means = np.zeros((classes.max() + 1, width))
    for span in spans(count, _BLOCK_ROWS):
        np.add.at(means, classes[span], rows[span].astype(np.float64))
    centre = means.sum(axis=0) / count
    means /= np.bincount(classes)[:, None]

    variances, axes = np.linalg.eigh(_scatter(rows, means, classes))
    ridge = variances.mean() + 0.01 * np.mean((means - centre) ** 2) + 1e-9  # the rest is for classes of one picture
    whiten = (axes / np.sqrt(variances + ridge)) @ axes.T

    apart = (means - centre) @ whiten
    spreads, axes = np.linalg.eigh(apart.T @ apart)
    weights = OTHER_WEIGHT + (1 - OTHER_WEIGHT) * spreads / (spreads + 1e-4 * spreads.mean() + 1e-6)
    # The centre stops short of the mean, so that a picture equal to the mean still has a direction.
    return Projection(centre * count / (count + 1), (whiten @ (axes * weights) @ axes.T).astype(np.float32))


def _scatter(rows: Floats, means: Floats, classes: NDArray[np.intp]) -> Floats:
    """The covariance of the rows about the means of their classes."""
    total = np.zeros((rows.shape[1], rows.shape[1]))
    for span in spans(len(rows), _BLOCK_ROWS):
        residuals = rows[span] - means[classes[span]]
        total += residuals.T @ residuals
    return total / len(rows)
