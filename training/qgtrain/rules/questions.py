"""From a sentence and an answer in it to a question, by moving the answer's phrase to the front."""

from qgrun.text.analysis.candidates import PRONOUNS
from qgrun.text.analysis.tree import SUBJECTS, VERBS, Tree
from qgtrain.rules.clauses import BE, Clause, NoQuestion, phrase, read_clause
from qgtrain.rules.openers import Words, adverbial_opener, noun_opener

_MAX_WORDS = 24
_USUAL_WORDS = 18  # beyond this, a question sheds its last adverbial phrases
_MIN_WORDS = 4
_NAMING = ("called", "known", "termed", "named", "referred")
_DO = {"VBD": "did", "VBZ": "does", "VBP": "do"}
_CONTRACTED = {"'s": "is", "'re": "are", "'ll": "will", "wo": "will", "ca": "can", "n't": "not"}
_SINGULAR = {"are": "is", "were": "was", "have": "has", "do": "does"}
_CLAUSE_OPENERS = {"cause": "why", "purpose": "why", "manner": "how", "condition": "when"}
_STRANDED = (
    *("of", "to", "into", "onto", "with", "from", "as", "for", "on", "upon", "by", "in", "at"),
    *("about", "against", "through", "than"),
)
_DEFINING = ("refers", "refer", "describes", "means", "denotes")
_GRADABLE = ("long", "high", "tall", "wide", "deep", "old", "thick", "far")


def ask(tree: Tree, sentence: range, answer: range, head: int, kind: str) -> list[str] | None:
    """The question's words, with each verb as the source has it; None if no rule fits."""
    try:
        words = _Asking(tree, sentence, answer, head).question(kind)
    except NoQuestion:
        return None
    if not _MIN_WORDS <= len(words) <= _MAX_WORDS or not _stands_alone(tree, words):
        return None
    last = words[-1]
    if isinstance(last, int) and tree.tag[last] in ("DT", "CC", "POS", ",", "PRP$", "HYPH"):
        return None
    forms = [tree.words[x] if isinstance(x, int) else x for x in words]
    hidden = {tree.words[i] for i in answer if tree.pos[i] not in ("DET", "ADP", "PUNCT")}
    if hidden <= set(forms):
        return None
    return [
        _CONTRACTED.get(form, form) if isinstance(x, int) and tree.tag[x] != "POS" else form
        for x, form in zip(words, forms, strict=True)
    ]


