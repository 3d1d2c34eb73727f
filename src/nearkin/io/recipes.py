"""Settle the type of each column from its tally, as a recipe that types any block in the same way."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import polars as pl

from nearkin.io import columns, gaps
from nearkin.io.columns import READERS, Context
from nearkin.io.spellings import Readings
from nearkin.io.tallies import Distinct, Misfits, Tally

Tables = Callable[[], Iterable[pl.DataFrame]]  # a pass over every row, as text


@dataclass(frozen=True)
class Recipe:
    blanks: tuple[str, ...]  # spellings of a gap, besides those of its kind
    dtype: pl.DataType = field(default_factory=pl.String)
    kind: str | None = None
    convention: str = ""
    witnesses: tuple[str, ...] = ()  # read along with each block, so that it is read as part of the whole
    plain: bool = False  # whether a cast reads its values
    gapped: bool = False

    def typed(self, cells: pl.Series) -> pl.Series | None:
        """The cells in this type, or None if one does not fit."""
        if cells.dtype != pl.String:
            return cells
        cells = gaps.without(cells, list(self.blanks))
        if self.kind is None:
            return cells
        if self.plain:  # the cast makes each gap null or NaN
            numbers = cells.cast(self.dtype, strict=False)
            return numbers.fill_nan(None) if self.dtype.is_float() else numbers
        values = gaps.without_gaps(cells) if self.gapped else cells
        reading = READERS[self.kind](pl.concat([pl.Series(self.witnesses), values])).get(self.convention)
        if reading is None or reading.dtype != self.dtype:
            return None
        reading = reading.slice(len(self.witnesses))
        return reading.alias(cells.name) if reading.count() == values.count() else None


def recipes_for(tallies: Mapping[str, Tally], tables: Tables, context: Context) -> dict[str, Recipe]:
    """What `columns.typed` would decide. The rows are read again only for what a tally cannot tell."""
    options = context.options
    given = {name: blanks for name in tallies if (blanks := columns.given_gaps(name, options)) is not None}
    kinds = {name: kind for name in tallies if name not in given and (kind := columns.usual_kind(tallies[name].kinds))}
    witnesses = {name: pl.Series(name, tallies[name].witnesses[kind]) for name, kind in kinds.items()}
    found = {name: each for name in kinds if (each := columns.readings_as(kinds[name], witnesses[name], options))}
    fitting = {name: columns.complete(found[name], witnesses[name]) for name in found}

    doubts = [name for name in found if not fitting[name] or len(tallies[name].kinds) > 1]
    misfits = {name: Misfits(kinds[name], witnesses[name], options) for name in doubts}
    _gather(misfits, tables, context)
    fitting |= {name: _despite(each, found[name], context) for name, each in misfits.items()}
    fitting = {name: readings for name, readings in fitting.items() if readings}

    texts = {name: tally for name, tally in tallies.items() if name not in given and name not in fitting}
    recipes = {name: Recipe(tuple(blanks)) for name, blanks in given.items()} | _for_texts(texts, tables, context)
    for name, convention in columns.conventions(fitting, witnesses, context).items():
        reading, cells, gapped = fitting[name][convention], witnesses[name], tallies[name].gapped
        plain = (
            kinds[name] == "number" and name not in misfits and cells.cast(reading.dtype, strict=False).equals(reading)
        )
        recipes[name] = Recipe(options.missing, reading.dtype, kinds[name], convention, tuple(cells), plain, gapped)
    return {name: recipes[name] for name in tallies}


def _gather(gatherers: Mapping[str, Misfits | Distinct], tables: Tables, context: Context) -> None:
    for table in tables() if gatherers else ():
        for name, gatherer in gatherers.items():
            if not gatherer.settled:
                gatherer.add(gaps.without(table[name], list(context.options.missing)))
        if all(gatherer.settled for gatherer in gatherers.values()):
            break


def _despite(misfits: Misfits, found: Readings, context: Context) -> Readings:
    """The readings that fit every cell after all. With none, the column is text or an error."""
    if misfits.codes:
        return {}
    [(best, fitting)] = misfits.fitting.most_common(1)
    if fitting == misfits.values:
        return {key: reading for key, reading in found.items() if not key or misfits.fitting[key] == fitting}
    spellings = pl.Series(misfits.witnesses.name, misfits.spellings[best] or misfits.witnesses)
    columns.report_misfits(spellings, misfits.values - fitting, fitting, misfits.kind, context)
    return {}


def _for_texts(tallies: Mapping[str, Tally], tables: Tables, context: Context) -> dict[str, Recipe]:
    doubts = {name: tally.words & {*gaps.WORDS, *["NA"] * tally.coded} for name, tally in tallies.items()}
    distinct = {name: Distinct() for name, words in doubts.items() if words}
    _gather(distinct, tables, context)
    recipes = {}
    for name, tally in tallies.items():
        values = {word for word in doubts[name] if distinct[name].fits_in(word)}
        gaps.note_na(name, tally.words, values, context.notes)
        blanks = [*context.options.missing, *(word for word in gaps.TEXT_GAPS if word not in values)]
        recipes[name] = Recipe(tuple(blanks) if tally.gapped else ())
    return recipes
