"""How far from every known row a query must be to count as a stranger: one of a class that was never seen."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.errors import InputError

Positions = NDArray[np.intp]

FOLDS = 6
CAUTION = 1.0  # standard errors
TAIL = 10  # how many of the smallest distances show how fast they thin out


def stranger_distance(
    nearest: Callable[[Positions, Positions], NDArray[Any]], classes: NDArray[Any], rate: float
) -> float:
    """A distance from the known rows within which at most about `rate` of strangers fall.

    `nearest(known_rows, stranger_rows)` refits the encoder on the known rows, and returns each stranger's distance
    to the nearest of them. Whole classes take turns as the strangers, dealt into folds in sorted order. Holding
    out single rows would not do, as an encoder sets apart the classes that it has seen better than any others.
    """
    if isinstance(rate, bool) or not isinstance(rate, float | Real) or not 0 < float(rate) < 1:
        raise InputError(f"The rate of strangers accepted is {rate!r}; give a number between 0 and 1, such as 0.05.")
    _, codes, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    if len(sizes) < 3:
        raise InputError(f"Telling strangers apart needs 3 classes or more, and there are {len(sizes)}; add others.")
    folds = min(FOLDS, len(sizes))
    held_out = (codes % folds == fold for fold in range(folds))
    distances = np.concatenate([nearest(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in held_out])
    # A stranger has more classes to resemble in the whole than in a fold. And the rows of a class stand or fall
    # together, so the evidence is counted in classes, and in fewer of them when their sizes are uneven.
    evidence = float(sizes.sum() ** 2 / (sizes**2).sum())
    share = _lower_bound(float(rate) * (folds - 1) / folds, evidence)
    return _low_quantile(np.sort(distances.astype(np.float64)), share)


def _lower_bound(share: float, trials: float) -> float:
    """The low end of Wilson's interval for a share seen in this many trials."""
    slack = CAUTION**2 / trials
    return share**2 / (share + slack / 2 + math.sqrt(slack * share * (1 - share) + slack**2 / 4))


def _low_quantile(distances: NDArray[np.float64], share: float) -> float:
    """What a new distance is within with a chance of `share`, given sorted ones."""
    rank = share * (len(distances) + 1)  # on average, the i-th of n values has a share i / (n + 1) below it
    distance = distances[max(int(rank), 1) - 1]
    if rank < 1 and distance > 0:  # rarer than any seen: extend the tail as a power law, by Hill's estimate
        tail = distances[:TAIL]
        distance *= rank ** np.log(tail[-1] / tail[:-1]).mean()
    return math.nextafter(distance, 0)  # strangers tied at this distance stay out
