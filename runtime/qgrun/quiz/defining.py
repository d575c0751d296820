"""Finding the words with which a sentence defines a term.

The patterns go by words and tags, since the parse often errs in the long phrases that define.
"""

import re
from collections.abc import Iterator

from qgrun.quiz.phrases import Phrase, phrase_at
from qgrun.quiz.references import dangles, resolved
from qgrun.quiz.sentences import Sentence
from qgrun.quiz.wording import GENERAL_NOUNS, telling_stems
from qgrun.quiz.words import FUNCTION_WORDS
from qgrun.text.analysis.candidates import VAGUE_NOUNS
from qgrun.text.analysis.tokens import ARTICLES, word_set

FINITE = ("VBZ", "VBP", "VBD", "MD")
CALLED = r"(?:called|termed|named|known as|(?:referred to|described|classed) as|said to be)"
POINTERS = word_set("this these such our")
# "The result is erosion" does not say what erosion is.
SAYS_NO_SORT = word_set(
    "result solution alternative example danger sign remedy opposite answer safeguard rest cause "
    "reason consequence drawback advantage benefit exception key"
)
# In "a kind of tax" or "a mesh of threads", the second noun says more.
PARTITIVES = word_set(
    "kind kinds type types form forms sort group groups set sets piece pieces part parts pair "
    "series collection cluster patch mass body fragment fragments stretch section network chain "
    "succession sequence class unit units mesh"
)

_MOST_WORDS = 24
_PLAIN_WORDS = 7  # the fewest that define a term which the author did not mark
_ADVERB = r"(?:\w+(?<![bpi])ly|often|also|now|sometimes|together)"
_IS = rf"(?:is|are|was|were|became|becomes?|came to be)(?: {_ADVERB})?"
_MEANS = r"(?:means|meant|refers? to|involves|(?:is|are|can be) defined as)"
_OPENING = r"(?: (?:an?|the|its|their))?(?: [\"'])?"
# What stands between a term and a definition that follows it, or one that comes before it.
_SAYS = re.compile(
    rf"(?:[\"'] )?(?:, (?:(?!an? |the |or )[^,]+ , )?|\( [^)]+ \) )?"
    rf"(?:comes from [^,]+ and )?(?:{_MEANS}|{_IS}) "
)
_EXPLAINS = re.compile(
    rf"(?:, which (?:{_MEANS}|{_IS})|, (?:or \w+ ,(?= an? | the )|or|meaning|that is ,)"
    r"|[,:(—–]|--) "
)
_NAMES_SUBJECT = re.compile(rf" (?:{_IS}( {CALLED})?|makes|forms){_OPENING}$")
_NAMES_OBJECT = re.compile(
    rf"(.*\b(?:calls?|called|refer to|describe) )((?:the|an?|this|such) .+?)"
    rf"(?: as{_OPENING}| an?| the)?$"
)
_NAMES_NOUN = re.compile(
    rf"(?:(?: ,)?(?: (?:which|that) {_IS}| {_ADVERB})? {CALLED}{_OPENING}"
    rf"|(?: , which| that)(?: \w+){{1,3}} (?:calls?|called|named|termed){_OPENING}"
    r"| ,(?: or| the)?| \()$"
)
_LEADS_TO_TERM = re.compile(
    r"(?:.* , (?:and |but |while |whereas )?)?(?:the word|the term|an?|the)? ?[\"']?"
)
_REFERS_ELSEWHERE = re.compile(
    r"\b(?:that|which) (?:it|they)\b|\b(?:later|earlier|one|two)$|^(?:\S+ ){1,3}(?:of|in) its\b"
)

_RELATIVES = word_set("that which who whom whose where when how what")
_SUBORDINATING = _RELATIVES | word_set("as if until before after")
_NEW_CLAUSE = word_set("because since although though while whereas but yet . ; : ( ) — – --")
_JOINTS = word_set("and but so while whereas")
NOT_DEFINING = word_set(
    "one another other others some many most both each not no next same similar remaining "
    "further certain"
)
_QUALIFYING = _RELATIVES | word_set("of at by in for")
_QUALIFYING_TAGS = ("WDT", "WP", "VBG", "VBN")
_UNFINISHED = word_set("between from than so how more less same")  # each waits for a second part
_MODIFIERS = ("JJ", "NN", "CD", "VBN", "VBG", "POS", "HYPH")


