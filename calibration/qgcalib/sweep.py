"""Choosing UBS's beta on a dev file."""

from collections.abc import Callable, Sequence
from pathlib import Path

from qgcalib.scoring import ask, bleu4
from qgrun.bundle.manifest import Bundle, store_defaults
from qgrun.errors import QgError
from qgrun.files.readers import Source
from qgrun.generator import open_pipeline

BETAS = (0, 0.1, 0.115, 0.2, 0.3, 0.4)  # EAN table 4


def sweep_beta(
    folder: Path, dev: Path, betas: Sequence[float], report: Callable[[str], None]
) -> float:
    """Store the beta with the best BLEU-4, the lowest among equals, as the bundle's default."""
    bundle = Bundle.open(folder)
    pipeline = open_pipeline(bundle)
    candidates = [pipeline.options(beta=beta) for beta in sorted(set(betas))]
    records = list(Source(dev).records())
    scores = {}
    for options in candidates:
        score = bleu4(ask(pipeline, records, options))
        if score is None:
            raise QgError(f"{dev} has no usable record with a reference `question`")
        scores[options] = score
        report(f"beta {options.beta:g}: BLEU-4 {score:.2f}")
    best = max(scores, key=scores.__getitem__)
    found = {f"{options.beta:g}": round(score, 2) for options, score in scores.items()}
    provenance = bundle.manifest.provenance | {"beta_sweep": {"dev": dev.name, "BLEU-4": found}}
    store_defaults(folder, best, provenance)
    return best.beta
