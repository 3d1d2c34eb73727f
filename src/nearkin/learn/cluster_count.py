"""How many clusters the data has. One tree of Ward's merges divides a sample into every count at once."""

from dataclasses import dataclass

import numpy as np

from nearkin.data import Data
from nearkin.features.items import Items
from nearkin.features.sparse import Sparse
from nearkin.features.vectors import Matrix
from nearkin.learn.cluster_space import squares_between
from nearkin.search.points import Tracker
from nearkin.search.results import Array
from nearkin.search.seeding import drawn_rows

SAMPLE, MOST_CLUSTERS = 1_500, 40
LEAD = 0.1  # clear groups make up this share of what the silhouette of formless points lacks of 1


@dataclass(frozen=True, eq=False)
class Curve:
    """How well each count divides a sample of the rows."""

    counts: Array  # from 1
    unexplained: Array  # the inertia, as a share of one cluster's
    silhouettes: Array  # from -1 to 1; 0 for one cluster
    suggested: int  # of the counts whose groups are clear, that with the best silhouette; if there is none, the elbow
    is_clear: bool  # whether its groups stand further apart than parts of an even cloud with the same spread would


def suggestion(rows: Data[Tracker], random: np.random.Generator) -> tuple[Curve, Matrix]:
    """The curve, and the means of the sample's clusters at the suggested count."""
    sample = drawn_rows(rows, SAMPLE, random)
    squares = squares_between(sample, sample)
    squares /= squares.max() or 1
    divisions, unexplained = _divisions(squares, min(MOST_CLUSTERS, (len(sample) + 1) // 2))
    silhouettes = _silhouettes(squares, divisions)
    is_clear = silhouettes > LEAD
    if is_clear.any():
        formless = _formless(_variances(sample, squares), len(sample), len(divisions))
        is_clear &= silhouettes > LEAD + (1 - LEAD) * formless
    count = int((silhouettes * is_clear).argmax()) + 1 if is_clear.any() else _elbow(unexplained)
    members = divisions[count - 1] == np.arange(count)[:, None]
    means = members / members.sum(axis=1, keepdims=True) @ (sample.to_scipy() if isinstance(sample, Sparse) else sample)
    return Curve(np.arange(len(divisions)) + 1, unexplained, silhouettes, count, bool(is_clear.any())), means


def _divisions(squares: Matrix, most: int) -> tuple[list[Array], Array]:
    """The rows' labels for each count from 1, while there are distinct rows to part; and the share of inertia left."""
    if not squares.any():
        return [np.zeros(len(squares), int)], np.zeros(1)
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    merges = linkage(np.sqrt(squareform(squares, checks=False)), "ward")
    left = np.append(np.cumsum(merges[:, 2] ** 2)[::-1], 0)
    most = min(most, int(np.count_nonzero(left)) + 1)
    merges[:, 2] = np.arange(len(merges))  # so that merges of equal height can be cut between
    cuts = [fcluster(merges, count, "maxclust") - 1 for count in range(1, most + 1)]
    return cuts, left[:most] / left[0]


def _silhouettes(squares: Matrix, divisions: list[Array]) -> Array:
    distances = np.sqrt(squares)
    return np.array([_silhouette(distances, labels) for labels in divisions])


def _silhouette(distances: Matrix, labels: Array) -> float:
    """The mean over the rows or over the clusters, whichever is less: a stray row does not make a good cluster."""
    sizes, own = np.bincount(labels), (np.arange(len(labels)), labels)
    if len(sizes) == 1:
        return 0.0
    means = distances @ (np.eye(len(sizes))[labels] / sizes)
    inside = means[own] * (sizes / np.maximum(sizes - 1, 1))[labels]
    means[own] = np.inf
    outside = means.min(axis=1)
    each = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-300) * (sizes[labels] > 1)
    return float(min(each.mean(), (np.bincount(labels, each) / sizes).mean()))


def _variances(sample: Items, squares: Matrix) -> Array:
    """Along the principal axes, in some unit."""
    if isinstance(sample, Sparse) or sample.shape[1] > len(sample):
        products = squares.mean(axis=0) + squares.mean(axis=1)[:, None] - squares - squares.mean()
    else:
        centred = sample - sample.mean(axis=0, dtype=np.float64)
        centred /= np.abs(centred).max()
        products = centred.T @ centred
    variances = np.linalg.eigvalsh(products)
    return variances[variances > 1e-9 * variances[-1]]  # type: ignore[no-any-return]


def _formless(variances: Array, rows: int, most: int) -> Array:
    """The silhouette of each count of parts of an even cloud. Small clouds vary, so it is the best of several."""
    random = np.random.default_rng(0)  # the bar must not move with the learner's seed

    def of_one() -> Array:
        cloud = random.random((rows, len(variances))) * np.sqrt(variances)
        squares = squares_between(cloud, cloud)
        return _silhouettes(squares, _divisions(squares, most)[0])

    return np.max([of_one() for _ in range(min(SAMPLE // rows, rows * rows // 6, 40))], axis=0)  # type: ignore[no-any-return]


def _elbow(unexplained: Array) -> int:
    """The count at which the curve is furthest below the line between its ends."""
    return int((np.linspace(unexplained[0], unexplained[-1], len(unexplained)) - unexplained).argmax()) + 1
