"""Every summary obeys the monoid laws, so that rows may be split anywhere."""

from dataclasses import astuple
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearkin.evaluation.scores import Confusion, Moments, Residuals
from nearkin.search.assigning import PlainBlock, Totals
from nearkin.search.results import Neighbours


def top_three(rows):
    order = np.lexsort((rows[:, 2], rows[:, 0]))[:3]
    return Neighbours(rows[None, order, 2], rows[None, order, 0].astype(float))


def cluster_totals(rows):
    block = PlainBlock(rows / 3, None, np.zeros(3))
    block.assign(np.eye(3))
    return block.totals(3)


SUMMARIES = {
    "cluster totals": (cluster_totals, Totals.merge),
    "neighbours": (top_three, partial(Neighbours.merge, k=3)),
    "confusion": (lambda rows: Confusion.of(np.arange(4), rows[:, 0], rows[:, 1]), Confusion.merge),
    "moments": (lambda rows: Moments.of(rows[:, 0] + 1e6), Moments.merge),
    "residuals": (lambda rows: Residuals.of(rows[:, 0] / 3, rows[:, 1] / 7), Residuals.merge),
}


def numbers(summary):
    return np.concatenate([np.ravel(part) for part in astuple(summary)])


@pytest.mark.parametrize("name", SUMMARIES)
@given(sizes=st.tuples(*[st.integers(0, 6)] * 3) | st.just((3, 0, 5)), seed=st.integers(0, 99))
def test_merging_the_parts_in_any_grouping_gives_the_whole(name, sizes, seed):
    summarise, merge = SUMMARIES[name]
    rows = np.column_stack([np.random.default_rng(seed).integers(0, 4, (sum(sizes), 2)), np.arange(sum(sizes))])
    one, two, three = map(summarise, np.split(rows, np.cumsum(sizes)[:2]))
    whole, nothing = summarise(rows), summarise(rows[:0])
    for merged in (merge(merge(one, two), three), merge(one, merge(two, three)), merge(nothing, merge(whole, nothing))):
        np.testing.assert_allclose(numbers(merged), numbers(whole), rtol=1e-9, atol=1e-9)
