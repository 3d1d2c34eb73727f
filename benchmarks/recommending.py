"""Recommendations. Run as a module, it prints the accuracy."""

import subprocess
import sys
import warnings
from functools import partial

import numpy as np
import polars as pl
import scipy.sparse
from implicit import als, bpr, nearest_neighbours

import nearkin as nk
from benchmarks import datasets
from benchmarks.harness import OURS, Contest, Row

FIXED = nk.Recommender(blend={"items": 1, "popularity": 0.05}, recency=4)
PEERS = {
    **{f"ALS {size}": partial(als.AlternatingLeastSquares, size, 0.05, random_state=0) for size in (16, 32, 64)},
    "ALS 64, regularised": partial(als.AlternatingLeastSquares, 64, 20, 3, random_state=0),
    "BPR": partial(bpr.BayesianPersonalizedRanking, 64, random_state=0),
    **{
        f"{name} k-NN {size}": partial(getattr(nearest_neighbours, f"{name}Recommender"), size)
        for name in ("Cosine", "TFIDF", "BM25")
        for size in (20, 200)
    },
}

warnings.filterwarnings("ignore", module="implicit")


def movielens() -> pl.DataFrame:
    ratings = pl.read_csv(datasets.real("movielens/ratings.csv"))
    return ratings.rename({"userId": "user", "movieId": "item", "timestamp": "time"})


def generated(count: int = 10_000_000, users: int = 200_000, items: int = 50_000) -> pl.DataFrame:
    """Clicks in order of time. Activity and popularity have long tails, and each user has some favourite items."""
    random = np.random.default_rng(0)
    activity = random.lognormal(0, 1, users)
    user = random.choice(users, count, p=activity / activity.sum())
    offset = random.integers(items, size=users)[user] * (random.random(count) < 0.5)
    item = random.permutation(items)[(offset + (items * random.random(count) ** 4).astype(int)) % items]
    return pl.DataFrame({"user": user, "item": item, "time": np.arange(count)})


def as_matrix(events: pl.DataFrame) -> scipy.sparse.csr_matrix:
    """The ids serve as row and column numbers, which spares implicit the work of numbering them."""
    return scipy.sparse.csr_matrix((np.ones(len(events)), (events["user"].to_numpy(), events["item"].to_numpy())))


def their_top(model, matrix: scipy.sparse.csr_matrix, users: np.ndarray) -> np.ndarray:
    model.fit(matrix, show_progress=False)
    return model.recommend(users, matrix[users], 10)[0]


def fit_and_recommend(source) -> Contest:
    """implicit is given its matrix ready made, with the items numbered closely."""
    events = source()
    matrix, users = as_matrix(events.with_columns(pl.col("item").rank("dense") - 1)), np.unique(events["user"])

    def check(answers: dict) -> str:
        assert len(answers[OURS].values) == answers["implicit"].size
        program = "from benchmarks.recommending import *; " + f"FIXED.fit({source.__name__}()).recommend(); "
        program += "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        peak = subprocess.run([sys.executable, "-c", program], capture_output=True).stdout
        return f"a whole process {int(peak) / 2**20:.2f} GB"

    entrants = {
        OURS: lambda: FIXED.fit(events).recommend().ids,
        "implicit": lambda: their_top(nearest_neighbours.CosineRecommender(), matrix, users),
    }
    return Contest(entrants, check)


def one_at_a_time() -> Contest:
    matrix, users = as_matrix(events := movielens()), np.unique(events["user"]).tolist()
    ours, theirs = FIXED.fit(events), nearest_neighbours.CosineRecommender()
    theirs.fit(matrix, show_progress=False)
    entrants = {
        OURS: lambda: [ours.recommend(user).ids[0] for user in users],
        "implicit": lambda: [theirs.recommend(user, matrix[user], 10)[0] for user in users],
    }
    return Contest(entrants, lambda _: "")


