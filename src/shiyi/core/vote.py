"""A majority vote among several sources' labels of one text."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from shiyi.core.span import AnyInterval, SpanIndex


def vote(
    answers: Sequence[tuple[Sequence[AnyInterval], NDArray[np.bool_]]],
    types: Sequence[Collection[str]],
    nested: bool = False,
) -> tuple[list[AnyInterval], NDArray[np.bool_]]:
    """Take a majority vote among several annotations of one text.

    Return the entities with at least half of the votes, and a mask of the offsets that nobody
    annotated. An annotator votes only on the entity types that they label. Of two overlapping
    entities, the one with more votes wins, and then the one that came first. With `nested`, both
    stay if one annotation has both, or if no annotator labels both types.

    Args:
        answers: Each annotation's entities, and a mask of the offsets that it left unannotated.
        types: The entity types that each annotator labels.
    """
    given = [{*entities} for entities, _ in answers]

    def conflict(first: AnyInterval, second: AnyInterval) -> bool:
        return not nested or (
            any({first.label, second.label} <= {*known} for known in types)
            and not any({first, second} <= spans for spans in given)
        )

    taken, winners = SpanIndex[AnyInterval](), []
    masks = [unknown for _, unknown in answers]
    for span, votes in Counter(span for spans, _ in answers for span in spans).most_common():
        pairs = zip(masks, types, strict=True)
        voters = sum(span.label in known and not unknown[span.start] for unknown, known in pairs)
        if 2 * votes >= voters and not any(conflict(span, s) for s in taken.overlapping(span)):
            taken.add(span)
            winners.append(span)
    return sorted(winners), np.all(masks, 0)
