"""Clients that stall, against a real server on loopback."""

import asyncio
import json
import re
import socket
import threading
from contextlib import suppress

import pytest

from qgrun.decoding.pipeline import Pipeline
from qgrun.server import app, listener
from qgrun.server.admission import Limits

HEAD = b"POST /v1/generate HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n\r\n"
MEGABYTE = 1 << 20


def posted(records):
    body = json.dumps({"records": records}).encode()
    return HEAD % len(body) + body


SMALL = posted([{"context": "Oslo is old.", "answer": "Oslo"}])


class Clients:
    def __init__(self, port):
        self.port, self.writers = port, []

    async def send(self, data):
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        self.writers.append(writer)
        writer.write(data)
        return reader

    async def gauge(self, name):
        request = b"GET /metrics HTTP/1.1\r\nHost: test\r\nConnection: close\r\n\r\n"
        text = await until_closed(await self.send(request))
        return float(re.search(rf"\nqgrun_{name} (\S+)", text.decode())[1])

    async def wait_for(self, name, is_reached):
        while not is_reached(await self.gauge(name)):
            await asyncio.sleep(0.01)


async def until_closed(reader):
    received = b""
    with suppress(ConnectionError):
        while part := await reader.read(MEGABYTE):
            received += part
    return received


async def status(reader):
    return int((await reader.readline()).split()[1])


@pytest.fixture
def serve(generator):
    def run(conversation, max_connections=100, **limits):
        async def main(listening):
            made = app.create_app(generator, Limits(**limits), lambda _: None)
            server = listener.make_server(made, max_connections)
            serving = asyncio.create_task(server.serve([listening]))
            clients = Clients(listening.getsockname()[1])
            try:
                await asyncio.wait_for(conversation(clients), 60)
            finally:
                for writer in clients.writers:
                    writer.transport.abort()
                server.should_exit = True
                await serving

        with socket.create_server(("127.0.0.1", 0)) as listening:
            asyncio.run(main(listening))

    return run


def test_connections_that_stall_are_closed(serve, monkeypatch):
    monkeypatch.setattr(listener, "HEAD_SECONDS", 0.5)
    monkeypatch.setattr(app, "BODY_SECONDS", 0.1)
    stalls = [b"", HEAD[:30], HEAD % 100 + b"{", HEAD % (99 * MEGABYTE) + b"{", SMALL + HEAD[:30]]

    async def conversation(clients):
        readers = [await clients.send(data) for data in stalls]
        statuses = [(await until_closed(reader))[9:12] for reader in readers]
        assert statuses == [b"", b"", b"408", b"413", b"200"]

    serve(conversation)


def test_endless_headers_and_pipelines_are_cut_off(serve, monkeypatch):
    monkeypatch.setattr(listener, "HEAD_SECONDS", 120)
    health = b"GET /health HTTP/1.1\r\nHost: test\r\n\r\n"

    async def conversation(clients):
        assert not await until_closed(await clients.send(HEAD[:30] + b"x" * 100_000))
        assert not await until_closed(await clients.send(health * 100))
        few = await clients.send(health * 3 + health[:-2] + b"Connection: close\r\n\r\n")
        assert (await until_closed(few)).count(b"200 OK") == 4

    serve(conversation)


def test_unfinished_bodies_hold_a_bounded_number_of_bytes(serve):
    limits = {"request_bytes": MEGABYTE, "reply_bytes": MEGABYTE}

    async def conversation(clients):
        readers = [await clients.send(HEAD % MEGABYTE + b" " * (MEGABYTE - 1)) for _ in range(20)]
        answers = asyncio.as_completed([status(reader) for reader in readers])
        assert [await next(answers) for _ in range(15)] == [503] * 15
        assert 0 < await clients.gauge("held_bytes") <= 5 * MEGABYTE
        assert await status(await clients.send(SMALL)) == 200
        for writer in clients.writers:
            writer.transport.abort()
        await asyncio.gather(*answers, return_exceptions=True)
        await clients.wait_for("held_bytes", lambda held: held == 0)

    serve(conversation, **limits)


def test_a_reply_is_held_until_it_is_read_or_times_out(serve, monkeypatch):
    request = posted([{"context": "Oslo is old.", "answer": "Oslo", "note": "x" * 20 * MEGABYTE}])

    async def conversation(clients):
        reader = await clients.send(request)
        head = await reader.readuntil(b"\r\n\r\n")
        assert await clients.gauge("held_bytes") > 19 * MEGABYTE
        body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        assert len(json.loads(body)["results"][0]["note"]) == 20 * MEGABYTE

        monkeypatch.setattr(listener, "REPLY_SECONDS", 0.1)
        unread = await clients.send(request)
        assert await status(unread) == 200
        await clients.wait_for("held_bytes", lambda held: held == 0)
        assert len(await until_closed(unread)) < 20 * MEGABYTE

    serve(conversation, request_bytes=21 * MEGABYTE)


def test_silent_connections_make_way_and_busy_ones_do_not(serve, monkeypatch):
    monkeypatch.setattr(listener, "HEAD_SECONDS", 120)
    waiting = (HEAD % 100)[:-2] + b"Expect: 100-continue\r\n\r\n"

    async def conversation(clients):
        silent = [await clients.send(b"") for _ in range(3)]
        for _ in silent:
            assert await status(await clients.send(waiting)) == 100
        assert [await until_closed(reader) for reader in silent] == [b""] * 3
        assert await status(await clients.send(SMALL)) == 503

    serve(conversation, max_connections=3)


def test_costly_work_is_dropped_when_its_client_leaves(serve, monkeypatch):
    go, real = threading.Event(), Pipeline.begin
    monkeypatch.setattr(Pipeline, "begin", lambda *a: go.wait(120) and real(*a))

    async def conversation(clients):
        await clients.send(posted([{"context": "", "answer": "a"}] * 2000))
        await clients.wait_for("queued_records", lambda records: records == 2000)
        clients.writers[0].transport.abort()
        await clients.wait_for("queued_records", lambda records: records == 0)

    try:
        serve(conversation)
    finally:
        go.set()
