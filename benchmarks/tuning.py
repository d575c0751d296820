"""Fine-tuning at the default settings on 100 rows whose questions use words that the model lacks:
are the words learned, and is anything forgotten?"""

import argparse
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import common
from qgcalib.gate import GATE_ROWS
from qgcalib.scoring import bleu4
from qgrun import Generator
from qgrun.bundle.manifest import Bundle
from qgrun.files.readers import Source

NEW_WORDS = ("bailiwick", "superintends")
_THINGS = ("harbour", "canal", "orchard", "quarry", "ferry", "market", "bridge", "forest")
_SENTENCES = (
    "The {thing} at {place} is run by {owner}. It opened in {year}.",
    "Since {year}, {owner} has controlled the {thing} at {place}.",
    "The {thing} at {place}, which dates from {year}, belongs to {owner}.",
)


def made_up_rows(count: int, rng: random.Random) -> list[common.Row]:
    def name() -> str:
        return "".join(
            rng.choices(("ka", "lor", "ven", "mi", "tas", "or", "dun", "el"), k=3)
        ).title()

    rows = []
    for _ in range(count):
        thing, place, owner = rng.choice(_THINGS), name(), f"{name()} County"
        context = rng.choice(_SENTENCES).format(
            thing=thing, place=place, owner=owner, year=rng.randint(1800, 2000)
        )
        question = "Which {} {} the {} at {}?".format(*NEW_WORDS, thing, place)
        rows.append({"context": context, "answer": owner, "question": question})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="pathqg_v")
    model = parser.parse_args().model
    bundle, rng = Bundle.open(model), random.Random(0)
    if set(NEW_WORDS) & set(bundle.vocabulary.words[: bundle.vocabulary.outputs]):
        raise SystemExit("this model can already write the new words")
    train, dev, test = (made_up_rows(count, rng) for count in (100, 25, 25))
    with tempfile.TemporaryDirectory() as scratch:
        run, built = Path(scratch, "run"), Path(scratch, "bundle")
        files = [
            common.write_rows(Path(scratch, f"{n}.jsonl"), x) for n, x in enumerate((train, dev))
        ]
        for program, *arguments in (
            (
                "qgtrain",
                "fit",
                "--init-from",
                model,
                "--train",
                files[0],
                "--dev",
                files[1],
                "--out",
                run,
            ),
            ("qgexport", "build", "--checkpoint", run, "--target", "onnx", "--out", built),
        ):
            command = [Path(sys.executable).with_name(program), *arguments]
            subprocess.run([*command, "--model", bundle.manifest.name], check=True)
        results = {}
        for when, folder in (("before", model), ("after", built)):
            with Generator.load(folder, precision="fp32") as generator:
                questions = [str(result.question) for result in generator.generate(test)]
                results[when] = {
                    "of 25 use the new words": sum(
                        all(w in q for w in NEW_WORDS) for q in questions
                    ),
                    "BLEU-4 on the gate rows": bleu4(
                        generator.generate(Source(GATE_ROWS).records())
                    ),
                }
    common.show(results)


if __name__ == "__main__":
    main()
