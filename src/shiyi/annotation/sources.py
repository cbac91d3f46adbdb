"""sources.jsonl: the labels that came with the texts, without those of the test texts."""

from collections.abc import Collection, Iterable
from itertools import count
from pathlib import Path

from shiyi.annotation.files import line_of, replace_lines, stamp_of
from shiyi.core.document import Document
from shiyi.core.errors import explaining_os_errors, log


class SourcesFile:
    """Keeps the file up to date. Each line is encoded once, so that an update is only a copy."""

    def __init__(
        self, path: Path, documents: Iterable[Document], held_out: Collection[str]
    ) -> None:
        """`held_out` are the texts that an earlier run may have left out of the file."""
        self._path = path
        self._lines = [(document.text, line_of(document)) for document in documents]
        self._texts = {text for text, _ in self._lines}
        self._left_out: set[str] | None = None
        self._stamp = stamp_of(path)
        if self._stamp:
            with explaining_os_errors("cannot read this file", path), path.open("rb") as stream:
                found = set(stream)
            needed = {line for text, line in self._lines if text not in held_out}
            if not needed <= found <= {line for _, line in self._lines}:
                self._set_aside()

    def leave_out(self, texts: Iterable[str]) -> None:
        """Make the file hold every text but these."""
        left_out = self._texts.intersection(texts)
        if left_out == self._left_out:
            return
        if stamp_of(self._path) not in (self._stamp, None):
            self._set_aside()
        lines = (line for text, line in self._lines if text not in left_out)
        self._stamp = replace_lines(self._path, lines, stamp_of(self._path))
        self._left_out = left_out

    def _set_aside(self) -> None:
        names = (self._path.with_stem(f"{self._path.stem}-earlier-{n}") for n in count(1))
        copy = next(name for name in names if not name.exists())
        with explaining_os_errors("cannot read this file", self._path):
            replace_lines(copy, [self._path.read_bytes()], None)
        log.warning(
            f"{self._path} differs from the labels of the input files, and is written anew from "
            f"them. Its earlier content is in {copy.name}. To change these labels, edit the inputs"
        )
