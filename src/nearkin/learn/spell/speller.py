"""The speller's settings."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, NoReturn

from nearkin.errors import InputError, unfitted
from nearkin.learn.spell.lexicon import Lexicon
from nearkin.learn.spell.model import SpellerModel
from nearkin.learn.spell.sources import Counted


@dataclass(frozen=True)
class Speller:
    """Learns what people mean from what most of them write. A word counted `trusted` times is never changed.

    >>> Speller().fit({"inigo montoya": 910, "indigo montoya": 12}).correct("Inigo Mantoya!")
    'Inigo Montoya!'
    """

    trusted: float = 1_000

    def __post_init__(self) -> None:
        if not isinstance(self.trusted, Real) or not self.trusted > 0:
            raise InputError(f"trusted is {self.trusted!r}; give a count above 0.")

    def fit(self, data: Any, text: str | None = None, count: str | None = None) -> SpellerModel:
        """From a dict of counts, a list of queries, one running text, or a table with these columns."""
        model = SpellerModel(Lexicon(), Lexicon(), float(self.trusted), text, count).with_counts(
            Counted.of(data, text, count)
        )
        if not model.words.volumes:
            raise InputError("There is no word to learn from; give counts, a list of queries, or a text.")
        return model.prepared()

    def correct(self, texts: Any) -> NoReturn:
        raise unfitted(self, "fit(counts).correct(text)")

    suggest = correct
