"""The learning curve: test F1 against the number of texts that a person has labelled."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from shiyi.annotation.unchecked import checked_for, fully_checked
from shiyi.core.document import Document
from shiyi.core.span import Span
from shiyi.evaluation.comparison import Comparison
from shiyi.evaluation.metrics import bootstrap, score

_FIRST_MILESTONE = 10
_ENOUGH_ENTITIES = 50
_MIN_USEFUL_GAIN = 0.03  # In F1, from doubling the checked texts.


def milestones(checked: int) -> Iterator[int]:
    """Yield the learning curve's training set sizes (10, 14, 20, 28, ...) under `checked` texts."""
    step = 0
    while (count := round(_FIRST_MILESTONE * 2 ** (step / 2))) < checked:
        yield count
        step += 1


def learning_curve(
    test: Sequence[Document], predictions: Mapping[int, Sequence[Sequence[Span]]]
) -> dict[str, Any] | None:
    """Return the learning curve (test F1 by training set size), each F1 as [value, low, high].

    `predictions` maps each size to the predicted spans of each test text. Intervals are 95%.
    """
    if not (entities := sum(len(document.entities) for document in test)):
        return None
    pairs = {n: list(map(_scorable, test, predictions[n])) for n in sorted(predictions)}
    points = []
    for count, scored in pairs.items():
        scores, intervals = score(scored), bootstrap(scored)
        types = {
            entity_type: [tally.f1, *intervals.per_label[entity_type]]
            for entity_type, tally in scores.per_label.items()
            if tally.labelled
        }
        points.append({"texts": count, "all": [scores.micro.f1, *intervals.micro], "types": types})

    curve = {"points": points, "texts": len(test), "entities": entities, "verdict": "early"}
    latest = max(pairs)
    earlier = [count for count in pairs if 0 < 2 * count <= latest]
    if earlier and entities >= _ENOUGH_ENTITIES and score(pairs[latest]).micro.correct:
        gain = Comparison.of(pairs[latest], pairs[earlier[-1]])
        low, high = gain.interval
        verdict = "flat" if high < _MIN_USEFUL_GAIN else "rising" if low > 0 else "unclear"
        curve |= {"verdict": verdict, "since": earlier[-1], "gain": [gain.difference, low, high]}
    return curve


def _scorable(document: Document, predictions: Sequence[Span]) -> tuple[Document, list[Span]]:
    """Return (document, predictions), keeping only the entity types that a person verified."""
    types = checked_for(document)
    return fully_checked(document), [s for s in predictions if types is None or s.label in types]
