"""The arguments and flags that several commands share."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

from qgrun.options import Options


def search_option(about: str) -> Any:
    return Option(help=about, rich_help_panel="Search (defaults come from the model)")


Model = Annotated[str, Option(help="pathqg_v, ean, or a bundle's folder.")]
Backend = Annotated[str, Option(help="auto, cpu, cuda or tensorrt.")]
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


def given_options(context: typer.Context) -> dict[str, Any]:
    """The command's arguments that are decoding options."""
    return {name: x for name, x in context.params.items() if name in Options.__struct_fields__}
