import pickle
import random
from collections import Counter
from datetime import date, datetime

import numpy as np
import pytest

import nearkin as nk
from nearkin.online import KNN, BestGuess, Chooser, ClusterMean, Mean, Mode, NaiveBayes, knn
from nearkin.online.ledger import Journal, Ledger

FOR_NUMBERS = [Mean(), Mean("town", 7), ClusterMean(3), KNN(), KNN(3, 20), Chooser()]
FOR_LABELS = [Mode(), Mode("town"), BestGuess("town"), KNN(), NaiveBayes(), Chooser()]
CASES = [(one, False) for one in FOR_NUMBERS] + [(one, True) for one in FOR_LABELS]
every_guesser = pytest.mark.parametrize(("start", "labels"), CASES, ids=[f"{one.name}-{kind}" for one, kind in CASES])


@pytest.fixture(autouse=True)
def short_tail(monkeypatch):
    monkeypatch.setattr(knn, "TAIL_CELLS", 0)


def stream(count, labels=False, seed=0):
    """With gaps, and a key that comes late."""
    draws, rows = random.Random(seed), []
    for row in range(count):
        x, town = draws.gauss(0, 1), draws.choice(["leeds", "york", "hull", None])
        item = {"x": x, "noise": draws.choice([None, draws.gauss(0, 1000)]), "town": town}
        answer = 3 * x + (town == "york") + draws.gauss(0, 0.3)
        rows.append(
            (item | ({"late": draws.random()} if row > 30 else {}), f"c{round(answer / 3)}" if labels else answer)
        )
    return rows


def taught(guesser, rows):
    for item, answer in rows:
        guesser = guesser.updated(item, answer)
    return guesser


def guesses(guesser):
    return [guesser.predict(item) for item, _ in stream(35, seed=9)]


@every_guesser
def test_it_starts_from_nothing_and_counts_answers(start, labels):
    assert (start.predict({"x": 1}), start.learned) == (None, 0)
    ((item, answer),) = stream(1, labels)
    assert start.updated(item, answer).predict({"other": "key"}) == answer
    assert taught(start, stream(25, labels)).learned == 25


@every_guesser
def test_branches_are_independent_and_replay_rebuilds_them(start, labels):
    rows, others = stream(130, labels), stream(40, labels, seed=1)
    trunk = taught(start, rows[:90])
    before, one, _ = guesses(trunk), taught(trunk, rows[90:]), taught(trunk, others)
    assert guesses(trunk) == before
    assert guesses(one) == guesses(taught(start, rows))


@every_guesser
def test_it_goes_on_learning_after_saving_or_pickling(start, labels, tmp_path):
    rows = stream(150, labels)
    for stop in (0, 100):
        half = taught(start, rows[:stop])
        nk.save(half, tmp_path / "half.kin")
        expected = guesses(taught(half, rows[stop : stop + 50]))
        for copy in (nk.load(tmp_path / "half.kin"), pickle.loads(pickle.dumps(half))):
            assert (copy.name, copy.learned) == (half.name, stop)
            assert guesses(taught(copy, rows[stop : stop + 50])) == expected


@every_guesser
def test_odd_cells_never_spoil_a_later_update(start, labels):
    odd = [None, float("nan"), "", "text", True, 10**30, -1e100, 1e100, 1e-300, 0, np.float32(2), date(2020, 1, 1)]
    draws, guesser = random.Random(0), start
    for _, answer in stream(120, labels):
        item = {key: draws.choice(odd) for key in draws.sample(["x", "town", 3, "", "\ud800"], draws.randrange(5))}
        guesser = guesser.updated(item, answer)
        assert isinstance(guess := guesser.predict(item), str) or np.isfinite(guess)


@every_guesser
def test_bad_input_is_refused(start, labels):
    guesser = taught(start, stream(3, labels))
    for answer in [None, float("nan"), float("inf"), 10**400, 1e153, [1], ""] + ([] if labels else ["heavy"]):
        with pytest.raises(nk.InputError, match="The answer is"):
            guesser.updated({}, answer)
    for item in ([1], {"x": float("inf")}, {"x": [1, 2]}):
        with pytest.raises(nk.InputError, match="The item"):
            guesser.predict(item)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Mean(by=3),
        lambda: Mean(memory=0),
        lambda: KNN(0),
        lambda: KNN(task="guess"),
        lambda: ClusterMean(0),
        lambda: BestGuess(guesses="tea"),
    ],
)
def test_bad_settings_are_refused(make):
    with pytest.raises(nk.InputError):
        make()


def test_a_later_change_to_an_item_does_not_reach_the_guesser():
    item = {"x": 0}
    guesser = KNN(1).updated(item, 1)
    item["x"] = 100
    assert guesser.updated({"x": 10}, 2).predict({"x": 1}) == 1


def test_dates_count_in_seconds():
    guesser = taught(KNN(1), [({"day": date(2020, 1, 1)}, 1), ({"day": date(2021, 1, 1)}, 2)])
    assert guesser.predict({"day": datetime(2020, 11, 1, 12)}) == 2


def test_means_and_modes_are_the_plain_ones():
    numbers, labels = stream(300), stream(300, labels=True)
    mean, mode = taught(Mean(by="town"), numbers), taught(Mode(by="town"), labels)
    for town in ("york", None, "nowhere"):
        inside = [town == "nowhere" or item["town"] == town for item, _ in numbers]
        assert mean.predict({"town": town}) == pytest.approx(np.array([one for _, one in numbers])[inside].mean())
        counts = Counter(np.array([one for _, one in labels])[inside])
        assert counts[mode.predict({"town": town})] == max(counts.values())
    assert mean.predict({"town": " York"}) == mean.predict({"town": "york"})


