"""What the server takes on. Everything here is touched by the event loop alone."""

from dataclasses import dataclass
from typing import Self

from qgrun.decoding.pieces import SMALL_COST

_OWN_BYTES = 64 << 10  # that each request may hold outside the shared allowance


@dataclass(frozen=True, slots=True)
class Limits:
    """For one request. Those in hand share `records` and `cost` as well."""

    request_bytes: int = 8 << 20
    reply_bytes: int = 32 << 20
    records: int = 2048
    cost: int = 40_000  # in questions at beam 4

    @property
    def bytes_in_flight(self) -> int:
        return 4 * self.request_bytes + self.reply_bytes


class Refusal(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code


def too_large(message: str) -> Refusal:
    return Refusal(413, "too_large", message)


@dataclass(slots=True)
class Queue:
    records: int = 0
    cost: int = 0


class Load:
    """What is in hand. Small requests have a queue of their own, so costly ones cannot fill it."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.bytes = 0
        self.small, self.costly = Queue(), Queue()

    @property
    def records(self) -> int:
        return self.small.records + self.costly.records

    @property
    def cost(self) -> int:
        return self.small.cost + self.costly.cost


class Ticket:
    """One request's share of the load, from its first byte to the last of its reply."""

    def __init__(self, load: Load) -> None:
        self._load = load
        self._bytes = 0
        self._queue, self._share = load.small, Queue()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.leave_queue()
        self.hold(0)

    def hold(self, size: int) -> None:
        """From now on the request holds this many bytes."""
        load, shared = self._load, max(size - _OWN_BYTES, 0)
        if load.bytes + shared - self._bytes > load.limits.bytes_in_flight:
            raise _busy("too many bytes are in flight")
        load.bytes += shared - self._bytes
        self._bytes = shared

    def join_queue(self, records: int, cost: int) -> None:
        limits = self._load.limits
        queue = self._load.small if cost <= SMALL_COST else self._load.costly
        if queue.records + records > limits.records or queue.cost + cost > limits.cost:
            raise _busy("the queue is full")
        queue.records += records
        queue.cost += cost
        self._queue, self._share = queue, Queue(records, cost)

    def leave_queue(self) -> None:
        self._queue.records -= self._share.records
        self._queue.cost -= self._share.cost
        self._share = Queue()


def _busy(reason: str) -> Refusal:
    return Refusal(503, "busy", f"{reason}; try again shortly")
