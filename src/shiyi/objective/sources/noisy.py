"""The error model of noisy labels, such as those of a crowd."""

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
_FIRST_CLASS_ROW = 2
"""The first row of the confusion matrix in `Noisy.table`, after FREE and FORBIDDEN."""


class Noisy(Source):
    """Models an annotator who misses, mistypes, misplaces and invents entities.

    A confusion matrix gives the probability of a token's label (O, or the start or inside of a
    type). It depends on the true tag and on the previous token's label, so a long error counts
    once. The matrix is counted, because a learned one would only agree with the network's own
    mistakes.
    """

    known_rate, looks_for_all, epoch_fraction = 1.0, True, 0.3
    table: Tensor  # (roles, tags) The probability of the source's label, given the true tag.

    def count(self, answers: Sequence[AlignedLabels], truths: Sequence[AlignedLabels]) -> Floats:
        """Return confusion counts, indexed [previous token in an entity?, label, true tag]."""
        classes = self._classes
        counts = np.zeros((2, classes.max() + 1, classes.max() + 1))
        for aligned, truth in zip(answers, truths, strict=True):
            given, within = self._given_classes(aligned)
            true, seen = truth.path(self.tagset), ~aligned.unknown & ~truth.unknown
            np.add.at(counts, (within[seen], given[seen], classes[true[seen]]), 1)
        return counts

    def adopt(self, counted: Floats, pooled: Floats, coverage: float) -> None:
        """Set the confusion matrix to `counted`, smoothed by all annotators' counts (`pooled`).

        `coverage` is the share of true entities that the counts include. The rest count as missed.
        """
        size, tagset = counted.shape[1], self.tagset
        usual = pooled + (np.eye(size) + 1 / size) / 2
        counts = counted + _PRIOR_COUNT * usual / usual.sum(1, keepdims=True)
        table = (counts / counts.sum(1, keepdims=True)).reshape(2 * size, size)
        # Treat a type that no source labels as O.
        ignored = self.fixed_logits.isneginf().numpy()[tagset.label_of]
        table = table[:, np.where(ignored, 0, self._classes)]
        begins = tagset.begins & ~ignored
        table[:, begins] *= coverage
        table[::size, begins] += 1 - coverage  # The rows in which the source's label is O.
        fixed = np.ones((_FIRST_CLASS_ROW, len(tagset)))
        fixed[Role.FORBIDDEN] = _NEVER
        self.register_buffer("table", torch.from_numpy(np.vstack([fixed, table])).float())

    def roles(self, aligned: AlignedLabels, random: np.random.Generator | None = None) -> Roles:
        given, within = self._given_classes(aligned)
        row = _FIRST_CLASS_ROW + within * (self._classes.max() + 1) + given
        rows = np.where(aligned.unknown, Role.FREE, row)
        roles: Roles = rows.astype(np.int16)[:, None].repeat(len(self.tagset), 1)
        self._forbid_rejected(roles, aligned)
        return roles

    @property
    def rates(self) -> Floats:
        firsts = [self.tagset.spell(label, 2)[0] for label in self.tagset.labels]
        marked: Floats = 1 - self.table[_FIRST_CLASS_ROW + OUTSIDE, firsts].cpu().numpy()
        return self.annotation_rates * marked

    @cached_property
    def _classes(self) -> NDArray[np.int64]:
        """Each tag's index in the confusion matrix (tags,): O=0, B-PER=1, I-PER=2, B-LOC=3."""
        label_of = self.tagset.label_of
        return np.where(label_of < 0, 0, 1 + 2 * label_of + self.tagset.continues)

    def _given_classes(self, aligned: AlignedLabels) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return each token's confusion-matrix index, and 1 where the previous label is not O."""
        given = self._classes[aligned.path(self.tagset).clip(0)]
        within = (given > 0).reshape(len(self.tagset.tracks), -1).astype(np.int64)
        return given, np.pad(within, [(0, 0), (1, 0)])[:, :-1].ravel()

    def _cost_table(self, trusting: bool) -> Tensor:
        return self.table.log()


def estimate_coverage(texts: Sequence[Answers]) -> float:
    """Estimate the share of entities that at least one annotator labelled, by capture-recapture.

    Each annotator's recall is measured against the spans of the other annotators.
    """
    offered, found = Counter[int](), Counter[int]()
    for answers in texts:
        for source, aligned in answers.items():
            outside = aligned.outside
            others = (theirs for n, theirs in answers.items() if n != source)
            for span in (span for theirs in others for span in theirs.entities):
                if not aligned.unknown[span.start : span.end].any():
                    offered[source] += 1
                    found[source] += not outside[span.start : span.end].all()
    # Add-one smoothing keeps the estimate above 0 where no two labels overlap.
    missed = {source: 1 - (found[source] + 1) / (offered[source] + 1) for source in offered}
    unmarked = [prod(missed.get(source, 0) for source in answers) for answers in texts]
    return 1 - sum(unmarked) / max(len(texts), 1)