def test_those_with_a_memory_forget():
    rows = [({"x": row % 10}, 1 if row < 300 else 9) for row in range(400)]
    assert taught(Mode(), rows).predict({}) == 1
    for guesser in (Mean(memory=10), BestGuess(), KNN(memory=50)):
        assert taught(guesser, rows).predict({"x": 3}) == pytest.approx(9, abs=0.01)
    assert len(list(taught(KNN(memory=50), rows).rows)) <= 100


def test_best_guess_keeps_its_own_guesses_and_few_others():
    guesser = taught(BestGuess(guesses=["tea"]), [({}, number) for number in range(200)])
    assert len(fitness := guesser.summaries.get(())) == 65
    assert ("tea" in fitness, guesser.predict({})) == (True, 199)


def test_cluster_mean_finds_the_groups_and_counts_an_answer_at_once():
    draws = random.Random(0)
    rows = [({"x": 100 * (row % 3) + draws.random()}, 10 * (row % 3) + draws.random()) for row in range(100)]
    for stop in (99, 100):
        own = [answer for item, answer in rows[:stop] if item["x"] < 50]
        assert taught(ClusterMean(3), rows[:stop]).predict({"x": 5}) == pytest.approx(np.mean(own))


@pytest.mark.parametrize("labels", [False, True])
@pytest.mark.parametrize("has_ties", [False, True])
def test_knn_answers_as_the_batch_model_does_with_every_row(labels, has_ties):
    rows, guesser = stream(420, labels), KNN(4)
    rows = [({"x": round(item["x"] * 3), "town": item["town"]} if has_ties else item, answer) for item, answer in rows]
    for row, (item, answer) in enumerate(rows):
        if row and row % 7 == 0:
            items, answers = zip(*guesser.rows, strict=True)
            assert list(answers) == [answer for _, answer in rows[:row]]
            batch = nk.KNN(4, "euclidean", "equal", guesser.task).fit(guesser.encoder.matrix(items), answers)
            (expected,) = batch.predict(guesser.encoder.matrix([{k: v for k, v in item.items() if v is not None}]))
            assert guesser.predict(item) == (expected if labels else pytest.approx(expected))
        guesser = guesser.updated(item, answer)


@pytest.mark.parametrize("labels", [False, True])
def test_many_tied_rows_in_the_tail_share_the_vote(labels):
    rows = [({"x": float(row < 2)}, answer) for row, (_, answer) in enumerate(stream(200, labels))]
    items, answers = zip(*rows, strict=True)
    expected = nk.KNN(5, "euclidean", "equal").fit(list(items), answers).predict(items[1:3]).tolist()
    assert list(map(taught(KNN(memory=200), rows).predict, items[1:3])) == pytest.approx(expected)


@pytest.mark.parametrize("width", [3, 40])
def test_knn_finds_the_plain_neighbours_through_the_kernels(width, kernels):
    vectors = np.random.default_rng(0).normal(size=(330, width))
    items = [{f"x{column}": value for column, value in enumerate(row)} for row in vectors.tolist()]
    guesser = taught(KNN(3), zip(items[:300], range(300), strict=True))
    known, queries = np.split(guesser.encoder.matrix(items), [300])
    nearest = np.linalg.norm(queries[:, None] - known, axis=2).argsort(axis=1)[:, :3]
    assert list(map(guesser.predict, items[300:])) == pytest.approx(nearest.mean(axis=1))


def test_knn_scales_numbers_as_a_table_is_scaled():
    rows = [({"noise": item["noise"], "x": item["x"]}, answer) for item, answer in stream(94)]
    guesser, (items, answers) = taught(KNN(), rows), zip(*rows, strict=True)
    assert guesser.due == 141  # so it has just been refitted
    queries = [{"noise": item["noise"], "x": item["x"]} for item, _ in stream(20, seed=1)]
    expected = nk.KNN(5, "euclidean", "equal").fit(list(items), answers).predict(queries)
    assert list(map(guesser.predict, queries)) == pytest.approx(expected)


def test_a_tied_vote_goes_to_the_nearer_class():
    assert taught(KNN(2), [({"x": 1}, "zebra"), ({"x": 3}, "ant")]).predict({"x": 0}) == "zebra"


def test_naive_bayes_answers_as_the_batch_model_does():
    rows, queries = stream(200, labels=True), [item for item, _ in stream(100, seed=1)]
    items, answers = zip(*rows, strict=True)
    expected = nk.NaiveBayes().fit(list(items), answers).predict(queries)
    assert list(map(taught(NaiveBayes(), rows).predict, queries)) == expected.tolist()


def test_a_ledger_is_a_dict_in_few_parts_that_it_shares():
    draws, ledger, plain = random.Random(0), Ledger(), {}
    for step in range(20_000):
        before, key = ledger, draws.randrange(10_000)
        ledger, plain[key] = ledger.with_entry(key, step), step
        assert len(ledger.parts) < 10
    assert ledger.parts[0] is before.parts[0]
    assert list(map(ledger.get, range(10_000))) == list(map(plain.get, range(10_000)))


def test_a_journal_keeps_the_order():
    journal = Journal()
    for step in range(500):
        journal = journal.appended(({"x": step}, step))
    assert list(journal) == [({"x": step}, step) for step in range(500)]
