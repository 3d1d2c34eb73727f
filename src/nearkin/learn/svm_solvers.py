"""Train with scikit-learn's LIBLINEAR and LIBSVM, and keep only the arrays."""

import logging
import warnings
from importlib import import_module
from itertools import combinations, pairwise, starmap
from typing import Any

import numpy as np

from nearkin.data import InMemory, spans, thread_count, threads
from nearkin.errors import InputError
from nearkin.features.items import Items
from nearkin.features.sparse import Array, Sparse, starts_of
from nearkin.learn.class_scores import keys_of, narrowed
from nearkin.learn.svm_machines import Kernel, Planes, Points, Supports

KERNEL_BYTES = 2**31  # for all the kernel matrices that are being solved at one time
FEWEST_COLUMNS = 16  # with fewer, LIBSVM's computing only the entries it needs beats a whole matrix product
FEW_ROWS = 500  # times the root of the classes: a call for each duel would take longer than solving them all
MOST_STEPS = 10_000_000

log = logging.getLogger("nearkin")


def planes(rows: Items, answers: Array, weights: Array, cost: float, epsilon: float | None) -> Planes:
    """`answers` are class numbers with none skipped or, if there is an `epsilon`, numbers to predict."""
    svm, keys = import_module("sklearn.svm"), keys_of(rows)
    if epsilon is None and not answers.any():
        return Planes(keys, np.zeros((len(keys), 1)), np.zeros(1))
    values = rows.values if isinstance(rows, Sparse) else rows
    if max(float(values.max(initial=0)), -float(values.min(initial=0))) > 1e30:
        raise InputError("A linear SVM cannot take values beyond 1e30; scale the columns first.")
    solver = (
        svm.LinearSVC(C=cost, random_state=0)
        if epsilon is None
        else svm.LinearSVR(C=cost, epsilon=epsilon, loss="squared_epsilon_insensitive", random_state=0)
    )
    with warnings.catch_warnings(action="ignore"):  # on one thread: LIBLINEAR has one random generator
        solver.fit(narrowed(rows, keys), answers, weights)
    if solver.n_iter_ >= solver.max_iter:
        log.info("The linear SVM stopped before it settled; scale the columns, or lower C.")
    slopes, biases = np.atleast_2d(solver.coef_).T, solver.intercept_
    if epsilon is None and len(biases) == 1:
        slopes, biases = slopes * [-0.5, 0.5], biases * [-0.5, 0.5]
    return Planes(keys, np.ascontiguousarray(slopes), biases)


