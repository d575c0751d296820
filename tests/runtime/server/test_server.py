import asyncio
import json
import signal
import socket
import subprocess
import threading

import httpx
import pytest

from qgrun import QgError
from qgrun.decoding.pipeline import Pipeline
from qgrun.server.app import create_app
from tests.support import command, same_rows, write_lines


def talk(generator, conversation, max_bytes=5000, max_queue=4):
    async def main():
        transport = httpx.ASGITransport(create_app(generator, max_bytes, max_queue))
        async with httpx.AsyncClient(transport=transport, base_url="http://test") as client:
            return await conversation(client)

    return asyncio.run(main())


def test_rows_and_errors_are_the_batch_commands(generator, cli, tmp_path, rows):
    records = [rows[0] | {"topic": 1}, {"context": ""}, {"Context": rows[5]["context"]}]
    printed = cli("qgrun", "decode", write_lines(tmp_path / "in.jsonl", records), "--n-best", 2).out

    async def conversation(client):
        reply = await client.post(
            "/v1/generate", json={"records": records, "options": {"n_best": 2}}
        )
        return reply.json()["results"], (await client.get("/metrics")).text

    results, metrics = talk(generator, conversation)
    assert same_rows(results, list(map(json.loads, printed.splitlines())))
    assert 'qgrun_results_total{outcome="empty_context"} 1.0' in metrics
    assert 'qgrun_requests_total{status="200"} 1.0' in metrics


async def endless():
    while True:
        yield b" " * 1000


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        (b"{", 400, "invalid_request"),
        (b'{"context": "a"}', 400, "invalid_request"),
        (b'{"records": [' + b"[" * 4000, 400, "invalid_request"),
        (b'{"records": [], "options": {"beam": 99}}', 400, "invalid_option"),
        (b'{"records": [], "options": {"records": 1}}', 400, "invalid_option"),
        (b'{"records": [{}, {}, {}, {}, {}]}', 413, "too_large"),
        (b" " * 5001, 413, "too_large"),
        (endless(), 413, "too_large"),
    ],
    ids=range(8),
)
def test_bad_requests(generator, body, status, code):
    reply = talk(generator, lambda client: client.post("/v1/generate", content=body))
    assert (reply.status_code, reply.json()["error"]["code"]) == (status, code)


def test_a_full_queue_answers_503_and_recovers(generator, rows, monkeypatch):
    go, real = threading.Event(), Pipeline.__call__
    monkeypatch.setattr(Pipeline, "__call__", lambda *a: go.wait(120) and real(*a))

    async def conversation(client):
        first = asyncio.create_task(client.post("/v1/generate", json={"records": rows[:4]}))
        while (await client.get("/ready")).status_code == 200:
            await asyncio.sleep(0.001)
        replies = [
            await client.post("/v1/generate", json={"records": rows[:1]}),
            await client.get("/health"),
        ]
        go.set()
        return [*replies, await first, await client.get("/ready")]

    replies = talk(generator, conversation)
    assert [reply.status_code for reply in replies] == [503, 200, 200, 200]
    assert replies[0].headers["retry-after"] == "1"


def test_a_backend_failure_is_a_500(generator, rows, monkeypatch):
    def fail(*_):
        raise QgError("the GPU failed")

    monkeypatch.setattr(Pipeline, "decode", fail)
    reply = talk(generator, lambda client: client.post("/v1/generate", json={"records": rows[:1]}))
    assert (reply.status_code, reply.json()["error"]["message"]) == (500, "the GPU failed")


def test_openapi_describes_the_routes(generator):
    paths = talk(generator, lambda client: client.get("/openapi.json")).json()["paths"]
    assert list(paths) == ["/v1/generate", "/health", "/ready", "/metrics"]
    operation = paths["/v1/generate"]["post"]
    asked, answered = (
        part["content"]["application/json"]["schema"]["properties"]
        for part in (operation["requestBody"], operation["responses"]["200"])
    )
    assert "beam" in asked["options"]["properties"]
    assert "question" in answered["results"]["items"]["properties"]
    assert "$ref" not in json.dumps(operation)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_real_server_answers_what_it_accepted_before_it_stops(rows, stop):
    async def conversation(url, process):
        async with httpx.AsyncClient(base_url=url, timeout=120, trust_env=False) as client:
            request = asyncio.create_task(client.post("/v1/generate", json={"records": rows * 3}))
            while "qgrun_queued_records 240" not in (await client.get("/metrics")).text:
                assert not request.done()
            process.send_signal(stop)
            return await request

    with subprocess.Popen(
        command("qgrun", "serve", "--port", 0), stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            url = process.stderr.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            assert len(asyncio.run(conversation(url, process)).json()["results"]) == 240
            assert "Traceback" not in process.communicate(timeout=120)[1]
        finally:
            process.kill()


def test_a_port_in_use_exits_2(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("qgrun", "serve", "--port", taken.getsockname()[1])
    assert done.status == 2 and "cannot listen" in done.err
