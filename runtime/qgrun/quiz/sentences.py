"""The input as annotated sentences, with an index from words to the sentences that hold them."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import msgspec

from qgrun.quiz.words import stems_of
from qgrun.text.analysis.annotator import Annotation
from qgrun.text.analysis.passage import Passage
from qgrun.text.analysis.tokens import Tokens, word_set

_JOINTS = word_set("and but so yet while whereas although though since")
_NAMED = ("PERSON", "GPE", "NORP", "LOC")


@dataclass(frozen=True, slots=True, eq=False)
class Sentence:
    number: int  # in the whole input
    context: str
    section: tuple[str, str]  # its source and its heading
    tokens: Tokens
    labels: Annotation
    terms: tuple[tuple[int, int], ...]  # the context's bold or defined terms
    stems: frozenset[str]
    person: str  # whom its "he" or "she" would mean, if the paragraph leaves no doubt

    @property
    def text(self) -> str:
        return self.text_of(range(len(self.tokens)))

    def text_of(self, span: range) -> str:
        return self.context[self.tokens.starts[span[0]] : self.tokens.ends[span[-1]]]

    def uncapitalised(self, span: range) -> str:
        """Without a capital that only opens the sentence."""
        text = self.text_of(span)
        opens = span.start == 0 and not text[1:2].isupper()
        opens &= len(span) == 1 or self.labels.entity[0][2:] not in _NAMED
        return text[0].lower() + text[1:] if opens else text

    @property
    def term_spans(self) -> list[range]:
        first, last = self.tokens.starts[0], self.tokens.ends[-1]
        own = (term for term in self.terms if first <= term[0] and term[1] <= last)
        spans = (span for term in dict.fromkeys(own) if (span := self.tokens_at(*term)))
        return [x[1:] if len(x) > 1 and self.labels.tag[x[0]] == "PRP$" else x for x in spans]

    def clause_at(self, place: int) -> range:
        """Of the statements that commas and conjunctions join, the one that holds this token."""
        words = self.tokens.words
        subjects = [i for i, x in enumerate(self.labels.relation) if x.startswith("nsubj")]
        joints = [
            i
            for i, (word, following) in enumerate(pairwise(words))
            if (word == ";" or (word == "," and following in _JOINTS))
            and any(subject < i for subject in subjects)
            and any(i < subject < i + 8 for subject in subjects)
        ]
        if any(
            "," in words[a:b] and not any(a < i < b for i in joints) for a, b in pairwise(subjects)
        ):
            joints = [i for i in joints if words[i + 1] != "and"]  # it may end a list of clauses
        start = max((i + 1 + (words[i] == ",") for i in joints if i + 1 < place), default=0)
        return range(start, min((i for i in joints if i > place), default=len(words)))

    def is_list_comma(self, place: int) -> bool:
        """As in "a long, thin wire" and "salts, fats and sugars"."""
        before, after = self.labels.tag[place - 1], " ".join(self.labels.tag[place + 1 : place + 9])
        if after.startswith("VBG CC VBG") and before in ("VBG", "NN"):
            return True
        if before == "JJ" and after.startswith(("JJ", "RB", "VBG")):
            return True
        return bool(
            re.match(r"(?:(?:(?:DT|JJ|NN\w*|CD|PRP\$) ){1,3}(?:, )?){1,3}CC (?:DT|JJ|NN|CD)", after)
        )

    def tokens_at(self, start: int, end: int) -> range:
        return range(
            bisect_right(self.tokens.ends, start), bisect_right(self.tokens.starts, end - 1)
        )


def _is_misread(term: tuple[int, int], tokens: Tokens, labels: Annotation) -> bool:
    """What follows "called" is not always a term: "a boy called Tom ran", "called the rest of"."""
    start, stop = (bisect_right(tokens.ends, place) for place in term)
    if not 0 < start < stop < len(tokens):
        return False
    before = tokens.words[:start]
    if before[-1] == "called" and stop - start > 1:
        return labels.tag[stop - 1] in ("VBD", "VBZ")
    is_cut = tokens.words[stop] == "of"
    return is_cut and before[-2:] in (["called", "the"], ["as", "the"])


def _mended(labels: Annotation, tokens: Tokens, terms: Iterable[tuple[int, int]]) -> Annotation:
    """After a term, the annotator often errs in a word that may be a plural or a verb: "a glacier
    forms", "tragedies, plays in which"."""
    tags = list(labels.tag)
    for i in (bisect_right(tokens.ends, end) for _, end in terms):
        after = tags[i : i + 4] if i else []
        if after[:1] == ["NNS"] and {"VBZ", "VBP", "VBD", "MD"}.isdisjoint(tags[: i + 2]):
            tags[i] = "VBZ"
        elif after[:2] == [",", "VBZ"] and tokens.words[i - 1].endswith("s"):
            tags[i + 1] = "NNS" if {"WDT", "VBN", "VBD"} & set(after) else "VBZ"
    verb = next((i for i, tag in enumerate(tags) if not tag.startswith(("DT", "JJ", "NN"))), 0)
    if verb and tags[verb : verb + 2] == ["VBN", "DT"]:  # a participle takes no object
        tags[verb] = "VBD"
    return msgspec.structs.replace(labels, tag=tags)


