"""A batch job: every record of some inputs, through a pipeline, to a file or a stream."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

from qgrun.bundle.storage import sha256
from qgrun.decoding.pipeline import Pipeline
from qgrun.errors import QgError
from qgrun.files.inputs import Inputs
from qgrun.files.journal import Journal, Tally, journal_paths
from qgrun.files.json_text import dumps
from qgrun.files.readers import Source
from qgrun.files.writers import Output
from qgrun.options import Options
from qgrun.results import Result

Report = Callable[[Tally, Sequence[Result]], None]  # the count so far, and the newest results


@dataclass(frozen=True)
class Job:
    pipeline: Pipeline
    options: Options
    inputs: Inputs
    output: Output

    def to_stream(self, stream: BinaryIO, report: Report) -> Tally:
        if stat.S_ISREG((status := os.fstat(stream.fileno())).st_mode):
            self.inputs.check_not_written(status, "standard output")
        tally = Tally()
        with closing(self.pipeline.stream(self.inputs.records(), self.options)) as pieces:
            for _, found in pieces:
                results = _counted(found, tally)
                self.output.write_stream(map(Result.to_dict, results), stream)
                stream.flush()
                report(tally, results)
        return tally

    def to_file(self, resume: bool, report: Report) -> Tally:
        """The output appears only when it is complete."""
        out = self.output.path
        assert out
        partial, note = journal_paths(out)
        for path in (*self.output.files, partial, note):
            self.inputs.check_not_overwritten(path)
        try:
            with Journal(self.output, self._identity(), resume) as journal:
                self._fill(journal, report)
                journal.complete()
        except OSError as error:
            message = f"cannot write {out}: {error.strerror or error}"
            if partial.exists():
                message += "; mend that, then pass --resume"
            raise QgError(message) from error
        return journal.progress.tally

    def _identity(self) -> dict[str, object]:
        bundle, judge = self.pipeline.bundle, self.pipeline.judge
        return {
            "input": hashlib.sha256(dumps(list(map(_hash, self.inputs.sources)))).hexdigest(),
            "way of reading the input": self.inputs.reading,
            "model": bundle.manifest.files,
            "precision": bundle.cpu_precision,
            "judge": judge.name if judge else None,
            "options": repr(self.options),
            "output's format": self.output.to,
        }

    def _fill(self, journal: Journal, report: Report) -> None:
        tally, records = journal.progress.tally, self.inputs.records()
        digest = _PipeDigest(self.inputs)
        skipped = digest.add(islice(records, tally.records))
        if skipped < tally.records or (skipped and digest.value != journal.progress.digest):
            raise QgError("cannot resume: the input changed")
        report(tally, ())
        with closing(self.pipeline.stream(records, self.options, tally.records + 1)) as pieces:
            for chunk, found in pieces:
                results = _counted(found, tally)
                digest.add(record for _, record in chunk)
                journal.append(map(Result.to_dict, results), digest.value)
                report(tally, results)


class _PipeDigest:
    """A pipe cannot be hashed ahead, so its records are hashed as they pass."""

    def __init__(self, inputs: Inputs) -> None:
        self._is_needed = not all(source.is_regular_file for source in inputs.sources)
        self._hash = hashlib.sha256()

    def add(self, records: Iterator[object]) -> int:
        count = 0
        for record in records:
            count += 1
            if self._is_needed:
                self._hash.update(dumps(record))
        return count

    @property
    def value(self) -> str:
        return self._hash.hexdigest()


def _hash(source: Source) -> str | None:
    with suppress(OSError):  # reading it will say why
        if source.is_regular_file:
            return sha256(source.path)
    return None


def _counted(found: Sequence[Sequence[Result]], tally: Tally) -> list[Result]:
    """Each record's results as one list, counted into `tally`."""
    tally.records += len(found)
    tally.filtered += sum(not results for results in found)
    every = [result for results in found for result in results]
    for result in every:
        if result.error:
            tally.errors[result.error.code] = tally.errors.get(result.error.code, 0) + 1
        else:
            tally.questions += 1
        if result.warnings:
            tally.warned += 1
    return every
