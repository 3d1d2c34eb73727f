import logging
import math
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

import nearkin as nk
from nearkin.learn.recommend import histories, model, signals

BLEND = {"items": 1, "users": 1, "popularity": 0.05}
FILMS = pl.DataFrame(
    {"item": list("abcdz"), "genre": ["war", "war", "love", "love", "love"], "year": [1, 2, 50, 51, 52]}
)
VIEWS = pl.DataFrame({"user": [1, 1, 2, 2, 3, 3, 4, 5], "item": list("ababcdac")})


def shoppers(count=6_000, seed=0):
    """Each keeps to one of ten shelves of 30 items, and some events repeat or share a time."""
    random = np.random.default_rng(seed)
    user = random.integers(300, size=count)
    item = user % 10 * 30 + (30 * random.random(count) ** 2).astype(int)
    columns = {"rating": random.integers(0, 6, count), "time": random.integers(2_000, size=count)}
    return pl.DataFrame({"user": user * 7, "item": item + 1_000, **columns})


def plain_histories(events):
    own = {}
    for user, item, rating, _ in sorted(events.iter_rows(), key=lambda event: event[3]):
        own.setdefault(user, {}).pop(item, None)
        own[user][item] = rating
    good = np.median([rating for one in own.values() for rating in one.values() if rating > 0])
    return {
        user: [(item, min(rating / good, 1) ** 2 * (rating > 0.32 * good)) for item, rating in one.items()]
        for user, one in own.items()
    }


@pytest.mark.parametrize("seed", range(3))
def test_scores_equal_a_plain_loop(seed, monkeypatch):
    monkeypatch.setattr(histories, "THREAD_EVENTS", 10)
    events = shoppers(9_000, seed)
    own, likes, together = plain_histories(events), Counter(), Counter()
    for history in own.values():
        for place, (item, liking) in enumerate(history):
            likes[item] += liking
            for other_place, (other, other_liking) in enumerate(history):
                if 0 < (apart := abs(place - other_place)) <= signals.REACH:
                    together[item, other] += liking * other_liking / (1 + apart / signals.HALF_CLOSE)
    fitted = nk.Recommender({"items": 1}, recency=5, shrinkage=3).fit(events)
    users = sorted(own)[:40]
    found = fitted.recommend(users, 3)
    for user, ids, scores, because in zip(users, found.ids, found.scores, found.because, strict=True):
        parts = {
            other: {
                item: liking / (1 + age / 5) * together[item, other] / math.sqrt((likes[item] + 3) * (likes[other] + 3))
                for age, (item, liking) in enumerate(reversed(own[user]))
            }
            for other in likes.keys() - dict(own[user]).keys()
        }
        best = sorted(parts, key=lambda other: -sum(parts[other].values()))[:3]
        assert scores.tolist() == pytest.approx([sum(parts[other].values()) for other in best], rel=1e-4, abs=1e-7)
        for item, score, reason in zip(ids, scores, because, strict=True):
            assert score < 1e-7 or (item in best and reason == max(parts[item], key=parts[item].get))


def test_an_item_keeps_its_strongest_links():
    all_of, few_of = (nk.Recommender({"items": 1}, 4, count).fit(shoppers()) for count in (40, 5))
    expected, found = (one.similar(all_of.items, 5).scores.values for one in (all_of, few_of))
    np.testing.assert_array_equal(found, expected)


def test_longer_lists_extend_shorter_ones_with_no_seen_item_and_no_filler():
    events = shoppers()
    fitted, own = nk.Recommender(BLEND, 4).fit(events), plain_histories(events)
    lists = [fitted.recommend(k=k).ids.tolist() for k in (2, 4, 10, 10_000)]
    for user, two, four, ten, every in zip(fitted.users, *lists, strict=True):
        assert (two, four, ten) == (every[:2], every[:4], every[:10])
        assert sorted(every) == sorted(set(events["item"]) - dict(own[user]).keys())


def test_ratings_of_zero_give_finite_scores_and_the_later_rating_counts():
    events = {
        "user": [1, 1, 2, 2, 2, 3],
        "item": list("abacaa"),
        "rating": [0, 0, 1, 5, 5, 5],
        "time": [1, 2, 9, 3, 2, 1],
    }
    fitted = nk.Recommender().fit(events)
    found = fitted.recommend([1])
    assert (found.ids.tolist(), found.fallback.tolist()) == ([["c"]], [True])
    assert np.isfinite(found.scores.values).all()
    assert sorted(fitted.known.histories.taken(np.array([1])).ratings) == [1, 5]
    assert nk.Recommender().fit(events | {"rating": [0] * 6}).recommend([3]).ids.tolist() == [["b", "c"]]


