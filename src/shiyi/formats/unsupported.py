"""Recognises the kinds of file that shiyi cannot read, to say what to do with each."""

import re

from shiyi.documents.files import COMPOUND_FILE
from shiyi.formats.context import Reading

_UNPACK = "unpack it first"
# A pattern of a file's first bytes, what it is, and what to do about it.
_UNREADABLE = {
    rb"\xfd7zXZ": ("an xz file", _UNPACK),
    rb"7z\xbc\xaf": ("a 7z archive", _UNPACK),
    rb"Rar!\x1a": ("a RAR archive", _UNPACK),
    rb"\x28\xb5\x2f\xfd": ("a Zstandard file", _UNPACK),
    rb"BZh91AY&SY": ("a bzip2 file", _UNPACK),
    rb"\x1f\x8b": ("compressed twice", _UNPACK),
    rb"(?=.{0,256}\0).{257}ustar": ("a tar archive", _UNPACK),
    rb"PK\x03\x04.{26}(OFD\.xml|Doc_0/)": ("an OFD file", "open it, and export it as PDF"),
    rb"PK\x03\x04": ("an archive within an archive or folder", "name it on its own"),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*": ("a picture", "run OCR on it first"),
    rb"!BDN": ("an Outlook mailbox (.pst)", "save its messages as .eml"),
    rb"\x78\x9f\x3e\x22": ("Outlook's winmail.dat", "ask for the mail to be sent as HTML"),
    rb".{60}BOOKMOBI": ("a Kindle book", "convert it to EPUB"),
    rb"bplist00.*WebMainResource": ("a Safari web archive", "save the page as HTML or PDF"),
    rb".{0,3}<\?xml[^>]*>\s*<\?mso-application": ("Office XML", "save it as .docx or .xlsx"),
    rb'\[\s*\{(?:(?!"text").){0,500}"create_time".{0,200}"mapping"\s*:': (
        "an export of ChatGPT's conversations",
        "save each conversation as a web page or as text",
    ),
}
_OUTLOOK_STREAM = "__substg1.0_".encode("utf-16-le")
_OFFICE_STREAMS = [name.encode("utf-16-le") for name in ("Workbook\0", "WordDocument\0")]


def refuse_by_first_bytes(reading: Reading) -> None:
    """Raise an error if the file is an archive, a picture or another kind that cannot be read."""
    for pattern, (kind, remedy) in _UNREADABLE.items():
        if re.match(pattern, reading.source.head, re.DOTALL):
            raise reading.file_error(f"this is {kind}; {remedy}")


def refuse_outlook_message(reading: Reading) -> None:
    head = reading.source.head
    has_streams = _OUTLOOK_STREAM in head and not any(name in head for name in _OFFICE_STREAMS)
    if head.startswith(COMPOUND_FILE) and (has_streams or reading.is_named(".msg")):
        raise reading.file_error("this is an Outlook message (.msg); save it as .eml, HTML or PDF")
