import re
import runpy
import tarfile
from pathlib import Path

import pytest


@pytest.fixture
def printed_by(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        runpy.run_path(Path(__file__).parents[1] / "examples" / name)
        return capsys.readouterr().out

    return run


def unpacked(archive, folder):
    with tarfile.open(archive) as packed:
        packed.extractall(folder, filter="data")
    return folder


def figures(text, label):
    return [float(figure) for figure in re.findall(label + r" ([\d.]+)", text)]


def test_restaurants(printed_by):
    by_air, by_road = printed_by("restaurants.py").splitlines()
    assert by_air.endswith("{'Corner Café': 100.0, 'Noodle Bar': 200.0}")
    assert by_road.endswith("{'Noodle Bar': 200.0, 'Corner Café': 300.0}")


def test_newsgroups(printed_by, datasets, tmp_path):
    printed = printed_by("newsgroups.py", unpacked(datasets / "20newsgroups/20news-bydate.tar.xz", tmp_path))
    from_all, from_100 = figures(printed, "accuracy")
    assert printed.startswith("11,314 labelled posts")
    assert from_all >= 0.78
    assert from_100 >= 0.3
    assert printed.count("sci.space/") == 3


def test_topics(printed_by, datasets, tmp_path):
    printed = printed_by("topics.py", unpacked(datasets / "20newsgroups/20news-bydate.tar.xz", tmp_path))
    assert printed.count(" posts: ") == 31
    assert re.search(r"encryption.* such as sci\.crypt/", printed)
    assert figures(printed, "accuracy")[0] >= 0.3


def test_faces(printed_by, datasets, tmp_path):
    printed = printed_by("faces.py", unpacked(datasets / "orl_faces/orl_faces.tar.xz", tmp_path) / "orl_faces")
    assert figures(printed, "accuracy")[0] >= 0.985
    assert figures(printed, "named:")[0] >= 80
    assert figures(printed, "accepted:")[0] <= 7


def test_classify(printed_by, datasets):
    printed = printed_by("classify.py", datasets / "iris/iris.data")
    assert figures(printed, "accuracy")[0] >= 0.94
    assert "which is Iris-setosa, is predicted as Iris-setosa" in printed


def test_house_prices(printed_by, datasets):
    plain, weighted = figures(printed_by("house_prices.py", datasets / "california_housing/housing.csv"), "r2")
    assert plain < 0.76 < 0.81 <= weighted


def test_drug_test(printed_by):
    assert figures(printed_by("drug_test.py"), "(?:positive test|trial):") == [0.161, 0.161]


def test_line_and_kernel(printed_by):
    line, *others = figures(printed_by("line_and_kernel.py"), "accuracy")
    assert line < 0.75
    assert min(others) > 0.97


def test_million_songs(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["million_songs.py", "40000"])
    runpy.run_path(Path(__file__).parents[1] / "examples/million_songs.py", run_name="__main__")
    printed = capsys.readouterr().out
    assert 0.95 <= figures(printed, "recall")[0] < 0.97
    assert "Most like a cover of it: [0, " in printed


def test_search_box(printed_by):
    printed = printed_by("search_box.py")
    assert printed.count("did you mean Inigo Montoya?") == 4
    assert printed.endswith("Hannah Montana\nFezik\nFezik: did you mean Fezzik?\n")


def test_movies(printed_by, datasets):
    printed = printed_by("movies.py", datasets / "movielens")
    ours, popular = figures(printed, "nDCG")
    assert ours > 2 * popular
    assert "because you liked" in printed


def test_songs(printed_by, datasets):
    lines = printed_by("songs.py", datasets / "spotify_songs/spotify_songs.csv.gz").splitlines()
    assert [line.count(", by ") for line in lines] == [4, 3]
