"""A process that runs the text stages, so that they use more cores than one GIL allows.

It is a fresh interpreter that imports only this package: never a fork, which CUDA forbids, and
never the program's `__main__`. It loads no network, and asks its parent to run the annotator.
Prepared records stay in it until they are finished, and a record's other fields stay in the
parent. The two exchange MessagePack over the worker's standard input and output.
"""

import os
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO, Any, Protocol
from weakref import WeakValueDictionary

import msgspec
import numpy as np

from qgrun.backends.base import Backend
from qgrun.bundle.manifest import Bundle, Role
from qgrun.decoding.finish import failed
from qgrun.decoding.pieces import Numbered, Rows
from qgrun.decoding.scheduler import collect_rarely
from qgrun.decoding.search import SearchResult
from qgrun.decoding.stages import Arrays, Begun, TextStages
from qgrun.errors import RecordError
from qgrun.options import Options
from qgrun.records import HINTS, INPUT_FIELDS, Record, parse_record, record_id
from qgrun.results import Result
from qgrun.text.features.featurizer import Features

_PROGRAM = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import main; main(sys.argv[1])"
_LENGTH_BYTES = 8
_WATCH_SECONDS = 0.5


class _Load(msgspec.Struct):
    folder: bytes
    files: dict[str, str]  # their hashes, in case the bundle was replaced after the parent read it
    annotator_tokens: int


class _Begin(msgspec.Struct, tag=True):
    key: int
    wanted: list[int]  # the keys that may still be finished
    options: Options
    records: dict[int, Record]  # by number


class _Finish(msgspec.Struct, tag=True):
    key: int
    found: list[SearchResult]


class _Evaluate(msgspec.Struct, tag=True):
    role: Role
    inputs: dict[str, np.ndarray[Any, Any]]


class _Done(msgspec.Struct, tag=True):
    examples: list[Features] = []
    rows: list[list[Result]] = []


class _Channel:
    """Unbuffered, so that a forked child holds no half-written message to flush."""

    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self._reader, self._writer = reader, writer

    def send(self, message: object) -> None:
        body = msgspec.msgpack.encode(message, enc_hook=_encoded)
        data = memoryview(len(body).to_bytes(_LENGTH_BYTES) + body)
        while data:
            data = data[self._writer.write(data) :]

    def receive(self, kind: Any) -> Any:
        body = self._read(int.from_bytes(self._read(_LENGTH_BYTES)))
        return msgspec.msgpack.decode(body, type=kind, dec_hook=_decoded)

    def _read(self, size: int) -> bytes:
        parts = []
        while size:
            parts.append(self._reader.read(size))
            if not parts[-1]:
                raise EOFError("it ended")
            size -= len(parts[-1])
        return b"".join(parts)


def _encoded(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, range):
        return value.start, value.stop, value.step
    if isinstance(value, np.number):
        return value.item()
    raise TypeError(f"{type(value).__name__} cannot be sent to a worker")


def _decoded(kind: type, value: Any) -> object:
    if kind is range:
        return range(*value)
    dtype, shape, data = value
    return np.ndarray(shape, dtype, data)


class Local(Protocol):
    """The pipeline that a worker works for."""

    bundle: Bundle
    backend: Backend

    def begin(self, chunk: Sequence[Numbered], options: Options) -> Begun: ...

    def decode(self, examples: Sequence[Features], options: Options) -> list[SearchResult]: ...


class _Stopped(Exception):
    """The worker is gone, and the parent must do its work."""


