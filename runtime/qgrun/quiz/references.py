"""Words that refer to something which a pupil cannot see, once a text is out of its passage."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from qgrun.quiz.choices.sorts import only_sort
from qgrun.quiz.items import BLANK
from qgrun.quiz.sentences import Sentence
from qgrun.quiz.words import stems_of, words_of
from qgrun.text.analysis.tokens import word_set

_POINTING = re.compile(
    r"^(?:that|those|(?:any|some|many|most|each|one) (?:that|is|are|was|were|has|have))\b"
    r"|^(?:known as|others|one (?:cause|result|purpose) is\b|you may"
    r"|there (?!is|are|was|were|ha|can|may|must|will)|each \w+s\b)"
    r"|\b(?:in the same way(?! as| that)|subsequently"
    r"|in return(?! for)|goes further|the remaining|corresponding"
    r"|respective|resulting(?! from| in)|(?:ha[sd]|have) none"
    r"|inside(?=$|[,.?]))\b"
    r"|^the (?:\w+est|best known|most \w+|last)(?=,| (?:is|was|are|were|today|to|in)\b)"
    r"|\b(?:(?:in|at|of|to|between|from|by|when|on|for) that(?= \w+\b(?<!of))|doing so|do(?:es)? so"
    r"|by then|this|these|those(?! (?:who|that|of)\b)|such(?! as)|here|following"
    r"|former|latter|himself|herself|ones|(?:above|below)(?! \w)"
    r"|the (?:first|second|third|two|three)(?=$|[,.?]| (?:is|was|are|were|at|in|to)\b)"
    r"|(?<=\w )(?<!er )one(?= (?:about|in|on|\w+ed|left|was) \D|[,.?]))\b",
    re.I,
)
# The tags of what each pronoun can stand for.
_ANTECEDENTS = {
    **dict.fromkeys(("he", "she", "him", "her", "his"), ("NNP", "PERSON")),
    **dict.fromkeys(("they", "them", "their", "themselves"), ("NNS", "NNPS")),
    **dict.fromkeys(("it", "its"), ("NN", "NNP")),
}
_NOUN_TAGS = {"they": "NNS", "them": "NNS", "their": "NNS", "it": "NN", "its": "NN"}
_OUR_TAGS = {"is": "VBZ", "anyone": "PRP", "everyone": "PRP", "others": "PRP"}
_PERSONAL = word_set("he she it they him them")
_OBJECT = re.compile(r"\b(?:him|them|it(?=[,.?]| (?:in|to|at|on|as|with|from|by|into)\b))\b")
_EMPTY_IT = re.compile(
    r"\bit(?= takes \w+ (?:to|for)\b| (?:is |was )?\w+(?:ble|ult|al|sy) to\b"
    r"| (?:hard|easi)\w* (?:to|for)\b)",
    re.I,
)
_COUNTED = re.compile(r"(?:any|some|many|most|each|both|about \w+) (?:then |also )?(\w+)", re.I)
_CONJUNCTIONS = word_set(
    "because since if when while although though that as once until before than"
)
_COMPARING = word_set(
    "also another other others same later earlier again instead too either neither both further "
    "similar opposite alternative different differently next rest remaining result example "
    "return follow followed successor rival victor version examples"
)
SUMMING_UP = word_set(
    "idea claim matter danger problem method practice process effect device solution answer "
    "question approach argument theory system change event reason difference technique term "
    "view account explanation"
)
# "Proposed a simpler approach" leaves it to the next sentence to say what was proposed.
_UNTOLD = re.compile(
    rf"\ban? (?:\w+ ){{0,2}}(?:{'|'.join(sorted(SUMMING_UP))}|relationship|state|example|way)"
    r"(?=[.?]| (?:in \d|was|excavated))"
)
_POINTED_AT = SUMMING_UP | word_set("amount conclusion statement")
_BEFORE_POINTER = word_set("if why how with for into bring")
_SPECIFYING = word_set(f"of that which who called known between {BLANK}")
_LINK = (
    "however|instead|then|later|next|therefore|thus|meanwhile|finally|though|for example"
    "|for instance|(?:by|in) contrast|as a result|for this reason|even so|in turn|in addition"
    "|alternatively|in fact|in reality|similarly|nevertheless|on the other hand|ironically"
)
_OPENING_LINK = re.compile(
    rf"^(?:(?:but|and|so(?! much| many)|yet) |(?:{_LINK}),? (?!of |to ))", re.I
)
_FRONTED_LINK = re.compile(rf"^((?:By|In|With|When|If|During|After|At|On) [^,]+), (?:{_LINK}),")
_ASIDE = re.compile(
    rf", (?:{_LINK})(?:,(?! (?:and|but) )|(?=[,.]))"
    r"|(?<!,)(?<!and)(?<![Bb]y) (?:also|therefore|then)\b| instead(?=[.?]|$)"
)


def unlinked(statement: str) -> str:
    """Without the words that tie it to the sentence before."""
    statement = _FRONTED_LINK.sub(r"\1,", _OPENING_LINK.sub("", statement))
    return _ASIDE.sub("", statement)


def named(text: str, sentence: Sentence) -> str:
    """With the name of the person whom an opening "he", "she" or "his" means."""
    if not sentence.person or "VBD" not in sentence.labels.tag:
        return text
    opening = r"^((?:In \d+,? |There )?)(?:[Hh]e|[Ss]he|([Hh]is))\b"
    return re.sub(opening, lambda x: x[1] + sentence.person + "'s" * bool(x[2]), text)


def dangles(text: str, sentence: Sentence) -> bool:
    """Whether a word points at something that `text`, which draws on `sentence`, does not name."""
    known = _tags(sentence)
    if (opener := _COUNTED.match(text)) and known.get(opener[1], "").startswith(("VB", "MD")):
        return True
    if any(x in text and not _is_repeated(x, text) for x in _thats(sentence)):
        return True
    words = re.findall(r"\w+", _EMPTY_IT.sub("", text).lower())
    tags = ["CC" if word in _CONJUNCTIONS else known.get(word, "") for word in words]
    if any(_is_loose(word, tags[:i]) for i, word in enumerate(words) if word in _ANTECEDENTS):
        return True
    return not all(_repeats(text, match, known) for match in _POINTING.finditer(text))


def _thats(sentence: Sentence) -> Iterator[str]:
    """Each phrase such as "that amount". The annotator often takes its "that" for a conjunction."""
    words, tags = sentence.tokens.words, sentence.labels.tag
    for i in (i for i in range(1, len(words) - 1) if words[i] == "that"):
        noun = next((x for x in range(i + 1, len(tags)) if tags[x] not in ("JJ", "VBN")), i)
        is_counted = words[noun] in _POINTED_AT or tags[i] == "DT"
        if tags[noun] == "NN" and (is_counted or words[i - 1] in _BEFORE_POINTER):
            yield sentence.text_of(range(i, noun + 1))


def _is_repeated(phrase: str, text: str) -> bool:
    return stems_of(phrase.split()[-1]) <= stems_of(text.partition(phrase)[0])


def _is_loose(pronoun: str, before: list[str]) -> bool:
    """Whether nothing can be what it means. `before` has the tags of the words before it. Only a
    possessive can stand for the subject of its own clause."""
    nouns = [i for i, tag in enumerate(before) if tag in _ANTECEDENTS[pronoun]]
    if before[-2:] in (["NN", "IN"], ["NNS", "IN"]) and pronoun in _PERSONAL and len(nouns) < 3:
        nouns = [i for i in nouns if i != len(before) - 2]  # "a form of it" is not the form's
    if not nouns or pronoun not in _PERSONAL:
        return not nouns or (pronoun in ("its", "their") and _lacks_owner(pronoun, before))
    verb = next((i for i, tag in enumerate(before) if tag[:2] == "VB" and tag != "VBG"), None)
    if verb is None:
        return not (pronoun == "them" and len(nouns) > 2)  # "roads, ports and links between them"
    has_clauses = not {"CC", "WDT", "WRB"}.isdisjoint(before)
    if pronoun in ("him", "them", "it") and before[-1].startswith(("VB", "IN", "TO")):
        is_second_verb = any(tag[:2] == "VB" for tag in before[verb + 1 :])
        return nouns[-1] < verb and not (has_clauses and is_second_verb)
    return not (has_clauses or before[-1].startswith("NN"))  # or as in "the tools they carry"


def _lacks_owner(possessive: str, before: list[str]) -> bool:
    """In "At times, their eyes moved" and "Plants and algae use its light". `before` has the tags
    of the words before it."""
    if not any(tag.startswith("VB") for tag in before):
        return before[0] == "IN" or before[-1] == "NN"
    return possessive == "its" and before[-2:] in (["NNS", "VBP"], ["NN", "VBP"])


def _repeats(text: str, pointer: re.Match[str], tags: dict[str, str]) -> bool:
    """Whether it is like "those wants", after "what customers want"."""
    following = words_of(text[pointer.end() :])[:1]
    is_noun = all(tags.get(word, "").startswith("NN") for word in following)
    return is_noun and not stems_of(" ".join(following)).isdisjoint(
        stems_of(text[: pointer.start()])
    )


def resolved(sentence: Sentence, span: range, head: int) -> str:
    """A noun phrase, with the sentence's subject in place of a pronoun that can only mean that: "a
    disease that weakened sailors", from "Sailors feared scurvy, a disease that weakened them"."""
    words, labels, text = sentence.tokens.words, sentence.labels, sentence.uncapitalised(span)
    pronoun = next((i for i in span if words[i] in _NOUN_TAGS), None)
    subject = next((i for i in range(span.start) if labels.relation[i].startswith("nsubj")), None)
    if pronoun is None or subject is None or any(subject in x for x in sentence.term_spans):
        return text
    tag = _NOUN_TAGS[words[pronoun]]
    if labels.tag[subject] != tag or tag in labels.tag[head + 1 : pronoun]:
        return text
    is_not_head = words[pronoun] == "them" or words[pronoun - 1] in ("that", "which")
    if labels.tag[head] == tag and not is_not_head:
        return text
    start = subject
    while start and labels.tag[start - 1] in ("JJ", "NN", "DT"):
        start -= 1
    noun = sentence.uncapitalised(range(start, subject + 1))
    if labels.tag[pronoun] == "PRP$":
        noun += "'" if noun.endswith("s") else "'s"
    return re.sub(rf"\b{words[pronoun]}\b", lambda _: noun, text, count=1)


