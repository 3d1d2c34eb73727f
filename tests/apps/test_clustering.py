import json
import re
from html import unescape
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

import nearkin as nk
from nearkin.apps.cli import run

SCRIPT = "<script>alert(1)</script>"
RANDOM = np.random.default_rng(0)
GROUPS = np.arange(60) % 3
ROWS = np.array([[0, 0], [20, 0], [10, 20]])[GROUPS] + RANDOM.normal(size=(60, 2))
TABLE = pl.DataFrame({"x": ROWS[:, 0], "<b>y": ROWS[:, 1], "cluster": np.array([SCRIPT, "b", "c\x1b[2J"])[GROUPS]})


@pytest.fixture
def nearkin(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds rows.csv and rows.npy, and return what it prints."""
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("rows.csv")
    np.save("rows.npy", ROWS)

    def command(line, status=0):
        code, printed = run(line.split()), capsys.readouterr()
        assert code == status, printed.err
        return printed

    return command


def are_the_groups(labels):
    return len(set(labels)) == len(set(zip(labels, GROUPS, strict=True))) == 3


def sections():
    return set(re.findall(r'<section id="(\w+)"', Path("page.html").read_text("utf-8")))


def test_json(nearkin):
    result = json.loads(nearkin("cluster rows.npy --json").out)
    assert (result["clusters"], result["sizes"], result["curve"]["is_clear"]) == (3, [20] * 3, True)
    assert are_the_groups(result["labels"])
    assert result["inertia"] == pytest.approx(sum(ROWS[group::3].var(axis=0).sum() * 20 for group in range(3)))
    assert "high column_2" in result["telling"][result["labels"][2]]


def test_the_summary_shows_text_as_text(nearkin):
    printed = nearkin("cluster rows.csv")
    assert printed.out.startswith("clusters 3  (60 rows, euclidean")
    assert r"cluster = c\x1b[2j" in printed.out
    assert printed.err.startswith("Chose 3 clusters")


@pytest.mark.parametrize("data", ["rows.csv", "rows.npy"])
def test_the_rows_and_the_saved_model_agree(nearkin, data):
    nearkin(f"cluster {data} --clusters 3 -o out.csv --save model.kin")
    written, predicted = (
        pl.read_csv("out.csv"),
        json.loads(nearkin(f"predict model.kin {data} --probabilities --json").out),
    )
    assert written.columns[:-1] == (TABLE.columns if data == "rows.csv" else ["row"])
    assert written[:, -1].to_list() == predicted["predictions"] == np.argmax(predicted["probabilities"], 1).tolist()
    assert are_the_groups(predicted["predictions"])
    assert "leave --explain out" in nearkin(f"predict model.kin {data} --explain", status=2).err


@pytest.mark.parametrize(
    ("options", "parts"),
    [
        ("hierarchy", "curve map dendrogram"),
        ("hierarchy --clusters 3 --linkage single", "map dendrogram"),
        ("som --grid 4x5", "som"),
    ],
)
def test_the_other_methods(nearkin, options, parts):
    nearkin(f"cluster rows.csv --method {options} --save model.kin --report page.html")
    labels = json.loads(nearkin(f"cluster rows.csv --method {options} --json").out)["labels"]
    assert len(set(zip(labels, GROUPS, strict=True))) == len(set(labels)) >= 3
    assert json.loads(nearkin("predict model.kin rows.csv --json").out)["predictions"] == labels
    assert sections() == {"clusters", *parts.split()}
    assert "leave --probabilities out" in nearkin("predict model.kin rows.csv --probabilities", status=2).err


def test_named_clusters_predict(nearkin):
    nk.save(nk.KMeans(init=ROWS[:3]).fit(ROWS).named(["a", "b", "a"]), "named.kin")
    header, *lines = nearkin("predict named.kin rows.npy --probabilities").out.splitlines()
    assert (header, "".join(line[0] for line in lines)) == ("prediction,p(a),p(b)", "aba" * 20)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--clusters 61", "rows.csv: 61 clusters cannot be made of 60 rows"),
        ("--metric manhattan", "use euclidean or cosine"),
        ("-o rows.csv", "is also an input"),
        ("-o model.kin", "--save model.kin"),
        ("--save model.csv", "end the name in .kin"),
        ("--report rows.csv", "end the name in .html"),
        ("--method tree", "choose one of"),
        ("--method som --clusters 4", "it takes --grid"),
        ("--method som --grid 4", "such as 10x10"),
        ("--linkage single", "has no --linkage"),
        ("--weights x", "give a finite number from 0 up"),
    ],
)
def test_a_mistake_gets_one_line(nearkin, options, message):
    (line,) = nearkin(f"cluster rows.csv {options}", status=2).err.splitlines()
    assert message in line


def test_the_report_keeps_text_as_text(nearkin):
    nearkin("cluster rows.csv --report page.html")
    html = Path("page.html").read_text("utf-8")
    assert sections() == {"curve", "map", "clusters"}
    assert not re.search(r"<script|<b>y|<link|https?:|url\(", html)
    assert f"cluster = {SCRIPT}" in unescape(html)
    assert html.count("20 rows · 33.3%") == 3


@pytest.mark.parametrize("count", [2, 3])
def test_a_report_of_many_terms(nearkin, count):
    texts = [" ".join(f"{'abc'[group]}{word}" for word in RANDOM.integers(0, 200, 40)) for group in GROUPS]
    pl.DataFrame({"text": texts}).write_csv("texts.csv")
    nearkin(f"cluster texts.csv --clusters {count} --report page.html")
    assert sections() == {"map", "clusters"}


@pytest.mark.parametrize("rows", [1, 5])
def test_a_report_of_rows_that_are_all_alike(nearkin, rows):
    np.save("alike.npy", np.ones((rows, 2)))
    nearkin("cluster alike.npy --report page.html")
    assert sections() == {"clusters"}


def test_a_folder_of_pictures(nearkin):
    Path("pictures").mkdir()
    for number in range(6):
        Image.fromarray(RANDOM.integers(0, 255, (16, 16), np.uint8)).save(f"pictures/{number}.png")
    result = json.loads(nearkin("cluster pictures --clusters 2 -o out.csv --report page.html --json").out)
    assert pl.read_csv("out.csv")["cluster"].to_list() == result["labels"]
    assert Path("page.html").read_text("utf-8").count("data:image/png") == sum(map(len, result["nearest"]))


def test_penguins_fall_mostly_by_species(nearkin, datasets):
    nearkin(f"cluster {datasets}/penguins/penguins_raw.csv -o out.csv")
    written = pl.read_csv("out.csv")
    assert written["cluster"].n_unique() in (2, 3)  # two of the species are alike, and the silhouettes nearly tie
    nearkin(f"cluster {datasets}/penguins/penguins_raw.csv -o out.csv --clusters 3")
    written = pl.read_csv("out.csv")
    assert written.group_by("Species", "cluster").len()["len"].top_k(3).sum() > 0.8 * len(written)
