"""Choosing answers for a passage that has none marked.

Two logistic regressions (picking.json, made by `qgtrain picker`) read each candidate's traits.
They give the odds that a teacher would ask about it, and that a textbook would call it a key term.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from qgrun.text.analysis.candidates import MAX_PHRASE, PRONOUNS, answer_spans
from qgrun.text.analysis.cleaning import HIDDEN
from qgrun.text.analysis.passage import Passage
from qgrun.text.analysis.tokens import ARTICLES, word_set
from qgrun.text.analysis.tree import SUBJECTS, VERBS, Tree

WEIGHTS_FILE = Path(__file__).with_name("picking.json")
TARGETS = ("asked", "term")
TRIES_PER_ANSWER = 2  # picks that are asked about, for each that is wanted

_STEPS = (0, 1, 2, 3, 5, 8, 13)
_OPEN_CLASSES = frozenset({"NOUN", "PROPN", "ADJ", "NUM", "X"})
_NAMING = word_set("called call calls known termed term named referred dubbed")
_DEFINING = word_set("refers refer means describes occurs occur happens defined measures involves")
_CLOSED_CLASSES = word_set("ADP AUX CCONJ DET PART PRON SCONJ")
_RANKS = (300, 1000, 3000, 8000, 16000)
_TERM_BONUS = 1.5  # how much key terms count beside the answers that teachers choose
_MARKED_ODDS = 1.0  # of a term that the author set in bold


class Candidate(msgspec.Struct, frozen=True):
    span: range  # of the passage's tokens
    head: int
    kind: str
    words: tuple[str, ...]  # less articles
    traits: list[str]


class Pick(msgspec.Struct, frozen=True):
    span: range
    odds: float  # a logarithm


class Picker:
    def __init__(self, weights: Mapping[str, Sequence[float]]) -> None:
        self._rows = {trait: row for row, trait in enumerate(weights, 1)}
        self._table = np.array([[0.0] * len(TARGETS), *weights.values()])

    def odds(self, found: Sequence[Candidate]) -> NDArray[np.float64]:
        """[candidates, targets], as logarithms."""
        rows = self._rows
        index = np.array([[rows.get(trait, 0) for trait in c.traits] for c in found])
        return np.asarray(self._table[index].sum(1))

    def __call__(
        self,
        passage: Passage,
        count: int,
        ranks: Mapping[str, int],
        terms: Sequence[tuple[int, int]] = (),
    ) -> list[Pick]:
        """The best `count` distinct spans of a fully annotated passage, best first.

        `ranks` orders words by frequency, and `terms` has the offsets of marked phrases.
        """
        marked = {passage.tokens_at(*offsets) for offsets in (*passage.terms, *terms)}
        found = list(candidates(passage, ranks, marked))
        if not found:
            return []
        asked, term = self.odds(found).T
        for n, candidate in enumerate(found if marked else ()):
            span = candidate.span
            if span in marked or (len(span) > len(candidate.words) and span[1:] in marked):
                term[n] = max(term[n], _MARKED_ODDS)
        odds = np.logaddexp(asked, term + _TERM_BONUS)

        picked: dict[tuple[str, ...], Pick] = {}
        heads: set[int] = set()
        for n in np.argsort(-odds, kind="stable").tolist():
            candidate = found[n]
            if candidate.words not in picked and candidate.head not in heads:
                picked[candidate.words] = Pick(candidate.span, float(odds[n]))
                heads.add(candidate.head)
                if len(picked) == count:
                    break
        return list(picked.values())


@cache
def shipped_picker() -> Picker:
    return Picker(msgspec.json.decode(WEIGHTS_FILE.read_bytes(), type=dict[str, list[float]]))


def candidates(
    passage: Passage, ranks: Mapping[str, int], marked: Iterable[range] = ()
) -> Iterator[Candidate]:
    """A `marked` span is a candidate even where the parse finds no phrase there."""
    starts = {span.start: len(span) for span in marked if 0 < len(span) <= MAX_PHRASE}
    pairs: dict[tuple[str, ...], list[int]] = defaultdict(list)  # where words and pairs occur
    for i, pair in enumerate(pairwise([*passage.tokens.words, ""])):
        pairs[pair].append(i)
        pairs[pair[:1]].append(i)
    seen: set[str] = set()
    for number, sentence in enumerate(passage.sentences()):
        tokens = passage.tokens[sentence.start : sentence.stop]
        tree = Tree(tokens, passage.annotation(sentence))
        if "?" in tree.words[-2:]:
            continue
        shared = [f"sentence={_step(number)}", f"size={_step(len(sentence) // 4)}"]
        own = [range(i, i + starts[at]) for i, at in enumerate(sentence) if at in starts]
        for span, head, kind in answer_spans(tree, [x for x in own if x.stop <= len(sentence)]):
            if HIDDEN in passage.cleaned[tokens.ends[span[0]] : tokens.starts[span[-1]]]:
                if tree.words[span[0]] not in ARTICLES:
                    continue  # its text would hold markup
                span = span[1:]
                if HIDDEN in passage.cleaned[tokens.ends[span[0]] : tokens.starts[span[-1]]]:
                    continue
            words = tuple(w for w in tree.words[span.start : span.stop] if w not in ARTICLES)
            if not words:
                continue
            last = span[-4] if kind == "abbreviated" else span[-1]
            is_pair = span.stop - len(words) < last
            phrase = tree.words[last - 1 if is_pair else last : last + 1]
            places = pairs[tuple(phrase)]
            is_new = places[0] >= sentence.start + span.start
            novelty = f"{tree.words[head] in seen:d}{words[0] in seen:d}{is_new:d}"
            rarity = _rarity(tree.words[head], ranks) + _rarity(words[0], ranks)
            size, setting = min(len(words), 3), _setting(tree, span, head)
            traits = [
                *shared,
                *_form_traits(tree, span, head, kind),
                *_edge_traits(tree, span, ranks),
                *_syntax_traits(tree, span, head, kind),
                f"seen={novelty}{size}",
                f"rarity={rarity}{size}{tree.pos[head]}",
                f"frequency={_step(len(pairs[tree.words[head],]))}{is_new:d}{rarity[0]}{size}",
                f"repeats={_step(len(places))}{is_new:d}{size}{tree.pos[head]}",
                f"repeats_early={_step(len(places))}{is_new:d}{size}{min(number, 2)}",
                f"setting={setting}",
                f"setting_new={setting} {is_new:d}{size}",
                f"setting_rare={setting} {rarity[0]}",
            ]
            start = sentence.start
            yield Candidate(
                range(start + span.start, start + span.stop), start + head, kind, words, traits
            )
        seen.update(tree.words)


def _step(value: int) -> int:
    return bisect_left(_STEPS, value)


def _rarity(word: str, ranks: Mapping[str, int]) -> str:
    return str(bisect_left(_RANKS, ranks[word])) if word in ranks else "x"


def _setting(tree: Tree, span: range, head: int) -> str:
    """How the sentence presents the span, where that is how terms are introduced."""
    relation, governor = tree.relation[head], tree.head[head]
    start = span.start + (tree.words[span.start] in ARTICLES)
    before = start - 1 - (tree.word(start - 1) in ARTICLES)
    if tree.word(before) in _NAMING or tree.words[governor] in _NAMING:
        return f"named {tree.word(before) in _NAMING:d}"
    if tree.word(before) in ("or", "as") or (relation == "appos" and tree.is_set_off(head)):
        return f"after {tree.word(before)} {tree.word(before - 1) in (',', *_NAMING):d}"
    if relation in SUBJECTS and (what := tree.child(governor, "attr")) is not None:
        is_explained = tree.child(what, "relcl", "acl", "prep") is not None
        return f"defined {is_explained:d}{span.stop == governor:d}"
    if relation in SUBJECTS and tree.words[governor] in _DEFINING:
        return f"explained {span.stop == governor:d}"
    if tree.word(span.stop) in (",", "(", "—", ":"):
        aside = tree.word(span.stop + 1)
        if aside in (*ARTICLES, "which", "or", "where", "in", "also", "meaning"):
            return f"glossed {tree.word(span.stop)} {aside}"
    return f"plain {relation}"


def _form_traits(tree: Tree, span: range, head: int, kind: str) -> list[str]:
    """What the span looks like, and the words on either side."""

    def blurred(i: int) -> str:
        is_open = 0 <= i < len(tree.words) and tree.pos[i] in _OPEN_CLASSES
        return tree.pos[i] if is_open else tree.word(i)

    before, after = span.start - 1, span.stop
    word = tree.words[head]
    return [
        f"kind={kind} {_step(len(span))}",
        f"entity={kind} {tree.entity[head][2:]}",
        f"tags={' '.join(tree.tag[span.start : min(span.stop, span.start + 4)])}",
        f"opening={blurred(span.start)} {tree.tag[head]}",
        f"word={word}",
        f"first={tree.word(span.start + (tree.words[span.start] in ARTICLES))}",
        f"ending={word[-3:]}",
        f"letters={min(len(word), 14) // 2}",
        f"before={blurred(before)}",
        f"before2={blurred(before - 1)} {blurred(before)}",
        f"after={blurred(after)}",
        f"after2={blurred(after)} {blurred(after + 1)}",
        f"place={4 * span.start // len(tree.words)}",
    ]


def _edge_traits(tree: Tree, span: range, ranks: Mapping[str, int]) -> list[str]:
    """Whether the span cuts a name or a compound short, as "Liberty" does "Sons of Liberty"."""

    def case(i: int) -> str:
        if tree.word(i) in ("of", "the", "and", ""):
            return tree.word(i)
        return "X" if i and tree.tokens.spellings[i][0].isupper() else "x"

    def neighbour(i: int) -> str:
        if not tree.word(i)[:1].isalpha() or tree.pos[i] in _CLOSED_CLASSES:
            return "none"
        return f"{tree.tag[i]} {_rarity(tree.words[i], ranks)}"

    first, last = span[0], span[-1]
    inner = first + (tree.words[first] in ARTICLES and first < last)
    return [
        f"case={case(inner)} {case(last)} {min(last - inner, 3)}",
        f"case_before={case(first - 2)} {case(first - 1)} {case(first)}",
        f"case_after={case(last)} {case(last + 1)} {case(last + 2)}",
        f"left={neighbour(first - 1)} {case(first)}",
        f"right={neighbour(last + 1)} {case(last)}",
        f"left_word={tree.word(first - 1)}",
        f"opens_with={neighbour(inner)} {min(last - inner, 2)}",
    ]


def _syntax_traits(tree: Tree, span: range, head: int, kind: str) -> list[str]:
    """Where the span stands in its clause, and that clause in the sentence."""
    relation, governor = tree.relation[head], tree.head[head]
    path, verb = [relation], head
    for verb in tree.above(head):
        if tree.pos[verb] in VERBS and tree.relation[verb] != "xcomp":
            break
        path.append(tree.relation[verb])
    subject = tree.child(verb, *SUBJECTS)
    if subject is None:
        doer = "none"
    elif subject in span:
        doer = "answer"
    else:
        opener = tree.words[tree.start(subject)]
        doer = opener if opener in PRONOUNS else tree.pos[subject]
    leans = any(word in PRONOUNS for i, word in enumerate(tree.words) if i not in span)
    return [
        f"relation={kind} {relation}",
        f"path={' '.join(path[:4])}",
        f"governor={relation} {tree.words[governor]}",
        f"clause={tree.relation[verb]} {tree.tag[verb]} {head < verb:d}",
        f"subject={doer} {leans:d}",
        f"list={kind} {tree.child(head, 'conj') is not None:d}",
        f"apposition={tree.child(head, 'appos') is not None:d} {relation}",
        f"verb={tree.words[verb]} {len(path) == 1:d}{head < verb:d}",
    ]
