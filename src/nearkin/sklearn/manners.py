"""What scikit-learn expects of any estimator's work: its limits on threads, and its words for NaN and infinity."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.utils import assert_all_finite

from nearkin.data import thread_count, threads
from nearkin.errors import InputError


@contextmanager
def working_on(rows: Any, n_jobs: int | None = None) -> Iterator[None]:
    """nearkin finds bad values as it works, so scikit-learn makes its own pass over the rows only to name them."""
    try:
        with threads(_thread_count(n_jobs)):
            yield
    except InputError:
        assert_all_finite(rows, input_name="X")
        raise


def _thread_count(n_jobs: int | None) -> int:
    if n_jobs is not None:
        return max(n_jobs if n_jobs > 0 else thread_count() + 1 + n_jobs, 1)
    share = os.environ.get("OMP_NUM_THREADS", "")  # how joblib tells each of its processes its share of the cores
    return min(thread_count(), int(share)) if share.isdecimal() and int(share) else thread_count()
