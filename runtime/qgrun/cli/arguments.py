"""The arguments and flags that several commands share."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer
from typer import Argument, Option

from qgrun.options import DECLARED, Declared, Options

Command = TypeVar("Command", bound=Callable[..., None])


def search_option(about: str) -> Any:
    return Option(help=about, rich_help_panel="Search (defaults come from the model)")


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
Beam = Annotated[int | None, search_option("Hypotheses kept at each step.")]
Beta = Annotated[float | None, search_option("Weight of uncertainty; 0 is ordinary beam search.")]
NBest = Annotated[int | None, search_option("Questions returned for each answer.")]
MaxAnswers = Annotated[int | None, search_option("Picked answers for each passage, at most.")]
MinScore = Annotated[
    float | None, search_option("Drop picked answers whose question scores lower.")
]
Hops = Annotated[int | None, search_option("PathQG: how many facts the path holds.")]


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


def given_options(context: typer.Context) -> dict[str, Any]:
    """The command's arguments that are decoding options."""
    return {name: x for name, x in context.params.items() if name in Options.__struct_fields__}
