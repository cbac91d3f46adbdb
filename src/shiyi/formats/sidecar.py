"""The file that keeps what a review decided, beside data whose format cannot hold it.

That is the rejected spans, and which entities were recovered. Each line names a text by its hash.
So the data can be sorted, cut or added to, and a decision can never land on another text. Hashes
and offsets leave out whitespace, which column formats do not keep.
"""

import hashlib
import json
import os
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from shiyi.core.document import RECOVERED, Document
from shiyi.core.errors import ShiyiError
from shiyi.core.span import Span
from shiyi.formats.context import Reading
from shiyi.io.atomic import atomic_output
from shiyi.io.notes import Notes
from shiyi.io.textio import Input
from shiyi.io.versioned import Header, Stored, StoredSpan, VersionedFile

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


def opened_beside(name: str, reading: Reading) -> AbstractContextManager[Input] | None:
    """Open a file's sidecar, or else the one that it had before it was gzipped or unpacked."""
    twin = _twin(name)
    if own := reading.neighbour(name + SUFFIX):
        return own
    if not (inherited := reading.neighbour(twin + SUFFIX)):
        return None
    with reading.neighbour(twin) or nullcontext(reading.source) as owner:
        is_taken = owner.name != reading.source.name
    if is_taken:
        reading.notes.add(
            "did not use {file} of review decisions that other data goes with; if this is a copy "
            "of that data, copy the file to match its name",
            names=[twin + SUFFIX],
        )
        return None
    reading.notes.add(
        "took {file} of review decisions for this data's; rename it to match, or delete it if this "
        "is other data",
        names=[twin + SUFFIX],
    )
    return inherited


def _twin(name: str) -> str:
    return name.removesuffix(".gz") if name.endswith(".gz") else f"{name}.gz"


def _path_beside(path: str) -> Path:
    named = Path(path)
    if named.name in ("", ".."):
        named = Path(os.path.realpath(path))
    return Path(f"{named}{SUFFIX}")


class _Solid:
    """A text without its whitespace, and the way between the offsets of the two."""

    def __init__(self, text: str) -> None:
        self._text = text
        solid = "".join(text.replace("\0", " ").split())
        self.sha256 = hashlib.sha256(solid.encode(errors="surrogatepass")).hexdigest()

    @cached_property
    def _positions(self) -> list[int]:
        return [i for i, c in enumerate(self._text) if not (c.isspace() or c == "\0")]

    def range_of(self, span: Span) -> tuple[int, int]:
        return bisect_left(self._positions, span.start), bisect_left(self._positions, span.end)

    def in_text(self, span: Span) -> Span:
        if span.end > len(self._positions):
            raise ShiyiError(f"end offset {span.end} is past the end of its text")
        return Span(self._positions[span.start], self._positions[span.end - 1] + 1, span.label)


@dataclass
class _Decided:
    """Of one text, in solid offsets.

    Attributes:
        recovered: With the number of the text's copies in which each was. Others had the label.
    """

    rejected: set[Span] = field(default_factory=set)
    recovered: Counter[Span] = field(default_factory=Counter)

    def __len__(self) -> int:
        return len(self.rejected) + self.recovered.total()

    def line(self, text_sha256: str) -> _Line:
        return _Line(
            text_sha256=text_sha256,
            rejected=list(map(StoredSpan.of, sorted(self.rejected))),
            recovered=list(map(StoredSpan.of, sorted(self.recovered.elements()))),
        )

    def give_to(self, document: Document, solid: _Solid) -> Document:
        """Return a copy of the text with its decisions, which uses up its recovered entities."""
        marked = {solid.in_text(span): span for span in +self.recovered}
        self.recovered.subtract(marked[span] for span in marked.keys() & document.entities)
        entities = [replace(s, source=RECOVERED) if s in marked else s for s in document.entities]
        rejected = {*document.rejected, *map(solid.in_text, self.rejected)} - set(entities)
        return replace(document, entities=entities, rejected=list(rejected))


class Sidecar:
    """Collects the decisions of documents, in a format that writes a type as `spell` does."""

    def __init__(self, spell: Callable[[str], str]) -> None:
        self._spell = spell
        self._by_text: defaultdict[str, _Decided] = defaultdict(_Decided)

    def take(self, document: Document, notes: Notes) -> Document:
        """Keep a document's decisions here, and return it without them."""
        recovered = [span for span in document.entities if span.source == RECOVERED]
        if not (document.rejected or recovered):
            return document
        solid = _Solid(document.text)

        def stored(spans: Iterable[Span]) -> Iterator[Span]:
            for span in spans:
                start, end = solid.range_of(span)
                if start < end:
                    yield Span(start, end, self._spell(span.label))
                else:
                    notes.add("left out {review decision} on nothing but whitespace")

        decided = self._by_text[solid.sha256]
        decided.rejected.update(stored(document.rejected))
        decided.recovered.update(stored(recovered))
        plain = [replace(s, source=None) if s in recovered else s for s in document.entities]
        return replace(document, entities=plain, rejected=())

    @contextmanager
    def saving_beside(self, output: str, notes: Notes) -> Iterator[ExitStack]:
        """Replace the decisions of an earlier output, along with the drafts put on the stack.

        The drafts get their names only once the decisions are safe.
        """
        with ExitStack() as drafts:
            yield drafts
            # Even an empty file of its own keeps the output from taking its twin's decisions.
            is_needed = output != "-" and (self._by_text or found_beside(_twin(output)))
            if is_needed:
                self._save(output, notes)
        if output != "-" and not is_needed and (outdated := found_beside(output)):
            outdated.unlink()
            notes.add("removed {file} of review decisions that went with the replaced output")

    def _save(self, output: str, notes: Notes) -> None:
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
    documents: Iterable[Document], opened: AbstractContextManager[Input] | None, notes: Notes
) -> Iterator[Document]:
    """Give documents their decisions from the file that is `opened`, if there is one."""
    if opened is None:
        yield from documents
        return
    with opened as source:
        stored = _load(source)
    unused = set(stored)
    for document in documents:
        if (solid := _Solid(document.text)).sha256 in stored:
            unused.discard(solid.sha256)
            try:
                document = stored[solid.sha256].give_to(document, solid)
            except ShiyiError as error:
                raise ShiyiError(str(error), path=source.name) from None
        yield document
    notes.add(
        "did not use {review decision} whose text has changed or gone; if this is other data, "
        f"delete the {SUFFIX} file beside it",
        count=sum(len(stored[text]) for text in unused),
    )


def _load(source: Input) -> dict[str, _Decided]:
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
