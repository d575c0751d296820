"""What the three command-line programs share."""

import sys
import warnings
from typing import Any

import typer

from qgrun.errors import QgError, missing_extra

SOME_FAILED = 1
NOTHING_DONE = 2


def say(message: object) -> None:
    """Everything but results goes to standard error."""
    print(message, file=sys.stderr)


class Program(typer.Typer):
    """Turns the errors that a user can mend into one line and exit status 2."""

    def __init__(self, about: str, extra: str) -> None:
        super().__init__(
            help=about, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
        )
        self.callback()(lambda: None)  # keeps a lone command a subcommand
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
        sys.exit(NOTHING_DONE)
