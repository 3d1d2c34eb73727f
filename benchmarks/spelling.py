"""Spelling. Run as a module, it prints the accuracy."""

import re
from functools import cache, partial

import numpy as np
from symspellpy import SymSpell, Verbosity

import nearkin as nk
from benchmarks import datasets
from benchmarks.harness import OURS, Contest, Row


def symspell(counts: dict[str, int]) -> SymSpell:
    speller = SymSpell()
    for entry, count in counts.items():
        speller.create_dictionary_entry(entry, count)
    return speller


def their_answers(speller: SymSpell, words: list[str]) -> list[str]:
    return [speller.lookup(word, Verbosity.TOP, include_unknown=True)[0].term for word in words]


def right(answers: list[str], pairs: list[tuple[str, str]]) -> str:
    return f"{np.mean([answer == meant for answer, (_, meant) in zip(answers, pairs, strict=True)]):.1%}"


def correcting(source, at_once: bool) -> Contest:
    counts, pairs = source()
    ours, theirs, typed = nk.Speller().fit(counts), symspell(counts), [typed for typed, _ in pairs]
    entrants = {
        OURS: lambda: ours.correct(typed) if at_once else [ours.correct(one) for one in typed],
        "symspellpy": partial(their_answers, theirs, typed),
    }
    return Contest(entrants, lambda answers: ", ".join(f"{name} {right(own, pairs)}" for name, own in answers.items()))


def building(source) -> Contest:
    counts = source()[0]
    entrants = {OURS: lambda: nk.Speller().fit(counts), "symspellpy": partial(symspell, counts)}
    return Contest(entrants, lambda _: "", is_long=len(counts) > 100_000)


def words(name: str = "wikipedia.dat") -> tuple[dict[str, int], list[tuple[str, str]]]:
    return datasets.word_counts(), datasets.misspellings(name)


@cache
def log() -> tuple[dict[str, int], list[tuple[str, str]]]:
    """A million queries of two to four common words, and 500 of the commoner ones with a letter left out."""
    random, vocabulary, counts = np.random.default_rng(0), np.array(list(datasets.word_counts())[100:30_100]), {}
    while len(counts) < 1_000_000:
        drawn = vocabulary[(random.random((50_000, 4)) ** 3 * len(vocabulary)).astype(int)].tolist()
        for own, size in zip(drawn, random.integers(2, 5, len(drawn)), strict=True):
            if len(counts) < 1_000_000:
                counts.setdefault(" ".join(own[:size]), 1_000_000 // (len(counts) + 1))
    meant = list(counts)[:100_000:200]
    places = [random.integers(len(query)) for query in meant]
    return counts, [(query[:place] + query[place + 1 :], query) for query, place in zip(meant, places, strict=True)]


ROWS = [
    Row("Spelling", "a list: wikipedia.dat's 2,455 words", partial(correcting, words, True)),
    Row("Spelling", "a list: aspell.dat's 531 words", partial(correcting, partial(words, "aspell.dat"), True)),
    Row("Spelling", "one word at a time: wikipedia.dat", partial(correcting, words, False)),
    Row("Spelling", "building from 82,834 words", partial(building, words)),
    Row("Spelling", "a log of a million queries, 500 looked up", partial(correcting, log, True)),
    Row("Spelling", "a log of a million queries, building", partial(building, log)),
]


def main() -> None:
    counts = datasets.word_counts()
    ours, theirs = nk.Speller().fit(counts), symspell(counts)
    print("\n| misspellings | pairs | nearkin | symspellpy |\n|---|---|---|---|")
    for name in ("wikipedia.dat", "aspell.dat", "spell-testset1.txt", "spell-testset2.txt"):
        pairs = datasets.misspellings(name)
        typed = [typed for typed, _ in pairs]
        answers = ours.correct(typed), their_answers(theirs, typed)
        print(f"| {name} | {len(pairs)} | {' | '.join(right(own, pairs) for own in answers)} |")
    text = re.sub("<ERR.*?</ERR>", "", datasets.real("spelling/holbrook-tagged.dat").read_text(), flags=re.DOTALL)
    sound = re.findall(r"[A-Za-z]+(?:'[a-z]+)?", text)
    for name, answers in (
        (OURS, ours.correct(sound)),
        ("symspellpy", their_answers(theirs, [one.lower() for one in sound])),
    ):
        changed = [word for word, answer in zip(sound, answers, strict=True) if word.lower() != answer.lower()]
        listed = sum(word.lower() in counts for word in changed)
        print(f"\n{name} changes {len(changed) / len(sound):.2%} of Holbrook's {len(sound):,} correct words.")
        print(f"Of those, {listed} are in the word list.")


if __name__ == "__main__":
    main()
