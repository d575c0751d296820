"""How much an answer's three questions differ, under beam search and under sampling."""

import random
import re
from itertools import combinations
from pathlib import Path
from statistics import fmean

from benchmarks import common
from qgrun import Generator, Result
from qgrun.files.readers import Source
from qgrun.options import Changes

QUESTIONS = 3
SETTINGS: dict[str, Changes] = {
    "beam": {},
    "temperature-1": {"temperature": 1, "top_p": 0.9},
    "temperature-1.2": {"temperature": 1.2, "top_p": 0.9},
}


def rows_of(result: Result) -> list[common.Row]:
    """A row for each of an answer's questions."""
    shared = {"id": result.id, "answer": result.answer}
    return [shared | {"question": x.question} for x in (result, *result.alternatives)]


def overlap(rows: list[common.Row]) -> float:
    """The mean Jaccard index of the pairs' words. A question that is missing counts as a repeat."""
    words = [set(re.findall(r"\w+", row["question"].lower())) for row in rows]
    while len(words) < QUESTIONS:
        words.append(words[0])
    return fmean(len(a & b) / len(a | b) for a, b in combinations(words, 2))


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--out", type=Path, help="a folder for the rows, for benchmarks.usable")
    given = parser.parse_args()
    records = [record for record in Source(given.data).records() if isinstance(record, dict)]
    records = random.Random(0).sample(records, min(given.rows, len(records)))

    figures = {}
    with Generator.load(given.model, backend=given.backend, threads=given.threads) as generator:
        for name, options in SETTINGS.items():
            results = generator.generate(records, **options | {"n_best": QUESTIONS})
            groups = [rows_of(result) for result in results if not result.error]
            figures[name] = {
                "answers": len(groups),
                "overlap": fmean(map(overlap, groups)),
                "with three questions, %": 100 * fmean(len(x) == QUESTIONS for x in groups),
            }
            if given.out:
                given.out.mkdir(parents=True, exist_ok=True)
                common.write_rows(given.out / f"{name}.jsonl", (x for g in groups for x in g))
    common.show(figures)


if __name__ == "__main__":
    main()
