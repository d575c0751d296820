"""Whether a run of words is whole, has the grammar of its frame, and is about the term.

The tags that these go by are sometimes wrong, so most faults only cast doubt.
"""

import re

from qgrun.quiz.definer.network import Guess
from qgrun.quiz.extents import FINITE, has_main_verb, head_of, is_noun_phrase, parts_of, phrase_end
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.sentences import Sentence
from qgrun.text.analysis.tokens import word_set

_JOINTS = (",", "that", "since", "because", "when", ":", ";")
_PRONOUNS = word_set("it they he she")
_POINTS_BACK = re.compile(
    r"(?:^(?:\w+ )?|, |\b(?:call|called|named|termed|describe) |refer to )(?:this|these|such)\b"
)
_BEFORE_PREDICATE = word_set(", ) — which that who it they")
_SUBJECT_TAGS = ("DT", "NN", "JJ", "CD", "VBG", "PRP")
# What may stand between a definition and a term that comes after it.
_NAMING = re.compile(
    r"(?:(?:in this way|together|\w+ly|often|also|now|sometimes|that|which) )*"
    r"(?:is|are|was|were|as|called|known|termed|named|became|ha[sd] come|\w+ call|an?|the)\b|$"
)


def is_impossible(term: Phrase, guess: Guess) -> bool:
    """Whether the run is denied, is about something else, or runs two phrases together."""
    sentence, span = guess.run.sentence, guess.run.span
    before = sentence.tokens.words[span.start - 1] if span.start else ""
    if guess.frame == "verb" and before in ("it", "they"):
        return (before == "they") != term.is_plural or not _is_topic(term)
    if guess.frame == "gerund" and not sentence.tokens.words[span.start].endswith("ing"):
        return True
    if guess.frame == "gerund" and before == "," and sentence is term.sentence:
        # "They formed a league, agreeing to share" tells what they did, and not what a league is.
        return not term.is_bare or term.is_plural or term.head.endswith("ism")
    if guess.frame == "noun" and _is_misplaced(term, sentence, span):
        return True
    return before in ("not", "never", "whether")


def faults_of(term: Phrase, guess: Guess) -> int:
    sentence, span = guess.run.sentence, guess.run.span
    if guess.frame == "noun":
        is_formed = _is_one_phrase(term, sentence, span)
    elif guess.frame == "clause":
        is_formed = _is_clause(sentence, span)
    elif guess.frame == "verb":
        is_formed = _is_predicate(term, sentence, span)
    else:
        is_formed = not has_main_verb(sentence, span)
    return [is_formed, _ends_well(term, sentence, span), _is_tied(term, sentence)].count(False)


def _is_misplaced(term: Phrase, sentence: Sentence, span: range) -> bool:
    """Whether a noun phrase is the rest of a list, has a stray opening, or is the chain in "a chain
    of islands called cays"."""
    words, tags, head = sentence.tokens.words, sentence.labels.tag, head_of(sentence, span)
    opening, after = tags[span.start : span.stop][:2], tags[head + 1 : span.stop][:2]
    is_listed = words[span.start - 1] == "," and after == ["CC", "DT"]
    is_run_on = head == span.start and after in ([",", "DT"], [",", "VBG"])
    is_chain = term.is_plural and (tags[head], tags[span[-1]]) == ("NN", "NNS")
    is_chain &= span.stop < term.span.start
    return is_listed or is_run_on or is_chain or opening in (["VBG", "JJ"], ["VBG", "DT"])


def _is_topic(term: Phrase) -> bool:
    """Whether a pronoun that follows would mean it: it is the subject, or is the subject's name."""
    words, tags = term.sentence.tokens.words, term.sentence.labels.tag
    verbs = [words[i] for i in range(term.span.start) if tags[i] in FINITE]
    return not verbs or verbs[-1] in ("is", "are", "was", "were")


def _is_tied(term: Phrase, sentence: Sentence) -> bool:
    """Another sentence is about the term only if the later of the two points at the earlier."""
    words = max(term.sentence, sentence, key=lambda x: x.number).tokens.words
    is_pronoun = sentence.number > term.sentence.number and words[0] in _PRONOUNS
    return sentence is term.sentence or is_pronoun or bool(_POINTS_BACK.search(" ".join(words)))


def _is_one_phrase(term: Phrase, sentence: Sentence, span: range) -> bool:
    """The wall is no part of it, in "they prop up a wall with a beam called a shore"; nor is the
    last verb, in "a beam that slips becomes a danger"."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    if span.start and tags[span.start - 1].startswith("VB") and span.stop < term.span.start:
        return is_noun_phrase(sentence, span) and not any(
            words[i] in ("with", "by") and tags[i + 1] == "DT" for i in span[:-1]
        )
    is_becoming = span.start == 0 and not {"becomes", "become"}.isdisjoint(words[: span.stop])
    return words[span.start] == "how" or (is_noun_phrase(sentence, span) and not is_becoming)


def _is_predicate(term: Phrase, sentence: Sentence, span: range) -> bool:
    """Whether it opens with a verb, of which the term may be the subject."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    verb = next((tags[i] for i in span if tags[i] != "RB"), "")
    if verb not in FINITE or (verb == "VBP" and not term.is_plural):
        return False
    if sentence is not term.sentence:
        return words[0] in _PRONOUNS | {"this", "these", "such"}
    if span.start == term.span.stop:
        opener = term.span.start - bool(term.article) - 1
        return opener < 0 or tags[opener] != "IN" or words[opener] in ("as", "that", "while")
    return words[span.start - 1] in _BEFORE_PREDICATE


def _is_clause(sentence: Sentence, span: range) -> bool:
    """Whether it opens with a subject, which has a verb, and no other clause is run on to it."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    verb = next((i for i in span if tags[i] in FINITE), span.start)
    subject, rest = range(span.start, verb), words[verb : span.stop]
    if not subject or any(tags[i][0] == "W" or words[i] in _JOINTS for i in subject):
        return False
    if phrase_end(sentence, span.start) < span.stop and "but" not in rest:
        return False
    if words[span.start - 1] in ("when", "if") and any(
        tags[i - 1] == "NN" and words[i] in _PRONOUNS for i in span[1:]
    ):
        return False
    is_reasoned = not {"since", "because", "until"}.isdisjoint(rest)
    return tags[span.start].startswith(_SUBJECT_TAGS) and not is_reasoned


def _ends_well(term: Phrase, sentence: Sentence, span: range) -> bool:
    """At a stop, or where the term is named, or where a noun phrase may be cut short."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    stop = phrase_end(sentence, span[-1])
    if stop == span.stop:
        is_parted = tags[stop - 1 : stop + 2] == ["VBZ", ",", "IN"]  # "enters, at an angle, a pane"
        is_half = (
            " that if " in f" {sentence.text_of(span)}" and "," not in words[span.start : stop]
        )
        return not (is_half or (is_parted and "," in words[stop + 1 : stop + 6]))
    if sentence is term.sentence and span.stop <= term.span.start <= span.stop + 8:
        return bool(_NAMING.match(" ".join(words[span.stop : term.span.start]).lstrip(", ")))
    whole, has_example = range(span.start, stop), words[span.stop :][:2] == [",", "such"]
    return has_example or span in parts_of(sentence, whole, head_of(sentence, whole))
