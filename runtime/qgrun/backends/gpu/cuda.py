"""ONNX Runtime's CUDA provider, bound to our buffers and our stream."""

from collections.abc import Callable

from qgkernels.search.cuda.device import Device
from qgrun.backends.gpu.backend import GpuBackend, Tensors, open_device
from qgrun.backends.onnxruntime import bind, import_onnxruntime, open_session
from qgrun.bundle.manifest import Bundle, Role
from qgrun.errors import QgError

_PROVIDER = "CUDAExecutionProvider"


def open_cuda(bundle: Bundle, index: int) -> GpuBackend:
    device = open_device("cuda", index)
    return GpuBackend("cuda", bundle, device, lambda: _Sessions(bundle, device))


class _Sessions:
    def __init__(self, bundle: Bundle, device: Device) -> None:
        ort = import_onnxruntime("gpu")
        if _PROVIDER not in ort.get_available_providers():
            raise QgError(
                "this ONNX Runtime has no CUDA provider; in your qgdeploy checkout, run: "
                'pip uninstall onnxruntime onnxruntime-gpu && pip install ".[gpu]"'
            )
        ort.preload_dlls()  # finds CUDA and cuDNN where pip put them
        settings = {
            "device_id": str(device.index),
            "user_compute_stream": str(device.stream),
            "use_tf32": "0",
        }
        self._graphs = bundle.manifest.graphs["portable"]
        self._place = "cuda", device.index
        self._sessions = {}
        for role in self._graphs:
            session = open_session(
                bundle, bundle.portable_file(role), [(_PROVIDER, settings)], "gpu"
            )
            if session.get_providers()[0] != _PROVIDER:  # it falls back without an error
                raise QgError(
                    "ONNX Runtime could not start its CUDA provider; "
                    'install its libraries with: pip install "onnxruntime-gpu[cuda,cudnn]"'
                )
            self._sessions[role] = session
        self._no_wait = ort.RunOptions()
        self._no_wait.add_run_config_entry("disable_synchronize_execution_providers", "1")

    def run(self, role: Role, tensors: Tensors) -> None:
        self._bound(role, tensors)()

    def frozen_step(self, tensors: Tensors) -> Callable[[], None]:
        """Scratch memory comes from the session's arena, which never gives any back."""
        return self._bound("step", tensors)

    def _bound(self, role: Role, tensors: Tensors) -> Callable[[], None]:
        session = self._sessions[role]
        placed = ((name, x.address, x.shape, x.dtype) for name, x in tensors.items())
        binding = bind(session, placed, self._graphs[role].outputs, self._place)

        def run() -> None:
            try:
                session.run_with_iobinding(binding, self._no_wait)
            except Exception as error:  # ONNX Runtime's errors share no other base
                raise QgError(f"ONNX Runtime could not run the {role}: {error}") from error

        return run
