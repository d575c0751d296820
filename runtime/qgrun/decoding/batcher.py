"""Merges small requests that wait at the same time into one call. Nobody waits for company."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

from qgrun.decoding.pieces import Numbered, Piece, Rows
from qgrun.options import Options

_Request = tuple[Piece, Options, Future[Rows]]


class DynamicBatcher:
    def __init__(
        self, process: Callable[[Sequence[Numbered], Options], Rows], workers: int, cost: float
    ) -> None:
        """A call takes no more requests once they reach `cost`."""
        self._process = process
        self._cost = cost
        self._waiting: deque[_Request] = deque()
        self._lock = threading.Lock()
        self._pool = ThreadPoolExecutor(workers, "qgrun-merge")

    def submit(self, piece: Piece, options: Options) -> Future[Rows]:
        future: Future[Rows] = Future()
        with self._lock:
            self._pool.submit(self._serve)  # a turn for each request; most find nothing left
            self._waiting.append((piece, options, future))
        return future

    def close(self) -> None:
        """Finish what was submitted."""
        self._pool.shutdown()
        del self._process  # a cycle through our owner would keep the model until a collection

    def _serve(self) -> None:
        requests = self._take()
        if not requests:
            return
        chunk = [numbered for piece, *_ in requests for numbered in piece.chunk]
        try:
            rows = iter(self._process(chunk, requests[0][1]))
        except BaseException as error:
            for *_, future in requests:
                future.set_exception(error)
        else:
            for piece, _, future in requests:
                future.set_result(list(islice(rows, len(piece.chunk))))

    def _take(self) -> list[_Request]:
        """The oldest request, and later ones with the same options; cancelled ones are dropped."""
        taken: list[_Request] = []
        cost = 0.0
        with self._lock:
            for _ in range(len(self._waiting)):
                request = piece, options, future = self._waiting.popleft()
                if taken and (cost >= self._cost or options != taken[0][1]):
                    self._waiting.append(request)
                elif future.set_running_or_notify_cancel():
                    taken.append(request)
                    cost += piece.cost
        return taken
