"""The input's terms, each with what the definer has read about it."""

from collections.abc import Iterator
from dataclasses import dataclass

from qgrun.quiz.choices.glossary import Listing, listing_of
from qgrun.quiz.choices.kinds import kinds_of
from qgrun.quiz.choices.sorts import Sort, Sorts
from qgrun.quiz.choices.vectors import WordVectors
from qgrun.quiz.definer.network import Reading, shipped_definer
from qgrun.quiz.definer.traits import surroundings
from qgrun.quiz.phrases import Phrase, phrase_at
from qgrun.quiz.sentences import Sentence, Sentences
from qgrun.quiz.wording import GENERAL_NOUNS
from qgrun.text.analysis.tokens import ARTICLES, word_set

# "The result is erosion" does not say what erosion is.
SAYS_NO_SORT = word_set(
    "result solution alternative example danger sign remedy opposite answer safeguard rest cause "
    "reason consequence drawback advantage benefit exception key sake help hands"
)
_BY_NAME = 0.3  # the weight of what a term's name and noun suggest, beside the definer's verdict


@dataclass(frozen=True, slots=True)
class Term:
    phrase: Phrase
    reading: Reading
    noun: str  # that the input applies to it, if any: "book", in "Such a book is a codex"
    sort: Sort
    listing: Listing


def terms_in(sentences: Sentences, vectors: WordVectors, sorts: Sorts) -> Iterator[Term]:
    """Those that are marked; and where a sentence has none, the nouns that it may define."""
    places = [(x, span) for x in sentences.all for span in x.term_spans or _plain_terms(x)]
    readings = shipped_definer()([surroundings(sentences.around(x), x, span) for x, span in places])
    for place, reading in zip(places, readings, strict=True):
        phrase, called = phrase_at(*place), reading.called
        is_noun = called and not called.sentence.labels.tag[called.span[-1]].startswith("JJ")
        noun = called.sentence.tokens.words[called.span[-1]] if called and is_noun else ""
        noun *= noun.isalpha() and noun not in SAYS_NO_SORT
        if phrase.sentence.tokens.words[phrase.span.stop :][:2] == [",", "who"]:
            noun = noun or "person"
        named = sort_by_name(phrase, [noun] * bool(noun), sorts)
        sort = (1 - _BY_NAME) * reading.sort + _BY_NAME * named
        yield Term(phrase, reading, noun, sort, listing_of(phrase, sentences, vectors))


def sort_by_name(phrase: Phrase, nouns: list[str], sorts: Sorts) -> Sort:
    """Our lists add what they call it, if it is on only one."""
    kinds = kinds_of(phrase.text)
    return sorts.of(phrase.head, [*nouns, *(kinds[0].labels[:1] if len(kinds) == 1 else ())])


def _plain_terms(sentence: Sentence) -> Iterator[range]:
    """Short runs of common nouns, where the sentence goes on to say what they are."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    for stop in range(1, len(words) - 2):
        is_apposed = words[stop] == "," and words[stop + 1] in ARTICLES
        if tags[stop - 1] == "NN" and (is_apposed or words[stop] in ("is", "refers", "means")):
            start = stop
            while start and tags[start - 1] in ("JJ", "NN", "NNS"):
                start -= 1
            is_placed = is_apposed or words[:start] in ([], ["a"], ["an"])
            if is_placed and stop - start <= 2 and words[stop - 1] not in GENERAL_NOUNS:
                yield range(start, stop)
