"""Sparse rows: float32 dot products through an inverted index, then the defined distance for the few in doubt."""

from typing import NamedTuple

import numpy as np
from numba import int64

from nearkin.kernels.answers import Answers, accept, begin, finish, is_allowed, reach, replace_greatest
from nearkin.kernels.codes import COSINE, EUCLIDEAN, INNER_PRODUCT, JACCARD
from nearkin.kernels.ir import lowest_bit
from nearkin.kernels.jit import Array, helper, inlined, kernel
from nearkin.kernels.lanes import WIDTH, at_most, read

STEP = 2.0**-14


class Points(NamedTuple):
    """Sparse rows, made unit vectors under cosine. Every array is read-only."""

    values: Array  # float64
    columns: Array  # int32, rising within a row
    starts: Array  # int64 (rows + 1,)
    squares: Array  # float64 (rows,): squared lengths
    units: Array  # float64 (rows,): a little over the length. Values are divided by it for the dot products.


class Postings(NamedTuple):
    """The rows' values over their units, by term. A term is a column that some row uses."""

    rows: Array  # int32
    values: Array  # float32
    starts: Array  # int64 (terms + 1,)
    slots: Array  # int32 (terms,): a frequent term's row in `frequent`, or -1
    frequent: Array  # int16 (few, rows), in STEPs: written out in full, which lets their sums be vectorised


@helper
def _dot_products(postings: Postings, terms: Array, values: Array, unit: float, dots: Array) -> None:
    for row in range(len(dots)):
        dots[row] = 0
    zero = np.float32(0)
    slots, weights, held = (0, 0, 0, 0), (zero, zero, zero, zero), 0  # frequent terms are added four at a time
    for number in range(len(terms)):
        term, weight = terms[number], np.float32(values[number] / unit)
        if term >= 0 and postings.slots[term] < 0:
            for place in range(np.uint64(postings.starts[term]), np.uint64(postings.starts[term + 1])):
                dots[np.uint32(postings.rows[place])] += weight * postings.values[place]
        elif term >= 0:
            slots, weights = (
                (int64(postings.slots[term]), slots[0], slots[1], slots[2]),
                (weight * np.float32(STEP), weights[0], weights[1], weights[2]),
            )
            held += 1
        if held == 4 or (held and number == len(terms) - 1):
            one, two, three, four = (
                postings.frequent[slots[0]],
                postings.frequent[slots[1]],
                postings.frequent[slots[2]],
                postings.frequent[slots[3]],
            )
            for row in range(len(dots)):
                dots[row] += (
                    weights[0] * one[row] + weights[1] * two[row] + weights[2] * three[row] + weights[3] * four[row]
                )
            weights, held = (zero, zero, zero, zero), 0


@inlined
def _key(
    metric: int, dot: float, square: float, unit: float, own_square: float, own_unit: float, error: float
) -> tuple[float, float]:
    """A row's key (the squared distance for Euclidean, else the distance), and how far from the truth it may be."""
    if metric == JACCARD:  # the squares are counts, and so is the dot product: there is no error
        return (square + own_square - 2 * dot) / max(square + own_square - dot, 1.0), 0.0
    product = unit * own_unit
    if metric == INNER_PRODUCT:
        return -product * dot, error * product
    key, doubt = square + own_square - 2 * product * dot, error * (unit * unit + own_unit * own_unit)
    if metric == COSINE:
        return (key / 2 if square > 0 and own_square > 0 else 1.0), doubt
    return key, doubt


@helper
def _defined(metric: int, columns: Array, values: Array, other_columns: Array, other_values: Array) -> float:
    """The sum of the terms, by rising column. Those where both rows have 0 add nothing, and are passed over."""
    total, one, other = 0.0, np.uint64(0), np.uint64(0)
    while one < len(columns) and other < len(other_columns):
        has_one, has_other = columns[one] <= other_columns[other], other_columns[other] <= columns[one]
        value, other_value = values[one] * has_one, other_values[other] * has_other
        total += value * other_value if metric == INNER_PRODUCT else (value - other_value) * (value - other_value)
        one, other = one + np.uint64(has_one), other + np.uint64(has_other)
    if metric == INNER_PRODUCT:
        return 0.0 - total
    for value in values[one:] if one < len(columns) else other_values[other:]:
        total += value * value
    return float(np.sqrt(total)) if metric == EUCLIDEAN else total / 2


@kernel
def scan(
    rows: Points,
    postings: Postings,
    queries: Points,
    terms: Array,
    metric: int,
    needs_overlap: bool,
    dots: Array,
    keys: Array,
    uppers: Array,
    answers: Answers,
) -> None:
    """`terms` is the term of each of the queries' columns, or -1.

    `dots`, `keys` and `uppers` are scratch space. `keys` is (2, rows), padded with NaN to a multiple of 8.
    """
    begin(answers)
    lowers, highs = keys[0], keys[1]
    for query in range(len(queries.squares)):
        first, stop = queries.starts[query], queries.starts[query + 1]
        columns, values, square, unit = (
            queries.columns[first:stop],
            queries.values[first:stop],
            queries.squares[query],
            queries.units[query],
        )
        _dot_products(postings, terms[first:stop], values, unit, dots)
        # A float32 sum of n products of vectors no longer than 1, with a spare 4 * 2^-23 for the float64 sums of
        # up to 2^31 terms, and for underflow. Then, up to a STEP in each of the row's values.
        error = (len(values) + 8) * 2.0**-23 + STEP * np.sqrt(len(values))
        for row in range(len(dots)):
            key, doubt = _key(metric, np.float64(dots[row]), rows.squares[row], rows.units[row], square, unit, error)
            key = np.nan if needs_overlap and dots[row] == 0 else key
            lowers[row], highs[row] = key - doubt, key + doubt
        for rank in range(len(uppers)):
            uppers[rank] = np.inf
        for group in range(len(highs) // WIDTH if len(uppers) else 0):
            near = at_most(read(highs, group), uppers[0])
            while near:
                row, near = group * WIDTH + lowest_bit(near), near & (near - 1)
                if highs[row] < uppers[0] and is_allowed(answers, row):
                    replace_greatest(uppers, highs[row])
        limit = (
            uppers[0] if len(uppers) else reach(answers, query) * (reach(answers, query) if metric == EUCLIDEAN else 1)
        )
        for group in range(len(lowers) // WIDTH):
            near = at_most(read(lowers, group), limit)
            while near:
                row, near = group * WIDTH + lowest_bit(near), near & (near - 1)
                if not is_allowed(answers, row):
                    continue
                if metric == JACCARD:
                    distance = lowers[row]
                elif metric == COSINE and (square == 0 or rows.squares[row] == 0):
                    distance = 1.0
                else:
                    start, end = rows.starts[row], rows.starts[row + 1]
                    distance = _defined(metric, columns, values, rows.columns[start:end], rows.values[start:end])
                accept(answers, query, distance, row)
    finish(answers)