def definitions_in(sentence: Sentence) -> Iterator[tuple[Phrase, range]]:
    """Each term that the sentence defines, with the tokens of its fullest definition. One whose
    end leans on the passage is cut short."""
    marked = sentence.term_spans
    for span in marked or _plain_terms(sentence):
        term = phrase_at(sentence, span)
        wholes = filter(None, (noun_after(term), *(_before(term) if marked else ())))
        parts = (x for y in wholes for x in (reversed(parts_of(sentence, y)) if marked else [y]))
        found = next((part for part in parts if _defines(term, part)), None)
        if found and term.form in ("noun", "name"):
            yield term, found


def stand_ins(sentence: Sentence) -> Iterator[tuple[Phrase, range]]:
    """Noun phrases that define nothing but could pass for a definition: "a narrow pass"."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    for start in range(1, len(words) - 2):
        is_plural = tags[start] == "JJ" and tags[start - 1].startswith(("VB", "IN"))
        if words[start] not in ("a", "an") and not is_plural:
            continue
        parts = parts_of(sentence, range(start, max(phrase_end(sentence, start), start + 1)))
        span = next((x for x in parts if words[x.stop : x.stop + 1] != ["of"]), parts[0])
        head, own = head_of(sentence, span), set(tags[span.start : span.stop])
        is_plain = own <= {"DT", "JJ", "NN", "NNS", "IN"} and (tags[head] == "NNS") == is_plural
        is_plain &= NOT_DEFINING.union(POINTERS, ["the", "few"]).isdisjoint(
            words[start : span.stop]
        )
        is_free = not any(i in span for term in sentence.term_spans for i in term)
        if (
            is_plain
            and is_free
            and not is_slight(sentence, span)
            and _is_noun_phrase(sentence, span)
        ):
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


def parts_of(sentence: Sentence, span: range) -> list[range]:
    """A noun phrase cut short wherever what is left is still one, and lastly whole."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    head, parts = head_of(sentence, span), []
    for i in range(head + 1, span.stop - 1):
        kept = range(head + 1, i)
        has_clause = any(words[x] in _RELATIVES or tags[x][0] == "V" for x in kept)
        has_verb = any(tags[x] in FINITE for x in kept)
        if "," in words[head:i]:
            break
        if not has_clause:
            is_joint = tags[i] in ("IN", "TO", "VBN", "WDT", "WP", "WRB", "RB")
            is_joint &= words[i] != "of" or (i == head + 1 and words[head] not in PARTITIVES)
        else:
            is_joint = words[i] == "and" and tags[i + 1][0] == "V"
            is_joint |= words[i] in ("that", "who", "when", "so")
            is_joint &= has_verb or _RELATIVES.isdisjoint(words[head:i])
        if is_joint and tags[i - 1][:2] == "NN" and _UNFINISHED.isdisjoint(words[span.start : i]):
            parts.append(range(span.start, i))
    return [*parts, span]


def is_slight(sentence: Sentence, span: range) -> bool:
    """Whether it says too little to define anything: "a process", "smaller units", "the skin"."""
    if head_of(sentence, span) == span[-1]:
        tags = set(sentence.labels.tag[span.start : span.stop])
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


def clause_starts(sentence: Sentence, stop: int) -> list[int]:
    """The places before `stop` where a subject may begin."""
    words = sentence.tokens.words
    commas = (i for i in range(stop - 1) if words[i] in (",", ";", ":"))
    return [int(words[0] in _JOINTS), *(i + 1 + (words[i + 1] in _JOINTS) for i in commas)]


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


