"""Resident memory over many varied requests, and over repeated load and close. Linux only."""

import random

from benchmarks import common
from qgrun import Generator


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--requests", type=int, default=20_000)
    parser.add_argument("--loads", type=int, default=40)
    given = parser.parse_args()
    rows, rng = common.shuffled_rows(given.data), random.Random(0)

    def load() -> Generator:
        return Generator.load(given.model, backend=given.backend, threads=given.threads)

    def fresh(row: common.Row) -> common.Row:
        return row | {"context": f"{row['context']} Note {rng.getrandbits(40):x}."}

    requests, loads = {}, {}
    with load() as generator:
        for number in range(1, given.requests + 1):
            records = map(fresh, rng.sample(rows, rng.randint(2, 40) if rng.random() < 0.01 else 1))
            generator.generate(records, beam=rng.randint(1, 5), max_length=rng.randint(8, 30))
            if number % (given.requests // 10) == 0:
                requests[number] = common.resident_megabytes()
    for number in range(1, given.loads + 1):
        with load() as generator:
            generator.generate(rng.sample(rows, 8))
        if number % (given.loads // 8) == 0:
            loads[number] = common.resident_megabytes()
    common.show({"MB after this many requests": requests, "MB after this many loads": loads})


if __name__ == "__main__":
    main()
