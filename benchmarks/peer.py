"""What a user would otherwise run: t5-small in CTranslate2, INT8, beam 4, 14 output tokens.

Speed only: the model is not tuned to ask questions. Needs `pip install ctranslate2 transformers`.
"""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.common import Row

_MODEL = "google-t5/t5-small"


class Peer:
    def __init__(self, folder: Path, threads: int, device: str) -> None:
        import ctranslate2
        import transformers

        ctranslate2.converters.TransformersConverter(_MODEL).convert(
            str(folder), quantization="int8"
        )
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(_MODEL)
        self._translator = ctranslate2.Translator(
            str(folder), device, compute_type="int8", inter_threads=threads, intra_threads=1
        )

    def run(self, rows: Sequence[Row]) -> list[str]:
        texts = [f"answer: {row['answer']} context: {row['context']}" for row in rows]
        encoded = self._tokenizer(texts, truncation=True, max_length=512)["input_ids"]
        results = self._translator.translate_batch(
            list(map(self._tokenizer.convert_ids_to_tokens, encoded)),
            beam_size=4,
            max_batch_size=16,
            min_decoding_length=14,
            max_decoding_length=14,
        )
        return [self._tokenizer.convert_tokens_to_string(x.hypotheses[0]) for x in results]
