"""Raw text to questions, beside what a user would otherwise run: t5-small in CTranslate2, INT8.

Speed only: that model is not tuned to ask questions, so it is held to 14 output tokens. It reads
the window that we read, cut for it before the clock starts, and both start with empty caches.
Needs `pip install ctranslate2 transformers`.
"""

import tempfile
from collections.abc import Sequence
from functools import partial
from typing import Any

import ctranslate2
import transformers

from benchmarks import common
from benchmarks.common import Row
from qgrun import Generator
from qgrun.bundle.manifest import Bundle
from qgrun.generator import open_pipeline

_MODEL = "google-t5/t5-small"
_OUTPUT_TOKENS = 14
_BATCH_SIZES = (8, 16, 32, 64)


class Peer:
    """Each thread takes a batch, and batches are sorted by length, as ours are."""

    def __init__(self, folder: str, threads: int, beam: int) -> None:
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(_MODEL)
        self._translator = ctranslate2.Translator(
            folder, compute_type="int8", inter_threads=threads, intra_threads=1
        )
        self._beam = beam

    def run(self, prompts: Sequence[str], batch_size: int) -> list[str]:
        encoded = self._tokenizer(list(prompts))["input_ids"]
        results = self._translator.translate_batch(
            list(map(self._tokenizer.convert_ids_to_tokens, encoded)),
            beam_size=self._beam,
            max_batch_size=batch_size,
            min_decoding_length=_OUTPUT_TOKENS,
            max_decoding_length=_OUTPUT_TOKENS,
        )
        return [self._tokenizer.convert_tokens_to_string(x.hypotheses[0]) for x in results]


def windowed_prompts(bundle: Bundle, rows: Sequence[Row]) -> list[str]:
    pipeline = open_pipeline(bundle, "cpu")
    items: list[Any] = pipeline.prepare(rows, pipeline.options())
    pipeline.close()
    prompts = []
    for row, item in zip(rows, items, strict=True):
        window = item.jobs[0].window
        text = window.text_of(range(len(window.tokens)))
        prompts.append(f"answer: {row['answer']} context: {text}")
    return prompts


def compare(
    bundle: Bundle, peer: Peer, rows: Sequence[Row], threads: int, tuning_rows: int
) -> dict[str, float]:
    prompts = windowed_prompts(bundle, rows)
    peer.run(prompts[:4], 2)
    trials = {
        size: partial(peer.run, prompts[: tuning_rows * threads], size) for size in _BATCH_SIZES
    }
    times = common.in_turns(trials, rounds=2)
    batch_size = min(times, key=times.__getitem__)
    with Generator.load(bundle.folder, backend="cpu", threads=threads) as generator:
        generator.generate([{"context": "The river Tay flows through Perth.", "answer": "Perth"}])
        ours = len(rows) / common.seconds(partial(generator.generate, rows))
    theirs = len(rows) / common.seconds(partial(peer.run, prompts, batch_size))
    return {
        "t5 batch size": batch_size,
        "t5, questions/s": theirs,
        "ours, questions/s": ours,
        "times t5": ours / theirs,
    }


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--rows", type=int, default=384)
    parser.add_argument("--tuning-rows", type=int, default=64, help="for each thread")
    given = parser.parse_args()
    bundle, rows = Bundle.open(given.model), common.shuffled_rows(given.data, given.rows)
    results: dict[str, object] = {"model": given.model, "processor": common.processor()}
    with tempfile.TemporaryDirectory() as folder:
        converter = ctranslate2.converters.TransformersConverter(_MODEL)
        converter.convert(folder, quantization="int8", force=True)
        for threads in sorted({1, given.threads}):
            peer = Peer(folder, threads, bundle.manifest.defaults.beam)
            results[f"threads: {threads}"] = compare(bundle, peer, rows, threads, given.tuning_rows)
    common.show(results)


if __name__ == "__main__":
    main()
