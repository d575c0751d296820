"""Overlaps the stages of many pieces: while one is searched, the next is prepared.

A piece is three kinds of task: prepare it, search each of its batches, and finish it. Preparing
and finishing hold a GIL, so they run in a lane, which is this process or a worker, one task at a
time. Threads start when there is a task and end when there is none, so an idle scheduler has no
thread to lose in a fork.
"""

import atexit
import gc
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from qgrun.backends.base import Backend
from qgrun.decoding.pieces import PIECE_COST, Numbered, Piece, Rows
from qgrun.decoding.search import SearchResult
from qgrun.decoding.stages import Begun
from qgrun.options import Options
from qgrun.text.features.featurizer import Features

LARGE_JOB = 2000  # the cost, with no pause in the work, at which worker processes start
_MAX_WORKERS = 8  # about as many as one process can keep supplied
_THREADS_PER_GIL = 3  # on a CPU, Python is about a third of the work
_STEP_SWITCH_SECONDS, _BATCH_SWITCH_SECONDS = 0.0002, 0.001
_YOUNG_OBJECTS = 200_000  # more than the caches and the pieces in flight hold

Stream = Generator[tuple[list[Numbered], Rows], None, None]
_Task = Callable[[], None]


def switch_quickly(between_steps: bool = True) -> None:
    """For programs, since it affects the whole process. A search needs the GIL `between_steps`, or
    on a CPU between batches, and by default waits 5 ms for it behind a text stage."""
    sys.setswitchinterval(_STEP_SWITCH_SECONDS if between_steps else _BATCH_SWITCH_SECONDS)


def collect_rarely() -> None:
    """For programs too. The text stages make many lists and no cycles, and by default the garbage
    collector spends a sixth of their time looking through those lists. Nor need it ever
    look through the modules, or through anything at exit."""
    gc.freeze()
    atexit.register(gc.freeze)
    gc.set_threshold(_YOUNG_OBJECTS)


def in_order(
    pieces: Iterator[Piece], submit: Callable[[Piece], Future[Rows]], ahead: int
) -> Stream:
    """Each piece with its results. The pieces are read on the caller's thread, and at most `ahead`
    are held. If one cannot be read or submitted, those before it come out first."""
    pending: deque[tuple[Piece, Future[Rows]]] = deque()
    failure: Exception | None = None
    pid = os.getpid()
    try:
        while True:
            if pid != os.getpid():  # the threads that had these pieces did not survive the fork
                pid, pending = os.getpid(), deque((x, submit(x)) for x, _ in pending)
            try:
                while not failure and len(pending) < ahead and (piece := next(pieces, None)):
                    pending.append((piece, submit(piece)))
                    if pending[0][1].done():
                        break
            except Exception as error:
                failure = error
            if not pending:
                break
            yield pending[0][0].chunk, pending[0][1].result()
            pending.popleft()
    finally:
        for _, future in pending:
            future.cancel()
    if failure:
        raise failure


class Lane(Protocol):
    def begin(self, chunk: Sequence[Numbered], options: Options) -> Begun: ...


class Stages(Lane, Protocol):
    """What the scheduler needs from a pipeline, which is also its first lane."""

    backend: Backend
    batch_size: int
    asked_batch_size: int | None
    threads: int

    def batches(self, examples: Sequence[Features], options: Options) -> list[list[int]]: ...

    def search(self, batch: list[Features], options: Options) -> list[SearchResult]: ...

    def search_options(self, options: Options) -> Options: ...

    def judged(self, chunk: Sequence[Numbered], rows: Rows, options: Options) -> Rows: ...

    def start_worker(self) -> Lane: ...


@dataclass(eq=False)
class _Work:
    """A piece on its way. Its future stays pending to the end, so it can always be cancelled."""

    piece: Piece
    asked: Options
    options: Options  # of its search
    future: Future[Rows] = field(default_factory=Future)
    lane: Lane | None = None
    begun: Begun | None = None
    found: dict[int, SearchResult] = field(default_factory=dict)


@dataclass(frozen=True)
class _Batch:
    work: _Work
    indices: list[int]
    examples: list[Features]
    weight: int  # its examples, or more if they keep long passages in memory


