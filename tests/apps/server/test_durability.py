import itertools
import json
import shutil
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pytest

import nearkin as nk
from nearkin.apps.cli import run
from nearkin.apps.cli import serving as command
from nearkin.apps.server import kinds, running, writer


def sql(path, query):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(query).fetchall()


def test_a_kill_loses_no_acknowledged_answer_and_none_counts_twice(launch, files, tmp_path, capsys):
    process, client = launch(*files("numbers"))
    sent, acknowledged, numbers, enough = {}, set(), itertools.count(10), threading.Event()

    def teach():
        with suppress(httpx.TransportError):
            for number in numbers:
                sent[number] = client.ticket("numbers", [number] * 3)
                client.ask("numbers", "feedback", ticket=sent[number], answer=number)
                acknowledged.add(number)
                if len(acknowledged) > 100:
                    enough.set()

    assert run(["serve", "--port=0", "--state", str(tmp_path / "nearkin.db")]) == 2
    assert "in use by another server" in capsys.readouterr().err
    with ThreadPoolExecutor(8) as pool:
        teachers = [pool.submit(teach) for _ in range(8)]
        enough.wait(60)
        process.kill()
    assert [one.result() for one in teachers]

    process, client = launch(*files("numbers"))
    assert 100 < len(acknowledged) <= client.about("numbers")["learned"] <= len(sent)
    assert (
        set(client.ask("numbers", "predict", rows=[[one] * 3 for one in acknowledged])["predictions"]) == acknowledged
    )
    with ThreadPoolExecutor(8) as pool:  # all again, twice over, with the tickets from before the kill
        twice = [number for number in sent for _ in range(2)]
        replies = pool.map(lambda one: client.ask("numbers", "feedback", ticket=sent[one], answer=one), twice)
        counted = [number for number, reply in zip(twice, replies, strict=True) if not reply["repeated"]]
    assert len(counted) == len(set(counted) - acknowledged)
    assert client.about("numbers")["learned"] == len(sent)
    process.terminate()
    process.wait(30)
    (snapshot,) = tmp_path.glob("nearkin.db-snapshots/*/*")
    assert nk.load(snapshot).rows_seen == 60 + len(sent)


def test_a_full_disk_gives_errors_until_there_is_room(launch, tmp_path):
    resource = pytest.importorskip("resource")
    if not hasattr(resource, "prlimit"):
        pytest.skip("another process's limits cannot be set")
    process, client = launch()
    usual = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100_000, usual[1]))
    tickets = client.ask("weight", "predict", rows=[{"height": 150 + one} for one in range(20)])["tickets"]
    statuses = [client.send_to("weight", "feedback", ticket=one, answer=60).status_code for one in tickets]
    assert set(statuses) == {200, 507}
    assert client.about("weight")["learned"] == statuses.count(200)
    assert sql(tmp_path / "nearkin.db", "SELECT count(*) FROM changes") == [(statuses.count(200),)]
    assert (client.guess("weight", {}), client.get("/health").json()["status"]) == (60, "read-only")

    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, usual)
    repeats = [client.ask("weight", "feedback", ticket=one, answer=60)["repeated"] for one in tickets]
    assert repeats == [status == 200 for status in statuses]
    assert (client.about("weight")["learned"], client.get("/health").json()["status"]) == (20, "ok")


def test_a_snapshot_spares_the_replay_and_a_damaged_one_does_no_harm(serving, files, tmp_path, monkeypatch):
    paths, state, replays = files("vectors", "points"), tmp_path / "state.db", []
    monkeypatch.setattr(writer, "REPLAY_SECONDS", 0)
    with serving(paths, state) as client:
        client.teach("vectors", [9, 9, 9], "far")
        deadline = time.monotonic() + 30
        while not list(tmp_path.glob("*-snapshots/*/*.kin")):
            assert time.monotonic() < deadline
        client.ask("points", "rows", rows=[[9, 9, 9], [8, 8, 8]])
        client.ask("points", "remove", ids=[60])
    changed = kinds.Kind.changed
    monkeypatch.setattr(kinds.Kind, "changed", lambda *given: replays.append(1) or changed(*given))
    for expected in 0, 3:
        with serving(paths, state) as client:
            assert (client.guess("vectors", [9, 9, 9]), client.about("vectors")["learned"]) == ("far", 1)
            assert client.ask("points", "search", rows=[[9, 9, 9]], k=1)["ids"] == [[61]]
        assert len(replays) == expected
        for snapshot in tmp_path.glob("*-snapshots/*/*.kin"):
            content = snapshot.read_bytes()
            snapshot.unlink()
            snapshot.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))


