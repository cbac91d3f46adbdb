"""F1 against the number of texts checked, and whether checking more still pays."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import starmap
from typing import Any

from shiyi.annotation.unchecked import checked_for, fully_checked
from shiyi.core.document import Document
from shiyi.core.span import Span
from shiyi.evaluation.comparison import Comparison
from shiyi.evaluation.metrics import bootstrap, score

_FIRST_MILESTONE = 10
_ENOUGH_ENTITIES = 50
_WORTH_GOING_ON = 0.03
"""The gain in F1 from doubling the checked texts."""


def milestones(checked: int) -> Iterator[int]:
    """Yield the smaller counts at which the curve has a point. Every second one is a doubling."""
    step = 0
    while (count := round(_FIRST_MILESTONE * 2 ** (step / 2))) < checked:
        yield count
        step += 1


def learning_curve(
    test: Sequence[Document], found: Mapping[int, Sequence[Sequence[Span]]]
) -> dict[str, Any] | None:
    """Return what the page plots. `found` are predictions by the number of texts trained on.

    A figure is F1 and the ends of its 95% interval. Every point is scored on the same texts.
    """
    if not (entities := sum(len(document.entities) for document in test)):
        return None
    pairs = {
        count: list(starmap(_scorable, zip(test, found[count], strict=True)))
        for count in sorted(found)
    }
    points = []
    for count, own in pairs.items():
        scores, intervals = score(own), bootstrap(own)
        types = {
            label: [tally.f1, *intervals.per_label[label]]
            for label, tally in scores.per_label.items()
            if tally.labelled
        }
        points.append({"texts": count, "all": [scores.micro.f1, *intervals.micro], "types": types})

    curve = {"points": points, "texts": len(test), "entities": entities, "verdict": "early"}
    latest = max(pairs)
    earlier = [count for count in pairs if 0 < 2 * count <= latest]
    if earlier and entities >= _ENOUGH_ENTITIES and score(pairs[latest]).micro.correct:
        gain = Comparison.of(pairs[latest], pairs[earlier[-1]])
        low, high = gain.interval
        verdict = "flat" if high < _WORTH_GOING_ON else "rising" if low > 0 else "unclear"
        curve |= {"verdict": verdict, "since": earlier[-1], "gain": [gain.difference, low, high]}
    return curve


def _scorable(document: Document, found: Sequence[Span]) -> tuple[Document, list[Span]]:
    """Score a text that awaits a second look on only the types that it was checked for."""
    types = checked_for(document)
    return fully_checked(document), [s for s in found if types is None or s.label in types]
