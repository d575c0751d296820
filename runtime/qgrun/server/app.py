"""An HTTP service on `Generator.agenerate`, and a model for writing your own."""

import asyncio
import socket
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import msgspec
import prometheus_client as prometheus
import uvicorn
from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from qgrun.errors import OptionError, QgError, quoted
from qgrun.files.columns import Columns
from qgrun.files.readers.json_formats import checked
from qgrun.generator import Changes, Generator
from qgrun.results import Result
from qgrun.server.schemas import generate_schema

_BODY_SECONDS = 30
_STOP_SECONDS = 120
# A search needs the GIL between steps, and Python's default of 5 ms is longer than a step.
_SWITCH_SECONDS = 0.0005


class GenerateRequest(msgspec.Struct, forbid_unknown_fields=True):
    """Records as `qgrun decode` reads them, and any decoding options."""

    records: list[Any]
    options: dict[str, Any] = {}


class _Refusal(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        self.status, self.body = status, {"error": {"code": code, "message": message}}


class _Service:
    def __init__(self, generator: Generator, max_bytes: int, max_queue: int) -> None:
        self.generator, self.max_bytes, self.max_queue = generator, max_bytes, max_queue
        self.held = 0  # records accepted and not yet answered; only the event loop touches it
        self.accepted = 0
        self.columns = Columns()
        self.registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        self.requests = prometheus.Counter(
            "qgrun_requests", "Requests.", ["status"], registry=registry
        )
        self.results = prometheus.Counter("qgrun_results", "Rows.", ["outcome"], registry=registry)
        self.seconds = prometheus.Histogram("qgrun_request_seconds", "Latency.", registry=registry)
        queue = prometheus.Gauge("qgrun_queued_records", "Records in hand.", registry=registry)
        queue.set_function(lambda: self.held)

    async def generate(self, request: Request) -> Response:
        """Ask a question for each record. A bad record gets an error row in its place."""
        started = time.perf_counter()
        self.accepted += 1
        try:
            results = await self._results(await self._read(request))
        except _Refusal as refusal:
            response = _json(refusal.body, refusal.status)
        else:
            response = _json({"results": [result.to_dict() for result in results]})
            self.seconds.observe(time.perf_counter() - started)
            for outcome, count in Counter(
                r.error.code if r.error else "ok" for r in results
            ).items():
                self.results.labels(outcome).inc(count)
        self.requests.labels(response.status_code).inc()
        return response

    async def health(self) -> Response:
        """200 while the process is alive."""
        return _json({"status": "ok"})

    async def ready(self) -> Response:
        """200 while there is room in the queue, else 503."""
        if self.held >= self.max_queue:
            return _json({"status": "busy"}, 503)
        return _json({"status": "ready", "backend": self.generator.backend})

    async def metrics(self) -> Response:
        """Prometheus metrics."""
        text = prometheus.generate_latest(self.registry)
        return Response(text, media_type=prometheus.CONTENT_TYPE_LATEST)

    async def _read(self, request: Request) -> GenerateRequest:
        too_large = _Refusal(413, "too_large", f"a request may hold {self.max_bytes:,} bytes")
        if int(request.headers.get("content-length", 0)) > self.max_bytes:
            raise too_large
        body = bytearray()
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                async for piece in request.stream():
                    body += piece
                    if len(body) > self.max_bytes:
                        raise too_large
            return msgspec.json.decode(body, type=GenerateRequest)
        except (TimeoutError, ClientDisconnect) as error:
            raise _Refusal(
                408, "timeout", f"the body did not arrive in {_BODY_SECONDS} s"
            ) from error
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise _Refusal(
                400, "invalid_request", f'expected {{"records": [...]}}: {error}'
            ) from error

    async def _results(self, asked: GenerateRequest) -> list[Result]:
        count = len(asked.records)
        if count > self.max_queue:
            raise _Refusal(413, "too_large", f"a request may hold {self.max_queue:,} records")
        if self.held + count > self.max_queue:
            raise _Refusal(503, "busy", "the queue is full; try again shortly")
        records: list[Any] = [
            checked(x, self.columns, f"record {n}") for n, x in enumerate(asked.records, 1)
        ]
        if unknown := sorted(asked.options.keys() - Changes.__annotations__.keys()):
            raise _Refusal(400, "invalid_option", f"no option named {quoted(unknown[0])}")
        self.held += count
        try:
            return await self.generator.agenerate(records, **asked.options)
        except OptionError as error:
            raise _Refusal(400, "invalid_option", str(error)) from error
        except QgError as error:
            raise _Refusal(500, "backend_failed", str(error)) from error
        finally:
            self.held -= count


def create_app(
    generator: Generator, max_bytes: int, max_queue: int, say: Callable[[str], None] = print
) -> FastAPI:
    service = _Service(generator, max_bytes, max_queue)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        say(f"stopped, having accepted {service.accepted} requests")

    app = FastAPI(title="qgrun", version="1", docs_url=None, redoc_url=None, lifespan=lifespan)
    app.post("/v1/generate", openapi_extra=generate_schema())(service.generate)
    app.get("/health")(service.health)
    app.get("/ready")(service.ready)
    app.get("/metrics")(service.metrics)
    return app


def run(app: FastAPI, host: str, port: int, say: Callable[[str], None]) -> None:
    """On SIGTERM or Ctrl-C, stop listening and answer every request that was accepted."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.getaddrinfo(host, port)[0][0], backlog=2048
        )
    except OSError as error:
        raise QgError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    sys.setswitchinterval(_SWITCH_SECONDS)
    with listener:
        say(f"listening on http://{host}:{listener.getsockname()[1]}")
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_STOP_SECONDS)
        uvicorn.Server(config).run([listener])


def _json(body: object, status: int = 200) -> Response:
    headers = {"Retry-After": "1"} if status == 503 else None
    return Response(msgspec.json.encode(body), status, headers, "application/json")
