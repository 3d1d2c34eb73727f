"""Choose k and the votes by leave-one-out. One search at the largest k scores every setting."""

from collections.abc import Sequence

import numpy as np

from nearkin.features.items import Items
from nearkin.learn.examples import Examples, Members
from nearkin.learn.votes import Voters
from nearkin.search.results import Array

KS = (1, 2, 3, 4, 5, 7, 9, 11, 15, 19, 25, 31, 41, 51)
MOST_QUERIES = 4_000


def choose(
    examples: Examples, items: Items, members: Members, classes: int, ks: Sequence[int], votes: Sequence[str]
) -> tuple[int, str]:
    """The setting with the least squared error: of the probabilities if there are classes, else of the mean.

    That is steadier than counting wrong labels, which lets a lucky row or two pick the setting.
    """
    rows = len(members.rows)
    ks = [k for k in ks if k < rows] or ks[:1]
    if len(ks) * len(votes) == 1 or rows == 1:
        return ks[0], votes[0]
    size = min(rows, MOST_QUERIES, max(2**24 // max(classes, 1), 200))
    sample = members[np.arange(size) * rows // size]  # they are in the order of their hashes
    losses = np.zeros((len(ks), len(votes)))
    for numbers, voters in examples.voters(items[sample.rows], ks[-1], sample):
        for place in reversed(range(len(ks))):
            voters = voters.among(ks[place])
            for kind, name in enumerate(votes):
                errors = _squared_errors(voters, voters.shares(ks[place], name), sample.answers[numbers], classes)
                losses[place, kind] += (errors * sample.weights[numbers]).sum()
    place, kind = np.argwhere(losses <= losses.min() * (1 + 1e-9))[0]
    return ks[place], votes[kind]


def _squared_errors(voters: Voters, shares: Array, truth: Array, classes: int) -> Array:
    if not classes:
        return np.square(voters.mean(shares) - truth)  # type: ignore[no-any-return]
    errors = voters.by_class(shares, classes)
    errors[np.arange(len(truth)), truth.astype(np.int64)] -= 1
    return np.einsum("ij,ij->i", errors, errors)  # type: ignore[no-any-return]
