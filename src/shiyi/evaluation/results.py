from collections import defaultdict, deque
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import isclose
from typing import Any

from shiyi.core.document import Document
from shiyi.core.errors import ShiyiError, counted, log
from shiyi.core.span import Span
from shiyi.evaluation.comparison import Comparison
from shiyi.evaluation.metrics import Intervals, Pair, Scores, bootstrap, score

CAVEAT = (
    "Strict match of span and type. If the test labels miss entities, precision and F1 "
    "are only lower bounds."
)


@dataclass(frozen=True)
class ScoreRow:
    """One row of the results table: precision, recall and F1 for an entity type or a total."""

    name: str
    figures: dict[str, float]
    interval: tuple[float, float]
    support: int

    @property
    def has_interval(self) -> bool:
        """Whether F1's confidence interval is worth showing: False if its two ends are equal."""
        return not isclose(*self.interval)


@dataclass(frozen=True)
class Evaluation:
    """Labelled documents paired with predictions, and the scores computed from them.

    Attributes:
        model: The display name of the model or predictions file.
        seen: The entity names that the model was trained on, if known.
        record: The model's training record, if known.
        against: The evaluation of a second model on the same texts.
    """

    pairs: Sequence[Pair]
    model: str
    data: str
    seen: Container[str] | None = None
    record: Mapping[str, Any] = field(default_factory=dict)
    against: "Evaluation | None" = None

    @cached_property
    def scores(self) -> Scores:
        return score(self.pairs)

    @cached_property
    def intervals(self) -> Intervals:
        return bootstrap(self.pairs)

    @cached_property
    def comparison(self) -> Comparison | None:
        return Comparison.of(self.pairs, self.against.pairs) if self.against else None

    def type_rows(self) -> list[ScoreRow]:
        return [
            ScoreRow(label, tally.figures(), self.intervals.per_label[label], tally.labelled)
            for label, tally in self.scores.per_label.items()
        ]

    def total_rows(self) -> list[ScoreRow]:
        micro = self.scores.micro
        return [
            ScoreRow("All (macro)", self.scores.macro, self.intervals.macro, micro.labelled),
            ScoreRow("All (micro)", micro.figures(), self.intervals.micro, micro.labelled),
        ]

    def as_dict(self) -> dict[str, Any]:
        further = {"macro": self.scores.macro, "f1_interval": list(self.intervals.micro)}
        compared = self.comparison.as_dict() if self.comparison else {}
        return self.scores.as_dict() | further | compared


def paired(labelled: Sequence[Document], predicted: Iterable[Document], name: str) -> list[Pair]:
    """Match predictions to labelled documents by their text, so that order does not matter."""
    waiting: defaultdict[str, deque[Sequence[Span]]] = defaultdict(deque)
    for document in predicted:
        waiting[document.text].append(document.entities)
    pairs = []
    for number, document in enumerate(labelled, 1):
        if not waiting[document.text]:
            raise ShiyiError(
                f"there is no prediction for labelled document {number}, which starts "
                f"{document.text[:20]!r}; run the prediction on the labelled file",
                path=name,
            )
        pairs.append((document, waiting[document.text].popleft()))
    if extra := sum(map(len, waiting.values())):
        log.warning(f"{name}: left out {counted(extra, 'document')} that the labelled data lacks")
    return pairs
