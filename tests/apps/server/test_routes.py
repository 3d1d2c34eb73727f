import asyncio
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import schemathesis
from hypothesis import given, settings
from hypothesis import strategies as st

import nearkin as nk
from nearkin.apps.server import kinds
from nearkin.apps.server.batching import BRIEF, Batcher, Pace
from nearkin.apps.server.guard import Guard
from nearkin.apps.server.messages import MOST_BYTES
from nearkin.apps.server.refusal import Refusal

FAR = [9, 9, 9]


@pytest.fixture(scope="module")
def client(serving, files, tmp_path_factory):
    with serving(files(), tmp_path_factory.mktemp("state") / "state.db") as client:
        yield client


def test_every_model_takes_its_own_example_and_answers_as_the_library_does(client, files):
    for about in client.get("/models").json()["models"]:
        route = "predict" if "predict" in about["routes"] else "search"
        reply = client.ask(about["name"], route, rows=[about["example"]] * 2)
        assert [len(one) for one in reply.values()][:2] == [2, 2]
        if about["kind"] in ("predictor", "clustering") and about["name"] != "pictures":
            assert list(reply) == ["predictions", "tickets"]
            assert reply["predictions"] == nk.load(*files(about["name"])).predict([about["example"]] * 2).tolist()


@pytest.mark.parametrize(
    ("name", "row", "answer"),
    [
        ("vectors", FAR, "new"),
        ("numbers", FAR, 7.5),
        ("digits", FAR, 7),
        ("auto", FAR, "new"),
        ("table", {"X": 9, "colour": "pink", "other": [1]}, "new"),
        ("bayes", {"x": 9, "colour": "pink"}, "new"),
        ("texts", "birds fly south", "bird"),
        ("posts", "birds fly south", "bird"),
        ("days", {"day": "2030-01-01"}, "future"),
        ("names", "zachariah", "z"),
        ("chooser", {"sky": "grey"}, "rain"),
    ],
)
def test_an_answer_is_learned_once_and_outlives_a_refit(client, name, row, answer):
    ticket = client.ticket(name, row)
    assert client.ask(name, "feedback", ticket=ticket, answer=answer) == {"learned": 1, "repeated": False}
    assert client.ask(name, "feedback", ticket=ticket, answer=answer) == {"learned": 1, "repeated": True}
    assert client.send_to(name, "feedback", ticket=ticket, answer=answer * 2).status_code == 409
    assert client.guess(name, row) == answer
    client.ask(name, "refit")
    assert (client.guess(name, row), client.about(name)["learned"]) == (answer, 1)


def test_a_refit_learns_new_levels_and_catches_up_with_what_came_meanwhile(serving, files, tmp_path, monkeypatch):
    began, may_end, refit = threading.Event(), threading.Event(), kinds.refitted_knn
    monkeypatch.setattr(kinds, "refitted_knn", lambda model: (began.set(), may_end.wait(30), refit(model))[2])
    with serving(files("table"), tmp_path / "state.db") as client, ThreadPoolExecutor() as pool:
        client.teach("table", {"x": 5, "colour": "pink"}, "before")
        refitting = pool.submit(client.ask, "table", "refit")
        began.wait(30)
        client.teach("table", {"x": -5, "colour": "red"}, "during")
        assert client.send_to("table", "refit").status_code == 409
        may_end.set()
        assert refitting.result()["learned"] == 2
        assert client.guess("table", {"x": -5, "colour": "red"}) == "during"
        assert "pink" in client.service.models["table"].state.model.encoder.columns[1].levels


def test_an_index_is_searched_grown_and_shrunk(client):
    assert client.ask("points", "rows", rows=[FAR, [8, 8, 8]], key="a")["ids"] == [60, 61]
    assert client.ask("points", "rows", rows=[FAR, [8, 8, 8]], key="a") == {
        "learned": 0,
        "repeated": True,
        "ids": [60, 61],
    }
    assert client.ask("points", "search", rows=[FAR], k=1) == {"ids": [[60]], "distances": [[0]]}
    assert client.ask("points", "search", like=[60], k=1)["ids"] == [[61]]
    client.ask("points", "remove", ids=[60])
    assert client.ask("points", "search", rows=[FAR], k=1)["ids"] == [[61]]

    where = {"colour": ["red", "green"], "side": "left", "x": {"min": 0.2}}
    (rows,) = client.ask("shelf", "search", like=["r0"], k=60, where=where)["rows"]
    assert {(row["colour"], row["side"], row["x"] >= 0.2) for row in rows} == {("red", "left", 1), ("green", "left", 1)}


