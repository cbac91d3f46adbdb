"""Choosing the codec that turns a file's bytes into text."""

import codecs
import re

import chardet

from shiyi.core.errors import ShiyiError

GUESSES = {"gb18030": "GB18030", "cp950": "Big5", "cp1252": "Windows-1252"}
"""The encodings that can only be guessed, and their names in messages."""

_MARKED = ("utf-8-sig", "utf-16", "utf-32")
_CANDIDATES = (*_MARKED, "utf-8", "utf-16-le", "utf-16-be", *GUESSES)
# Real files use the Windows supersets of these encodings.
_AS_WINDOWS_WRITES = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950"}
# chardet has no option to ignore ASCII. Among tags or JSON keys, it takes a little GB18030 for
# Big5 or Windows-1252. Four bytes go at a time, which keeps UTF-16 and UTF-32 aligned.
_ASCII_RUN = re.compile(rb"(?<=[\s -~]{2})(?:[\s -~]{4})+")


def codec_named(name: str) -> str:
    """Return the Python codec for an encoding name. GBK and Big5 give their Windows supersets."""
    try:
        "".encode(name)  # Refuses codecs that are not text encodings, such as "zip".
        codec = codecs.lookup(name).name
    except (LookupError, ValueError):
        raise ShiyiError(
            f"there is no encoding called {name!r}; try utf-8, utf-16, gb18030 or big5"
        ) from None
    return _AS_WINDOWS_WRITES.get(codec, codec).removesuffix("-sig")


def codec_for(sample: bytes, named: str | None = None) -> str | None:
    """Choose a codec for the bytes: by byte-order mark, else as `named`, else by detection."""
    found = chardet.detect(
        _ASCII_RUN.sub(b"", sample),
        include_encodings=_CANDIDATES,
        compat_names=False,
        no_match_encoding=None,
    )["encoding"]
    # "utf-16" leaves the byte order open.
    if found and (not named or found in _MARKED or found.startswith(named)):
        return codec_named(found.removesuffix("hkscs"))  # chardet calls all Big5 "big5hkscs".
    return named
