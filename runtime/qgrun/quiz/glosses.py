"""A noun phrase that defines a term, and the forms that it can take as a wrong choice."""

import re
from dataclasses import dataclass

from qgrun.quiz.agreement import RELATIVES, renumbered_noun, renumbered_rest
from qgrun.quiz.choices.sorts import is_of_sort
from qgrun.quiz.extents import is_slight, parts_of
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.references import resolved
from qgrun.quiz.sentences import Sentence
from qgrun.quiz.words import pointed_at, with_article


@dataclass(frozen=True, slots=True)
class Gloss:
    term: Phrase
    sentence: Sentence
    span: range
    head: int  # the noun that says what sort of thing is defined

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
        return self.sentence.tokens.words[self.head]

    @property
    def is_plural(self) -> bool:
        if self.sentence.tokens.words[self.span.start] == "how":
            return False
        return self.sentence.labels.tag[self.head] == "NNS" or self.noun == "people"

    def forms(self, in_plural: bool) -> list[str]:
        """Cut short and lastly whole, if they can be put in that number."""
        *shorter, whole = parts_of(self.sentence, self.span, self.head)
        parts = [*(x for x in shorter if not is_slight(self.sentence, x)), whole]
        write = self._written if in_plural == self.is_plural else self._renumbered
        return list(filter(None, map(write, parts)))

    def _written(self, span: range) -> str:
        """With the article that it lacks, after "this" or in "a map, or mental picture"."""
        text, tags = resolved(self.sentence, span, self.head), self.sentence.labels.tag
        before = self.sentence.tokens.words[span.start - 1] if span.start else ""
        text = _owned(re.sub(r"^(the )?resulting ", r"\1", text), self.term)
        text = re.sub(r"^([\w -]+), (?=(?:in|at|by|under) which )", r"\1 ", text)
        if before == "our":
            return f"the {text}"
        if before in ("this", "that", "its", "their") and not self.is_plural:
            return pointed_at(text)
        is_counted = self.term.article in ("a", "an") or is_of_sort(self.noun, "person")
        is_bare = tags[span.start] == "JJ" and not self.is_plural
        if is_bare and not is_counted and self.term.article == "the":
            return f"the {text}"
        return with_article(text) if is_counted and is_bare else text

    def _renumbered(self, span: range) -> str | None:
        sentence, head, to_plural = self.sentence, self.head, not self.is_plural
        words, rest = sentence.tokens.words, range(head + 1, span.stop)
        if words[span.start] == "how" or "POS" in sentence.labels.tag[span.start : head]:
            return None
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
        return " ".join(filter(None, parts)).replace(" ,", ",") if all(parts) and is_plain else None


def _owned(text: str, term: Phrase) -> str:
    """With the term's owner in place of a pronoun: "the depth of a river's bed", from "a river's
    draught, the depth of its bed"."""
    owner = re.search(
        r"\b(?:[Aa]n?|[Tt]he) ([a-z]+)['’]s $", term.sentence.context[: term.start][-40:]
    )
    if not owner or re.search(r"\b(?:that|which) (?!it\b|its\b)", text):
        return text
    name = with_article(owner[1])
    return re.sub(r"\bit(s?)\b", lambda x: name + "'s" * bool(x[1]), text, count=1)
