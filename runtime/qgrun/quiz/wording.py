"""Whether a question can stand in a quiz, away from the passage that it was asked about."""

import re
from dataclasses import dataclass

from qgrun.quiz.phrases import Phrase
from qgrun.quiz.references import dangles, presuming
from qgrun.quiz.sentences import Sentence
from qgrun.quiz.words import FUNCTION_WORDS, stem, stems_of, words_of
from qgrun.text.analysis.candidates import VAGUE_NOUNS
from qgrun.text.analysis.tokens import word_set

# Nouns that stand in for something named before, or that fit almost any question.
GENERAL_NOUNS = VAGUE_NOUNS | word_set(
    "type types form forms method methods process processes effect effects idea ideas problem "
    "problems stage stages step steps system systems substance substances material materials "
    "object objects change changes task practice purpose cause term word name amount deal side "
    "chapter section figure table"
)
_EMPTY = stems_of(" ".join(GENERAL_NOUNS)) | stems_of(
    "condition situation state quality property pattern feature device technique approach measure "
    "group set piece special particular important simple single good whole great huge large small "
    "dangerous useful common main different various new"
)
_ASKING = stems_of(
    "year date century called call known name named term word type kind use used happen located "
    "mean describe refer give long far large big percentage percent people person take place"
)
# "By what year" is true of every later year as well.
_OPEN_ENDED = re.compile(
    r"\b(?:by|before|after|until) (?:what|which) (?:year|date)|\b(?:by|until) when", re.I
)
_FULL_STEMS = 5  # a question with fewer words of meaning may have left out what it needs
_SUPPOSING = re.compile(
    r"^(?:If|You|Consider|Say)\b|\b(?:might|suppose|imagine|for example|for instance)\b", re.I
)
_LANDMARK = re.compile(
    r"\b(?:the first|discover|invent|devis|patent|propos|introduc|found(?:ed|ing)|develop|design"
    r"|formulat|coined|identif|prov(?:ed|ing)|(?:show|argu|conclud|realis|realiz|notic)ed that)"
)
_STATES = word_set("was were had lived lay stood remained")
_WHEN = re.compile(r"\b(?:when|year|date|decade|century)\b", re.I)
_ASKED_NOUN = re.compile(r"\b(?:what|which) (?:(?:kind|type) of )?(\w+)")


@dataclass(frozen=True, slots=True)
class Wording:
    text: str
    doubt: float  # to be taken from the question's confidence


def asked_noun(question: str) -> str:
    """The word that says what is wanted, as "gas" in "Which gas is lightest?"."""
    match = _ASKED_NOUN.search(question.lower())
    return match[1] if match and match[1] not in FUNCTION_WORDS else ""


def asked_stems(question: str) -> frozenset[str]:
    return stems_of(question) - _ASKING


def telling_stems(text: str) -> frozenset[str]:
    """Without those of words that could be said of anything."""
    return stems_of(text) - _EMPTY


def is_supposing(sentence: Sentence) -> bool:
    """Whether its names and numbers may be made up for the sake of an example."""
    return bool(_SUPPOSING.search(sentence.text))


def is_passing_date(year: Phrase) -> bool:
    """Whether it dates something other than what its sentence tells: it is in an aside such as
    ", built in 1854,", or in a statement about the present."""
    words, tags = year.sentence.tokens.words, year.sentence.labels.tag
    comma = max((i for i in range(year.span.start) if words[i] == ","), default=None)
    if comma is not None:
        verbs = [i for i in range(comma, year.span.start) if tags[i].startswith("VB")]
        if len(verbs) == 1 and verbs[0] <= comma + 2 and tags[verbs[0]] == "VBN":
            return True
    return "VBD" not in tags and "since" not in words


def is_loose_date(year: Phrase) -> bool:
    """Whether it is rough, or dates a state of affairs that other years saw too."""
    words, tags = year.sentence.tokens.words, year.sentence.labels.tag
    verb = next((i for i, tag in enumerate(tags[:-1]) if tag == "VBD"), 0)
    is_state = words[verb] in _STATES and "VBN" not in tags[verb + 1 : verb + 3]
    return is_state or not {"around", "about"}.isdisjoint(words[: year.span.start][-3:])


def is_landmark(answer: Phrase) -> bool:
    """Whether its sentence tells of a first, a discovery or the like."""
    return bool(_LANDMARK.search(answer.sentence.text))


