"""Classifying errors as missed, spurious, wrong type or wrong boundary."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from shiyi.core.span import Span, SpanIndex
from shiyi.evaluation.metrics import Pair, judged

Verdict = Literal["correct", "missed", "spurious", "type", "boundary"]


@dataclass(frozen=True, slots=True)
class Outcome:
    """A gold entity with the predictions that match or overlap it, or a spurious prediction."""

    kind: Verdict
    document: int
    labelled: Span | None
    predicted: Sequence[Span]  # Empty for a missed label, and several for one that was split.


def outcomes(pairs: Iterable[Pair]) -> Iterator[Outcome]:
    for number, (document, predictions) in enumerate(pairs):
        labels, predictions = dict.fromkeys(document.entities), judged(document, predictions)
        found = set(predictions)
        wrong = [span for span in predictions if span not in labels]
        index, explained = SpanIndex(wrong), set[Span]()
        unmatched = SpanIndex([label for label in labels if label not in found])
        for label in labels:
            if label in found:
                yield Outcome("correct", number, label, [label])
                continue
            # With nested labels, a wrong prediction counts against the one it overlaps best.
            touching = [
                span
                for span in index.overlapping(label)
                if all(_iou(span, s) <= _iou(span, label) for s in unmatched.overlapping(label))
            ]
            explained.update(touching)
            if retyped := [s for s in touching if (s.start, s.end) == (label.start, label.end)]:
                yield Outcome("type", number, label, retyped)
            else:
                yield Outcome("boundary" if touching else "missed", number, label, touching)
        yield from (Outcome("spurious", number, None, [s]) for s in wrong if s not in explained)


def _iou(a: Span, b: Span) -> float:
    """Return the intersection over union of two spans, or at most 0 if they are apart."""
    return (min(a.end, b.end) - max(a.start, b.start)) / (max(a.end, b.end) - min(a.start, b.start))


def error_shares(pairs: Iterable[Pair]) -> dict[str, float]:
    """Return how often an annotator is right or wrong, from (gold document, their spans) pairs.

    "invented" (false positives) is a share of their spans. Other rates are shares of gold entities.
    """
    pairs = list(pairs)
    counts = Counter[str](outcome.kind for outcome in outcomes(pairs))
    entities = counts.total() - counts["spurious"]
    names = {"correct": "right", "missed": "missed", "type": "mistyped", "boundary": "misplaced"}
    shares = {name: counts[kind] / max(entities, 1) for kind, name in names.items()}
    invented = counts["spurious"] / max(sum(len(spans) for _, spans in pairs), 1)
    return {"entities": entities, **shares, "invented": invented}
