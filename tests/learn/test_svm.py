import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.svm import SVC, SVR, LinearSVC

import nearkin as nk
from nearkin.learn import svm, svm_solvers
from nearkin.learn.svm import SVM


def blobs(count=300, width=20, classes=4):
    rng = np.random.default_rng(0)
    labels = rng.integers(classes, size=count)
    return rng.normal(size=(classes, width))[labels] * 1.5 / width**0.5 + rng.normal(size=(count, width)), labels


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize(("width", "classes"), [(3, 4), (20, 4), (20, 2)])
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_kernels_agree_with_libsvm(kernel, width, classes, form):
    rows, labels = blobs(200, width, classes)
    weights, queries = np.linspace(0.5, 2, 200), rows + 0.3
    model = SVM(kernel, C=2).fit(form(rows), labels, weights)
    theirs = SVC(kernel=kernel, C=2, coef0=1, decision_function_shape="ovo").fit(rows, labels, weights)
    margins = np.full((200, classes, classes), np.inf)
    first, second = np.triu_indices(classes, 1)
    margins[:, first, second] = theirs.decision_function(queries).reshape(200, -1) * (1 if classes > 2 else -1)
    margins[:, second, first] = -margins[:, first, second]
    assert_allclose(model.machine.scores(model.encoder.encode(form(queries))), margins.min(axis=2), atol=0.03)
    clear = margins.min(axis=2).max(axis=1) > 0.03
    assert_array_equal(model.predict(form(queries))[clear], theirs.predict(queries)[clear])


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("classes", [2, 4])
def test_planes_agree_with_liblinear_and_explain_their_lead(classes, form):
    rows, labels = blobs(width=5, classes=classes)
    model, theirs = SVM("linear").fit(form(rows), labels), LinearSVC().fit(rows, labels)
    assert_array_equal(model.predict(form(rows)), theirs.predict(rows))
    scores = theirs.decision_function(rows[:4])
    leads = np.abs(scores) if classes == 2 else np.diff(np.sort(scores))[:, -1]
    assert_allclose([sum(dict(one.evidence).values()) for one in model.explain(form(rows[:4]))], leads, atol=1e-3)


@pytest.mark.parametrize("width", [2, 20])
def test_regression(width):
    rows, _ = blobs(width=width)
    numbers = 1e6 + 1e3 * rows[:, 0]
    standard = SVR().fit(rows, (numbers - numbers.mean()) / numbers.std()).predict(rows)
    assert_allclose(SVM().fit(rows, numbers).predict(rows), numbers.mean() + numbers.std() * standard, atol=10)
    linear = SVM("linear", epsilon=0).fit(rows, numbers)
    assert_allclose(linear.predict(rows), numbers, atol=20)
    assert sum(dict(linear.explain(rows[:1])[0].evidence).values()) == pytest.approx(numbers[0], abs=20)
    assert_allclose(SVM(task="regress").fit(rows, np.full(300, 7.0)).predict(rows[:2]), 7)
    with pytest.raises(nk.InputError, match="predicts numbers"):
        linear.probabilities(rows)


@pytest.mark.parametrize("kernel", svm.KERNELS)
def test_three_classes_of_two_rows(kernel):
    model = SVM(kernel).fit([[0, 0], [0, 1], [5, 0], [5, 1], [0, 6], [1, 6]], list("aabbcc"))
    queries = np.random.default_rng(0).uniform(-2, 8, (200, 2))
    assert_array_equal(model.classes[model.probabilities(queries).argmax(axis=1)], model.predict(queries))
    assert model.predict([[0, 0], [5, 1], [0, 6]]).tolist() == list("abc")


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("count", [600, 2000])
def test_confidence_matches_accuracy(kernel, count):
    rows, labels = blobs(count + 2000)
    chances = SVM(kernel).fit(rows[:count], labels[:count]).probabilities(rows[count:])
    assert chances.max(axis=1).mean() == pytest.approx(np.mean(chances.argmax(axis=1) == labels[count:]), abs=0.06)


def test_neither_threads_nor_an_offset_nor_the_memory_limit_changes_the_answer(monkeypatch):
    rows, labels = blobs()
    learner = SVM("rbf", gamma=0.05)
    with nk.threads(3):
        expected = learner.fit(rows, labels).probabilities(rows)
    with nk.threads(1):
        assert_array_equal(learner.fit(rows, labels).probabilities(rows), expected)
    assert_allclose(learner.fit(rows + 1e9, labels).probabilities(rows + 1e9), expected, atol=0.01)
    monkeypatch.setattr(svm_solvers, "KERNEL_BYTES", 1000)
    assert_allclose(learner.fit(rows, labels).probabilities(rows), expected, atol=0.01)


def test_the_kernel_suits_the_data(monkeypatch):
    rows, labels = blobs()
    assert SVM().fit(rows, labels).settings["kernel"] == "rbf"
    text = SVM().fit(["win cash now", "win a prize", "lunch at noon", "see you at lunch"], list("sshh"))
    assert text.explain(["win zzz"])[0].evidence[0][0] == "text has win"
    monkeypatch.setattr(svm, "QUICK_ROWS", 100)
    monkeypatch.setattr(svm, "MOST_ROWS", 100)
    assert SVM().fit(rows, labels).settings["kernel"] == "linear"
    with pytest.raises(nk.InputError, match="use kernel='linear'"):
        SVM("rbf").fit(rows, labels)


@pytest.mark.parametrize("settings", [{"C": 0}, {"gamma": "scale"}, {"kernel": "tanh"}, {"degree": 0}, {"epsilon": -1}])
def test_bad_settings(settings):
    with pytest.raises(nk.InputError, match=next(iter(settings))):
        SVM(**settings)