class _Asking:
    def __init__(self, tree: Tree, sentence: range, answer: range, head: int) -> None:
        self.tree, self.sentence, self.answer, self.head = tree, sentence, answer, head

    def question(self, kind: str) -> Words:
        tree, head = self.tree, self.head
        if kind in _CLAUSE_OPENERS:
            if tree.words[self.answer.start] in ("until", "before"):
                raise NoQuestion
            return self._moved([_CLAUSE_OPENERS[kind]], head)
        if kind in ("action", "effect"):
            return self._outcome(kind)
        if kind == "range":
            is_time = tree.entity[self.answer[-1]][2:] in ("DATE", "TIME")
            return self._moved(["when"] if is_time else [head, "what", "values"], head)
        if kind == "count" or tree.relation[head] == "nummod":
            return self._count()
        if tree.child(head, "conj") not in (None, *self.answer) or tree.relation[head] == "conj":
            raise NoQuestion  # one member of a list is not the answer
        left_out = [i for i in phrase(tree, head) if i not in self.answer]
        content = [i for i in left_out if tree.pos[i] not in ("DET", "PUNCT")]
        is_titled = tree.entity[head][2:] == "PERSON" and all(i < head for i in content)
        if named := self._naming():
            return named
        if content and not is_titled:
            return self._share(content)
        return self._argument(head)

    def _argument(self, head: int, opener: Words | None = None) -> Words:
        """Ask for the phrase that `head` leads, by default as the answer suggests."""
        tree = self.tree
        relation, governor = tree.relation[head], tree.head[head]
        if relation == "pobj":
            return self._object_of_preposition(head, opener)
        if relation == "npadvmod":
            if tree.words[governor] in _GRADABLE:
                return self._moved(["how", governor], governor)
            if tree.words[governor] == "ago":
                return self._moved(["how", "long", "ago"], governor)
            if tree.entity[head][2:] in ("DATE", "TIME") and tree.pos[governor] in VERBS:
                is_often = tree.words[self.answer.start] in ("every", "once", "twice")
                return self._moved(["how", "often"] if is_often else ["when"], head)
            raise NoQuestion
        opener = opener or noun_opener(tree, self.answer, head)
        if relation in SUBJECTS:
            return self._subject(opener, head)
        if relation == "attr" and opener != ["what"] and opener[0] != "how":
            opener = ["who"] if opener == ["who"] and tree.pos[head] == "PROPN" else ["what"]
        if opener == ["what"] and tree.words[governor] in ("has", "have", "had"):
            raise NoQuestion  # anything at all would answer it
        if relation in ("dobj", "attr", "oprd"):
            return self._moved(opener, head)
        raise NoQuestion

    def _object_of_preposition(self, head: int, opener: Words | None) -> Words:
        tree = self.tree
        preposition = tree.head[head]
        if not opener and (adverbial := adverbial_opener(tree, self.answer, head, preposition)):
            if tree.pos[tree.head[preposition]] not in VERBS:
                raise NoQuestion
            return self._moved(adverbial, preposition)
        opener = opener or noun_opener(tree, self.answer, head)
        if tree.relation[preposition] == "agent":
            return self._active(opener, preposition) or self._moved(opener, head)
        if not self._can_strand(preposition):
            raise NoQuestion
        return self._moved(opener, head)

    def _can_strand(self, preposition: int) -> bool:
        """Whether a preposition reads well without its object: "What is it made of?"."""
        tree = self.tree
        word, distance = tree.words[preposition], preposition - tree.head[preposition]
        if word not in _STRANDED or tree.is_set_off(preposition) or distance < 0:
            return False
        if distance == 1 or tree.pos[preposition - 1] in ("ADV", "ADJ", "ADP"):
            return distance <= 3
        return distance <= 5 and word not in ("in", "at", "by", "of")

    def _subject(self, opener: Words, head: int) -> Words:
        tree = self.tree
        clause = read_clause(tree, tree.head[head], self.sentence)
        if clause.subject_head != head or not clause.rest:
            raise NoQuestion
        if opener == ["what"] and tree.words[clause.verb] in _DEFINING:
            opener = ["what", "term"]
        elif (
            opener == ["what"]
            and tree.entity[head][2:] == "ORG"
            and tree.tag[clause.verb] == "VBD"
            and tree.words[clause.verb] not in BE
        ):
            opener = ["who"]
        verbs: Words = [*clause.auxiliaries[:1], *clause.adverbs, *clause.auxiliaries[1:]]
        verbs.append(clause.verb)
        first = tree.words[[*clause.auxiliaries, clause.verb][0]]
        if len(opener) == 1 and first in _SINGULAR and tree.child(clause.verb, "attr") is None:
            verbs[0 if clause.auxiliaries else -1] = _SINGULAR[first]
        return self._with_rest([*opener, *verbs], clause.rest)

    def _moved(self, opener: Words, gap: int) -> Words:
        """The opener, then the clause in the order of a question, less the phrase at `gap`."""
        tree = self.tree
        verb = self._verb_over(gap)
        clause = read_clause(tree, verb, self.sentence)
        gone = set(tree.below(gap))
        in_rest = any(gone.intersection(part) for part in clause.rest)
        if not in_rest and tree.head[gap] != verb:
            raise NoQuestion
        parts = [[i for i in part if i not in gone] for part in clause.rest]
        last = max((n for n, part in enumerate(clause.rest) if gone.intersection(part)), default=0)
        return self._with_rest([*opener, *self._inverted(clause)], parts, last)

    def _verb_over(self, gap: int) -> int:
        """The verb of the clause that the phrase at `gap` can leave."""
        tree, node = self.tree, gap
        for depth, head in enumerate(tree.above(gap)):
            relation = tree.relation[node]
            is_verb = tree.pos[head] in VERBS
            if is_verb and tree.relation[head] != "xcomp" and relation not in SUBJECTS:
                return head
            if depth > 3 or relation not in ("pobj", "prep", "dobj", "xcomp", "acomp", "attr"):
                break
            if relation == "prep" and tree.relation[head] == "pobj":
                break
            node = head
        raise NoQuestion

    def _inverted(self, clause: Clause) -> Words:
        tree, verb = self.tree, clause.verb
        if clause.subject_head is None:
            adverbs = clause.adverbs
            return ["should", "you", *adverbs, verb]
        if clause.auxiliaries:
            first, *others = clause.auxiliaries
            return [first, *clause.subject, *clause.adverbs, *others, verb]
        if tree.words[verb] in BE:
            return [verb, *clause.subject, *clause.adverbs]
        if tree.words[verb] in _CONTRACTED or tree.words[verb] == "am":
            raise NoQuestion
        base = {"has": "have", "had": "have", "does": "do", "did": "do"}.get(tree.words[verb], verb)
        return [_DO[tree.tag[verb]], *clause.subject, *clause.adverbs, base]

    def _with_rest(self, words: Words, parts: list[list[int]], needed: int = 0) -> Words:
        """Add the phrases after the verb; those after the first `needed + 1` only if they fit."""
        tree = self.tree
        for n, part in enumerate(parts):
            heads = [i for i in part if tree.head[i] not in part]
            is_adverbial = all(tree.relation[i] in ("prep", "advcl", "npadvmod") for i in heads)
            if n > needed and is_adverbial and len(words) + len(part) > _USUAL_WORDS:
                if part and tree.words[part[0]] in ("if", "when", "unless") and len(part) < 12:
                    words = [*words, *part]
                continue
            words = [*words, *part]
        return words

    def _active(self, opener: Words, by: int) -> Words | None:
        """ "Who built the mill?" for "The mill was built by ...", if the verb's form allows."""
        tree = self.tree
        clause = read_clause(tree, tree.head[by], self.sentence)
        is_simple_past = [tree.words[i] for i in clause.auxiliaries] in (["was"], ["were"])
        if not is_simple_past or not tree.words[clause.verb].endswith(
            ("ed", "t", "ld", "de", "nd")
        ):
            return None
        parts = [part for part in clause.rest if by not in part]
        if any(tree.relation[i] in ("prt", "neg") for i in tree.children[clause.verb]):
            return None
        return self._with_rest([*opener, *clause.adverbs, clause.verb, *clause.subject], parts, -1)

    def _count(self) -> Words:
        tree = self.tree
        noun = tree.head[self.head]
        counted = [i for i in phrase(tree, noun) if i > self.answer[-1]]
        is_plural = tree.tag[noun] in ("NNS", "NNPS")
        if tree.words[noun] == "ones":
            raise NoQuestion
        if not is_plural or tree.entity[self.head][2:] not in ("CARDINAL", "") or len(counted) > 9:
            raise NoQuestion
        if tree.start(noun) < self.answer.start or tree.child(noun, "conj") is not None:
            raise NoQuestion
        return self._argument(noun, ["how", "many", *counted])

    def _share(self, left_out: list[int]) -> Words:
        """ "What percentage of the voters ...", for an answer that is only the figure."""
        tree, head = self.tree, self.head
        if tree.entity[head][2:] != "PERCENT" or tree.words[left_out[0]] != "of":
            raise NoQuestion
        whole = [i for i in phrase(tree, head) if i > head]
        return self._argument(head, ["what", "percentage", *whole])

    def _naming(self) -> Words | None:
        """For a name that the sentence gives to something: by "called", or in apposition."""
        tree, head = self.tree, self.head
        verb = tree.head[head]
        if tree.relation[head] == "pobj" and tree.words[verb] == "as":
            verb = tree.head[verb]
        if tree.words[verb] in _NAMING and tree.relation[verb] in ("acl", "relcl"):
            thing = tree.head[verb]
            gone = set(tree.below(verb))
            described = [i for i in phrase(tree, thing) if i not in gone]
            if len(described) >= 5:
                return ["what", self._be(thing), *described, "called"]
            if tree.relation[thing] in ("dobj", "pobj") and len(described) <= 3:
                kind = [i for i in described if tree.tag[i] != "DT"]
                return self._argument(thing, ["what", *kind])
            raise NoQuestion
        other = tree.head[head] if tree.relation[head] == "appos" else tree.child(head, "appos")
        if other is None or tree.word(tree.start(max(head, other)) - 1) != ",":
            return None
        described = [i for i in phrase(tree, other) if i not in self.answer]
        is_description = tree.pos[other] == "NOUN" and tree.child(other, "conj") is None
        is_name = len(self.answer) <= 4 and tree.child(head, "prep") is None
        if is_description and is_name and len(described) >= 5 and tree.tag[described[0]] == "DT":
            opener = "who" if tree.entity[head][2:] == "PERSON" else "what"
            if (
                tree.relation[head] == "appos"
                or tree.words[described[0]] == "the"
                or opener == "what"
            ):
                return [opener, self._be(other), *described]
        return None

    def _be(self, noun: int) -> str:
        tree = self.tree
        is_past = any(tree.tag[i] == "VBD" for i in self.sentence)
        if tree.tag[noun] in ("NNS", "NNPS"):
            return "were" if is_past else "are"
        return "was" if is_past else "is"

    def _outcome(self, kind: str) -> Words:
        tree = self.tree
        clauses = [c for c in tree.children[self.head] if tree.relation[c] == "advcl"]
        clauses = [c for c in clauses if c not in self.answer]
        if len(clauses) != 1:
            raise NoQuestion
        case = phrase(tree, clauses[0])
        if kind == "effect":
            if not case or tree.words[case[0]] in ("until", "before"):
                raise NoQuestion
            is_past = any(tree.tag[i] == "VBD" for i in case)
            return ["what", "happened" if is_past else "happens", *case]
        if case and tree.words[case[0]] == "to":
            return ["how", "do", "you", *case[1:]]
        return ["what", "should", "you", "do", *case]


def _stands_alone(tree: Tree, words: Words) -> bool:
    """No word may point outside the question: a pronoun needs a noun before it, or an opener."""
    nouns = int(words[0] == "who" or (words[0] == "what" and isinstance(words[1], int)))
    for i in (x for x in words if isinstance(x, int)):
        word = tree.words[i]
        if word in ("its", "their", "his", "her"):
            if not nouns or (word == "their" and words[0] == "what" and nouns < 2):
                return False
        elif word in ("it", "they", "them", "he", "she", "him"):
            is_inside = tree.relation[tree.head[i]] in ("advcl", "relcl", "pcomp", "xcomp", "ccomp")
            if not (nouns and is_inside):
                return False
        elif (
            word in PRONOUNS
            or word in ("such", "here", "following", "latter", "former", "?", "!")
            or (word == "that" and tree.tag[i] == "DT")
        ):
            return False
        nouns += tree.pos[i] in ("NOUN", "PROPN")
    return any(tree.pos[x] in ("NOUN", "PROPN", "NUM") for x in words if isinstance(x, int))
