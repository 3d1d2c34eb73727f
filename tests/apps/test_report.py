import base64
import io
import os
import re
import shutil
import subprocess
from html import unescape
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

import nearkin as nk
from nearkin.apps.report import figures, write_report
from nearkin.apps.report.mistakes import worst_mistakes
from nearkin.apps.report.plane import plane_of
from nearkin.learn.explanation import Explanation

SCRIPT = "<script>document.title='ran'</script>"
RANDOM = np.random.default_rng(0)
ROWS = RANDOM.random((120, 3))
NUMBERS = ROWS[:, 0] + RANDOM.normal(0, 0.2, 120)
LABELS = np.where(NUMBERS > 0.5, SCRIPT, "$x$")
TABLE = {r"$\oops$ <b>": ROWS[:, 0], "高さ\x01": ROWS[:, 1]}
WORDS = [" ".join(RANDOM.choice(["red", "green", "blue", "cat", "dog", "bird", "sun"], 5)) for _ in range(120)]
WIDE = csr_array((ROWS.ravel(), np.tile([0, 9, 2**31 - 2], 120), np.arange(0, 361, 3)), (120, 2**31 - 1))


@pytest.fixture
def page(tmp_path):
    def written(result, **more):
        write_report(result, tmp_path / "report.html", "A <i>title</i>", **more)
        return (tmp_path / "report.html").read_text("utf-8")

    return written


def sections(html):
    return set(re.findall(r'<section id="([\w-]+)"', html))


def pictures(html, kind):
    return [base64.b64decode(one) for one in re.findall(rf'src="data:image/{kind};base64,([^"]+)"', html)]


def test_names_stay_text_on_the_page_and_in_the_figures(page):
    html = page(nk.evaluate(nk.KNN(), TABLE, LABELS, holdout=0.3), column_costs={SCRIPT: 0.25, "other": -0.01})
    assert sections(html) >= {"confusion", "classes", "k", "costs", "plane", "mistakes"}
    assert not re.search(r"<script|<i>title|<link|https?:|url\(", html)
    assert SCRIPT in unescape(html)
    texts = {text for svg in pictures(html, r"svg\+xml") for text in ElementTree.fromstring(svg).itertext()}
    assert {r"$\oops$ <b>", "高さ"} <= texts


@pytest.mark.parametrize(
    ("learner", "data", "target", "has", "lacks"),
    [
        (nk.KNN(), ROWS, NUMBERS, "against-true k plane", "confusion classes"),
        (nk.KNN(3), WORDS, LABELS, "confusion plane", "k"),
        (nk.KNN(3), csr_array(ROWS), LABELS, "plane", "k"),
        (nk.KNN(3, "edit"), WORDS, LABELS, "confusion", "plane"),
        (nk.KNN(3), ROWS, np.arange(120).astype("U1"), "confusion plane", "against-true"),
        (nk.KNN(3, task="classify"), ROWS, np.arange(120) % 40, "confusion plane", "against-true"),
        (nk.KNN(3), ROWS[:, 0], ["one"] * 120, "confusion plane", "against-true"),
        (nk.KNN(3), np.ones((120, 3)), LABELS, "confusion", "plane"),
        (LogisticRegression(), ROWS, LABELS, "confusion plane", "k weights"),
    ],
    ids=["numbers", "texts", "sparse", "strings", "nine classes", "forty classes", "one class", "all alike", "foreign"],
)
def test_a_page_has_the_parts_that_its_model_can_supply(page, learner, data, target, has, lacks):
    found = sections(page(nk.evaluate(learner, data, target, holdout=0.3)))
    assert found >= {"mistakes", *has.split()}
    assert not found & set(lacks.split())


def test_a_leaderboard_weights_and_evidence_are_shown(page):
    class Stubborn:
        def fit(self, rows, target):
            return SimpleNamespace(
                predict=lambda rows: np.full(len(rows), "$x$"),
                explain=lambda rows: [Explanation("$x$", evidence=(("a hunch", -1.5),))] * len(rows),
                leaderboard=(("stubborn", 0.4321, 0.01),),
                weights={"heavy": 0.875},
            )

    html = page(nk.evaluate(Stubborn(), ROWS, LABELS))
    assert all(text in html for text in ("a hunch", "-1.5", "stubborn", "0.4321", "heavy", "0.875"))


