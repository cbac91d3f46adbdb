"""Writing files that a person may edit at the same time."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from shiyi.core.document import Document
from shiyi.core.errors import ShiyiError, explaining_os_errors
from shiyi.io.atomic import atomic_output
from shiyi.io.json_stream import to_json

Stamp = tuple[int, int, int] | None
"""Changes whenever its file does. None stands for no file."""


def stamp_of(file: Path) -> Stamp:
    with suppress(FileNotFoundError):
        status = file.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


def line_of(document: Document) -> bytes:
    return f"{to_json(document.to_dict())}\n".encode()


def replace_lines(file: Path, lines: Iterable[bytes], expected: Stamp) -> Stamp:
    """Replace a file unless it has changed since it had this stamp, and return its new stamp."""
    with atomic_output(file, overwrite=True) as draft:
        with draft.open("wb", buffering=2**20) as stream:
            stream.writelines(lines)
            stream.flush()
            os.fsync(stream.fileno())  # It is slow, so it comes before the check.
        if stamp_of(file) != expected:
            raise ShiyiError("another program is changing this file; try again", path=file)
        return stamp_of(draft)


def append_line(file: Path, line: bytes, expected: Stamp) -> Stamp:
    """Add a whole line or nothing. Return the new stamp, or None if others have written too.

    Replacing the file would lose the lines of a program that has it open for appending.
    """
    with explaining_os_errors("cannot write here", file), file.open("ab", buffering=0) as stream:
        written = stream.write(line)
        if written < len(line):
            stream.truncate(stream.tell() - written)
            raise ShiyiError("cannot write here: the disk is full; free some space", path=file)
        os.fsync(stream.fileno())
    stamp = stamp_of(file)
    return (
        stamp if stamp and expected and stamp[:2] == (expected[0], expected[1] + written) else None
    )