def noun_after(term: Phrase) -> range | None:
    """ "A delta is a fan of silt", "a delta, a fan of silt" or "the word delta for a fan"."""
    sentence, span = term.sentence, term.span
    words, tags = sentence.tokens.words, sentence.labels.tag
    before, after = " ".join(words[: span.start]), " ".join(words[span.stop :])
    says = _SAYS.match(after)
    if says and not (_LEADS_TO_TERM.fullmatch(before) or re.search(_MEANS, says[0])):
        says = None
    if re.search(r"\bdefine[sd]?(?: an?)?$", before):
        says = re.match("as ", after)
    if before.endswith((" word", " term")):
        says = says or re.match(r"(?:for|to (?:mean|describe)) ", after)
    if not (link := says or _EXPLAINS.match(after)):
        return None
    start = span.stop + len(link[0].split())
    found = range(start, phrase_end(sentence, start))
    if link[0] == ", " and found:
        is_qualified = "".join(tags[head_of(sentence, found) + 1 :][:1]) in _QUALIFYING_TAGS
        is_listed = words[start] not in ARTICLES and not (term.is_plural or is_qualified)
        is_fronted = tags[0] in ("IN", "WRB") and {",", *FINITE}.isdisjoint(tags[: span.start])
        is_fronted &= "," not in words[found.stop :][:1]
        if is_listed or is_fronted or {",", "and", "or"} & set(words[start : start + 2]):
            return None
    return found


def _before(term: Phrase) -> Iterator[range | None]:
    """ "A fan of silt is called a delta", "we call a fan of silt a delta" or "a fan of silt called
    a delta"."""
    sentence, span = term.sentence, term.span
    words, tags = sentence.tokens.words, sentence.labels.tag
    before = " ".join(words[: span.start])
    if link := _NAMES_SUBJECT.search(before):
        stop = span.start - len(link[0].split())
        if words[stop - 1] == "," and "," in words[: stop - 1]:  # it ends an aside
            stop = phrase_end(sentence, 0)
        if words[:stop][-3:] == ["in", "this", "way"] and tags[stop - 4] not in FINITE:
            stop -= 3
        starts = (x for x in clause_starts(sentence, stop) if phrase_end(sentence, x) >= stop)
        subject = range(next(starts, stop), stop)
        own = set(tags[subject.start : stop])
        is_qualified = own & {"WDT", "WRB", "WP"} or ("IN" in own and not own & {"JJS", "RBS"})
        is_last = words[span.stop : span.stop + 1] in (["."], [","], [";"], ["and"])
        if link[1] or (is_qualified and is_last):
            yield _unpointed(sentence, subject)
    elif link := _NAMES_OBJECT.fullmatch(before):
        start = len(link[1].split())
        yield _unpointed(sentence, range(start, start + len(link[2].split())))
    elif (link := _NAMES_NOUN.search(before)) and words[span.stop : span.stop + 1] == [","]:
        stop = span.start - len(link[0].split())  # "The loss of soil to floods, or erosion, is"
        if phrase_end(sentence, 0) == stop and "".join(tags[span.stop + 1 :][:1]) in FINITE:
            yield _unpointed(sentence, range(stop))
    yield noun_before(term)


def _unpointed(sentence: Sentence, span: range) -> range:
    """ "A fan of silt", from "such a fan of silt"."""
    return span[1:] if span and sentence.tokens.words[span.start] in POINTERS else span


def noun_before(term: Phrase) -> range | None:
    """ "A fan of silt", in "a fan of silt called a delta"."""
    sentence, span = term.sentence, term.span
    words, tags = sentence.tokens.words, sentence.labels.tag
    if not (link := _NAMES_NOUN.search(" ".join(words[: span.start]))):
        return None
    following = words[span.stop : span.stop + 2]
    if link[0] == " ," and following not in ([",", "that"], [",", "which"]):
        return None
    if link[0] == " , the" and following[:1] not in ([","], ["."]):
        return None  # "Under a lens, the nucleus is dark"
    stop = span.start - len(link[0].split())
    start = _run_start(sentence, stop)
    # The blood is not what is named, in "a liquid in the blood called plasma".
    is_object = start > 1 and tags[start - 1] == "IN" and tags[start - 2].startswith("NN")
    if start < stop and is_object and (words[start] == "the" or link[0].startswith(" ,")):
        outer = _run_start(sentence, start - 1)
        is_new = words[outer] in ("a", "an") or (term.is_plural and tags[outer] == "JJ")
        if is_new and (tags[start - 2] == "NNS") == term.is_plural:
            return range(outer, stop)
        if words[start] == "the" and link[0] != " , the":
            return None
    # Nor is the chain, in "a chain of units called acids".
    if term.is_plural and start < stop and tags[head_of(sentence, range(start, stop))] == "NN":
        start = max((i + 1 for i in range(start, stop) if words[i] == "of"), default=stop)
    return _unpointed(sentence, range(start, stop)) if start < stop else None


