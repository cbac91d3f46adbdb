"""The source that only misses entities, from which the other kinds derive.

A source gives every tag at every unit a *role* once, and prices the roles at every step, since the
prices depend on parameters that are being learned. A price is a log probability, called a *cost*.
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

from shiyi.core.document import RECOVERED
from shiyi.core.tags import TagSet
from shiyi.features.windows import Floats
from shiyi.objective.aligned_labels import AlignedLabels, count_labels

Roles = NDArray[np.int16]
"""(positions, tags) Each is a row of its source's prices. Row 0 is free, which suits padding."""

# The prior's standard deviation for a type's logit around its source's. It keeps a type with five
# labels near the overall rate, and yields at once to a type with five hundred.
_OFFSET_SPREAD = 0.5
_STRETCH_ODDS = 0.3


class Role(IntEnum):
    """What a tag would mean, for a source that labels a true entity with probability c."""

    FREE = 0
    FORBIDDEN = 1
    """Contradicts the labels."""
    BEGINS_LABELLED = 2
    """An entity starts here and was labelled: log c."""
    BEGINS_MISSED = 3
    """An entity starts here and was missed: log(1 - c)."""
    CONTINUES_MISSED = 4
    """A missed entity goes on: free, unless c is 1 and nothing can have been missed."""
    STRETCHES = 5
    """An entity runs on past an edge of a word list's match: a fixed price."""
    BEGINS_RECOVERED = 6
    """An entity starts here, was missed, and an audit found it: log(1 - c), or free if c is 1."""


class Source(nn.Module):
    """Misses entities at random, at a rate c for each type, and makes no other mistake.

    c = sigmoid(shared + offset[type]), wherever it is not known. Other kinds derive from this one.

    Attributes:
        labelled: (labels,) How many entities of each type it labelled.
    """

    known_rate: ClassVar[float] = nan
    """For the types that it looks for. NaN is learned."""

    looks_for_all: ClassVar[bool] = False
    """Otherwise, a type that it never labels is taken as not looked for, and has a rate of 0."""

    epoch_fraction: ClassVar[float] = 1.0
    """The share of the usual epochs for which its labels teach more than their errors."""

    fixed_logits: Tensor
    label_of: Tensor

    def __init__(
        self,
        tagset: TagSet,
        answers: Sequence[AlignedLabels],
        present: NDArray[np.bool_],
        untaught: NDArray[np.bool_],
    ) -> None:
        """`present` (labels,) are the types that some source labels, and `untaught` the others
        that the network does not know either. Nothing else would hold those down.
        """
        super().__init__()
        self.tagset, self.texts = tagset, len(answers)
        self.labelled = count_labels(answers, tagset.labels)
        first = count_labels(answers, tagset.labels, lambda _, span: span.source != RECOVERED)
        self._growth = 1 + count_labels(
            answers, tagset.labels, AlignedLabels.was_missed
        ) / first.clip(1)
        fixed = np.where(
            untaught,
            1,
            np.where(present if self.looks_for_all else self.labelled > 0, self.known_rate, 0),
        )
        self.learned: NDArray[np.bool_] = np.isnan(fixed)
        self.shared = nn.Parameter(torch.zeros(()))
        self.offsets = nn.Parameter(torch.zeros(fixed.shape))
        self.register_buffer("fixed_logits", torch.from_numpy(fixed).float().logit())
        self.register_buffer("label_of", torch.from_numpy(tagset.label_of))

    def roles(self, marks: AlignedLabels, random: np.random.Generator | None = None) -> Roles:
        """`random` is given in training, for a source whose roles vary by the epoch."""
        tagset = self.tagset
        roles = np.full((len(marks), len(tagset)), Role.FREE, dtype=np.int16)
        roles[:, tagset.begins] = Role.BEGINS_MISSED
        roles[:, tagset.continues] = Role.CONTINUES_MISSED
        roles[marks.unknown] = Role.FREE
        self._forbid_rejected(roles, marks)
        for span in marks.entities:
            roles[span.start : span.end] = Role.FORBIDDEN
            roles[span.end : span.end + 1, tagset.continues] = Role.FORBIDDEN
        for span in marks.entities:
            tags = tagset.spell(span.label, span.end - span.start)
            roles[np.arange(span.start, span.end), tags] = Role.FREE
            if span.source != RECOVERED:
                roles[span.start, tags[0]] = Role.BEGINS_LABELLED
            elif marks.was_missed(span):
                # A review takes the surest misses first. As labels, they make the rest look O.
                roles[span.start, tags[0]] = Role.BEGINS_RECOVERED
        return roles

    def costs(self, roles: Tensor, *, trusting: bool = False) -> Tensor:
        """Price `roles` (..., tags), in the same shape. `trusting` takes a learned rate for 1."""
        return self._prices(trusting).gather(0, roles.flatten(0, -2).long()).view(roles.shape)

    @torch.no_grad()
    def cost_of(self, marks: AlignedLabels) -> Floats:
        """(positions, tags) The costs of one text's labels, as they stand."""
        return self.costs(torch.from_numpy(self.roles(marks))).numpy()

    def penalty(self) -> Tensor:
        """The prior's negative log-density, to be paid once per pass over the data."""
        return (self.offsets / _OFFSET_SPREAD).square().sum() / 2

    @property
    def rates(self) -> Floats:
        """(labels,) The share of the true entities that it labels, counting the recovered."""
        return self.noticed

    @property
    def noticed(self) -> Floats:
        """(labels,) The rate c, counting the recovered."""
        rates: Floats = self._logits(False).detach().sigmoid().cpu().numpy() * self._growth
        return rates.clip(max=1)

    @property
    def seems_missing(self) -> float:
        """The share of entities that it is at present taken to miss, whatever their type."""
        if self.learned.any():
            return float(1 - self.shared.detach().sigmoid())
        return 0.0 if isnan(self.known_rate) else 1 - self.known_rate

    def _forbid_rejected(self, roles: Roles, marks: AlignedLabels) -> None:
        """Rule out a rejected span's type all along it, or it would come back a unit shorter."""
        tagset = self.tagset
        for span in marks.rejected:
            if span.label in tagset.labels:
                of_label = tagset.label_of == tagset.labels.index(span.label)
                roles[span.start : span.end, of_label] = Role.FORBIDDEN

    def _logits(self, trusting: bool) -> Tensor:
        learned = torch.inf if trusting else self.shared + self.offsets
        return self.fixed_logits.where(~self.fixed_logits.isnan(), learned)

    def _prices(self, trusting: bool) -> Tensor:
        """(roles, tags)"""
        logits = self._logits(trusting)[self.label_of]  # O's is unused.
        free = torch.zeros_like(logits)
        prices = {
            Role.FREE: free,
            Role.FORBIDDEN: free - torch.inf,
            Role.BEGINS_LABELLED: logsigmoid(logits),
            Role.BEGINS_MISSED: logsigmoid(-logits),
            Role.CONTINUES_MISSED: free.masked_fill(logits.isposinf(), -torch.inf),
            Role.STRETCHES: free + log(_STRETCH_ODDS),
            Role.BEGINS_RECOVERED: logsigmoid(-logits).masked_fill(logits.isposinf(), 0),
        }
        return torch.stack([prices[role] for role in Role])


class Trusted(Source):
    """Labels every entity of every type in the data, which gives the ordinary CRF."""

    known_rate, looks_for_all = 1.0, True


class Teacher(Trusted):
    """A network that labelled some texts. Its student gets to see less than it did."""

    @property
    def seems_missing(self) -> float:
        return 1 / 3
