"""Cut a text into words, and put other words in their place with its case, punctuation and numbers kept."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import regex
from rapidfuzz.distance import OSA

_ADDRESS = r"(?<!\S)(?:[.~]*/|\S*?(?:[@_\\]|://|\p{L}\.\p{L}))\S*"  # of mail, a page or a file; or a name in a program
_WORDS = regex.compile(rf"{_ADDRESS}(*SKIP)(*FAIL)|([\p{{L}}\p{{M}}\p{{N}}]+(?:['\u2019][\p{{L}}\p{{M}}]+)*)")


def plain(word: str) -> str:
    """How a lexicon spells it."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFC", word.replace("İ", "i").lower()).replace("\u2019", "'")


def plain_words(text: str) -> list[str]:
    return plain(text).split() if text.replace(" ", "").isalnum() else [plain(word) for word in _WORDS.findall(text)]


def cased_like(typed: str, word: str) -> str:
    word = word.replace("'", "\u2019") if "\u2019" in typed else word
    if typed.isupper() and len(typed) > 1:
        return word.upper()
    return word[:1].title() + word[1:] if typed[0].isupper() else word


class Cut(NamedTuple):
    pieces: list[str]  # what stands before the first word, that word, what follows it, and so on
    words: list[str]  # plain
    are_free: list[bool]  # not those with digits, acronyms, or the like of "iPhone"

    @staticmethod
    def of(text: str) -> "Cut":
        if text.isalpha() and text.islower():
            return Cut(["", text, ""], [plain(text)], [True])
        pieces, is_shouted = _WORDS.split(text), text.isupper()
        return Cut(
            pieces, [plain(word) for word in pieces[1::2]], [not _is_fixed(word, is_shouted) for word in pieces[1::2]]
        )

    @property
    def free(self) -> Iterable[str]:
        """The words that may be changed."""
        return compress(self.words, self.are_free)

    def is_spaced(self, first: int, stop: int) -> bool:
        """Whether only a space stands between these words, and all are free."""
        return all(self.are_free[first:stop]) and set(self.pieces[2 * first + 2 : 2 * stop : 2]) <= {" "}

    def rewritten(self, words: Sequence[str]) -> str:
        """With one new text for each word. An empty one joins its place to the word before."""
        if len(words) == 1 and self.pieces == ["", *self.words, ""]:
            return words[0]
        pieces = self.pieces.copy()
        for place, (old, new) in enumerate(zip(self.words, words, strict=True)):
            if not new:
                pieces[2 * place] = pieces[2 * place + 1] = ""
            elif new != old:
                pieces[2 * place + 1] = cased_like(pieces[2 * place + 1], new)
        return "".join(pieces)

    def aligned(self, query: str) -> list[str] | None:
        """Another query for `rewritten`, unless it adds, drops or replaces a word, or changes what must stay."""
        old, new = self.words, query.split(" ")
        if len(old) == len(new):
            changes = zip(old, new, self.are_free, strict=True)
            return (
                new
                if all(OSA.distance(one, other) <= 0.6 * len(one) * is_free for one, other, is_free in changes)
                else None
            )
        first, last = _shared(old, new), _shared(old[::-1], new[::-1])
        if first + last >= min(len(old), len(new)) or not self.is_spaced(first, len(old) - last):
            return None
        middle = new[first : len(new) - last]
        kept = min(len(middle), len(old) - first - last) - 1
        spread = [*middle[:kept], " ".join(middle[kept:])] + [""] * (len(old) - len(new))
        return old[:first] + spread + old[len(old) - last :]


def _shared(one: list[str], other: list[str]) -> int:
    return next(
        (place for place, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]),
        min(len(one), len(other)),
    )


def _is_fixed(word: str, is_shouted: bool) -> bool:
    has_inner_capital = word[1:] != word[1:].lower()
    is_name = has_inner_capital and (not word.isupper() or len(word) <= (3 if is_shouted else 5))
    return is_name or any(map(str.isnumeric, word))
