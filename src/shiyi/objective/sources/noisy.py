"""A source that errs in every way, as other sources or checked texts show."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from math import prod

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from shiyi.core.tags import OUTSIDE
from shiyi.features.windows import Floats
from shiyi.objective.aligned_labels import AlignedLabels, Answers
from shiyi.objective.sources.partial import Role, Roles, Source

_PRIOR_COUNT = 10
_NEVER = 1e-30
_FIRST_WRITTEN = 2
"""A noisy source's own roles follow FREE and FORBIDDEN."""


class Noisy(Source):
    """Also mistypes, misplaces and invents entities, as often as counting against the truth shows.

    What it wrote at a unit is O, or the start or the inside of some type. That depends on the true
    tag, and on whether it was within an entity at the unit before, so that an error that goes on
    is paid for once. Learned by gradient, such a table only agrees with a network that has learned
    the errors, so it is counted. So is the share of entities that no source marked: a learned
    rate would explain the network's own false entities as ones that everybody missed.
    """

    known_rate, looks_for_all, epoch_fraction = 1.0, True, 0.3
    table: Tensor
    """(roles, tags) The chance of what it wrote."""

    def count(self, answers: Sequence[AlignedLabels], truths: Sequence[AlignedLabels]) -> Floats:
        """Return how often it wrote what, shape (within or not, written class, true class)."""
        classes = self._classes
        counts = np.zeros((2, classes.max() + 1, classes.max() + 1))
        for marks, truth in zip(answers, truths, strict=True):
            written, within = self._written(marks)
            true, seen = truth.path(self.tagset), ~marks.unknown & ~truth.unknown
            np.add.at(counts, (within[seen], written[seen], classes[true[seen]]), 1)
        return counts

    def adopt(self, own: Floats, pooled: Floats, coverage: float) -> None:
        """Set the table from counts. The less it has labelled, the more it is like all the rest.

        `coverage` is the share of the true entities that the counts include. It missed the others.
        """
        size, tagset = own.shape[1], self.tagset
        usual = pooled + (np.eye(size) + 1 / size) / 2
        counts = own + _PRIOR_COUNT * usual / usual.sum(1, keepdims=True)
        table = (counts / counts.sum(1, keepdims=True)).reshape(2 * size, size)
        # A type that no source labels is like O to them.
        ignored = self.fixed_logits.isneginf().numpy()[tagset.label_of]
        table = table[:, np.where(ignored, 0, self._classes)]
        begins = tagset.begins & ~ignored
        table[:, begins] *= coverage
        table[::size, begins] += 1 - coverage  # The rows in which it wrote O.
        fixed = np.ones((_FIRST_WRITTEN, len(tagset)))
        fixed[Role.FORBIDDEN] = _NEVER
        self.register_buffer("table", torch.from_numpy(np.vstack([fixed, table])).float())

    def roles(self, marks: AlignedLabels, random: np.random.Generator | None = None) -> Roles:
        written, within = self._written(marks)
        rows = np.where(
            marks.unknown, Role.FREE, _FIRST_WRITTEN + within * (self._classes.max() + 1) + written
        )
        roles: Roles = rows.astype(np.int16)[:, None].repeat(len(self.tagset), 1)
        self._forbid_rejected(roles, marks)
        return roles

    @property
    def rates(self) -> Floats:
        firsts = [self.tagset.spell(label, 2)[0] for label in self.tagset.labels]
        marked: Floats = 1 - self.table[_FIRST_WRITTEN + OUTSIDE, firsts].cpu().numpy()
        return self.noticed * marked

    @cached_property
    def _classes(self) -> NDArray[np.int64]:
        """(tags,) 0 for O, and then the start and the inside of each type."""
        label_of = self.tagset.label_of
        return np.where(label_of < 0, 0, 1 + 2 * label_of + self.tagset.continues)

    def _written(self, marks: AlignedLabels) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """(positions,) Each unit's class, and 1 where the unit before lies in a label."""
        written = self._classes[marks.path(self.tagset).clip(0)]
        within = (written > 0).reshape(len(self.tagset.tracks), -1).astype(np.int64)
        return written, np.pad(within, [(0, 0), (1, 0)])[:, :-1].ravel()

    def _prices(self, trusting: bool) -> Tensor:
        return self.table.log()


def estimate_coverage(texts: Sequence[Answers]) -> float:
    """Estimate the share of entities that at least one answer marks, by capture and recapture.

    A source's recall is the share of the other sources' labels that its own labels overlap.
    An entity goes unmarked if each of its text's sources misses it.
    """
    offered, found = Counter[int](), Counter[int]()
    for answers in texts:
        for source, marks in answers.items():
            outside = marks.outside
            others = (own for other, own in answers.items() if other != source)
            for span in (span for own in others for span in own.entities):
                if not marks.unknown[span.start : span.end].any():
                    offered[source] += 1
                    found[source] += not outside[span.start : span.end].all()
    # The added one keeps the estimate above 0 where no two labels overlap.
    missed = {source: 1 - (found[source] + 1) / (offered[source] + 1) for source in offered}
    unmarked = [prod(missed.get(source, 0) for source in answers) for answers in texts]
    return 1 - sum(unmarked) / max(len(texts), 1)
