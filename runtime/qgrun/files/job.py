"""A batch job: every record of a source, through a pipeline, to a file or a stream."""

import hashlib
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import msgspec

from qgrun.bundle.storage import sha256
from qgrun.decoding.pipeline import Pipeline, chunks
from qgrun.errors import QgError
from qgrun.files.journal import Journal, Tally, journal_paths
from qgrun.files.readers import Source
from qgrun.options import Options

Report = Callable[[Tally], None]

_encoder = msgspec.json.Encoder(enc_hook=str)


def decode_to_stream(
    pipeline: Pipeline, options: Options, source: Source, stream: BinaryIO, report: Report
) -> Tally:
    tally = Tally()
    for lines in _decode(pipeline, options, source.records(), tally):
        stream.write(lines)
        stream.flush()
        report(tally)
    return tally


def decode_to_file(
    pipeline: Pipeline, options: Options, source: Source, out: Path, resume: bool, report: Report
) -> Tally:
    """`out` appears only when it is complete."""
    for path in (out, *journal_paths(out)):
        if source.is_same_file(path):
            raise QgError(f"{path} is the input, which is never overwritten; choose another output")
    job = {
        "input": sha256(source.path) if source.path.is_file() else None,
        "way of reading the input": repr((source.format, source.columns, source.sheet)),
        "model": pipeline.bundle.manifest.files,
        "options": repr(options),
    }
    digest = hashlib.sha256()  # a pipe cannot be hashed ahead, so records are hashed as they pass

    def hashed() -> Iterator[object]:
        for record in source.records():
            digest.update(_encoder.encode(record))
            yield record

    records = hashed()
    try:
        with Journal(out, job, resume) as journal:
            tally = journal.progress.tally
            if sum(1 for _ in islice(records, tally.records)) < tally.records or (
                tally.records and digest.hexdigest() != journal.progress.digest
            ):
                raise QgError("cannot resume: the input changed")
            report(tally)
            for lines in _decode(pipeline, options, records, tally):
                journal.append(lines, digest.hexdigest())
                report(tally)
            journal.complete()
    except OSError as error:
        hint = "; mend that, then pass --resume" * journal_paths(out)[0].exists()
        raise QgError(f"cannot write {out}: {error.strerror or error}{hint}") from error
    return tally


def _decode(
    pipeline: Pipeline, options: Options, records: Iterator[object], tally: Tally
) -> Iterator[bytes]:
    """The JSON Lines of each chunk, counted into `tally`."""
    for chunk in chunks(records, first=tally.records + 1):
        rows = []
        for results in pipeline(chunk, options):
            tally.filtered += not results
            for result in results:
                if result.error:
                    tally.errors[result.error.code] = tally.errors.get(result.error.code, 0) + 1
                tally.questions += not result.error
                tally.warned += bool(result.warnings)
                rows.append(result.to_dict())
        tally.records += len(chunk)
        yield _encoder.encode_lines(rows)
