"""ONNX Runtime sessions that read and write memory which we own."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from qgrun.bundle.manifest import Bundle
from qgrun.errors import QgError, missing_extra

# A tensor's name, address, shape and type.
Placed = tuple[str, int, tuple[int, ...], np.dtype[Any]]


def import_onnxruntime(extra: str) -> ModuleType:
    try:
        import onnxruntime
    except ImportError as error:
        raise missing_extra(error, extra) from error
    module: ModuleType = onnxruntime
    return module


def open_session(
    bundle: Bundle, graph: Path, providers: Sequence[Any], extra: str = "cpu", literal: bool = False
) -> Any:
    """A session with no threads of its own, which can open no file: weights come from memory."""
    ort = import_onnxruntime(extra)
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it keeps a plan for every shape that it has seen
    options.log_severity_level = 4  # failures reach us as exceptions
    if literal:  # fused Q/DQ products with 8-bit weights would saturate on many CPUs
        options.add_session_config_entry("session.disable_quant_qdq", "1")
    files = bundle.weight_files()
    contents = [np.memmap(path, np.uint8, "r") for path in files]
    options.add_external_initializers_from_files_in_memory(
        [path.name for path in files], contents, [len(content) for content in contents]
    )
    try:
        return ort.InferenceSession(graph.read_bytes(), options, providers, enable_fallback=0)
    except Exception as error:  # ONNX Runtime's errors share no other base
        raise QgError(f"ONNX Runtime cannot load {graph}: {error}") from error


def bind(
    session: Any, tensors: Iterable[Placed], outputs: Iterable[str], device: tuple[str, int]
) -> Any:
    binding = session.io_binding()
    for name, address, shape, dtype in tensors:
        attach = binding.bind_output if name in outputs else binding.bind_input
        attach(name, *device, dtype, shape, address)
    return binding
