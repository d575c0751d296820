"""Merges requests that wait at the same time into one call. Nobody waits for company."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

from qgrun.decoding.pipeline import Numbered
from qgrun.options import Options
from qgrun.results import Result

Rows = list[list[Result]]
_Request = tuple[Sequence[Numbered], Options, Future[Rows]]


class DynamicBatcher:
    def __init__(
        self, process: Callable[[Sequence[Numbered], Options], Rows], workers: int, size: int
    ) -> None:
        self._process = process
        self._size = size
        self._waiting: deque[_Request] = deque()
        self._lock = threading.Lock()
        self._pool = ThreadPoolExecutor(workers, "qgrun-merge")

    def submit(self, chunk: Sequence[Numbered], options: Options) -> Future[Rows]:
        future: Future[Rows] = Future()
        with self._lock:
            self._pool.submit(self._serve)  # a turn for each request; most find nothing left
            self._waiting.append((chunk, options, future))
        return future

    def close(self) -> None:
        """Finish what was submitted."""
        self._pool.shutdown()
        del self._process  # a cycle through our owner would keep the model until a collection

    def _serve(self) -> None:
        requests = self._take()
        if not requests:
            return
        try:
            rows = iter(self._process([x for chunk, *_ in requests for x in chunk], requests[0][1]))
        except BaseException as error:
            for *_, future in requests:
                future.set_exception(error)
        else:
            for chunk, _, future in requests:
                future.set_result(list(islice(rows, len(chunk))))

    def _take(self) -> list[_Request]:
        """The oldest request, and later ones with the same options; cancelled ones are dropped."""
        taken: list[_Request] = []
        count = 0
        with self._lock:
            for _ in range(len(self._waiting)):
                request = chunk, options, future = self._waiting.popleft()
                if taken and (count >= self._size or options != taken[0][1]):
                    self._waiting.append(request)
                elif future.set_running_or_notify_cancel():
                    taken.append(request)
                    count += len(chunk)
        return taken