def kernel_for(rows: Items, name: str, gamma: float | None, degree: int, coef0: float) -> Kernel:
    """The usual gamma is scikit-learn's: 1 over the number of columns times the variance of all the cells."""
    count, width = rows.shape
    if isinstance(rows, Sparse):
        spread = rows.squared_lengths().mean() - (rows.values.sum() / count) ** 2 / width
        centre, farthest = np.zeros(0), np.inf
    else:
        centre = rows.mean(axis=0, dtype=np.float64)
        blocks = InMemory.split(rows, 2**18 // width).map(lambda block: np.square(block - centre).sum(axis=1))
        squares = np.concatenate(blocks.collect())
        spread, farthest = squares.mean() + width * centre.var(), squares.max()
    gamma = float(gamma or (1 / spread if spread > 1e-300 else 1))
    # In float32 the RBF's exponent is off by about 1e-7 times the scaled squared lengths.
    dtype = "float32" if name == "rbf" and gamma * farthest <= 100 else "float64"
    return Kernel(name, gamma, degree, coef0, keys_of(rows), centre * (name == "rbf"), dtype)


def duels(kernel: Kernel, rows: Items, classes: Array, weights: Array, cost: float) -> Supports:
    """Train each class against each other one."""
    order, sizes = np.argsort(classes, kind="stable"), np.bincount(classes)
    points, starts = kernel.points(rows[order]), starts_of(sizes)
    solve = _at_once if len(sizes) > 2 and len(rows) <= FEW_ROWS * len(sizes) ** 0.5 else _pair_by_pair
    coefficients, biases = solve(kernel, points, sizes, weights[order], cost)
    kept = np.flatnonzero(coefficients.any(axis=1))
    return Supports(kernel, rows[order[kept]], np.searchsorted(kept, starts), coefficients[kept], biases - biases.T)


def _at_once(kernel: Kernel, points: Points, sizes: Array, weights: Array, cost: float) -> tuple[Array, Array]:
    """LIBSVM holds the duels itself, on one thread. The rows come class by class."""
    count, classes = len(sizes), np.repeat(np.arange(len(sizes)), sizes)
    machine = _solved("SVC", kernel, points, None, classes, weights, C=cost)
    coefficients, biases = np.zeros((len(classes), count)), np.zeros((count, count))
    rivals = np.arange(count - 1) + (np.arange(count - 1) >= classes[:, None])
    np.put_along_axis(coefficients, rivals, np.abs(_pulls(machine, len(classes))).T, axis=1)
    biases[np.triu_indices(count, 1)] = machine.intercept_
    return coefficients, biases


def _pair_by_pair(kernel: Kernel, points: Points, sizes: Array, weights: Array, cost: float) -> tuple[Array, Array]:
    members = list(starmap(slice, pairwise([0, *np.cumsum(sizes).tolist()])))
    largest = int(np.sort(sizes)[-2:].sum())
    within = None  # each class's kernel with itself, which all its duels share
    if len(sizes) > 2 and _is_precomputed(points, largest) and 8 * (sizes**2).sum() <= KERNEL_BYTES // 4:
        within = InMemory(members).map(lambda own: kernel.between(one := points[own], one)).collect()

    def duel(pair: tuple[int, int]) -> tuple[Array, Array, float]:
        first, second = pair
        both, size, matrix = np.r_[members[first], members[second]], sizes[first], None
        if within is not None:
            matrix, across = np.empty((len(both),) * 2), kernel.between(points[members[first]], points[members[second]])
            matrix[:size, :size], matrix[size:, size:] = within[first], within[second]
            matrix[:size, size:], matrix[size:, :size] = across, across.T
        sides = np.arange(len(both)) < size
        machine = _solved("SVC", kernel, points[both], matrix, sides, weights[both], C=cost)
        return both, _pulls(machine, len(both))[0], machine.intercept_[0]

    pairs = list(combinations(range(len(sizes)), 2))
    with threads(min(thread_count(), max(KERNEL_BYTES // (8 * largest**2), 1)) if _fits(largest) else thread_count()):
        solved = InMemory(pairs, "Training").map(duel).collect()
    coefficients, biases = np.zeros((len(weights), len(sizes))), np.zeros((len(sizes), len(sizes)))
    for (first, second), (both, pulls, bias) in zip(pairs, solved, strict=True):
        coefficients[both, np.repeat([second, first], sizes[[first, second]])] = np.abs(pulls)
        biases[first, second] = bias
    return coefficients, biases


def tube(kernel: Kernel, rows: Items, numbers: Array, weights: Array, cost: float, epsilon: float) -> Supports:
    """Regression, in which an error under `epsilon` costs nothing."""
    machine = _solved("SVR", kernel, kernel.points(rows), None, numbers, weights, C=cost, epsilon=epsilon)
    kept = np.flatnonzero(pulls := _pulls(machine, len(numbers))[0])
    return Supports(kernel, rows[kept], np.array([0, len(kept)]), pulls[kept, None], machine.intercept_[None])


def _fits(rows: int) -> bool:
    return 8 * rows**2 <= KERNEL_BYTES


def _is_precomputed(points: Points, rows: int) -> bool:
    return _fits(rows) and points.matrix.shape[1] >= FEWEST_COLUMNS


def _solved(
    solver: str, kernel: Kernel, points: Points, matrix: Array | None, answers: Array, weights: Array, **settings: Any
) -> Any:
    if matrix is None and _is_precomputed(points, len(answers)):
        matrix = whole = np.empty((len(answers), len(answers)))
        blocks: InMemory[slice] = InMemory(spans(len(answers), 512))
        blocks.map(lambda span: np.copyto(whole[span], kernel.between(points[span], points))).collect()
    name = kernel.name if matrix is None else "precomputed"
    machine = getattr(import_module("sklearn.svm"), solver)(
        kernel=name, gamma=1.0, degree=kernel.degree, coef0=kernel.coef0, max_iter=MOST_STEPS, **settings
    )
    try:
        with import_module("sklearn").config_context(
            assume_finite=kernel.name == "rbf", skip_parameter_validation=True
        ):
            machine.fit(points.matrix if matrix is None else matrix, answers, weights)
    except ValueError as error:
        raise InputError("The kernel's values are too large; scale the columns, or lower gamma or degree.") from error
    return machine


def _pulls(machine: Any, rows: int) -> Array:
    """Each row's dual coefficient against each other class in turn: [rival, row]."""
    found = machine.dual_coef_
    pulls = np.zeros((found.shape[0], rows))
    pulls[:, machine.support_] = found if isinstance(found, np.ndarray) else found.toarray()
    return pulls
