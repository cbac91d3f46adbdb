"""What the reader of every format is given: the open file and the user's settings."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

from shiyi.config.reading import ReadSettings
from shiyi.core.document import Document, with_meta
from shiyi.core.errors import ShiyiError, log, printable
from shiyi.io.cursor import Cursor
from shiyi.io.textio import Input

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


@dataclass(kw_only=True)
class Reading(Cursor):
    """The state of reading one file of labelled data.

    Attributes:
        neighbour: Opens a file by its name in the same folder or archive, if there is one.
        format: The name of the format that the file is read with.
        with_labels: Whether labels in a neighbour are wanted even `for_prediction`.
        strict_tags: Whether a malformed run of tags is left out, and not repaired.
        skip_bad: Whether a broken record of JSON Lines or Parquet is reported and passed over.
        dialects: By their formats' names, in the order in which they are tried.
        records_as: Parses every record in their place, for a shape that cannot be detected.
        variants: What the file turned out to be: for a format's name, a more exact one.
    """

    settings: ReadSettings
    neighbour: Neighbour = lambda _: None
    for_prediction: bool = False
    with_labels: bool = False
    strict_tags: bool = False
    skip_bad: bool = False
    dialects: Mapping[str, Dialect] = field(default_factory=dict)
    records_as: Parse | None = None
    variants: dict[str, str] = field(default_factory=dict)
    format: str = ""

    def traced(self, document: Document, **position: int | str) -> Document:
        """Return the document with its file and position in `meta`, whose own keys prevail."""
        name = self.member or PurePath(self.source.name).name
        origin = {"file": name.encode(errors="replace").decode()} | position
        own = with_meta(document.meta, {})
        return replace(document, meta=origin | own)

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
