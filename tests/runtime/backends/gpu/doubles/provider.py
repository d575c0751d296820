"""ONNX Runtime's CUDA provider."""

import onnxruntime

from tests.runtime.backends.gpu.doubles.machine import REAL_SESSION, cpu_session, like


def session_double(machine):
    """Takes the place of `InferenceSession` where the CUDA provider is asked for.

    Each run takes a pinned buffer, and only a run that synchronises frees its session's.
    """

    @like(onnxruntime.IOBinding)
    class Binding:
        def __init__(self, device):
            self.device, self.shapes, self.addresses = device, {}, {}

        def bind_input(self, name, device_type, device_id, element_type, shape, buffer_ptr):
            assert (device_type, device_id) == ("cuda", self.device)
            machine.view(buffer_ptr, shape, element_type)
            self.shapes[name], self.addresses[name] = tuple(shape), buffer_ptr

        bind_output = bind_input

    @like(REAL_SESSION)
    class Session:
        def __init__(self, graph, options, settings):
            self.session, self.settings = cpu_session(graph, options), settings
            self.pinned = set()

        def get_providers(self):
            return ["CUDAExecutionProvider", "CPUExecutionProvider"]

        def io_binding(self):
            return Binding(int(self.settings["device_id"]))

        def run_with_iobinding(self, iobinding, run_options=None):
            stream = int(self.settings["user_compute_stream"])
            frozen = self.session, dict(iobinding.shapes), dict(iobinding.addresses)
            staging = object()
            self.pinned.add(staging)
            machine.pinned.add(staging)

            def work():
                assert staging in machine.pinned, "a captured step reads a freed pinned buffer"
                machine.run_graph(*frozen)

            machine.queue(stream, "network", work)
            setting = "disable_synchronize_execution_providers"
            if run_options is None or run_options.get_run_config_entry(setting) != "1":
                machine.queue(stream, "wait", lambda: None)
                machine.pinned -= self.pinned
                self.pinned.clear()

    def open_session(graph, options, providers, **others):
        if providers == ["CPUExecutionProvider"]:
            return REAL_SESSION(graph, options, providers, **others)
        ((name, settings),) = providers
        assert name == "CUDAExecutionProvider"
        return Session(graph, options, settings)

    return open_session
