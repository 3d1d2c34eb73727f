"""Learning one answer at a time: the default chooser's update, beside River's bandit over like guessers."""

from collections import defaultdict
from functools import partial

import numpy as np
from river import bandit, base, cluster, dummy, metrics, model_selection, neighbors, stats

import nearkin as nk
from benchmarks.harness import OURS, Contest, Row

Stream = list[tuple[dict[str, float], float]]

TESTED = 2_000  # rows, after the timed ones


def people(count: int) -> Stream:
    """Made-up heights, ages, sexes and weights. The items come scaled, so that River needs no scaler."""
    random = np.random.default_rng(0)
    age, male = random.uniform(1, 80, count), random.integers(0, 2, count)
    height = (75 + (87 + 13 * male) * np.minimum(age / 18, 1) ** 0.9) * random.normal(1, 0.04, count)
    weight = (16 + 9 * np.minimum(age / 45, 1)) * (height / 100) ** 2 * random.normal(1, 0.06, count)
    columns = np.column_stack([height, age, male])
    scaled = ((columns - columns.mean(axis=0)) / columns.std(axis=0)).tolist()
    items = [dict(zip(("height", "age", "male"), row, strict=True)) for row in scaled]
    return list(zip(items, weight.tolist(), strict=True))


class ClusterMean(base.Regressor):
    def __init__(self) -> None:
        self.clusters, self.means = cluster.KMeans(8, halflife=0.05, seed=0), defaultdict(stats.Mean)

    def learn_one(self, x, y) -> None:
        self.means[self.clusters.learn_predict_one(x)].update(y)

    def predict_one(self, x) -> float:
        return self.means[self.clusters.predict_one(x)].get()


def their_chooser(engine: neighbors.base.BaseNN, stream: Stream) -> model_selection.BanditRegressor:
    """Each guesser has learned every row, although the bandit would teach only the one that it picks."""
    means = [dummy.StatisticRegressor(one) for one in (stats.Mean(), stats.EWMean(0.1))]
    knns = [neighbors.KNNRegressor(5, one) for one in (neighbors.LazySearch(100), engine)]
    guessers = [*means, ClusterMean(), *knns]
    chooser = model_selection.BanditRegressor(guessers, metrics.MAE(), bandit.EpsilonGreedy(0.1, seed=0))
    for row, (item, answer) in enumerate(stream):
        for arm, guesser in enumerate(guessers):
            if row >= len(stream) - 200:
                chooser.policy.update(arm, answer, guesser.predict_one(item))
            guesser.learn_one(item, answer)
    return chooser


def updating(known: int, graph_sizes: tuple[int, ...]) -> Contest:
    """The rows grow by half, which takes in a refit as a long stream does. River's chooser changes, so it runs once.

    River's exact search is compiled. Its SWINN is approximate, and quicker with a smaller graph than its own 20.
    """
    stream = people(known + known // 2 + TESTED)
    old, new, tests = stream[:known], stream[known:-TESTED], stream[-TESTED:]
    engines = {f"River, SWINN {size}": neighbors.SWINN(size, maxlen=len(stream), seed=0) for size in graph_sizes}
    engines["River, exact"] = neighbors.LazySearch(len(stream))
    ours = our_updates(nk.online.Chooser(), old)

    def errors(choosers: dict) -> str:
        guess = {name: one.predict if name == OURS else one.predict_one for name, one in choosers.items()}
        means = {name: np.mean([abs(own(item) - answer) for item, answer in tests]) for name, own in guess.items()}
        return "error afterwards: " + "; ".join(f"{name} {mean:.2f}" for name, mean in means.items())

    theirs = {name: partial(their_updates, their_chooser(engine, old), new) for name, engine in engines.items()}
    return Contest({OURS: partial(our_updates, ours, new), **theirs}, errors, is_long=True)


def our_updates(chooser: nk.online.Chooser, stream: Stream) -> nk.online.Chooser:
    for item, answer in stream:
        chooser = chooser.updated(item, answer)
    return chooser


def their_updates(chooser: model_selection.BanditRegressor, stream: Stream) -> model_selection.BanditRegressor:
    for item, answer in stream:
        chooser.learn_one(item, answer)
    return chooser


ROWS = [
    Row("Online", "50 updates after 100 rows", partial(updating, 100, ())),
    Row("Online", "5,000 updates after 10,000 rows", partial(updating, 10_000, (20,))),
    Row("Online", "the same, with River's graph cut down for speed", partial(updating, 10_000, (5, 10))),
]