def _run_start(sentence: Sentence, stop: int) -> int:
    """Of the nouns, with their adjectives and articles and joined by "of", that end at `stop`."""
    words, tags, start = sentence.tokens.words, sentence.labels.tag, stop
    while start and (tags[start - 1].startswith(_MODIFIERS) or words[start - 1] == "of"):
        if tags[start - 2 : start] in (["NN", "VBN"], ["NNS", "VBN"]):
            break  # it is the verb, in "the trade formed guilds"
        start -= 1
        if words[start - 1] in ARTICLES and start > 1 and words[start - 2] == "of":
            start -= 1
    start -= bool(start) and words[start - 1] in ARTICLES
    while start < stop and tags[start] in ("VBG", "IN"):  # as in "leaving long scratches"
        start += 1
    return start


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
    return sentence.is_list_comma(comma) or (has_verb and goes_on) or is_last


def _has_main_verb(sentence: Sentence, span: range) -> bool:
    """The annotator takes many a participle, as in "is a fan of silt left by floods", for a past
    tense."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    for i in span:
        if words[i] in _SUBORDINATING or (tags[i] == "PRP" and tags[i - 1][:2] == "NN"):
            break
        is_apposed = words[span.start - 1] == "," and "VBD" in tags[: span.start]
        is_apposed &= words[0] not in _SUBORDINATING | _NEW_CLAUSE
        is_participle = tags[i] == "VBD" and (is_apposed or not {"VBZ", "VBP"}.isdisjoint(tags))
        if tags[i] in FINITE and not (is_participle and tags[i + 1 : i + 2] != ["DT"]):
            return True
    return False


def _has_plural_subject(sentence: Sentence, span: range, term: Phrase) -> bool:
    """Whether something before the span could be what its "them" or "their" means."""
    labels = sentence.labels
    return any(
        labels.relation[i].startswith("nsubj") and labels.tag[i] in ("NNS", "NNPS", "PRP")
        for i in range(span.start)
        if i not in term.span
    )


def _is_noun_phrase(sentence: Sentence, span: range) -> bool:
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
    return not (is_list or is_verbal or _has_main_verb(sentence, span))


def _defines(term: Phrase, span: range) -> bool:
    """Whether the span is a noun phrase that says enough, and says it without the passage."""
    sentence = term.sentence
    words, tags = (x[span.start : span.stop] for x in (sentence.tokens.words, sentence.labels.tag))
    head = head_of(sentence, span)
    text, size = resolved(sentence, span, head), head - span.start + 1
    if len(text.split()) > _MOST_WORDS or is_slight(sentence, span) or term.is_in(text):
        return False
    if term.is_term and words[0] == "how" and sentence.tokens.words[span.start - 1] == "is":
        return not dangles(text, sentence)
    if is_cut(sentence, span):
        return False
    link = sentence.tokens.words[span.start - 1]
    if words[0].endswith("ing") and (term.is_process or link in ("means", "involves")):
        return False  # "rewarding small steps" is no sort of step
    if NOT_DEFINING.intersection(words[:size]) or not _is_noun_phrase(sentence, span):
        return False
    if words[size - 1] in SAYS_NO_SORT and _RELATIVES.isdisjoint(words[size:][:1]):
        return False
    if not term.is_term:
        is_judged = {"JJS", "RBS", "JJR"} & set(tags[:size]) or words[size - 1] in VAGUE_NOUNS
        is_qualified = not _QUALIFYING.isdisjoint(words[size:][:1]) or "VBN" in tags[size:][:1]
        if is_judged or "main" in words[:size] or len(words) < _PLAIN_WORDS or not is_qualified:
            return False
    is_own = "them" not in words and bool(re.search("NNS (?:WDT|WP|VBG)|WDT .*NNS", " ".join(tags)))
    is_own = is_own or (term.is_plural and "that" in words)
    is_borrowed = re.search(r"\b(?:them|their)\b", text) and not is_own
    if is_borrowed and _has_plural_subject(sentence, span, term):
        return False
    return not (dangles(text, sentence) or _REFERS_ELSEWHERE.search(text))
