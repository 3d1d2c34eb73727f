"""The recommender's settings."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any, NoReturn

from nearkin.data.collection import is_large
from nearkin.errors import InputError, one_of, unfitted, whole_number
from nearkin.features.events import EventColumns, Events, as_events_table
from nearkin.features.rows import as_collection
from nearkin.learn.recommend.catalogue import described
from nearkin.learn.recommend.knowledge import Knowledge
from nearkin.learn.recommend.model import RecommenderModel
from nearkin.learn.recommend.signals import Blend
from nearkin.learn.recommend.tuning import tuned

USUAL_RECENCY = 4.0
MOST_NEIGHBOURS = 1_000


@dataclass(frozen=True)
class Recommender:
    """`blend` and `recency` are chosen on a time split of the events if they are left out; see docs/recommending.md.

    >>> events = {"user": [1, 1, 2, 2, 3], "item": ["tea", "cake", "tea", "cake", "tea"]}
    >>> Recommender().fit(events).recommend([3]).ids.tolist()
    [['cake']]
    """

    blend: Any = None
    recency: float | None = None
    neighbours: int = 40
    shrinkage: float = 10.0

    def __post_init__(self) -> None:
        if whole_number("neighbours", self.neighbours) > MOST_NEIGHBOURS:
            raise InputError(f"neighbours is {self.neighbours:,}; give at most {MOST_NEIGHBOURS:,}.")
        _check_amount("shrinkage", self.shrinkage)
        if self.recency is not None and not (isinstance(self.recency, Real) and self.recency > 0):
            raise InputError(f"recency is {self.recency!r}; give a number of events above 0, or math.inf.")
        if isinstance(self.blend, Mapping):
            none = dict.fromkeys(asdict(Blend()), 0.0)
            given = {
                one_of("A key of blend", name, none): _check_amount(name, value) for name, value in self.blend.items()
            }
            object.__setattr__(self, "blend", Blend(**none | given))
        elif not isinstance(self.blend, Blend | None):
            raise InputError(f"blend is {self.blend!r}; give a dict such as {{'items': 1, 'popularity': 0.05}}.")

    def fit(
        self,
        events: Any,
        user: str | None = None,
        item: str | None = None,
        rating: str | bool | None = None,
        time: str | bool | None = None,
        items: Any = None,
        users: Any = None,
    ) -> RecommenderModel:
        """Columns left out are found by their usual names. `items` and `users` are tables that describe those."""
        rows = as_collection(events) if is_large(events) else None
        table = as_events_table(events if rows is None else rows.head.rows)
        columns = EventColumns.of(table, user=user, item=item, rating=rating, time=time)
        if columns.time is None and self.recency not in (None, math.inf):
            raise InputError("recency needs the events' times; name their column as time, or leave recency out.")
        people, things = described(users, columns.user, "users"), described(items, columns.item, "items")
        read = Events.of(table, columns) if rows is None else Events.of_blocks(rows, columns)
        known = Knowledge.of(read, people, things, int(self.neighbours), self.shrinkage)
        free = ["recency"] * (self.recency is None and columns.time is not None)
        if self.blend is None:
            free += ["popularity", "users"] + ["content"] * (things is not None) + ["visitors"] * (people is not None)
        recency = math.inf if columns.time is None else float(self.recency or USUAL_RECENCY)
        blend, recency = tuned(known, self.blend or Blend(), recency, free, self.shrinkage)
        return RecommenderModel(columns, known, blend, recency, int(self.neighbours), float(self.shrinkage))

    def recommend(self, *asked: Any, **more: Any) -> NoReturn:
        raise unfitted(self, "fit(events)")

    similar = predict = recommend


def _check_amount(name: str, value: Any) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1e9):
        raise InputError(f"{name} is {value!r}; give a number from 0 up.")
    return float(value)