def test_a_recommender_takes_events_as_rows_and_as_feedback(client):
    found = client.ask("shop", "recommend", users=[3], k=1)
    assert (found["ids"], found["because"]) == ([["cake"]], [["tea"]])
    assert client.ask("shop", "similar", items=["tea"], k=1)["ids"] == [["cake"]]
    client.ask("shop", "feedback", ticket=found["tickets"][0], answer="cake")
    assert client.ask("shop", "recommend", users=[3])["ids"] == [["nails"]]
    client.ask("shop", "rows", rows=[{"user": 3, "item": "nails"}])
    assert client.ask("shop", "recommend", users=[3])["ids"] == [[]]
    assert client.teach("shop", {"user": 4, "item": "tea"}, 4)["learned"] == 2


def test_a_speller_learns_what_was_meant(client):
    found = client.ask("words", "spell", texts=["inigo mantoya", "fezik"])
    assert found["corrected"] == ["inigo montoya", "fezik"]
    client.ask("words", "feedback", ticket=found["tickets"][1], answer="fezzik")
    client.ask("words", "rows", rows=["fezzik"] * 50)
    assert client.guess("words", "fezik") == "fezzik"


def test_a_chooser_takes_right_or_wrong(serving, tmp_path):
    with serving([], tmp_path / "state.db") as client:
        assert client.guess("weight", {"height": 170}) is None
        client.teach("weight", {"height": 170}, 70)
        found = client.ask("weight", "predict", rows=[{"height": 171}], user="ann", explore=True)
        assert client.ask("weight", "feedback", ticket=found["tickets"][0], right=False)["learned"] == 2
        assert client.send_to("weight", "feedback", ticket=client.ticket("weight", {}), right=True).status_code == 422
        assert len(client.about("weight")["leaderboard"]) == 4


