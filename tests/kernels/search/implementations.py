"""Every implementation of the operations, as a function that works in place on host arrays."""

from contextlib import contextmanager
from functools import cache

import numpy as np

from qgkernels.search.beams import Beams
from qgkernels.search.cuda.launches import DeviceArray, step_launches
from tests.kernels.search import shim

CASES = {
    "one of everything": dict(rows=1, width=1, beam=1, source=1, vocabulary=7, hidden=1),
    "first step": dict(rows=3, width=1, beam=4, source=19, vocabulary=111),
    "usual": dict(rows=5, width=4, beam=4, source=111, vocabulary=989, hidden=257, ngram=3),
    "more candidates than words": dict(rows=3, width=5, beam=5, source=2, vocabulary=8),
    "widest beam": dict(rows=1, width=32, beam=32, source=33, vocabulary=129, n_best=32),
    "long source": dict(rows=2, width=2, beam=2, source=400, vocabulary=20_000, max_length=64),
    "maxout": dict(rows=4, width=3, beam=3, source=37, vocabulary=65, maxout=1, ngram=1),
    "no copying": dict(rows=4, width=3, beam=3, source=19, vocabulary=33, copies=0, ngram=0),
    "length limit": dict(
        rows=4, width=3, beam=3, source=9, vocabulary=40, max_length=1, min_length=1
    ),
    "sampling": dict(rows=5, width=3, beam=3, source=19, vocabulary=333, temperature=1.3),
    "first draws": dict(rows=3, width=1, beam=5, source=9, vocabulary=65, temperature=1, top_k=7),
    "nucleus": dict(rows=5, width=2, beam=2, source=37, vocabulary=989, temperature=0.7, top_p=0.6),
    "cold draws, no copying": dict(
        rows=4, width=3, beam=3, source=9, vocabulary=40, copies=0, temperature=1e-3, top_p=0
    ),
}


def native(level, threads=1):
    from qgkernels import native

    return lambda beams, operations: native.bind(beams, operations, threads, level)(beams.rows)


def planned(beams, operations):
    arrays = {name: shim.on_device(array) for name, array in beams.arrays.items()}
    return step_launches(Beams(beams.config, arrays), beams.rows, operations)


def on_shim(beams, operations):
    shim.launch(planned(beams, operations), half=beams.arrays["logits"].dtype == np.float16)


def sanitized(sanitizer, remove=None):
    return lambda beams, operations: shim.launch_sanitized(
        sanitizer, planned(beams, operations), list(beams.arrays.values()), remove
    )


@cache
def _cubin(arch, half):
    from qgkernels.search.cuda.compiler import compile_kernels, macros

    return compile_kernels(arch, macros(half, 20_000))


@contextmanager
def gpu_copies(arrays, half=False):
    """A device with our kernels and copies of `arrays`, which are copied back at the end."""
    from qgkernels.search.cuda.device import Device

    device = Device(0)
    try:
        with device.current():
            device.load(_cubin(device.arch, half))
            copies = [DeviceArray(device.allocate(x.nbytes), x.shape, x.dtype) for x in arrays]
            for copy, array in zip(copies, arrays, strict=True):
                device.upload(copy, array)
            yield device, copies
            for copy, array in zip(copies, arrays, strict=True):
                array[...] = device.download(copy)
    finally:
        device.close()


def on_gpu(beams, operations):
    """Through a CUDA graph, as in decoding."""
    half = beams.arrays["logits"].dtype == np.float16
    with gpu_copies(list(beams.arrays.values()), half) as (device, copies):
        placed = Beams(beams.config, dict(zip(beams.arrays, copies, strict=True)))
        graph = device.capture(lambda: device.launch(step_launches(placed, beams.rows, operations)))
        device.replay(graph)
        device.wait()
        device.forget(graph)
