"""What a speller has learned."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from nearkin.data import InMemory, shares
from nearkin.errors import InputError, whole_number
from nearkin.learn.spell.lexicon import Lexicon
from nearkin.learn.spell.readings import with_queries, word_by_word, word_options
from nearkin.learn.spell.sources import Counted
from nearkin.learn.spell.words import Cut

MOST_SUGGESTIONS = 1_000


@dataclass(frozen=True, eq=False, repr=False)
class SpellerModel:
    words: Lexicon
    queries: Lexicon  # of two words or more
    trusted: float  # a word counted this often is never changed
    text_column: str | None = None  # if `fit` was given the names
    count_column: str | None = None

    def __repr__(self) -> str:
        return f"SpellerModel({len(self.words.counts):,} words, {len(self.queries.counts):,} queries)"

    def correct(self, texts: Any) -> Any:
        """What was most likely meant by one text, or by each of a list. It may be the text itself."""
        if isinstance(texts, str):
            return texts if self.words.counts.get(texts, 0) >= self.trusted else self._suggested([texts], 1)[0][0]
        return [own[0] for own in self._in_batches(_as_texts(texts), 1)]

    def suggest(self, texts: Any, n: int = 5) -> Any:
        """Up to n readings of one text, or of each of a list. The first is what `correct` gives."""
        count = min(whole_number("n", n), MOST_SUGGESTIONS)
        return (
            self._suggested([texts], count)[0] if isinstance(texts, str) else self._in_batches(_as_texts(texts), count)
        )

    def with_rows(self, data: Any) -> SpellerModel:
        """A new model that has counted these too. They are anything that `Speller.fit` takes."""
        return self.with_counts(Counted.of(data, self.text_column, self.count_column))

    def with_counts(self, more: Counted) -> SpellerModel:
        return replace(self, words=self.words.with_counts(more.words), queries=self.queries.with_counts(more.queries))

    def prepared(self) -> SpellerModel:
        """This model, ready to answer at full speed. A loaded or grown one otherwise gets ready when it is asked."""
        self.words.prepare()
        self.queries.prepare()
        return self

    def _in_batches(self, texts: Sequence[str], count: int) -> list[list[str]]:
        if len(texts) == 1:  # sharing it out would take as long as reading it
            return self._suggested(texts, count)
        distinct = list(dict.fromkeys(texts))
        batches: InMemory[list[str]] = InMemory(shares(len(distinct), 128, 32), "Spelling", distinct.__getitem__)
        self.prepared()
        each = batches.map(lambda batch: self._suggested(batch, count)).collect()
        found = dict(zip(distinct, chain.from_iterable(each), strict=True))
        return [found[text].copy() for text in texts]

    def _suggested(self, texts: Sequence[str], count: int) -> list[list[str]]:
        cuts = list(map(Cut.of, texts))
        options = word_options({word for cut in cuts for word in cut.free}, self.words, self.trusted, count)
        readings = [word_by_word(cut, options, self.words, count) for cut in cuts]
        if self.queries.volumes:
            readings = with_queries(cuts, readings, self.words, self.queries, count)
        return [[cut.rewritten(words) for _, words in own] for cut, own in zip(cuts, readings, strict=True)]


def _as_texts(texts: Any) -> list[str]:
    if not isinstance(texts, Iterable) or isinstance(texts, bytes) or hasattr(texts, "columns"):
        raise InputError(f"The texts are a {type(texts).__name__}; give one string, or a list or column of them.")
    listed = list(texts)
    for row, text in enumerate(listed):
        if not isinstance(text, str):
            raise InputError(f"Row {row} of the texts (from 0) is {text!r:.40}; give a string.")
    return listed
