"""Choose the blend and the recency on the training events: learn from each user's past, and rank their latest."""

from dataclasses import asdict, replace
from functools import cache

import numpy as np

from nearkin.evaluation.ranking import ndcg
from nearkin.features.sparse import runs
from nearkin.learn.recommend import signals
from nearkin.learn.recommend.knowledge import Knowledge
from nearkin.learn.recommend.signals import Blend, blended
from nearkin.search.results import Ragged

MOST_USERS, FEWEST_USERS = 2_000, 30
HELD_OUT, DEPTH = 5, 30  # a deeper ranking than is usually asked for gives a steadier score
CHOICES = {
    "recency": (2.0, 4.0, 8.0, 20.0, 60.0, np.inf),
    "popularity": (0.003, 0.015, 0.05, 0.15, 0.5, 2.0, 10.0),
    "users": (0.0, 0.3, 1.0, 3.0, 10.0),
    "content": (0.01, 0.03, 0.1, 0.3, 1.0),
    "visitors": (0.003, 0.01, 0.03, 0.1, 0.3),
}
LEAST_GAIN = 1.01  # for a setting to move


def tuned(known: Knowledge, blend: Blend, recency: float, free: list[str], shrinkage: float) -> tuple[Blend, float]:
    """Only the `free` settings change. Newcomers count too: a quarter of the score is for histories cut short."""
    whole = known.histories
    sizes = np.diff(whole.starts)
    users = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(sizes >= 2))[:MOST_USERS])
    if len(users) < FEWEST_USERS or not free:
        return blend, recency
    kept = sizes.copy()
    kept[users] -= np.minimum(sizes[users] // 2, HELD_OUT)
    past = whole.only(*runs(whole.starts[:-1], kept))
    known = replace(known, histories=past, together=signals.item_links(past, known.together[0].shape[1], shrinkage))
    askers = np.concatenate([users, users[::3]])
    recalled = np.concatenate([kept[users], np.minimum(kept[users[::3]], 1 + np.arange(len(users[::3])) % 3)])
    asked = past.only(*runs(past.starts[askers + 1] - recalled, recalled))
    latest = whole.only(*runs(whole.starts[askers] + kept[askers], (sizes - kept)[askers]))
    wanted = Ragged(np.where(latest.lists.weights > 0.5, latest.items, -1), latest.starts)
    visitors = known.like_visitors(known.users.names.at(askers))
    peers_at = cache(lambda recency: signals.like_users(past, asked, askers, signals.recency_weights(recency)))

    @cache
    def score(recency: float, **weights: float) -> float:
        blend = Blend(**weights)
        peers = blended(
            len(asked), (peers_at(recency) if blend.users else None, blend.users), (visitors, blend.visitors)
        )
        found = known.scorer(blend, recency).best(asked, peers, DEPTH, None)
        return ndcg(np.where(found.distances < np.inf, found.ids, -2), wanted)

    best = {"recency": recency, **asdict(blend)}
    for name in free * 2:
        rival = max(({**best, name: value} for value in CHOICES[name]), key=lambda settings: score(**settings))
        best = rival if score(**rival) > LEAST_GAIN * score(**best) else best
    return Blend(**{name: best[name] for name in asdict(blend)}), best["recency"]