def presuming(text: str, sentence: Sentence) -> float:
    """The doubt that comes of words such as "also", "them" and a bare "the colony"."""
    tags, words = _tags(sentence), re.findall(r"[\w'’-]+|[,.?]", text.lower())
    doubt = 0.15 * len(_COMPARING.intersection(words_of(text))) + 0.25 * len(_OBJECT.findall(text))
    if "than" not in words:
        doubt += 0.2 * any(
            a in ("a", "much", "far") and tags.get(b) == "JJR" for a, b in pairwise(words)
        )
    doubt += 0.3 * bool(_UNTOLD.search(text))
    for noun, is_subject in bare_definites(text, sentence):
        doubt += 0.25 if noun in SUMMING_UP else 0.12 if is_subject else 0.04
    return doubt


def bare_definites(text: str, sentence: Sentence) -> list[tuple[str, bool]]:
    """The noun of each phrase such as "the colony", and whether it is a subject."""
    tags, words = _tags(sentence), re.findall(r"[\w'’-]+|[,.?]", text.lower())
    found, names = [], re.findall(r"(?<= )[A-Z]\w+", text)
    names = [name.lower() for name in names]
    for i in (i for i, word in enumerate(words) if word == "the"):
        phrase = list(
            takewhile(lambda x: tags.get(x, "")[:2] in ("NN", "JJ", "PE"), words[i + 1 :])
        )
        is_specified = not _SPECIFYING.isdisjoint(words[i + 1 + len(phrase) :][:1])
        is_unique = any(
            tags[x] in ("JJS", "NNP", "NNPS") or x in names or x == "first" for x in phrase
        )
        if phrase and not (is_specified or is_unique):
            found.append((phrase[-1], i == 0 or words[i - 1] in ("did", "does", "was", "is")))
    return found


def _is_someone(word: str, tag: str) -> bool:
    return tag == "NN" and only_sort(word) == "person"


def _tags(sentence: Sentence) -> dict[str, str]:
    labelled = zip(sentence.tokens.words, sentence.labels.tag, sentence.labels.entity, strict=True)
    tags = {
        word: "PERSON" if entity[2:] == "PERSON" or _is_someone(word, tag) else tag
        for word, tag, entity in labelled
    }
    return dict.fromkeys(sentence.person.lower().split(), "PERSON") | tags | _OUR_TAGS
