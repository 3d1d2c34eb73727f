"""Which cells stand for a missing value."""

import polars as pl

# Among numbers, dates or truth values, none of these can be anything but a gap. Compared in lower case.
GAPS = ["", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat", "null", "\\n"]
GAPS += ["none", "nil", "missing", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "."]

# Among texts, only what programs write for a gap: "None" is an answer, and "Nan" is a town.
TEXT_GAPS = ["?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"]


def is_gap(cell: str) -> bool:
    return cell.lower() in GAPS


def without(cells: pl.Series, spellings: list[str]) -> pl.Series:
    return cells.set(cells.is_in(spellings), None) if spellings else cells


def without_gaps(cells: pl.Series) -> pl.Series:
    """Blank the gaps in a column of numbers, dates or truth values."""
    return cells.set(cells.str.to_lowercase().is_in(GAPS), None)


def without_text_gaps(cells: pl.Series, notes: list[str]) -> pl.Series:
    """Blank the gaps in a column of texts, but for spellings that fit in with its other values."""
    found = cells.filter(cells.is_in(TEXT_GAPS)).unique().sort()
    gaps = [word for word in found if not _fits_in(word, cells)]
    if "NA" in found:
        notes.append(f"NA in {cells.name!r} is " + ("a gap (text=)" if "NA" in gaps else "a value (missing=)"))
    return without(cells, gaps)


def _fits_in(word: str, cells: pl.Series) -> bool:
    if word == "NA":  # among codes such as FR or EU, it is Namibia or North America
        others = cells.filter(~cells.is_in([*TEXT_GAPS, "NO", "OK"])).unique()
        return others.str.contains("^[A-Z]{2}$").any() and others.str.contains("^[A-Z]{2,5}$").sum() > len(others) / 2
    return word in ("nan", "null") and len(cells) > 100 and cells.n_unique() > 0.99 * len(cells)  # a word list
