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
    """Return the entities that at least half of the answers have, and where nobody looked.

    Only a source that labels a type votes on it. Of two entities that overlap, the one with more
    votes wins, and then the one that came first. If entities may be `nested`, both stay when one
    answer has both, or when no source labels both types.

    Args:
        answers: Each answer's entities, and a mask of the offsets that it did not look at.
        types: The types that each answer's source labels.
    """
    given = [{*entities} for entities, _ in answers]

    def are_rivals(first: AnyInterval, second: AnyInterval) -> bool:
        return not nested or (
            any({first.label, second.label} <= {*own} for own in types)
            and not any({first, second} <= own for own in given)
        )

    taken, winners = SpanIndex[AnyInterval](), []
    masks = [unknown for _, unknown in answers]
    for span, votes in Counter(span for spans, _ in answers for span in spans).most_common():
        pairs = zip(masks, types, strict=True)
        voters = sum(span.label in own and not unknown[span.start] for unknown, own in pairs)
        if 2 * votes >= voters and not any(are_rivals(span, s) for s in taken.overlapping(span)):
            taken.add(span)
            winners.append(span)
    return sorted(winners), np.all(masks, 0)
