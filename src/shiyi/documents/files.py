"""Telling office files apart, opening them within limits, and saying why one cannot be read."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZipFile

from shiyi.core.errors import FULL_INSTALL, ShiyiError, brief_cause, needing_packages
from shiyi.io.cursor import Cursor
from shiyi.io.textio import MAX_RATIO, RATIO_FREE_BYTES

MAX_FILE = 2**30
"""Bytes in one file, pictures and all."""

MAX_ELEMENTS = 200_000
"""XML elements that any Word file, or any workbook's sheets, may hold."""

# A file may hold more in proportion to both its text and its packed size.
_ELEMENTS_PER_TEXT, _ELEMENTS_PER_BYTE = 50, 5
_TEXT_OR_VALUE = re.compile(rb'>\s*+[^<]|:value="')
COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
# A zip member's name follows 30 bytes of header. Only the first member tells an office file from
# an archive of them, in which their own headers can show through.
_FIRST_PART = re.compile(
    rb"PK\x03\x04.{26}(\[Content_Types\]\.xml|(_rels|docProps|docMetadata|customXml|\[trash\])/"
    rb"|(xl|word|ppt)/(media/|_rels/|[\w/]+\.(xml|bin))|mimetypeapplication/vnd\.oasis)",
    re.DOTALL,
)
_MAIN_FOLDER = re.compile(rb"PK\x03\x04.{26}(xl|word|ppt)/", re.DOTALL)
_SAVE_AS_DOCX = "open it, and save it as .docx"
_PROTECTED = "protected by a password; save a copy without one"
_OTHER_KINDS = {
    "EncryptedPackage".encode("utf-16-le"): _PROTECTED,
    "WordDocument".encode("utf-16-le"): f"in Word's old format; {_SAVE_AS_DOCX}",
    "PowerPoint Document".encode("utf-16-le"): "a presentation; export it as PDF",
    b"ppt/presentation.xml": "a presentation; export it as PDF",
    b"opendocument.presentation": "a presentation; export it as PDF",
    b"opendocument.text": f"an OpenDocument text; {_SAVE_AS_DOCX}",
}


def is_word_file(head: bytes) -> bool:
    folder = _MAIN_FOLDER.search(head) if _FIRST_PART.match(head) else None
    return folder is not None and folder[1] == b"word"


def is_other_office_file(head: bytes) -> bool:
    """Most are workbooks, and trying to read the rest as one shows what they are."""
    return head.startswith(COMPOUND_FILE) or (
        bool(_FIRST_PART.match(head)) and not is_word_file(head)
    )


def needing_library(kind: str) -> AbstractContextManager[None]:
    return needing_packages(f"a {kind}", FULL_INSTALL)


@contextmanager
def opened(cursor: Cursor) -> Iterator[IO[bytes]]:
    """Yield the input as a file that can be read from its end."""
    with TemporaryFile() as file:
        for block in cursor.source.blocks:
            file.write(block)
            check_limit(cursor, file.tell() / 2**20, MAX_FILE // 2**20, "MiB")
        file.seek(0)
        yield file


def check_limit(cursor: Cursor, amount: float, limit: int, unit: str) -> None:
    if amount > limit:
        raise ShiyiError(
            f"this holds more than the limit of {limit:,} {unit}; split it into smaller files",
            path=cursor.source.name,
        )


def check_xml_size(cursor: Cursor, archive: ZipFile, limit: int) -> None:
    """Refuse by the sizes that the archive declares, before anything is unpacked."""
    parts = [part for part in archive.infolist() if "/media/" not in part.filename]
    size = sum(part.file_size for part in parts)
    check_limit(cursor, size / 2**20, limit // 2**20, "MiB when unpacked")
    if size > RATIO_FREE_BYTES:
        growth = size / max(sum(part.compress_size for part in parts), 1)
        check_limit(cursor, growth, MAX_RATIO, "times its size when unpacked")


class MarkupLimit:
    """Refuses a file that is nearly all empty paragraphs, runs or cells, before it is parsed."""

    def __init__(self, archive: ZipFile, cursor: Cursor) -> None:
        self._archive, self._cursor = archive, cursor
        self._allowance = MAX_ELEMENTS

    def read(self, part: str) -> bytes:
        """Return a part's XML, after counting it towards the limit."""
        xml = self._archive.read(part)
        # A sheet's numbered rows and cells are cheap to pass over, and formatting leaves millions.
        elements = xml.count(b"<") - xml.count(b"</") - xml.count(b' r="')
        texts = islice(_TEXT_OR_VALUE.finditer(xml), max(elements, 0) // _ELEMENTS_PER_TEXT + 1)
        self._allowance -= elements - min(
            _ELEMENTS_PER_TEXT * sum(1 for _ in texts),
            _ELEMENTS_PER_BYTE * self._archive.getinfo(part).compress_size,
        )
        if self._allowance < 0:
            raise ShiyiError(
                f"this holds more than the limit of {MAX_ELEMENTS:,} empty or repeated paragraphs, "
                "cells and other markup; delete them, or copy the text into a new file",
                path=self._cursor.source.name,
            )
        return xml


@contextmanager
def explaining_faults(
    cursor: Cursor, file: IO[bytes], kind: str, *faults: type[Exception]
) -> Iterator[None]:
    """Report a library's `faults` as what the file really is, or else as damage."""
    try:
        yield
    except ShiyiError:
        raise
    except faults as error:
        file.seek(0)
        content, cause = file.read(), brief_cause(error)
        if "password" in cause.lower():
            reason = _PROTECTED
        elif cause.startswith("Cell limit exceeded"):
            reason = f"past the limit of a sheet's size ({cause}); delete the far-off cells"
        else:
            damaged = f"damaged, or is no {kind} ({cause}); save it again, with no password"
            reason = next((why for mark, why in _OTHER_KINDS.items() if mark in content), damaged)
        raise ShiyiError(f"this is {reason}", path=cursor.source.name) from error
