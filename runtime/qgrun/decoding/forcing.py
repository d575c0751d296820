"""Words that the search must write: a prefix, or the whole of a question that is to be scored."""

from msgspec.structs import replace

from qgkernels.search.beams import END, UNKNOWN
from qgrun.decoding.job import Job
from qgrun.errors import RecordError, quoted
from qgrun.options import MAX_LENGTH, Options
from qgrun.records import MAX_PHRASE, Record
from qgrun.text.analysis.tokens import tokenize
from qgrun.text.features.vocabulary import Vocabulary
from qgrun.text.wording.verbs import with_source_verb


def forced_jobs(
    jobs: list[Job], record: Record, options: Options, vocabulary: Vocabulary
) -> list[Job]:
    """The jobs with the words that the options force. One that cannot write them is left out."""
    if options.score_questions:
        question = _given_question(record)
        return [_with_question(job, question, vocabulary) for job in jobs]
    if not options.prefix:
        return jobs
    kept, errors = [], []
    for job in jobs:
        try:
            kept.append(_with_prefix(job, options, vocabulary))
        except RecordError as error:
            errors.append(error)
    if errors and not kept:
        raise errors[0]
    return kept


def _given_question(record: Record) -> str:
    question = record.reference
    if record.answer is None or not isinstance(question, str):
        raise RecordError(
            "invalid_record", "with score_questions, a record needs an answer and a question"
        )
    if len(question) > MAX_PHRASE:
        raise RecordError(
            "invalid_record",
            f"question has {len(question):,} characters and the limit is {MAX_PHRASE:,}",
        )
    return question


def _with_question(job: Job, question: str, vocabulary: Vocabulary) -> Job:
    words, ids = _output_ids(question, job, vocabulary, is_whole=True)
    if not 0 < len(ids) <= MAX_LENGTH:
        raise RecordError(
            "invalid_record", f"question has {len(ids)} tokens; it must have 1 to {MAX_LENGTH}"
        )
    warnings = list(job.warnings)
    if unknown := [word for word, i in zip(words, ids, strict=True) if i == UNKNOWN]:
        warnings.append(f"scored as unknown words: {quoted(' '.join(unknown), 200)}")
    features = replace(job.features, forced=(*ids, END))
    return replace(job, features=features, warnings=warnings, question=question)


def _with_prefix(job: Job, options: Options, vocabulary: Vocabulary) -> Job:
    words, ids = _output_ids(options.prefix, job, vocabulary)
    if UNKNOWN in ids:
        raise RecordError(
            "no_question",
            f"the model cannot write the prefix's word {quoted(words[ids.index(UNKNOWN)])}, "
            "which is neither in its vocabulary nor near the answer",
        )
    if len(ids) > options.max_length:
        raise RecordError(
            "no_question",
            f"the prefix has {len(ids)} tokens and max_length is {options.max_length}",
        )
    return replace(job, features=replace(job.features, forced=tuple(ids)))


def _output_ids(
    text: str, job: Job, vocabulary: Vocabulary, is_whole: bool = False
) -> tuple[list[str], list[int]]:
    """The words of `text`, less the final mark that the end token stands for, and their ids."""
    source = job.window.tokens
    words = tokenize(text, source.version).words
    while words and words[-1] in ("?", "."):
        words.pop()
    if is_whole and source.version > 1:  # such models were trained to copy the verb
        words = with_source_verb(words, job.window, vocabulary.index)
    copied = dict(zip(source.words, job.features.source_ids.tolist(), strict=True))
    generated = [i if i < vocabulary.outputs else UNKNOWN for i in vocabulary.ids(words)]
    return words, [copied.get(word, i) for word, i in zip(words, generated, strict=True)]
