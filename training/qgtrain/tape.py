"""Operations: functions with a PyTorch body and an export form.

Training and the portable ONNX graphs use the bodies. To make the CPU plan, export runs the same
model while a tape is recording, and each operation's form adds the layers of `qgkernels.layers`
that do its work. A model may also use plain PyTorch; that graph then runs in ONNX Runtime.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from typing import Literal, ParamSpec, TypeVar

from torch import Tensor, nn

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class Weights:
    """A layer's constant: contiguous pieces of parameters, end to end. No pieces means zeros."""

    pieces: Sequence[Tensor]
    shape: Sequence[int]
    dtype: Literal["float32", "float16"] = "float32"


@dataclass(frozen=True)
class LayerCall:
    layer: str
    outputs: list[Tensor]
    constants: list[Weights]
    inputs: list[Tensor]


_TAPE: ContextVar[list[LayerCall] | None] = ContextVar("tape", default=None)


@contextmanager
def recording(tape: list[LayerCall] | None) -> Iterator[None]:
    token = _TAPE.set(tape)
    try:
        yield
    finally:
        _TAPE.reset(token)


def operation(form: str | Callable[..., None]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Give a function an export form.

    `form` is the name of a layer that takes the function's positional arguments, or a function of
    the result and those arguments, which calls `emit`. Keyword arguments serve only the body.
    """

    def decorate(body: Callable[P, R]) -> Callable[P, R]:
        @wraps(body)
        def run(*arguments: P.args, **keywords: P.kwargs) -> R:
            if _TAPE.get() is None:
                return body(*arguments, **keywords)
            with recording(None):
                result = body(*arguments, **keywords)
            if isinstance(form, str):
                emit(form, result, *arguments)  # type: ignore[arg-type]
            else:
                form(result, *arguments)
            return result

        return run

    return decorate


def emit(
    layer: str, result: Tensor | Sequence[Tensor], *arguments: Tensor | Weights | None
) -> None:
    """Add a layer to the tape. Parameters are constants, and None is left out."""
    tape = _TAPE.get()
    assert tape is not None
    call = LayerCall(layer, [result] if isinstance(result, Tensor) else list(result), [], [])
    for argument in arguments:
        if isinstance(argument, nn.Parameter):
            call.constants.append(Weights([argument], argument.shape))
        elif isinstance(argument, Weights):
            call.constants.append(argument)
        elif argument is not None:
            call.inputs.append(argument)
    tape.append(call)
