"""How often `end` brings an entity into a question that did not name it by itself."""

import random

from benchmarks import common
from qgrun import Generator
from qgrun.bundle.manifest import Bundle
from qgrun.decoding.prepare import Prepared
from qgrun.generator import open_pipeline
from qgrun.text.analysis.tokens import ARTICLES, tokenize
from qgrun.text.features.paths import window_graph


def names(question: str, phrase: str) -> bool:
    """Whether the question has every word of the phrase but its articles."""
    words = {word for word in tokenize(phrase).words if word.isalnum() and word not in ARTICLES}
    return words <= set(tokenize(question).words)


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--show", type=int, default=0, help="print this many questions")
    given = parser.parse_args()
    rows, rng = common.shuffled_rows(given.data, given.rows), random.Random(0)
    pipeline = open_pipeline(Bundle.open(given.model), threads=given.threads)
    with Generator.load(given.model, threads=given.threads) as generator:
        steered = []
        items = pipeline.prepare(rows, pipeline.options())
        for row, item, plain in zip(rows, items, generator.generate(rows), strict=True):
            if isinstance(item, Prepared) and plain.question:
                window = item.jobs[0].window
                spans = [span for span in window_graph(window).entities if span != window.answer]
                ends = [window.text_of(s) for s in spans if window.annotation.pos[s[-1]] != "PRON"]
                ends = [x for x in ends if not names(f"{plain.question} {plain.answer}", x)]
                if ends:
                    steered.append(row | {"end": rng.choice(ends)})
        results = generator.generate(steered)
    pairs = [(row["end"], result) for row, result in zip(steered, results, strict=True)]
    missed = [result for end, result in pairs if not names(result.question or "", end)]
    for end, result in pairs[: given.show]:
        print(f"{result.question} [{end}] => {result.answer}")
    common.show(
        {
            "ends": len(pairs),
            "named, %": 100 * (1 - len(missed) / len(pairs)),
            "misses with no warning": sum(not (r.warnings or r.error) for r in missed),
        }
    )


if __name__ == "__main__":
    main()
