"""Where the models that ship in the wheel are."""

from pathlib import Path

from qgrun.errors import QgError

SHIPPED = ("pathqg_v", "ean")
DEFAULT_MODEL = SHIPPED[0]
PRETRAINED = Path(__file__).parent / "pretrained"


def model_folder(model: str | Path) -> Path:
    """A bare shipped name always means the shipped model; write `./ean` for a folder so named."""
    if isinstance(model, str) and model in SHIPPED:
        return PRETRAINED / model
    if not Path(model).is_dir():
        raise QgError(f"{model} is not a folder, nor a shipped model ({', '.join(SHIPPED)})")
    return Path(model)


def is_shipped(folder: Path) -> bool:
    return folder.resolve().parent == PRETRAINED.resolve()


def annotator_folder(folder: Path) -> Path:
    """The shipped models share one annotator. Any other bundle or checkpoint holds its own."""
    return PRETRAINED / "annotator" if is_shipped(folder) else folder
