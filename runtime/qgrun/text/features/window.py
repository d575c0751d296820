"""The part of a passage that a model reads: the answer's sentence and a little around it."""

from msgspec import Struct

from qgrun.errors import RecordError
from qgrun.text.analysis.annotator import Annotation
from qgrun.text.analysis.passage import Passage
from qgrun.text.analysis.tokens import Tokens, tokenize

MAX_ANSWER = 96


class Window(Struct, frozen=True):
    """`answer` and `sentence` index `tokens`, whose offsets point into `text`."""

    text: str
    tokens: Tokens
    annotation: Annotation
    answer: range
    sentence: range
    clipped: bool  # whether the sentence was too long to take whole

    def words_of(self, text: str) -> list[str]:
        """A caller's `text`, cut into words as the window is."""
        return tokenize(text, self.tokens.version).words

    def text_of(self, span: range) -> str:
        return self.text[self.tokens.starts[span[0]] : self.tokens.ends[span[-1]]]


def answer_tokens(passage: Passage, start: int, end: int) -> range:
    answer = passage.tokens_at(start, end)
    if not answer:
        raise RecordError("invalid_record", "the answer has no visible characters")
    if len(answer) > MAX_ANSWER:
        raise RecordError(
            "answer_too_long",
            f"the answer has {len(answer)} tokens and the limit is {MAX_ANSWER}; mark a part of it",
        )
    return answer


def reach(passage: Passage, answer: range, before: int, after: int) -> range:
    """The tokens that must be annotated before `cut_window` can be called."""
    around = passage.whole_segments(answer)
    block = passage.whole_blocks(answer)
    return range(max(around.start - before, block.start), min(around.stop + after, block.stop))


def cut_window(passage: Passage, answer: range, before: int, after: int, limit: int) -> Window:
    """Take the answer's sentences, then `before` and `after` more tokens, up to `limit` in all.

    The window never reaches into another heading, list item or paragraph.
    """
    around = passage.whole_segments(answer)
    starts = passage.sentence_starts(around)
    first = max([around.start, *(i for i in starts if i <= answer.start)])
    stop = min([around.stop, *(i for i in starts if i >= answer.stop)])
    clipped = stop - first > limit or not passage.forced_cuts.isdisjoint((first, stop))
    if stop - first > limit:
        centred = answer.start - (limit - len(answer)) // 2
        first = min(max(first, centred), stop - limit)
        stop = first + limit

    spare = limit - (stop - first)
    block = passage.whole_blocks(answer)
    low = max(first - min(before, spare), block.start)
    high = min(stop + min(after, spare - (first - low)), block.stop)
    return Window(
        passage.text,
        passage.tokens[low:high],
        passage.annotation(range(low, high)),
        answer=range(answer.start - low, answer.stop - low),
        sentence=range(first - low, stop - low),
        clipped=clipped,
    )
