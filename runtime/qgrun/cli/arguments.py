"""The arguments and flags that several commands share."""

import inspect
from collections.abc import Callable
from typing import Annotated, TypeVar

from typer import Argument, Option

from qgrun.options import DECLARED, Declared

Command = TypeVar("Command", bound=Callable[..., None])


Model = Annotated[str, Option(help="pathqg_v, ean, or a bundle's folder.")]
Backend = Annotated[str, Option(help="auto, cpu, cuda or tensorrt.")]
PrecisionFlag = Annotated[
    str, Option(help="auto: the fastest that passed the accuracy gate; or fp32 or int8.")
]
Device = Annotated[int, Option(help="Which GPU.")]
Threads = Annotated[int | None, Option(help="CPU threads; by default all that we may use.")]
BatchSize = Annotated[int | None, Option(help="Questions decoded together.")]
Text = Annotated[str, Argument(help="The passage.")]
Answer = Annotated[str | None, Option(help="The answer; without one, answers are picked.")]
AnswerStart = Annotated[int | None, Option(help="The answer's offset, if it occurs twice.")]
End = Annotated[str | None, Option(help="PathQG: the entity where the path ends.")]


def with_options(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Give a command a flag for each decoding option. They arrive in its `**options`, as None
    where the user gave none. A parameter of the command's own replaces the flag of its name."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [x for x in signature.parameters.values() if x.kind is not x.VAR_KEYWORD]
        skipped = {*without, *signature.parameters}
        flags = [_flag(declared) for name, declared in DECLARED.items() if name not in skipped]
        command.__signature__ = signature.replace(parameters=own + flags)  # type: ignore[attr-defined]
        return command

    return decorate


def _flag(declared: Declared) -> inspect.Parameter:
    about = declared.help
    if declared.range:
        about += f" From {declared.range}."
    flag = Option(help=about, rich_help_panel="Decoding (defaults come from the model)")
    return inspect.Parameter(
        declared.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[declared.kind | None, flag],
    )
