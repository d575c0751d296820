"""The `qgexport` command. PyTorch is imported late, so that `--help` is quick."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from qgrun.bundle.manifest import Bundle
from qgrun.bundle.shipped import SHIPPED, model_folder
from qgrun.cli.program import Program, say
from qgrun.errors import QgError, quoted

app = Program("Turn checkpoints into bundles that qgrun decodes with.", extra="export,cpu")


@app.command()
def build(
    model: Annotated[str, Option(help="The model's name, such as pathqg_v.")],
    checkpoint: Annotated[Path | None, Option(help="By default, the shipped weights.")] = None,
    out: Annotated[Path | None, Option(help="By default, bundles/NAME.")] = None,
    precision: Annotated[str, Option(help="fp32, fp16 or int8.")] = "fp32",
    target: Annotated[str, Option(help="onnx; tensorrt; or auto: engines if possible.")] = "auto",
    device: Annotated[int, Option(min=0, help="The GPU to build engines for.")] = 0,
    calibration: Annotated[
        Path | None, Option(help="Typical records, for ranges and gate.")
    ] = None,
    ranges: Annotated[Path | None, Option(help="The ranges.json of an earlier build.")] = None,
    method: Annotated[str | None, Option(help="Ranges by max, percentile or entropy.")] = None,
    min_agreement: Annotated[
        float | None, Option(min=0, max=100, help="Percent of questions that must equal FP32's.")
    ] = None,
    max_bleu_loss: Annotated[float | None, Option(help="BLEU-4 that may be lost.")] = None,
) -> None:
    """Export a model, check it against PyTorch, and write its bundle."""
    _choice("precision", precision, "fp32", "fp16", "int8")
    _choice("target", target, "auto", "onnx", "tensorrt")
    tuning = dict(
        calibration=calibration, ranges=ranges, method=method,
        min_agreement=min_agreement, max_bleu_loss=max_bleu_loss,
    )  # fmt: skip
    given = {name: value for name, value in tuning.items() if value is not None}
    if given and precision == "fp32":
        raise QgError(f"--{next(iter(given)).replace('_', '-')} needs --precision int8 or fp16")
    if checkpoint is None and model not in SHIPPED:
        raise QgError(f"only {' and '.join(SHIPPED)} ship with weights; {model} needs --checkpoint")

    from qgcalib.precision import Settings, to_fp16, to_int8
    from qgexport.build import export, staged

    out = out or Path("bundles", model)
    with staged(out) as folder:
        bundle = export(model, checkpoint or model_folder(model), folder)
        for form, errors in bundle.manifest.parity.items():
            say(f"{form} graphs, largest difference from PyTorch:")
            say("\n".join(f"  {name:<22}{error:.1e}" for name, error in errors.items()))
        if precision != "fp32":
            reduce = to_int8 if precision == "int8" else to_fp16
            bundle = reduce(bundle, Settings(**given), say)  # type: ignore[arg-type]
        if target != "onnx":
            _build_engines(bundle, device, required=target == "tensorrt")
    name = f"./{out}" if str(out) in SHIPPED else str(out)
    say(f"wrote {out}; decode with:")
    print(f"qgrun decode INPUT --model {shlex.quote(name)}")


@app.command()
def sweep(
    bundle: Annotated[Path, Option(exists=True, file_okay=False, help="A bundle that you built.")],
    dev: Annotated[Path, Option(help="Records with reference questions.")],
    beta: Annotated[list[float] | None, Option(help="A value to try; repeat the flag.")] = None,
) -> None:
    """Choose UBS's beta on a dev file, and store it as the bundle's default."""
    from qgcalib.sweep import BETAS, sweep_beta

    say(f"the default beta of {bundle} is now {sweep_beta(bundle, dev, beta or BETAS, print):g}")


def _choice(flag: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise QgError(f"--{flag} is {quoted(value)}; choose from {', '.join(choices)}")


def _build_engines(bundle: Bundle, device: int, required: bool) -> None:
    """Opening the backend builds the engines, and proves that they load."""
    from qgrun.backends import open_backend

    try:
        backend = open_backend("tensorrt", bundle, 1, device)
    except QgError as error:
        if required:
            raise
        say(f"no TensorRT engines were built: {error}")
    else:
        say(f"built engines for {backend.description}")
        backend.close()
