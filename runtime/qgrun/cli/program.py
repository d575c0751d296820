"""What the three command-line programs share."""

import os
import sys
import warnings
from typing import Annotated, Any, TextIO

import typer

from qgrun.decoding.scheduler import switch_quickly
from qgrun.errors import QgError, missing_extra

SOME_FAILED = 1
NOTHING_DONE = 2


def say(message: object) -> None:
    """Everything but results goes to standard error."""
    if sys.stderr is not None:
        print(message, file=sys.stderr)


def standard_output() -> TextIO:
    if sys.stdout is None:
        raise QgError("standard output is closed, so the results have nowhere to go")
    return sys.stdout


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"qgdeploy {version('qgdeploy')}")
        raise typer.Exit


def _main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    switch_quickly()


class Program(typer.Typer):
    """Turns the errors that a user can mend into one line and exit status 2."""

    def __init__(self, about: str, extra: str) -> None:
        super().__init__(
            help=about, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
        )
        self.callback()(_main)
        self._extra = extra

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
                return super().__call__(*args, **kwargs)
        except ModuleNotFoundError as error:
            say(f"error: {missing_extra(error, self._extra)}")
        except (QgError, OSError) as error:
            say(f"error: {error}")
            _drop_unwritable_output()
        sys.exit(NOTHING_DONE)


def _drop_unwritable_output() -> None:
    """Python would try again as it exits, complain, and change the exit status."""
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
