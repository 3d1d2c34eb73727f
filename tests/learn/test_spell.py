import math
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from rapidfuzz.distance import OSA

import nearkin as nk
from benchmarks import datasets as real
from nearkin.learn.spell.lexicon import Lexicon, Question
from nearkin.learn.spell.slips import usual_slips

LOG = {"inigo montoya": 910, "indigo montoya": 12, "inigo mantoya": 3, "hannah montana": 500, "indigo dye": 40}
SHOP = {"wireless": 900, "mouse": 800, "house": 5_000, "use": 9_000, "cable": 300, "the": 50_000, "don't": 400}


def plain_cost(typed, meant):
    slips = usual_slips()

    def kind(letter):
        return slips.kinds[min(ord(letter), len(slips.kinds) - 1)]

    def gap(text, end, costs, if_double):
        return if_double if end > 1 and text[end - 1] == text[end - 2] else costs[kind(text[end - 1])]

    best = {(0, 0): slips.first_letter * (typed[0] != meant[0])}
    for i, j in list(np.ndindex(len(typed) + 1, len(meant) + 1))[1:]:
        ways = [best[i - 1, j] + gap(typed, i, slips.extra, slips.extra_double)] if i else []
        ways += [best[i, j - 1] + gap(meant, j, slips.missing, slips.missing_double)] if j else []
        if i and j:
            one, other = typed[i - 1], meant[j - 1]
            ways.append(best[i - 1, j - 1] + (one != other) * slips.replaced[kind(one), kind(other)])
        if min(i, j) > 1 and typed[i - 2 : i] == meant[j - 2 : j][::-1]:
            ways.append(best[i - 2, j - 2] + slips.swapped)
        best[i, j] = min(ways)
    return best[len(typed), len(meant)]


def slipped(text, letters, random):
    for _ in range(random.integers(5)):
        at, letter = random.integers(len(text) + 1), random.choice(list(letters))
        text = (
            text[:at]
            + [letter + text[at:], letter + text[at + 1 :], text[at + 1 :], text[at : at + 2][::-1] + text[at + 2 :]][
                random.integers(4)
            ]
        )
    return text[:63] or letters[0]


@pytest.mark.parametrize("letters", ["abc", "aeéstnr ", "мирдоб水火"])
@pytest.mark.parametrize("count", [1, 4])
def test_the_index_finds_what_a_look_at_every_entry_does(letters, count):
    random = np.random.default_rng(len(letters))
    stems = ["".join(random.choice(list(letters), length)) for length in [*range(1, 36), 60, 63] * 2]
    counts = {slipped(stem, letters, random): int(random.integers(1, 10**6)) for stem in stems * 4}
    texts = [slipped(entry, letters, random) for entry in counts]
    for text, found in zip(
        texts, Lexicon().with_counts(counts).suggest(list(map(Question, texts)), count), strict=True
    ):
        limit = 3 if len(text) >= 6 else min(len(text) - 2, 2)
        near = [entry for entry in counts if 0 < OSA.distance(text, entry) <= limit]
        expected = sorted(((math.log(counts[entry]) - plain_cost(text, entry), entry) for entry in near), reverse=True)
        assert [entry for _, entry in found] == [entry for _, entry in expected[:count]]
        assert [score for score, _ in found] == pytest.approx([score for score, _ in expected[:count]], abs=1e-4)


@pytest.mark.parametrize(
    "typed", ["Indigo Montoya", "Inigo Montana", "Neego Montoya", "Inigo Mantoya", "Inigo Montoya", "Inigo Mon Toya"]
)
def test_names_from_a_log(typed):
    assert nk.Speller().fit(LOG).correct(typed) == "Inigo Montoya"


@pytest.mark.parametrize(
    "typed",
    ["hannah montana", "indigo", "indigo dye", "", "  ?! ", "iphone 14", "blue shoe", "set you free", "baby toy"],
)
def test_sound_queries_stay(typed):
    log = LOG | {"iphone 15": 90_000, "iphone 14": 2, "blue shoes": 9_000, "blue shoe": 5}
    log |= {"set me free": 2, "you": 1, "cat toy": 40}
    assert nk.Speller().fit(log).correct(typed) == typed


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Wireles mouse, USB-C, $19.99", "Wireless mouse, USB-C, $19.99"),
        ("WIRELES MOUZE", "WIRELESS MOUSE"),
        ("wirelessmouse", "wireless mouse"),
        ("Wir eless\tmouze\r\n", "Wireless\tmouse\r\n"),
        ("teh mouse's cabel, dont", "the mouse's cable, don't"),
        ("mouze@cabel.com https://x.org/mouze my_mouze mouze2 iMouze", None),
        ("5 ue /use/mouze", None),
        ("qzxvqzxvqzxvqzxvqzxvqzxvq", None),
        ("mouze" * 5_000, None),
        ("\ud800 \0", None),
    ],
    ids=lambda text: ascii(text)[:20],
)
def test_only_slips_change(typed, meant):
    assert nk.Speller().fit(SHOP).correct(typed) == (meant or typed)


