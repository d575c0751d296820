"""Whether a question-answering model gets the answer back from a question."""

import random
import re
import string
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import torch

from qgrun.errors import QgError, missing_extra
from qgtrain.data import Row

QA_MODEL = "distilbert/distilbert-base-cased-distilled-squad"
_MAX_ANSWER = 30


def squad_words(text: str) -> list[str]:
    """SQuAD's normal form: no case, punctuation or articles."""
    text = text.lower().translate(str.maketrans("", "", string.punctuation))
    return re.sub(r"\b(a|an|the)\b", " ", text).split()


def answer_scores(found: Sequence[str], wanted: Sequence[str]) -> dict[str, float]:
    """SQuAD's exact match and word F1."""
    pairs = [(squad_words(a), squad_words(b)) for a, b in zip(found, wanted, strict=True)]
    f1 = [2 * (Counter(a) & Counter(b)).total() / max(len(a) + len(b), 1) for a, b in pairs]
    exact = [a == b for a, b in pairs]
    return {"exact": round(100 * fmean(exact), 1), "F1": round(100 * fmean(f1), 1)}


def answerability(rows: Sequence[Row], questions: Sequence[str], count: int) -> dict[str, Any]:
    """Scores on `count` rows drawn at random, for `questions` and for the references."""
    kept = random.Random(0).sample(range(len(rows)), min(count, len(rows)))
    reader, sample = Reader(), [rows[i] for i in kept]
    return {
        "rows": len(kept),
        "questions": reader.scores(sample, [questions[i] for i in kept]),
        "references": reader.scores(sample, [row["question"] for row in sample]),
    }


class Reader:
    def __init__(self, name: str = QA_MODEL) -> None:
        try:
            import transformers
        except ImportError as error:
            raise missing_extra(error, "qa") from error
        try:
            self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
            self._model = transformers.AutoModelForQuestionAnswering.from_pretrained(name).eval()
        except OSError as error:
            raise QgError(f"cannot load the QA model {name}: {error}") from error

    def scores(self, rows: Sequence[Row], questions: Sequence[str]) -> dict[str, float]:
        found = [self.answer(q, row["context"]) for q, row in zip(questions, rows, strict=True)]
        return answer_scores(found, [row["answer"] for row in rows])

    @torch.inference_mode()
    def answer(self, question: str, context: str) -> str:
        """The best span within the part of `context` that fits the model (512 pieces)."""
        encoded = self._tokenizer(
            question, context, truncation="only_second", max_length=512,
            return_offsets_mapping=True, return_tensors="pt",
        )  # fmt: skip
        offsets = encoded.pop("offset_mapping")[0]
        output = self._model(
            input_ids=encoded["input_ids"], attention_mask=encoded["attention_mask"]
        )
        inside = torch.tensor([part == 1 for part in encoded.sequence_ids()])
        allowed = (inside[:, None] & inside).triu().tril(_MAX_ANSWER)
        spans = (output.start_logits.T + output.end_logits).masked_fill(~allowed, -torch.inf)
        start, end = divmod(int(spans.argmax()), len(inside))
        return context[offsets[start, 0] : offsets[end, 1]]
