"""Building a bundle's TensorRT engines ahead of its first use."""

from collections.abc import Callable

from qgrun.backends import open_backend
from qgrun.bundle.manifest import Bundle


def engine_builder(device: int, portable: bool) -> Callable[[Bundle], str]:
    """A function that writes a bundle's engines and says what they are for."""

    def build(bundle: Bundle) -> str:
        backend = open_backend("tensorrt", bundle, 1, device)
        backend.close()
        return f"built engines for {backend.description}"

    return build
