"""A word list as a source."""

import numpy as np

from shiyi.core.document import RECOVERED
from shiyi.objective.aligned_labels import AlignedLabels
from shiyi.objective.sources.partial import Role, Roles, Source

_EXACT_TEXTS, _LARGEST_EXACT_SHARE = 100, 0.2
"""In an epoch. With no exact edges at all, entities can swallow their sentences."""


class Distant(Source):
    """Misses whole names, which a network can memorise, so its rate cannot be learned.

    It also matches within longer names, so a label may stretch, at a price for each edge.
    """

    known_rate, epoch_fraction = 0.4, 0.5

    def roles(self, marks: AlignedLabels, random: np.random.Generator | None = None) -> Roles:
        roles = super().roles(marks, random)
        if random is None or random.random() < min(
            _EXACT_TEXTS / max(self.texts, 1), _LARGEST_EXACT_SHARE
        ):
            return roles
        outside = np.append(marks.outside | marks.unknown, False)
        for span in (span for span in marks.entities if span.source != RECOVERED):
            first, middle, last = self.tagset.spell(span.label, 3)
            if span.end - span.start > 1:
                roles[span.end - 1, middle] = Role.FREE
                roles[span.start, middle] = Role.STRETCHES
            else:
                roles[span.start, first] = Role.BEGINS_LABELLED
                roles[span.start, [middle, last]] = Role.STRETCHES
            if outside[span.end]:
                roles[span.end, [middle, last]] = Role.STRETCHES
        return roles