def test_an_unknown_user_gets_the_popular_items_and_is_told(caplog):
    with caplog.at_level(logging.INFO, "nearkin"):
        found = nk.Recommender().fit(VIEWS).recommend([4, 99], 2)
    assert (found.ids.tolist(), found.fallback.tolist()) == ([["b", "c"], ["a", "b"]], [False, True])
    assert found.because.tolist() == [["a", None], [None, None]]
    assert "popular items" in caplog.text


def test_someone_new_and_filters():
    fitted = nk.Recommender().fit(VIEWS, items=FILMS)
    assert fitted.recommend(liked=["c", "nothing"], k=1).ids.tolist() == [["d"]]
    assert set(fitted.recommend(liked="a", where="genre = 'love'").ids[0]) == set("cdz")
    assert fitted.recommend([4], where=fitted.items == "c").ids.tolist() == [["c"]]


def test_items_and_visitors_alike_by_their_columns():
    people = {"user": [1, 2, 3, 5, 9], "age": [20, 21, 60, 62, 61]}
    fitted = nk.Recommender({"items": 1, "content": 0.1, "visitors": 1}).fit(VIEWS, items=FILMS, users=people)
    assert fitted.similar("z", 2).ids.tolist() == [["d", "c"]]
    assert fitted.similar(features={"genre": "war", "year": 0}, k=2).ids.tolist() == [["a", "b"]]
    for found in fitted.recommend([9], 2), fitted.recommend(features={"age": 65}, k=2):
        assert (found.ids.tolist(), found.fallback.tolist()) == ([["c", "d"]], [False])
    grown = fitted.with_rows(items={"item": "y", "genre": "war", "year": 2})
    assert grown.similar("y", 1).ids.tolist() == [["b"]]
    assert "y" in grown.recommend([1], 2).ids[0]


