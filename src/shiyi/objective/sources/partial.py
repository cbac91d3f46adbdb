"""The error model of partial annotation, and the base class of the other error models.

A source's labels give every tag at every unit a `Role`. Each training step looks up the role's cost
(a log probability), which depends on the annotation rates being learned.
"""

from collections.abc import Sequence
from enum import IntEnum
from math import isnan, log, nan
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from shiyi.core.document import CELL, RECOVERED
from shiyi.core.tags import OUTSIDE, TagSet
from shiyi.features.windows import Floats
from shiyi.objective.aligned_labels import AlignedLabels, count_labels

Roles = NDArray[np.int16]
"""The `Role` of every tag, shape (positions, tags). 0 costs nothing, which suits padding."""

# The prior's standard deviation for a type's logit. It keeps a rare type near the overall rate.
_OFFSET_SPREAD = 0.5
_STRETCH_ODDS = 0.3
_OTHER_MENTION_ODDS = 0.3


class Role(IntEnum):
    """How a candidate tag relates to an annotator's labels, such as "starts a missed entity"."""

    # Each comment gives the log probability, if an entity is labelled with probability c.
    FREE = 0  # Costs nothing.
    FORBIDDEN = 1  # Contradicts the labels.
    BEGINS_LABELLED = 2  # Starts a labelled entity: log c.
    BEGINS_MISSED = 3  # Starts a missed entity: log(1 - c).
    CONTINUES_MISSED = 4  # Continues a missed entity: free, but forbidden if c is 1.
    STRETCHES = 5  # Extends an entity past a word list's match: a fixed cost.
    BEGINS_RECOVERED = 6  # Starts an entity that a review added: log(1 - c), or free if c is 1.
    OTHER_MENTION = 7  # Is O, at one of several places where a cell occurs: a fixed cost.


