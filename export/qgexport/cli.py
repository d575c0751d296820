"""The `qgexport` command. PyTorch is imported late, so that `--help` is quick."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Option

from qgexport.staging import check_replaceable, staged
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
    precision: Annotated[
        str, Option(help="fp32, fp16, int8; or auto: FP32 graphs, and INT8 on a CPU if it passes.")
    ] = "auto",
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
    _choice("precision", precision, "auto", "fp32", "fp16", "int8")
    _choice("target", target, "auto", "onnx", "tensorrt")
    tuning = dict(
        calibration=calibration, ranges=ranges, method=method,
        min_agreement=min_agreement, max_bleu_loss=max_bleu_loss,
    )  # fmt: skip
    given = {name: value for name, value in tuning.items() if value is not None}
    if given and precision == "fp32":
        flag = next(iter(given)).replace("_", "-")
        raise QgError(f"--{flag} has no use with --precision fp32")
    if checkpoint is None and model not in SHIPPED:
        raise QgError(f"only {' and '.join(SHIPPED)} ship with weights; {model} needs --checkpoint")

    out = out or Path("bundles", model)
    check_replaceable(out)
    build_engines = _engine_builder(target, device)

    from qgcalib.precision import REDUCTIONS, Settings
    from qgexport.build import export

    with staged(out) as folder:
        bundle = export(model, checkpoint or model_folder(model), folder)
        for form, errors in bundle.manifest.parity.items():
            say(f"{form} graphs, largest difference from PyTorch:")
            say("\n".join(f"  {name:<22}{error:.1e}" for name, error in errors.items()))
        if precision != "fp32":
            bundle = REDUCTIONS[precision](bundle, Settings(**given), say)  # type: ignore[arg-type]
        if build_engines:
            with _unless_required(target):
                say(build_engines(bundle))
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


def _engine_builder(target: str, device: int) -> Callable[[Bundle], str] | None:
    """Asked before any work is done, so that a build which cannot end well never starts."""
    if target != "onnx":
        from qgrun.backends.gpu.prebuild import engine_builder

        with _unless_required(target):
            return engine_builder(device, portable=target == "tensorrt")
    return None


@contextmanager
def _unless_required(target: str) -> Iterator[None]:
    """Only `--target tensorrt` fails for want of engines."""
    try:
        yield
    except QgError as error:
        if target == "tensorrt":
            raise
        say(f"no TensorRT engines were built: {error}")
