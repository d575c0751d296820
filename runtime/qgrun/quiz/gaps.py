"""Questions that are the input's own statements, with a gap for the answer."""

import re
from collections.abc import Iterator

from qgrun.quiz.choices.kinds import kinds_of
from qgrun.quiz.items import BLANK
from qgrun.quiz.phrases import Phrase, phrase_at, phrases_in
from qgrun.quiz.references import dangles, named, presuming, unlinked
from qgrun.quiz.sentences import Sentence, Sentences
from qgrun.quiz.wording import Wording, is_supposing, leaning
from qgrun.quiz.words import capitalised, stems_of
from qgrun.text.analysis.candidates import UNITS
from qgrun.text.analysis.tree import SUBJECTS

_WORDS = range(6, 56)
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
_RELATIVE = re.compile(r", (?:(in) which|which|who) ")
_RESUMES = re.compile(r"\w, (?:\w+s (?:you|us|an?|the)|is|are|was|were|can|may) ")
_NAMING = re.compile(
    r"\b(?:called|termed|named|(?:known|referred to|described|classed) as|said to be|call .*)"
    r" (?:an? |the )?$"
)
_AFTERTHOUGHT = re.compile(r",? (?:after|from|because of|and (?:it|they|we|he|she)) ")
# What points back but can be spared: "Over this beat, ..." and "the flow of such currents".
_FRONTED = re.compile(r"^\w+ (?:this|these) \w+, ")
_SUCH = re.compile(r"(?<=\w )such (?=\w+s\b)(?!as\b|events|things|changes|cases)")
_OPENING_WORDS = 8  # a pronoun among these is taken to point at the sentence before
_BARE_STEMS = 3
_PREFIX_DOUBT = 0.07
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
        if any(span.start in term for term in sentence.term_spans):
            continue  # "the Act of 1965"
        phrase = phrase_at(sentence, span)
        is_alone = not (_BOUND.search(text[: match.start()]) or _RANGE.match(text, match.end()))
        following = "".join(sentence.labels.tag[span.stop : span.stop + 1])
        has_unit = sentence.tokens.words[span[-1]] in _UNITS or following.startswith(("NN", "JJ"))
        is_whole = is_fact and span.start and (has_unit or match[0][0] in "$£€")
        if phrase.form == "number" and is_alone and (phrase.is_year or is_whole):
            yield phrase


def as_blank(answer: Phrase, sentences: Sentences) -> Wording | None:
    """The best statement that stands alone and says the answer once. It may have what it points
    back to put before it, as "This is called a delta" needs."""
    sentence, found = answer.sentence, []
    for statement in _statements(answer):
        text = capitalised(unlinked(named(statement, sentence)))
        filled = text.replace(BLANK, answer.text)
        opening = filled.split()[: None if answer.is_term else _OPENING_WORDS]
        if not dangles(filled, sentence):
            is_step = bool(_STEP.search(statement))  # it follows from what is left out
            found.append(Wording(text, leaning(text, answer) + 0.1 * is_step))
            if later := _explanation(answer, statement, sentences):
                found[-1] = Wording(
                    f"{text} {later}", _PREFIX_DOUBT + leaning(f"{text} {later}", answer)
                )
        elif dangles(" ".join(opening), sentence) and _opens(statement, sentence):
            for lead in _leads(sentence, sentences, 1 + answer.is_term):
                doubt = _PREFIX_DOUBT + lead.doubt * (0.35 if answer.is_term else 2)
                found.append(Wording(f"{lead.text} {text}", doubt + 0.002 * len(text.split())))
    sound = (x for x in found if len(x.text.split()) in _WORDS and not answer.is_in(x.text))
    return min(sound, key=lambda wording: wording.doubt, default=None)


def _explanation(answer: Phrase, statement: str, sentences: Sentences) -> str | None:
    """The next sentence, if the statement does little but name a term: "One remedy is dredging"."""
    later = sentences.after(answer.sentence)
    is_last = statement.endswith(f"{BLANK}.") and answer.sentence.text.endswith(f"{answer.text}.")
    if not (later and answer.is_term and is_last) or later.term_spans or answer.is_in(later.text):
        return None
    is_bare = len(stems_of(statement)) <= _BARE_STEMS and not _NAMING.search(
        statement.partition(BLANK)[0]
    )
    return later.text if is_bare else None


def _opens(statement: str, sentence: Sentence) -> bool:
    """Whether nothing of its sentence would be missing between it and the sentence before."""
    opening = statement.partition(BLANK)[0]
    return bool(opening) and sentence.text.startswith(opening)


def _leads(sentence: Sentence, sentences: Sentences, most: int) -> Iterator[Wording]:
    """The sentence before, or else its last clause, if it can open a question; or else the `most`
    before."""
    if not most or not (earlier := sentences.before(sentence)):
        return
    whole = range(len(earlier.tokens))
    for span in (whole, earlier.clause_at(whole[-1])):
        if not dangles(
            text := capitalised(unlinked(named(earlier.text_of(span), earlier))), earlier
        ):
            yield Wording(text, presuming(text, earlier))
            return
    for lead in _leads(earlier, sentences, most - 1):
        yield Wording(f"{lead.text} {earlier.text}", lead.doubt + 2 * _PREFIX_DOUBT)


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
            relative = _RELATIVE.match(after) if answer.is_term and not is_subject else None
            following = "".join(sentence.labels.tag[answer.span.stop + 2 :][:1])
            if relative and _RESUMES.search(after):
                relative = None  # the sentence's own verb is still to come
            if relative and (relative[1] or following.startswith(("VB", "MD", "RB"))):
                article = answer.article or "the" * (not answer.is_bare)
                gap, rest = f"{article} {BLANK}".strip(), after[relative.end() :]
                yield f"In {gap}, {rest}" if relative[1] else f"{gap} {rest}"
            if answer.is_year and len(answer.span) < 3 and after.startswith(", when "):
                yield f"In {BLANK}, {after.removeprefix(', when ')}"
            before = sentence.context[start : answer.start]
            if answer.is_term and _NAMING.search(before) and _AFTERTHOUGHT.match(after):
                after = "."
            yield f"{before}{BLANK}{after}"
            if answer.is_term and (plain := _FRONTED.sub("", _SUCH.sub("", before))) != before:
                yield f"{plain}{BLANK}{after}"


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
