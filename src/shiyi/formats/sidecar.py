"""The file that keeps what a review decided, beside data whose format cannot hold it.

That is the rejected spans, and which entities were recovered. Each line names a text by its hash.
So the data can be sorted, cut or added to, and a decision can never land on another text.
"""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

from shiyi.core.atomic import atomic_output
from shiyi.core.document import RECOVERED, Document, Span
from shiyi.core.errors import ShiyiError
from shiyi.core.textio import Source
from shiyi.core.versioned import Header, Stored, StoredSpan, VersionedFile
from shiyi.formats.notes import Notes

SUFFIX = ".shiyi-review"

_FORMAT = Header(format="shiyi-review", version=1)


class _Line(Stored):
    text_sha256: str
    rejected: list[StoredSpan]
    recovered: list[StoredSpan]


def found_beside(path: str) -> Path | None:
    """Return the sidecar that goes with a file or a folder, if it has one."""
    beside = _path_beside(path)
    return beside if os.path.isfile(beside) else None  # noqa: PTH113 - it never raises.


def _path_beside(path: str) -> Path:
    named = Path(path)
    if named.name in ("", ".."):
        named = Path(os.path.realpath(path))
    return Path(f"{named}{SUFFIX}")


@dataclass
class _Decided:
    """Of one text."""

    rejected: set[Span] = field(default_factory=set)
    recovered: set[Span] = field(default_factory=set)

    def __len__(self) -> int:
        return len(self.rejected) + len(self.recovered)

    def line(self, text_sha256: str) -> _Line:
        return _Line(
            text_sha256=text_sha256,
            rejected=list(map(StoredSpan.of, sorted(self.rejected))),
            recovered=list(map(StoredSpan.of, sorted(self.recovered))),
        )

    def applied_to(self, document: Document) -> Document:
        # By place alone, since some formats respell a type.
        places = {(span.start, span.end) for span in self.recovered}
        entities = [
            replace(span, source=RECOVERED) if (span.start, span.end) in places else span
            for span in document.entities
        ]
        rejected = {*document.rejected, *self.rejected} - set(entities)
        return replace(document, entities=entities, rejected=list(rejected))


class Sidecar:
    """Collects the decisions of the documents that are being written."""

    def __init__(self) -> None:
        self._by_text: defaultdict[str, _Decided] = defaultdict(_Decided)

    def take(self, document: Document) -> Document:
        """Keep a document's decisions here, and return it without them."""
        recovered = [span for span in document.entities if span.source == RECOVERED]
        if not (document.rejected or recovered):
            return document
        decided = self._by_text[_hash(document.text)]
        decided.rejected.update(document.rejected)
        decided.recovered.update(recovered)
        plain = [replace(s, source=None) if s in recovered else s for s in document.entities]
        return replace(document, entities=plain, rejected=())

    def save_beside(self, output: str, notes: Notes) -> None:
        """Replace whatever decisions went with an earlier output of this name."""
        if not self._by_text:
            if outdated := found_beside(output):
                outdated.unlink()
                notes.add("removed {file} of review decisions that went with the replaced output")
            return
        lines = (decided.line(text) for text, decided in self._by_text.items())
        # ASCII, so that it reads the same under whatever --encoding the data needs.
        content = "".join(json.dumps(line.model_dump()) + "\n" for line in (_FORMAT, *lines))
        with atomic_output(_path_beside(output), overwrite=True) as draft:
            draft.write_bytes(content.encode())
        notes.add(
            f"put {{review decision}} in a {SUFFIX} file beside it, as this format cannot hold "
            "them; keep the two files together",
            count=sum(map(len, self._by_text.values())),
        )


def restored(
    documents: Iterable[Document], opened: AbstractContextManager[Source] | None, notes: Notes
) -> Iterator[Document]:
    """Give documents their decisions from the file that is `opened`, if there is one."""
    if opened is None:
        yield from documents
        return
    with opened as source:
        stored = _load(source)
    unused = set(stored)
    for document in documents:
        if (text := _hash(document.text)) in stored:
            unused.discard(text)
            try:
                document = stored[text].applied_to(document)
            except ShiyiError as error:
                raise ShiyiError(str(error), path=source.name) from None
        yield document
    notes.add(
        "did not use {review decision} whose text has changed or gone; if this is other data, "
        f"delete the {SUFFIX} file beside it",
        count=sum(len(stored[text]) for text in unused),
    )


def _load(source: Source) -> dict[str, _Decided]:
    stored: defaultdict[str, _Decided] = defaultdict(_Decided)
    file = VersionedFile(source, _FORMAT, "run `shiyi apply` again, or delete this file")
    for line in file.records(_Line):
        decided = stored[line.text_sha256]
        try:
            decided.rejected.update(each.span for each in line.rejected)
            decided.recovered.update(each.span for each in line.recovered)
        except ShiyiError:
            raise file.error("this line has an empty span or type") from None
    return stored


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
