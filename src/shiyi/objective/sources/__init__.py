"""Sources: whoever made some labels, and how likely they were to write each, given the truth."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from torch import nn

from shiyi.core.tags import TagSet
from shiyi.core.vote import vote
from shiyi.features.windows import Floats
from shiyi.objective.aligned_labels import AlignedLabels, Answers, by_source, count_labels
from shiyi.objective.kinds import Kind
from shiyi.objective.sources.distant import Distant
from shiyi.objective.sources.noisy import Noisy, estimate_coverage
from shiyi.objective.sources.partial import Source, Teacher, Trusted

_MODELS: dict[Kind, type[Source]] = {
    "partial": Source,
    "complete": Trusted,
    "distant": Distant,
    "noisy": Noisy,
    "relabelled": Teacher,
}


class Sources(nn.Module):
    """Every source of a stage, by its number. Arrays are (sources, labels)."""

    def __init__(
        self,
        kinds: Sequence[Kind],
        texts: Sequence[Answers],
        tagset: TagSet,
        known: TagSet | None,
        truths: Sequence[AlignedLabels] | None = None,
    ) -> None:
        """`known` are the tags that the network has learned. `truths` default to a vote."""
        super().__init__()
        answers = by_source(texts, len(kinds))
        present = sum(count_labels(own, tagset.labels) for own in answers) > np.zeros(1)
        is_known = np.isin(tagset.labels, [*known.labels, tagset.hidden or ""] if known else [])
        self._each = [
            _MODELS[kind](tagset, own, present, ~present & ~is_known)
            for kind, own in zip(kinds, answers, strict=True)
        ]
        self.models = nn.ModuleList(self._each)
        self.tagset = tagset
        self.unlabelled: NDArray[np.bool_] = is_known & ~present
        self.labelled = np.array([source.labelled for source in self])
        self.learned = np.array([source.learned for source in self])
        self._count_confusions(texts, truths)

    def __getitem__(self, number: int) -> Source:
        return self._each[number]

    def __iter__(self) -> Iterator[Source]:
        return iter(self._each)

    @property
    def rates(self) -> Floats:
        return np.array([source.rates for source in self])

    def overall_rate(self, label: int | slice | None = None) -> float:
        """Return the share of entities that are labelled, of one type or of all that are shown."""
        label = slice(len(self.tagset.visible_labels)) if label is None else label
        return overall_rate(self.labelled[:, label], self.rates[:, label])

    def overall_noticed(self, label: int) -> float:
        """Return a type's rate c, over all the sources."""
        return overall_rate(self.labelled[:, label], np.array([s.noticed[label] for s in self]))

    def _count_confusions(
        self, texts: Sequence[Answers], truths: Sequence[AlignedLabels] | None
    ) -> None:
        noisy = {number: each for number, each in enumerate(self) if isinstance(each, Noisy)}
        if not noisy:
            return
        coverage = 1.0
        if truths is None:  # An answer that stands alone would only agree with itself.
            types = [set(compress(self.tagset.labels, own)) for own in self.labelled]
            texts = [answers for answers in texts if len(answers) > 1]
            coverage = estimate_coverage(texts)
            # The order turns, so that no source wins every tie.
            orders = (np.roll(list(answers), turn) for turn, answers in enumerate(texts))
            votes = (
                vote([(own[n].entities, own[n].unknown) for n in order], [types[n] for n in order])
                for own, order in zip(texts, orders, strict=True)
            )
            truths = [AlignedLabels(entities, unknown, []) for entities, unknown in votes]
        beside = [
            dict.fromkeys(answers, truth) for answers, truth in zip(texts, truths, strict=True)
        ]
        given, true = (by_source(each, len(self._each)) for each in (texts, beside))
        counts = {
            number: source.count(given[number], true[number]) for number, source in noisy.items()
        }
        pooled = np.sum(list(counts.values()), 0)
        for number, source in noisy.items():
            source.adopt(counts[number], pooled, coverage)


def overall_rate(labelled: Floats, rates: Floats) -> float:
    """Return labelled entities over estimated true ones, where a type is labelled at all."""
    seen = (labelled > 0) & (rates > 0)
    return float(labelled[seen].sum() / (labelled[seen] / rates[seen]).sum())
