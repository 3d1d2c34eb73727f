import io
import json
from pathlib import Path

import pytest

from nearkin.apps.cli import run

FILES = {
    "counts.txt": "inigo montoya 910\nindigo montoya 12\nhat 4\n",
    "titled.txt": "Searches in May\nquery\tcount\ninigo montoya\t910\n\nindigo montoya\t12\nhat\t4\n",
    "uniq": "    910 inigo montoya\n     12 indigo montoya\n      4 \n      4 hat\n 2 iphone 15\n",
    "grouped.txt": '```\n"inigo montoya" "1,910"\nindigo montoya 12.0\nhat 4e0\n```\n',
    "counts.csv": "Count;Query\r\n910;Inigo Montoya\r\n12;indigo montoya\r\n4;hat\r\n",
    "queries.log": "hat\n" + "inigo montoya\n" * 200 + "indigo montoya\n",
    "queries.csv": "hat\n" + "inigo montoya\n" * 200 + "indigo montoya\n",
}


@pytest.fixture
def spell(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)

    def command(*arguments, typed=b"", status=0):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed)))
        assert run(["spell", *arguments]) == status
        return capsys.readouterr()

    return command


@pytest.mark.parametrize("name", FILES)
def test_it_filters_standard_input(spell, name):
    assert spell(name, typed=b"Indigo Montoya!\n\nhatt 7").out == "Inigo Montoya!\n\nhat 7\n"


def test_saving_suggestions_and_json(spell):
    spell("counts.txt", "--save", "names.kin")
    assert spell("names.kin", "inigo", "mantoya", "-n", "2").out == "inigo montoya\tindigo montoya\n"
    assert json.loads(spell("names.kin", "hatt", "--json").out) == {"texts": ["hatt"], "corrected": ["hat"]}


def test_mistakes_get_one_line(spell):
    assert "not UTF-8" in spell("counts.txt", typed=b"caf\xe9", status=2).err
    Path("odd.txt").write_text("a 1\nb 2\nc\nd 4\n")
    assert "line 3 has no count" in spell("odd.txt", "a", status=2).err
    assert "no such file" in spell("nothing.txt", "a", status=2).err
    assert "no column 'x'" in spell("counts.csv", "a", "--text-column", "x", status=2).err
