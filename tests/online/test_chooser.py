import itertools
import random
import runpy
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import nearkin as nk
from nearkin.online import KNN, BestGuess, Chooser, Guess, Guesser, Mean, Mode, NaiveBayes, evaluate


@dataclass(frozen=True, eq=False, repr=False)
class Always(Guesser):
    answer: object

    @property
    def name(self):
        return f"always {self.answer}"

    def answer_for(self, cells):
        return self.answer

    def with_answer(self, cells, answer):
        return self.after()


def told(chooser, answers, user=None):
    for answer in answers:
        chooser = chooser.updated({}, answer, user)
    return chooser


@pytest.fixture
def howell(datasets):
    return nk.read(datasets / "howell" / "Howell1.csv")


@pytest.mark.parametrize("seed", [None, 0, 1, 2])
def test_on_howell_it_is_within_five_percent_of_its_best_guesser(howell, seed):
    rows = howell if seed is None else howell.sample(fraction=1, shuffle=True, seed=seed)
    scores = evaluate(Chooser(), rows, "weight").scores
    assert scores.pop("chooser") < 1.05 * min(scores.values())
    assert scores["5-NN"] == pytest.approx(3.3, abs=0.2)
    weights = rows["weight"].to_numpy()
    assert scores["mean"] == pytest.approx(np.mean([abs(weights[:row].mean() - weights[row]) for row in range(1, 544)]))


def test_it_recovers_when_the_weights_turn_to_pounds(howell):
    pounds = howell.sample(fraction=1, shuffle=True, seed=0).with_columns(pl.col("weight") * 2.2)
    progress = evaluate(Chooser(), pl.concat([howell, pounds]), "weight")
    errors = progress.curve(window=100)
    assert errors[544 + 250] < 1.3 * 2.2 * errors[543] < progress.curve("5-NN", 100)[544 + 250]
    assert progress.guesser.leader == "5-NN of the last 100"


def test_it_recovers_when_the_labels_swap():
    x = np.random.default_rng(0).normal(size=800)
    progress = evaluate(Chooser(), {"x": x}, np.where((x > 0) == (np.arange(800) < 500), "up", "down"))
    assert progress.score_name == "accuracy"
    assert progress.curve(window=100)[[499, 799]].min() > 0.9


def test_scores_are_plain_means_until_the_memory_is_full_and_then_fade():
    chooser = told(Chooser(Always(0), Always(10), memory=3), [1, 2, 6])
    assert chooser.leaderboard() == [("always 0", 3, "mean absolute error"), ("always 10", 7, "mean absolute error")]
    assert [one.score for one in told(chooser, [12]).leaderboard()] == pytest.approx([7 + (2 - 7) / 3, 6])


def test_the_order_of_the_guessers_does_not_matter():
    outcomes = set()
    for guessers in itertools.permutations([Always(1), Always(3), Mean(), Mode()]):
        chooser = told(Chooser(*guessers), [2, 2, 2])
        outcomes.add((tuple(chooser.leaderboard()), tuple(chooser.guess({}, seed=seed) for seed in range(9))))
    assert len(outcomes) == 1


def test_a_user_has_a_leader_and_a_newcomer_gets_everyones():
    chooser = told(told(Chooser(Always("tea"), Always("milk")), ["tea"] * 60, "ann"), ["milk"] * 5, "bob")
    assert [chooser.predict({}, user) for user in ("ann", "bob", "cat", None)] == ["tea", "milk", "tea", "tea"]
    assert chooser.leaderboard("cat") == chooser.leaderboard()


def test_verdicts_shift_the_draw_but_never_below_the_floor():
    chooser = Chooser(Always("tea"), Always("milk"), floor=0.1)
    for liked in ("tea", "milk"):
        for _ in range(600):
            guess = chooser.guess({})
            chooser = chooser.judged({}, guess, guess.answer == liked)
        draws = Counter(chooser.guess({}, seed=seed).by for seed in range(2_000))
        assert chooser.leader == f"always {liked}"
        assert draws[chooser.leader] / 2_000 == pytest.approx(1 / 1.1, abs=0.025)
    assert chooser.learned == 1_200


