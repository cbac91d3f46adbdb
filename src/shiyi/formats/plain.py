"""Plain text: each line is a document, or each paragraph if the text is hard-wrapped."""

import re
from collections.abc import Iterable, Iterator

from shiyi.core.document import Document
from shiyi.documents.blocks import Block
from shiyi.documents.wrapping import Wrapping, find_wrapping, unwrapped
from shiyi.formats import unlabelled
from shiyi.formats.context import Reading
from shiyi.io.notes import Notes


def read(reading: Reading) -> Iterator[Document]:
    sample = [line for line in reading.source.preview if line.strip()]
    if len(sample) > 5 and all(len(line) == 1 for line in sample) and not reading.settings.format:
        reading.note(
            "every line has one character, and each was read as a document; "
            "if this is a column file, add its tags"
        )
    wants_lines = reading.settings.format or reading.settings.split == "lines"
    if not wants_lines and (wrapping := find_wrapping(reading.source.preview)):
        yield from unlabelled.read(lambda _: _paragraphs(reading, wrapping), reading)
        return
    if reading.settings.split == "none":
        yield from _whole(reading)
        return
    # A single file's lines need no location, since the nth document is its nth line.
    is_traced = reading.member or reading.settings.split == "sentences"
    for line, text in reading.source.lines():
        if reading.for_prediction or text.strip():
            reading.at(line)
            yield reading.traced(Document(text), line=line) if is_traced else Document(text)


def render(documents: Iterable[Document], notes: Notes) -> Iterator[str]:
    for document in documents:
        text, breaks = re.subn("\r\n?|\n", " ", document.text)
        notes.add("replaced {line break} with spaces", count=breaks)
        notes.add("wrote {blank document} that reading the file will skip", count=not text.strip())
        yield text + "\n"


def _paragraphs(reading: Reading, wrapping: Wrapping) -> Iterator[Block]:
    reading.notes.add(
        "joined the hard-wrapped lines of {file}; to keep each line as it is, pass --from text",
        reading.member,
    )
    for block in unwrapped(reading.source.lines(), wrapping):
        reading.source.check_length(len(block.text), "paragraph")
        yield block


def _whole(reading: Reading) -> Iterator[Document]:
    text = reading.source.whole_text().removeprefix("\ufeff")
    if reading.for_prediction or text.strip():
        yield reading.traced(Document(text))
