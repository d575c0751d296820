"""How long a small request waits beside the costliest requests that `qgrun serve` admits.

Each kind of request is sent many times at once to a fresh server, whose memory is capped, while
one client sends single records. Linux only.
"""

import asyncio
import re
import resource
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks import common
from benchmarks.common import Row
from benchmarks.server import Clients, request, serving
from qgkernels.search.beams import MAX_BEAM
from qgrun.options import MAX_LENGTH
from qgrun.records import MAX_CONTEXT

_PROBE_SECONDS = 0.02  # between small requests


def costly_requests(rows: list[Row]) -> dict[str, list[bytes]]:
    """More of each kind than the default limits admit at once, or else eight."""
    prose = " ".join(dict.fromkeys(row["context"] for row in rows)).encode("ascii", "ignore")
    longest = (prose.decode() * (MAX_CONTEXT // len(prose) + 1))[: MAX_CONTEXT - 9]
    dense = "a." * (len(longest) // 2)
    widest = {"beam": MAX_BEAM, "min_length": MAX_LENGTH, "max_length": MAX_LENGTH}
    unfinished = request([{"context": "a" * 8_000_000}])[:-1]
    return {
        "long answer": [request([{"context": "a" * 200_000, "answer": "a" * 10_000}])] * 8,
        "longest passage": [request([{"context": f"{n} {longest}"}]) for n in range(6)],
        "most tokens": [
            request([{"context": f"{n} {dense}", "answer": "B"}] * 4) for n in range(9)
        ],
        "widest search": [request(rows[:1150], **widest)] * 2,
        "longest reply": [request([{"context": longest[:49_000]}], max_answers=650)] * 3,
        "most values": [request([rows[0] | {"note": [[]] * 260_000}])] * 8,
        "unfinished bodies": [unfinished] * 50,
    }


async def outcome(port: int, data: bytes, statuses: Counter[str]) -> None:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    status = "in hand at the end"
    try:
        with suppress(ConnectionError):
            for start in range(0, len(data), 1 << 18):  # so that this loop stays free to probe
                writer.write(data[start : start + (1 << 18)])
                await writer.drain()
            status = (await reader.readline())[9:12].decode() or "closed"
            while await reader.read(1 << 18):
                pass
    finally:
        statuses[status] += 1
        writer.transport.abort()


async def beside(port: int, costly: list[bytes], small: Iterator[Row], seconds: float) -> Row:
    statuses: Counter[str] = Counter()
    probe = Clients(port, 1)
    await Clients(port, 1).send([next(small)])  # the first request loads what is loaded lazily
    senders = [asyncio.create_task(outcome(port, data, statuses)) for data in costly]
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        await probe.send([next(small)])
        await asyncio.sleep(_PROBE_SECONDS)
    for sender in senders:
        sender.cancel()
    await asyncio.gather(*senders, return_exceptions=True)
    waits = np.percentile(probe.times, [50, 100]).tolist()
    return {"costly": statuses, "small": probe.outcomes, "median and longest wait, s": waits}


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--seconds", type=float, default=4, help="for each kind")
    parser.add_argument("--memory", type=int, default=2000, help="the server's cap, in MB")
    parser.add_argument("--only", nargs="+", help="some kinds, by name")
    given = parser.parse_args()
    rows = common.shuffled_rows(given.data)
    report = {}
    for name, costly in costly_requests(rows).items():
        if given.only and name not in given.only:
            continue
        with serving(given) as (server, port):
            resource.prlimit(server.pid, resource.RLIMIT_DATA, (given.memory * 10**6,) * 2)
            report[name] = asyncio.run(beside(port, costly, reversed(rows), given.seconds))
            peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
            report[name]["peak MB"] = int(peak[0]) * 1024 / 1e6
    common.show(report)


if __name__ == "__main__":
    main()
