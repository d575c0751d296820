"""From the definer's guesses to a definition that a pupil can read without the passage."""

import re

from qgrun.quiz.choices.sorts import sort_name
from qgrun.quiz.definer.network import Guess, Run
from qgrun.quiz.describing import Description, described
from qgrun.quiz.extents import NOT_DEFINING, RELATIVE_WORDS, head_of, is_cut, is_slight, parts_of
from qgrun.quiz.forming import faults_of, is_impossible
from qgrun.quiz.glosses import Gloss
from qgrun.quiz.phrases import Phrase
from qgrun.quiz.references import dangles
from qgrun.quiz.terms import SAYS_NO_SORT, Term
from qgrun.text.analysis.candidates import VAGUE_NOUNS
from qgrun.text.analysis.tokens import ARTICLES, word_set

_FAULTY = 0.35  # what each fault leaves of a chance
_UNEXPLAINED = 0.1  # keeps faint guesses from gaining all that an impossible one leaves
_STATED = 0.5  # the least chance of what follows a plain "is"
_LEAST_CHANCE = 0.3
_LEAST_PLAIN_CHANCE = 0.8  # for a term that the author did not mark
_PLAIN_WORDS = 7  # and the fewest words that define one
_REFERS_ELSEWHERE = re.compile(
    r"\b(?:that|which) (?:its?|they)\b|^the \w+ to \w+ its\b"
    r"|\b(?:later|earlier|one|two|follow(?:ed|s)?)$"
    r"|^(?:\S+ ){1,3}(?:of|in|on|at) its\b"
)
_ACTIVITIES = ("method", "process", "event", "idea", "system", "quality")
_A_WORD_FOR = re.compile(r"(?:an?|the) (?:\w+ )?(?:term|word|name) for (?=an? |the )")
_QUALIFYING = RELATIVE_WORDS | word_set("of at by in for")


def wording_of(term: Term) -> tuple[Gloss | Description, float] | None:
    """The likeliest that is sound, and its chance."""
    phrase = term.phrase
    least = _LEAST_CHANCE if phrase.is_term else _LEAST_PLAIN_CHANCE
    guesses = term.reading.definitions if phrase.form in ("noun", "name") else []
    possible = [x for x in guesses if not is_impossible(phrase, x)]
    left = (
        1
        - sum(x.chance for x in guesses if x not in possible)
        + _UNEXPLAINED * (possible != guesses)
    )
    chances = {
        x: max(x.chance / left, _STATED * _is_stated(phrase, x)) * _FAULTY ** faults_of(phrase, x)
        for x in possible
    }
    for guess in sorted(chances, key=lambda x: -chances[x]):
        if chances[guess] >= least and (wording := _worded(term, guess)):
            return wording, chances[guess]
    return None


def _is_stated(term: Phrase, guess: Guess) -> bool:
    """ "A delta is a fan of silt", and no more."""
    sentence, span = guess.run.sentence, guess.run.span
    words = sentence.tokens.words
    is_whole = term.span.start == bool(term.article) and words[span.stop :] == ["."]
    is_linked = words[term.span.stop : span.start] in (["is"], ["are"])
    return guess.frame == "noun" and sentence is term.sentence and is_whole and is_linked


def _worded(term: Term, guess: Guess) -> Gloss | Description | None:
    """A noun phrase whose end leans on the passage is cut short."""
    phrase, whole = term.phrase, _completed(guess.run)
    if guess.frame == "gerund" and sort_name(term.sort) not in _ACTIVITIES:
        return None  # it tells what the term leads to
    if guess.frame != "noun":
        return described(term, guess.frame, whole) if phrase.is_term else None
    sentence, called = whole.sentence, term.reading.called
    head = head_of(sentence, whole.span)
    if called and called.sentence is sentence and called.span.start == whole.span.start:
        head = min(called.span[-1], whole.span[-1])
    parts = reversed(parts_of(sentence, whole.span, head)) if phrase.is_term else [whole.span]
    glosses = (Gloss(phrase, sentence, part, head) for part in parts)
    return next((gloss for gloss in glosses if _defines(phrase, gloss)), None)


def _completed(run: Run) -> Run:
    """With its article and the mark that closes its last quotation, and without "a word for"."""
    words, span = run.sentence.tokens.words, run.span
    is_open = is_cut(run.sentence, span) and words[span.stop : span.stop + 1] == ['"']
    start = span.start - (span.start > 0 and words[span.start - 1] in ARTICLES)
    gloss = _A_WORD_FOR.match(" ".join(words[start : span.stop]))
    start += len(gloss[0].split()) if gloss else 0
    return Run(run.sentence, range(start, span.stop + is_open))


def _defines(term: Phrase, gloss: Gloss) -> bool:
    """Whether it says enough, and says it without the passage."""
    sentence, span, text = gloss.sentence, gloss.span, gloss.text
    words, tags = (x[span.start : span.stop] for x in (sentence.tokens.words, sentence.labels.tag))
    size = gloss.head - span.start + 1
    if is_slight(sentence, span) or is_cut(sentence, span) or term.is_in(text):
        return False
    if NOT_DEFINING.intersection(words[:size]):
        return False
    if gloss.noun in SAYS_NO_SORT and RELATIVE_WORDS.isdisjoint(words[size:][:1]):
        return False
    if not term.is_term:
        is_judged = {"JJS", "RBS", "JJR"} & set(tags[:size]) or gloss.noun in VAGUE_NOUNS
        is_qualified = not _QUALIFYING.isdisjoint(words[size:][:1]) or "VBN" in tags[size:][:1]
        if is_judged or "main" in words[:size] or len(words) < _PLAIN_WORDS or not is_qualified:
            return False
    is_own = "them" not in words and bool(re.search("NNS (?:WDT|WP|VBG)|WDT .*NNS", " ".join(tags)))
    is_own = is_own or (term.is_plural and not {"that", "who"}.isdisjoint(words))
    if re.search(r"\b(?:them|their)\b", text) and not is_own and _has_plural_subject(gloss):
        return False
    return not (dangles(text, sentence) or _REFERS_ELSEWHERE.search(text))


def _has_plural_subject(gloss: Gloss) -> bool:
    """Whether something before it could be what its "them" or "their" means."""
    labels = gloss.sentence.labels
    return any(
        labels.relation[i].startswith("nsubj") and labels.tag[i] in ("NNS", "NNPS", "PRP")
        for i in range(gloss.span.start)
        if i not in gloss.term.span
    )
