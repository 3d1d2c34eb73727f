"""What each kind of slip costs: the logarithm of how much commoner an entry must be to make up for it.

The figures were fitted to the Birkbeck corpus of misspellings, less every word that the manual's accuracy is measured
on. It is handwritten English, so those for a keyboard, an accent, a space and an apostrophe are estimates.
"""

import unicodedata
from functools import cache
from string import ascii_lowercase

import numpy as np

from nearkin.kernels.spelling import Slips

COSTS = {
    "replaced": 12.0,
    "vowel for vowel": 5.0,
    "like sound": 6.0,
    "next key": 9.5,
    "accent": 4.0,
    "extra": 10.0,
    "extra vowel": 8.0,
    "extra double": 4.0,
    "missing": 6.0,
    "missing vowel": 3.0,
    "missing double": 2.0,
    "swapped": 5.0,
    "first letter": 3.0,
    "space": 6.0,
    "apostrophe": 4.0,
}

_KINDS = ascii_lowercase + "@ '0?"  # then: another script's vowel, space, apostrophe, digit, any other letter
_VOWELS, _OTHER_VOWELS = "aeiouy@", "аеиоуыэюяієαεηιουωæøœı"
_LIKE_SOUNDS = ("ckq", "csz", "st", "gj", "fv", "mn", "dt", "bp", "bd", "xc", "uw")
_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")


@cache
def usual_slips() -> Slips:
    def among(letters: str) -> list[int]:
        return [_KINDS.index(letter) for letter in letters]

    replaced = np.full((len(_KINDS), len(_KINDS)), COSTS["replaced"], np.float32)
    groups = [(keys[place : place + 2], "next key") for keys in _KEYBOARD for place in range(len(keys))]
    groups += [(sounds, "like sound") for sounds in _LIKE_SOUNDS] + [(_VOWELS, "vowel for vowel")]
    for letters, name in groups:
        replaced[np.ix_(among(letters), among(letters))] = COSTS[name]
    replaced[among(ascii_lowercase), among(ascii_lowercase)] = COSTS["accent"]
    replaced[among("0")] = replaced[:, among("0")] = np.inf
    extra, missing = (np.full(len(_KINDS), COSTS[name], np.float32) for name in ("extra", "missing"))
    extra[among(_VOWELS)], missing[among(_VOWELS)] = COSTS["extra vowel"], COSTS["missing vowel"]
    extra[among(" '0")] = missing[among(" '0")] = COSTS["space"], COSTS["apostrophe"], np.inf
    return Slips(
        _kinds(),
        replaced,
        extra,
        missing,
        extra_double=COSTS["extra double"],
        missing_double=COSTS["missing double"],
        swapped=COSTS["swapped"],
        first_letter=COSTS["first letter"],
        cheapest_missing=COSTS["missing double"] - 1e-4,
        cheapest_other=COSTS["extra double"] - 1e-4,
    )


@cache
def _kinds() -> np.ndarray:
    """Through Latin, Greek and Cyrillic. A letter with an accent is of its plain letter's kind."""

    def kind(letter: str) -> int:
        plain = unicodedata.normalize("NFD", letter)[0]
        plain = "0" if letter.isdigit() else "@" if plain in _OTHER_VOWELS else plain
        return _KINDS.find(plain) % len(_KINDS)

    return np.array([kind(chr(point)) for point in range(0x500)], np.uint8)
