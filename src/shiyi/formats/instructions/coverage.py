"""Counts the texts whose prompts asked about only some of a file's entity types."""

from collections import Counter
from collections.abc import Iterable

from shiyi.formats.context import Reading


class Coverage:
    def __init__(self) -> None:
        self._asked = Counter[frozenset[str]]()
        self._types = set[str]()

    def add(self, asked: Iterable[str], found: Iterable[str]) -> None:
        self._types.update(found)
        if types := frozenset(asked):
            self._asked[types] += 1

    def report(self, reading: Reading) -> None:
        if not reading.for_prediction:
            reading.notes.add(
                "found {text} whose prompts ask for only some entity types; the other types are "
                "unlabelled there, so do not train with --missing none",
                count=sum(n for asked, n in self._asked.items() if not self._types <= asked),
            )
