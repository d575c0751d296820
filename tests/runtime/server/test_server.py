import asyncio
import json
import signal
import socket
import subprocess
import threading
from dataclasses import asdict

import httpx
import pytest

from qgrun import Generator, QgError
from qgrun.decoding.pipeline import Pipeline
from qgrun.server.admission import Limits
from qgrun.server.app import create_app
from tests.support import command, same_rows, write_lines


def talk(generator, conversation, **limits):
    limits = Limits(**{"request_bytes": 5000, "records": 4} | limits)

    async def main():
        transport = httpx.ASGITransport(create_app(generator, limits))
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
        (b'{"records": [], "options": {"self": 1}}', 400, "invalid_option"),
        (b'{"records": ["\xff"]}', 400, "invalid_request"),
        (b'{"records": [{}, {}, {}, {}, {}]}', 413, "too_large"),
        (b" " * 5001, 413, "too_large"),
        (endless(), 413, "too_large"),
    ],
    ids=range(10),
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


def test_a_lone_surrogate_is_answered_as_in_a_file_and_in_python(generator, cli, tmp_path):
    record = {"id": "keep-me", "context": "Ada \ud83d built the mill in 1854.", "answer": "1854"}
    body = json.dumps({"records": [record]})
    results = talk(generator, lambda client: client.post("/v1/generate", content=body)).json()
    printed = cli("qgrun", "decode", write_lines(tmp_path / "in.jsonl", [record])).out
    assert results["results"][0]["context"] == record["context"]
    assert same_rows(results["results"], [json.loads(printed)])
    assert same_rows(results["results"], generator.generate([record]))


PROSE = "Ada Lund built the mill at Bergen in 1854. " * 1140  # 49 KB


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        ([{"context": PROSE}], {"max_answers": 1000}, "limit of 33,554,432 bytes"),
        ([{"context": PROSE[:4000], "note": "x" * 70_000}], {"max_answers": 500}, "33,554,432"),
        ([{"context": PROSE[:400]}] * 200, {"max_answers": 50, "beam": 16}, "limit is 40,000"),
        ([{"context": "a", "note": [[]] * 300_000}], {}, "524,288 commas"),
    ],
    ids=["long reply", "long echoed field", "much work", "many values"],
)
def test_too_much_is_refused_before_any_work(generator, monkeypatch, records, options, message):
    monkeypatch.setattr(Generator, "agenerate", None)
    body = {"records": records, "options": options}
    reply = talk(
        generator, lambda client: client.post("/v1/generate", json=body), **asdict(Limits())
    )
    assert reply.status_code == 413 and message in reply.json()["error"]["message"]


def test_a_reply_that_outgrows_its_estimate_is_refused(generator, rows, monkeypatch):
    monkeypatch.setattr("qgrun.server.messages.most_rows", lambda *_: 0)
    body = {"records": rows[:1]}
    reply = talk(generator, lambda client: client.post("/v1/generate", json=body), reply_bytes=99)
    assert reply.status_code == 413


def test_a_small_request_passes_costly_ones_that_fill_the_queue(generator, rows, monkeypatch):
    go, real = threading.Event(), Pipeline.begin
    monkeypatch.setattr(Pipeline, "begin", lambda *a: go.wait(120) and real(*a))
    costly = {"records": [{"context": "a " * 70_000, "answer": "b"}]}  # it costs 71

    async def conversation(client):
        first = [asyncio.create_task(client.post("/v1/generate", json=costly)) for _ in range(3)]
        while "qgrun_queued_cost 213" not in (await client.get("/metrics")).text:
            assert not any(task.done() for task in first)
            await asyncio.sleep(0.001)
        try:
            refused = await client.post("/v1/generate", json=costly)
            small = await client.post("/v1/generate", json={"records": rows[:1]})
            assert not any(task.done() for task in first)
        finally:
            go.set()
        return [refused, small, *await asyncio.gather(*first)], (await client.get("/metrics")).text

    replies, metrics = talk(generator, conversation, request_bytes=1 << 20, cost=213)
    assert [reply.status_code for reply in replies] == [503, 200, 200, 200, 200]
    assert "qgrun_queued_cost 0.0" in metrics and "qgrun_held_bytes 0.0" in metrics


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
    assert asked["options"]["properties"]["beam"]["minimum"] == 1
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
