"""A hundred HTTP requests in turn, beside FastAPI around each peer. Run as a module, it is that peer."""

import json
import socket
from functools import cache, partial
from http.client import HTTPConnection

import numpy as np
import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from implicit.nearest_neighbours import CosineRecommender
from sklearn.neighbors import KNeighborsClassifier

import nearkin as nk
from benchmarks.grid.cases import Case, blobs, plays, scratch, typos
from benchmarks.harness import OURS
from benchmarks.recommending import FIXED, as_matrix
from benchmarks.search import faiss_index
from benchmarks.serving import ONE_THREAD, started
from benchmarks.spelling import symspell, their_answers
from nearkin.apps.server.running import SETTINGS

USUAL = {"search": 30_000, "predict": 30_000, "recommend": 100_000, "spell": 5_000}
MODELS = [(route, count) for route, usual in USUAL.items() for count in (100, usual, 10 * usual)]


def our_model(route, count):
    if route == "search":
        return nk.build_index(blobs(count, 24)[0])
    if route == "predict":
        return nk.KNN(5, "euclidean", "equal").fit(*blobs(count, 24)[::2])
    return FIXED.fit(plays(count)) if route == "recommend" else nk.Speller().fit(typos(count)[0])


@cache
def their_model(route, count):
    """A function from a request's body to the reply."""
    if route == "search":
        index = faiss_index(blobs(count, 24)[0], "euclidean")
        return lambda body: dict(
            zip(("distances", "ids"), (one.tolist() for one in index.search(np.float32(body["rows"]), 10)), strict=True)
        )
    if route == "predict":
        model = KNeighborsClassifier().fit(*blobs(count, 24)[::2])
        return lambda body: {"predictions": model.predict(np.float32(body["rows"])).tolist()}
    if route == "spell":
        speller = symspell(typos(count)[0])
        return lambda body: {"corrected": their_answers(speller, body["texts"])}
    matrix, recommender = as_matrix(plays(count)), CosineRecommender()
    recommender.fit(matrix, show_progress=False)
    return lambda body: {"ids": [recommender.recommend(user, matrix[user], 10)[0].tolist() for user in body["users"]]}


@cache
def ports():
    paths = [scratch(f"{route}{count}.kin") for route, count in MODELS]
    for path, model in zip(paths, MODELS, strict=True):
        nk.save(our_model(*model), path)
    servers = {
        OURS: started("nearkin", "serve", *paths, "--port=0", "--json", "--state", scratch("state.db")),
        "FastAPI": started(__name__, **ONE_THREAD),
    }
    return {name: int(json.loads(one.stdout.readline())["url"].rpartition(":")[2]) for name, one in servers.items()}


def asked(route, count):
    if route in ("search", "predict"):
        bodies = [{"rows": [row]} for row in blobs(count, 24)[1][:100].tolist()]
    elif route == "spell":
        bodies = [{"texts": [word]} for word in typos(count)[1][:100]]
    else:
        bodies = [{"users": [user]} for user in plays(count)["user"][:100]]

    def send(port):
        connection, replies = HTTPConnection("127.0.0.1", port), []
        for body in bodies:
            connection.request(
                "POST",
                f"/models/{route}{count}/{route}",
                json.dumps(body).encode(),
                {"Content-Type": "application/json"},
            )
            reply = json.load(connection.getresponse())
            replies.append(reply[{"predict": "predictions", "spell": "corrected"}.get(route, "ids")])
        return replies

    return {name: partial(send, port) for name, port in ports().items()}


CASES = [
    Case("HTTP", f"`/{route}`", usual, partial(asked, route), None if route == "recommend" else 0.6)
    for route, usual in USUAL.items()
]

if __name__ == "__main__":
    app = FastAPI()

    @app.post("/models/{name}/{route}")
    async def answer(name: str, route: str, request: Request) -> JSONResponse:
        return JSONResponse(their_model(route, int(name.removeprefix(route)))(await request.json()))

    listener = socket.socket(proto=socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    print(json.dumps({"url": f"http://127.0.0.1:{listener.getsockname()[1]}"}), flush=True)
    uvicorn.Server(uvicorn.Config(app, **SETTINGS)).run([listener])
