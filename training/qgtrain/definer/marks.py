"""Reading marked paragraphs. training/definitions/README.md says what the marks mean."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from qgrun.decoding.pipeline import Pipeline
from qgrun.errors import QgError, quoted
from qgrun.files.readers import Source
from qgrun.quiz.choices.sorts import sort_names
from qgrun.quiz.definer.network import FRAMES, Definer, Frame, Run, possible_runs
from qgrun.quiz.definer.traits import Inputs, Surroundings, inputs_of, surroundings
from qgrun.quiz.sentences import Sentence, Sentences
from qgrun.text.analysis.passage import Passage, annotate

_ALONE = 3  # one term in so many is also learned from its sentence alone, as in a list item


class Paragraph(msgspec.Struct):
    text: str  # with its terms in **bold**
    terms: list[tuple[Frame | Literal["none"], str, str, str]]  # frame, definition, called, sort


@dataclass(frozen=True)
class Example:
    seen: Surroundings
    inputs: Inputs
    definition: tuple[int, int, int] | None  # its frame, its first token and its last
    called: tuple[int, int] | None
    sort: int


def read_examples(path: Path, pipeline: Pipeline, is_training: bool) -> Iterator[Example]:
    """A term is passed over if its definition is not a run that the definer could choose."""
    for number, record in enumerate(Source(path).records(), 1):
        try:
            yield from _examples(msgspec.convert(record, Paragraph), pipeline, is_training)
        except ValueError as error:
            raise QgError(f"{path}, paragraph {number}: {error}") from error


def _examples(paragraph: Paragraph, pipeline: Pipeline, is_training: bool) -> Iterator[Example]:
    stars = [x.start() - 2 * n for n, x in enumerate(re.finditer(r"\*\*", paragraph.text))]
    if len(stars) != 2 * len(paragraph.terms):
        raise ValueError("`terms` must have one entry for each term in **bold**")
    terms = tuple(zip(stars[::2], stars[1::2], strict=True))
    passage = Passage(paragraph.text.replace("**", ""), pipeline.annotator.features_version)
    annotate(pipeline.annotator, [(passage, range(len(passage.tokens)))])
    sentences = Sentences()
    sentences.add(passage, ("", ""), terms)
    for term, (frame, definition, called, sort) in zip(terms, paragraph.terms, strict=True):
        if sort not in sort_names():
            raise ValueError(f"{quoted(sort)} is not one of {', '.join(sort_names())}")
        if not (sentence := _holder(sentences, *term)):
            continue
        span = sentence.tokens_at(*term)
        seen = surroundings(sentences.around(sentence), sentence, span)
        alone = surroundings([sentence], sentence, span)
        for view in (seen, alone) if is_training and term[0] % _ALONE == 0 else (seen,):
            run, named = _run_of(definition, view), _run_of(called, view)
            if run or frame == "none":
                marked = (FRAMES.index(frame), *run) if run and frame != "none" else None
                yield Example(view, inputs_of(view), marked, named, sort_names().index(sort))


def _holder(sentences: Sentences, start: int, end: int) -> Sentence | None:
    found = (x for x in sentences.all if x.tokens.starts[0] <= start and end <= x.tokens.ends[-1])
    return next((x for x in found if x.tokens_at(start, end)), None)


def _run_of(text: str, seen: Surroundings) -> tuple[int, int] | None:
    """The first and last token of the nearest run that has this text."""
    context = seen.tokens[0][0].context
    if text not in context:
        raise ValueError(f"it does not hold {quoted(text)}")
    firsts = {x.tokens.starts[i]: place for place, (x, i) in enumerate(seen.tokens)}
    lasts = {x.tokens.ends[i]: place for place, (x, i) in enumerate(seen.tokens)}
    spans = (match.span() for match in re.finditer(re.escape(text), context))
    runs = [(firsts[a], lasts[b]) for a, b in spans if a in firsts and b in lasts]
    possible = possible_runs(seen)
    runs = [run for run in runs if possible[run]]
    return min(runs, key=lambda run: abs(run[0] - seen.term.start), default=None)


def agreement(definer: Definer, examples: Sequence[Example]) -> dict[str, float]:
    """How often its likeliest definition, and its likeliest sort, are the marked ones."""
    exact = sorts = 0
    for example, reading in zip(examples, definer([x.seen for x in examples]), strict=True):
        sorts += int(reading.sort.argmax()) == example.sort
        if example.definition:
            frame, first, last = example.definition
            sentence, start = example.seen.tokens[first]
            best = reading.definitions[0]
            marked = FRAMES[frame], Run(sentence, range(start, start + last - first + 1))
            exact += (best.frame, best.run) == marked
    defined = sum(bool(x.definition) for x in examples)
    return {
        "terms": len(examples),
        "defined": defined,
        "exact definitions, %": round(100 * exact / defined, 1),
        "sorts, %": round(100 * sorts / len(examples), 1),
    }
