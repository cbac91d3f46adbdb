"""Distant supervision: the error model of labels that a word list made."""

import numpy as np

from shiyi.core.document import RECOVERED
from shiyi.objective.aligned_labels import AlignedLabels
from shiyi.objective.sources.partial import Role, Roles, Source

# In each epoch some texts keep their exact boundaries, or entities would grow without limit.
_EXACT_TEXTS, _LARGEST_EXACT_SHARE = 100, 0.2


class Distant(Source):
    """Models the errors of labels from a gazetteer, which may match only part of an entity.

    Its recall is fixed, not learned, as a network can memorise which names the gazetteer lacks.
    """

    known_rate, epoch_fraction = 0.4, 0.5

    def roles(self, aligned: AlignedLabels, random: np.random.Generator | None = None) -> Roles:
        roles = super().roles(aligned, random)
        exact_share = min(_EXACT_TEXTS / max(self.texts, 1), _LARGEST_EXACT_SHARE)
        if random is None or random.random() < exact_share:
            return roles
        outside = np.append(aligned.outside | aligned.unknown, False)
        for span in (span for span in aligned.entities if span.source != RECOVERED):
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
