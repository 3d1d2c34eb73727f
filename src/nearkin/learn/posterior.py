"""Bayes' theorem."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nearkin.errors import InputError
from nearkin.features.sparse import Array


def posterior(prior: Any, likelihood: Any) -> Any:
    """Bayes' theorem: each hypothesis's probability after the evidence, as a dict or an array like the arguments.

    `likelihood` is the evidence's probability under each hypothesis. A lone prior `p` stands for `[p, 1 - p]`,
    and gets a lone answer.

    >>> round(posterior(0.01, [0.95, 0.05]), 3)
    0.161
    """
    if isinstance(prior, Mapping):
        if not isinstance(likelihood, Mapping) or set(likelihood) != set(prior):
            raise InputError("prior is a dict; give likelihood as a dict with the same keys.")
        after = posterior(list(prior.values()), [likelihood[name] for name in prior])
        return dict(zip(prior, after.tolist(), strict=True))
    before, chances = as_probabilities("prior", prior), as_probabilities("likelihood", likelihood)
    if not before.ndim:
        return float(posterior([before, 1 - before], chances)[0])
    if before.ndim != 1 or before.shape != chances.shape or not np.isclose(before.sum(), 1):
        raise InputError("Give priors that sum to 1, and one likelihood for each.")
    if not (joint := before * chances).any():
        raise InputError("The evidence is impossible under every hypothesis; check the likelihoods.")
    return joint / joint.sum()


def as_probabilities(name: str, given: Any) -> Array:
    try:
        if (((values := np.asarray(given, np.float64)) >= 0) & (values <= 1)).all():
            return values
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} is {given!r}; give probabilities from 0 to 1.")
