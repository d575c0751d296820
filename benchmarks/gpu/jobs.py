"""Running each part of the report in a process of its own, within one time limit.

A fault on a GPU can end its process or spoil its context, and must not stop the other parts.
"""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from multiprocessing.connection import Connection

from qgrun.decoding.verify import described

Steps = Iterator[tuple[str, Callable[[], str]]]  # each finding's name, and how to get it

_LONGEST_SHARE = 3  # a part may take this many times an equal share of the time that is left


@dataclass
class Findings:
    values: dict[str, str] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    stopped: str | None = None  # why the part did not reach its end


class Runner:
    def __init__(self, seconds: float, start_method: str) -> None:
        self._deadline = time.monotonic() + seconds
        self._context = multiprocessing.get_context(start_method)

    def share(self, parts_left: int) -> float:
        """The seconds that the next part may take."""
        left = max(self._deadline - time.monotonic(), 0)
        return min(left, _LONGEST_SHARE * left / parts_left)

    def run(self, part: Callable[[], Steps], parts_left: int) -> Findings:
        seconds = self.share(parts_left)
        deadline = time.monotonic() + seconds
        receiver, sender = self._context.Pipe(duplex=False)
        process = self._context.Process(target=_work, args=(part, sender))  # type: ignore[attr-defined]
        process.start()
        sender.close()
        findings = Findings(stopped=f"stopped after {seconds:.0f} s, its share of --seconds")
        try:
            while receiver.poll(max(deadline - time.monotonic(), 0)):
                kind, name, text = receiver.recv()
                if kind == "end":
                    findings.stopped = text
                    break
                (findings.values if kind == "value" else findings.failures)[name] = text
        except EOFError:
            process.join()
            findings.stopped = f"its process died with status {process.exitcode}"
        finally:
            process.kill()
            process.join()
        return findings


def _work(part: Callable[[], Steps], sender: Connection) -> None:
    try:
        for name, step in part():
            try:
                sender.send(("value", name, step()))
            except Exception as error:
                sender.send(("failure", name, described(error)))
    except Exception as error:
        sender.send(("end", None, described(error)))
    else:
        sender.send(("end", None, None))
