"""The same tests on every engine. What is expected comes from the plain definition, or from rows in memory."""

from dataclasses import astuple

import numpy as np
import polars as pl
import pytest

import nearkin as nk
from nearkin.features.items import dense
from tests import reference

WORDS = np.array([f"w{number}" for number in range(300)])


def vectors(rows, columns=12, seed=0):
    """On a coarse grid far from the origin, so that ties abound."""
    return (np.random.default_rng(seed).integers(0, 3, (rows, columns)) + 4096).astype(np.float32)


def framed(matrix, **more):
    return pl.DataFrame({"id": np.arange(len(matrix)), "features": matrix, **more}).cast(
        {"features": pl.List(pl.Float32)}
    )


def people(rows=1_500, seed=0):
    """The rare cells come late, where a look at the first block or at a sample would miss them."""
    random = np.random.default_rng(seed)
    age, colour = random.integers(18, 80, rows), random.choice(["red", "Red ", "blue", "green"], rows)
    income = random.lognormal(10, 1, rows)
    table = pl.DataFrame(
        {
            "id": np.arange(rows),
            "age": age,
            "income": pl.Series(income).scatter([rows - 3], None),
            "colour": pl.Series(colour).scatter([rows - 2], "mauve"),
            "mostly one": pl.Series(np.ones(rows)).scatter([rows - 5], 2),
            "kind": np.where(age + 10 * random.normal(size=rows) + 20 * (colour == "blue") > 55, "old", "young"),
        }
    )
    return table.with_columns(table["kind"].scatter([7, 8, rows - 1], pl.Series([None, "OLD", "rare"])))


def posts(rows=600, seed=0):
    random = np.random.default_rng(seed)
    topics = random.integers(0, 3, rows)
    texts = [" ".join(WORDS[(random.zipf(1.3, 9) + 100 * topic) % 300]) for topic in topics]
    return pl.DataFrame({"id": np.arange(rows), "text": texts, "topic": topics})


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "inner_product"])
def test_search_gives_the_defined_bits(engine, metric):
    rows, queries = vectors(3_000), vectors(40, seed=1)
    found = nk.build_index(engine(framed(rows)), metric, ids="id").search(queries, 7)
    ids, distances = reference.nearest(queries, rows, 7, metric)
    assert np.array_equal(found.ids, ids)
    assert np.array_equal(found.distances, distances)


@pytest.mark.parametrize("cuts", [(0, 1), (0, 0.375, 0.375, 1), tuple(np.arange(9) / 8)])
def test_eight_rows_in_any_partitions(engine, cuts):
    rows = vectors(8, 3)
    index = nk.build_index(engine(framed(rows), cuts=cuts), ids="id")
    assert np.array_equal(index.search(rows, 20).ids, reference.nearest(rows, rows, 8)[0])


@pytest.mark.parametrize("queries", [30, 700])
def test_a_join_with_both_sides_on_the_engine(engine, queries):
    rows, asked = vectors(2_000), vectors(queries, seed=1)
    found = nk.build_index(engine(framed(rows)), ids="id").search(engine(framed(asked)), 3)
    ids, distances = reference.nearest(asked, rows, 3)
    assert engine.pairs(found) == list(
        zip(np.repeat(np.arange(queries), 3), ids.ravel(), distances.ravel(), strict=True)
    )


def test_an_index_in_memory_goes_to_the_queries(engine):
    rows, asked = vectors(300), vectors(700, seed=1)
    index, expected = nk.build_index(rows), reference.nearest(asked, rows, 2)[0]
    assert [pair[1] for pair in engine.pairs(index.search(engine(framed(asked)), 2))] == expected.ravel().tolist()