def _person_after(sentence: Sentence) -> str:
    """Its subject, if that is the one person whom it names, or is still the earlier "he"."""
    entities, relations = [*sentence.labels.entity, ""], sentence.labels.relation
    subject = next((i for i, x in enumerate(relations) if x.startswith("nsubj")), 0)
    starts = [i for i, entity in enumerate(entities) if entity == "B-PERSON"]
    if not starts and sentence.tokens.words[subject] in ("he", "she"):
        return sentence.person
    if len(starts) != 1:
        return ""
    stop = next(i for i in range(starts[0] + 1, len(entities)) if entities[i] != "I-PERSON")
    return sentence.text_of(range(starts[0], stop)) if starts[0] <= subject < stop else ""


class Sentences:
    def __init__(self) -> None:
        self.all: list[Sentence] = []
        self._holding: dict[str, set[int]] = defaultdict(set)

    def add(
        self, passage: Passage, section: tuple[str, str], terms: tuple[tuple[int, int], ...]
    ) -> list[Sentence]:
        """Add the sentences of a passage that is wholly annotated, and return them."""
        first, person = len(self.all), ""
        worded = [x for x in (*terms, *passage.terms) if stems_of(passage.text[slice(*x)])]
        for number, span in enumerate(passage.sentences(), first):
            tokens, labels = passage.tokens[span.start : span.stop], passage.annotation(span)
            stems = stems_of(passage.text[tokens.starts[0] : tokens.ends[-1]])
            marked = tuple(x for x in worded if not _is_misread(x, tokens, labels))
            labels = _mended(labels, tokens, marked)
            sentence = Sentence(
                number, passage.text, section, tokens, labels, marked, stems, person
            )
            self.all.append(sentence)
            person = _person_after(sentence)
            for stem in stems:
                self._holding[stem].add(number)
        return self.all[first:]

    def before(self, sentence: Sentence) -> Sentence | None:
        """The one before it in its paragraph."""
        earlier = self.all[sentence.number - 1]
        return earlier if sentence.number and earlier.context is sentence.context else None

    def after(self, sentence: Sentence) -> Sentence | None:
        """The one after it in its paragraph."""
        following = self.all[sentence.number + 1 : sentence.number + 2]
        return next((x for x in following if x.context is sentence.context), None)

    def around(self, sentence: Sentence) -> list[Sentence]:
        """It, between its neighbours in its paragraph."""
        return list(filter(None, (self.before(sentence), sentence, self.after(sentence))))

    def holding(self, stems: Iterable[str]) -> set[int]:
        """The numbers of the sentences that hold every one of `stems`."""
        found = sorted((self._holding.get(stem, set()) for stem in stems), key=len)
        return found[0].intersection(*found[1:]) if found else set()
