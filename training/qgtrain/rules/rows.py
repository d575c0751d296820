"""Rows of rule-made questions for whole passages."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from qgrun.bundle.storage import write_whole
from qgrun.text.analysis.candidates import answer_spans
from qgrun.text.analysis.passage import Passage
from qgrun.text.analysis.segments import MAX_SEGMENT
from qgrun.text.analysis.tree import Tree
from qgrun.text.features.window import cut_window
from qgrun.text.wording.readable import readable
from qgrun.text.wording.spelling import spell_forms
from qgtrain.annotator.teacher import Labelled
from qgtrain.data import Row
from qgtrain.rules.questions import ask

_LOOK_BACK = 20  # tokens before the sentence that every compact model reads
_NO_RULE = ("adjective", "abbreviated")  # kinds of answer


def write_rule_rows(texts: Sequence[Labelled], out: Path) -> int:
    """Write JSON Lines, and return how many."""
    counts = Counter(word for item in texts for word in re.findall(r"[a-z]+", item.text))
    ranks = {word: rank for rank, (word, _) in enumerate(counts.most_common())}
    rows = [row for item in texts for row in rule_rows(item.passage(), ranks)]
    write_whole(out, msgspec.json.Encoder().encode_lines(rows))
    return len(rows)


def rule_rows(passage: Passage, ranks: Mapping[str, int]) -> Iterator[Row]:
    """Training rows for a fully annotated passage. `ranks` orders English words by frequency."""
    for answer, forms in rule_questions(passage):
        if forms:
            window = cut_window(passage, answer, _LOOK_BACK, 0, MAX_SEGMENT)
            start, end = passage.tokens.starts[answer[0]], passage.tokens.ends[answer[-1]]
            yield {
                "context": passage.text,
                "answer": passage.text[start:end],
                "answer_start": start,
                "question": readable(
                    spell_forms(forms, [True] * len(forms), window, ranks), window
                ),
            }


def rule_questions(passage: Passage) -> Iterator[tuple[range, list[str] | None]]:
    """Each candidate answer of an annotated passage, and its question's words if it has one."""
    for sentence in passage.sentences():
        yield from _of_sentence(passage, sentence)


def _of_sentence(passage: Passage, sentence: range) -> Iterator[tuple[range, list[str] | None]]:
    def tree_of(span: range) -> Tree:
        return Tree(passage.tokens[span.start : span.stop], passage.annotation(span))

    low = max(sentence.start - _LOOK_BACK, passage.whole_blocks(sentence).start)
    tree, shift = tree_of(range(low, sentence.stop)), sentence.start - low
    inner = range(shift, len(tree.words))
    is_statement = "?" not in tree.words[shift:]
    for span, head, kind in answer_spans(tree_of(sentence)):
        answer = range(span.start + shift, span.stop + shift)
        has_rule = is_statement and kind not in _NO_RULE
        words = ask(tree, inner, answer, head + shift, kind) if has_rule else None
        yield range(low + answer.start, low + answer.stop), words
