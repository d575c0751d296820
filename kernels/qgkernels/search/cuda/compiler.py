"""Compiling the kernels with NVRTC, which needs neither nvcc nor a GPU."""

import hashlib
import math
from contextlib import suppress
from pathlib import Path
from typing import IO

from cuda.bindings import nvrtc
from cuda.core import Program, ProgramOptions
from cuda.core.utils import FileStreamProgramCache
from cuda.pathfinder import find_nvidia_header_directory

FOLDER = Path(__file__).parent
SOURCES = ("distributions.cu", "candidates.cu", "selection.cu", "moves.cu")


def macros(half: bool, vocabulary: int) -> list[str]:
    """`half` is for FP16 logits. Shared memory holds one bit for each of `vocabulary` words."""
    defined = [f"QG_MAX_VOCABULARY={math.ceil(vocabulary / 32768) * 32768}"]
    if half:
        defined.append("QG_HALF")
    return defined


def compile_kernels(arch: str, defined: list[str], log: IO[str] | None = None) -> bytes:
    """A cubin for `arch`, such as sm_90: PTX from a newer NVRTC would fail on an older driver."""
    options = ProgramOptions(
        arch=arch,
        std="c++17",
        define_macro=defined,
        include_path=[str(FOLDER), *filter(None, [find_nvidia_header_directory("cudart")])],
        ptxas_options="-v" if log else None,
        no_cache=True,  # NVRTC's own, which needs a driver
    )
    source = "".join(f'#include "{name}"\n' for name in SOURCES)
    return bytes(Program(source, "c++", options).compile("cubin", logs=log).code)


def cached_kernels(arch: str, defined: list[str], folder: Path) -> bytes:
    """Compile on first use. A cache that cannot be read or written only costs time."""
    files = sorted([*FOLDER.parent.glob("*.h"), *FOLDER.glob("*.cu*")])
    facts = arch, defined, nvrtc.nvrtcVersion()[1:], [path.read_bytes() for path in files]
    key = hashlib.sha256(repr(facts).encode()).digest()
    with suppress(OSError), FileStreamProgramCache(folder) as cache:
        if found := cache.get(key):
            return bytes(found)
    cubin = compile_kernels(arch, defined)
    with suppress(OSError), FileStreamProgramCache(folder) as cache:
        cache[key] = cubin
    return cubin
