"""Give each column of text its type, or say which cell stands in the way."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from nearkin.errors import InputError
from nearkin.io import gaps, spellings
from nearkin.io.options import Options
from nearkin.io.spellings import Readings

READERS = {"number": spellings.numbers, "date": spellings.dates, "truth value": spellings.truth_values}
NOTES = {
    ",": "decimal commas (decimal=)",
    "dmy": "dates have the day first (date_order=)",
    "mdy": "dates have the month first (date_order=)",
}
SAMPLE_CELLS = 50
STRAY_SHARE, STRAY_SPELLINGS = 0.05, 5  # with more misfits than this, a column is text by nature


@dataclass(frozen=True)
class Context:
    """What typing a column needs to know about its file."""

    options: Options
    separator: str
    place: Callable[[str, str], str]  # a column's name and a cell's text to "line 3, column 'x'"
    notes: list[str]


def typed(table: pl.DataFrame, context: Context) -> pl.DataFrame:
    """Type the String columns. One column may settle the decimal mark or the date order for another."""
    check_names(table.columns, context.options)
    readings = {cells.name: _readings(cells, context) for cells in table}
    chosen = conventions(readings, table.to_dict(), context)
    return pl.DataFrame([readings[name][convention].alias(name) for name, convention in chosen.items()])


def check_names(names: Sequence[str], options: Options) -> None:
    for name in options.text:
        if name not in names:
            raise InputError(f"there is no column {name!r}: text= takes names such as {names[0]!r}")


def conventions(readings: Mapping[str, Readings], cells: Mapping[str, pl.Series], context: Context) -> dict[str, str]:
    """Choose among the readings that fit each column."""
    shown = {convention for each in readings.values() if len(each) == 1 for convention in each}
    for convention, note in NOTES.items():
        if convention in shown and convention not in (context.options.decimal, context.options.date_order):
            context.notes.append(note)
    return {name: _choose(each, cells[name], shown, context) for name, each in readings.items()}


def _readings(cells: pl.Series, context: Context) -> Readings:
    """The readings that fit every cell."""
    options = context.options
    if cells.dtype == pl.Float64:
        return {".": cells.fill_nan(None) if cells.is_nan().any() else cells}
    if cells.dtype != pl.String:
        return {"": cells}
    if (blanks := given_gaps(cells.name, options)) is not None:
        return {"": gaps.without(cells, blanks)}
    cells = gaps.without(cells, list(options.missing))
    if kind := likely_kind(cells):
        values = gaps.without_gaps(cells)
        if found := readings_as(kind, values, options):
            if fitting := complete(found, values):
                return fitting
            best = max(found.values(), key=pl.Series.count)
            misfits = values.filter(best.is_null()).drop_nulls()
            report_misfits(misfits, len(misfits), best.count(), kind, context)
    return {"": gaps.without_text_gaps(cells, context.notes)}


def given_gaps(name: str, options: Options) -> list[str] | None:
    """The spellings of a gap in a column that the caller wants as text, or None for any other column."""
    if name in options.text:
        return []
    if (known := options.texts.get(name.lower())) is None:
        return None
    held = {value.lower() for value in known if len(value) <= 4}
    return [*options.missing, *(word for word in gaps.TEXT_GAPS if word.lower() not in held)]


def likely_kind(cells: pl.Series) -> str | None:
    cells = cells.drop_nulls()
    sample = cells.gather_every(len(cells) // SAMPLE_CELLS + 1).to_list()
    if all(map(gaps.is_gap, sample)):
        sample = gaps.without_gaps(cells).drop_nulls().head(SAMPLE_CELLS).to_list()
    return usual_kind(Counter(spellings.kind_of(cell) for cell in sample if not gaps.is_gap(cell)))


def usual_kind(kinds: Counter[str | None]) -> str | None:
    return next((kind for kind in READERS if kinds[kind] >= max(1, kinds.total() / 2)), None)


def readings_as(kind: str, values: pl.Series, options: Options) -> Readings:
    """The readings that the caller allows, whether they fit or not. Codes have none."""
    return {} if kind == "number" and spellings.are_codes(values) else _allowed(READERS[kind](values), values, options)


def complete(found: Readings, values: pl.Series) -> Readings:
    return {key: reading for key, reading in found.items() if reading.count() == values.count()}


def _allowed(found: Readings, values: pl.Series, options: Options) -> Readings:
    """Keep to the caller's conventions. Where none of them fits, no cell has a reading."""
    ruled_out = {".": ",", ",": ".", "dmy": "mdy", "mdy": "dmy", None: None}
    banned = {ruled_out[options.decimal], ruled_out[options.date_order]}
    return {key: each for key, each in found.items() if key not in banned} or {"": values.clear(len(values))}


def report_misfits(misfits: pl.Series, count: int, fitting: int, kind: str, context: Context) -> None:
    """Refuse a few strays, or note why the column is text. `misfits` shows how `count` cells are spelt."""
    name, word = misfits.name, misfits[0]
    few = count <= max(1, STRAY_SHARE * fitting) and misfits.n_unique() <= STRAY_SPELLINGS
    if few and fitting > 1:
        mend = f"correct it, or pass missing=[{word[:40]!r}] or text=[{name!r}]"
        raise InputError(f"{context.place(name, word)}: {word[:40]!r} is not a {kind} like the rest: {mend}")
    context.notes.append(f"{name!r} is text, as {word[:40]!r} is not a {kind}")


def _choose(readings: Readings, cells: pl.Series, shown: set[str], context: Context) -> str:
    first, *others = readings.values()
    differing = cells.filter(first != others[0]) if others else cells.clear()
    if len(differing) == 0:
        return next(iter(readings))
    settled = shown & readings.keys()
    if len(settled) == 1:
        return settled.pop()
    cell = differing[0]
    if "dmy" in readings:
        doubt = "the day or the month could be first: pass date_order='dmy' or 'mdy'"
    elif context.separator == ";" or ("," in cell and context.separator != ","):
        doubt = "the mark could be for decimals or for thousands: pass decimal='.' or ','"
    else:
        if "," in cell or context.separator != ",":
            context.notes.append(
                f"{cell!r} in {cells.name!r} is read as {readings['.'].filter(cells == cell)[0]} (decimal=)"
            )
        return "."
    raise InputError(f"{context.place(cells.name, cell)}: in {cell!r}, {doubt}")
