import threading
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nearkin as nk
from nearkin.data import InMemory, Pile, shares
from nearkin.data.progress import watching


@given(st.text("abCD", max_size=40), st.integers(1, 9), st.integers(1, 5))
def test_a_fold_keeps_the_order_for_any_block_size_and_thread_count(text, size, threads):
    with nk.threads(threads):
        assert InMemory.split(text, size).map(str.swapcase).fold(list, list.__add__) == list(text.swapcase())


def test_a_float_sum_has_the_same_bits_on_any_number_of_threads():
    blocks, totals = InMemory.split(np.random.default_rng(0).lognormal(0, 9, 5_000), 37), set()
    for threads in (1, 2, 7):
        with nk.threads(threads):
            totals.add(blocks.fold(np.sum, np.add))
    assert len(totals) == 1


def test_map_is_lazy():
    seen = []
    mapped = InMemory([1, 2]).map(seen.append)
    assert seen == []
    mapped.collect()
    assert sorted(seen) == [1, 2]


def test_blocks_really_run_side_by_side():
    meeting = threading.Barrier(3, timeout=30)
    with nk.threads(3):
        assert sorted(InMemory(range(3)).map(lambda _: meeting.wait()).collect()) == [0, 1, 2]


def test_nested_work_finishes():
    with nk.threads(2):
        assert InMemory(range(4)).fold(lambda _: InMemory(range(4)).fold(int, int.__add__), int.__add__) == 24


def test_the_earliest_error_is_raised_and_the_rest_is_dropped():
    started = []

    def fail_from_three(number):
        started.append(number)
        if number >= 3:
            raise KeyError(number)

    with nk.threads(4), pytest.raises(KeyError, match="3"):
        InMemory(range(1_000)).map(fail_from_three).collect()
    assert len(started) < 10


def test_labelled_work_reports_each_step():
    steps = []

    @contextmanager
    def watcher(label, count):
        yield lambda: steps.append((label, count))

    with watching(watcher):
        InMemory(range(3), "Counting").collect()
        InMemory(range(5)).collect()
    assert steps == [("Counting", 3)] * 3


@given(st.integers(0, 500), st.integers(1, 60), st.integers(1, 5))
def test_shares_cover_every_row_once(count, most, threads):
    with nk.threads(threads):
        parts = [range(count)[span] for span in shares(count, most)]
    assert [row for part in parts for row in part] == list(range(count))
    assert max(map(len, parts)) <= most


@given(st.lists(st.integers(0, 50), min_size=1, max_size=40))
def test_a_pile_is_its_parts_end_to_end_and_has_few(sizes):
    pile = Pile((np.arange(0),))
    for size in sizes:
        pile = pile.appended(np.arange(size) + len(pile))
    assert pile.take(np.arange(sum(sizes))[::-1]).tolist() == list(reversed(range(sum(sizes))))
    assert len(pile.parts) <= 2 + sum(sizes).bit_length()
