"""Where a noun phrase begins and ends, and where it can be cut short.

These go by words and tags, since the parse often errs in the long phrases that define.
"""

from collections.abc import Iterator

from qgrun.quiz.choices.sorts import is_tangible
from qgrun.quiz.phrases import Phrase, phrase_at
from qgrun.quiz.sentences import Sentence
from qgrun.quiz.wording import telling_stems
from qgrun.quiz.words import FUNCTION_WORDS
from qgrun.text.analysis.tokens import ARTICLES, word_set

FINITE = ("VBZ", "VBP", "VBD", "MD")
POINTERS = word_set("this these such our")
# In "a kind of tax" or "a mesh of threads", the second noun says more.
PARTITIVES = word_set(
    "kind kinds type types form forms sort group groups set sets piece pieces part parts pair "
    "series collection cluster patch mass body fragment fragments stretch section network chain "
    "succession sequence class unit units mesh"
)
RELATIVE_WORDS = word_set("that which who whom whose where when how what")
_SUBORDINATING = RELATIVE_WORDS | word_set("as if until before after")
_NEW_CLAUSE = word_set("because since although though while whereas but yet . ; : ( ) — – --")
NOT_DEFINING = word_set(
    "one another other others some many most both each not no next same similar remaining "
    "further certain"
)
_TYING = NOT_DEFINING | POINTERS | word_set("the few")
_UNFINISHED = word_set("between from than so how more less same")  # each waits for a second part
_MODIFIERS = ("JJ", "NN", "CD", "VBN", "VBG", "POS", "HYPH")


def stand_ins(sentence: Sentence) -> Iterator[tuple[Phrase, range]]:
    """Noun phrases that define nothing but could pass for a definition: "a narrow pass"."""
    words, tags, terms = sentence.tokens.words, sentence.labels.tag, sentence.term_spans
    for start in range(1, len(words) - 2):
        is_plural = tags[start] == "JJ" and tags[start - 1].startswith(("VB", "IN"))
        if words[start] not in ("a", "an") and not is_plural:
            continue
        whole = range(start, max(phrase_end(sentence, start), start + 1))
        parts = parts_of(sentence, whole, head_of(sentence, whole))
        span = next((x for x in parts if words[x.stop : x.stop + 1] != ["of"]), parts[0])
        head, own = head_of(sentence, span), set(tags[span.start : span.stop])
        is_plain = own <= {"DT", "JJ", "NN", "NNS", "IN"} and (tags[head] == "NNS") == is_plural
        is_tied = any(words[i] in _TYING or any(i in x for x in terms) for i in span)
        is_sound = is_noun_phrase(sentence, span) and not is_slight(sentence, span)
        if is_plain and is_sound and not is_tied:
            yield phrase_at(sentence, range(start, head + 1)), span


def head_of(sentence: Sentence, definition: range) -> int:
    """The last of its first run of nouns, which says what sort of thing is defined."""
    tags = sentence.labels.tag
    ends = (
        i
        for i in definition
        if tags[i].startswith("NN")
        and (i == definition[-1] or not tags[i + 1].startswith(("NN", "POS", "HYPH")))
    )
    return next(ends, definition.start)


