"""The errors that callers can act on."""


class QgError(Exception):
    """Nothing could be done: a bad option, file, bundle or backend."""


class RecordError(QgError):
    """One record is unusable. `code` is stable; the message is for people.

    A reader that refuses a row gives its id as `identifier`, if it got that far.
    """

    def __init__(self, code: str, message: str, identifier: object = None) -> None:
        super().__init__(code, message, identifier)
        self.identifier = identifier
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class OptionError(QgError, ValueError):
    """A decoding option is unknown or out of range. As a ValueError, msgspec says where."""


def missing_extra(error: ImportError, extra: str) -> QgError:
    """Word a failed import as the command that mends it."""
    return QgError(
        f"{error.name or error} is not installed; "
        f'in your qgdeploy checkout, run: pip install ".[{extra}]"'
    )


def quoted(value: object, limit: int = 60) -> str:
    """Show a user's value in a message without letting it swamp the message."""
    try:
        shown = repr(value[: limit + 1] if isinstance(value, str) else value)
    except ValueError:  # Python refuses to write out an integer of thousands of digits
        return "a value with a huge number"
    return shown if len(shown) <= limit else shown[:limit] + "..."
