"""Lay the first fold's rows out on a plane, and find what is predicted across it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.errors import InputError
from nearkin.evaluation.result import Evaluation
from nearkin.features.encoding import Encoding
from nearkin.features.sparse import Sparse
from nearkin.features.tables import is_table
from nearkin.names import numbered_names
from nearkin.search.building import build_index
from nearkin.search.results import Array, Positions

MOST_TRAINING, MOST_TESTED = 1_200, 300
SIDE = 150  # of the grid of regions


@dataclass(frozen=True, eq=False)
class Plane:
    axes: tuple[str, ...]
    train: Array  # [row, 2]
    answers: Array
    tested: Array  # [row, 2]
    predictions: Array
    truth: Array
    grid: Array  # [SIDE, SIDE, 2]
    regions: Array  # [SIDE, SIDE]: the answer at each point of the grid
    voters: int | None  # how many of the nearest dots gave that answer; None if the model itself did


def plane_of(result: Evaluation) -> Plane | None:
    """None if the rows have no vectors, as under an edit distance, or are all alike."""
    fold = result.first_fold
    some, asked = sample(len(fold.train.answers), MOST_TRAINING), sample(len(fold.tested.answers), MOST_TESTED)
    train, tested, answers = fold.train.rows[some], fold.tested.rows[asked], fold.train.answers[some]
    own = _own_columns(train, tested)
    if (laid_out := own or _projected(fold.model, train, tested)) is None:
        return None
    axes, points = laid_out
    margins = np.where((widths := np.ptp(points, axis=0)) > 0, widths * 0.04, 1)
    sides = np.linspace(points.min(axis=0) - margins, points.max(axis=0) + margins, SIDE)
    grid = np.stack(np.meshgrid(*sides.T), axis=-1)
    dots, spots = points[: len(some)], grid.reshape(-1, 2)
    if own:
        voters, regions = None, fold.model.predict(type(train)(spots, axes, orient="row") if is_table(train) else spots)
    else:
        voters = min(15, max(1, len(some) // (1 if result.classes is None else len(result.classes)) // 4))
        regions = _votes(answers[build_index(dots).search(spots, voters).ids], result.classes is not None)
    places = np.searchsorted(result.rows, fold.tested.kept[asked])
    outcomes = result.predictions[places], result.truth[places]
    return Plane(axes, dots, answers, points[len(some) :], *outcomes, grid, np.reshape(regions, (SIDE, SIDE)), voters)


def sample(rows: int, most: int) -> Positions:
    return np.random.default_rng(0).permutation(rows)[:most]


def _own_columns(train: Any, tested: Any) -> tuple[tuple[str, ...], Array] | None:
    """Two columns of measurements are a plane already."""
    if isinstance(train, Sparse) or train.shape[1:] != (2,) or type(tested) is not type(train):
        return None
    names = numbered_names(2)
    if is_table(train):
        names = train.columns
        if set(names) - set(tested.columns) or not all(kind.is_float() for kind in train.dtypes + tested[names].dtypes):
            return None
        train, tested = train.to_numpy(), tested[names].to_numpy()
    points = np.vstack([train, tested]).astype(float)
    return (tuple(names), points) if np.isfinite(points).all() else None


def _projected(model: Any, train: Any, tested: Any) -> tuple[tuple[str, ...], Array] | None:
    try:
        encoder = getattr(model, "encoder", None) or Encoding().encoder_for(train, None)[0]
        parts: list[Any] = [encoder.encode(train), encoder.encode(tested)]
    except (InputError, IndexError):  # rows that only another library's model can read
        return None
    if parts[0].dtype == object:
        return None
    vectors = narrowed(Sparse.join(parts)) if isinstance(parts[0], Sparse) else np.vstack(parts).astype(float)
    if isinstance(vectors, np.ndarray) and not {"metric", "kernel"} & set(getattr(model, "settings", ())):
        vectors = _standardised(vectors)  # a model that measures no distance has had no need to scale or fill gaps
    points = principal(vectors) if vectors.shape[1] else np.zeros((1, 2))
    return (("First principal component", "Second principal component"), points) if np.ptp(points[:, 0]) else None


def narrowed(rows: Sparse) -> Any:
    """As a SciPy matrix, without the columns that none of these rows uses."""
    used, columns = np.unique(rows.columns, return_inverse=True)
    return Sparse(np.nan_to_num(rows.values), columns, rows.starts, len(used)).to_scipy()


def _standardised(vectors: Array) -> Array:
    is_known = np.isfinite(vectors)
    means = vectors.sum(axis=0, where=is_known) / np.maximum(is_known.sum(axis=0), 1)
    centred = np.where(is_known, vectors - means, 0)
    return np.asarray(centred / np.where((spreads := centred.std(axis=0)) > 1e-12 * np.abs(means), spreads, np.inf))


def principal(vectors: Any) -> Array:
    """The first two principal components, from the rows' inner products, so that the width does not matter."""
    from scipy.linalg import eigh

    vectors = vectors - vectors.mean(axis=0) if isinstance(vectors, np.ndarray) else vectors
    scale = abs(vectors).max() or 1  # so that the products neither overflow nor vanish
    vectors = vectors / scale
    products = vectors @ vectors.T
    products = products if isinstance(products, np.ndarray) else products.toarray()
    products = products - products.mean(axis=0) - products.mean(axis=1)[:, None] + products.mean()
    variances, directions = eigh(products, subset_by_index=(len(products) - 2, len(products) - 1))
    lengths = scale * np.sqrt(np.where(variances > 1e-9 * abs(variances[-1]), variances, 0))
    return np.asarray((directions * lengths)[:, ::-1])


def _votes(near: Array, are_labels: bool) -> Array:
    """Each line's commonest label, the nearest in a tie, or its mean."""
    if not are_labels:
        return np.asarray(near.mean(axis=1))
    codes = np.unique(near, return_inverse=True)[1].reshape(near.shape)
    return np.asarray(near[np.arange(len(near)), (codes[:, :, None] == codes[:, None]).sum(axis=2).argmax(axis=1)])
