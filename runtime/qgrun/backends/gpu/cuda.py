"""ONNX Runtime's CUDA provider, bound to our buffers and our stream."""

from collections.abc import Callable
from typing import Any

from qgkernels.search.cuda.device import Device
from qgrun.backends.gpu.profiles import Capacity
from qgrun.backends.gpu.workspace import Tensors
from qgrun.backends.onnxruntime import bind, import_onnxruntime, open_session
from qgrun.bundle.manifest import Bundle, Role
from qgrun.errors import QgError

_PROVIDER = "CUDAExecutionProvider"


class Sessions:
    """A run takes pinned staging buffers, and only a run that synchronises frees its session's.

    So every run synchronises but a frozen step's, whose captured copies read those buffers again.
    """

    def __init__(self, bundle: Bundle, device: Device, _: Capacity) -> None:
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
        self._graphs = bundle.graphs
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
        self._bound(role, tensors, None)()

    def frozen_step(self, tensors: Tensors) -> Callable[[], None]:
        """Scratch memory comes from the session's arena, which never gives any back."""
        step = self._bound("step", tensors, self._no_wait)
        step()  # so that it allocates now; it only writes its outputs, so it can be repeated
        return step

    def close(self) -> None:
        self._sessions.clear()

    def _bound(self, role: Role, tensors: Tensors, options: Any) -> Callable[[], None]:
        session = self._sessions[role]
        placed = ((name, x.address, x.shape, x.dtype) for name, x in tensors.items())
        binding = bind(session, placed, self._graphs[role].outputs, self._place)

        def run() -> None:
            try:
                session.run_with_iobinding(binding, options)
            except Exception as error:  # ONNX Runtime's errors share no other base
                raise QgError(f"ONNX Runtime could not run the {role}: {error}") from error

        return run
