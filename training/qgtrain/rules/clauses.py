"""A clause taken apart, so that it can be put together again as a question."""

from collections.abc import Iterable
from dataclasses import dataclass

from qgrun.text.analysis.candidates import VAGUE_NOUNS
from qgrun.text.analysis.tokens import word_set
from qgrun.text.analysis.tree import SUBJECTS, VERBS, Tree

BE = ("is", "are", "was", "were")
REPORTING = word_set(
    "said says say announced reported added explained confirmed told noted found showed shows "
    "show shown discovered means note remember knew"
)
_DISCOURSE = word_set(
    "however also thus then therefore so now again too here yet still even indeed instead just "
    "finally furthermore moreover meanwhile later similarly likewise additionally nevertheless "
    "nonetheless consequently hence actually simply soon already unfortunately eventually perhaps "
    "alternatively conversely otherwise please next rather well there importantly"
)
_FACTUAL_MARKS = ("because", "although", "though", "while", "whereas", "but")
_KEPT_MARKS = ("if", "when", "whenever", "after", "before", "once", "unless", "to", "until")
_COMPLEMENTS = ("dobj", "attr", "acomp", "oprd", "dative", "prt", "agent", "xcomp", "ccomp")


class NoQuestion(Exception):
    """The rules cannot ask about this answer."""


@dataclass
class Clause:
    """All but `verb` and `auxiliaries` are lists of token positions, in the order of speaking."""

    verb: int
    subject: list[int]  # empty for an order
    subject_head: int | None
    auxiliaries: list[int]
    adverbs: list[int]  # between the first auxiliary and the verb
    rest: list[list[int]]  # what follows the verb, phrase by phrase


def phrase(tree: Tree, head: int) -> list[int]:
    """The phrase that `head` leads, less asides, examples and words that only link sentences."""
    dropped = {i for i in tree.below(head) if i != head and _is_aside(tree, i)}
    positions = _outside_brackets(tree, tree.below(head, dropped))
    kept = [
        i
        for n, i in enumerate(positions)
        if tree.words[i] not in (",", ";", ":", "—", "--", "–", ".")
        or (0 < n < len(positions) - 1 and _is_list_comma(tree, positions, n))
    ]
    if sum(tree.words[i] == '"' for i in kept) % 2:
        kept = [i for i in kept if tree.words[i] != '"']
    return kept


def read_clause(tree: Tree, verb: int, sentence: range) -> Clause:
    """Only a clause that the sentence asserts: a main one, or one that states a fact of its own."""
    if tree.pos[verb] not in VERBS or not _is_asserted(tree, verb):
        raise NoQuestion
    owner = verb  # a verb joined by "and" may share the subject of the one before
    for head in tree.above(verb):
        if tree.child(owner, *SUBJECTS, "expl") is not None or tree.relation[owner] != "conj":
            break
        owner = head
    subject = tree.child(owner, "expl")
    if subject is None:
        subject = tree.child(owner, *SUBJECTS)
    auxiliaries = _auxiliaries(tree, verb)
    if not auxiliaries and owner != verb and tree.tag[verb] == tree.tag[owner]:
        auxiliaries = _auxiliaries(tree, owner)
    if subject is None:
        if (
            tree.tag[verb] != "VB"
            or tree.head[owner] != owner
            or tree.words[verb] in ("let", "see")
        ):
            raise NoQuestion
    elif subject > verb or (not auxiliaries and tree.tag[verb] not in ("VBD", "VBZ", "VBP")):
        raise NoQuestion
    if subject is not None:
        subject = _antecedent(tree, subject, verb, sentence)
    is_noun = subject is None or tree.pos[subject] in ("NOUN", "PROPN", "X", "NUM")
    if subject is not None and not is_noun and tree.words[subject] not in ("you", "there"):
        raise NoQuestion
    words = [] if subject is None else _subject_phrase(tree, subject, verb)
    clause = Clause(verb, words, subject, auxiliaries, [], [])
    _sort_dependents(tree, clause, owner)
    return clause


def _sort_dependents(tree: Tree, clause: Clause, owner: int) -> None:
    verb, fronted = clause.verb, []
    opening = min([verb, *clause.auxiliaries])
    subject = tree.child(owner, *SUBJECTS, "expl")
    opening = opening if subject is None else subject
    shared = [c for c in tree.children[owner] if owner != verb and c < opening]
    ended = False
    for child in [*shared, *tree.children[verb]]:
        relation = tree.relation[child]
        if relation in (*SUBJECTS, "aux", "auxpass", "expl", "punct", "cc", "mark", "intj"):
            continue
        if relation in ("conj", "parataxis") or _is_linking(tree, child):
            ended |= relation == "conj" and child > verb
            continue
        if relation in ("dep", "preconj", "meta") or tree.tag[child][:1] == "W":
            raise NoQuestion
        if child < opening:
            if _is_worth_moving(tree, child):
                fronted.append(phrase(tree, child))
        elif child < verb:
            if relation in ("neg", "advmod") and not tree.is_set_off(child):
                clause.adverbs += phrase(tree, child)
        elif not (ended or _is_afterthought(tree, child)):
            clause.rest.append(phrase(tree, child))
    following = tree.child(verb, "conj")
    if following is not None and following <= verb + 2:  # "stores and releases energy"
        raise NoQuestion
    clause.rest += fronted


