"""Questions that are the input's own statements, with a gap for the answer."""

import re
from collections.abc import Iterator

from qgrun.quiz.choices.kinds import kinds_of
from qgrun.quiz.items import BLANK
from qgrun.quiz.phrases import Phrase, phrase_at, phrases_in
from qgrun.quiz.references import dangles, presuming, unlinked
from qgrun.quiz.sentences import Sentence
from qgrun.quiz.wording import Wording, is_supposing, leaning
from qgrun.quiz.words import capitalised, stems_of
from qgrun.text.analysis.candidates import UNITS
from qgrun.text.analysis.tree import SUBJECTS

_WORDS = range(6, 46)
# After one of these, many a number would make the statement true.
_BOUND = re.compile(
    r"\b(?:than|least|most|up to|over|under|by|before|after|beyond|within|as \w+ as"
    r"|(?:\d+|one|two|three|four|five) (?:to|and|or)) (?:about |the |early |late )*$",
    re.I,
)
_RANGE = re.compile(r" (?:to|and|or) \d|[–-]")
_MONTH = r"(?:\w+(?:uary|ember)|March|April|May|June|July|August|October)"
_DATE = rf"(?:\d+ )?{_MONTH}(?: \d\d?,)? \d+|\d+ {_MONTH}|\w+(?:th|st|nd|rd) century"
_COUNT = r"(?:AD |[$£€])?\d+(?:[.,]\d+)*s?|three|four|five|six|seven|eight|nine|ten|twelve|\w+teen"
_SCALES = {"hundred", "thousand", "million", "billion", "trillion"}
_UNITS = (UNITS - _SCALES) | {"century"}
_UNIT = "|".join(map(re.escape, sorted(UNITS | _SCALES, reverse=True)))
_FIGURE = re.compile(rf"(?<![\w$£€.,–-])(?:{_DATE}|{_COUNT})(?: ?(?:{_UNIT})(?!\w))*(?!\w)")
_STEP = re.compile(r"\b(?:then|next|later)\b", re.I)
_RELATIVE = re.compile(r", (?:(in) which|(?:which|who)(?! (?:we|you|the|an?) )) ")
_OPENING_WORDS = 8  # a pronoun among these is taken to point at the sentence before
_PREFIX_DOUBT = 0.1
_EXAMPLES = re.compile(r"\b(?:such as|including|includes?|like|notably)\b[^,]*$")


def gap_answers(sentence: Sentence) -> Iterator[Phrase]:
    """Its terms, and the names, listed things and numbers that nothing else could replace."""
    for phrase in {x.span: x for x in phrases_in(sentence)}.values():
        is_named = phrase.form == "name" or (phrase.form == "noun" and kinds_of(phrase.text))
        is_fact = not is_supposing(sentence)
        if phrase.is_term or (is_named and is_fact and not _is_one_of_several(phrase)):
            yield phrase
    yield from _figures(sentence)


def _figures(sentence: Sentence) -> Iterator[Phrase]:
    text, offset = sentence.text, sentence.tokens.starts[0]
    # A list after a colon gives away how many there are.
    is_fact = not (is_supposing(sentence) or ":" in text)
    for match in _FIGURE.finditer(text):
        span = sentence.tokens_at(offset + match.start(), offset + match.end())
        if not span:  # it is in what the model reads past, such as "(see Figure 3)"
            continue
        phrase = phrase_at(sentence, span)
        is_alone = not (_BOUND.search(text[: match.start()]) or _RANGE.match(text, match.end()))
        following = "".join(sentence.labels.tag[span.stop : span.stop + 1])
        has_unit = sentence.tokens.words[span[-1]] in _UNITS or following.startswith(("NN", "JJ"))
        is_whole = is_fact and span.start and (has_unit or match[0][0] in "$£€")
        if phrase.form == "number" and is_alone and (phrase.is_year or is_whole):
            yield phrase


def as_blank(answer: Phrase, earlier: Sentence | None = None) -> Wording | None:
    """The best statement that stands alone and says the answer once. It may have the sentence
    `earlier` put before it, as "This is called a delta" needs."""
    sentence, found = answer.sentence, []
    for statement in _statements(answer):
        text = capitalised(unlinked(statement))
        filled = text.replace(BLANK, answer.text)
        opens_with_pointer = dangles(" ".join(filled.split()[:_OPENING_WORDS]), sentence)
        if not dangles(filled, sentence):
            is_step = bool(_STEP.search(statement))  # it follows from what is left out
            found.append(Wording(text, leaning(text, answer) + 0.1 * is_step))
        elif (
            earlier and opens_with_pointer and text[0] != "_" and not dangles(earlier.text, earlier)
        ):
            lead = capitalised(unlinked(earlier.text))
            doubt = _PREFIX_DOUBT + presuming(lead, earlier)
            found.append(Wording(f"{lead} {text}", doubt))
    sound = (
        x for x in found if len(x.text.split()) in _WORDS and not answer.stems <= stems_of(x.text)
    )
    return min(sound, key=lambda wording: wording.doubt, default=None)


def _statements(answer: Phrase) -> Iterator[str]:
    """Its clause; and "A delta spreads" from "a delta, which spreads", or "In 1854, Lund left"
    from "in 1854, when Lund left"."""
    sentence = answer.sentence
    if not sentence.text.rstrip("\"”'’)").endswith("."):
        return
    clause, whole = sentence.clause_at(answer.root), range(len(sentence.tokens))
    for span in (clause, whole) if answer.is_term else (clause,):
        if answer.span[0] in span and answer.span[-1] in span:
            start, end = sentence.tokens.starts[span[0]], sentence.tokens.ends[span[-1]]
            after = sentence.context[answer.end : end] + "." * (span.stop < whole.stop)
            is_subject = sentence.labels.relation[answer.root] in SUBJECTS
            if answer.is_term and not is_subject and (relative := _RELATIVE.match(after)):
                gap, rest = f"{answer.article} {BLANK}".strip(), after[relative.end() :]
                yield f"In {gap}, {rest}" if relative[1] else f"{gap} {rest}"
            if answer.is_year and len(answer.span) < 3 and after.startswith(", when "):
                yield f"In {BLANK}, {after.removeprefix(', when ')}"
            yield f"{sentence.context[start : answer.start]}{BLANK}{after}"


def _is_one_of_several(phrase: Phrase) -> bool:
    """It is an example, a member of a list or a part of a compound."""
    sentence, after = phrase.sentence, phrase.span.stop
    relations, heads = sentence.labels.relation, sentence.labels.head
    return (
        bool(_EXAMPLES.search(sentence.context, sentence.tokens.starts[0], phrase.start))
        or any(x == "conj" and phrase.root in (i, heads[i]) for i, x in enumerate(relations))
        or relations[phrase.root] in ("compound", "amod", "nmod")
        or any(
            tag in ("NNP", "HYPH", "POS", "CC", "DT")
            for tag in sentence.labels.tag[after : after + 1]
        )
    )