def test_every_model_that_learns_comes_back_the_same_from_its_snapshot_and_from_the_log(serving, files, tmp_path):
    def answers(client):
        models = client.get("/models").json()["models"]
        return models, [client.guess(one["name"], one["example"]) for one in models if "predict" in one["routes"]]

    with serving(files(), state := tmp_path / "state.db") as client:
        for name, served in client.service.models.items():
            if "feedback" in served.routes:
                client.teach(name, served.kind.intake.example, client.guess(name, served.kind.intake.example) or 1)
            if "rows" in served.routes:
                change = served.kind.rehearsal(served.state.model)
                client.ask(name, "rows", rows=[served.kind.intake.example], ids=change.get("ids"))
        before = answers(client)
    assert len(list(tmp_path.glob("*-snapshots/*/*.kin"))) == len(sql(state, "SELECT DISTINCT model FROM changes"))
    for _ in range(2):
        with serving(files(), state) as client:
            assert answers(client) == before
        shutil.rmtree(tmp_path / "state.db-snapshots")


def test_a_snapshot_from_after_a_restored_backup_is_not_used(serving, tmp_path):
    with serving([], state := tmp_path / "state.db") as client:
        client.teach("weight", {}, 60)
        sql(state, f"VACUUM INTO '{tmp_path / 'backup.db'}'")
        client.teach("weight", {}, 80)
    (tmp_path / "backup.db").replace(state)
    with serving([], state) as client:
        assert (client.about("weight")["learned"], client.guess("weight", {})) == (1, 60)


@pytest.mark.parametrize(("choice", "width", "learned"), [("replay", 1, 1), ("fresh", 1, 0), ("replay", 2, 0)])
def test_a_changed_model_file_waits_for_a_decision(serving, tmp_path, choice, width, learned):
    path, state = tmp_path / "line.kin", tmp_path / "state.db"
    nk.save(nk.KNN(1).fit([[0], [1]], ["a", "b"]), path)
    with serving([path], state) as client:
        client.teach("line", [9], "c")
    nk.save(nk.KNN(1).fit([[0] * width, [2] * width], ["a", "d"]), path)
    with pytest.raises(nk.InputError, match="--if-changed"):
        running.opened([path], state)
    for settings in {"if_changed": choice}, {}:
        with serving([path], state, **settings) as client:
            assert (client.about("line")["learned"], client.guess("line", [9] * width)) == (learned, "dc"[learned])


def test_a_foreign_or_newer_store_is_left_alone(tmp_path):
    foreign, text, newer = (tmp_path / name for name in ("foreign.db", "notes.txt", "newer.db"))
    sql(foreign, "CREATE TABLE mine (x)")
    text.write_text("Buy milk.")
    running.opened([], newer).close()
    sql(newer, "PRAGMA user_version = 2")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for path, message in (foreign, "not a nearkin"), (text, "not a nearkin"), (newer, "upgrade"):
        with pytest.raises(nk.InputError, match=message):
            running.opened([], path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_store_of_schema_1_opens(serving, tmp_path):
    """Never make these files anew. Their key signs nothing but the ticket here."""
    shutil.copytree(Path(__file__).with_name("schema1"), tmp_path, dirs_exist_ok=True)
    given = json.loads((tmp_path / "feedback.json").read_text())
    with serving(sorted(tmp_path.glob("*.kin")), tmp_path / "state.db") as client:
        assert client.ask("line", "feedback", **given) == {"learned": 1, "repeated": True}
        assert client.guess("line", [9]) == "c"
        assert client.ask("points", "search", rows=[[9]])["ids"] == [[2, 1]]
    with serving([], tmp_path / "state.db") as client:
        assert (client.about("weight")["learned"], client.guess("weight", {})) == (2, 60)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--host=0.0.0.0"], "NEARKIN_TOKEN"),
        (["--token-file=none"], "cannot be opened"),
        (["--state=none/state.db"], "cannot be opened"),
        (["a/one.kin", "b/one.kin"], "rename one"),
        (["none.kin"], "check the name"),
        (["--ticket-hours=0"], "above 0"),
    ],
)
def test_a_mistake_at_the_start_gets_one_line(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NEARKIN_TOKEN", raising=False)
    assert run(["serve", "--port=0", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert (message in line, list(tmp_path.iterdir())) == (True, [])


def test_a_missing_extra_gets_one_line(monkeypatch, capsys):
    monkeypatch.setattr(command, "find_spec", lambda name: None)
    assert run(["serve"]) == 2
    assert "[serve]" in capsys.readouterr().err
