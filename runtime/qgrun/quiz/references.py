"""Words that refer to something which a pupil cannot see, once a text is out of its passage."""

import re
from itertools import pairwise, takewhile

from qgrun.quiz.items import BLANK
from qgrun.quiz.sentences import Sentence
from qgrun.quiz.words import words_of
from qgrun.text.analysis.tokens import word_set

_POINTING = re.compile(
    r"^(?:that|those|(?:any|some|many|most|each|one) (?:that|is|are|was|were|has|have))\b"
    r"|\b(?:this|these|those(?! (?:who|that|of)\b)|such(?! as)|here|following"
    r"|former|latter|himself|herself|ones|(?:above|below)(?! \w)"
    r"|the (?:first|second|third|two|three)(?=$|[,.?]| (?:is|was|are|were|at|in)\b)"
    r"|(?<=\w )one(?= (?:about|in) \D|[,.?]))\b",
    re.I,
)
# The tags of what each pronoun can stand for.
_ANTECEDENTS = {
    **dict.fromkeys(("he", "she", "him", "her", "his"), ("NNP", "PERSON")),
    **dict.fromkeys(("they", "them", "their"), ("NNS", "NNPS")),
    **dict.fromkeys(("it", "its"), ("NN", "NNP")),
}
_NOUN_TAGS = {"they": "NNS", "them": "NNS", "their": "NNS", "it": "NN", "its": "NN"}
_PERSONAL = word_set("he she it they him them")
_OBJECT = re.compile(r"\b(?:him|them|it(?=[,.?]| (?:in|to|at|on|as|with|from|by)\b))\b")
_CONJUNCTIONS = word_set("because since if when while although though that as once until before")
_COMPARING = word_set(
    "also another other others same later earlier again instead too either neither both further "
    "similar opposite alternative different differently next rest remaining result example "
    "return follow followed"
)
_SUMMING_UP = word_set(
    "idea claim matter danger problem method practice process effect device solution answer "
    "question approach theory system change event reason difference technique term"
)
_SPECIFYING = word_set(f"of that which who called known between {BLANK}")
_LINK = (
    "however|instead|then|later|next|therefore|thus|meanwhile|finally|though|for example"
    "|for instance|(?:by|in) contrast|as a result|for this reason|even so|in turn|in addition"
)
_OPENING_LINK = re.compile(rf"^(?:(?:but|and|so|yet) |(?:{_LINK}),? )", re.I)
_ASIDE = re.compile(
    rf", (?:{_LINK})(?:,(?! (?:and|but) )|(?=[,.]))|(?<!,)(?<!and) (?:also|therefore|then)\b"
    r"| in this way(?= is | are )"
)


def unlinked(statement: str) -> str:
    """Without the words that tie it to the sentence before."""
    return _ASIDE.sub("", _OPENING_LINK.sub("", statement))


def dangles(text: str, sentence: Sentence) -> bool:
    """Whether a word points at something that `text`, which draws on `sentence`, does not name.
    Only a possessive can stand for the subject of its own clause."""
    tags = _tags(sentence)
    seen, nouns, verbs, last = set[str](), 0, 0, ""
    for word in re.findall(r"\w+", text.lower()):
        if word in _ANTECEDENTS and seen.isdisjoint(_ANTECEDENTS[word]):
            return True
        is_object = word in ("him", "them", "it") and last.startswith(("VB", "IN", "TO"))
        is_late = verbs + nouns > 1 if is_object else not seen.isdisjoint(("CC", "WDT", "WRB"))
        if word in _PERSONAL and not (verbs and is_late):
            return True
        tag = "CC" if word in _CONJUNCTIONS else tags.get(word, "")
        verbs += tag.startswith("VB") and tag != "VBG" and not last.startswith("VB")
        nouns += bool(verbs) and tag.startswith(("NN", "PERSON"))
        seen.add(last := tag)
    return bool(_POINTING.search(text))


def resolved(sentence: Sentence, span: range, head: int) -> str:
    """A noun phrase, with the sentence's subject in place of a pronoun that can only mean that: "a
    disease that weakened sailors", from "Sailors feared scurvy, a disease that weakened them"."""
    words, labels, text = sentence.tokens.words, sentence.labels, sentence.text_of(span)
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
    doubt = 0.15 * len(_COMPARING.intersection(words_of(text))) + 0.15 * len(_OBJECT.findall(text))
    if "than" not in words:
        doubt += 0.2 * any(
            a in ("a", "much", "far") and tags.get(b) == "JJR" for a, b in pairwise(words)
        )
    for i in (i for i, word in enumerate(words) if word == "the"):
        phrase = list(takewhile(lambda x: tags.get(x, "")[:2] in ("NN", "JJ"), words[i + 1 :]))
        is_specified = not _SPECIFYING.isdisjoint(words[i + 1 + len(phrase) :][:1])
        is_unique = any(tags[x] in ("JJS", "NNP", "NNPS") or x == "first" for x in phrase)
        if phrase and not (is_specified or is_unique):
            is_subject = i == 0 or words[i - 1] in ("did", "does", "was", "is")
            doubt += 0.25 if phrase[-1] in _SUMMING_UP else 0.12 if is_subject else 0.04
    return doubt


def _tags(sentence: Sentence) -> dict[str, str]:
    labelled = zip(sentence.tokens.words, sentence.labels.tag, sentence.labels.entity, strict=True)
    return {word: "PERSON" if entity[2:] == "PERSON" else tag for word, tag, entity in labelled}