def as_question(question: str, answer: Phrase) -> Wording | None:
    """None if it leans on its passage. A vague one is put under its section's heading."""
    sentence, asked = answer.sentence, asked_stems(question)
    if not asked or answer.stems <= stems_of(question) or dangles(question, sentence):
        return None
    if _loses_negation(question, answer) or (answer.is_year and not _WHEN.search(question)):
        return None
    doubt = 0.15 * len(asked - stems_of(sentence.context) - {stem(asked_noun(question))})
    if not re.match(r"(?:\w+ )?(?:wh|how)", question, re.I):
        doubt += 0.05
    if _swaps_roles(question, answer):
        doubt += 0.4
    if _OPEN_ENDED.search(question):
        doubt += 0.25
    if answer.entity in ("DATE", "TIME") and not re.search(r"\d", answer.text + question):
        doubt += 0.3  # a month or a day, of no year
    if answer.entity == "PERSON" and asked_noun(question):
        doubt += 0.2  # "which Swedish chemist" rules out most other people
    if answer.entity == "PERSON" and not re.search(r"\d| [A-Z]", question):
        doubt += 0.06 * max(_FULL_STEMS - len(telling_stems(question)), 0)
    if is_supposing(sentence) and not (answer.is_term or answer.is_year):
        doubt += 0.3
    clause = sentence.text_of(sentence.clause_at(answer.root))
    if dangles(clause, sentence):
        doubt += 0.15  # the model has had to guess what is meant
    told = stems_of(clause) - answer.stems
    doubt += 0.05 * max(min(len(told), _FULL_STEMS) - len(told & stems_of(question)), 0)
    doubt += presuming(question, sentence) + 0.04 * max(_FULL_STEMS - len(asked), 0)
    if not _is_vague(question, answer):
        return Wording(question, doubt)
    topic = re.sub(r"^[\d.]+\s+", "", sentence.section[1])
    if topic and len(topic.split()) <= 6 and answer.stems.isdisjoint(stems_of(topic)):
        return Wording(f"{topic.rstrip('?.')}: {question}", doubt + 0.2)
    return Wording(question, doubt + 0.4)


def leaning(text: str, answer: Phrase) -> float:
    """The doubt that a statement can be understood with no passage in view."""
    doubt = 0.08 * max(_FULL_STEMS - len(asked_stems(text)), 0)
    doubt += presuming(text, answer.sentence) + 0.3 * _is_vague(text, answer)
    return doubt * (0.45 if answer.is_term else 1)  # the choices show what a term's is about


def _swaps_roles(question: str, answer: Phrase) -> bool:
    """Whether it asks what did something, when the answer is what it was done to."""
    match = re.match(r"(?:What|Who) (?:(?:ha[sd]|have|can|could|may) )?(\w+)", question)
    if not match or match[1] in FUNCTION_WORDS:
        return False
    words, tags = answer.sentence.tokens.words, answer.sentence.labels.tag
    before = range(max(answer.span.start - 3, 0), answer.span.start)
    is_object = any(words[i] == match[1] and tags[i].startswith("VB") for i in before)
    return is_object and "by" not in words[before.start : before.stop]


def _loses_negation(question: str, answer: Phrase) -> bool:
    words, labels = answer.sentence.tokens.words, answer.sentence.labels
    asked = stems_of(question)
    denied = (
        labels.head[i] for i, word in enumerate(words) if word in ("not", "n't", "never", "no")
    )
    is_denied = any(stem(words[i]) in asked or i in answer.span for i in denied)
    return is_denied != bool(re.search(r"\b(?:not|never|no|cannot)\b|n['’]t", question))


def _is_vague(question: str, answer: Phrase) -> bool:
    """It says little, or it speaks of "the method" and names nothing."""
    sentence, words = answer.sentence, words_of(question)
    terms = (sentence.context[start:end] for start, end in sentence.terms)
    asked = stems_of(question)
    if re.search(r" [A-Z]", question) or any(stems_of(term) <= asked for term in terms):
        return False
    stands_in = any(
        a == "the" and b in GENERAL_NOUNS and c not in ("of", "for", "that", "called")
        for a, b, c in zip(words, words[1:], [*words[2:], ""], strict=False)
    )
    return len(asked_stems(question)) < (5 if stands_in else 3)
