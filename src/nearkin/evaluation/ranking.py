"""Score a recommender on each user's latest items, beside recommending the popular ones."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from nearkin.errors import InputError, whole_number
from nearkin.search.results import Array, Ragged


def _hits(ranked: Array, wanted: Ragged) -> tuple[Array, Array]:
    """Which places hold a wanted item, and how many each user wants. Items are numbers, and -1 wants nothing."""
    owners, is_real = np.repeat(np.arange(len(wanted)), np.diff(wanted.starts)), wanted.values >= 0
    entries, places = np.nonzero(ranked[owners] == wanted.values[:, None])
    hits = np.zeros(ranked.shape, bool)
    hits[owners[entries], places] = True
    return hits, np.bincount(owners[is_real], minlength=len(wanted))


def ndcg(ranked: Array, wanted: Ragged) -> float:
    """The mean over the users who want something. `ranked` has a row for each user, with -2 in spare places."""
    hits, counts = _hits(ranked, wanted)
    gains = 1 / np.log2(np.arange(ranked.shape[1]) + 2)
    ideal = np.cumsum(gains)[np.clip(counts, 1, len(gains)) - 1]
    return float(((hits * gains).sum(axis=1) / ideal).sum() / max(np.count_nonzero(counts), 1))


@dataclass(frozen=True)
class RankingScores:
    ndcg: float
    recall: float  # the share of a user's held-out items that were recommended, on average
    coverage: float  # the share of the training items that anyone was recommended

    @staticmethod
    def of(ranked: Array, wanted: Ragged, is_trained: Array) -> RankingScores:
        hits, counts = _hits(ranked, wanted)
        coverage = is_trained[np.unique(ranked[ranked >= 0])].sum() / is_trained.sum()
        return RankingScores(ndcg(ranked, wanted), float((hits.sum(axis=1) / counts).mean()), float(coverage))

    def __str__(self) -> str:
        return f"nDCG {self.ndcg:.3f}, recall {self.recall:.3f}, coverage {self.coverage:.1%}"


@dataclass(frozen=True)
class RankingEvaluation:
    scores: RankingScores
    popularity: RankingScores
    k: int
    users: int

    def __str__(self) -> str:
        return f"Top {self.k} for {self.users:,} users: {self.scores} (popularity: {self.popularity})"


def evaluate_ranking(
    learner: Any, events: Any, last: int = 5, k: int = 10, items: Any = None, users: Any = None, **columns: Any
) -> RankingEvaluation:
    """Hold out each user's `last` items, or half if they have few. Fit on the rest, and see how many are recommended.

    `user`, `item`, `rating` and `time` name the columns, as for `Recommender.fit`.
    """
    import polars as pl

    from nearkin.features.events import EventColumns, Events, as_events_table

    table, k = as_events_table(events), whole_number("k", k)
    named = EventColumns.of(table, **columns)
    past, latest = (part.table for part in Events.of(table, named).last_held_out(whole_number("last", last)))
    if latest.is_empty():
        raise InputError("No user has two items, so none can be held out; give more events.")
    roles: dict[str, Any] = {role: name or False for role, name in asdict(named).items()}
    model = learner.fit(past.rename({role: roles[role] for role in past.columns}), items=items, users=users, **roles)
    askers, names = (
        latest.select(pl.col("user").unique().sort()),
        pl.concat([past["item"], latest["item"]]).unique().sort(),
    )

    def numbers(ids: pl.Series) -> Array:
        return ids.cast(names.dtype, strict=False).replace_strict(names, np.arange(len(names)), default=-2).to_numpy()

    def by_user(part: pl.DataFrame) -> Ragged:
        lists = askers.join(part.group_by("user").agg("item"), "user", maintain_order="left")["item"]
        return Ragged(numbers(lists.explode()), np.cumsum([0, *lists.list.len()]))

    found, wanted = model.recommend(askers["user"].to_numpy(), k).ids, by_user(latest)
    ranked = np.full((len(askers), min(k, len(model.items))), -2)
    ranked[np.arange(ranked.shape[1]) < np.diff(found.starts)[:, None]] = numbers(pl.Series(found.values.tolist()))
    counts = np.bincount(numbers(past["item"]), minlength=len(names))
    ours, popular = (
        RankingScores.of(one, wanted, counts > 0) for one in (ranked, _popular(counts, by_user(past), ranked.shape[1]))
    )
    return RankingEvaluation(ours, popular, k, len(askers))


def _popular(counts: Array, seen: Ragged, k: int) -> Array:
    order, ranked = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist(), np.full((len(seen), k), -2)
    for row, own in zip(ranked, seen, strict=True):
        had = set(own.tolist())
        unseen = [item for item in order[: k + len(had)] if item not in had][:k]
        row[: len(unseen)] = unseen
    return ranked
