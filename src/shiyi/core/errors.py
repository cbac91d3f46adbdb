"""shiyi's exception class and logger, and helpers for writing messages."""

import logging
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from typing import Any

log = logging.getLogger("shiyi")

FULL_INSTALL = "install shiyi with its dependencies"

# Escape sequences and direction overrides would let a text redraw the terminal.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class ShiyiError(ValueError):
    """An error that the user can fix. Its message says where, what went wrong and what to do."""

    def __init__(self, message: str, *, path: object = None, line: int | None = None) -> None:
        place = [str(path)] if path is not None else []
        place += [f"line {line}"] if line is not None else []
        super().__init__(f"{', '.join(place)}: {message}" if place else message)


@contextmanager
def explaining_os_errors(failure: str, path: object) -> Iterator[None]:
    """Re-raise an OSError as a ShiyiError. `failure` opens the message, as in "cannot write"."""
    try:
        yield
    except BrokenPipeError:  # The reader closed the pipe, as `head` does.
        raise
    except OSError as error:
        raise ShiyiError(
            f"{failure} ({error.strerror or error}); check the path, its permissions and the free "
            "space",
            path=path,
        ) from error


@contextmanager
def needing_packages(task: str, remedy: str) -> Iterator[None]:
    """Turn a failed import into a ShiyiError that names the missing package and the `remedy`."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "a package").partition(".")[0]
        raise ShiyiError(f"{task} needs {package}, which is not installed; {remedy}") from error


def needing_extra(task: str, extra: str) -> AbstractContextManager[None]:
    remedy = f'install the {extra} extra: in shiyi\'s checkout, pip install ".[{extra}]"'
    return needing_packages(task, remedy)


def brief_cause(error: Exception) -> str:
    """Return the first line of another library's error, to quote within a message."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")


def printable(text: str) -> str:
    """Return the text with its control characters escaped, safe to show in a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """Return a count with its noun, such as "1 line" or "1,200 lines"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def import_extra(module: str, extra: str) -> Any:
    with needing_extra("this format", extra):
        return import_module(module)