def _is_afterthought(tree: Tree, head: int) -> bool:
    """True of a phrase after a comma, or one that concedes or contrasts."""
    if tree.relation[head] in _COMPLEMENTS:
        return False
    opener = tree.words[tree.start(head)]
    is_absolute = opener == "with" and tree.child(head, "pcomp") is not None
    contrasts = opener in ("although", "though", "while", "whereas", "despite", "so", "rather")
    return is_absolute or contrasts or tree.is_set_off(head)


def _is_worth_moving(tree: Tree, head: int) -> bool:
    """Whether a phrase before the subject says where, when or in what case the rest holds."""
    if tree.relation[head] == "advcl":
        return tree.words[tree.start(head)] in _KEPT_MARKS
    if tree.relation[head] != "prep" or tree.words[head] in ("unlike", "like", "despite", "as"):
        return False
    words = {tree.words[i] for i in tree.below(head)}
    return words.isdisjoint(
        ("this", "these", "that", "those", "such", "according", "some", "other")
    )


def _is_linking(tree: Tree, i: int) -> bool:
    """True of "however" and "for example", which tie a sentence to the one before."""
    if tree.relation[i] in ("advmod", "intj"):
        return tree.words[i] in _DISCOURSE and tree.pos[tree.head[i]] in VERBS
    if tree.relation[i] == "prep" and tree.pos[tree.head[i]] in VERBS:
        words = [tree.words[j] for j in tree.below(i) if tree.words[j] != "," or j == i]
        is_idiom = words[-1] in VAGUE_NOUNS or words[-1] in ("words", "hand", "particular")
        return is_idiom and len(words) <= 4 and (i < tree.head[i] or tree.is_set_off(i))
    return False


def _is_aside(tree: Tree, i: int) -> bool:
    relation = tree.relation[i]
    if relation in ("appos", "relcl", "acl", "advcl", "prep", "parataxis", "npadvmod", "amod"):
        follows = i > tree.head[i]
        is_example = tree.words[i] == "including" or tree.word(i - 1) == "such"
        if follows and (tree.is_set_off(i) or is_example):
            return True
    return _is_linking(tree, i)


def _is_list_comma(tree: Tree, positions: list[int], n: int) -> bool:
    comma, following = positions[n], positions[n + 1]
    head = tree.head[comma]
    joins = tree.child(head, "conj") is not None or tree.tag[following] in ("CD", "JJ")
    return tree.words[comma] == "," and joins and following == comma + 1 == positions[n - 1] + 2


def _outside_brackets(tree: Tree, positions: Iterable[int]) -> list[int]:
    depths, depth = [], 0
    for word in tree.words:
        depth += word in ("(", "[")
        depths.append(depth)
        depth = max(depth - (word in (")", "]")), 0)
    return [i for i in positions if not depths[i] and tree.words[i] not in (")", "]")]


def _auxiliaries(tree: Tree, verb: int) -> list[int]:
    return [c for c in tree.children[verb] if tree.relation[c] in ("aux", "auxpass") and c < verb]


def _is_asserted(tree: Tree, verb: int) -> bool:
    for head in tree.above(verb):
        relation = tree.relation[verb]
        if relation == "relcl":
            return tree.is_set_off(verb) and tree.words[tree.start(verb)] in ("which", "who")
        if relation == "advcl":
            opener = tree.words[tree.start(verb)]
            is_past_event = tree.tag[verb] == "VBD" and opener in ("after", "before", "until")
            return opener in _FACTUAL_MARKS or is_past_event
        if relation == "ccomp":
            is_spliced = verb < head and bool({";", ":"} & set(tree.words[verb:head]))
            if not is_spliced and tree.words[head] not in REPORTING:
                return False
            if tree.words[tree.start(verb)] in ("whether", "if", "how", "what", "why"):
                return False
        elif relation != "conj":
            return False
        verb = head
    return tree.head[verb] == verb


def _antecedent(tree: Tree, subject: int, verb: int, sentence: range) -> int:
    """What a subject pronoun stands for, where the syntax or the sentence before makes it plain."""
    word = tree.words[subject]
    if word in ("which", "who") and tree.relation[verb] == "relcl":
        return tree.head[verb]
    if word not in ("he", "she", "it", "they"):
        return subject
    if word == "it" and tree.child(verb, "ccomp", "xcomp") is not None and tree.words[verb] in BE:
        raise NoQuestion  # "it is likely that"
    for i in reversed(range(subject)):
        is_main = tree.head[tree.head[i]] == tree.head[i] or i in sentence
        if tree.relation[i] in SUBJECTS and is_main and tree.words[i] != word:
            is_person, is_plural = tree.entity[i][2:] == "PERSON", tree.tag[i] in ("NNS", "NNPS")
            wanted = word in ("he", "she"), word == "they"
            is_noun = tree.pos[i] in ("NOUN", "PROPN") and tree.child(i, "conj") is None
            if is_noun and (is_person, is_plural) == wanted:
                return i
            break
    raise NoQuestion


def _subject_phrase(tree: Tree, subject: int, verb: int) -> list[int]:
    return [i for i in phrase(tree, subject) if i < tree.start(verb) or tree.head[verb] != subject]