@pytest.mark.parametrize(
    ("path", "body", "status", "field"),
    [
        ("vectors/predict", "{", 400, "body"),
        ("vectors/predict", '{"rows": [[NaN, 1, 1]]}', 400, "body"),
        ("texts/predict", r'{"rows": ["\ud800"]}', 400, "body"),
        ("vectors/predict", "[" * 9_999, 400, "body"),
        ("vectors/predict", "", 422, "body"),
        ("vectors/predict", '{"rows": [[1e999, 1, 1]]}', 422, "rows.0.0"),
        ("vectors/predict", {}, 422, "rows"),
        ("vectors/predict", {"rows": [FAR], "row": 1}, 422, "row"),
        ("vectors/predict", {"rows": [FAR, [1, "a", 1]]}, 422, "rows.1.1"),
        ("vectors/predict", {"rows": [[1, 2]]}, 422, "rows"),
        ("vectors/predict", {"rows": [{"c": 1, "b": 2, "a": 3}]}, 422, "rows"),
        ("vectors/predict", {"rows": [FAR] * 1_001}, 422, "rows"),
        ("vectors/predict", {"rows": [FAR], "user": 1}, 422, "user"),
        ("table/predict", {"rows": [{"x": {}}]}, 422, "rows.0.x"),
        ("pictures/predict", {"rows": ["no picture"]}, 422, "rows"),
        ("vectors/feedback", {"ticket": "é", "answer": "left"}, 422, "ticket"),
        ("svm/feedback", {"ticket": "", "answer": "left"}, 409, "name"),
        ("nothing/predict", {"rows": [FAR]}, 404, "name"),
        ("points/search", {"rows": [FAR], "k": 1_001}, 422, "k"),
        ("points/search", {"rows": [FAR] * 101, "k": 1_000}, 422, "body"),
        ("points/search", {"rows": [FAR], "where": "id > 1"}, 422, "where"),
        ("points/search", {"rows": [FAR], "where": {"^.*$": 1}}, 422, "where"),
        ("points/remove", {"ids": [999]}, 422, "ids"),
        ("points/rows", {"rows": [FAR], "ids": [70, 71]}, 422, "ids"),
        ("shop/rows", {"rows": [{"user": 1}]}, 422, "rows"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_mistake_is_told_its_field(client, path, body, status, field):
    response = client.post(f"/models/{path}", content=body if isinstance(body, str) else json.dumps(body))
    assert (response.status_code, response.json()["field"]) == (status, field), response.text


@pytest.mark.parametrize(("name", "answer"), [("vectors", 1), ("vectors", ""), ("numbers", "1"), ("digits", 1.5)])
def test_an_unfit_answer_leaves_no_trace(client, name, answer):
    learned, ticket = client.about(name)["learned"], client.ticket(name, [1, 2, 3])
    assert client.send_to(name, "feedback", ticket=ticket, answer=answer).json()["field"] == "answer"
    assert client.about(name)["learned"] == learned


def test_a_ticket_is_good_for_its_own_model_whole_and_in_time(serving, files, tmp_path):
    with serving(files("vectors", "auto", "texts"), tmp_path / "state.db") as client:
        ticket = client.ticket("vectors", FAR)
        assert client.send_to("auto", "feedback", ticket=ticket, answer="left").status_code == 422
        assert client.send_to("vectors", "feedback", ticket=ticket[:-4], answer="left").status_code == 422
        assert len(client.ticket("texts", "cat " * 50_000)) < 2_000
        client.teach("texts", "cat " * 50_000, "cat")
    with serving(files("vectors"), tmp_path / "state.db", ticket_seconds=-1) as client:
        assert (
            client.send_to("vectors", "feedback", ticket=client.ticket("vectors", FAR), answer="a").status_code == 410
        )


def test_rows_that_come_together_share_a_call_and_a_bad_one_fails_alone():
    calls = []

    def predict(rows):
        calls.append(len(rows))
        if [-1] in rows:
            raise Refusal(422, "rows", "Negative.")
        return [sum(row) for row in rows]

    async def asked(rows):
        return await asyncio.gather(*map(Batcher(predict).prediction, rows, [9] * len(rows)), return_exceptions=True)

    assert (asyncio.run(asked([[1], [2], [3]])), calls) == ([1, 2, 3], [3])
    first, bad, last = asyncio.run(asked([[1], [-1], [3]]))
    assert (first, bad.status, last) == (1, 422, 3)


def test_a_row_borrows_no_column_from_its_batch(client):
    batcher = Batcher(client.service._batchers["table"]._predict)
    whole, lacking = batcher._by_shape([{"x": 0.0, "colour": "red"}, {"x": 0.0}])
    assert (whole, "colour" in str(lacking)) == ("left", True)


def test_a_large_body_is_refused_however_it_comes(client):
    for content in (b" " * (MOST_BYTES + 1), iter([b" " * 2**20] * 5)):
        assert client.post("/models/vectors/predict", content=content).status_code == 413


def test_foreign_hosts_and_origins_are_refused(client):
    def status(**headers):
        return client.post("/models/vectors/predict", json={"rows": [FAR]}, headers=headers).status_code

    assert status(host="localhost:1", origin="http://localhost:1") == status(host="[::1]:1") == 200
    assert status(host="shop.example") == status(host="127.0.0.1.shop.example:80") == status(host="192.0.2.1") == 403
    assert status(origin="http://shop.example") == status(origin="null") == status(origin="http://127.0.0.1:1") == 403


def test_beyond_loopback_a_token_is_needed(serving, files, tmp_path):
    for token in (None, "short"):
        with pytest.raises(nk.InputError, match=r"(?i)token"):
            Guard("0.0.0.0", token)
    with serving(files("vectors"), tmp_path / "state.db", Guard("0.0.0.0", "t" * 16, ("shop.example",))) as client:
        assert [client.get(path).status_code for path in ("/", "/health", "/models", "/metrics")] == [
            200,
            200,
            401,
            401,
        ]
        assert client.get("/models", headers={"authorization": "Bearer " + "u" * 16}).status_code == 401
        client.headers["authorization"] = "Bearer " + "t" * 16
        hosts = "192.0.2.1:80", "shop.example", "other.example"
        assert [client.get("/models", headers={"host": host}).status_code for host in hosts] == [200, 200, 403]


def test_no_request_can_add_a_series_to_the_metrics(client):
    client.guess("vectors", FAR)
    for path in ("/models/odd/predict", "/models/vectors/odd", "/odd"):
        client.post(path)
    text = client.get("/metrics").text
    assert 'nearkin_request_seconds_count{model="vectors",route="predict",status="200"}' in text
    assert "odd" not in text


def test_the_openapi_page_needs_nothing_from_elsewhere(client):
    assert "https:" not in client.get("/docs").text
    assert client.get("/docs/files/swagger-ui-bundle.js").status_code == 200


def test_schemathesis_finds_no_server_error(serving, files, tmp_path):
    with serving(files(), tmp_path / "state.db") as client:
        schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
        for operation in (result.ok() for result in schema.get_all_operations()):
            route = operation.path.rpartition("/")[2]
            names = [name for name, one in client.service.models.items() if route in one.routes] or ["vectors"]

            @settings(max_examples=30)
            @given(st.one_of(*map(operation.as_strategy, schemathesis.GenerationMode)), st.sampled_from(names))
            def check(case, name):
                case.path_parameters = {"name": name} if "{name}" in case.path else {}
                response = case.call(base_url=str(client.base_url))
                assert response.status_code < 500
                assert response.status_code == 200 or response.json()["field"]

            check()


def test_only_work_that_should_be_brief_stays_on_the_event_loop():
    def work(seconds):
        end = time.thread_time() + seconds
        while time.thread_time() < end:
            pass
        return threading.current_thread() is threading.main_thread()

    async def places(pace):
        requests = [(0, 20), (0, 20), (2 * BRIEF, 20), (0, 20), (BRIEF / 10, 20), (0, 2_000)]
        return [await pace.run(partial(work, seconds), length) for seconds, length in requests]

    assert asyncio.run(places(Pace())) == [False, True, True, False, True, False]
