"""Count the words and the queries in a log, a table of counts, or running text."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from nearkin.errors import InputError
from nearkin.features.rows import is_gap
from nearkin.features.tables import as_table, is_table
from nearkin.learn.spell.words import plain_words
from nearkin.names import column_named, find_column, listed

TEXT_NAMES, _COUNT_NAMES = ("query", "word", "term", "text", "search"), ("count", "frequency", "freq", "searches", "n")
_WHO_OR_WHEN = re.compile(r"(?i)(id|user|time|timestamp|(^|[ _])ts|date|day|year|rank|index)$")


@dataclass(frozen=True)
class Counted:
    words: dict[str, float]
    queries: dict[str, float]  # of two words or more

    @staticmethod
    def of(data: Any, text: str | None = None, count: str | None = None) -> Counted:
        words: dict[str, float] = {}
        queries: dict[str, float] = {}
        for entry, times in _pairs(data, text, count):
            if not (isinstance(entry, str) and _is_count(times)):
                raise InputError(f"{entry!r:.60} has the count {times!r:.30}; give each text a number from 0 to 1e30.")
            own = plain_words(entry)
            for word in own:
                words[word] = words.get(word, 0) + times
            if len(own) > 1:
                query = " ".join(own)
                queries[query] = queries.get(query, 0) + times
        return Counted(words, queries)


def _is_count(value: Any) -> bool:
    return isinstance(value, (int, float, Real)) and not value < 0 and value <= 1e30


def _pairs(data: Any, text: str | None, count: str | None) -> Iterable[tuple[Any, Any]]:
    if isinstance(data, os.PathLike):
        raise InputError(f"The data is a path; read it first, with nk.read({os.fspath(data)!r}).")
    if isinstance(data, Mapping) and not hasattr(next(iter(data.values()), 0), "__iter__"):
        return data.items()
    if hasattr(data, "iloc") and not is_table(data) and data.dtype.kind in "iuf":  # as from `value_counts`
        return zip(data.index, data.tolist(), strict=True)
    if is_table(data):
        return _from_table(as_table(data), text, count)
    if not isinstance(data, Iterable) or isinstance(data, bytes):
        raise InputError(f"The data is a {type(data).__name__}; give counts, a list of queries, or a text.")
    entries = [data] if isinstance(data, str) else [entry for entry in data if not is_gap(entry)]
    if all(isinstance(entry, tuple) and len(entry) == 2 for entry in entries):  # as from `most_common`
        return entries  # type: ignore[return-value]
    if wrong := [entry for entry in entries if not isinstance(entry, str)]:
        raise InputError(f"{wrong[0]!r:.60} is not a query; give a list of strings, or a dict of their counts.")
    return Counter(entries).items()


def _from_table(table: Any, text: str | None, count: str | None) -> Iterable[tuple[Any, Any]]:
    """A row with no text is passed over."""
    texts = [column.name for column in table if str(column.dtype).startswith(("String", "Categorical", "Enum"))]
    text = text or _usual(texts, TEXT_NAMES) or (texts[0] if len(texts) == 1 else None)
    if text is None:
        raise InputError(f"Which of {listed(table.columns)} holds the words or queries? Name it as the text column.")
    table = table.drop_nulls(text := column_named(table.columns, text))
    entries = table[text].cast(str).to_list()
    if count := count or _usual(table.columns, _COUNT_NAMES) or _only_count(table, text):
        return zip(entries, table[column_named(table.columns, count)].to_list(), strict=True)
    return Counter(entries).items()


def _usual(names: list[str], wanted: tuple[str, ...]) -> str | None:
    return next(filter(None, (find_column(names, name) for name in wanted)), None)


def _only_count(table: Any, text: str) -> str | None:
    """A wider table whose texts repeat is a log, whatever numbers it has."""
    numbers = [one.name for one in table.drop(text) if one.dtype.is_numeric() and not _WHO_OR_WHEN.search(one.name)]
    if not numbers or (table.width > 2 and table[text].n_unique() < 0.9 * len(table)):
        return None
    if len(numbers) > 1:
        raise InputError(f"Which of {listed(numbers)} says how often each came? Name it as the count column.")
    return str(numbers[0])
