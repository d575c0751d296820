"""The spans of a sentence that could be answers: names, numbers, phrases and some clauses."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from qgrun.text.analysis.cleaning import names_a_reference
from qgrun.text.analysis.tokens import word_set
from qgrun.text.analysis.tree import SUBJECTS, VERBS, Tree

MAX_PHRASE = 12  # tokens
MAX_CLAUSE = 20

PRONOUNS = word_set("i me my we us our he him his she her it its they them their this these those")
# A phrase with one of these heads, or opened by one of these words, points elsewhere or nowhere.
VAGUE_NOUNS = word_set(
    "case cases time times thing things way ways example examples instance fact lot lots kind "
    "kinds sort one ones other others part parts point moment while rest course addition contrast "
    "turn result results order general sense end place number variety matter reason reasons bit "
    "couple detail details following everyone everything something anything nothing someone "
    "people"
)
_VAGUE_OPENERS = word_set(
    "this that these those such some any no another other each either neither many several both "
    "which what whose my our your"
)
UNITS = word_set(
    "% percent °c °f °k degree degrees m km cm mm nm kg g mg lb lbs ml l mph km/h m/s hz khz mhz "
    "ghz kb mb gb tb ms psi rpm v kw mw metres meters kilometres kilometers centimetres "
    "centimeters millimetres millimeters miles feet inches yards kilograms grams pounds tons "
    "tonnes litres liters millilitres milliliters gallons acres hectares volts watts megawatts "
    "bytes kilobytes megabytes gigabytes milliseconds second seconds minute minutes hour hours "
    "day days week weeks month months year years decades centuries dollars euros million billion"
)
_ARGUMENTS = frozenset({*SUBJECTS, "dobj", "attr", "pobj", "appos", "oprd", "conj", "npadvmod"})
_NOMINAL = frozenset({"NOUN", "PROPN", "NUM", "X", "SYM"})
_CURRENCIES = ("$", "£", "€", "¥")
_CLAUSE_KINDS = {
    **dict.fromkeys(("because", "due"), "cause"),
    **dict.fromkeys(("to", "so", "in"), "purpose"),
    **dict.fromkeys(("when", "if", "whenever", "after", "once", "before", "until"), "condition"),
    "by": "manner",
}

Span = tuple[range, int, str]  # with its head and its kind


def answer_spans(tree: Tree, terms: Iterable[range] = ()) -> list[Span]:
    """Each span once, with the first kind that it was found as. With no verb there is no fact."""
    if not any(pos in VERBS for pos in tree.pos) and not _may_hide_a_verb(tree):
        return []
    marked = [(span, span[-1], "term") for span in terms if tree.pos[span[-1]] in _NOMINAL]
    found: dict[range, Span] = {}
    spans = *_phrases(tree), *_names(tree), *_clauses(tree), *_adjectives(tree), *marked
    for span, head, kind in spans:
        span = _trimmed(tree, span)
        if head in span and span not in found and _is_whole(tree, span, head, kind):
            found[span] = span, head, kind
    return [*found.values(), *_with_abbreviations(tree, found.values())]


def _may_hide_a_verb(tree: Tree) -> bool:
    """The annotator can take the verb of "Copper conducts heat." for a noun."""
    return len(tree.words) > 3 and tree.words[-1] == "." and "," not in tree.words


def _phrases(tree: Tree) -> Iterator[Span]:
    for head, relation in enumerate(tree.relation):
        if relation == "nummod" and head < tree.head[head]:
            if tree.words[tree.head[head]] not in UNITS:
                yield range(tree.start(head), head + 1), head, "count"
        elif relation in _ARGUMENTS and (tree.pos[head] in _NOMINAL or tree.entity[head] != "O"):
            yield from _noun_phrases(tree, head)
        elif relation == "prep" and tree.words[head] in ("from", "between"):
            numbers = [i for i in range(head, min(head + 7, len(tree.tag))) if tree.tag[i] == "CD"]
            if len(numbers) > 1 and tree.word(numbers[1] - 1) in ("to", "and"):
                stop = numbers[1] + 1
                while tree.word(stop) in UNITS:
                    stop += 1
                yield range(head, stop), head, "range"


def _noun_phrases(tree: Tree, head: int) -> Iterator[Span]:
    """The whole phrase, and the shorter ones inside it that have the same head."""
    start, stop = tree.start(head), head + 1
    if stop in tree.children[head] and tree.tag[stop] == "CD":  # Apollo 11
        stop += 1
    if ends := list(_ends(tree, head)):
        yield range(start, ends[-1]), head, "full"
        yield range(start, ends[0]), head, "longer"
    yield range(start, stop), head, "core" if ends else "full"
    modifiers = [c for c in tree.children[head] if c < head and tree.relation[c] != "det"]
    if modifiers and tree.pos[head] == "NOUN":
        for inner in (*map(tree.start, modifiers[1:]), head):
            yield range(inner, stop), head, "term"


def _ends(tree: Tree, head: int) -> Iterator[int]:
    """Where a noun's phrase may end, after each modifier or list member that follows it."""
    for child in tree.children[head]:
        relation = tree.relation[child]
        if child < head or relation in ("punct", "cc", "case", "nummod"):
            continue
        if relation != "conj" and (tree.is_set_off(child) or tree.words[child] in ("as", "called")):
            return
        if relation not in ("conj", "prep", "acl", "relcl", "amod"):
            return
        yield phrase_end(tree, child)


