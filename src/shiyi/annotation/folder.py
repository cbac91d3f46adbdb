"""The folder that holds an annotation's work. Every change is on disk before its call returns."""

import hashlib
import secrets
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import Field

from shiyi.annotation.files import Stamp, append_line, line_of, replace_lines, stamp_of
from shiyi.annotation.sources import SourcesFile
from shiyi.annotation.unchecked import checked_for, fully_checked, partly_checked
from shiyi.config.reading import ReadSettings
from shiyi.core.document import Document
from shiyi.core.errors import ShiyiError, explaining_os_errors
from shiyi.formats import read_documents
from shiyi.io.atomic import StrPath
from shiyi.io.json_stream import to_json
from shiyi.io.textio import open_source
from shiyi.io.versioned import Header, VersionedFile

Part = Literal["checked", "test"]

SOURCES = "sources.jsonl"
STATE = "annotation.json"
FORMAT = Header(format="shiyi-annotation", version=1)


class State(Header):
    """All that the labels themselves do not say. Texts go by their `text_id`.

    Attributes:
        id: Tells this folder from others in a browser's storage.
        types: Each one's description, in the order of their keys.
        again: Texts that were checked before a type was added, and are to be looked at again.
    """

    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    nested: bool = False
    types: dict[str, str] = {}  # noqa: RUF012 - pydantic copies it.
    skipped: tuple[str, ...] = ()
    again: tuple[str, ...] = ()


def text_id(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=10).hexdigest()


