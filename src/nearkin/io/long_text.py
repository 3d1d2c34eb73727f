"""Text tables that are larger than memory: surveyed once, then read in blocks as often as needed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import polars as pl

from nearkin.errors import InputError
from nearkin.io import delimited
from nearkin.io.columns import Context, check_names
from nearkin.io.long_file import LongFile, Survey, survey_of
from nearkin.io.options import Options
from nearkin.io.reading import naming
from nearkin.io.recipes import Recipe, recipes_for
from nearkin.io.tallies import Tally


@dataclass(frozen=True)
class LongText:
    """What a survey settled about some files. It holds no rows."""

    schema: dict[str, pl.DataType]
    count: int
    files: tuple[LongFile, ...]
    recipes: dict[str, Recipe]

    def blocks(self) -> Iterator[pl.DataFrame]:
        """Every row once, in order, file by file."""
        for file in self.files:
            yield from _blocks(file, self.recipes)


def surveyed(paths: Sequence[Path], options: Options, block_bytes: int, notes: list[str]) -> LongText:
    """Settle the form of each file, and the types of their columns as if they were one table."""
    surveys: list[Survey] = []
    tallies: dict[str, Tally] = {}
    found: list[str] = []
    for path in paths:
        with naming(path):
            survey = survey_of(path, options, block_bytes, found)
            check_names(list(survey.tallies), options)
        _check_columns(surveys[0].file if surveys else survey.file, survey.file)
        tallies = {name: tallies.get(name, Tally()).merge(survey.tallies[name]) for name in tallies or survey.tallies}
        surveys.append(survey._replace(tallies={}))
    files = [survey.file if survey.total is None else survey.file.shortened() for survey in surveys]
    totals = {index: survey.total for index, survey in enumerate(surveys) if survey.total is not None}

    def settled(last_rows: list[pl.DataFrame], notes: list[str]) -> dict[str, Recipe]:
        return _settled(files, tallies, last_rows, _context([survey.file for survey in surveys], options, notes))

    if doubtful := {index: delimited.unlabelled(row) for index, row in totals.items() if files[index].count > 1}:
        recipes = settled(list(doubtful.values()), [])
        for index, row in doubtful.items():
            if delimited.adds_up(_blocks(files[index], recipes), _typed(row, recipes, files[index])):
                found.append(delimited.TOTAL_LEFT_OUT)
                del totals[index]
    recipes = settled(list(totals.values()), found)
    kept = tuple(surveys[index].file if index in totals else file for index, file in enumerate(files))
    notes += dict.fromkeys(found)
    schema = {name: recipe.dtype for name, recipe in recipes.items()}
    return LongText(schema, sum(file.count for file in kept), kept, recipes)


def _check_columns(first: LongFile, other: LongFile) -> None:
    for name in [*first.positions, *other.positions]:
        if name not in first.positions or name not in other.positions:
            difference = (
                f"there is no column {name!r}, but {first.path} has one"
                if name in first.positions
                else f"there is a column {name!r}, but {first.path} has none"
            )
            raise InputError(f"{other.path}: {difference}: give the files the same columns, or scan them apart")


def _context(files: list[LongFile], options: Options, notes: list[str]) -> Context:
    def place(name: str, cell: str) -> str:
        for file in files:
            if line := delimited.line_of(cell, file.positions[name], file.sources(), file.layout):
                return f"{file.path}: line {line}, column {name!r}"
        return f"{files[0].path}: column {name!r}"

    separators = [file.dialect.separator for file in files]
    # If the files differ, the separator that leaves most doubt about a decimal mark speaks for all.
    return Context(options, max(separators, key=lambda each: (each == ";", each != ",")), place, notes)


def _settled(
    files: list[LongFile], tallies: dict[str, Tally], last_rows: list[pl.DataFrame], context: Context
) -> dict[str, Recipe]:
    def tables() -> Iterator[pl.DataFrame]:
        for file in files:
            yield from file.tables({})
        yield from (row.cast(pl.String) for row in last_rows)

    whole = {
        name: reduce(Tally.merge, (Tally.of(row[name], context.options) for row in last_rows), tally)
        for name, tally in tallies.items()
    }
    return recipes_for(whole, tables, context)


def _blocks(file: LongFile, recipes: dict[str, Recipe]) -> Iterator[pl.DataFrame]:
    numbers = {name: recipe.dtype for name, recipe in recipes.items() if recipe.plain and not recipe.gapped}
    return (_typed(table, recipes, file) for table in file.tables(numbers))


def _typed(table: pl.DataFrame, recipes: dict[str, Recipe], file: LongFile) -> pl.DataFrame:
    columns = {name: recipe.typed(table[name]) for name, recipe in recipes.items()}
    for name, cells in columns.items():
        if cells is None:
            raise InputError(f"{file.path}: column {name!r} mixes notations: keep to one, or pass text=[{name!r}]")
    return pl.DataFrame(columns)
