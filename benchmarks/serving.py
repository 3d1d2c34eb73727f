"""Single-row predictions over loopback, from 32 clients. Each server, and the clients, have a process of their own."""

import atexit
import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from sklearn.datasets import load_digits

import nearkin as nk
from benchmarks import datasets
from benchmarks.harness import OURS, Contest, Row
from nearkin.apps.server.running import SETTINGS

REQUESTS, LONG_RUN = 2_000, 100_000
MOST_GROWTH = 8  # MB
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # on single rows, the peer is quicker so

running = ExitStack()  # the processes and files of the latest contest
atexit.register(running.close)


def started(*arguments: object, **variables: str) -> subprocess.Popen:
    command, pipe = [sys.executable, "-m", *map(str, arguments)], subprocess.PIPE
    process = running.enter_context(
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=os.environ | variables)
    )
    running.callback(process.terminate)
    return process


def serving(source) -> Contest:
    running.close()
    rows, labels = source()
    queries, truth = rows[::5], labels[::5]
    training = [[one for place, one in enumerate(part) if place % 5] for part in (rows, labels)]
    folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
    nk.save(nk.KNN(5, "euclidean", "equal").fit(*training), folder / "model.kin")
    (folder / "training.json").write_text(json.dumps(training))
    (folder / "queries.json").write_text(json.dumps(queries))
    servers = {OURS: started("nearkin", "serve", folder / "model.kin", "--port=0", "--json", "--state", folder / "db")}
    for form in "async def", "def":
        peer = started("benchmarks.serving_peer", folder / "training.json", form, json.dumps(SETTINGS), **ONE_THREAD)
        servers[f"scikit-learn ({form})"] = peer
    ports = {name: int(json.loads(one.stdout.readline())["url"].rpartition(":")[2]) for name, one in servers.items()}
    clients = started("benchmarks.load", folder / "queries.json")

    def load(name: str, count: int = REQUESTS) -> dict:
        server = psutil.Process(servers[name].pid)
        before = sum(server.cpu_times()[:2])
        print(json.dumps([ports[name], count]), file=clients.stdin, flush=True)
        seen = json.loads(clients.stdout.readline())
        return seen | {"cpu": (sum(server.cpu_times()[:2]) - before) / count, "MB": server.memory_info().rss / 2**20}

    def check(seen: dict[str, dict]) -> str:
        right = {name: np.mean(np.array(one["predictions"]) == truth) for name, one in seen.items()}
        assert right[OURS] >= max(right.values()) - 0.02, right
        before, after = seen[OURS]["MB"], load(OURS, LONG_RUN)["MB"]
        assert after - before < MOST_GROWTH, (before, after)
        each = (f"{name} p99 {one['p99'] * 1e3:.1f} ms, {one['cpu'] * 1e6:.0f} µs of CPU" for name, one in seen.items())
        return f"{'; '.join(each)}; our server {before:.0f} MB, and {after:.0f} MB {LONG_RUN:,} requests later"

    for name in servers:
        load(name, 320)
    return Contest({name: partial(load, name) for name in servers}, check)


def digits() -> tuple[list, list]:
    return [part.tolist() for part in load_digits(return_X_y=True)]


def penguins() -> tuple[list, list]:
    table = nk.read(datasets.real("penguins/penguins.csv")).drop_nulls()
    return table.drop("species").to_dicts(), table["species"].to_list()


ROWS = [
    Row("Serving", f"{REQUESTS:,} single rows, 32 clients: digits, as vectors", partial(serving, digits)),
    Row("Serving", f"{REQUESTS:,} single rows, 32 clients: penguins, as objects", partial(serving, penguins)),
]