def parts_of(sentence: Sentence, span: range, head: int) -> list[range]:
    """A noun phrase cut short wherever what is left is still one, and lastly whole."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    parts = []
    for i in range(head + 1, span.stop - 1):
        kept = range(head + 1, i)
        has_clause = any(words[x] in RELATIVE_WORDS or tags[x][0] == "V" for x in kept)
        has_verb = any(tags[x] in FINITE for x in kept)
        if "," in words[head:i]:
            break
        if not has_clause:
            is_joint = tags[i] in ("IN", "TO", "VBN", "WDT", "WP", "WRB", "RB")
            is_joint &= "CD" not in tags[head:i]  # "a ridge some 900 miles long"
            if words[i] == "of" or (words[i] == "in" and i == head + 1):
                # "A low wall" is something, but "a wide range" is not.
                is_thing = is_tangible(words[head]) and words[head] not in PARTITIVES
                is_joint = i == head + 1 and is_thing and words[span.start] != "the"
        else:
            is_joint = words[i] == "and" and tags[i + 1][0] == "V"
            is_joint |= words[i] in ("that", "who", "when", "so")
            is_joint &= has_verb or RELATIVE_WORDS.isdisjoint(words[head:i])
        if is_joint and tags[i - 1][:2] == "NN" and _UNFINISHED.isdisjoint(words[span.start : i]):
            parts.append(range(span.start, i))
    return [*parts, span]


def is_slight(sentence: Sentence, span: range) -> bool:
    """Whether it says too little to define anything: "a process", "smaller units", "the skin"."""
    tags = set(sentence.labels.tag[span.start : span.stop])
    if {"CC", "NN", "NNS"}.issuperset(sentence.labels.tag[head_of(sentence, span) : span.stop]):
        is_definite = sentence.tokens.words[span.start] == "the" and not tags & {"POS", "JJS"}
        if is_definite or tags & {"JJR", "CD"}:
            return True
    return len(span) < 6 and len(telling_stems(sentence.text_of(span))) < 2


def is_cut(sentence: Sentence, span: range) -> bool:
    """Whether it ends inside a quotation, or in a clause that has no verb yet."""
    words, tags, text = sentence.tokens.words, sentence.labels.tag, sentence.text_of(span)
    opener = max((i for i in span if words[i] in ("which", "when", "where", "who")), default=None)
    has_verb = opener is None or any(x[0] in "VM" or x == "NNS" for x in tags[opener : span.stop])
    return not has_verb or text.count('"') % 2 == 1 or text.count("“") != text.count("”")


def phrase_end(sentence: Sentence, start: int) -> int:
    """Where the phrase ends. A comma between adjectives, or in a list, does not end it."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    for i in range(start, len(words)):
        if words[i] in _NEW_CLAUSE or (words[i] == "," and not _is_inside(sentence, start, i)):
            return i
        if words[i] == "and" and tags[i + 1 : i + 2] == ["PRP"]:
            return i
    return len(words)


def _is_inside(sentence: Sentence, start: int, comma: int) -> bool:
    """A list of verbs counts too: "that stores data, finds it and guards it"."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    verb = "".join(tags[comma + 1 : comma + 2])
    has_verb = verb in FINITE and verb in tags[start:comma]
    goes_on = any(words[i] == "and" and tags[i + 1][0] == "V" for i in range(comma, len(words) - 1))
    is_last = words[comma + 1 : comma + 2] in (["and"], ["or"]) and "," in words[start:comma][-5:]
    is_last &= {"and", "or"}.isdisjoint(words[start:comma][-3:])
    is_verb_list = tags[comma - 1] in FINITE and words[comma + 2 : comma + 3] == ["and"]
    return sentence.is_list_comma(comma) or (has_verb and goes_on) or is_last or is_verb_list


def has_main_verb(sentence: Sentence, span: range) -> bool:
    """The annotator takes many a participle, as in "is a fan of silt left by floods", for a past
    tense."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    for i in span:
        if words[i] in _SUBORDINATING or (tags[i] == "PRP" and tags[i - 1][:2] == "NN"):
            break
        is_apposed = words[span.start - 1] == "," and "VBD" in tags[: span.start]
        is_apposed &= words[0] not in _SUBORDINATING | _NEW_CLAUSE
        is_participle = tags[i] == "VBD" and (is_apposed or not {"VBZ", "VBP"}.isdisjoint(tags))
        agrees = tags[i] != "VBP" or tags[head_of(sentence, span)] != "NN"
        if tags[i] in FINITE and agrees and not (is_participle and tags[i + 1 : i + 2] != ["DT"]):
            return True
    return False


def is_noun_phrase(sentence: Sentence, span: range) -> bool:
    words, tags = (x[span.start : span.stop] for x in (sentence.tokens.words, sentence.labels.tag))
    size = head_of(sentence, span) - span.start + 1
    if not tags[size - 1].startswith("NN") or tags[-1] in ("CC", "TO") or words[-1] in ARTICLES:
        return False
    for word, tag in zip(words[:size], tags, strict=False):
        is_adjective = tag == "IN" and word not in FUNCTION_WORDS and len(word) > 7  # mistagged
        if not (tag.startswith((*_MODIFIERS, "DT", "PDT", "RB", ",", "CC")) or is_adjective):
            return False
    is_list = tags[size:][:2] in (["CC", "DT"], [",", "DT"])
    is_verbal = tags[0] in ("RB", "CC") or (tags[0] in ("VBN", "VBG") and "DT" in tags[:size])
    return not (is_list or is_verbal or has_main_verb(sentence, span))