def test_other_scripts():
    speller = nk.Speller().fit("Привет, мир! नमस्ते दुनिया. Καλημέρα. 大阪大学. Un café.")
    typed = ["Превет!", "नमसते", "καλημερα", "大阪大字", "cafe", "cafe\u0301"]
    assert speller.correct(typed) == ["Привет!", "नमस्ते", "καλημέρα", "大阪大学", "café", "cafe\u0301"]


def test_a_tie_goes_the_same_way_in_every_process():
    code = "import nearkin as nk; print(nk.Speller().fit(dict.fromkeys({'cat', 'bat'}, 5)).suggest('aat'))"
    for seed in "12":
        run = subprocess.run(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True
        )
        assert run.stdout.strip() == b"['bat', 'cat']"


def test_suggestions_begin_with_the_correction_and_are_distinct():
    speller, typed = nk.Speller().fit(LOG | SHOP), ["nouse", "mouse", "inigo mantoya", "teh nouse", "zzz"]
    found = speller.suggest(typed, 4)
    assert [own[0] for own in found] == speller.correct(typed) == [speller.correct(one) for one in typed]
    assert all(len(set(own)) == len(own) <= 4 for own in found)
    assert found[0] == ["mouse", "house", "use"]


@pytest.mark.parametrize(
    "data",
    [
        ["Red Shoes"] * 30 + ["red shoos", None],
        pd.Series(["red shoes"] * 30 + ["red shoos", None], dtype="string"),
        [("red shoes", 30), ("red shoos", 1)],
        {"Top queries": ["red shoes", "red shoos"], "hits": [30, 1], "day": [4, 5]},
        np.array(["red shoes"] * 30 + ["red shoos"]),
        pd.Series(["red shoes"] * 30 + ["red shoos"]).value_counts(),
        pl.DataFrame({"what": ["red shoes", "red shoos", None], "times": [30, 1, 9]}),
        pd.DataFrame({"user_id": range(31), "Query": ["red shoes"] * 30 + ["red shoos"]}),
        {"Count": [10, 20, 1], "query": ["red shoes", "RED  shoes!", "red shoos"], "page": list("abc")},
    ],
)
def test_every_kind_of_log_gives_the_same_counts(data):
    assert dict(nk.Speller().fit(data).queries.counts) == {"red shoes": 30, "red shoos": 1}


def test_added_rows_are_read_as_the_first_were():
    speller = nk.Speller().fit({"kw": ["red hat"], "vol": [2], "cost": [7]}, text="kw", count="vol")
    grown = speller.with_rows({"kw": ["red hat"], "vol": [900], "cost": [7]}).with_rows("Red hat")
    assert grown.queries.counts["red hat"] == 903


def test_growing_equals_fitting_on_all_and_files_no_old_entry_again(tmp_path):
    first = nk.Speller().fit(SHOP | LOG)
    grown = first.with_rows(["mousse"] * 3).with_rows({"inigo mantoya": 5_000})
    assert grown.words.volumes[0] is first.words.volumes[0]
    whole = nk.Speller().fit(SHOP | LOG | {"mousse": 3, "inigo mantoya": 5_003})
    typed = ["moussse", "inigo mantoya", "inigo mntoya", "wireles"]
    nk.save(grown, tmp_path / "words.kin")
    for model in grown, nk.load(tmp_path / "words.kin"), pickle.loads(pickle.dumps(grown)):
        assert model.suggest(typed) == whole.suggest(typed)
    assert (first.correct("inigo mantoya"), grown.correct("inigo mantoya")) == ("inigo montoya", "inigo mantoya")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: nk.Speller().fit({}), "no word to learn"),
        (lambda: nk.Speller().fit({"a": -1}), "'a' has the count -1"),
        (lambda: nk.Speller().fit({"a": 10**400}), "'a' has the count 1000"),
        (lambda: nk.Speller().fit({"q": ["x"], "clicks": [1], "views": [2]}), "Which of 'clicks', 'views'"),
        (lambda: nk.Speller().fit([1, 2]), "1 is not a query"),
        (lambda: nk.Speller().fit({"a": ["x"], "b": ["y"]}), "Which of 'a', 'b'"),
        (lambda: nk.Speller().fit(SHOP).correct(["a", None]), "Row 1"),
        (lambda: nk.Speller().correct("a"), "settings only"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(nk.InputError, match=message):
        mistake()


def test_accuracy_with_symspells_word_list(datasets):
    counts = real.word_counts()
    speller = nk.Speller().fit(counts)
    for name, least in {"wikipedia.dat": 0.82, "aspell.dat": 0.62, "spell-testset2.txt": 0.82}.items():
        typed, meant = zip(*real.misspellings(name), strict=True)
        assert np.mean(np.array(speller.correct(typed)) == meant) >= least
    assert speller.correct(list(counts)) == list(counts)
    assert speller.correct("Wireles mouse, USB-C, $19.99") == "Wireless mouse, USB-C, $19.99"
    assert speller.correct("dont, 5 kg") == "don't, 5 kg"
