"""The flags that several commands share, and what they set up."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from qgrun.errors import QgError, quoted

SPACY_TEACHER = "en_core_web_lg"


def input_file(about: str) -> Any:
    return Option(help=about, exists=True, dir_okay=False)


Train = Annotated[Path, input_file("Records with context, answer and question.")]
Dev = Annotated[Path, input_file("Held-out records of the same kind.")]
Titles = Annotated[Path | None, input_file("Train only on the articles listed here, one a line.")]
Vectors = Annotated[Path | None, input_file("Word vectors in GloVe's text format.")]
Teacher = Annotated[str, Option(help="A spaCy pipeline's name or folder.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Threads = Annotated[int | None, Option(min=1, help="CPU threads.")]


def set_up_torch(threads: int | None) -> None:
    import torch

    from qgrun.backends.allowance import cpu_allowance

    torch.set_num_threads(threads or cpu_allowance())
    torch.set_flush_denormal(True)  # they slow a CPU's recurrent layers many times over


def choose_device(name: str) -> str:
    import torch

    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    usable = ["cpu", *(f"cuda:{i}" for i in range(torch.cuda.device_count()))]
    if (f"{name}:0" if name == "cuda" else name) not in usable:
        raise QgError(f"PyTorch has no device {quoted(name)}; it has {', '.join(usable)}")
    return name
