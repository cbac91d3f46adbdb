"""How many entities of each type a labeller found, and which were the most frequent."""

from collections import Counter
from collections.abc import Iterable

from shiyi.core.span import Span
from shiyi.io.terminal import messages, table

_SHOWN = 3
_LONGEST_SHOWN = 30
_MOST_STRINGS = 100_000  # Distinct strings counted per type, to bound memory.


class EntityTally:
    def __init__(self, labels: Iterable[str]) -> None:
        self._strings = {label: Counter[str]() for label in labels}
        self._totals: Counter[str] = Counter()

    def add(self, text: str, spans: Iterable[Span]) -> None:
        for span in spans:
            self._totals[span.label] += 1
            strings, string = self._strings[span.label], text[span.start : span.end]
            if len(strings) < _MOST_STRINGS or string[:_LONGEST_SHOWN] in strings:
                strings[string[:_LONGEST_SHOWN]] += 1

    def report(self, labeller: str) -> None:
        rows = (
            [label, ", ".join(s for s, _ in found.most_common(_SHOWN)), f"{self._totals[label]:,}"]
            for label, found in self._strings.items()
        )
        messages.print()
        messages.print(
            table(["Type", f"Most frequent, by {labeller}", "Entities"], rows, text_columns=2)
        )
