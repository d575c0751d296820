"""How much an answer's three questions differ, under beam search and under sampling."""

import re
from itertools import combinations
from pathlib import Path
from statistics import fmean

from benchmarks import common
from qgrun import Generator, Result
from qgrun.options import Changes

QUESTIONS = 3
SETTINGS: dict[str, Changes] = {
    "beam search": {},
    "temperature 0.8, top-p 0.9": {"temperature": 0.8, "top_p": 0.9},
    "temperature 1, top-p 0.9": {"temperature": 1, "top_p": 0.9},
}


def questions_of(result: Result) -> list[str]:
    return [str(result.question), *(other.question for other in result.alternatives)]


def overlap(questions: list[str]) -> float:
    """The mean Jaccard index of the pairs' words. A question that is missing counts as a repeat."""
    filled = questions + questions[:1] * (QUESTIONS - len(questions))
    words = [set(re.findall(r"\w+", question.lower())) for question in filled]
    return fmean(len(a & b) / len(a | b) for a, b in combinations(words, 2))


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--rows", type=int, default=300)
    parser.add_argument("--out", type=Path, help="write the questions here, to be read or judged")
    given = parser.parse_args()
    rows = common.shuffled_rows(given.data, given.rows)

    figures, written = {}, []
    with Generator.load(given.model, backend=given.backend, threads=given.threads) as generator:
        for name, options in SETTINGS.items():
            asked = generator.generate(rows, **options | {"n_best": QUESTIONS})
            results = [result for result in asked if not result.error]
            found = [questions_of(result) for result in results]
            figures[name] = {
                "overlap": fmean(map(overlap, found)),
                "with three questions, %": 100 * fmean(len(x) == QUESTIONS for x in found),
            }
            written += [result.to_dict() | {"settings": name} for result in results]
    common.show(figures)
    if given.out:
        common.write_rows(given.out, written)


if __name__ == "__main__":
    main()
