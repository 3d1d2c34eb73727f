"""Learning one answer at a time: the default chooser's update, beside River's bandit over like guessers."""

from collections import defaultdict
from functools import partial

import numpy as np
from river import bandit, base, cluster, dummy, metrics, model_selection, neighbors, stats

import nearkin as nk
from benchmarks.harness import OURS, Contest, Row

Stream = list[tuple[dict[str, float], float]]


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


def their_knn(rows: int) -> neighbors.KNNRegressor:
    """The compiled exact search, which is quicker here than River's default, the approximate SWINN."""
    return neighbors.KNNRegressor(5, neighbors.LazySearch(window_size=rows))


def updating(known: int, more: int) -> Contest:
    stream = people(known + more)
    ours, all_rows = nk.online.Chooser(), their_knn(len(stream))
    means = [dummy.StatisticRegressor(one) for one in (stats.Mean(), stats.EWMean(0.1))]
    guessers = [*means, ClusterMean(), their_knn(100), all_rows]
    theirs = model_selection.BanditRegressor(guessers, metrics.MAE(), bandit.EpsilonGreedy(0.1, seed=0))
    for row, (item, answer) in enumerate(stream[:known]):
        ours = ours.updated(item, answer)
        for guesser in guessers:  # the bandit would teach only the one that it picks
            if known - 100 <= row:
                theirs.policy.update(guessers.index(guesser), answer, guesser.predict_one(item))
            guesser.learn_one(item, answer)

    def our_updates() -> str:
        chooser = ours
        for item, answer in stream[known:]:
            chooser = chooser.updated(item, answer)
        return f"ours led by {chooser.leader}"

    def their_updates() -> str:
        for item, answer in stream[known:]:
            theirs.learn_one(item, answer)
        added = len(window := all_rows._nn.window) - known
        for _ in range(added):  # so that each round starts with the same rows
            window.pop()
        return f"River ran its full k-NN on {added / more:.0%} of the rows"

    return Contest({OURS: our_updates, "River": their_updates}, lambda remarks: "; ".join(remarks.values()))


# Growing by half takes in one refit, as a long stream does. At 100,000 rows that would take River many minutes.
ROWS = [
    Row("Online", "50 updates after 100 rows", partial(updating, 100, 50)),
    Row("Online", "5,000 updates after 10,000 rows", partial(updating, 10_000, 5_000)),
    Row("Online", "300 updates after 100,000 rows, between refits", partial(updating, 100_000, 300)),
]