def test_verdicts_alone_teach_the_guessers(tmp_path):
    likes, draws = {8: "coffee", 16: "tea", 22: "cocoa"}, random.Random(0)
    chooser = Chooser(BestGuess("hour", guesses=["tea", "coffee", "cocoa"]), Mode(), NaiveBayes())
    for _ in range(200):
        item = {"hour": draws.choice(list(likes))}
        guess = chooser.guess(item, "ann")
        chooser = chooser.judged(item, guess, guess.answer == likes[item["hour"]], "ann")
    nk.save(chooser, tmp_path / "waiter.kin")
    loaded = nk.load(tmp_path / "waiter.kin")
    assert {hour: loaded.predict({"hour": hour}, "ann") for hour in likes} == likes
    assert loaded.leaderboard("ann") == chooser.leaderboard("ann")


def test_verdicts_on_numbers_take_over_once_they_are_commoner():
    chooser = told(Chooser(Always(0), Always(10)), [1, 1])
    for _ in range(3):
        assert chooser.leaderboard()[0] == ("always 0", 1, "mean absolute error")
        chooser = chooser.judged({}, Guess(10, "always 10"), True)
    assert chooser.leaderboard()[0] == ("always 10", 1, "accuracy")


def test_numbered_labels_are_voted_on_when_the_task_says_so():
    for chooser in (Chooser(KNN(), task="classify"), Chooser(KNN(), NaiveBayes())):
        assert told(chooser, [1, 1, 7]).guessers[0].predict({}) == 1


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Chooser(Mean(), Mean()), "Two guessers"),
        (lambda: Chooser(Mean), "not a guesser"),
        (lambda: Chooser(Mean(), NaiveBayes()), "cannot classify"),
        (lambda: Chooser(floor=0), "floor"),
        (lambda: Chooser().updated({}, 1, user=[1]), "user"),
        (lambda: Chooser().judged({}, Chooser().guess({}), False), "None of the guessers"),
        (lambda: Chooser(Always(1)).judged({}, Guess(1, "always 1"), "no"), "True or False"),
        (lambda: evaluate(Mean(), {"x": [1, 2], "y": ["a", "b"]}, "y"), "Row 1: The answer is 'a'"),
        (lambda: evaluate(Mean(), [[1], [2]], [1, 2]), "give a table"),
        (lambda: evaluate(nk.KNN(), {"x": [1, 2]}, [1, 2]), "not a guesser"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(nk.InputError, match=message):
        mistake()


def test_evaluation_guesses_before_it_learns_and_skips_rows_with_no_answer():
    progress = evaluate(Mean(), [{"x": 0, "y": y} for y in (10, None, 20, 30, 0)], "y")
    assert progress.predictions == (None, 10, 15, 20)
    assert (progress.score, progress.guesser.learned) == (15, 4)
    np.testing.assert_array_equal(progress.curve(window=2), [np.nan, 10, 12.5, 17.5])


def test_the_plot_names_every_guesser(tmp_path):
    progress = evaluate(Chooser(Mean(by="$x$"), Mode()), {"$x$": [1, 2, 1]}, [1.0, 2.0, 3.0])
    nk.plot_progress(progress, tmp_path / "plot.svg")
    assert all(name in (tmp_path / "plot.svg").read_text() for name in ("chooser", "mean by $x$", "mode"))
    with pytest.raises(nk.InputError, match="png"):
        nk.plot_progress(progress, tmp_path / "plot.txt")


def test_the_example(datasets, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["", str(datasets / "howell" / "Howell1.csv"), str(tmp_path / "plot.png")])
    runpy.run_path(Path(__file__).parents[2] / "examples" / "guess_your_weight.py")
    assert "3.33 kg off on average: chooser" in capsys.readouterr().out
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
