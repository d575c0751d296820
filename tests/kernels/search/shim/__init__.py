"""Builds the CUDA kernels for the CPU, and runs launches on them."""

import atexit
import ctypes
import os
import platform
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from qgkernels.search.cuda import launches
from qgkernels.search.cuda.launches import DeviceArray

HERE = Path(__file__).parent
KERNELS = Path(launches.__file__).parent


@cache
def build(sanitizer=None, half=False):
    """A shared library; or with `thread` or `address`, a program."""
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    fibers, out = Path(folder.name, "fibers.o"), Path(folder.name, "kernels")
    compiler = ["g++", "-std=c++17", "-O1", "-g", "-fPIC", f"-I{HERE}", f"-I{KERNELS}"]
    if half:
        compiler.append("-DQG_HALF")
    if sanitizer == "thread":
        compiler.append("-DSHIM_TSAN")
    subprocess.run([*compiler, "-c", HERE / "fibers.cpp", "-o", fibers], check=True)
    kind = f"-fsanitize={sanitizer}" if sanitizer else "-shared"
    subprocess.run([*compiler, kind, HERE / "kernels.cpp", fibers, "-o", out], check=True)
    return out


@cache
def library(half=False):
    return ctypes.PyDLL(build(half=half))  # keeps the GIL: there is one set of fibers


def launch(planned, half=False):
    for kernel, grid, threads, argument in planned:
        library(half).launch(kernel.encode(), *grid, threads, ctypes.byref(argument))


def on_device(array):
    return DeviceArray(array.ctypes.data, array.shape, array.dtype)


def launch_sanitized(sanitizer, planned, arrays, remove=None):
    """`arrays` are the leading pointers of the launches' one argument, in order."""
    blocks = [bytes(planned[0].argument), *(array.tobytes() for array in arrays)]
    words = [x for kernel, grid, threads, _ in planned for x in (kernel, *grid, threads)]
    # ThreadSanitizer fails to start under the wide address randomisation of recent kernels.
    command = ["setarch", platform.machine(), "-R", build(sanitizer), len(arrays), *words]
    settings = {"ASAN_OPTIONS": "detect_leaks=0", "TSAN_OPTIONS": "halt_on_error=1"}
    done = subprocess.run(
        list(map(str, command)),
        input=b"".join(np.int64(len(block)).tobytes() + block for block in blocks),
        capture_output=True,
        env=os.environ | settings | ({"SHIM_REMOVE": remove} if remove else {}),
    )
    if done.returncode:
        raise RuntimeError(done.stderr.decode())
    start = 0
    for array in arrays:
        array.flat = np.frombuffer(done.stdout, array.dtype, array.size, start)
        start += array.nbytes
