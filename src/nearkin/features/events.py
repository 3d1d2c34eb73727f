"""Who did what, when, and how well they liked it: a table of events as arrays."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.data import settled
from nearkin.data.collection import Collection, Part
from nearkin.errors import CellError, InputError
from nearkin.features.cells import numbers
from nearkin.features.rows import as_rows
from nearkin.features.sparse import Array, Sparse
from nearkin.features.tables import as_table, is_table
from nearkin.names import column_named, is_unnamed, listed, numbered_names

_USUAL_NAMES = {
    "user": ("user", "visitor", "customer", "member", "listener", "reader", "person", "session"),
    "item": ("item", "movie", "product", "song", "track", "book", "article", "film", "artist", "page", "sku"),
    "rating": ("rating", "stars", "score", "liked", "like", "thumbs", "vote"),
    "time": ("timestamp", "datetime", "date", "time", "ts", "when"),
}


_TIME_NAME = re.compile(r"(?i).*timestamp.*|(event|unix|review|created?)[ _]?(time|date)|.*ed_at")


def as_events_table(data: Any) -> pl.DataFrame:
    """From a table, a sparse matrix of users by items, or an array whose columns are as in a table with no header."""
    if is_table(data):
        return as_table(data)
    if isinstance(data, list) and data and isinstance(data[0], tuple):
        return as_table(dict(zip(numbered_names(len(data[0])), zip(*data, strict=True), strict=True)))
    rows = as_rows(data)
    if isinstance(rows, Sparse):
        return pl.DataFrame({"user": rows.owners(), "item": rows.columns, "rating": rows.values})
    if is_table(rows) or not 2 <= rows.shape[1] <= 4:
        raise InputError("Give the events as a table with a row for each: user, item and, if known, rating and time.")
    return pl.DataFrame(rows, numbered_names(rows.shape[1]), orient="row")


@dataclass(frozen=True)
class EventColumns:
    user: str
    item: str
    rating: str | None
    time: str | None

    @staticmethod
    def of(table: pl.DataFrame, **given: Any) -> EventColumns:
        """A column that is not given is found by a usual name or, with no header, by its place. False means none."""
        named = {role: column_named(table.columns, name) for role, name in given.items() if name not in (None, False)}
        others = [name for name in table.columns if name not in named.values()]
        guessed = _by_place(table) if is_unnamed(table.columns) else by_name(table[others])
        guessed = {role: name for role, name in guessed.items() if given.get(role) is None and name in others}
        found: dict[str, Any] = dict.fromkeys(_USUAL_NAMES) | guessed | named
        for role in ("user", "item"):
            if found[role] is None:
                raise InputError(f"Which of {listed(table.columns)} says the {role}? Name it as {role}.")
        if found["user"] == found["item"]:
            raise InputError(f"{found['user']!r} is given as both the user and the item; name two columns.")
        if unused := [name for name in table.columns if name not in found.values()]:
            used = ", ".join(f"{role}: {name}" for role, name in found.items())
            logging.getLogger("nearkin").info("The columns are %s. Not used: %s.", used, listed(unused))
        return EventColumns(**found)


def by_name(table: pl.DataFrame) -> dict[str, str | None]:
    """Of "movieId" and "movie", the id. A time may also be "event_time" or the like, or the only column of dates."""
    bare = {"".join(filter(str.isalpha, one.name.lower())): one.name for one in table if one.dtype != pl.Time}
    found = {
        role: next((bare[name] for usual in names for name in (f"{usual}id", usual) if name in bare), None)
        for role, names in _USUAL_NAMES.items()
    }
    times = [one.name for one in table if one.dtype in (pl.Date, pl.Datetime) or _TIME_NAME.fullmatch(one.name)]
    return found | {"time": found["time"] or (times[0] if len(times) == 1 else None)}


def _by_place(table: pl.DataFrame) -> dict[str, str | None]:
    """A third and last column is a time if it holds dates or very large numbers."""
    last: Any = table[:, -1]
    is_timed = table.width == 3 and (last.dtype.is_temporal() or (last.dtype.is_numeric() and (last.min() or 0) > 1e8))
    return dict(zip(["user", "item", "time"] if is_timed else _USUAL_NAMES, table.columns, strict=False))


@dataclass(frozen=True, eq=False)
class Events:
    """One entry for each event. Users and items are int64 or Polars strings."""

    table: pl.DataFrame  # user, item, and whichever of rating and time are known

    @staticmethod
    def of(table: pl.DataFrame, columns: EventColumns) -> Events:
        """A gap in the ratings is a plain click."""
        found = {
            one.name: table[column_named(table.columns, name)]
            for one in fields(columns)
            if (name := getattr(columns, one.name))
        }
        read = [
            (id_column if role in ("user", "item") else _times if role == "time" else _ratings)(cells).alias(role)
            for role, cells in found.items()
        ]
        return Events(pl.DataFrame(read))

    @staticmethod
    def of_blocks(rows: Collection, columns: EventColumns) -> Events:
        """A fold that keeps the event that counts for each user and item, so that repeats take no room."""

        def latest(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
            table = pl.concat(tables, how="vertical_relaxed")
            return table.sort(["time"] * (columns.time is not None) + ["place"]).unique(["user", "item"], keep="last")

        def of(part: Part) -> tuple[pl.DataFrame, ...]:
            return (latest([Events.of(as_events_table(part.rows), columns).table.with_columns(place=part.places)]),)

        piles = rows.blocks(of).fold(tuple, lambda one, other: settled((*one, *other), latest))
        return Events(latest(piles).sort("place").drop("place").rechunk())

    def __len__(self) -> int:
        return self.table.height

    def numbers(self, role: str) -> Array | None:
        return self.table[role].to_numpy() if role in self.table.columns else None

    def joined(self, later: Events | None) -> Events:
        return (
            self
            if later is None
            else Events(pl.concat([self.table, later.table], how="diagonal_relaxed", rechunk=True))
        )

    def last_held_out(self, last: int) -> tuple[Events, Events]:
        """Each user's last items go to the second part, if that leaves them as many. Without times, random ones do."""
        table = self.table.sort("time", maintain_order=True) if "time" in self.table.columns else self.table
        table = table.unique(["user", "item"], keep="last", maintain_order=True)
        table = table if "time" in table.columns else table[np.random.default_rng(0).permutation(len(table))]
        to_come, count = pl.len().over("user") - pl.int_range(pl.len()).over("user"), pl.len().over("user")
        is_held = table.select(to_come <= pl.min_horizontal(last, count // 2)).to_series()
        return replace(self, table=table.filter(~is_held)), replace(self, table=table.filter(is_held))


def id_column(cells: pl.Series) -> pl.Series:
    """As int64 or as strings."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    _refuse_gaps(cells, cells.is_null())
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        raise InputError(f"Column {cells.name!r} holds {cells.dtype} values; give whole numbers or strings as ids.")
    whole = cells.cast(pl.Int64, strict=False) if cells.dtype.is_numeric() else None
    is_whole = whole is not None and not whole.has_nulls() and (cells.dtype.is_integer() or (whole == cells).all())
    if cells.dtype.is_float() and not is_whole:
        raise InputError(f"Column {cells.name!r} has fractions, and 1.10 would be 1.1; read it as text, with text=.")
    return whole if whole is not None and is_whole else cells.cast(pl.String)


def _ratings(cells: pl.Series) -> pl.Series:
    return pl.Series(np.clip(numbers(cells), -1e15, 1e15).astype(np.float32))


def _times(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String and cells.str.contains(r"^\d{4}-\d\d-\d\d").all() and cells.count():
        try:
            cells = cells.str.to_datetime(time_zone="UTC")
        except pl.exceptions.PolarsError:
            raise InputError(f"Column {cells.name!r} has dates that cannot be read; spell all as 2024-01-31.") from None
    try:
        times = pl.Series(cells.name, numbers(cells))
    except CellError as error:
        raise CellError(
            error.args[0], f"has no time in {cells.name!r}; give a number, or a date as 2024-01-31."
        ) from None
    _refuse_gaps(times, times.is_nan())
    return times


def _refuse_gaps(cells: pl.Series, are_gaps: pl.Series) -> None:
    if are_gaps.any():
        raise CellError(are_gaps.arg_true()[0], f"has no {cells.name!r}; fill it in, or drop the row.")
