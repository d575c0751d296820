"""TensorRT-RTX compiles an engine's kernels on the GPU's machine; we keep what it compiles."""

from contextlib import suppress
from typing import Any

from qgrun.backends.gpu.engines import digest
from qgrun.bundle.manifest import Role
from qgrun.bundle.storage import cache_folder, write_whole

# When kernels for one shape are compiled. LAZY runs general ones until they are ready, and a
# capture would keep those for good. The annotator's shapes are not bucketed, so seldom recur.
_SPECIALIZATION = {"annotator": "NONE", "encoder": "LAZY", "step": "EAGER"}


class RuntimeCache:
    """Every context of the engine is made from `config`, and so shares its compiled kernels."""

    def __init__(self, trt: Any, engine: Any, role: Role, key: str, gpu: str) -> None:
        self.config = engine.create_runtime_config()
        self.config.set_execution_context_allocation_strategy(
            trt.ExecutionContextAllocationStrategy.USER_MANAGED
        )
        self.config.dynamic_shapes_kernel_specialization_strategy = getattr(
            trt.DynamicShapesKernelSpecializationStrategy, _SPECIALIZATION.get(role, "LAZY")
        )
        self._cache = self.config.create_runtime_cache()
        self._path = cache_folder() / "rtx" / f"{key}-{digest(gpu.encode())}.cache"
        self._saved_size = 0
        with suppress(OSError):
            saved = self._path.read_bytes()
            if self._cache.deserialize(saved):  # it refuses those of another version or GPU
                self._saved_size = len(saved)
        self.config.set_runtime_cache(self._cache)

    def save(self) -> None:
        """If it has grown. A cache that cannot be written only costs time."""
        data = bytes(self._cache.serialize())
        if len(data) > self._saved_size:
            self._saved_size = len(data)
            with suppress(OSError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                write_whole(self._path, data)
