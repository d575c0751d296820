"""A pretrained model's choice among each answer's questions. It works on finished rows."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from qgrun.decoding.pieces import Numbered, Rows
from qgrun.decoding.seq2seq import PROMPT, Seq2Seq, fill_prompt
from qgrun.options import Options
from qgrun.results import Alternative, Result

_BEFORE, _AFTER = 400, 200  # characters that the judge reads on either side of the answer


def for_judge(options: Options) -> Options:
    """Options that return a question for each place in the beam."""
    return options.changed(n_best=options.beam)


class Judge:
    """`name` is a sequence-to-sequence model on the Hugging Face Hub, or a folder."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._model = Seq2Seq(name)

    def rerank(self, chunk: Sequence[Numbered], rows: Rows, options: Options) -> Rows:
        """`rows` were decoded from `chunk` with `for_judge(options)`."""
        return [
            [x if x.error else self._reranked(x, _is_steered(record), options) for x in results]
            for (_, record), results in zip(chunk, rows, strict=True)
        ]

    def _reranked(self, result: Result, is_steered: bool, options: Options) -> Result:
        fields = {name: getattr(result, name) for name in Alternative.__dataclass_fields__}
        candidates = [Alternative(**fields), *result.alternatives]
        if len(candidates) > 1 and not is_steered:
            likelihoods = self._model.likelihoods(_prompt(result), [x.question for x in candidates])
            rated = dict(zip(candidates, likelihoods, strict=True))
            candidates.sort(key=lambda x: (_is_below_threshold(x, options), -rated[x]))
        best, *others = candidates[: options.n_best]
        return replace(result, **asdict(best), alternatives=tuple(others))


def _is_steered(record: object) -> bool:
    """The judge does not know where such a question must lead, so it keeps its order."""
    return isinstance(record, Mapping) and bool(record.get("end") or record.get("path"))


def _is_below_threshold(candidate: Alternative, options: Options) -> bool:
    if options.min_score is not None and candidate.score < options.min_score:
        return True
    return candidate.confidence is not None and candidate.confidence < options.min_confidence


def _prompt(result: Result) -> str:
    assert result.context and result.answer and result.answer_start is not None
    start, end = result.answer_start, result.answer_start + len(result.answer)
    before = result.context[max(start - _BEFORE, 0) : start]
    return fill_prompt(PROMPT, before, result.answer, result.context[end : end + _AFTER])
