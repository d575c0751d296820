"""`qgrun serve` under concurrent clients, beside batch throughput; then stopped under load.

The clients are bare sockets, since they share the machine with the server.
"""

import argparse
import asyncio
import json
import re
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from benchmarks import common
from benchmarks.common import Row
from qgrun import Generator
from qgrun.decoding.scheduler import collect_rarely, switch_quickly

_TURN_RECORDS = 1000
_REQUEST = b"POST /v1/generate HTTP/1.1\r\nHost: bench\r\nContent-Length: %d\r\n\r\n%b"


def request(records: list[Row], **options: object) -> bytes:
    body = json.dumps({"records": records, "options": options}, separators=(",", ":")).encode()
    return _REQUEST % (len(body), body)


@contextmanager
def serving(given: argparse.Namespace) -> Iterator[tuple[subprocess.Popen[str], int]]:
    """A server on loopback, and its port."""
    flags = "--model", given.model, "--backend", given.backend, "--threads", given.threads
    command = common.program("qgrun", "serve", *flags, "--port", 0)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr
        try:
            yield server, int(server.stderr.readline().rpartition(":")[2])
        finally:
            server.kill()


class Clients:
    """Each sends one record at a time on a connection of its own."""

    def __init__(self, port: int, count: int) -> None:
        self.port, self.count = port, count
        self.outcomes: Counter[str] = Counter()
        self.times: list[float] = []

    async def send(self, rows: list[Row]) -> None:
        waiting = iter(rows)
        await asyncio.gather(*(self._client(waiting) for _ in range(self.count)))

    async def _client(self, rows: Iterator[Row]) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        try:
            for row in rows:
                started = time.perf_counter()
                writer.write(request([row]))
                headers = await reader.readuntil(b"\r\n\r\n")
                length = re.findall(rb"content-length: (\d+)", headers)[0]
                reply = json.loads(await reader.readexactly(int(length)))
                is_right = reply.get("results", [{}])[0].get("context") == row["context"]
                self.outcomes["answered" if is_right else "wrong or refused"] += 1
                self.times.append(time.perf_counter() - started)
                if b"connection: close" in headers:
                    self.outcomes["answered while stopping"] += 1
                    return
        except (asyncio.IncompleteReadError, ConnectionError):
            self.outcomes["connection closed"] += 1
        finally:
            writer.close()


async def stop_under_load(clients: Clients, rows: list[Row], server: subprocess.Popen[str]) -> None:
    asyncio.get_running_loop().call_later(1, server.terminate)
    await clients.send(rows)


def take_turns(given: argparse.Namespace, clients: Clients, rows: list[Row]) -> tuple[float, float]:
    """The rates of batch decoding and of the server, which each get every chunk in turn."""
    batch = served = 0.0
    with Generator.load(given.model, backend=given.backend, threads=given.threads) as generator:
        for start in range(0, len(rows), _TURN_RECORDS):
            chunk = rows[start : start + _TURN_RECORDS]
            batch += common.seconds(partial(generator.generate, chunk))
            served += common.seconds(partial(asyncio.run, clients.send(chunk)))
    return len(rows) / batch, len(rows) / served


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--rows", type=int, default=4000)
    parser.add_argument("--clients", type=int, default=32)
    given = parser.parse_args()
    rows = common.shuffled_rows(given.data, given.rows)

    switch_quickly()  # the batch gets what the server has
    collect_rarely()
    with serving(given) as (server, port):
        steady, stopping = Clients(port, given.clients), Clients(port, given.clients)
        batch, rate = take_turns(given, steady, rows)
        asyncio.run(stop_under_load(stopping, rows, server))
        farewell = server.communicate(timeout=60)[1]
    accepted = int(re.findall(r"accepted (\d+) requests", farewell)[0])
    common.show(
        {
            "questions/s": {"batch": batch, "server": rate, "share, %": 100 * rate / batch},
            "ms": {f"p{p}": 1000 * float(np.percentile(steady.times, p)) for p in (50, 99)},
            "steady": steady.outcomes,
            "stopped under load": stopping.outcomes,
            "accepted and never answered": accepted - len(steady.times) - len(stopping.times),
        }
    )


if __name__ == "__main__":
    main()
