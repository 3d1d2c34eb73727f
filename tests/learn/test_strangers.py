import numpy as np
import pytest

from nearkin.errors import InputError
from nearkin.learn.strangers import stranger_distance


def test_every_class_is_held_out_whole_and_once():
    classes, held_out = np.array(list("abcdefghij") * 3), []

    def nearest(known, strangers):
        assert sorted([*known, *strangers]) == list(range(30))
        assert not set(classes[known]) & set(classes[strangers])
        held_out.extend(strangers)
        return np.ones(len(strangers))

    assert 0.999 < stranger_distance(nearest, classes, 0.05) < 1  # tied strangers stay out
    assert sorted(held_out) == list(range(30))


@pytest.mark.parametrize(("rate", "least"), [(0.2, 0.08), (0.05, 0.005), (0.005, 0)])
def test_no_more_than_the_rate_of_new_strangers_is_accepted(rate, least):
    def accepted(seed):
        rng = np.random.default_rng(seed)
        classes = np.arange(600) // 5
        points = rng.normal(size=(120, 8))[classes] + 0.3 * rng.normal(size=(600, 8))

        def nearest(known, strangers):
            return np.linalg.norm(points[strangers, None] - points[known], axis=2).min(axis=1)

        limit = stranger_distance(nearest, classes[:200], rate)
        return (nearest(np.arange(200), np.arange(200, 600)) <= limit).mean()

    assert least <= np.mean([accepted(seed) for seed in range(20)]) <= rate


def test_a_lower_rate_gives_a_shorter_distance_even_beyond_those_seen():
    distances, classes = np.linspace(1, 2, 30), np.arange(30)
    limits = [stranger_distance(lambda _, rows: distances[rows], classes, rate) for rate in (0.001, 0.01, 0.3, 0.9)]
    assert 0 < limits[0] < limits[1] < 1 < limits[2] < limits[3] < 2


def test_two_classes_are_too_few():
    with pytest.raises(InputError, match="3 classes or more, and there are 2"):
        stranger_distance(None, np.array([0, 1, 1]), 0.05)


@pytest.mark.parametrize("rate", [0, 1, 5, float("nan"), "0.05", True])
def test_the_rate_is_a_share(rate):
    with pytest.raises(InputError, match="between 0 and 1"):
        stranger_distance(None, np.arange(5), rate)
