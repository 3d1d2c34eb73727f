"""Words, or whole queries, with their counts. A lexicon grows without filing its old entries again."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nearkin.data import settled
from nearkin.kernels import spelling
from nearkin.learn.spell.slips import usual_slips
from nearkin.search.results import Array

Suggestion = tuple[float, str]  # a score, and an entry


class Question(NamedTuple):
    """An entry's score is the logarithm of its count, less `weight` times the slips' cost. It must beat `floor`."""

    text: str
    weight: float = 1.0
    floor: float = -math.inf


def _texts(joined: str) -> spelling.Texts:
    letters = np.frombuffer(f"\n{joined}\n".encode("utf-32-le", "surrogatepass"), np.uint32)
    return spelling.Texts(letters, (letters == 10).nonzero()[0] + 1)


@dataclass(frozen=True, eq=False)
class Volume:
    text: Array  # UTF-8, an entry a line: the commonest first, and equals in alphabetical order
    counts: Array  # float64

    @staticmethod
    def of(counts: Mapping[str, float]) -> Volume:
        entries = sorted(counts)
        entries.sort(key=counts.__getitem__, reverse=True)
        text = np.frombuffer("\n".join(entries).encode(), np.uint8)
        return Volume(text, np.fromiter(map(counts.__getitem__, entries), np.float64, len(entries)))

    @staticmethod
    def join(volumes: Sequence[Volume]) -> Volume:
        return Volume.of({entry: count for volume in volumes for entry, count in volume.table.items()})

    def __len__(self) -> int:
        return len(self.counts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Volume, (self.text, self.counts)

    @cached_property
    def entries(self) -> list[str]:
        return self.text.tobytes().decode().split("\n")

    @cached_property
    def table(self) -> dict[str, float]:
        return dict(zip(self.entries, self.counts.tolist(), strict=True))

    @cached_property
    def shelves(self) -> spelling.Shelves:
        shelves = spelling.Shelves(
            entries=_texts(self.text.tobytes().decode()),
            log_counts=np.log(self.counts).astype(np.float32),
            marks=np.empty(len(self), np.int64),
            ends=np.zeros(2 ** min(len(self).bit_length() + 3, 26) + 1, np.uint32),
            filed=np.empty(0, np.int32),
        )
        spelling.file_entries(shelves, keys := np.empty(spelling.MOST_KEYS, np.int64))
        shelves = shelves._replace(filed=np.empty(np.cumsum(shelves.ends, out=shelves.ends)[-1], np.int32))
        spelling.file_entries(shelves, keys)
        return shelves

    def suggest(self, questions: Sequence[Question], count: int) -> list[list[Suggestion]]:
        texts, terms = _texts("\n".join([one.text for one in questions])), np.array([one[1:] for one in questions])
        numbers, scores = np.empty((len(questions), count), np.int64), np.empty((len(questions), count))
        work, grid = np.empty(256 + spelling.MOST_KEYS + spelling.RECENT, np.int64), np.empty((66, 64), np.float32)
        spelling.suggest(self.shelves, usual_slips(), texts, terms, numbers, scores, work, grid)
        entries = self.entries
        return [
            [(score, entries[number]) for score, number in zip(own_scores, own, strict=True) if number >= 0]
            for own_scores, own in zip(scores.tolist(), numbers.tolist(), strict=True)
        ]


@dataclass(frozen=True, eq=False)
class Lexicon:
    volumes: tuple[Volume, ...] = ()  # an entry's count in a later one includes its counts before
    total: float = 0.0

    @cached_property
    def counts(self) -> Mapping[str, float]:
        tables = [volume.table for volume in reversed(self.volumes)]
        return tables[0] if len(tables) == 1 else ChainMap(*tables)

    def with_counts(self, more: Mapping[str, float]) -> Lexicon:
        old = self.counts
        kept = {entry: count for entry, count in more.items() if len(entry) <= spelling.LONGEST and count > 0}
        if not kept:
            return self
        volume = Volume.of(
            {entry: count + old.get(entry, 0) for entry, count in kept.items()} if self.volumes else kept
        )
        return Lexicon(settled((*self.volumes, volume), Volume.join), self.total + math.fsum(kept.values()))

    def prepare(self) -> None:
        for volume in self.volumes:
            _ = volume.shelves, volume.table

    def suggest(self, questions: Sequence[Question], count: int) -> list[list[Suggestion]]:
        """For each question, the best entries other than its own text."""
        if not (questions and self.volumes):
            return [[] for _ in questions]
        if len(self.volumes) == 1:
            return self.volumes[0].suggest(questions, count)
        each = zip(*(volume.suggest(questions, count) for volume in self.volumes), strict=True)
        return [ranked([one for part in parts for one in part])[:count] for parts in each]


def ranked(suggestions: list[Suggestion]) -> list[Suggestion]:
    """The best first, and each entry once."""
    best = {entry: score for score, entry in sorted(suggestions)}
    return sorted(((score, entry) for entry, score in best.items()), key=lambda one: (-one[0], one[1]))