class Folder:
    """The checked texts, the test texts and the `State`.

    A person may edit the files meanwhile. `reload` takes that in, and no write replaces a file
    that has changed since it was read.

    Attributes:
        parts: Each file's documents by their `text_id`, in the order of their first check.
    """

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        self.state = State(**FORMAT.model_dump())
        self.parts: dict[Part, dict[str, Document]] = {"checked": {}, "test": {}}
        self._lines: dict[Part, dict[str, bytes]] = {"checked": {}, "test": {}}
        self._stamps: dict[Path, Stamp] = {}
        self._appendable: set[Part] = set()
        self._sources: SourcesFile | None = None
        self.reload()

    @property
    def checked(self) -> dict[str, Document]:
        return self.parts["checked"]

    @property
    def test(self) -> dict[str, Document]:
        return self.parts["test"]

    def reload(self) -> bool:
        """Read the files again if any has changed, and return whether. An error changes nothing."""
        stamps = {file: stamp_of(file) for file in [self.path / STATE, *map(self.file, self.parts)]}
        if stamps == self._stamps:
            return False
        state = self._read_state()
        parts: dict[Part, dict[str, Document]] = {part: {} for part in self.parts}
        for part, documents in parts.items():
            for key, document in self._read(part):
                if any(key in each for each in parts.values()):
                    raise ShiyiError(
                        f"the text {document.text[:20]!r} is in the folder twice; remove one line",
                        path=self.file(part),
                    )
                documents[key] = document
        self._update_sources(parts["test"].values())
        self.state, self.parts, self._stamps = state, parts, stamps
        self._lines = {part: {k: line_of(d) for k, d in parts[part].items()} for part in parts}
        self._appendable = set(filter(self._is_utf8_lines, parts))
        return True

    def file(self, part: Part) -> Path:
        return self.path / f"{part}.jsonl"

    def part_of(self, key: str) -> Part | None:
        return next((part for part, documents in self.parts.items() if key in documents), None)

    def get(self, key: str) -> Document | None:
        return self.parts[self.part_of(key) or "checked"].get(key)

    @property
    def documents(self) -> dict[str, Document]:
        return self.checked | self.test

    def create(self) -> None:
        """Make the files that are lacking, so that they can be named to other commands at once."""
        for part in self.parts:
            if not self.file(part).exists():
                self._change(part, {})

    def keep_sources(self, documents: Sequence[Document], test_pool: Iterable[str]) -> None:
        """From now on, keep these labels in sources.jsonl, or else those that it has already."""
        file = self.path / SOURCES
        if documents or file.exists():
            held_out = {*test_pool, *(document.text for document in self.test.values())}
            if not documents:
                documents = list(read_documents(file, ReadSettings(format="jsonl")))
            self._sources = SourcesFile(file, documents, held_out)
            self._update_sources(self.test.values())

    def put(self, part: Part, document: Document) -> None:
        key, line, file = text_id(document.text), line_of(document), self.file(part)
        if part == "test":  # First, so that a kill never leaves the text in both files.
            self._update_sources([*self.test.values(), document])
        if key in self.parts[part] or part not in self._appendable:
            self._change(part, {key: document})
        else:
            self._stamps[file] = append_line(file, line, self._stamps[file])
            self.parts[part][key], self._lines[part][key] = document, line

    def remove(self, key: str) -> None:
        if part := self.part_of(key):
            self._write(part, {k: line for k, line in self._lines[part].items() if k != key})
            del self.parts[part][key]
            self._update_sources(self.test.values())

    def update(self, **changes: object) -> None:
        state, file = self.state.model_copy(update=changes), self.path / STATE
        line = f"{to_json(state.model_dump())}\n".encode()
        self._stamps[file] = replace_lines(file, [line], self._stamps[file])
        self.state = state

    def add_types(self, described: Mapping[str, str], known: Collection[str]) -> list[str]:
        """Add these types and those of the texts' labels, and return the ones that are not `known`.

        The texts that were checked without them are due for a second look, the test texts first.
        """
        labels = {key: {span.label for span in d.entities} for key, d in self.documents.items()}
        types, old = dict(self.state.types), self.state.again
        for name in [*described, *sorted(set().union(*labels.values()))]:
            types[name] = described.get(name) or types.get(name, "")
        new = [name for name in types if name not in known]
        due = [key for key in labels if known and not labels[key].issuperset(new)]
        self.mark_due(old)  # Earlier releases listed these texts, but did not mark them.
        self.mark_due(due, known)
        waiting = [key for key in dict.fromkeys([*old, *due]) if key in labels]
        again = tuple(sorted(waiting, key=lambda key: key not in self.test))
        if (types, again) != (self.state.types, old):
            self.update(types=types, again=again)
        return new if due else []

    def remove_type(self, name: str) -> None:
        """Remove a type, and cancel the second looks that were only for it."""
        types = {other: text for other, text in self.state.types.items() if other != name}
        settled = {
            key: fully_checked(document)
            for key, document in self.documents.items()
            if (seen := checked_for(document)) is not None and types.keys() <= set(seen)
        }
        self.update(types=types, again=tuple(k for k in self.state.again if k not in settled))
        self._replace_documents(settled)

    def mark_due(self, keys: Iterable[str], types: Collection[str] = ()) -> None:
        """Mark texts as checked for only `types`, and for those that they have labels of."""
        marked = {
            key: partly_checked(self.parts[part][key], types)
            for key in keys
            if (part := self.part_of(key))
        }
        self._replace_documents(marked)

    def _replace_documents(self, documents: Mapping[str, Document]) -> None:
        for part, own in self.parts.items():
            if changed := {k: d for k, d in documents.items() if k in own and d != own[k]}:
                self._change(part, changed)

    def _change(self, part: Part, documents: Mapping[str, Document]) -> None:
        self._write(part, self._lines[part] | {key: line_of(d) for key, d in documents.items()})
        self.parts[part].update(documents)

    def _write(self, part: Part, lines: dict[str, bytes]) -> None:
        file = self.file(part)
        self._stamps[file] = replace_lines(file, lines.values(), self._stamps[file])
        self._lines[part] = lines
        self._appendable.add(part)

    def _update_sources(self, test: Iterable[Document]) -> None:
        if self._sources:
            self._sources.leave_out(document.text for document in test)

    def _is_utf8_lines(self, part: Part) -> bool:
        """Tell whether a line can be added. An editor may have changed the encoding or the end."""
        with suppress(OSError, UnicodeError):
            content = self.file(part).read_bytes().decode()
            return not content or (content.startswith("{") and content.endswith("\n"))
        return False

    def _read(self, part: Part) -> Iterator[tuple[str, Document]]:
        if self.file(part).exists() and self.file(part).stat().st_size:
            for document in read_documents(self.file(part), ReadSettings(format="jsonl")):
                yield text_id(document.text), document

    def _read_state(self) -> State:
        if not (file := self.path / STATE).exists():
            return self.state
        with open_source(file) as source:
            remedy = "restore it, or empty the folder of all but checked.jsonl and test.jsonl"
            return VersionedFile(source, FORMAT, remedy).header(State)


@contextmanager
def claimed(path: StrPath) -> Iterator[Folder]:
    """Open a folder, which no other run can then open. One with other things in it is refused."""
    lock = Path(path, ".lock")
    with explaining_os_errors("cannot keep the work here", path):
        lock.parent.mkdir(parents=True, exist_ok=True)
        names = {entry.name for entry in lock.parent.iterdir() if not entry.name.startswith(".")}
        if STATE not in names and names - {"checked.jsonl", "test.jsonl"}:
            raise ShiyiError("this folder holds other files; name a new one", path=path)
        try:
            held = FileLock(lock, blocking=False).acquire()
        except Timeout:
            raise ShiyiError(
                "another `shiyi annotate` has this folder open; use its page, or stop it", path=path
            ) from None
    with held:
        yield Folder(path)
