"""Listening, with the bounds on connections that Uvicorn has no setting for."""

import asyncio
import socket
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from qgrun.decoding.scheduler import collect_rarely, switch_quickly
from qgrun.errors import QgError

HEAD_SECONDS = 10  # for a request's headers, from connecting or from the last reply
REPLY_SECONDS = 60  # for a client to read a reply
_STOP_SECONDS = 120
_HEAD_BYTES = 64 << 10
_CHUNK_FRAME_BYTES = 16  # around each chunk of a chunked body
_PIPELINED = 64  # requests sent before their turn


class _Connection(HttpToolsProtocol):
    """Uvicorn times out only a connection that is silent after a reply, and reads any headers."""

    _timer: asyncio.TimerHandle | None = None
    _is_idle = False  # with no request being served
    _head_bytes = 0  # received since the last reply, other than bodies

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if self.limit_concurrency and len(self.connections) >= self.limit_concurrency:
            self._drop_longest_idle()
        self._await_request()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > _HEAD_BYTES or len(self.pipeline) > _PIPELINED:
            self.transport.abort()

    def on_headers_complete(self) -> None:
        if self._is_idle:
            self._stop_timer()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = max(self._head_bytes - len(body) - _CHUNK_FRAME_BYTES, 0)
        super().on_body(body)

    def pause_writing(self) -> None:
        if not self._timer:
            self._timer = self.loop.call_later(REPLY_SECONDS, self.transport.abort)
        super().pause_writing()

    def on_response_complete(self) -> None:
        self._head_bytes = 0
        if not self.pipeline or self.transport.is_closing():
            self._await_request()
        elif not self.flow.write_paused:
            self._stop_timer()
        super().on_response_complete()

    def _await_request(self) -> None:
        self._stop_timer()
        self._is_idle = True
        self._timer = self.loop.call_later(HEAD_SECONDS, self.transport.abort)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self._is_idle = None, False

    def _drop_longest_idle(self) -> None:
        """So that silent connections cannot keep others out. If all are busy, Uvicorn says 503."""
        deadlines = {
            other: other._timer.when()
            for other in self.connections
            if isinstance(other, _Connection) and other._is_idle and other._timer
        }
        if deadlines:
            longest = min(deadlines, key=deadlines.__getitem__)
            self.connections.discard(longest)
            longest.transport.abort()


def make_server(app: FastAPI, max_connections: int) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http=_Connection,
        ws="none",
        log_level="warning",
        limit_concurrency=max_connections + 1,  # it refuses the connection that reaches its limit
        timeout_graceful_shutdown=_STOP_SECONDS,
    )
    return uvicorn.Server(config)


def run(
    app: FastAPI, host: str, port: int, max_connections: int, say: Callable[[str], None]
) -> None:
    """On SIGTERM or Ctrl-C, stop listening and answer every request that was accepted."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.getaddrinfo(host, port)[0][0], backlog=2048
        )
    except OSError as error:
        raise QgError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    switch_quickly()
    collect_rarely()
    with listener:
        say(f"listening on http://{host}:{listener.getsockname()[1]}")
        make_server(app, max_connections).run([listener])
