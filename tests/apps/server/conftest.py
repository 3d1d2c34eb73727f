import json
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from datetime import date

import httpx
import numpy as np
import pytest
import uvicorn

import nearkin as nk
from nearkin.apps.server import running
from nearkin.apps.server.api import application
from nearkin.apps.server.guard import Guard
from nearkin.learn.auto import AutoModel
from nearkin.online import Chooser

RANDOM = np.random.default_rng(0)
POINTS = RANDOM.random((60, 3))
SIDES = np.where(POINTS[:, 0] > 0.5, "right", "left")
TABLE = {"x": POINTS[:, 0], "colour": ["red", "blue", "green"] * 20, "side": SIDES}
TEXTS = ["a cat sat on the mat", "the dog dug up a bone", "a cat ate the fish", "the dog ran for a ball"]
EVENTS = {"user": [1, 1, 2, 2, 3, 4], "item": ["tea", "cake", "tea", "cake", "tea", "nails"], "rating": [5] * 6}
PICTURES = RANDOM.integers(0, 255, (6, 16, 16), np.uint8)

MODELS = {
    "vectors": lambda: nk.KNN(1, "euclidean", "equal").fit(POINTS, SIDES),
    "numbers": lambda: nk.KNN(1, "euclidean", "equal").fit(POINTS, POINTS[:, 0]),
    "digits": lambda: nk.KNN(1, "euclidean", "equal").fit(POINTS, np.arange(60) % 3),
    "table": lambda: nk.KNN(1, votes="equal").fit(TABLE, "side"),
    "texts": lambda: nk.KNN(1).fit(TEXTS, ["cat", "dog"] * 2),
    "posts": lambda: nk.KNN(1, types="text").fit({"post": TEXTS, "pet": ["cat", "dog"] * 2}, "pet"),
    "days": lambda: nk.KNN(1).fit({"day": [date(2020, 1, 1), date(2021, 1, 1)]}, ["old", "new"]),
    "pictures": lambda: nk.KNN(1).fit(PICTURES, ["a", "b"] * 3),
    "names": lambda: nk.KNN(1, "edit").fit(["anna", "bob"], ["f", "m"]),
    "bayes": lambda: nk.NaiveBayes().fit(TABLE, "side"),
    "auto": lambda: AutoModel("k-NN", MODELS["vectors"](), ()),
    "svm": lambda: nk.SVM("linear", 1).fit(POINTS, SIDES),
    "kmeans": lambda: nk.KMeans(2).fit(POINTS),
    "named": lambda: nk.KMeans(2).fit(POINTS).named(["one", "two"]),
    "hierarchy": lambda: nk.Hierarchy(2).fit(POINTS),
    "points": lambda: nk.build_index(POINTS),
    "shelf": lambda: nk.build_index(TABLE, ids=[f"r{row}" for row in range(60)]),
    "shop": lambda: nk.Recommender().fit(EVENTS),
    "words": lambda: nk.Speller().fit({"inigo montoya": 910, "wireless": 80}),
    "chooser": Chooser,
}


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """The files of some of `MODELS`, or of all."""
    folder = tmp_path_factory.mktemp("models")

    def saved(*names):
        for name in names or MODELS:
            if not (folder / f"{name}.kin").exists():
                nk.save(MODELS[name](), folder / f"{name}.kin")
        return [folder / f"{name}.kin" for name in names or MODELS]

    return saved


class Client(httpx.Client):
    def __init__(self, url):
        super().__init__(base_url=url, timeout=60, trust_env=False, verify=False)

    def send_to(self, name, route, **body):
        return self.post(f"/models/{name}/{route}", json=body)

    def ask(self, name, route, **body):
        response = self.send_to(name, route, **body)
        assert response.status_code == 200, response.text
        return response.json()

    def teach(self, name, row, answer):
        return self.ask(name, "feedback", ticket=self.ticket(name, row), answer=answer)

    def ticket(self, name, row):
        return self.ask(name, "predict", rows=[row])["tickets"][0]

    def guess(self, name, row):
        return self.ask(name, "predict", rows=[row])["predictions"][0]

    def about(self, name):
        return self.get(f"/models/{name}").json()


@pytest.fixture(scope="session")
def serving():
    """A server on a thread of this process, on loopback whatever its guard believes."""

    @contextmanager
    def started(paths, state, guard=None, **settings):
        service = running.opened(paths, state, **settings)
        app = application(service, guard or Guard())
        server = uvicorn.Server(uvicorn.Config(app, interface="asgi3", **running.SETTINGS))
        with running._bound("127.0.0.1", 0) as listener:
            listener.listen()
            with Client(f"http://127.0.0.1:{listener.getsockname()[1]}") as client:
                (thread := threading.Thread(target=server.run, args=([listener],))).start()
                client.service = service
                try:
                    client.get("/health")
                    yield client
                finally:
                    server.should_exit = True
                    thread.join()

    return started


@pytest.fixture
def launch(tmp_path):
    """The real command, in a process of its own."""
    with ExitStack() as stack:

        def launched(*arguments):
            command = [sys.executable, "-m", "nearkin", "serve", "--port=0", "--json", *map(str, arguments)]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, cwd=tmp_path))
            stack.callback(process.kill)
            return process, stack.enter_context(Client(json.loads(process.stdout.readline())["url"]))

        yield launched