def phrase_end(tree: Tree, head: int) -> int:
    """The end of the phrase that `head` leads, before any aside."""
    last = head
    for child in tree.children[head]:
        if child > head and tree.relation[child] not in ("punct", "cc"):
            is_member = tree.relation[child] == "conj" and tree.pos[child] not in VERBS
            if tree.is_set_off(child) and not is_member:
                break
            last = max(last, phrase_end(tree, child) - 1)
    return last + 1


def _names(tree: Tree) -> Iterator[Span]:
    marks = [*tree.entity, "O"]
    edges = [i for i, mark in enumerate(marks) if mark[0] != "I"]
    for start, stop in pairwise(edges):
        if marks[start] != "O":
            span = range(start, stop)
            heads = [i for i in span if tree.head[i] not in span or tree.head[i] == i]
            yield span, heads[-1] if heads else stop - 1, "name"


def _adjectives(tree: Tree) -> Iterator[Span]:
    """Those that a sentence may introduce as a term: "such a solution is called neutral"."""
    for i, relation in enumerate(tree.relation):
        if tree.tag[i] == "JJ" and relation in ("acomp", "oprd"):
            yield range(i, i + 1), i, "adjective"


def _with_abbreviations(tree: Tree, spans: Iterable[Span]) -> Iterator[Span]:
    """ "Magnetic resonance imaging (MRI)", whose second half would give the first away."""
    for span, head, kind in spans:
        is_bracketed = tree.word(span.stop) == "(" and tree.word(span.stop + 2) == ")"
        if kind in ("full", "core", "term", "name") and is_bracketed:
            short = tree.tokens.spellings[span.stop + 1]
            if sum(map(str.isupper, short)) > 1:
                yield range(span.start, span.stop + 3), head, "abbreviated"


def _clauses(tree: Tree) -> Iterator[Span]:
    for head, relation in enumerate(tree.relation):
        governor = tree.head[head]
        if relation not in ("advcl", "prep") or tree.pos[governor] not in VERBS:
            continue
        start = tree.start(head)
        kind = _CLAUSE_KINDS.get(tree.words[start])
        if relation == "prep":
            is_purpose = tree.words[start : start + 3] == ["in", "order", "to"]
            is_manner = kind == "manner" and tree.child(head, "pcomp") is not None
            if not (is_purpose or is_manner or kind == "cause"):
                continue
        elif tree.words[start] == "in":
            continue
        if kind:
            yield range(start, phrase_end(tree, head)), head, kind
        if kind in ("purpose", "condition") and tree.head[governor] == governor:
            yield from _outcome(tree, governor, head, kind)


