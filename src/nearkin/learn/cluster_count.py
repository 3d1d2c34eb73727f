"""How many clusters the data has. One tree of Ward's merges divides a sample into every count at once."""

from dataclasses import dataclass

import numpy as np

from nearkin.features.items import Items, check_values
from nearkin.features.sparse import Sparse
from nearkin.features.vectors import Matrix
from nearkin.learn.cluster_space import Points, squares_between
from nearkin.search.results import Array

SAMPLE, MOST_CLUSTERS = 1_500, 40
LEAD = 0.1  # clear groups make up this share of what the silhouette of formless points lacks of 1


@dataclass(frozen=True, eq=False)
class Curve:
    """How well each count divides a sample of the rows."""

    counts: Array  # from 1
    unexplained: Array  # the inertia, as a share of one cluster's
    silhouettes: Array  # from -1 to 1; 0 for one cluster
    suggested: int  # the best silhouette's count if the groups are clear, and else the elbow's
    is_clear: bool  # whether they stand further apart than parts of an even cloud with the same spread would


def suggestion(points: Points, random: np.random.Generator) -> tuple[Curve, Matrix]:
    """The curve, and the means of the sample's clusters at the suggested count."""
    check_values(points.items)
    sample = points.items[_sample(points, random)]
    squares = squares_between(sample, sample)
    squares /= squares.max() or 1
    divisions, unexplained = _divisions(squares, min(MOST_CLUSTERS, max(len(sample) // 3, min(len(sample) - 1, 2))))
    distances = np.sqrt(squares)
    silhouettes = np.array([_silhouette(distances, labels) for labels in divisions])
    best = int(silhouettes.argmax()) + 1
    is_clear = best > 1 and silhouettes.max() > LEAD + (1 - LEAD) * _formless(
        _variances(sample, squares), sample, best, random
    )
    count = best if is_clear else _elbow(unexplained)
    members = divisions[count - 1] == np.arange(count)[:, None]
    means = members / members.sum(axis=1, keepdims=True) @ (sample.to_scipy() if isinstance(sample, Sparse) else sample)
    return Curve(np.arange(len(divisions)) + 1, unexplained, silhouettes, count, bool(is_clear)), means


def _sample(points: Points, random: np.random.Generator) -> Array:
    weights = points.weights
    chances = None if weights is None else weights / weights.sum()
    size = len(points.items) if chances is None else np.count_nonzero(chances)
    return np.sort(random.choice(len(points.items), min(size, SAMPLE), False, chances))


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


def _formless(variances: Array, sample: Items, count: int, random: np.random.Generator) -> float:
    """The best silhouette of `count` parts of an even cloud. Small clouds vary, so several are tried."""

    def of_one() -> float:
        cloud = random.random((len(sample), len(variances))) * np.sqrt(variances)
        squares = squares_between(cloud, cloud)
        return _silhouette(np.sqrt(squares), _divisions(squares, count)[0][-1])

    return max(of_one() for _ in range(min(SAMPLE // len(sample), 5 if len(sample) > 12 else 1)))


def _elbow(unexplained: Array) -> int:
    """The count at which the curve is furthest below the line between its ends."""
    return int((np.linspace(unexplained[0], unexplained[-1], len(unexplained)) - unexplained).argmax()) + 1
