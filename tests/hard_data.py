"""Ordinary data on which a plain 8-bit filter is wrong or slow. Each function gives `count` float32 points.

The tests and the benchmarks both take their rows, and then their queries, from here.
"""

import numpy as np


def gaussian(random, count, columns):
    return random.standard_normal((count, columns), np.float32)


def giant_outliers(random, count, columns):
    points = gaussian(random, count, columns)
    giants = random.random(count) < 0.002
    points[giants] *= 10.0 ** random.integers(3, 16, (giants.sum(), 1))
    return points


def constant_offset_column(random, count, columns):
    points = gaussian(random, count, columns)
    points[:, 0] = 1.7e9
    return points


def tiny_values(random, count, columns):
    return gaussian(random, count, columns) * np.float32(1e-25)


def huge_values(random, count, columns):
    return gaussian(random, count, columns) * np.float32(1e25)


def tight_clusters(random, count, columns, clusters=10):
    return (
        gaussian(random, count, columns)
        + 1e4 * gaussian(random, clusters, columns)[random.integers(clusters, size=count)]
    )


def many_tight_clusters(random, count, columns):
    return tight_clusters(random, count, columns, clusters=60)


def one_wide_column(random, count, columns):
    points = gaussian(random, count, columns)
    points[:, -1] *= 1_000
    return points


def outlier_dimensions(random, count, columns):
    points = gaussian(random, count, columns)
    points[:, random.choice(columns, min(4, columns), replace=False)] *= 50
    return points


def duplicates(random, count, columns):
    return gaussian(random, 20, columns)[random.integers(20, size=count)]


def binary(random, count, columns):
    return (random.random((count, columns)) < 0.1).astype(np.float32)


def one_hot(random, count, columns):
    points = np.zeros((count, columns), np.float32)
    for group in np.array_split(np.arange(columns), min(4, columns)):
        points[np.arange(count), random.choice(group, count)] = 1
    return points


def near_duplicates(random, count, columns):
    """Hundreds of rows closer to each other than any rounding can tell: they fill the waiting list."""
    points = gaussian(random, count, columns)
    crowded = random.random(count) < 0.5
    centres = gaussian(random, max(count // 1000, 1), columns)
    points[crowded] = centres[random.integers(len(centres), size=crowded.sum())] + 1e-4 * points[crowded]
    return points


def ever_nearer(random, count, columns):
    """Each row is nearer than the last to the final points, which are the queries."""
    return gaussian(random, count, columns) * np.linspace(10, 0.1, count, dtype=np.float32)[:, None]


def heavy_tails(random, count, columns):
    return random.lognormal(0, 2, (count, columns)).astype(np.float32)


KINDS = [
    gaussian,
    giant_outliers,
    constant_offset_column,
    tiny_values,
    huge_values,
    tight_clusters,
    many_tight_clusters,
    one_wide_column,
    outlier_dimensions,
    duplicates,
    binary,
    one_hot,
    near_duplicates,
    ever_nearer,
    heavy_tails,
]


def rows_and_queries(kind, rows, queries, columns, seed=0):
    points = kind(np.random.default_rng(seed), rows + queries, columns)
    return points[:rows], points[rows:]
