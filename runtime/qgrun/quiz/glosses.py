"""A noun phrase that defines a term, and the forms that it can take as a wrong choice."""

from dataclasses import dataclass

from qgrun.quiz.agreement import RELATIVES, renumbered_noun, renumbered_rest
from qgrun.quiz.choices.sorts import is_of_sort
from qgrun.quiz.extents import (
    head_of,
    is_slight,
    parts_of,
)
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.references import resolved
from qgrun.quiz.sentences import Sentence
from qgrun.quiz.words import pointed_at, with_article


@dataclass(frozen=True, slots=True)
class Gloss:
    term: Phrase
    span: range

    @property
    def sentence(self) -> Sentence:
        return self.term.sentence

    @property
    def text(self) -> str:
        return self._written(self.span)

    @property
    def question(self) -> str:
        return f"What is the term for {self.text}?"

    @property
    def is_quoted(self) -> bool:
        return self.text.lower() == self.sentence.text_of(self.span).lower()

    @property
    def noun(self) -> str:
        return self.sentence.tokens.words[self._head]

    @property
    def is_plural(self) -> bool:
        return self.sentence.labels.tag[self._head] == "NNS" or self.noun == "people"

    def forms(self, in_plural: bool) -> list[str]:
        """Cut short and lastly whole, if they can be put in that number."""
        parts = [x for x in parts_of(self.sentence, self.span) if not is_slight(self.sentence, x)]
        write = self._written if in_plural == self.is_plural else self._renumbered
        return list(filter(None, map(write, parts)))

    @property
    def _head(self) -> int:
        return head_of(self.sentence, self.span)

    def _written(self, span: range) -> str:
        """With the article that it lacks, after "this" or in "a map, or mental picture"."""
        text, tags = resolved(self.sentence, span, self._head), self.sentence.labels.tag
        before = self.sentence.tokens.words[span.start - 1]
        if before == "our":
            return f"the {text}"
        if before in ("this", "its", "their") and not self.is_plural:
            return pointed_at(text)
        is_counted = self.term.article in ("a", "an") or is_of_sort(self.noun, "person")
        is_bare = tags[span.start] == "JJ" and not self.is_plural
        if is_bare and not is_counted and self.term.article == "the":
            return f"the {text}"
        return with_article(text) if is_counted and is_bare else text

    def _renumbered(self, span: range) -> str | None:
        sentence, head, to_plural = self.sentence, self._head, not self.is_plural
        words, rest = sentence.tokens.words, range(head + 1, span.stop)
        noun = self._written(range(span.start, head + 1))
        if not rest:
            return renumbered_noun(noun, to_plural)
        has_verb = sentence.labels.tag[rest.start + 1 :][:1] in (["VBZ"], ["VBP"], ["VBD"], ["MD"])
        if (words[rest.start] == "where" or has_verb) and noun.startswith("the "):  # one of many
            noun = noun[4:] if self.is_plural else with_article(noun[4:])
        verb, tags = None, sentence.labels.tag
        for i in rest[:-1]:
            if words[i] in RELATIVES and tags[i + 1][0] in "VMR":
                if i > rest.start and tags[i + 1] not in ("VBD", "MD"):
                    return None  # the verb may be another noun's
                verb = i + 1 + (tags[i + 1] == "RB")
                break
        parts = renumbered_noun(noun, to_plural), renumbered_rest(sentence, rest, verb, to_plural)
        is_plain = self._written(span).endswith(sentence.text_of(rest))
        return " ".join(filter(None, parts)) if all(parts) and is_plain else None
