"""A lean HTTP client. For each line of input, `[port, count]`, it sends that many requests and prints what it saw."""

import asyncio
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import uvloop

CLIENTS = 32


class Client(asyncio.Protocol):
    """One connection, which sends its next request when the last has been answered."""

    def __init__(self, requests: Iterator[tuple[int, bytes]], seconds: list[float], replies: dict[int, bytes]) -> None:
        self.requests, self.seconds, self.replies = requests, seconds, replies
        self.done = asyncio.get_running_loop().create_future()

    def connection_made(self, transport) -> None:
        self.transport = transport
        self.send()

    def connection_lost(self, _) -> None:
        self.done.set_result(self.request is None)

    def send(self) -> None:
        self.number, self.request = next(self.requests, (0, None))
        self.received, self.began = b"", time.perf_counter()
        self.transport.write(self.request) if self.request else self.transport.close()

    def data_received(self, data: bytes) -> None:
        self.received += data
        if self.received.endswith(b"}"):  # no reply here has an object inside it
            if not self.received.startswith(b"HTTP/1.1 200"):
                return self.transport.close()
            self.seconds.append(time.perf_counter() - self.began)
            self.replies[self.number] = self.received
            self.send()
        return None


async def load(rows: list, port: int, count: int) -> dict:
    head = b"POST /models/model/predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    bodies = [json.dumps({"rows": [row]}).encode() for row in rows]
    each = [(number, head + b"Content-Length: %d\r\n\r\n%b" % (len(body), body)) for number, body in enumerate(bodies)]
    requests, seconds, replies = (each[number % len(each)] for number in range(count)), [], {}
    connect = asyncio.get_running_loop().create_connection
    opening = (connect(lambda: Client(requests, seconds, replies), "127.0.0.1", port) for _ in range(CLIENTS))
    assert all([await client.done for _, client in await asyncio.gather(*opening)]), "A request failed."
    answers = [json.loads(replies[number].partition(b"\r\n\r\n")[2])["predictions"][0] for number in sorted(replies)]
    return {"p99": sorted(seconds)[len(seconds) * 99 // 100], "predictions": answers}


if __name__ == "__main__":
    queries = json.loads(Path(sys.argv[1]).read_text())
    for line in sys.stdin:
        print(json.dumps(uvloop.run(load(queries, *json.loads(line)))), flush=True)
