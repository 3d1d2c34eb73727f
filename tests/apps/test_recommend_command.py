import json
from pathlib import Path

import pytest

from nearkin.apps.cli import run


@pytest.fixture
def recommend(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("views.csv").write_text("Visitor;Song\n1;a\n1;b\n2;a\n2;b\n3;c\n3;d\n4;a\n")
    Path("songs.csv").write_text("song,title,year\na,Ace,1\nb,=Bee,2\nc,Sea,50\nd,Dee,51\n")

    def command(line, status=0):
        assert run(["recommend", *line.split()]) == status
        return capsys.readouterr()

    return command


def test_for_a_user_with_the_items_named(recommend):
    header, row = recommend("views.csv --user 4 -k 1 --items songs.csv").out.splitlines()
    assert header == "user,rank,item,score,because,title"
    assert row.startswith("4,1,b,")
    assert row.endswith(",a,'=Bee")


def test_saved_then_asked(recommend):
    recommend("views.csv --save songs.kin")
    assert json.loads(recommend("songs.kin --like c --json").out)["ids"] == [["d"]]
    assert json.loads(recommend("songs.kin --liked b -k 1 --json").out)["ids"] == [["a"]]
    stranger = recommend("songs.kin --user nobody --json")
    assert json.loads(stranger.out)["fallback"] == [True]
    assert "popular" in stranger.err
    assert len(recommend("songs.kin -k 1").out.splitlines()) == 5


def test_evaluating(recommend):
    assert json.loads(recommend("views.csv --evaluate --json").out).keys() == {"scores", "popularity", "k", "users"}


@pytest.mark.parametrize(
    "line", ["views.csv --user 1 --like a", "views.csv -o views.csv", "songs.csv", "views.csv --like q"]
)
def test_a_mistake_gets_one_line(recommend, line):
    assert recommend(line, status=2).err.count("\n") == 1
