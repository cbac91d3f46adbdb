"""spaCy's DocBin, read and written through spaCy itself."""

import zlib
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import IO, Any

from shiyi.core.document import Document
from shiyi.core.errors import ShiyiError, import_extra
from shiyi.core.span import Span, outermost
from shiyi.formats.columns import tokens
from shiyi.formats.columns.tokens import Bounds, Spacing, has_unspaced_script, tags_of
from shiyi.formats.context import Reading
from shiyi.formats.records.fields import present
from shiyi.io.json_stream import parse_json, to_json
from shiyi.io.notes import Notes
from shiyi.io.textio import check_unpacked

_MAX_DOCBIN_BYTES = 2 * 2**30
"""Lower than for other formats, because spaCy loads the whole file."""

_SPAN_GROUP = "sc"  # Where spaCy's span categoriser looks for overlapping spans.
_USER_KEY = "shiyi"
_NOT_ANNOTATED = 0
_STEP = 2**22


def recognises(head: bytes) -> bool:
    try:
        return b"\xa7version" in zlib.decompressobj().decompress(head, 64)
    except zlib.error:
        return False


def read(reading: Reading) -> Iterator[Document]:
    reading.unit = "document"
    spacing = Spacing()
    for number, doc in enumerate(_load(reading), 1):
        with reading.at(number):
            yield _document(doc, spacing, reading)


def save(documents: Iterable[Document], file: IO[bytes], notes: Notes) -> None:
    spacy = import_extra("spacy", "spacy")
    vocab, spacing = spacy.vocab.Vocab(), Spacing()
    packed = spacy.tokens.DocBin(attrs=["ENT_IOB", "ENT_TYPE"], store_user_data=True)
    for document in documents:
        bounds = _with_blanks(spacing.split(document), document.text)
        flat = Document(document.text, outermost(document.entities), unknown=document.unknown)
        ends = [start for start, _ in bounds[1:]] + [len(document.text)]
        doc = spacy.tokens.Doc(
            vocab,
            words=[document.text[start:end] for start, end in bounds],
            spaces=[end < ends[index] for index, (_, end) in enumerate(bounds)],
            ents=[None if tag == "UNK" else tag for tag in tags_of(flat, bounds, "BIO", notes)],
        )
        if len(flat.entities) < len(document.entities):
            notes.add(
                "put the overlapping entities of {document} in doc.spans['sc']; doc.ents keeps "
                "only the longest of those that overlap"
            )
            doc.spans[_SPAN_GROUP] = [
                doc.char_span(span.start, span.end, span.label) for span in document.entities
            ]
        if details := present(id=document.id, meta=document.meta):
            doc.user_data[_USER_KEY] = to_json(details)
        packed.add(doc)
    file.write(packed.to_bytes())


def _with_blanks(bounds: Bounds, text: str) -> Bounds:
    """Add whitespace tokens to the token offsets `bounds`, so that spaCy keeps the exact text."""
    filled: Bounds = []
    for (_, end), (start, stop) in pairwise([(0, 0), *bounds, (len(text), len(text))]):
        blank = end + (end > 0 and text.startswith(" ", end, start))
        filled += [(left, right) for left, right in ((blank, start), (start, stop)) if left < right]
    return filled


def _load(reading: Reading) -> Iterator[Any]:
    source, content, unpacker, size = reading.source, bytearray(), zlib.decompressobj(), 0
    try:
        for block in source.blocks:  # Measure what it unpacks to, without keeping that.
            content += block
            while block and not unpacker.eof:
                size += len(unpacker.decompress(block, _STEP))
                check_unpacked(source.name, len(content), size, _MAX_DOCBIN_BYTES)
                block = unpacker.unconsumed_tail
        spacy = import_extra("spacy", "spacy")
        packed = spacy.tokens.DocBin(store_user_data=True).from_bytes(content)
        yield from packed.get_docs(spacy.vocab.Vocab())
    except ShiyiError:
        raise
    except Exception as error:  # spaCy does not validate, so a bad file can raise anything.
        message = "the DocBin is damaged or cut short; copy or export it again"
        raise reading.file_error(message) from error


def _document(doc: Any, spacing: Spacing, reading: Reading) -> Document:
    text, words = doc.text, [token.text for token in doc]
    bounds = [(token.idx, token.idx + len(token)) for token in doc]
    if len(doc) > 1 and all(token.whitespace_ for token in doc) and has_unspaced_script(text):
        reading.note("removed the space that spaCy put after every token of {Chinese document}")
        text, bounds = spacing.join(words)

    group = doc.spans.get(_SPAN_GROUP, ())
    spans = {
        Span(bounds[span.start][0], bounds[span.end - 1][1], span.label_)
        for span in (*doc.ents, *group)
        if len(span)
    }
    missing = [token.ent_iob == _NOT_ANNOTATED for token in doc]
    only_spans = _SPAN_GROUP in doc.spans and all(missing) and not doc.user_data.get(_USER_KEY)

    others = [f"spans[{name!r}]" for name in doc.spans if name != _SPAN_GROUP and doc.spans[name]]
    extras = {"cats": doc.cats, "user_data": doc.user_data.keys() - {_USER_KEY}}
    others += [name for name, value in extras.items() if value]
    others += [name for name in ("TAG", "POS", "DEP", "ENT_KB_ID") if doc.to_array(name).any()]
    reading.note("left out other annotations of {document}", count=bool(others), names=others)
    details = parse_json(str(doc.user_data.get(_USER_KEY, "{}")))
    if not isinstance(details, dict):
        details = {}
    return Document(
        text,
        list(spans),
        id=details.get("id"),
        meta=details.get("meta"),
        unknown=[] if only_spans else tokens.marked_ranges(bounds, missing),
    )
