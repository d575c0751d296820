"""A noun phrase that defines a term, and the forms that it can take as a wrong choice."""

from dataclasses import dataclass

from qgrun.quiz.defining import head_of
from qgrun.quiz.references import resolved
from qgrun.quiz.sentences import Sentence
from qgrun.quiz.words import plural, stems_of
from qgrun.text.wording.inflection import base_form

VAGUE_STEMS = 3  # so few words may be true of other things too

_CLAUSE_OPENERS = ("that", "who", "when", "so")


@dataclass(frozen=True, slots=True)
class Gloss:
    sentence: Sentence
    span: range

    @property
    def text(self) -> str:
        return resolved(self.sentence, self.span, self._head)

    @property
    def is_quoted(self) -> bool:
        return self.text == self.sentence.text_of(self.span)

    @property
    def noun(self) -> str:
        return self.sentence.tokens.words[self._head]

    @property
    def is_plural(self) -> bool:
        return self.sentence.labels.tag[self._head] == "NNS"

    @property
    def forms(self) -> list[str]:
        """Cut short wherever enough is left, and lastly whole."""
        if not self.is_quoted:
            return [self.text]
        return [self.sentence.uncapitalised(part) for part in self._parts()]

    def renumbered(self, in_plural: bool) -> list[str]:
        """Those of its forms that can be put in the other number."""
        parts = self._parts() if in_plural and self.is_quoted else []
        return [text for part in parts if (text := _in_plural(self.sentence, part, self._head))]

    @property
    def _head(self) -> int:
        return head_of(self.sentence, self.span)

    def _parts(self) -> list[range]:
        sentence, span = self.sentence, self.span
        words, tags = sentence.tokens.words, sentence.labels.tag
        cuts = (
            i
            for i in range(self._head + 1, span.stop - 1)
            if (words[i] in _CLAUSE_OPENERS or (words[i] == "and" and tags[i + 1][0] == "V"))
            and tags[i - 1].startswith("NN")
            and len(stems_of(sentence.text_of(range(span.start, i)))) > VAGUE_STEMS
        )
        return [range(span.start, stop) for stop in (*cuts, span.stop)]


def _in_plural(sentence: Sentence, span: range, head: int) -> str | None:
    """ "A bank that holds floods" as "banks that hold floods". None if more would have to agree."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    rest = range(head + 1, span.stop)
    if words[span.start] not in ("a", "an") or any(words[i] in ("it", "its") for i in rest):
        return None
    opening = plural(sentence.text_of(range(span.start + 1, head + 1)))
    verbs = [i for i in rest if tags[i] == "VBZ" or words[i] == "was"]
    if not any(words[i - 1] in ("that", "which", "who") for i in verbs):
        return f"{opening} {sentence.text_of(rest)}" if rest else opening
    if verbs != [head + 2] or len(rest) < 3 or words[head + 2] in ("is", "was"):
        return None
    verb = base_form(words[head + 2], {})
    return f"{opening} {words[head + 1]} {verb} {sentence.text_of(rest[2:])}"
