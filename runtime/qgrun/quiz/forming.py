"""Whether a run of words is whole and has the grammar of its frame.

The tags that these go by are sometimes wrong, so most faults only cast doubt.
"""

import re

from qgrun.quiz.definer.network import Guess
from qgrun.quiz.extents import FINITE, has_main_verb, head_of, is_noun_phrase, parts_of, phrase_end
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.sentences import Sentence
from qgrun.text.analysis.tokens import word_set

_JOINTS = (",", "that", "since", "because", "when", ":", ";")
_POINTING = word_set("this these such it they he she")
_POINTS_BACK = re.compile(
    r"(?:^(?:\w+ )?|, |\b(?:call|called|named|termed|describe) |refer to )"
    r"(?:this|these|such|it|they)\b"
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
    words, tags = sentence.tokens.words, sentence.labels.tag
    before = words[span.start - 1] if span.start else ""
    if guess.frame == "verb" and before in ("it", "they"):
        return (before == "they") != term.is_plural or not _is_topic(term)
    if guess.frame != "noun":
        return False
    head = head_of(sentence, span)
    after = tags[head + 1 : span.stop][:2]
    is_listed = before == "," and after == ["CC", "DT"]
    is_run_on = head == span.start and after in ([",", "DT"], [",", "VBG"])
    is_verbal = tags[span.start] == "VBG" and tags[span.start + 1 : span.stop][:1] in (
        ["JJ"],
        ["DT"],
    )
    is_whole = term.is_plural and tags[head] == "NN" and span.stop < term.span.start
    is_whole &= (
        tags[span[-1]] == "NNS"
    )  # the islands are named, in "a chain of islands called cays"
    return before in ("not", "never") or is_listed or is_run_on or is_verbal or is_whole


def _is_topic(term: Phrase) -> bool:
    """Whether a pronoun that follows would mean it: it is the subject, or is the subject's name."""
    words, tags = term.sentence.tokens.words, term.sentence.labels.tag
    verbs = [words[i] for i in range(term.span.start) if tags[i] in FINITE]
    return not verbs or verbs[-1] in ("is", "are", "was", "were")


def faults_of(term: Phrase, guess: Guess) -> int:
    sentence, span = guess.run.sentence, guess.run.span
    words = sentence.tokens.words
    if guess.frame == "noun":
        is_formed = words[span.start] == "how" or is_noun_phrase(sentence, span)
        is_formed &= not _swallows_its_verbs_means(term, sentence, span)
    elif guess.frame == "clause":
        is_formed = _is_clause(sentence, span)
    elif guess.frame == "verb":
        is_formed = _is_predicate(term, sentence, span)
    else:
        is_formed = words[span.start].endswith("ing") and not has_main_verb(sentence, span)
    return sum(
        not x for x in (is_formed, _ends_well(term, sentence, span), _is_tied(term, sentence))
    )


def _swallows_its_verbs_means(term: Phrase, sentence: Sentence, span: range) -> bool:
    """The wall is no definition, in "they prop up a wall with a beam called a shore"."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    is_object = (
        span.start > 0 and tags[span.start - 1].startswith("VB") and span.stop < term.span.start
    )
    return is_object and any(words[i] in ("with", "by") and tags[i + 1] == "DT" for i in span[:-1])


def _is_tied(term: Phrase, sentence: Sentence) -> bool:
    """Another sentence is about the term only if the later of the two points at the earlier."""
    later = max(term.sentence, sentence, key=lambda x: x.number)
    return sentence is term.sentence or bool(_POINTS_BACK.search(" ".join(later.tokens.words)))


def _is_predicate(term: Phrase, sentence: Sentence, span: range) -> bool:
    """Whether it opens with a verb, of which the term may be the subject."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    verb = next((tags[i] for i in span if tags[i] != "RB"), "")
    if verb not in FINITE or (verb == "VBP" and not term.is_plural):
        return False
    if sentence is not term.sentence:
        return words[0] in _POINTING
    if span.start == term.span.stop:
        opener = term.span.start - bool(term.article) - 1
        return opener < 0 or tags[opener] != "IN" or words[opener] in ("as", "that", "while")
    return words[span.start - 1] in _BEFORE_PREDICATE


def _is_clause(sentence: Sentence, span: range) -> bool:
    """Whether it opens with a subject, which has a verb, and no other clause is run on to it."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    verb = next((i for i in span if tags[i] in FINITE), span.start)
    subject = range(span.start, verb)
    if not subject or any(tags[i][0] == "W" or words[i] in _JOINTS for i in subject):
        return False
    is_run_on = (
        phrase_end(sentence, span.start) < span.stop and "but" not in words[verb : span.stop]
    )
    is_run_on |= any(
        tags[i - 1] == "NN"
        and words[i] in ("it", "they")
        and words[span.start - 1] in ("when", "if")
        for i in span[1:]
    )
    is_run_on |= not {"since", "because", "until"}.isdisjoint(words[verb : span.stop])
    return tags[span.start].startswith(_SUBJECT_TAGS) and not is_run_on


def _ends_well(term: Phrase, sentence: Sentence, span: range) -> bool:
    """At a stop, or where the term is named, or where a noun phrase may be cut short."""
    words = sentence.tokens.words
    stop = phrase_end(sentence, span[-1])
    if stop == span.stop:  # but an aside may part a verb from its object
        return not (
            words[stop : stop + 1] == [","]
            and "," in words[stop + 1 : stop + 6]
            and sentence.labels.tag[stop - 1] == "VBZ"
            and sentence.labels.tag[stop + 1] == "IN"
        )
    if sentence is term.sentence and span.stop <= term.span.start <= span.stop + 8:
        return bool(_NAMING.match(" ".join(words[span.stop : term.span.start]).lstrip(", ")))
    whole = range(span.start, stop)
    return words[span.stop : span.stop + 2] == [",", "such"] or span in parts_of(
        sentence, whole, head_of(sentence, whole)
    )
