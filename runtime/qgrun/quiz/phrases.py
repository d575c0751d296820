"""Answers and would-be wrong choices, with the grammar that a set of choices must share."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from qgrun.quiz.choices.kinds import kinds_of
from qgrun.quiz.sentences import Sentence
from qgrun.quiz.words import singular, stems_of
from qgrun.text.analysis.candidates import MAX_PHRASE, UNITS, answer_spans
from qgrun.text.analysis.entities import root_of
from qgrun.text.analysis.tokens import ARTICLES, word_set
from qgrun.text.analysis.tree import Tree

# A description is a noun with what follows it: "a layer of rock that holds water".
Form = Literal[
    "name", "noun", "description", "number", "purpose", "cause", "means", "condition", "other"
]

_SUBJECT_TAGS = ("DT", "NN", "JJ", "PRP", "CD")
_CLAUSE_OPENERS: dict[str, tuple[Form, tuple[str, ...]]] = {
    "to": ("purpose", ("VB",)),
    "because": ("cause", _SUBJECT_TAGS),
    "when": ("condition", _SUBJECT_TAGS),
    "by": ("means", ("VBG",)),
}
_QUANTIFIERS = word_set(
    "many some most few little several other such much more each every all any no another both"
)
_LATIN_PLURALS = word_set(
    "algae alveoli atria bacteria bronchi cilia fungi larvae mitochondria nuclei stomata villi"
)
_ERAS = word_set("bc bce ce ad")
_DATING = word_set("in until since")
_YEAR = re.compile(r"\b(?:1\d{3}|20\d\d)s?$|\d (?:BCE?|CE|AD)$|^AD \d")
_BOUNDS = re.compile(
    r"(?:(?:more|less|fewer) than|at (?:least|most)|up to|over|under|above|below|as \w+ as) ", re.I
)


@dataclass(frozen=True, slots=True, eq=False)
class Phrase:
    """In "in the water table", the preposition and the article come before the `span`."""

    sentence: Sentence
    span: range
    root: int
    form: Form
    preposition: str = ""
    article: str = ""

    @property
    def text(self) -> str:
        return self.sentence.text_of(self.span)

    @property
    def start(self) -> int:
        return self.sentence.tokens.starts[self.span.start]

    @property
    def end(self) -> int:
        return self.sentence.tokens.ends[self.span[-1]]

    @property
    def uncapitalised(self) -> str:
        return self.text if self.form == "name" else self.sentence.uncapitalised(self.span)

    @property
    def head(self) -> str:
        return self.sentence.tokens.words[self.root]

    @property
    def stems(self) -> frozenset[str]:
        return stems_of(self.text)

    @property
    def entity(self) -> str:
        return self.sentence.labels.entity[self.root][2:]

    @property
    def is_plural(self) -> bool:
        is_tagged = self.sentence.labels.tag[self.root] in ("NNS", "NNPS")
        # The annotator takes rare plurals for singulars, and "rickets" for a plural.
        is_spelled = singular(self.head) != self.head
        if self.form == "noun" and self.head.endswith("s"):
            before = " ".join(self.sentence.tokens.words[: self.span.start])
            is_spelled |= bool(re.search(r"\b(?:are|were) (?:called|known as|termed)$", before))
            is_tagged = is_spelled or (is_tagged and bool(re.search("[^st]is$", self.head)))
        elif self.form == "noun":
            is_tagged &= self.head.endswith(("a", "ae", "i", "men", "ren", "people"))
        return (is_tagged or self.head in _LATIN_PLURALS) and self.article not in ("a", "an")

    @property
    def is_bare(self) -> bool:
        """Whether nothing such as "a" or "its" comes before it."""
        tags = self.sentence.labels.tag[: self.span.start]
        last = next((tag for tag in reversed(tags) if tag != "JJ"), "")
        return not self.article and last not in ("DT", "PRP$", "POS")

    @property
    def is_adjective(self) -> bool:
        """As in "a recessive gene" and "is recessive"."""
        words, tags = self.sentence.tokens.words, self.sentence.labels.tag
        qualifies = "".join(tags[self.span.stop :][:1]).startswith("NN")
        is_stated = words[self.span.start - 1] in ("is", "are", "was", "were", "be")
        is_stated &= "W" not in "".join(tags[self.span.stop :][:2])
        return tags[self.span[-1]] in ("JJ", "VBN") and (qualifies or is_stated)

    @property
    def is_process(self) -> bool:
        """By its ending, since the names of most processes are too rare to have a vector."""
        return self.head.endswith(("tion", "sion", "sis", "ing")) and not self.article

    @property
    def is_measure(self) -> bool:
        """A date, a quantity or a bare number, and not "the two upper chambers"."""
        is_bare = (
            self.sentence.labels.pos[self.span[-1]] == "NUM" or self.head in UNITS or self.is_year
        )
        return is_bare or self.entity in ("DATE", "TIME", "QUANTITY", "MONEY", "PERCENT")

    @property
    def is_year(self) -> bool:
        """Three digits make one in "in 865", and not in "in 865 towns"."""
        words, tags, span = self.sentence.tokens.words, self.sentence.labels.tag, self.span
        is_dated = words[span.start - 1] in _DATING and re.fullmatch(r"\d{3}", self.text)
        is_count = "".join(tags[span.stop : span.stop + 1]).startswith(("NNS", "JJ", "CD"))
        return self.form == "number" and bool(
            _YEAR.search(self.text) or (is_dated and not is_count)
        )

    @property
    def is_term(self) -> bool:
        """Whether the document sets it in bold, or defines it, at this place."""
        head = self.sentence.tokens.starts[self.root]
        return any(low <= head and high == self.end for low, high in self.sentence.terms)

    def is_in(self, text: str) -> bool:
        return self.stems <= stems_of(text)


def phrase_at(sentence: Sentence, span: range) -> Phrase:
    words, labels = sentence.tokens.words, sentence.labels
    if len(span) > 4 and words[span.start : span.start + 3] == ["in", "order", "to"]:
        span = span[2:]
    if span.stop < len(words) and words[span.stop] in _ERAS and words[span[-1]].isdigit():
        span = range(span.start, span.stop + 1)
    if form := _clause_form(sentence, span):
        return Phrase(sentence, span, span.start + 1, form)
    preposition = article = ""
    if bound := _BOUNDS.match(sentence.text_of(span)):
        # Beside "more than ten", "more than five" would be right too.
        rest = span[len(bound[0].split()) :]
        span = rest if rest and labels.pos[rest.start] in ("NUM", "SYM") else span
    if len(span) > 1 and labels.pos[span.start] == "ADP":
        preposition, span = words[span.start], span[1:]
    if len(span) > 1 and words[span.start] in ARTICLES:
        article, span = words[span.start], span[1:]
    elif span.start and words[span.start - 1] in ARTICLES and labels.pos[span.start] != "NUM":
        article = words[span.start - 1]
    root = _head(sentence, span)
    return Phrase(sentence, span, root, _form(sentence, span, root), preposition, article)


def phrases_in(sentence: Sentence) -> Iterator[Phrase]:
    """Its terms, and the names, whole phrases and clauses that could be answers."""
    tree = Tree(sentence.tokens, sentence.labels)
    terms = sentence.term_spans
    yield from (phrase_at(sentence, span) for span in terms)
    ends = {span.stop for span in terms}
    for span, head, kind in answer_spans(tree):
        is_cut = kind == "term" or (kind == "core" and tree.word(span.stop) == "of")
        is_cut |= sentence.labels.tag[span.stop - 1 : span.stop + 1] == ["NNP", "NNP"]
        if not is_cut and not (head + 1 == span.stop and span.stop in ends):
            phrase = phrase_at(sentence, span)
            if phrase.form != "name" or tree.pos[phrase.span.start] == "PROPN" or kind == "name":
                yield phrase
    for verb in range(1, len(tree.words)):  # any infinitive will do as a wrong purpose
        if tree.words[verb - 1] == "to" and tree.child(verb, "dobj") is not None:
            stop = tree.below(verb)[-1] + 1
            if "PUNCT" not in tree.pos[verb:stop] and stop - verb < MAX_PHRASE:
                yield phrase_at(sentence, range(verb - 1, stop))


def _clause_form(sentence: Sentence, span: range) -> Form | None:
    form, tags = _CLAUSE_OPENERS.get(sentence.tokens.words[span.start], (None, ()))
    return form if len(span) > 2 and sentence.labels.tag[span.start + 1].startswith(tags) else None


def _head(sentence: Sentence, span: range) -> int:
    """The last word before the first preposition or clause. The parse errs more often than this."""
    tags = sentence.labels.tag
    for i in span[1:]:
        if tags[i] in ("IN", "WDT", "WP", "TO") and tags[i - 1] != "HYPH":
            return root_of(sentence.labels, range(span.start, i))
    root = root_of(sentence.labels, span)
    return root if tags[span[-1]] not in ("NN", "NNS", "NNP") or len(span) > 3 else span[-1]


def _form(sentence: Sentence, span: range, root: int) -> Form:
    words, spellings, labels = sentence.tokens.words, sentence.tokens.spellings, sentence.labels
    is_capital = spellings[root][0].isupper() and (root > 0 or _opens_with_name(sentence))
    if _is_bold(sentence, span) and words[span.start][0].isalpha():
        return "name" if is_capital and spellings[span[-1]][0].isupper() else "noun"
    is_counted = any(labels.pos[i] == "NUM" for i in span[:3]) or words[span.start][0].isdigit()
    is_date = labels.entity[root][2:] == "DATE" or words[span[-1]] in _ERAS
    if is_date or (is_counted and labels.pos[span.start] != "PROPN"):
        return "number"
    if is_counted and words[span.start] in ("ad", "a.d."):
        return "number"
    if words[span.start] in _QUANTIFIERS or any(labels.tag[i].startswith("PRP") for i in span):
        return "other"
    if is_capital and spellings[span[-1]][0].isupper():
        joints = {words[i] for i in span if labels.tag[i] in ("CC", "IN", ",", "VBN", "WDT")}
        return "name" if joints <= {"of"} else "other"
    if labels.pos[root] not in ("NOUN", "PROPN"):
        return "other"
    if any(labels.tag[i] in ("CC", ",", "DT", "-LRB-") for i in range(span.start, root)):
        return "other"
    return "noun" if root == span[-1] else "description"


def _opens_with_name(sentence: Sentence) -> bool:
    """The annotator takes many a rare noun for a name, when it opens a sentence."""
    is_common = kinds_of(sentence.tokens.words[0]) or _is_bold(sentence, range(1))
    is_person = sentence.labels.entity[0] == "B-PERSON"
    return sentence.labels.pos[0] == "PROPN" and (is_person or not is_common)


def _is_bold(sentence: Sentence, span: range) -> bool:
    return (sentence.tokens.starts[span[0]], sentence.tokens.ends[span[-1]]) in sentence.terms
