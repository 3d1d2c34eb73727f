"""Which cells stand for a missing value."""

from collections.abc import Collection

import polars as pl

# Among numbers, dates or truth values, none of these can be anything but a gap. Compared in lower case.
GAPS = ["", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat", "null", "\\n"]
GAPS += ["none", "nil", "missing", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "."]

# Among texts, only what programs write for a gap: "None" is an answer, and "Nan" is a town.
TEXT_GAPS = ["?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"]
WORDS = ("nan", "null")  # which a word list may hold


def is_gap(cell: str) -> bool:
    return cell.lower() in GAPS


def without(cells: pl.Series, spellings: list[str]) -> pl.Series:
    return cells.set(cells.is_in(spellings), None) if spellings else cells


def without_gaps(cells: pl.Series) -> pl.Series:
    """Blank the gaps in a column of numbers, dates or truth values."""
    return cells.set(cells.str.to_lowercase().is_in(GAPS), None)


def without_text_gaps(cells: pl.Series, notes: list[str]) -> pl.Series:
    """Blank the gaps in a column of texts, but for spellings that fit in with its other values."""
    found = text_gaps_in(cells)
    values = [word for word in found if _fits_in(word, cells)]
    note_na(cells.name, found, values, notes)
    return without(cells, [word for word in found if word not in values])


def text_gaps_in(cells: pl.Series) -> list[str]:
    return cells.filter(cells.is_in(TEXT_GAPS)).unique().to_list()


def note_na(name: str, found: Collection[str], values: Collection[str], notes: list[str]) -> None:
    if "NA" in found:
        notes.append(f"NA in {name!r} is " + ("a value (missing=)" if "NA" in values else "a gap (text=)"))


def has_codes(cells: pl.Series) -> bool:
    """Whether any cell is a code such as FR or EU. Among those, NA is Namibia or North America."""
    return _others(cells.filter(cells.str.len_bytes() == 2)).str.contains("^[A-Z]{2}$").any()


def mostly_codes(cells: pl.Series) -> bool:
    others = _others(cells)
    return others.str.contains("^[A-Z]{2,5}$").sum() > len(others) / 2


def is_word_list(rows: int, distinct: float) -> bool:
    return rows > 100 and distinct > 0.99 * rows


def _others(cells: pl.Series) -> pl.Series:
    return cells.filter(~cells.is_in([*TEXT_GAPS, "NO", "OK"])).unique()


def _fits_in(word: str, cells: pl.Series) -> bool:
    if word == "NA":
        return has_codes(cells) and mostly_codes(cells)
    return word in WORDS and is_word_list(len(cells), cells.n_unique())