def test_like_users_alone_find_the_shelf():
    found = nk.Recommender({"users": 1}, 4).fit(shoppers()).recommend(np.arange(50) * 7, 3)
    assert ((found.ids.values - 1_000) // 30).tolist() == np.repeat(np.arange(50) % 10, 3).tolist()


def test_new_events_count_at_once_and_relinking_equals_a_fit(monkeypatch, tmp_path):
    monkeypatch.setattr(model, "FEW_EVENTS", 0)
    events, learner = shoppers(), nk.Recommender(BLEND, 4)
    first = learner.fit(events)
    top = int(first.recommend([7], 1).ids[0][0])
    more = pl.DataFrame({"user": [7, 5, 5], "item": [top, 1_100, 77], "rating": 5, "time": 9_000})
    grown = first.with_rows(more[:1]).with_rows(more[1:].drop("time"))
    assert grown.known is first.known
    nk.save(grown, tmp_path / "shop.kin")
    for one in grown, nk.load(tmp_path / "shop.kin"), pickle.loads(pickle.dumps(grown)):
        old_hand, newcomer = one.recommend([7, 5]).ids.tolist()
        assert top not in old_hand
        assert newcomer == first.recommend(liked=[1_100]).ids.tolist()[0]
        assert (
            one.relinked().recommend().ids.tolist()
            == learner.fit(pl.concat([events, more.cast(events.schema)])).recommend().ids.tolist()
        )
    assert first.recommend([7], 1).ids[0][0] == top


def test_the_bits_do_not_depend_on_threads(monkeypatch):
    monkeypatch.setattr(histories, "THREAD_EVENTS", 10)

    def scores(threads):
        with nk.threads(threads):
            return nk.Recommender().fit(shoppers().drop("time")).recommend().scores.values.tobytes()

    assert scores(1) == scores(3)


@pytest.mark.parametrize(
    "form",
    [
        lambda table: table.to_pandas().rename(columns={"user": "Customer ID", "item": "product_id"}),
        lambda table: table.to_numpy(),
        lambda table: table.rows(),
        lambda table: table.with_columns(pl.col("user").cast(float), pl.from_epoch("time", "d").cast(str)),
        lambda table: table.with_columns(pl.col("user", "item").cast(str)),
    ],
)
def test_every_form_of_events_gives_the_same(form):
    events, learner = shoppers(), nk.Recommender({"items": 1}, 4)
    expected, found = (learner.fit(one).recommend([0, 7, 14], 3).ids.values for one in (events, form(events)))
    assert found.astype(int).tolist() == expected.tolist()


def test_columns_are_found_by_their_usual_names():
    day, clock = pl.Series([1, 2]).cast(pl.Date), pl.Series([2, 1]).cast(pl.Time)
    events = pl.DataFrame({"session_id": [1, 2], "user": 1, "page_id": 1, "product": [3, 4], "liked": [True, False]})
    for times, name in [({"time": clock, "date": day}, "date"), ({"event_time": pl.Series([1, 2])}, "event_time")]:
        found = nk.Recommender().fit(events.with_columns(**times)).columns
        assert (found.user, found.item, found.rating, found.time) == ("user", "product", "liked", name)


def test_a_hated_item_is_no_reason():
    found = nk.Recommender(BLEND, 4).fit(shoppers()).with_rows({"user": 1, "item": 1_000, "stars": 0.5}).recommend(1, 2)
    assert (found.fallback.tolist(), found.because.tolist()) == ([True], [[None, None]])


def test_a_sparse_matrix_and_far_apart_ids():
    assert nk.Recommender().fit(scipy.sparse.csr_array([[1, 1, 0], [1, 0, 0]])).recommend([1]).ids.tolist() == [[1]]
    events = pd.DataFrame({"user": [-(2**62), -(2**62), 2**62], "item": [10**15, 10**15 + 1, 10**15]})
    assert nk.Recommender().fit(events).recommend([2**62]).ids.tolist() == [[10**15 + 1]]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: nk.Recommender().fit({"a": [1], "b": [2]}), "Which of 'a', 'b' says the user"),
        (lambda: nk.Recommender().fit({"user": [1, None], "item": [1, 2]}), "Row 2 has no 'user'"),
        (lambda: nk.Recommender().fit(VIEWS.with_columns(rating=pl.lit("good"))), "Row 1"),
        (lambda: nk.Recommender().fit(VIEWS.clear()), "0 events"),
        (lambda: nk.Recommender().fit(VIEWS, items=FILMS.with_columns(pl.col("item") + "!")), "same ids"),
        (lambda: nk.Recommender({"luck": 1}), "choose one of"),
        (lambda: nk.Recommender().fit(VIEWS).similar("q"), "'q' is not known"),
        (lambda: nk.Recommender().fit(VIEWS).predict(1, "a"), "clicks alone"),
        (lambda: nk.Recommender().fit(VIEWS).with_rows({"user": "ann", "item": "a"}), "whole numbers"),
        (lambda: nk.Recommender().recommend([1]), "settings only"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(nk.InputError, match=message):
        mistake()


def test_the_evaluation_equals_a_plain_one():
    events, learner = shoppers().with_columns(rating=5), nk.Recommender(BLEND, 4)
    own = {user: [item for item, _ in one] for user, one in plain_histories(events).items()}
    past = [(user, item, 5, time) for user, one in own.items() for time, item in enumerate(one[:-2])]
    fitted, gains = learner.fit(past), 1 / np.log2(np.arange(2, 7))
    hits = np.array([np.isin(fitted.recommend([user], 5).ids[0], one[-2:]) for user, one in own.items()])
    result = nk.evaluate_ranking(learner, events, last=2, k=5)
    assert result.scores.ndcg == pytest.approx((hits @ gains).mean() / gains[:2].sum())
    assert result.scores.recall == pytest.approx(hits.sum(axis=1).mean() / 2)
    assert result.scores.ndcg > 3 * result.popularity.ndcg > 0


def test_movielens(datasets):
    ratings = nk.read(datasets / "movielens/ratings.csv")
    result = nk.evaluate_ranking(nk.Recommender(), ratings)
    assert result.popularity.ndcg == pytest.approx(0.033, abs=0.002)
    assert result.scores.ndcg > 0.07
    test = ratings.gather_every(10)
    train = ratings.join(test, ["userId", "movieId"], "anti")
    errors = nk.Recommender().fit(train).predict(test["userId"], test["movieId"]) - test["rating"].to_numpy()
    assert np.sqrt(np.mean(errors**2)) < 0.87


def test_another_users_new_event_changes_no_history_in_the_batch():
    random = np.random.default_rng(0)
    fitted = nk.Recommender().fit(
        {"user": random.integers(500, size=20_000), "item": random.integers(400, size=20_000)}
    )
    grown = fitted.with_rows({"user": 1, "item": 5})
    alone = [fitted.recommend(0).ids[0].tolist(), grown.recommend(1).ids[0].tolist()]
    assert grown.recommend([0, 1]).ids.tolist() == alone