class Source(nn.Module):
    """Models an annotator or file whose only error is to miss entities, with probability 1 - c.

    c is the annotation rate. Unless it is fixed, it is learned as sigmoid(shared + offset[type]).
    `labelled` (types,) counts the labelled entities of each type.
    """

    known_rate: ClassVar[float] = nan
    """The fixed annotation rate of the types that the source labels, or NaN to learn it."""

    looks_for_all: ClassVar[bool] = False
    """Whether the source covers every type. If not, a type that it never labels has rate 0."""

    epoch_fraction: ClassVar[float] = 1.0
    """The share of the usual epochs to train for. Longer training would learn the errors."""

    fixed_logits: Tensor
    label_of: Tensor
    merged_tags: Tensor

    def __init__(
        self,
        tagset: TagSet,
        answers: Sequence[AlignedLabels],
        present: NDArray[np.bool_],
        untaught: NDArray[np.bool_],
    ) -> None:
        """Set up, for each entity type, the probability that this annotator labels an entity.

        The mask `present` (types,) selects the types that any training file labels. `untaught`
        selects types that are neither labelled nor learned earlier, and must not be predicted.
        """
        super().__init__()
        self.tagset, self.texts = tagset, len(answers)
        self.labelled = count_labels(answers, tagset.labels)
        first = count_labels(answers, tagset.labels, lambda _, span: span.source != RECOVERED)
        recovered = count_labels(answers, tagset.labels, AlignedLabels.was_missed)
        self._growth = 1 + recovered / first.clip(1)
        covered = present if self.looks_for_all else self.labelled > 0
        fixed = np.where(untaught, 1, np.where(covered, self.known_rate, 0))
        self.learned: NDArray[np.bool_] = np.isnan(fixed)
        self.shared = nn.Parameter(torch.zeros(()))
        self.offsets = nn.Parameter(torch.zeros(fixed.shape))
        self.register_buffer("fixed_logits", torch.from_numpy(fixed).float().logit())
        self.register_buffer("label_of", torch.from_numpy(tagset.label_of))
        self.register_buffer("merged_tags", torch.from_numpy(tagset.merged_tags), persistent=False)

    def roles(self, aligned: AlignedLabels, random: np.random.Generator | None = None) -> Roles:
        """Encode labels as (tokens, tags) `Role`s: what it implies if that tag is the true one."""
        tagset = self.tagset
        roles = np.full((len(aligned), len(tagset)), Role.FREE, dtype=np.int16)
        roles[:, tagset.begins] = Role.BEGINS_MISSED
        roles[:, tagset.continues] = Role.CONTINUES_MISSED
        roles[aligned.unknown] = Role.FREE
        if aligned.unknown_types and not self.looks_for_all:
            unknown = np.flatnonzero(np.isin(tagset.labels, [*aligned.unknown_types]))
            roles[:, np.isin(tagset.label_of, unknown)] = Role.FREE
        self._forbid_rejected(roles, aligned)
        for span in aligned.entities:
            roles[span.start : span.end] = Role.FORBIDDEN
            roles[span.end : span.end + 1, tagset.continues] = Role.FORBIDDEN
        for span in aligned.entities:
            tags = tagset.spell(span.label, span.end - span.start)
            roles[np.arange(span.start, span.end), tags] = Role.FREE
            if span.source != RECOVERED:
                roles[span.start, tags[0]] = Role.BEGINS_LABELLED
            elif aligned.was_missed(span):
                # Reviews add the most obvious misses first, so these are no random sample.
                roles[span.start, tags[0]] = Role.BEGINS_RECOVERED
            if span.source == CELL:
                roles[span.start : span.end, OUTSIDE] = Role.FREE
                roles[span.start, OUTSIDE] = Role.OTHER_MENTION
        return roles

    def costs(self, roles: Tensor, *, trusting: bool = False) -> Tensor:
        """Return log P(label | true tag), shape (..., tags). `trusting` assumes no misses."""
        costs = self._cost_table(trusting).gather(0, roles.flatten(0, -2).long()).view(roles.shape)
        # A label speaks for every type that was merged into its own.
        return costs[..., self.merged_tags] if self.tagset.shown_as else costs

    @torch.no_grad()
    def cost_of(self, aligned: AlignedLabels) -> Floats:
        """Return the log probability of each token's label given each tag: (tokens, tags)."""
        return self.costs(torch.from_numpy(self.roles(aligned))).numpy()

    def penalty(self) -> Tensor:
        """Return the L2 penalty that keeps each type's annotation rate near the overall one."""
        return (self.offsets / _OFFSET_SPREAD).square().sum() / 2

    @property
    def rates(self) -> Floats:
        """The estimated share (types,) of true entities that are labelled, after any review."""
        return self.annotation_rates

    @property
    def annotation_rates(self) -> Floats:
        """The share (types,) of entities that are labelled, counting those a reviewer added."""
        rates: Floats = self._logits(False).detach().sigmoid().cpu().numpy() * self._growth
        return rates.clip(max=1)

    @property
    def missing_share(self) -> float:
        """The estimated share of entities that this annotator or file misses, over all types."""
        if self.learned.any():
            return float(1 - self.shared.detach().sigmoid())
        return 0.0 if isnan(self.known_rate) else 1 - self.known_rate

    def _forbid_rejected(self, roles: Roles, aligned: AlignedLabels) -> None:
        """Forbid the type of each span that a reviewer rejected, on all of the span's tokens."""
        tagset = self.tagset
        for span in aligned.rejected:
            if span.label in tagset.labels:
                of_label = tagset.label_of == tagset.labels.index(span.label)
                roles[span.start : span.end, of_label] = Role.FORBIDDEN

    def _logits(self, trusting: bool) -> Tensor:
        learned = torch.inf if trusting else self.shared + self.offsets
        return self.fixed_logits.where(~self.fixed_logits.isnan(), learned)

    def _cost_table(self, trusting: bool) -> Tensor:
        """Return log P(label | true tag) for each `Role` and tag, shape (roles, tags)."""
        logits = self._logits(trusting)[self.label_of]  # O's entry is never used.
        free = torch.zeros_like(logits)
        costs = {
            Role.FREE: free,
            Role.FORBIDDEN: free - torch.inf,
            Role.BEGINS_LABELLED: logsigmoid(logits),
            Role.BEGINS_MISSED: logsigmoid(-logits),
            Role.CONTINUES_MISSED: free.masked_fill(logits.isposinf(), -torch.inf),
            Role.STRETCHES: free + log(_STRETCH_ODDS),
            Role.BEGINS_RECOVERED: logsigmoid(-logits).masked_fill(logits.isposinf(), 0),
            Role.OTHER_MENTION: free + log(_OTHER_MENTION_ODDS),
        }
        return torch.stack([costs[role] for role in Role])


class Trusted(Source):
    """Models labels that are complete and correct, which gives the ordinary CRF loss."""

    known_rate, looks_for_all = 1.0, True
