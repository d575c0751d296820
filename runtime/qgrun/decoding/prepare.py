"""The text stages: from records to the model's inputs."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from qgrun.decoding.forcing import forced_jobs
from qgrun.decoding.job import Answer, Job
from qgrun.errors import RecordError
from qgrun.options import Options
from qgrun.records import Record, parse_record
from qgrun.text.analysis.annotator import Annotator
from qgrun.text.analysis.answer import locate
from qgrun.text.analysis.passage import Passage, PassageCache, annotate
from qgrun.text.analysis.picking import TRIES_PER_ANSWER, shipped_picker
from qgrun.text.features.featurizer import Featurizer
from qgrun.text.features.language import looks_foreign
from qgrun.text.features.paths import (
    automatic_path,
    end_words,
    given_path,
    path_to,
    path_warnings,
)
from qgrun.text.features.window import answer_tokens, cut_window, reach


class Prepared(Struct):
    record: Record
    passage: Passage
    answer: Answer | None  # the record's own
    jobs: list[Job] = []


class Preparer:
    def __init__(self, featurizer: Featurizer, annotator: Annotator) -> None:
        self._featurizer = featurizer
        self._spec = featurizer.spec
        self._annotator = annotator
        self._passages = PassageCache(annotator.features_version)

    def __call__(self, raws: Sequence[object], options: Options) -> list[Prepared | RecordError]:
        items = [self._located(raw) for raw in raws]
        annotate(self._annotator, (self._needed(x) for x in items if isinstance(x, Prepared)))
        return [self._with_jobs(x, options) if isinstance(x, Prepared) else x for x in items]

    def _located(self, raw: object) -> Prepared | RecordError:
        try:
            record = parse_record(raw)
            passage = self._passages.get(record.context)
            if not len(passage.tokens):
                passage = self._literal(passage)
            if not len(passage.tokens):
                raise RecordError("empty_context", "the context has no visible characters")
            if record.answer is None:
                return Prepared(record, passage, None)
            place = locate(record.context, record.answer, record.answer_start)
            if not passage.tokens_at(place.start, place.end):  # it lies in what looked like markup
                passage = self._literal(passage)
            tokens = answer_tokens(passage, place.start, place.end)
        except RecordError as error:
            return error
        return Prepared(
            record, passage, Answer(place.start, place.end, tokens, None, place.warning)
        )

    def _literal(self, passage: Passage) -> Passage:
        return self._passages.get(passage.text, literal=True)

    def _needed(self, item: Prepared) -> tuple[Passage, range]:
        if item.answer is None:
            return item.passage, range(len(item.passage.tokens))
        spec = self._spec
        return item.passage, reach(item.passage, item.answer.tokens, spec.before, spec.after)

    def _with_jobs(self, item: Prepared, options: Options) -> Prepared | RecordError:
        try:
            answers = [item.answer] if item.answer else self._picked(item, options)
            jobs = [self._job(item, answer, options) for answer in answers]
            item.jobs = forced_jobs(jobs, item.record, options, self._featurizer.vocabulary)
        except RecordError as error:
            return error
        return item

    def _job(self, item: Prepared, answer: Answer, options: Options) -> Job:
        spec, record = self._spec, item.record
        window = cut_window(item.passage, answer.tokens, spec.before, spec.after, spec.max_source)
        warnings = record.warnings()
        if answer.warning:
            warnings.append(answer.warning)
        if window.clipped:
            warnings.append(f"the sentence is very long; read {len(window.sentence)} tokens of it")
        if looks_foreign(window, self._annotator.ranks):
            warnings.append("the text does not look like English, the only language supported")
        path = None
        if not spec.paths:
            if record.end or record.path:
                warnings.append("this model reads no path, so end and path are ignored")
        elif record.path:
            path = given_path(window, record.path)
        elif record.end:
            path = path_to(window, record.end)
        else:
            path = automatic_path(window, options.hops)
        end: frozenset[str] = frozenset()
        if path and (record.end or record.path):
            end = end_words(window, path)
            warnings += path_warnings(window, path)
        style = None if answer.odds is None else spec.picked_style
        is_taught = style is not None
        if options.sampling_temperature:  # told no style, a model varies as people do
            style, is_taught = 0, False
        features = self._featurizer(window, path, style)
        if end:
            features = replace(features, has_end=True)
        return Job(answer, window, path, features, warnings, end, is_taught)

    def _picked(self, item: Prepared, options: Options) -> list[Answer]:
        """More than are wanted, since some questions will be weak or duplicates."""
        passage, hints = item.passage, item.record.hints
        count = TRIES_PER_ANSWER * options.max_answers
        picks = shipped_picker()(
            passage, count, self._annotator.ranks, hints.terms if hints else ()
        )
        if not picks:
            raise RecordError("no_answer_found", "the context states no fact to ask about")
        starts, ends = passage.tokens.starts, passage.tokens.ends
        return [Answer(starts[p.span[0]], ends[p.span[-1]], p.span, p.odds) for p in picks]