ROWS = [
    Row("Recommending", "MovieLens, fitted already, 610 users one at a time", one_at_a_time),
    Row("Recommending", "MovieLens, 100,836 ratings", partial(fit_and_recommend, movielens)),
    Row("Recommending", "10 million generated clicks", partial(fit_and_recommend, generated)),
]


def ndcg(ranked, wanted: list[list[int]]) -> float:
    gains = 1 / np.log2(np.arange(2, 12))
    pairs = zip(ranked, wanted, strict=True)
    return np.mean([gains[: len(top)] @ np.isin(top, own) / gains[: len(own)].sum() for top, own in pairs])


def cut(ratings: pl.DataFrame, last: int, skipped: int = 0) -> tuple[pl.DataFrame, list[list[int]]]:
    """The training ratings, and each user's `last` items before the final `skipped`."""
    ratings = ratings.sort("user", "time", maintain_order=True)
    to_come = (pl.len() - pl.int_range(pl.len())).over("user") - skipped
    held = ratings.filter(to_come.is_between(1, last)).group_by("user", maintain_order=True).agg("item")
    return ratings.filter(to_come > last), held["item"].to_list()


def popular(train: pl.DataFrame, seen: list[list[int]]) -> list[np.ndarray]:
    order = np.argsort(-np.bincount(train["item"]), kind="stable")[:3_000]
    return [order[~np.isin(order, own)][:10] for own in seen]


def main() -> None:
    ratings, movies = movielens(), pl.read_csv(datasets.real("movielens/movies.csv")).rename({"movieId": "item"})
    print(
        "\n| held out | nearkin | with movies.csv | settings fixed | implicit's best | popularity |\n"
        + "|---" * 6
        + "|"
    )
    for name, last, skipped in [("last 5", 5, 0), ("last 10", 10, 0), ("last 1", 1, 0), ("5 before the last 5", 5, 5)]:
        train, wanted = cut(ratings, last, skipped)
        users, seen = (
            np.unique(train["user"]),
            train.group_by("user", maintain_order=True).agg("item")["item"].to_list(),
        )
        models = nk.Recommender().fit(train), nk.Recommender().fit(train, items=movies), FIXED.fit(train)
        ours = " | ".join(f"{ndcg(model.recommend(users).ids, wanted):.3f}" for model in models)
        theirs = {peer: ndcg(their_top(make(), as_matrix(train), users), wanted) for peer, make in PEERS.items()}
        best = max(theirs, key=theirs.get)
        print(
            f"| {name} | {ours} | {theirs[best]:.3f} ({best}) | {ndcg(popular(train, seen), wanted):.3f} |", flush=True
        )
    print("\n| likes known of a user who is not in the training | nearkin | popularity |\n|---|---|---|")
    for likes, scores in newcomers(ratings).items():
        print(f"| {likes} | {scores[0]:.3f} | {scores[1]:.3f} |")


def newcomers(ratings: pl.DataFrame) -> dict[int, tuple[float, float]]:
    """In five folds of users: their last 5 items, from the few that they rated 4 or more just before."""
    lists = {likes: ([], [], []) for likes in (0, 1, 3)}
    for fold in range(5):
        train = ratings.filter(pl.col("user") % 5 != fold)
        model, (past, wanted) = nk.Recommender().fit(train), cut(ratings.filter(pl.col("user") % 5 == fold), 5)
        good = (
            past.group_by("user", maintain_order=True)
            .agg(pl.col("item").filter(pl.col("rating") >= 4))["item"]
            .to_list()
        )
        for likes, (ours, theirs, truth) in lists.items():
            known = [own[max(len(own) - likes, 0) :] for own in good]
            ours += [model.recommend(liked=own).ids[0] for own in known]
            theirs += popular(train, known)
            truth += wanted
    return {likes: (ndcg(ours, truth), ndcg(theirs, truth)) for likes, (ours, theirs, truth) in lists.items()}


if __name__ == "__main__":
    main()
