"""What is installed, which backends work, and whether they give the CPU's results."""

import platform
from collections.abc import Callable, Iterator
from typing import Annotated

import typer
from typer import Option

from qgrun.backends import BACKENDS, open_backend
from qgrun.backends.allowance import cpu_allowance
from qgrun.bundle.manifest import Bundle
from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.cli.arguments import Device, Model
from qgrun.cli.program import NOTHING_DONE
from qgrun.errors import QgError

_PACKAGES = (
    *("qgdeploy", "numpy", "onnxruntime", "onnxruntime-gpu", "tensorrt", "tensorrt-rtx"),
    *("cuda-core", "cuda-bindings", "nvidia-cuda-nvrtc", "onnx", "torch"),
)


def doctor(
    verify: Annotated[bool, Option("--verify", help="Check each backend's results.")] = False,
    model: Model = DEFAULT_MODEL,
    device: Device = 0,
) -> None:
    """Report what is installed and which backends work."""
    if not examine(Bundle.open(model), device, verify, print):
        raise typer.Exit(NOTHING_DONE)


def examine(bundle: Bundle, device: int, verify: bool, report: Callable[[str], None]) -> bool:
    """Whether some backend works, and none that works gives wrong results."""
    from qgrun.decoding.verify import described, verify_backend

    for line in environment():
        report(line)
    verdicts = []
    for name in reversed(BACKENDS):
        try:
            backend = open_backend(name, bundle, cpu_allowance(), device)
        except QgError as error:
            report(f"{name}: unavailable: {error}")
            continue
        except Exception as error:
            report(f"{name}: FAILED: {described(error)}")
            verdicts.append(False)
            continue
        report(f"{name}: works: {backend.description}")
        verdicts.append(True)
        try:
            if verify:
                for check, fault in verify_backend(bundle, backend):
                    report(f"  {check}: FAILED: {fault}" if fault else f"  {check}: ok")
                    verdicts.append(not fault)
        finally:
            backend.close()
    return bool(verdicts) and all(verdicts)


def environment() -> Iterator[str]:
    versions = {name: version for name in _PACKAGES if (version := _version(name))}
    yield f"Python {platform.python_version()} on {platform.platform()}, {cpu_allowance()} CPUs"
    yield "packages: " + ", ".join(f"{name} {version}" for name, version in versions.items())
    if {"onnxruntime", "onnxruntime-gpu"} <= versions.keys():
        yield (
            "conflict: onnxruntime and onnxruntime-gpu overwrite each other's files; "
            "uninstall both, then install one"
        )
    yield f"SIMD: {_simd()}"
    yield f"GPUs: {_gpus()}"


def _version(package: str) -> str | None:
    from importlib import metadata  # slow to import, and every command loads this module

    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _simd() -> str:
    try:
        from qgkernels import native
    except ImportError:
        return "none: the C++ kernels were not compiled, so NumPy ones are in use"
    return f"{native.BEST} (this processor has {', '.join(native.LEVELS)})"


def _gpus() -> str:
    try:
        from qgkernels.search.cuda.device import CudaError, Device, device_count
    except ImportError:
        return "unknown: neither the gpu nor the tensorrt extra is installed"
    found = []
    try:
        for index in range(device_count()):
            device = Device(index)
            cuda = f"{device.driver_version // 1000}.{device.driver_version % 1000 // 10}"
            found.append(f"{index}: {device.name}, {device.arch}, driver for CUDA {cuda}")
            device.close()
    except CudaError as error:
        found.append(str(error))
    return "; ".join(found) or "none"
