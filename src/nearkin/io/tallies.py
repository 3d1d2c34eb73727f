"""What typing needs to know about a column, in a form that stays small and can be merged from blocks."""

from collections import Counter
from dataclasses import dataclass, field, replace
from string import digits

import polars as pl

from nearkin.io import gaps
from nearkin.io.columns import READERS, STRAY_SPELLINGS, likely_kind, readings_as
from nearkin.io.options import Options

MOST_WITNESSES, MOST_MISFITS, MOST_DISTINCT = 1000, 50, 2**14


@dataclass(frozen=True)
class Tally:
    """A column's *witnesses* are one cell for each way of writing a value. They are typed as the whole would be."""

    kinds: Counter[str | None] = field(default_factory=Counter)  # cells but gaps, by the kind of their block
    witnesses: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by kind
    gapped: bool = False  # whether any gap is spelt out
    words: frozenset[str] = frozenset()  # the text gaps among the cells
    coded: bool = False

    @classmethod
    def of(cls, cells: pl.Series, options: Options) -> "Tally":
        if not cells.count():
            return cls()
        if cells.dtype != pl.String:  # plain numbers, for which any of their type can stand
            decimals = cells.dtype.is_float()
            gapped = decimals and cells.is_nan().any()
            return cls(Counter({"number": cells.count()}), {"number": ("0.5" if decimals else "0",)}, gapped)
        kept = gaps.without(cells, list(options.missing))
        values = gaps.without_gaps(kept).drop_nulls()
        gapped = len(values) < cells.count()
        kind = likely_kind(values)
        words = frozenset(gaps.text_gaps_in(kept) if gapped else ())
        tally = cls(+Counter({kind: len(values)}), {}, gapped, words, gaps.has_codes(values))
        return tally._with_witnesses(kind, values) if kind else tally

    def merge(self, other: "Tally") -> "Tally":
        witnesses = {
            kind: tuple(dict.fromkeys(self.witnesses.get(kind, ()) + other.witnesses.get(kind, ())))
            for kind in self.witnesses | other.witnesses
        }
        gapped, coded = self.gapped or other.gapped, self.coded or other.coded
        merged = Tally(self.kinds + other.kinds, witnesses, gapped, self.words | other.words, coded)
        for kind in other.witnesses:
            if len(witnesses[kind]) > MOST_WITNESSES:
                merged = merged._with_witnesses(kind, pl.Series(witnesses[kind]))
        return merged

    def _with_witnesses(self, kind: str, values: pl.Series) -> "Tally":
        values = values.unique(maintain_order=True)
        readings = list(READERS[kind](values).values())
        # A cell's shape settles which readings it fits, but for the ranges of days, months and Int64.
        traits = [
            values.str.replace_many(list(digits), ["1"]),
            values.str.contains(r"^\D*0"),
            values.cast(pl.Int64, strict=False).is_null(),
            readings[0] != readings[-1],
            *(reading.is_null() for reading in readings),
        ]
        first = pl.DataFrame({str(i): trait for i, trait in enumerate(traits)}).to_struct().is_first_distinct()
        misfit = first & readings[0].is_null() & readings[-1].is_null()
        surplus = misfit & (misfit.cum_sum() > MOST_MISFITS)  # text has shapes without end
        kinds = self.kinds + Counter({None: int(surplus.any())})
        return replace(self, kinds=kinds, witnesses=self.witnesses | {kind: tuple(values.filter(first & ~surplus))})


class Misfits:
    """The cells of a column that each reading takes in, and the first spellings of those it leaves out."""

    def __init__(self, kind: str, witnesses: pl.Series, options: Options) -> None:
        self.kind, self.witnesses, self.options = kind, witnesses, options
        self.values, self.codes = 0, False
        self.fitting, self.spellings = Counter[str](), dict[str, list[str]]()

    @property
    def settled(self) -> bool:
        """Whether the column is text, whatever follows."""
        return self.codes or min(map(len, self.spellings.values()), default=0) > STRAY_SPELLINGS

    def add(self, cells: pl.Series) -> None:
        values = gaps.without_gaps(cells).drop_nulls()
        # With a word among them, no block takes a short cut, so all are counted under the same conventions.
        readings = readings_as(self.kind, pl.concat([self.witnesses, pl.Series(["word"]), values]), self.options)
        self.values, self.codes = self.values + len(values), not readings
        for key, reading in readings.items():
            misfits = values.filter(reading.slice(len(self.witnesses) + 1).is_null())
            self.fitting[key] += len(values) - len(misfits)
            spellings = [*self.spellings.get(key, []), *misfits.unique(maintain_order=True).head(STRAY_SPELLINGS + 1)]
            self.spellings[key] = list(dict.fromkeys(spellings))[: STRAY_SPELLINGS + 1]


class Distinct:
    """A column's distinct cells: all of them, or past `MOST_DISTINCT` those with the lowest hashes."""

    settled = False

    def __init__(self) -> None:
        self.rows = self.listed = 0  # cells; and distinct cells of each block, summed
        self.kept: dict[int, tuple[str | None, int]] = {}  # by hash: how it starts, and how many blocks hold it

    def add(self, cells: pl.Series) -> None:
        distinct = cells.unique()
        self.rows, self.listed = self.rows + len(cells), self.listed + len(distinct)
        lowest = pl.DataFrame({"key": distinct.hash(), "start": distinct.str.head(8)}).bottom_k(MOST_DISTINCT, by="key")
        for key, start in lowest.iter_rows():
            self.kept[key] = start, self.kept.get(key, (None, 0))[1] + 1
        if len(self.kept) > MOST_DISTINCT:
            self.kept = dict(sorted(self.kept.items())[:MOST_DISTINCT])

    def fits_in(self, word: str) -> bool:
        starts, blocks = zip(*self.kept.values(), strict=True)
        if word == "NA":  # a long cell is no code, and its number keeps it apart from others that start alike
            cells = [f"{start}{i}" if start and len(start) == 8 else start for i, start in enumerate(starts)]
            return gaps.mostly_codes(pl.Series(cells, dtype=pl.String))
        return gaps.is_word_list(self.rows, self.listed * len(blocks) / sum(blocks))
