"""What a row of the grid is, and the data that the rows share."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import polars as pl

QUERIES = 1_000


@dataclass(frozen=True)
class Case:
    feature: str
    name: str
    usual: int  # rows; it is also run at 100, and at ten times this
    prepare: Callable[[int], dict[str, Callable]]  # the entrants, ours first
    agree: float | None = 0.9  # the share of their answers that must be ours, if they are comparable


@cache
def _scratch():
    return tempfile.TemporaryDirectory(prefix="nearkin-grid-")


def scratch(name: str) -> Path:
    return Path(_scratch().name, name)


@lru_cache(4)
def blobs(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Forty overlapping clouds with heavy tails and unequal axes: rows, queries, and each row's class of five."""
    random, count = np.random.default_rng(columns), rows + min(rows, QUERIES)
    homes = random.integers(40, size=count)
    points = random.normal(size=(40, columns))[homes] * 1.2 + random.standard_t(6, (count, columns))
    points = (points * random.uniform(0.5, 2, columns) + 10).astype(np.float32)
    return points[:rows], points[rows:], homes[:rows] % 5


def orders(rows: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A table of eight numbers, three categories and a label; and rows to ask about."""
    vectors, queries, labels = blobs(rows, 8)
    table, random = (
        pl.DataFrame(np.vstack([vectors, queries]).astype(float).round(3), list("abcdefgh")),
        np.random.default_rng(1),
    )
    levels = {"region": 6, "channel": 3, "plan": 12}
    table = table.with_columns(
        pl.Series(name, np.char.add(name, random.integers(count, size=len(table)).astype(str)))
        for name, count in levels.items()
    )
    return table[:rows].with_columns(label=np.char.add("kind", labels.astype(str))), table[rows:]


@lru_cache(2)
def vocabulary(count: int) -> np.ndarray:
    random, syllables = np.random.default_rng(2), [one + two for one in "bdfgklmnprstvz" for two in "aeiou"]
    words = ("".join(random.choice(syllables, size)) for size in random.integers(2, 6, 3 * count))
    return np.array(list(dict.fromkeys(words))[:count])


def notes(rows: int) -> tuple[list[str], list[str], np.ndarray]:
    """Texts of 30 words on four topics: rows, queries and labels."""
    random, count = np.random.default_rng(3), rows + min(rows, QUERIES)
    topics = random.integers(4, size=count)
    ranks = random.zipf(1.2, (count, 30)) + topics[:, None] * 50 * (random.random((count, 30)) < 0.6)
    texts = [" ".join(words) for words in vocabulary(20_000)[ranks % 20_000].tolist()]
    return texts[:rows], texts[rows:], topics[:rows]


def plays(rows: int) -> pl.DataFrame:
    random = np.random.default_rng(4)
    users = random.integers(max(rows // 30, 5), size=rows)
    items = (users % 7 * 11 + (max(rows // 100, 40) * random.random(rows) ** 3)).astype(int)
    return pl.DataFrame({"user": users, "item": items, "time": np.arange(rows)})


def typos(rows: int) -> tuple[dict[str, int], list[str]]:
    words = vocabulary(rows).tolist()
    return {word: 10**7 // rank for rank, word in enumerate(words, 1)}, [one[:2] + one[3:] for one in words[:QUERIES]]