class Scheduler:
    def __init__(self, stages: Stages) -> None:
        self._stages = stages
        self._uses_cores = stages.backend.uses_cores
        batch_size = stages.backend.batch_size if self._uses_cores else stages.batch_size
        self._backlog = max(batch_size * stages.backend.workers, PIECE_COST)  # examples kept ready
        self._state = threading.Condition()  # guards everything below
        self._fresh: deque[_Work] = deque()
        self._batches: deque[_Batch] = deque()
        self._weight = 0  # of those batches
        self._searched: deque[_Work] = deque()
        self._workers: list[Lane] = []
        self._busy: list[Lane] = []
        self._preparing = self._searches = 0
        self._threads = 0
        self._cost = 0.0  # submitted since the last pause

    @property
    def ahead(self) -> int:
        """How many pieces a job must have submitted to keep every thread and the device busy."""
        ready = -(-self._backlog // PIECE_COST)
        searching = ready if self._uses_cores else 2 * ready  # a piece may hold few examples
        return searching + ready + 2 * max(self._workers_wanted(), 1)

    def submit(self, piece: Piece, options: Options) -> Future[Rows]:
        work = _Work(piece, options, self._stages.search_options(options))
        with self._state:
            self._cost = piece.cost + (self._cost if self._threads else 0)
            if self._cost >= LARGE_JOB and not self._workers:
                self._workers = [self._stages.start_worker() for _ in range(self._workers_wanted())]
            self._add_thread()
            self._fresh.append(work)
        return work.future

    def close(self) -> None:
        """Finish what was submitted."""
        with self._state:
            self._state.wait_for(lambda: not self._threads)
            self._workers = []
            del self._stages  # a cycle that would keep the model until a collection

    def _workers_wanted(self) -> int:
        threads = self._stages.threads
        wanted = -(-threads // _THREADS_PER_GIL) if self._uses_cores else threads
        return min(wanted, _MAX_WORKERS) if wanted > 1 else 0

    def _add_thread(self) -> None:
        limit = self._stages.threads
        if not self._uses_cores:  # these threads mostly wait, for a worker or for the device
            limit = max(len(self._workers), 1) + self._stages.backend.workers
        if self._threads < limit:
            threading.Thread(target=self._serve, name="qgrun-stage", daemon=False).start()
            self._threads += 1

    def _serve(self) -> None:
        while task := self._take():
            task()

    def _take(self) -> _Task | None:
        """The next task; if there is none, the calling thread must end."""
        with self._state:
            task = self._choose()
            if task is None:
                self._threads -= 1
                self._state.notify_all()
            elif self._fresh or self._batches or self._searched:
                with suppress(RuntimeError):  # no new thread at exit, or past the system's limit
                    self._add_thread()
            return task

    def _choose(self) -> _Task | None:
        """Text comes first while a lane is free, since lanes are what there is least of."""
        while self._fresh and self._fresh[0].future.done():  # it was cancelled
            self._fresh.popleft()
        while self._batches and self._batches[0].work.future.done():
            self._next_batch()
        for work in self._searched:
            if work.lane not in self._busy:
                return self._start_finishing(work)
        free = [lane for lane in self._workers or [self._stages] if lane not in self._busy]
        is_short = self._weight < self._backlog
        if self._fresh and free and is_short:
            return self._start_preparing(free[0])
        # A device starts on what there is, unless a size was asked for and more is on its way.
        is_filling = (
            not self._uses_cores
            and self._stages.asked_batch_size
            and is_short
            and (self._fresh or self._preparing)
        )
        if self._batches and self._searches < self._stages.backend.workers and not is_filling:
            return self._start_searching()
        if not self._uses_cores:
            return None
        # Rather than idle a core, share this process's lane: the annotator runs without the GIL.
        for work in self._searched:
            if work.lane is self._stages:
                return self._start_finishing(work)
        return self._start_preparing(self._stages) if self._fresh else None

    def _next_batch(self) -> _Batch:
        self._weight -= self._batches[0].weight
        return self._batches.popleft()

    def _start_preparing(self, lane: Lane) -> _Task:
        work = self._fresh.popleft()
        work.lane = lane
        self._preparing += 1
        self._busy.append(lane)
        return partial(self._prepare, work, lane)

    def _start_searching(self) -> _Task:
        """A device takes all that waits with the same options. On a CPU, batches are never merged,
        so that the last digit of a score does not depend on timing."""
        taken = [self._next_batch()]
        if not self._uses_cores:
            options, size = taken[0].work.options, len(taken[0].indices)
            most = self._stages.backend.batch_limit(self._stages.asked_batch_size, options.beam)
            while self._batches and self._batches[0].work.options == options:
                size += len(self._batches[0].indices)
                if size > most:
                    break
                taken.append(self._next_batch())
        self._searches += 1
        return partial(self._search, taken)

    def _start_finishing(self, work: _Work) -> _Task:
        assert work.lane and work.begun
        self._searched.remove(work)
        self._busy.append(work.lane)
        return partial(self._finish, work, work.lane, work.begun)

    def _prepare(self, work: _Work, lane: Lane) -> None:
        try:
            begun = work.begun = lane.begin(work.piece.chunk, work.options)
            each = max(int(work.piece.cost) // (2 * max(len(begun.examples), 1)), 1)
            batches = [
                _Batch(work, indices, [begun.examples[i] for i in indices], each * len(indices))
                for indices in self._stages.batches(begun.examples, work.options)
            ]
        except BaseException as error:
            _fail(work, error)
        else:
            with self._state:
                self._batches += batches
                self._weight += each * len(begun.examples)
                if not batches:
                    self._searched.append(work)
        with self._state:
            self._preparing -= 1
            self._busy.remove(lane)

    def _search(self, taken: list[_Batch]) -> None:
        try:
            examples = [example for batch in taken for example in batch.examples]
            found = iter(self._stages.search(examples, taken[0].work.options))
        except BaseException as error:
            for batch in taken:
                _fail(batch.work, error)
        else:
            with self._state:
                for batch in taken:
                    work = batch.work
                    work.found.update(zip(batch.indices, found, strict=False))
                    if work.begun and len(work.found) == len(work.begun.examples):
                        self._searched.append(work)
        with self._state:
            self._searches -= 1

    def _finish(self, work: _Work, lane: Lane, begun: Begun) -> None:
        try:
            rows = begun.finish([work.found[i] for i in range(len(work.found))])
            rows = self._stages.judged(work.piece.chunk, rows, work.asked)
        except BaseException as error:
            _fail(work, error)
        else:
            with suppress(InvalidStateError):  # it was cancelled
                work.future.set_result(rows)
        with self._state:
            self._busy.remove(lane)


def _fail(work: _Work, error: BaseException) -> None:
    with suppress(InvalidStateError):  # it was cancelled, or another of its batches failed
        work.future.set_exception(error)
