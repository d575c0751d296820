"""Building TensorRT engines, and keeping them as a cache.

A file is named ROLE-KEY-HASH.engine: KEY covers all that the engine depends on, and HASH its bytes.
"""

import hashlib
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from qgrun.backends.gpu.profiles import DEFAULT_CAPACITY, Capacity, profile
from qgrun.bundle.manifest import Bundle, Role
from qgrun.bundle.shipped import SHIPPED, model_folder
from qgrun.bundle.storage import cache_folder, write_whole
from qgrun.errors import QgError, missing_extra

T = TypeVar("T")

RTX_ARCHS = ("sm_80", "sm_86", "sm_89", "sm_120", "sm_121")  # what its default engines cover


def import_tensorrt(arch: str) -> Any:
    """`tensorrt` 10 or 11 if it is installed, else `tensorrt_rtx`."""
    with suppress(ImportError):
        return import_module("tensorrt")
    try:
        rtx = import_module("tensorrt_rtx")
    except ImportError as error:
        raise missing_extra(ImportError(name="tensorrt"), "tensorrt") from error
    if arch not in RTX_ARCHS:
        raise QgError(
            f"TensorRT-RTX does not support this GPU ({arch}); in your qgdeploy checkout, run: "
            'pip install ".[tensorrt]", or pip install ".[gpu]" for the cuda backend'
        )
    return rtx


def is_rtx(trt: Any) -> bool:
    return bool(trt.__name__ == "tensorrt_rtx")


def logger_of(trt: Any) -> Any:
    """One for the process, as TensorRT wants. It keeps the latest complaints in `messages`."""
    return _logger(trt.ILogger)


@cache
def _logger(base: Any) -> Any:
    class Logger(base):  # type: ignore[misc]
        def __init__(self) -> None:
            base.__init__(self)
            self.messages: deque[str] = deque(maxlen=32)

        def log(self, severity: Any, message: str) -> None:
            if int(severity) <= int(base.Severity.WARNING):
                self.messages.append(message)

    return Logger()


def build_engine(
    trt: Any, bundle: Bundle, role: Role, capacity: Capacity = DEFAULT_CAPACITY
) -> bytes:
    """A strongly typed engine: its precision is the one written in the graph."""
    logger = logger_of(trt)
    logger.messages.clear()
    builder = trt.Builder(logger)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    graph = _self_contained(bundle, role)
    if not parser.parse(graph):
        errors = "; ".join(parser.get_error(i).desc() for i in range(parser.num_errors))
        raise QgError(f"TensorRT cannot parse {bundle.portable_file(role)}: {errors}")

    config = builder.create_builder_config()
    config.clear_flag(trt.BuilderFlag.TF32)
    if is_rtx(trt):  # for graph capture
        config.set_flag(trt.BuilderFlag.REQUIRE_USER_ALLOCATION)
    shapes = builder.create_optimization_profile()
    for name, bounds in profile(bundle, role, capacity).items():
        shapes.set_shape(name, *bounds)
    config.add_optimization_profile(shapes)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise QgError(
            f"TensorRT cannot build {bundle.portable_file(role)}: {'; '.join(logger.messages)}"
        )
    return bytes(plan)


def engine_key(trt: Any, bundle: Bundle, role: Role, capacity: Capacity, gpu: str | None) -> str:
    """ROLE-KEY. An engine of TensorRT-RTX is portable, so its key leaves the GPU out."""
    paths = bundle.portable_file(role), bundle.weight_file(role)
    hashes = [bundle.manifest.files[path.name] for path in paths]
    target = None if is_rtx(trt) else gpu
    facts = trt.__name__, trt.__version__, target, hashes, profile(bundle, role, capacity)
    return f"{role}-{digest(repr(facts).encode())}"


def save_engine(folder: Path, key: str, plan: bytes) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / f"{key}-{digest(plan)}.engine", plan)


def cached_engine(
    trt: Any,
    bundle: Bundle,
    role: Role,
    capacity: Capacity,
    gpu: str,
    load: Callable[[bytes], T | None],
) -> T:
    """Load the engine for `gpu`, building it if none is there that is current, whole and loads.

    Processes that race each build their own and rename it into place.
    """
    key = engine_key(trt, bundle, role, capacity, gpu)
    folders = [cache_folder() / "engines"]
    if bundle.folder not in map(model_folder, SHIPPED):
        folders.insert(0, bundle.folder)

    for path in (path for folder in folders for path in sorted(folder.glob(f"{key}-*.engine"))):
        with suppress(OSError):
            plan = b"" if path.is_symlink() else path.read_bytes()
            if path.stem == f"{key}-{digest(plan)}" and (engine := load(plan)) is not None:
                return engine
            path.unlink()

    plan = build_engine(trt, bundle, role, capacity)
    if (engine := load(plan)) is None:
        messages = "; ".join(logger_of(trt).messages)
        raise QgError(f"TensorRT cannot load the {role} engine that it built: {messages}")
    for folder in folders:  # a read-only bundle's engines go to the user's cache
        with suppress(OSError):
            save_engine(folder, key, plan)
            break
    return engine


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _self_contained(bundle: Bundle, role: Role) -> bytes:
    """The graph with its weights inside; `onnx` refuses paths that leave the bundle."""
    try:
        import onnx
    except ImportError as error:
        raise missing_extra(error, "tensorrt") from error
    try:
        graph: bytes = onnx.load(bundle.portable_file(role)).SerializeToString()
    except (onnx.checker.ValidationError, ValueError) as error:
        raise QgError(f"cannot read {bundle.portable_file(role)}: {error}") from error
    return graph
