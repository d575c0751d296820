"""The accuracy gate: does a reduced precision still ask what FP32 asks?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from qgcalib.scoring import ask, bleu4
from qgrun.backends.cpu.backend import CpuBackend
from qgrun.backends.cpu.kernels import NUMPY_KERNELS, best_kernels
from qgrun.bundle.manifest import Bundle, Target
from qgrun.decoding.pipeline import Pipeline
from qgrun.errors import QgError
from qgrun.results import Result

GATE_ROWS = Path(__file__).with_name("gate_rows.json")
MIN_AGREEMENT = 70.0
MAX_BLEU_LOSS = 0.3

_NOISE = 20  # over the root of the row count: about what BLEU moves by chance between two systems


@dataclass(frozen=True)
class Verdict:
    questions: int
    agreement: float  # the percentage that are the same, word for word
    bleu_change: float | None
    allowed_bleu_loss: float | None
    passed: bool

    def __str__(self) -> str:
        text = f"{self.agreement}% of {self.questions} questions are the same as in FP32"
        if self.bleu_change is not None:
            text += f"; BLEU-4 {self.bleu_change:+.2f} (may lose {self.allowed_bleu_loss})"
        return text


class Gate:
    def __init__(
        self,
        exact: Bundle,
        records: Sequence[object],
        threads: int,
        min_agreement: float = MIN_AGREEMENT,
        max_bleu_loss: float | None = None,
    ) -> None:
        self._records, self._threads = records, threads
        self._wanted = self._ask(replace(exact, precision="fp32"), "cpu")
        if not self._wanted:
            raise QgError(f"none of the {len(records)} records for the gate could be decoded")
        self._bleu = bleu4(self._wanted)
        references = sum(isinstance(result.reference, str) for result in self._wanted)
        usual = max(MAX_BLEU_LOSS, round(_NOISE / max(references, 1) ** 0.5, 2))
        self._max_loss = usual if max_bleu_loss is None else max_bleu_loss
        self._min_agreement = min_agreement

    def judge(self, bundle: Bundle, target: Target) -> Verdict:
        found = self._ask(bundle, target)
        same = _asked(found) & _asked(self._wanted)
        agreement = round(100 * len(same) / len(self._wanted), 1)
        change = None if self._bleu is None else round((bleu4(found) or 0) - self._bleu, 2)
        passed = agreement >= self._min_agreement and (change is None or change >= -self._max_loss)
        allowed = None if change is None else self._max_loss
        return Verdict(len(self._wanted), agreement, change, allowed, passed)

    def _ask(self, bundle: Bundle, target: Target) -> list[Result]:
        """Portable graphs run as they are written, so Q/DQ pairs are simulated in float.

        The plan runs on the least exact kernels, since the bundle may move to another processor.
        """
        if target == "portable":
            backend = CpuBackend(bundle, self._threads, NUMPY_KERNELS, target)
        else:
            kernels = best_kernels(self._threads, coarsest=True)
            insisting = replace(bundle, precision=bundle.cpu_precision)
            backend = CpuBackend(insisting, self._threads, kernels, target)
        return ask(Pipeline(bundle, backend), self._records, bundle.manifest.defaults)


def _asked(results: Sequence[Result]) -> set[tuple[object, ...]]:
    return {(str(r.question_id).partition("-")[0], r.answer_start, r.question) for r in results}
