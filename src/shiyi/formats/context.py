"""What every format is handed: the input, the settings, and a place to count what was changed."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from types import TracebackType
from typing import Any, Self

from shiyi.config.reading import ReadSettings
from shiyi.core.document import Document, with_meta
from shiyi.core.errors import ShiyiError, counted, log, printable
from shiyi.io.textio import Input

_NOUN = re.compile(r"\{([^|}]+)\|?([^}]+)?\}")
_MAX_NAMES = 8


@dataclass
class _Tally:
    first_place: str | None
    count: int = 0
    names: dict[str, None] = field(default_factory=dict)
    lists_every_name: bool = False


class Notes:
    """The warnings about one input or output.

    A message has its noun in braces, where the count goes: "skipped {task}" becomes "skipped
    2 tasks", and "{entity|entities}" gives an irregular plural. Advice follows a semicolon.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._tallies: dict[str, _Tally] = {}

    def add(
        self, message: str, place: str | None = None, *, count: int = 1, names: Iterable[str] = ()
    ) -> None:
        """Count an event. `names` are the keys or columns concerned, which get listed."""
        if not count:
            return
        tally = self._tallies.get(message) or self._tallies.setdefault(message, _Tally(place))
        tally.count += count
        for name in names:
            if len(tally.names) <= _MAX_NAMES:
                tally.names[name] = None

    def add_files(self, message: str, names: Collection[str]) -> None:
        """Count files that were not read. Unlike other names, all of these are listed in full."""
        if names:
            tally = self._tallies.setdefault(message, _Tally(None, lists_every_name=True))
            tally.count += len(names)
            tally.names |= dict.fromkeys(sorted(names))

    def take(self, message: str) -> tuple[int, str | None]:
        """Return an event's count and first place, for a caller that will report it itself."""
        tally = self._tallies.pop(message, _Tally(None))
        return tally.count, tally.first_place

    def messages(self) -> list[str]:
        return [_worded(message, tally) for message, tally in self._tallies.items()]

    def report(self) -> None:
        for message in self.messages():
            log.warning("%s", printable(f"{self._name}: {message}"))


def _worded(message: str, tally: _Tally) -> str:
    message = _NOUN.sub(lambda noun: counted(tally.count, noun[1], noun[2]), message)
    event, semicolon, advice = message.partition(";")
    if tally.lists_every_name:
        event += f": {', '.join(tally.names)}"
    elif tally.names:
        names = [name[:40] for name in tally.names]
        event += f": {', '.join(names[:_MAX_NAMES])}{' and more' if names[_MAX_NAMES:] else ''}"
    if tally.first_place:
        event += f" ({'first at ' if tally.count > 1 else ''}{tally.first_place})"
    return event + semicolon + advice


Record = dict[str, Any]
Located = tuple[int, int | None, Record]
"""A record after its line and its number in an array, which are the arguments of `Reading.at`."""

Parse = Callable[[Iterable[Located], "Reading"], Iterator[Document]]
Neighbour = Callable[[str], AbstractContextManager[Input] | None]


@dataclass(frozen=True)
class Dialect:
    """A shape of record, which may come in JSON, in Parquet or as a sheet's row.

    Attributes:
        is_certain: Knows a record beyond doubt, even if an earlier dialect recognises it too.
        in_groups: Whether several records make one document, so that none can be read alone.
    """

    recognises: Callable[[Record], bool]
    parse: Parse
    is_certain: Callable[[Record], bool] = lambda _: False
    in_groups: bool = False


@dataclass
class Reading:
    """The state of reading one file.

    Inside `with reading.at(line):`, errors and notes get the file's name and that line, so the
    code that parses a record need not know where the record came from.

    Attributes:
        neighbour: Opens a file by its name in the same folder or archive, if there is one.
        format: The name of the format that the file is read with.
        member: The file's name within the folder or archive that the user named.
        with_labels: Whether labels in a neighbour are wanted even `for_prediction`.
        strict_tags: Whether a malformed run of tags is left out, and not repaired.
        skip_bad: Whether a broken record of JSON Lines or Parquet is reported and passed over.
        dialects: By their formats' names, in the order in which they are tried.
        records_as: Parses every record in their place, for a shape that cannot be detected.
        variants: What the file turned out to be: for a format's name, a more exact one.
        unit: What `line` counts, for formats that have no lines.
    """

    source: Input
    settings: ReadSettings
    notes: Notes
    neighbour: Neighbour = lambda _: None
    for_prediction: bool = False
    member: str | None = None
    with_labels: bool = False
    strict_tags: bool = False
    skip_bad: bool = False
    dialects: Mapping[str, Dialect] = field(default_factory=dict)
    records_as: Parse | None = None
    variants: dict[str, str] = field(default_factory=dict)
    format: str = ""
    unit: str = "line"
    line: int = 1
    record: int | None = None

    @property
    def file_name(self) -> PurePath:
        """The file's own name, without its folder or ".gz"."""
        return PurePath(PurePath(self.source.name).name.removesuffix(".gz"))

    @property
    def place(self) -> str:
        return f"{self.member}, {self._position}" if self.member else self._position

    @property
    def full_place(self) -> str:
        return f"{self.source.name}, {self._position}"

    def traced(self, document: Document, **position: int | str) -> Document:
        """Return the document with its file and position in `meta`, whose own keys prevail."""
        name = self.member or PurePath(self.source.name).name
        origin = {"file": name.encode(errors="replace").decode()} | position
        own = with_meta(document.meta, {})
        return replace(document, meta=origin | own)

    def is_named(self, *suffixes: str) -> bool:
        return self.file_name.suffix.lower() in suffixes

    def at(self, line: int, record: int | None = None) -> Self:
        """Move to a line. `record` counts the items of a JSON array, which may share one line."""
        self.line, self.record = line, record
        return self

    def note(self, message: str, *, count: int = 1, names: Iterable[str] = ()) -> None:
        if count:
            self.notes.add(message, self.place, count=count, names=names)

    def keeps(self, skipped: str) -> bool:
        """Return whether to keep a record that is no example to learn from, or else count it."""
        if not self.for_prediction:
            self.note(skipped)
        return self.for_prediction

    def doubt(self, found: str, example: str, advice: str, *, refuses: bool = True) -> None:
        """Object to labels that cannot be read, unless only the text is needed or was asked for."""
        if refuses and not (self.for_prediction or self.settings.format):
            raise self.error(
                f"found {found}: {example}; {advice}, or pass --from {self.format} to read the "
                "text as it is, without them"
            )
        self.note(f"found {found} in {{place}}, and took only the text", names=[example])

    @contextmanager
    def skipping_errors(self) -> Iterator[None]:
        """Report an error in a record, each with its own place and cause, and go on."""
        try:
            yield
        except ShiyiError as error:
            log.warning("%s", printable(str(error)))
            self.note("skipped {bad row}")

    def error(self, message: str) -> ShiyiError:
        return ShiyiError(message, path=self.full_place)

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        if isinstance(error, ShiyiError):
            raise self.error(str(error)) from None

    @property
    def _position(self) -> str:
        return f"{self.unit} {self.line}" + (f", record {self.record}" if self.record else "")


def quoted(value: object) -> str:
    """Show a piece of the user's data in a message, cut short if it is long."""
    shown = repr(value[:80] if isinstance(value, str) else value)
    return shown if len(shown) <= 60 else f"{shown[:57]}..."


def with_text(document: Document, text: str) -> Document:
    """Return the document with another text of the same length."""
    return replace(
        document,
        text=text,
        entities=[replace(span, text=None) for span in document.entities],
        rejected=[replace(span, text=None) for span in document.rejected],
    )
