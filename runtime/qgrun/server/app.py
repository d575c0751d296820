"""The routes of the HTTP service, on `Generator.agenerate`."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from typing import TypeVar

import prometheus_client as prometheus
from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from qgrun.decoding.pieces import SMALL_COST
from qgrun.errors import QgError
from qgrun.files import json_text
from qgrun.generator import Generator
from qgrun.results import Result
from qgrun.server.admission import Limits, Load, Refusal, Ticket, too_large
from qgrun.server.messages import Order, read_order, write_reply
from qgrun.server.schemas import generate_schema

T = TypeVar("T")

BODY_SECONDS = 30
_SLICE_BYTES = 256 << 10  # a reply is sent in these
# The largest body that is read, and reply that is written, without leaving the event loop.
_SMALL_BODY, _SMALL_REPLY = 32 << 10, 256 << 10


class _Service:
    def __init__(self, generator: Generator, limits: Limits) -> None:
        self.generator, self.limits, self.load = generator, limits, Load(limits)
        self.accepted = 0
        self.codec = ThreadPoolExecutor(1, "qgrun-codec")
        self.registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        self.requests = prometheus.Counter(
            "qgrun_requests", "Requests.", ["status"], registry=registry
        )
        self.results = prometheus.Counter("qgrun_results", "Rows.", ["outcome"], registry=registry)
        self.seconds = prometheus.Histogram("qgrun_request_seconds", "Latency.", registry=registry)
        for name, about, value in (
            ("qgrun_queued_records", "Records in hand.", lambda: self.load.records),
            ("qgrun_queued_cost", "Work in hand, in questions.", lambda: self.load.cost),
            ("qgrun_held_bytes", "Large bodies and replies in hand.", lambda: self.load.bytes),
        ):
            prometheus.Gauge(name, about, registry=registry).set_function(value)

    async def generate(self, request: Request) -> Response:
        """Ask a question for each record. A bad record gets an error row in its place."""
        started = time.perf_counter()
        self.accepted += 1
        with ExitStack() as held:
            ticket = held.enter_context(Ticket(self.load))
            try:
                response: Response = _Reply(await self._answer(request, ticket), held.pop_all())
                self.seconds.observe(time.perf_counter() - started)
            except Refusal as refusal:
                error = {"code": refusal.code, "message": str(refusal)}
                response = _json({"error": error}, refusal.status)
        self.requests.labels(response.status_code).inc()
        return response

    async def health(self) -> Response:
        """200 while the process is alive."""
        return _json({"status": "ok"})

    async def ready(self) -> Response:
        """200 while there is room in the queue, else 503."""
        if self.load.records >= self.limits.records or self.load.cost >= self.limits.cost:
            return _json({"status": "busy"}, 503)
        return _json({"status": "ready", "backend": self.generator.backend})

    async def metrics(self) -> Response:
        """Prometheus metrics."""
        text = prometheus.generate_latest(self.registry)
        return Response(text, media_type=prometheus.CONTENT_TYPE_LATEST)

    async def _answer(self, request: Request, ticket: Ticket) -> bytes:
        body = await self._body(request, ticket)
        read = partial(read_order, body, self.generator, self.limits)
        order = read() if len(body) <= _SMALL_BODY else await self._off_loop(read)
        ticket.hold(len(body) + order.reply_bytes)
        ticket.join_queue(len(order.records), order.cost)
        results = await self._results(request, order)
        ticket.leave_queue()
        write = partial(write_reply, results, self.limits)
        reply = write() if order.reply_bytes <= _SMALL_REPLY else await self._off_loop(write)
        ticket.hold(len(reply))
        for outcome, count in Counter(r.error.code if r.error else "ok" for r in results).items():
            self.results.labels(outcome).inc(count)
        return reply

    async def _body(self, request: Request, ticket: Ticket) -> bytes:
        limit = self.limits.request_bytes
        past_limit = f"a request may hold {limit:,} bytes"
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large(past_limit)
        body = bytearray()
        try:
            async with asyncio.timeout(BODY_SECONDS):
                async for part in request.stream():
                    if len(body) + len(part) > limit:
                        raise too_large(past_limit)
                    ticket.hold(len(body) + len(part))
                    body += part
            return bytes(body)
        except (TimeoutError, ClientDisconnect) as error:
            raise Refusal(408, "timeout", f"the body did not arrive in {BODY_SECONDS} s") from error
        finally:
            body.clear()  # a refusal's traceback keeps this frame until a collection

    async def _results(self, request: Request, order: Order) -> list[Result]:
        """Costly work is dropped if its client leaves."""
        work = self.generator.agenerate(order.records, **order.changes)
        try:
            if order.cost <= SMALL_COST:
                return await work
            working, leaving = asyncio.create_task(work), asyncio.ensure_future(request.receive())
            try:
                await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
                if not working.done():
                    raise Refusal(499, "client_left", "the client closed the connection")
                return working.result()
            finally:
                working.cancel()
                leaving.cancel()
        except QgError as error:
            raise Refusal(500, "backend_failed", str(error)) from error

    async def _off_loop(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self.codec, work)


class _Reply(Response):
    """Sent no faster than the client reads it, and counted as held until it is all sent."""

    def __init__(self, body: bytes, held: ExitStack) -> None:
        super().__init__(body, media_type="application/json")
        self._held = held

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._held:
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            for start in range(0, len(self.body), _SLICE_BYTES):
                end = start + _SLICE_BYTES
                part = {"body": self.body[start:end], "more_body": end < len(self.body)}
                await send({"type": "http.response.body", **part})


def create_app(generator: Generator, limits: Limits, say: Callable[[str], None] = print) -> FastAPI:
    service = _Service(generator, limits)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with service.codec:
            yield
        say(f"stopped, having accepted {service.accepted} requests")

    app = FastAPI(title="qgrun", version="1", docs_url=None, redoc_url=None, lifespan=lifespan)
    app.post("/v1/generate", openapi_extra=generate_schema())(service.generate)
    app.get("/health")(service.health)
    app.get("/ready")(service.ready)
    app.get("/metrics")(service.metrics)
    return app


def _json(body: object, status: int = 200) -> Response:
    headers = {503: {"Retry-After": "1"}, 408: {"Connection": "close"}}.get(status)
    return Response(json_text.dumps(body), status, headers, "application/json")
