"""Events that came after the items were linked. They wait in a table, and join a history when it is asked for."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import InputError
from nearkin.features.events import EventColumns, Events, as_events_table, by_name
from nearkin.learn.recommend.histories import Histories
from nearkin.learn.recommend.knowledge import Knowledge
from nearkin.learn.recommend.names import is_text, like, positions
from nearkin.names import find_column
from nearkin.search.results import Array, Positions
from nearkin.search.segment import Ids


def with_events(waiting: Events | None, data: Any, columns: EventColumns, known: Knowledge) -> Events:
    """Those with no rating are clicks, and those with no time come after all so far."""
    table = as_events_table(data)
    usual = by_name(table)
    rating = columns.rating and (find_column(table.columns, columns.rating) or usual["rating"])
    time = columns.time and (find_column(table.columns, columns.time) or usual["time"])
    table = Events.of(table, replace(columns, rating=rating, time=time)).table
    table = table.with_columns(_as_known(table["user"], known.users.names), _as_known(table["item"], known.items.names))
    if columns.rating and not rating:
        table = table.with_columns(rating=pl.lit(np.nan, pl.Float32))
    if columns.time and not time:
        times = [known.histories.times, waiting.numbers("time") if waiting else None]
        table = table.with_columns(time=pl.lit(max(one.max() for one in times if one is not None), pl.Float64))
    return waiting.joined(Events(table)) if waiting else Events(table)


def _as_known(ids: pl.Series, names: Ids) -> pl.Series:
    if (cast := ids.cast(pl.String if is_text(names) else pl.Int64, strict=False)).has_nulls():
        raise InputError(f"This model's {ids.name}s are whole numbers, and {ids.filter(cast.is_null())[0]!r} is not.")
    return cast


def histories_of(ids: Array, known: Knowledge, waiting: Events | None) -> tuple[Positions, Histories]:
    """Each user's number, or -1, and their history."""
    selves = known.users.names.find(ids := like(known.users.names, ids))
    old = known.histories.taken(selves)
    if not waiting or not len(ids):
        return selves, old
    askers = pl.DataFrame({"user": ids.tolist(), "asker": np.arange(len(ids))})
    new = Events(waiting.table.join(askers, "user", maintain_order="left"))
    numbers = positions(known.items.names, new.table["item"].to_numpy())
    if not (is_known := numbers >= 0).any():
        return selves, old

    def both(own: Any, more: Array | None) -> Any:
        return None if more is None else np.concatenate([own, more[is_known]])

    users, items = both(old.owners(), new.numbers("asker")), both(old.items, numbers)
    ratings, times = both(old.ratings, new.numbers("rating")), both(old.times, new.numbers("time"))
    times = np.zeros(len(users)) if times is None else times  # or every history would be shuffled anew
    return selves, Histories.of(users, items, ratings, times, (len(ids), old.item_count), old.good_rating)
