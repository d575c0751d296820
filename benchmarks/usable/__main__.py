"""Write a blind labelling sheet of questions, then report on its labels."""

import argparse
from pathlib import Path

from benchmarks.common import show
from benchmarks.usable.labels import read_labels
from benchmarks.usable.report import report
from benchmarks.usable.sheet import decoded, read_passages, rows_from_file, write_sheet
from qgrun.errors import QgError


def parser() -> argparse.ArgumentParser:
    made = argparse.ArgumentParser("python -m benchmarks.usable", description=__doc__)
    commands = made.add_subparsers(dest="command", required=True)
    sheet = commands.add_parser("sheet", help="write FOLDER/sheet.txt and FOLDER/key.json")
    sheet.add_argument("folder", type=Path)
    sheet.add_argument("--data", type=Path, required=True, help="records with id, kind, context")
    repeated = dict(action="append", default=[])
    sheet.add_argument("--model", **repeated, help="a model and options: 'ean beam=8'")
    sheet.add_argument("--rows", **repeated, type=Path, help="any system's output for --data")
    sheet.add_argument("--reuse", **repeated, type=Path, help="a folder that is already labelled")
    sheet.add_argument("--sample", type=int, default=200, help="questions from each system")
    sheet.add_argument("--seed", type=int, default=0)
    sheet.add_argument("--threads", type=int)
    labelled = commands.add_parser("report", help="score the labels in FOLDER/labels.txt")
    labelled.add_argument("folder", type=Path)
    return made


def make_sheet(arguments: argparse.Namespace) -> None:
    if not arguments.model and not arguments.rows:
        raise QgError("name at least one system, with --model or --rows")
    if arguments.sample < 1:
        raise QgError(f"--sample is {arguments.sample}; it must be at least 1")
    passages = read_passages(arguments.data)
    known = {}
    for folder in arguments.reuse:
        known |= read_labels(folder)[1]
    systems = {str(path): rows_from_file(path, passages) for path in arguments.rows}
    systems |= {spec: decoded(spec, passages, arguments.threads) for spec in arguments.model}
    count = write_sheet(
        arguments.folder, passages, systems, arguments.sample, arguments.seed, known
    )
    print(f"{arguments.folder / 'sheet.txt'} has {count} questions to label")


def main(argv: list[str] | None = None) -> None:
    arguments = parser().parse_args(argv)
    try:
        if arguments.command == "sheet":
            make_sheet(arguments)
        else:
            show(report(*read_labels(arguments.folder)))
    except (QgError, OSError) as error:
        raise SystemExit(f"error: {error}") from error


if __name__ == "__main__":
    main()