def test_filters_radii_likeness_and_string_ids(engine):
    rows = vectors(1_200)
    table = framed(rows, year=np.arange(1_200) % 10).with_columns(id=pl.Series([f"r{row:04}" for row in range(1_200)]))
    index, distances = nk.build_index(engine(table), ids="id", ignore="year"), reference.distances(rows[:5], rows)
    order = np.argsort(distances, axis=1, kind="stable")
    assert index.search(rows[:5], 4, "year = 3").ids.tolist() == [
        [f"r{n:04}" for n in own[own % 10 == 3][:4]] for own in order
    ]
    assert index.within(rows[:5], 2).ids.tolist() == [
        [f"r{n:04}" for n in own if near[n] <= 2] for own, near in zip(order, distances, strict=True)
    ]
    assert index.like(["r0002"], 3).ids.tolist() == [[f"r{n:04}" for n in order[2] if n != 2][:3]]
    assert index.rows(["r0013", "r0001"])["year"].to_list() == [3, 1]


@pytest.mark.parametrize("metric", [None, "gower"])
def test_a_table_is_encoded_by_all_its_rows(engine, metric):
    table = people()
    ours, whole = (nk.build_index(rows, metric, ids="id") for rows in (engine(table), table))
    assert ours.encoder.features == whole.encoder.features
    assert np.array_equal(ours.encoder.encode(table), whole.encoder.encode(table))


def test_places_are_encoded_to_rounding(engine):
    random = np.random.default_rng(0)
    table = people().select("id", "age", lat=np.sort(random.uniform(-60, 60, 1_500)), lon=random.uniform(0, 90, 1_500))
    ours, whole = (nk.build_index(rows, ids="id").encoder.encode(table) for rows in (engine(table), table))
    np.testing.assert_allclose(ours, whole, atol=1e-12)


def test_text_is_searched_by_the_frequencies_of_all_its_terms(engine):
    table, queries = posts().drop("topic"), ["w1 w2 w3", "nothing known", "w299"]
    ours, whole = (nk.build_index(rows, ids="id").search(queries, 4) for rows in (engine(table), table))
    assert (ours.ids.tolist(), ours.distances.tolist()) == (whole.ids.tolist(), whole.distances.tolist())
    assert len(ours.ids[1]) == 0


@pytest.mark.parametrize(("target", "votes"), [("kind", "equal"), ("kind", "distance"), ("age", "equal")])
def test_knn_shares_ties_across_blocks(engine, target, votes):
    table, asked = people().drop("income"), people(300, seed=1).drop("income")
    learner = nk.KNN(5, "euclidean", votes)
    ours, whole = learner.fit(engine(table, "id", "16MB"), target), learner.fit(table, target)
    if target == "age":
        np.testing.assert_allclose(engine.answers(ours.predict(engine(asked, "id", "8MB"))), whole.predict(asked))
        return
    assert ours.classes.tolist() == ["old", "rare", "young"]
    assert np.array_equal(ours.predict(asked), whole.predict(asked))
    np.testing.assert_allclose(
        engine.answers(ours.probabilities(engine(asked, "id", "8MB"))), whole.probabilities(asked)
    )


def test_knn_with_no_settings_is_the_same_when_the_sample_is_whole(engine):
    table, asked = people(400), people(50, seed=1)
    ours, whole = nk.KNN().fit(engine(table, "id", "1GB"), "kind"), nk.KNN().fit(table, "kind")
    assert ours.settings == whole.settings
    assert np.array_equal(engine.answers(ours.predict(engine(asked, "id", "1GB"))), whole.predict(asked))


@pytest.mark.parametrize(("make", "target"), [(people, "kind"), (posts, "topic")])
def test_naive_bayes(engine, make, target):
    table, asked = make(), make(200, seed=1)
    ours, whole = (nk.NaiveBayes().fit(rows, target) for rows in (engine(table, "id"), table))
    np.testing.assert_allclose(engine.answers(ours.probabilities(engine(asked, "id"))), whole.probabilities(asked))


def test_text_is_weighed_by_all_the_labels(engine):
    table = posts()
    ours, whole = (nk.KNN(3, "cosine", "equal").fit(rows, "topic") for rows in (engine(table, "id"), table))
    np.testing.assert_allclose(ours.encoder.encode(table).values, whole.encoder.encode(table).values)


