"""Support vector machines: keep the classes apart by the widest margin, with a plane or through a kernel."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from nearkin.errors import InputError, one_of, rows_taken_from, whole_number
from nearkin.features.answering import at_any_size
from nearkin.features.encoding import Encoder
from nearkin.features.items import Items, check_values
from nearkin.features.sparse import Array, Sparse
from nearkin.features.targets import Labelled, labelled
from nearkin.features.vectors import softmax
from nearkin.learn import svm_solvers
from nearkin.learn.base import AnswerColumns, Learner
from nearkin.learn.class_scores import entries, feature_names, labels_or_refuse, most_telling, named, two_best
from nearkin.learn.explanation import Explanation, Shares
from nearkin.learn.svm_machines import Planes, Supports

KERNELS = ("linear", "rbf", "poly")
QUICK_ROWS, MOST_ROWS = 21_000, 50_000  # in one problem for a kernel: to be chosen, and to be tried at all
QUICK_CLASSES, MOST_CLASSES = 50, 300
CALIBRATION_ROWS = 1_500
USUAL_SHARPNESS = 2.0  # for when there are too few rows to hold any out


@dataclass(frozen=True)
class SVM(Learner):
    """The settings of a support vector machine. A higher `C` fits the training rows more closely.

    Left out, `kernel` is "linear" for text, sparse rows and large data, and otherwise "rbf". In regression, `C` and
    `epsilon` are in standard deviations of the target. `taught` shows the labels to the encoder.

    >>> SVM(kernel="rbf", C=10).fit([[0], [1], [2]], ["out", "in", "out"]).predict([[1.1], [2.1]]).tolist()
    ['in', 'out']
    """

    kernel: str | None = None
    C: float = 1.0
    gamma: float | None = None
    degree: int = 3
    task: str | None = None
    coef0: float = field(default=1.0, kw_only=True)
    epsilon: float = field(default=0.1, kw_only=True)
    taught: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.kernel is not None:
            one_of("kernel", self.kernel, KERNELS)
        object.__setattr__(self, "degree", whole_number("degree", self.degree))
        for name in ("C", "coef0", "epsilon", *(() if self.gamma is None else ("gamma",))):
            value, may_be_0 = getattr(self, name), name in ("coef0", "epsilon")
            if not isinstance(value, Real) or not 0 <= float(value) < np.inf or not (value or may_be_0):
                raise InputError(f"{name} is {value!r}; give a number {'from 0 up' if may_be_0 else 'above 0'}.")
            object.__setattr__(self, name, float(value))

    def fit(self, data: Any, target: Any, weights: Any = None) -> "SVMModel":
        """Learn from rows. `target` and `weights` are each a column's name, or one value a row."""
        train = labelled(data, target, self.task, weights, self.takes_objects)
        rows, classes = problem_size(train)
        if self.kernel in ("rbf", "poly") and (rows > MOST_ROWS or classes > MOST_CLASSES):
            raise InputError(
                f"A kernel takes up to {MOST_ROWS:,} rows in one problem and {MOST_CLASSES} classes, and here are "
                f"{rows:,} and {classes:,}; use kernel='linear', or fewer."
            )
        labels, answers = np.unique(train.answers, return_inverse=True) if classes else (None, train.answers)
        train = replace(train, answers=answers)
        encoder, items = self._encoded(train)
        kernel = self.kernel or ("rbf" if suits_kernel(train) and not isinstance(items, Sparse) else "linear")
        chosen, columns = replace(self, kernel=kernel), AnswerColumns.of(target, weights)
        if labels is None:
            return SVMModel(encoder, chosen._regressor(items, answers, train.weights), self.C, None, 1.0, columns)
        machine = chosen._classifier(items, answers, train.weights)
        if isinstance(machine, Supports):
            chosen = replace(chosen, gamma=machine.kernel.gamma)
        return SVMModel(encoder, machine, self.C, labels, _sharpness(list(chosen._held_out(train, items))), columns)

    def _encoded(self, train: Labelled) -> tuple[Encoder, Items]:
        with rows_taken_from(train.kept):
            is_taught = self.taught and train.task == "classify"
            return self.encoder_for(train.rows, None, train.answers if is_taught else None)

    def _classifier(self, rows: Items, classes: Array, weights: Array) -> Planes | Supports:
        if self.kernel == "linear" or not classes.any():
            return svm_solvers.planes(rows, classes, weights, self.C, None)
        kernel = svm_solvers.kernel_for(rows, str(self.kernel), self.gamma, self.degree, self.coef0)
        return svm_solvers.duels(kernel, rows, classes, weights, self.C)

    def _regressor(self, rows: Items, numbers: Array, weights: Array) -> Planes | Supports:
        mean, spread = numbers.mean(), numbers.std()
        standard = (numbers - mean) / (spread or 1)
        if self.kernel == "linear":
            plane = svm_solvers.planes(rows, standard, weights, self.C, self.epsilon)
            return replace(plane, weights=plane.weights * spread, biases=plane.biases * spread + mean)
        kernel = svm_solvers.kernel_for(rows, str(self.kernel), self.gamma, self.degree, self.coef0)
        tube = svm_solvers.tube(kernel, rows, standard, weights, self.C, self.epsilon)
        return replace(tube, coefficients=tube.coefficients * spread, biases=tube.biases * spread + mean)

    def _held_out(self, train: Labelled, items: Items) -> Iterator[tuple[Array, Array, Array]]:
        """Scores from machines that did not see the rows, with the rows' true columns and their weights.

        Few rows are split into three folds. Of many, a fifth train one machine, and some of another fifth test it.
        """
        count = len(train.answers)
        order = np.lexsort((np.random.default_rng(0).random(count), train.answers))  # every n-th row is stratified
        trials = (
            [(order[::5], order[1 :: 5 * (1 + count // (10 * CALIBRATION_ROWS))])]
            if count > CALIBRATION_ROWS
            else [(np.delete(order, np.s_[fold::3]), order[fold::3]) for fold in range(3)]
        )
        for seen, unseen in trials:
            present, classes = np.unique(train.answers[seen], return_inverse=True)
            unseen = unseen[np.isin(train.answers[unseen], present)]
            if len(present) < 2 or not len(unseen):
                continue
            known, tested = items[seen], items[unseen]
            if self.taught:  # the encoder has read the labels, so it is held out too
                encoder, known = self._encoded(train.only(seen))
                tested = encoder.encode(train.rows[unseen])
            # Weighed up to all the rows, or the margins would be narrower than those of the real machine.
            scores = self._classifier(known, classes, train.weights[seen] * count / len(seen)).scores(tested)
            yield scores, np.searchsorted(present, train.answers[unseen]), train.weights[unseen]


class Uncalibrated(SVM):
    """For a trial in which only the labels count. Calibrating takes up to three more fits."""

    def _held_out(self, train: Labelled, items: Items) -> Iterator[tuple[Array, Array, Array]]:
        return iter(())


def problem_size(train: Labelled) -> tuple[int, int]:
    """The rows in a kernel machine's largest problem, and the number of classes, which is 0 in regression."""
    if train.task == "regress":
        return len(train.answers), 0
    sizes = np.sort(np.unique(train.answers, return_counts=True)[1])
    return int(sizes[-2:].sum()), len(sizes)


def suits_kernel(train: Labelled) -> bool:
    rows, classes = problem_size(train)
    return rows <= QUICK_ROWS and classes <= QUICK_CLASSES


def _sharpness(trials: list[tuple[Array, Array, Array]]) -> float:
    """The factor on the scores that gives held-out rows the least log loss. No factor can change which class leads.

    As in Platt's method, a little of each row's truth is spread over all classes, so that the factor stays finite.
    """
    from scipy.optimize import minimize_scalar

    if not trials:
        return USUAL_SHARPNESS
    doubt = 2 / (sum(len(truth) for _, truth, _ in trials) + 2)

    terms = []
    for scores, truth, weights in trials:
        lags = np.ascontiguousarray((scores - scores.max(axis=1, keepdims=True)).T)
        terms.append(
            (lags, weights, weights @ ((1 - doubt) * lags[truth, np.arange(len(truth))] + doubt * lags.mean(axis=0)))
        )

    def loss(exponent: float) -> float:
        factor = np.exp(exponent)
        return sum(weights @ np.log(np.exp(factor * lags).sum(axis=0)) - factor * own for lags, weights, own in terms)

    return float(np.exp(minimize_scalar(loss, bounds=(-5, 5), options={"xatol": 0.01}).x))


@dataclass(frozen=True, eq=False, repr=False)
class SVMModel:
    encoder: Encoder
    machine: Planes | Supports
    C: float
    labels: Array | None  # sorted; None for numbers
    sharpness: float  # the probabilities are the softmax of the scores times this
    answer_columns: AnswerColumns

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in self.settings.items() if name != "learner")
        return f"SVMModel({', '.join(shown)})"

    @property
    def task(self) -> str:
        return "regress" if self.labels is None else "classify"

    @property
    def settings(self) -> dict[str, Any]:
        """What was given or chosen."""
        own: dict[str, Any] = {"kernel": "linear"}
        if isinstance(self.machine, Supports):
            kernel = self.machine.kernel
            own = {"kernel": kernel.name, "gamma": kernel.gamma}
            own |= {"degree": kernel.degree} if kernel.name == "poly" else {}
        return {"learner": "svm", **own, "C": self.C, "task": self.task}

    @property
    def classes(self) -> Array:
        """The labels in sort order, which is the order of the columns of `probabilities`."""
        return labels_or_refuse(self.labels).copy()

    @at_any_size
    def predict(self, data: Any) -> Array:
        """A label or a number for each row."""
        return self._answers(self.machine.scores(self._encoded(data)))

    @at_any_size
    def probabilities(self, data: Any) -> Array:
        """Each class's calibrated probability, one row for each row of the data."""
        labels_or_refuse(self.labels)
        return softmax(self.sharpness * self.machine.scores(self._encoded(data)))

    def explain(self, data: Any) -> list[Explanation]:
        """A linear machine gives each feature's share of the lead over the runner-up, or of the number predicted."""
        items = self._encoded(data)
        scores, names = self.machine.scores(items), feature_names(self.encoder)
        chances = softmax(self.sharpness * scores).max(axis=1).tolist()
        return [
            Explanation(
                answer,
                None if self.labels is None else chances[row],
                evidence=self._evidence(items[row : row + 1], scores[row], names),
            )
            for row, answer in enumerate(self._answers(scores).tolist())
        ]

    def _evidence(self, row: Items, scores: Array, names: tuple[str, ...]) -> Shares:
        if not isinstance(planes := self.machine, Planes):
            return ()
        (places, values), pair = entries(row, planes.keys), np.array(two_best(scores))
        signs = np.array([1, 0 if self.labels is None else -1])
        shares = named(names, planes.keys[places], values * (planes.weights[np.ix_(places, pair)] @ signs))
        return most_telling([("bias", float(planes.biases[pair] @ signs)), *shares])

    def _answers(self, scores: Array) -> Array:
        return scores[:, 0] if self.labels is None else np.asarray(self.labels[scores.argmax(axis=1)])

    def _encoded(self, data: Any) -> Items:
        items = self.encoder.encode(self.answer_columns.dropped_from(data, self.encoder))
        check_values(items)
        return items
