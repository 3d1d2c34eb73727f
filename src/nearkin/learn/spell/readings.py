"""Read a text word by word, and then see whether a whole query that people have typed is likelier still.

A reading's score is the logarithm of its count, less the cost of the slips that it supposes. Text that is itself
known gets the benefit of the doubt, and the more the shorter it is: long texts are seldom alike by chance.
"""

import math
from collections.abc import Iterable, Sequence

from rapidfuzz.distance import OSA

from nearkin.learn.spell.lexicon import Lexicon, Question, Suggestion, ranked
from nearkin.learn.spell.words import Cut

DOUBT = 6.0  # what it costs to suppose a slip at all in text that is known
SPLIT_COST = 7.0  # of the space between two words, left out
TYPICAL_COST = 6.0  # of an edit
UNSEEN = 0.5  # what a query that is not in the log counts for
NEVER_SEEN = 1e-3  # and what each unknown word multiplies that by
CONTRACTION = 8.0  # added for a word that lacked only its apostrophe: word lists count those far too low

Reading = tuple[float, list[str]]  # a score, and a new text for each word


def word_options(words: Iterable[str], lexicon: Lexicon, trusted: float, count: int) -> dict[str, list[Suggestion]]:
    """For each word that may be a slip, what it may stand for, best first. That includes itself if it is known."""
    counts, questions = lexicon.counts, []
    for word in words:
        if not (known := counts.get(word, 0)):
            if word.removesuffix("'s") not in counts:
                questions.append(Question(word))
        elif known < trusted or count > 1:
            questions.append(Question(word, _weight(word), _standing(word, known) if count == 1 else -math.inf))
    options = {}
    for (word, _, _), found in zip(questions, lexicon.suggest(questions, count), strict=True):
        if known := counts.get(word, 0):
            own = _standing(word, known)
            rivals = [
                (_behind(score, own) if known >= trusted or _only_ends_differ(word, other) else score, other)
                for score, other in found
            ]
            found = ranked([(own, word), *rivals])
        elif others := _splits(word, lexicon) + _contractions(word, lexicon):
            found = ranked(found + others)
        if found:
            options[word] = found
    return options


def word_by_word(cut: Cut, options: dict[str, list[Suggestion]], lexicon: Lexicon, count: int) -> list[Reading]:
    """The best for each word, then the readings that differ from that in one word, scored by what they lose."""
    words, counts, others = cut.words.copy(), lexicon.counts, []
    for place in range(1, len(words)):
        one, other = words[place - 1], words[place]
        is_broken = one and one + other in counts and not (one in counts and other in counts)
        if is_broken and cut.is_spaced(place - 1, place + 1):
            words[place - 1], words[place] = one + other, ""
    for place, word in enumerate(cut.words):
        if word in options and words[place] == word and cut.are_free[place]:
            (best, words[place]), *rest = options[word]
            others += [(best - score, place, other) for score, other in rest]
    if count == 1:
        return [(0.0, words)]
    changed = [
        (-loss, [*words[:place], other, *words[place + 1 :]]) for loss, place, other in sorted(others)[: count - 1]
    ]
    return [(0.0, words), *changed]


def with_queries(
    cuts: Sequence[Cut], readings: Sequence[list[Reading]], words: Lexicon, queries: Lexicon, count: int
) -> list[list[Reading]]:
    """Queries from the log compete with the word-by-word readings, which are now scored as queries too."""
    scored = [_as_queries(cut, own, words, queries) for cut, own in zip(cuts, readings, strict=True)]
    questions = [
        Question(typed := " ".join(cut.words), _weight(typed), own[0][0] if count == 1 else -math.inf)
        for cut, own in zip(cuts, scored, strict=True)
    ]
    merged = []
    for cut, (typed, _, _), own, rivals in zip(
        cuts, questions, scored, queries.suggest(questions, count + 2), strict=True
    ):
        is_known, leading = all(word in words.counts for word in cut.words), own[0][0]
        for score, query in rivals:
            if aligned := cut.aligned(query):
                own.append(
                    (_behind(score, leading) if is_known and _only_ends_differ(typed, query) else score, aligned)
                )
        distinct: dict[str, Reading] = {}
        for reading in sorted(own, key=lambda one: -one[0]):
            distinct.setdefault(_joined(reading[1]), reading)
        merged.append(list(distinct.values())[:count])
    return merged


def _as_queries(cut: Cut, readings: list[Reading], words: Lexicon, queries: Lexicon) -> list[Reading]:
    """Best first. What was typed is among them if it is in the log."""
    typed, read = " ".join(cut.words), _joined(readings[0][1])
    score = _log_count(read, words, queries)
    if typed != read:
        score -= _weight(typed) * TYPICAL_COST * OSA.distance(typed, read, score_cutoff=8)
    elif all(word in words.counts for word in cut.words):
        score += _weight(typed) * DOUBT
    scored = [(score + loss, own) for loss, own in readings]
    if typed != read and typed in queries.counts:
        scored.append((_standing(typed, queries.counts[typed]), cut.words))
    return sorted(scored, key=lambda one: -one[0])


def _log_count(query: str, words: Lexicon, queries: Lexicon) -> float:
    if known := (queries if " " in query else words).counts.get(query, 0):
        return math.log(known)
    return math.log(UNSEEN) + math.log(NEVER_SEEN) * sum(word not in words.counts for word in query.split(" "))


def _splits(word: str, lexicon: Lexicon) -> list[Suggestion]:
    counts, splits = lexicon.counts, []
    for place in range(1, len(word) if 4 <= len(word) < 128 else 0):
        if word[place:] in counts and word[:place] in counts:
            one, other = word[:place], word[place:]
            splits.append((math.log(counts[one] / lexicon.total * counts[other]) - SPLIT_COST, f"{one} {other}"))
    return splits


def _contractions(word: str, lexicon: Lexicon) -> list[Suggestion]:
    mended = f"{word[:-1]}'{word[-1:]}", f"{word[:-2]}'{word[-2:]}"
    return [(math.log(lexicon.counts[one]) + CONTRACTION, one) for one in mended if one in lexicon.counts]


def _weight(known: str) -> float:
    return max(3 / max(len(known), 3), 0.25)


def _standing(known: str, count: float) -> float:
    return math.log(count) + _weight(known) * DOUBT


def _behind(score: float, leading: float) -> float:
    return min(score, leading - 1e-6)


def _only_ends_differ(one: str, other: str) -> bool:
    """As a word and its plural do. If both are known, neither is a slip for the other."""
    return one.startswith(other) or other.startswith(one)


def _joined(words: list[str]) -> str:
    return " ".join(filter(None, words))