@pytest.mark.parametrize("init", ["k-means++", "random", "given"])
def test_kmeans_takes_the_same_steps(engine, init):
    random = np.random.default_rng(0)
    rows = (random.normal(size=(9_000, 6)) + 6 * random.integers(0, 2, (9_000, 6))).astype(np.float32)
    given = np.vstack([rows[:11], np.full(6, 500)])  # one cluster starts empty
    learner = nk.KMeans(12, init=given if init == "given" else init, max_iter=4)
    ours, whole = learner.fit(engine(framed(rows), "id", "4MB")), learner.fit(rows)
    np.testing.assert_allclose(ours.centers, whole.centers, atol=1e-9)
    assert (ours.iterations, ours.sizes.tolist()) == (whole.iterations, whole.sizes.tolist())
    assert ours.inertia == pytest.approx(whole.inertia)
    assert [near[0].row for near in ours.nearest()] == [near[0].row for near in whole.nearest()]
    assert np.array_equal(engine.answers(ours.predict(engine(framed(rows), "id", "4MB"))), whole.labels)


def test_kmeans_stops_when_no_row_moves_and_finds_too_few_distinct_rows(engine):
    rows = np.repeat([[0.0], [2], [10], [12]], 500, axis=0)
    model = nk.KMeans(init=[[0], [3]], tol=0).fit(engine(framed(rows), "id"))
    assert (model.centers.tolist(), model.inertia, model.iterations) == ([[1], [11]], 2_000, 3)
    assert sorted(nk.KMeans(5).fit(engine(framed(rows), "id")).centers.ravel()) == [0, 2, 10, 12]


def test_kmeans_on_text_suggests_the_same_count(engine):
    table = posts().drop("topic")
    ours, whole = (nk.KMeans(max_iter=2).fit(rows) for rows in (engine(table, "id"), table))
    np.testing.assert_allclose(ours.centers, whole.centers, atol=1e-9)
    np.testing.assert_allclose(dense(ours.exemplars.items), dense(whole.exemplars.items))


@pytest.mark.parametrize(("learner", "target"), [(nk.KNN(5, "euclidean", "equal"), "age"), (nk.NaiveBayes(), "kind")])
def test_evaluation_on_a_test_set(engine, learner, target):
    table, test = people(), people(400, seed=1)
    ours = nk.evaluate(learner, engine(table, "id", "16MB"), target, test=engine(test, "id", "8MB"))
    whole = nk.evaluate(learner, table, target, test=test)
    assert (ours.score, ours.baseline, ours.spread) == pytest.approx((whole.score, whole.baseline, whole.spread))
    assert ours.measures == pytest.approx({name: whole.measures[name] for name in ours.measures})
    assert (ours.tested, ours.by_class) == (whole.tested, whole.by_class)


def test_folds_test_each_row_once_and_never_on_itself(engine):
    random = np.random.default_rng(0)
    table = framed(random.normal(size=(1_500, 4)), label=random.integers(0, 2, 1_500))
    result = nk.evaluate(nk.KNN(1, "euclidean", "equal"), engine(table, "id"), "label", folds=2)
    assert result.confusion.sum(axis=1).tolist() == np.bincount(table["label"]).tolist()
    assert 0.44 < result.score < 0.56


@pytest.mark.parametrize("is_timed", [True, False])
def test_the_recommender_counts_the_later_event(engine, is_timed):
    random = np.random.default_rng(0)
    columns = {"user": 60, "item": 40, "rating": 5} | ({"time": 50} if is_timed else {})
    events = pl.DataFrame({name: random.integers(1, most + 1, 3_000) for name, most in columns.items()})
    ours, whole = (nk.Recommender().fit(rows) for rows in (engine(events), events))
    for own, theirs in zip(astuple(ours.known.histories), astuple(whole.known.histories), strict=True):
        assert np.array_equal(own, theirs)
    assert ours.recommend(k=3).ids.tolist() == whole.recommend(k=3).ids.tolist()
