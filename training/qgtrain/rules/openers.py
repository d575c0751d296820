"""The words that open a question, chosen from what kind of thing its answer is."""

import re

from qgrun.text.analysis.candidates import UNITS
from qgrun.text.analysis.people import names_people
from qgrun.text.analysis.tokens import word_set
from qgrun.text.analysis.tree import Tree
from qgtrain.rules.clauses import NoQuestion

Words = list[int | str]  # a position to copy from, or a word of our own


_KINDS = word_set(
    "option setting parameter button function method module command flag file key menu class "
    "attribute variable clause statement tab switch lever valve dial mode field column directory "
    "folder argument property exception header library light indicator tool river act treaty war "
    "battle university company party law theory gland artery nerve muscle bone enzyme hormone "
    "amendment tribe dynasty empire system cycle layer principle effect"
)
_TIME_UNITS = re.compile(
    r"(milli)?seconds?|ms|minutes?|hours?|days?|weeks?|months?|years?|decades?|centuries"
)
_DISTANCES = re.compile(r"k?m|[cm]m|.*met(re|er)s?|miles?|feet|inches|yards")
_PLACES = word_set(
    "nucleus cytoplasm liver brain lungs stomach kidneys intestine membrane atmosphere ocean sea "
    "soil leaves roots cells marrow blood mitochondria chloroplasts core crust mantle room "
    "kitchen garden house barn shed forest village town city valley hall church school harbour "
    "harbor market station directory folder hospital cellar attic"
)
_VAGUE_ADJECTIVES = word_set(
    "other same new old many several various different large small big little own certain great "
    "good important main major whole entire single first last next only most more much few high "
    "low long similar specific particular additional former latter current previous second third"
)
_TIME_PREPOSITIONS = ("in", "on", "at", "during")
_PLACE_PREPOSITIONS = ("in", "at", "on", "inside", "within", "near", "under", "beneath", "behind")
_MOTION = re.compile(
    r"(mov|travel|sail|return|fl[eyo]|went|go|walk|sen[dt]|migrat|ran|rode|drove).*"
)


def noun_opener(tree: Tree, answer: range, head: int) -> Words:
    """For an answer that is a subject or an object: "who", "which valve", "what type of rock"."""
    kind, word = tree.entity[head][2:], tree.words[head]
    if _is_measure(tree, answer, head):
        return _measure_opener(tree, answer, head)
    if kind in ("DATE", "TIME") or tree.pos[head] == "NUM":
        raise NoQuestion
    modifiers = [i for i in answer if i < head and tree.tag[i] != "DT"]
    if word in _KINDS and modifiers and head == answer[-1] and tree.pos[head - 1] != "PRON":
        return ["which", head]
    if kind == "PERSON" or names_people(word) or (kind == "NORP" and tree.tag[head] == "NNPS"):
        return ["who"]
    is_definite = tree.words[answer.start] == "the"
    if len(modifiers) == 1 and not is_definite and head == answer[-1] and tree.pos[head] == "NOUN":
        adjective = modifiers[0]
        if tree.tag[adjective] == "JJ" and tree.words[adjective] not in _VAGUE_ADJECTIVES:
            return ["what", "type", "of", head]
    return ["what"]


def adverbial_opener(tree: Tree, answer: range, head: int, preposition: int) -> Words | None:
    """For an answer whose preposition goes with it: "when", "where", "how long"."""
    kind, word = tree.entity[head][2:], tree.words[preposition]
    if _is_measure(tree, answer, head):
        if _TIME_UNITS.fullmatch(tree.words[head]):
            openers: dict[str, Words] = {
                "for": ["for", "how", "long"],
                "within": ["how", "soon"],
                "after": ["after", "how", "long"],
            }
            if word not in openers:
                raise NoQuestion
            return openers[word]
        if tree.words[answer[-1]] in ("°c", "°f", "degrees"):
            return [preposition, "what", "temperature"]
        if word == "by":
            return ["by", "how", "much"]
        if word in ("at", "to") and "%" not in tree.words[answer.start : answer.stop]:
            raise NoQuestion
        return None
    if kind in ("DATE", "TIME") or re.fullmatch(r"1\d{3}|20\d\d", tree.words[head]):
        if word in _TIME_PREPOSITIONS:
            is_year = len(answer) == 1 and tree.words[head].isdigit()
            return ["in", "what", "year"] if is_year else ["when"]
        if word in ("since", "until", "by"):
            return [preposition, "when"]
        raise NoQuestion
    is_place = kind in ("GPE", "LOC", "FAC") or tree.words[head] in _PLACES
    is_goal = word == "to" and _MOTION.fullmatch(tree.words[tree.head[preposition]])
    if is_place and (word in _PLACE_PREPOSITIONS or is_goal):
        return ["where"]
    if word == "during":
        return ["when"]
    return None


def _is_measure(tree: Tree, answer: range, head: int) -> bool:
    if tree.entity[head][2:] in ("MONEY", "PERCENT"):
        return True
    has_number = any(tree.tag[i] == "CD" for i in answer if i < head)
    return has_number and tree.words[head] in UNITS


def _measure_opener(tree: Tree, answer: range, head: int) -> Words:
    if {"%", "percent"} & set(tree.words[answer.start : answer.stop]):
        return ["what", "percentage"]
    if _TIME_UNITS.fullmatch(tree.words[head]):
        return ["how", "long"]
    if _DISTANCES.fullmatch(tree.words[head]):
        return ["how", "far"]
    return ["how", "much"]