class Worker:
    """The parent's end, for one thread at a time. What the worker cannot do is done here."""

    def __init__(self, local: Local) -> None:
        self._local = local
        self._process: subprocess.Popen[bytes] | None = None
        self._channel: _Channel | None = None
        self._is_stopped = not _has_interpreter()
        self._keys = count()
        self._unfinished: WeakValueDictionary[int, Any] = WeakValueDictionary()

    def begin(self, chunk: Sequence[Numbered], options: Options) -> Begun:
        parsed = [_parsed(raw) for _, raw in chunk]
        sent = {
            number: _without_passed_fields(record)
            for (number, _), record in zip(chunk, parsed, strict=True)
            if isinstance(record, Record)
        }
        key = next(self._keys)
        try:
            done = self._ask(_Begin(key, list(self._unfinished), options, sent))
        except (_Stopped, TypeError, UnicodeError, OverflowError):  # such as a lone surrogate
            return self._local.begin(chunk, options)
        finish = self._unfinished[key] = partial(self._finish, key, chunk, parsed, options)
        return Begun(done.examples, finish)

    def close(self) -> None:
        self._is_stopped = True
        if self._process:
            with self._process:
                self._process.kill()

    def _finish(
        self,
        key: int,
        chunk: Sequence[Numbered],
        parsed: list[Record | RecordError],
        options: Options,
        found: Sequence[SearchResult],
    ) -> Rows:
        try:
            worded = iter(self._ask(_Finish(key, list(found))).rows)
        except _Stopped:
            again = self._local.begin(chunk, options)
            return again.finish(self._local.decode(again.examples, options))
        rows = []
        for (number, raw), record in zip(chunk, parsed, strict=True):
            identifier = record_id(raw, number)
            if isinstance(record, Record):
                rows.append([_with_passed_fields(x, identifier, record) for x in next(worded)])
            else:
                rows.append(failed(identifier, record))
        return rows

    def _ask(self, request: _Begin | _Finish) -> _Done:
        if self._is_stopped:
            raise _Stopped
        try:
            channel = self._channel = self._channel or self._start()
            channel.send(request)
            while True:
                message: _Evaluate | _Done = channel.receive(_Evaluate | _Done)
                if isinstance(message, _Done):
                    return message
                channel.send(self._evaluate(message))
        except (OSError, EOFError) as error:
            self.close()
            text = f"a worker process failed ({error}), so its text is handled in this one"
            warnings.warn(text, RuntimeWarning, stacklevel=1)
            raise _Stopped from error

    def _evaluate(self, request: _Evaluate) -> Arrays:
        try:
            return self._local.backend.evaluate(request.role, request.inputs)
        except BaseException:
            self.close()  # it would wait for ever for these outputs
            raise

    def _start(self) -> _Channel:
        process = self._process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, str(os.getpid()), *map(str, sys.path)],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # a fault of ours recurs here, where it raises
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the parent to handle
        )
        assert process.stdout and process.stdin
        channel, bundle = _Channel(process.stdout, process.stdin), self._local.bundle
        tokens = self._local.backend.annotator_tokens
        channel.send(_Load(bytes(bundle.folder.absolute()), bundle.manifest.files, tokens))
        return channel


def _has_interpreter() -> bool:
    """In a frozen or an embedding program, `sys.executable` would start that program again."""
    name = Path(sys.executable or "").name.lower()
    return name.startswith("python") and not getattr(sys, "frozen", False)


def _parsed(raw: object) -> Record | RecordError:
    try:
        return parse_record(raw)
    except RecordError as error:
        return error.with_traceback(None)


def _without_passed_fields(record: Record) -> Record:
    """Its other fields go along only if the text stages have a warning to give about them."""
    reference = record.reference if isinstance(record.reference, str) else None
    extra = record.extra if record.warnings() else {}
    return msgspec.structs.replace(record, reference=reference, extra=extra)


def _with_passed_fields(result: Result, identifier: Any, record: Record) -> Result:
    if result.error:
        return replace(result, id=identifier)
    passed = {"id": identifier, "reference": record.reference, "extra": record.extra}
    return replace(result, **passed, **record.shared_fields())


def _as_given(record: Record) -> dict[str, Any]:
    fields = {name: getattr(record, name, None) for name in INPUT_FIELDS}
    return record.extra | fields | {"question": record.reference, HINTS: record.hints}


def main(parent: str) -> None:
    """The worker's end. It ends with an `EOFError` when the parent closes its pipe."""
    threading.Thread(target=_exit_after, args=(int(parent),), daemon=True).start()
    channel = _Channel(os.fdopen(0, "rb", 0), os.fdopen(os.dup(1), "wb", 0))
    os.dup2(2, 1)  # so that nothing printed can be taken for a message
    collect_rarely()

    def evaluate(role: Role, inputs: Arrays) -> Arrays:
        channel.send(_Evaluate(role, dict(inputs)))
        outputs: Arrays = channel.receive(dict[str, np.ndarray])
        return outputs

    load: _Load = channel.receive(_Load)
    bundle = Bundle.open(Path(os.fsdecode(load.folder)))
    if bundle.manifest.files != load.files:
        return
    stages = TextStages(bundle, evaluate, load.annotator_tokens)
    begun: dict[int, Begun] = {}
    while True:
        request: _Begin | _Finish = channel.receive(_Begin | _Finish)
        if isinstance(request, _Finish):
            channel.send(_Done(rows=begun.pop(request.key).finish(request.found)))
        else:
            begun = {key: x for key, x in begun.items() if key in request.wanted}
            chunk = [(number, _as_given(record)) for number, record in request.records.items()]
            begun[request.key] = stages.begin(chunk, request.options)
            channel.send(_Done(examples=begun[request.key].examples))


def _exit_after(parent: int) -> None:
    """A fork of the parent keeps the pipe open. Windows has no fork, and may run us by a proxy."""
    while os.name == "nt" or os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    os._exit(0)