def _outcome(tree: Tree, verb: int, clause: int, kind: str) -> Iterator[Span]:
    """What to do for a purpose or in a case, or what happens in that case."""
    subject = tree.child(verb, *SUBJECTS)
    is_order = subject is None and tree.tag[verb] == "VB"
    if is_order or (subject is not None and kind == "condition"):
        start = verb if subject is None else tree.start(subject)
        stop = (
            phrase_end(tree, verb)
            if clause < verb
            else min(phrase_end(tree, verb), tree.start(clause))
        )
        if clause < start or clause >= stop:
            yield range(start, stop), verb, "action" if is_order else "effect"


def _trimmed(tree: Tree, span: range) -> range:
    """Without the punctuation at its ends."""
    start, stop = span.start, span.stop
    while start < stop and not (tree.words[start][-1].isalnum() or _is_sign(tree, start)):
        start += 1
    while start < stop and not (tree.words[stop - 1][0].isalnum() or _is_sign(tree, stop - 1)):
        stop -= 1
    while stop < len(tree.words) and tree.words[stop] in ("%", "°c", "°f") and start < stop:
        stop += 1
    if tree.word(start - 1) in _CURRENCIES:
        start -= 1
    return range(start, stop)


def _is_sign(tree: Tree, i: int) -> bool:
    word = tree.words[i]
    return word in (*_CURRENCIES, "%") or (len(word) > 1 and any(map(str.isalnum, word)))


def _is_whole(tree: Tree, span: range, head: int, kind: str) -> bool:
    """Whether the span says something by itself, and cuts no range, quantity or bracket."""
    words = tree.words[span.start : span.stop]
    is_clause = kind in ("cause", "purpose", "condition", "manner", "action", "effect")
    is_long = is_clause or tree.relation[head] == "attr"
    if not (3 if is_clause else 1) <= len(span) <= (MAX_CLAUSE if is_long else MAX_PHRASE):
        return False
    if words.count("(") != words.count(")") or words.count('"') % 2 or "://" in "".join(words):
        return False
    if words[0] in _VAGUE_OPENERS or (kind == "effect" and words[0] in PRONOUNS):
        return False
    if is_clause:
        return not _is_reference(tree, span)
    is_bare = span.stop == head + 1 and tree.pos[head - 1] not in ("NOUN", "PROPN", "NUM")
    if tree.pos[head] == "PRON" or (tree.words[head] in VAGUE_NOUNS and is_bare):
        return False
    return not (_is_reference(tree, span) or _cuts_a_quantity(tree, span))


def _is_reference(tree: Tree, span: range) -> bool:
    """True of "Figure 3.2", and of any part of it."""
    spellings = tree.tokens.spellings
    return any(
        tree.word(i + 1)[:1].isdigit() and names_a_reference(spellings[i])
        for i in range(max(span.start - 1, 0), span.stop)
    )


def _cuts_a_quantity(tree: Tree, span: range) -> bool:
    def is_number(i: int) -> bool:
        return 0 <= i < len(tree.words) and (tree.tag[i] == "CD" or tree.words[i][-1].isdigit())

    first, last = span[0], span[-1]
    if is_number(last) and tree.word(last + 1) in UNITS:
        return True
    if is_number(first - 1) and (tree.words[first] in UNITS or is_number(first)):
        return True
    if not any(map(is_number, span)):
        return False
    opens_range = tree.word(last + 1) in ("to", "and", "or", "–", "-") and is_number(last + 2)
    ends_range = tree.word(first - 1) in ("to", "and", "or", "–", "-") and is_number(first - 2)
    return opens_range or ends_range