def test_pictures_are_shown_as_thumbnails(page):
    images = np.random.default_rng(0).integers(0, 255, (20, 150, 150), np.uint8)
    result = nk.evaluate(nk.KNN(1), images, ["a", "b"] * 10, holdout=0.5)
    thumbnails = pictures(page(result), "png")
    assert len(thumbnails) >= 2 * len(worst_mistakes(result)) > 0
    assert {Image.open(io.BytesIO(one)).size for one in thumbnails} == {(128, 128)}


@pytest.mark.parametrize("how", [{"holdout": 0.3}, {"folds": "loo"}])
def test_mistakes_are_the_largest_and_name_rows_as_they_were_given(how):
    target = np.where(np.arange(40) % 7 == 0, np.nan, NUMBERS[:40])
    result = nk.evaluate(nk.KNN(3, votes="equal"), ROWS[:40], target, **how)
    mistakes = worst_mistakes(result)
    worst = result.rows[np.argsort(-np.abs(result.truth - result.predictions))[:6]]
    assert [one.tested.row for one in mistakes] == worst.tolist()
    for mistake in mistakes:
        assert mistake.neighbours
        for shown in mistake.neighbours:
            assert shown.row != mistake.tested.row
            assert (shown.answer, list(shown.cells.values())) == (target[shown.row], ROWS[shown.row].tolist())


def test_two_columns_show_the_models_own_regions_and_more_are_projected():
    result = nk.evaluate(nk.KNN(3), ROWS[:, :2], LABELS, holdout=0.3)
    plane = plane_of(result)
    assert plane.regions[7].tolist() == result.first_fold.model.predict(plane.grid[7]).tolist()

    flat = ROWS[:, :2] @ np.linalg.qr(ROWS[:3])[0][:2] + 100  # a tilted plane, whose distances a projection keeps
    for rows in (flat, csr_array(flat)):
        plane = plane_of(nk.evaluate(nk.KNN(3, "euclidean"), rows, LABELS, holdout=0.3))
        points = np.vstack([plane.train, plane.tested])
        assert points.var(axis=0).sum() == pytest.approx(flat.var(axis=0).sum())


def test_the_widest_sparse_rows_are_projected_like_narrow_ones():
    wide, narrow = (plane_of(nk.evaluate(nk.KNN(3), rows, LABELS, holdout=0.3)) for rows in (WIDE, csr_array(ROWS)))
    np.testing.assert_allclose(wide.train, narrow.train)


def test_a_model_that_keeps_gaps_and_units_is_projected_without_them():
    class Raw:
        encoder = SimpleNamespace(encode=lambda rows: np.where(rows < 0.05, np.nan, rows * [1, 1e9, 0]))

        def fit(self, rows, target):
            return self

        def predict(self, rows):
            return rows[:, 0]

    plane = plane_of(nk.evaluate(Raw(), ROWS, NUMBERS, holdout=0.3))
    assert np.vstack([plane.train, plane.tested]).var(axis=0).sum() == pytest.approx(2)


def test_a_failure_leaves_the_old_page_whole(page, tmp_path, monkeypatch):
    result = nk.evaluate(nk.KNN(3), ROWS, LABELS, holdout=0.3)
    old = page(result)
    with pytest.raises(nk.InputError, match="create its folder"):
        write_report(result, tmp_path / "missing" / "report.html", "")
    monkeypatch.setattr(figures, "scatter", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        page(result)
    assert [file.read_text("utf-8") for file in tmp_path.iterdir()] == [old]


def test_chromium_shows_the_page_and_runs_nothing(page, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("chromium is not on PATH")
    result = nk.evaluate(nk.KNN(), TABLE, LABELS, holdout=0.3)
    page(result)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom window-size=1140,1800"
    flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    places = [f"--user-data-dir={tmp_path / 'profile'}", f"--screenshot={tmp_path / 'page.png'}"]
    command = [browser, *(f"--{flag}" for flag in flags.split()), *places, (tmp_path / "report.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=90).stdout
    assert "<title>A &lt;i&gt;title&lt;/i&gt;</title>" in dom
    assert f'id="score">{result.score:.4f}<' in dom
    assert "<script" not in dom
    with Image.open(tmp_path / "page.png") as screenshot:
        pixels = np.asarray(screenshot.convert("RGB"), int)
    tint = 255 - 0.17 * (255 - np.array(list(bytes.fromhex(figures.PALETTE[1][1:]))))
    assert (np.abs(pixels - tint).max(axis=2) < 3).sum() > 20_000  # the second class's region was drawn
