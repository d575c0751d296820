"""A pretrained sequence-to-sequence model from Hugging Face, as a judge or a teacher.

transformers, and PyTorch with it, are imported only when one is loaded.
"""

import threading
from collections.abc import Sequence
from typing import Any

from qgrun.errors import QgError, missing_extra, quoted

PROMPT = '{context} Write a question about the text above whose answer is "{answer}".'
MAX_PROMPT = 512  # in the model's tokens; the rest is cut

_MAX_QUESTION = 48
_IGNORED = -100  # the label that transformers reads as padding


def fill_prompt(template: str, before: str, answer: str, after: str) -> str:
    """`before` and `after` are the text on either side of the answer."""
    parts = dict(before=before, answer=answer, after=after, context=before + answer + after)
    try:
        prompt = template.format(**parts)
    except (LookupError, ValueError, AttributeError, TypeError) as error:
        raise QgError(
            f"the prompt {quoted(template)} may use only {{context}}, {{answer}}, {{before}} and "
            "{after}; write any other brace twice"
        ) from error
    return " ".join(prompt.split())


class Seq2Seq:
    """`name` is a model on the Hugging Face Hub, or a folder. Threads take turns with it."""

    def __init__(self, name: str, device: str = "cpu") -> None:
        try:
            import transformers

            if not transformers.is_torch_available():
                raise ModuleNotFoundError(name="torch")
        except ImportError as error:
            raise missing_extra(error, "judge") from error
        try:
            model = transformers.AutoModelForSeq2SeqLM.from_pretrained(
                name, trust_remote_code=False
            )
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(
                name, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise QgError(f"cannot load {name} as a sequence-to-sequence model: {cause}") from error
        self._model = model.to(device).eval().requires_grad_(False)
        self._lock = threading.Lock()  # a tokenizer's padding and truncation are shared state

    def likelihoods(self, prompt: str, questions: Sequence[str]) -> list[float]:
        """Each question's mean log-probability per token. The prompt is encoded once."""
        with self._lock:
            source, target = self._encode(text=[prompt]), self._encode(text_target=questions)
            states = self._model.get_encoder()(**source).last_hidden_state
            is_padding = target["attention_mask"] == 0
            logits = self._model(
                encoder_outputs=(states.expand(len(questions), -1, -1),),
                attention_mask=source["attention_mask"].expand(len(questions), -1),
                labels=target["input_ids"].masked_fill(is_padding, _IGNORED),
            ).logits
        log_probs = logits.float().log_softmax(-1).gather(-1, target["input_ids"][..., None])
        totals = log_probs[..., 0].masked_fill(is_padding, 0).sum(-1)
        return list((totals / target["attention_mask"].sum(-1)).tolist())

    def generate(self, prompts: Sequence[str], beam: int) -> list[list[str]]:
        """Each prompt's `beam` hypotheses, best first."""
        with self._lock:
            ids = self._model.generate(
                **self._encode(text=prompts),
                do_sample=False,
                num_beams=beam,
                num_return_sequences=beam,
                min_length=0,  # a summariser's own limits do not suit questions
                max_length=_MAX_QUESTION,
            )
            texts = self._tokenizer.batch_decode(ids, skip_special_tokens=True)
        return [texts[start : start + beam] for start in range(0, len(texts), beam)]

    def _encode(self, **side: Sequence[str]) -> dict[str, Any]:
        """`side` is `text` or `text_target`. Tokenizers refuse half of a surrogate pair."""
        ((name, texts),) = side.items()
        encoded = self._tokenizer(
            **{name: [text.encode(errors="replace").decode() for text in texts]},
            padding=True,
            truncation=True,
            max_length=MAX_PROMPT,
            return_tensors="pt",
        )
        return {key: encoded[key].to(self._model.device) for key in ("input_ids", "attention_mask")}
