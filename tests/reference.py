"""The distances and the k nearest rows, written the obvious way. Nothing here comes from nearkin."""

import numpy as np

METRICS = ["euclidean", "cosine", "inner_product"]


def units(vectors):
    squares = np.zeros(len(vectors))
    for column in vectors.T:
        squares += column * column
    lengths = np.where(squares < np.finfo(float).tiny, 0, np.sqrt(squares))
    return vectors / np.where(lengths == 0, 1, lengths)[:, None], lengths == 0


def distances(queries, rows, metric="euclidean"):
    queries, rows = np.array(queries, np.float64, order="F"), np.array(rows, np.float64, order="F")
    if metric == "cosine":
        (queries, zero_queries), (rows, zero_rows) = units(queries), units(rows)
    total = np.zeros((len(queries), len(rows)))
    for asked, stored in zip(queries.T, rows.T, strict=True):
        total += asked[:, None] * stored if metric == "inner_product" else (asked[:, None] - stored) ** 2
    if metric == "cosine":
        return np.where(zero_queries[:, None] | zero_rows, 1.0, total / 2)
    return np.sqrt(total) if metric == "euclidean" else 0.0 - total


def nearest(queries, rows, k, metric="euclidean", allowed=None):
    positions = np.arange(len(rows)) if allowed is None else np.flatnonzero(allowed)
    table = distances(queries, rows, metric)[:, positions]
    order = np.argsort(table, axis=1, kind="stable")[:, :k]
    return positions[order], np.take_along_axis(table, order, axis=1)


def assert_same(found, expected):
    ids, gaps = expected
    np.testing.assert_array_equal(found.ids, ids)
    np.testing.assert_array_equal(found.distances.view(np.int64), gaps.view(np.int64))
