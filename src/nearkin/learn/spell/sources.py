"""Count the words and the queries in a log, a table of counts, or running text."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from nearkin.errors import InputError
from nearkin.features.tables import as_table, column_named, find_column, is_table, listed
from nearkin.learn.spell.words import plain_words

TEXT_NAMES, _COUNT_NAMES = ("query", "word", "term", "text", "search"), ("count", "frequency", "freq", "searches", "n")


@dataclass(frozen=True)
class Counted:
    words: dict[str, float]
    queries: dict[str, float]  # of two words or more

    @staticmethod
    def of(data: Any, text: str | None = None, count: str | None = None) -> Counted:
        if isinstance(data, os.PathLike):
            raise InputError(f"The data is a path; read it first, with nk.read({os.fspath(data)!r}).")
        if isinstance(data, str):
            return Counted(dict(Counter(plain_words(data))), {})
        words: dict[str, float] = {}
        queries: dict[str, float] = {}
        for entry, times in _pairs(data, text, count):
            if not (isinstance(entry, str) and _is_count(times)):
                raise InputError(f"{entry!r:.60} has the count {times!r:.30}; give each text a number from 0 up.")
            own = plain_words(entry)
            for word in own:
                words[word] = words.get(word, 0) + times
            if len(own) > 1:
                query = " ".join(own)
                queries[query] = queries.get(query, 0) + times
        return Counted(words, queries)


def _is_count(value: Any) -> bool:
    return isinstance(value, (int, float, Real)) and 0 <= float(value) < math.inf


def _pairs(data: Any, text: str | None, count: str | None) -> Iterable[tuple[Any, Any]]:
    if isinstance(data, Mapping) and not hasattr(next(iter(data.values()), 0), "__iter__"):
        return data.items()
    if hasattr(data, "iloc") and not is_table(data) and data.dtype.kind in "iuf":  # as from `value_counts`
        return data.items()  # type: ignore[no-any-return]
    if is_table(data):
        return _from_table(as_table(data), text, count)
    if not isinstance(data, Iterable) or isinstance(data, bytes):
        raise InputError(f"The data is a {type(data).__name__}; give counts, a list of queries, or a text.")
    entries = [entry for entry in data if entry is not None and entry == entry]
    if wrong := [entry for entry in entries if not isinstance(entry, str)]:
        raise InputError(f"{wrong[0]!r:.60} is not a query; give a list of strings, or a dict of their counts.")
    return Counter(entries).items()


def _from_table(table: Any, text: str | None, count: str | None) -> Iterable[tuple[Any, Any]]:
    """A row with no text is passed over."""
    texts = [column.name for column in table if str(column.dtype).startswith(("String", "Categorical", "Enum"))]
    numbers = [column.name for column in table if column.dtype.is_numeric()]
    text = (
        column_named(table.columns, text)
        if text
        else _usual(texts, TEXT_NAMES) or (texts[0] if len(texts) == 1 else None)
    )
    if text is None:
        raise InputError(f"Which of {listed(table.columns)} holds the words or queries? Name it as the text column.")
    if count is None and not (count := _usual(table.columns, _COUNT_NAMES)):
        count = next((name for name in numbers if table.width == 2 and name != text and not _is_a_label(name)), None)
    table = table.drop_nulls(text)
    entries = table[text].cast(str).to_list()
    return (
        zip(entries, table[column_named(table.columns, count)].to_list(), strict=True)
        if count
        else Counter(entries).items()
    )


def _usual(names: list[str], wanted: tuple[str, ...]) -> str | None:
    return next(filter(None, (find_column(names, name) for name in wanted)), None)


def _is_a_label(name: str) -> bool:
    """Whether a number beside each query says who or when, and not how often."""
    return name.lower().endswith(("id", "user", "time", "timestamp", "ts", "date", "year", "rank", "index"))
