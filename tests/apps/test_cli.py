import io
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from nearkin.apps.cli import run

FRUIT = "name,size,colour,kind\n" + "".join(
    f"f{row},{row + 20 * (row % 2)},{'red' if row % 2 else 'green'},{'apple' if row % 2 else 'pear'}\n"
    for row in range(20)
)


@pytest.fixture
def nearkin(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds fruit.csv, and return what it prints."""
    monkeypatch.chdir(tmp_path)
    Path("fruit.csv").write_text(FRUIT)

    def command(line, *more, status=0):
        code = run([*line.split(), *map(str, more)])
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed

    return command


@pytest.mark.parametrize("target", ["kind", "KIND", "last", "4"])
@pytest.mark.parametrize("method", ["", "--folds loo", "--folds 3 --seed 1", "--holdout 0.3", "--test fruit.csv"])
def test_evaluate_prints_json(nearkin, target, method):
    result = json.loads(nearkin(f"evaluate fruit.csv --target {target} {method} --ignore first --json").out)
    assert (result["score"], result["score_name"], result["classes"]) == (1, "accuracy", ["apple", "pear"])
    assert np.trace(result["confusion"]) == result["tested"]


def test_evaluate_shows_results_and_notes_apart(nearkin):
    printed = nearkin("evaluate fruit.csv --target kind --test fruit.csv")
    assert printed.out.startswith("accuracy 1.0000")
    assert "baseline 0.5000" in printed.out
    assert printed.err == "Columns left out: name (an id).\n"


def test_fit_then_predict(nearkin):
    Path("new.csv").write_text("colour;size\nred;30\ngreen;\n")
    assert json.loads(nearkin("fit fruit.csv --target kind -k 3 -o fruit.kin --json").out)["k"] == 3
    assert nearkin("predict fruit.kin new.csv").out == "prediction\napple\npear\n"
    assert json.loads(nearkin("predict fruit.kin new.csv --probabilities --json").out)["probabilities"][0] == [1, 0]
    assert nearkin("predict fruit.kin new.csv --probabilities -o out.parquet").out == ""
    assert pl.read_parquet("out.parquet").columns == ["prediction", "p(apple)", "p(pear)"]


def test_parquet_and_npy_files(nearkin):
    pl.read_csv("fruit.csv").write_parquet("fruit.parquet")
    np.save("points.npy", [[x, 2 * x + 0.5] for x in range(40)])
    assert json.loads(nearkin("evaluate fruit.parquet --target kind --ignore name --json").out)["score"] == 1
    assert json.loads(nearkin("evaluate points.npy --target last --json").out)["score"] > 0.98
    assert json.loads(nearkin("search points.npy --like 5 -k 2 --json").out)["ids"] == [[4, 6]]


def test_search_gives_the_same_from_a_file_and_from_its_index(nearkin):
    Path("wanted.csv").write_text("size\n3\n")
    options = "--ids name --columns size --no-scale"
    assert json.loads(nearkin(f"index fruit.csv {options} -o fruit.index --json").out)["rows"] == 20
    expected = "query,rank,id,distance,name,size,colour,kind\n0,1,f2,1.0,f2,2,green,pear\n0,2,f4,1.0,f4,4,green,pear\n"
    assert nearkin(f"search fruit.csv wanted.csv -k 2 {options}").out == expected
    assert nearkin("search fruit.index wanted.csv -k 2").out == expected
    found = json.loads(nearkin("search fruit.index --like f2 -k 1 --json --show size --where", "kind = 'apple'").out)
    assert found == {"queries": ["f2"], "ids": [["f1"]], "distances": [[19]], "rows": [[{"size": 21}]]}


def test_a_guess_about_a_file_can_be_replaced(nearkin):
    Path("days.csv").write_text("day,y\n01/02/2024,1\n03/02/2024,2\n")
    assert "--read KEY=VALUE" in nearkin("fit days.csv --target y -o days.kin", status=2).err
    assert "Saved days.kin" in nearkin("fit days.csv --target y -o days.kin --read date_order=dmy").out


def test_labels_stay_text(nearkin):
    pl.DataFrame({"x": [1, 9] * 5, "label": ["=1+1", "[red]\x1b[2Jb"] * 5}).write_parquet("odd.pq")
    shown = nearkin("evaluate odd.pq --target label").out
    assert "[red]\\x1b[2Jb" in shown
    assert "\x1b" not in shown
    nearkin("fit odd.pq --target label -o odd.kin")
    assert nearkin("predict odd.kin odd.pq").out.splitlines()[1] == "'=1+1"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("search nan.npy --like 0", "nan.npy: Row 1 of the rows has nan in column 0"),
        ("evaluate inf.csv --target y", "inf.csv: Row 2 of column 'x' is inf"),
        ("search two.npy three.npy", "three.npy: The queries have 3 columns, but the model's rows have 2"),
        ("predict fruit.kin inf.csv", "inf.csv: The rows lack the model's column 'size'"),
        ("evaluate fruit.csv --target taste", "fruit.csv: There is no column 'taste'; the columns are 'name'"),
        ("evaluate fruit.csv --target 9", "There is no column '9'"),
        ("index fruit.csv --ids kind -o x.kin", "fruit.csv: The id 'pear' is given 10 times"),
        ("search fruit.csv --like 0 -k 0", "k is 0; give a whole number from 1 up"),
        ("evaluate fruit.csv --target kind -k 0", "k is 0"),
        ("evaluate fruit.csv --target kind --folds many", "folds is 'many'"),
        ("evaluate empty.csv --target kind", "empty.csv: the file is empty"),
        ("evaluate absent.csv --target kind", "absent.csv: there is no such file"),
        ("predict cut.kin fruit.csv", "cut.kin is cut short"),
        ("search cut.kin --like 0", "cut.kin is cut short"),
        ("predict fruit.csv fruit.csv", "fruit.csv is not a nearkin model"),
        ("search fruit.kin --like 0", "fruit.kin is a model"),
        ("fit fruit.csv --target kind -o inf.csv", "named like a data file"),
        ("index two.npy --ids 1 -o x.kin", "no column of ids"),
        ("evaluate fruit.csv --target kind --types size=huge", "The type of 'size' is 'huge'"),
        ("search fruit.csv", "either a file of queries or --like"),
        ("search fruit.csv --like 99 --ignore name", "The id 99 is not in the index"),
        ("fit fruit.csv --target kind -o fruit.csv", "is also an input"),
        ("fit fruit.csv --target kind --ignore name -o nowhere/x.kin", "create its folder first"),
        ("evaluate fruit.csv", "give --target COL"),
        ("guess", "No such command"),
    ],
)
def test_a_mistake_gets_status_2_and_one_line(nearkin, line, message):
    np.save("nan.npy", [[1], [np.nan]])
    np.save("two.npy", np.eye(2))
    np.save("three.npy", np.eye(3))
    Path("inf.csv").write_text("x,y\n1,a\ninf,b\n3,a\n")
    Path("empty.csv").touch()
    nearkin("fit fruit.csv --target kind -o fruit.kin")
    Path("cut.kin").write_bytes(Path("fruit.kin").read_bytes()[:-9])
    printed = nearkin(line, status=2)
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err
    assert Path("fruit.csv").read_text() == FRUIT


def test_the_published_sift_neighbours(nearkin, datasets):
    folder = datasets / "sift5k"
    printed = nearkin("search -k 20 --no-scale", folder / "sift-dataset-5k.tsv", folder / "sift-query-3.tsv")
    published = pl.read_csv(folder / "published_neighbours.tsv", separator="\t")
    assert (pl.read_csv(io.StringIO(printed.out))["id"] + 1).to_list() == published["id"].to_list()


def test_long_work_draws_a_bar_on_a_terminal(tmp_path):
    (tmp_path / "fruit.csv").write_text(FRUIT)
    script = "from nearkin.apps.cli import main, terminal; terminal.QUIET_SECONDS = 0; main()"
    command = [sys.executable, "-c", script, "evaluate", tmp_path / "fruit.csv", "--target", "kind", "--json"]
    screen, terminal = pty.openpty()
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}, check=True
    )
    assert b"Evaluating" in os.read(screen, 100_000)
    assert json.loads(done.stdout)["score"] == 1


@pytest.mark.parametrize(
    ("training", "later", "expected"),
    [
        ("ver,y\n1.10,a\n1.1,b\n2.0,c\nbeta,d\nrc,d\nbeta,d\nrc,d\n", "ver\n1.10\n2.0\n", ["a", "c"]),
        ("region,x,y\nNA,1,a\nEU,1,b\nAS,1,c\nNA,2,a\nEU,2,b\n,1,z\n", "region,x\nNA,1\n?,1\n", ["a", "z"]),
    ],
)
def test_a_later_file_is_read_as_the_training_file_was(nearkin, training, later, expected):
    Path("train.csv").write_text(training)
    Path("later.csv").write_text(later)
    nearkin("fit train.csv --target y -k 1 -o model.kin")
    assert json.loads(nearkin("predict model.kin later.csv --json").out)["predictions"] == expected


def test_output_is_utf8_whatever_the_locale(tmp_path):
    (tmp_path / "dogs.csv").write_text("x,y\n1,Доги\n2,b\n", encoding="utf-8")
    command = [sys.executable, "-m", "nearkin", "search", tmp_path / "dogs.csv", "--like", "1"]
    assert "Доги".encode() in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})


def test_a_folder_of_texts_is_labelled_by_subfolder(nearkin):
    for label, words in {"pets": "cat dog purr bark", "money": "bank loan rate tax"}.items():
        Path("posts", label).mkdir(parents=True)
        for number, word in enumerate(words.split()):
            Path("posts", label, f"{number}.txt").write_text(words.replace(word, "the"))
    assert json.loads(nearkin("evaluate posts --folds 4 --json").out)["score"] == 1
    nearkin("fit posts -o posts.kin")
    assert nearkin("predict posts.kin posts/pets").out.splitlines()[:2] == ["file,prediction", "0.txt,pets"]
    found = json.loads(nearkin("search posts --text purr --text zebra --json").out)
    assert [[row["label"] for row in rows] for rows in found["rows"]] == [["pets"] * 3, []]


def test_types_entropy_and_a_network(nearkin):
    options = "--columns colour --types colour=green<red --entropy name --target kind --ignore kind"
    assert json.loads(nearkin(f"evaluate fruit.csv {options} --json").out)["score"] == 1
    Path("roads.csv").write_text("from,to,metres\n1,2,5\n2,3,5\n3,1,5\n")
    Path("shops.csv").write_text("shop,junction\nbaker,1\ngrocer,3\nsmith,2\n")
    printed = nearkin("search shops.csv --network roads.csv --columns junction --like shop=Smith --show shop")
    assert printed.out.splitlines()[1:] == ["2,1,1,5.0,grocer", "2,2,0,10.0,baker"]


def test_songs_like_one_song_are_neither_it_nor_repeated(nearkin, datasets):
    options = (
        "--columns danceability,energy,loudness,tempo --distinct track_id --json --like track_id=6f807x0ima9a1j3VPbc7VN"
    )
    (rows,) = json.loads(nearkin(f"search {options}", datasets / "spotify_songs/spotify_songs.csv.gz").out)["rows"]
    assert len({row["track_id"] for row in rows} - {"6f807x0ima9a1j3VPbc7VN"}) == 10


@pytest.mark.parametrize("learner", ["knn", "bayes", "svm", "svm --kernel linear", "auto"])
def test_each_learner_is_evaluated_saved_and_explained(nearkin, learner):
    options = f"fruit.csv --target kind --ignore name --learner {learner}"
    assert nearkin(f"evaluate {options} --folds 2").out.startswith("accuracy 1.0000")
    assert json.loads(nearkin(f"fit {options} -o fruit.kin --json").out)["task"] == "classify"
    assert nearkin("predict fruit.kin fruit.csv --explain").out.startswith("0: pear (probability")
    reasons = json.loads(nearkin("predict fruit.kin fruit.csv --explain --json").out)["explanations"]
    assert [one["prediction"] for one in reasons[:2]] == ["pear", "apple"]


def test_a_report_with_groups_and_costs(nearkin):
    result = json.loads(nearkin("evaluate fruit.csv --target kind --groups name --costs --report out.html --json").out)
    assert (set(result["column_costs"]), result["giveaways"]["colour"]) == ({"size", "colour"}, 1)
    assert "Confusion matrix" in Path("out.html").read_text()
    assert "no setting k" in nearkin("evaluate fruit.csv --target kind --learner svm -k 3", status=2).err


def test_a_formula_stays_text_in_explanations_written_for_a_spreadsheet(nearkin):
    Path("odd.csv").write_text("x,label\n" + "1,=1+1\n9,b\n" * 5)
    nearkin("fit odd.csv --target label -o odd.kin")
    nearkin("predict odd.kin odd.csv --explain -o out.csv")
    assert [cell[:5] for cell in pl.read_csv("out.csv").row(0)] == ["'=1+1"] * 2


@pytest.mark.parametrize("learner", ["knn", "bayes", "svm", "auto"])
@pytest.mark.parametrize("labels", ["aaaaaa", "aaaaab", "aa?bb?"])
def test_one_class_a_class_of_one_row_and_gaps_in_the_target(nearkin, learner, labels):
    Path("few.csv").write_text("x,y\n" + "".join(f"{row},{label}\n" for row, label in enumerate(labels)))
    result = json.loads(nearkin(f"evaluate few.csv --target y --learner {learner} --json").out)
    assert (result["tested"], 0 <= result["score"] <= 1) == (6 - labels.count("?"), True)
    assert "9 folds but only" in nearkin(f"evaluate few.csv --target y --learner {learner} --folds 9", status=2).err
