"""What networks say against the labels. docs/methods.md explains the choices."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from math import prod

import numpy as np

from shiyi.core.span import SpanIndex
from shiyi.core.tracks import TagSpan
from shiyi.features.featurizer import EncodedText
from shiyi.features.windows import Floats
from shiyi.objective.aligned_labels import AlignedLabels
from shiyi.review.findings import FindingKind
from shiyi.review.folds import CrossFit
from shiyi.runtime.decoder import Decoder, Posterior
from shiyi.training.calibration import USUAL_TEMPERATURE
from shiyi.training.corpus import Example

MIN_SCORE = 0.05

_MEAN_TEMPERATURE = 1.4  # A mean of networks is less overconfident than one is.
_SEEN_UNLABELLED_BONUS = 1.0
"""For starting an entity. Most of the networks trained on the text, with the entity unlabelled."""
_LABEL_ERROR_RATE = 0.1
"""The chance that a label is wrong, before the network is heard."""


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A scored suggestion. It adds an entity, or replaces the label `current`.

    One that equals `current` says that this is not an entity.
    """

    suggestion: TagSpan
    current: TagSpan | None = None

    @property
    def kind(self) -> FindingKind:
        new, old = self.suggestion, self.current
        if old is None or new == old:
            return "spurious" if old else "missed"
        return "type" if (new.start, new.end) == (old.start, old.end) else "boundary"


@dataclass(frozen=True)
class Beliefs:
    """What the networks make of the audited texts. Each list has a text's (positions, tags) scores.

    Attributes:
        informed: Given the text's labels, and so the source of missed entities.
        blind: From a network that is not swayed by them, which can doubt a label. None if
            `informed` already allows for wrong labels.
    """

    encoded_texts: Sequence[EncodedText]
    informed: tuple[Decoder, Sequence[Floats]]
    blind: tuple[Decoder, Sequence[Floats]] | None = None

    @classmethod
    def of_folds(cls, fit: CrossFit, examples: Sequence[Example]) -> "Beliefs":
        def given_labels(example: Example, scores: Floats) -> Floats:
            # To training, a rejected 青禾 also rules out 青禾镇. An audit should still raise that.
            marks = replace(example.marks, rejected=[])
            cost = np.mean([own[example.source].cost_of(marks) for own in fit.sources], 0)
            # The temperature softens what the networks believe, not what the labels say.
            return np.asarray(scores + cost * _MEAN_TEMPERATURE)

        favouring = fit.transitions.favouring(_SEEN_UNLABELLED_BONUS * fit.tagset.begins)
        return cls(
            [example.encoded for example in examples],
            (
                Decoder(fit.tagset, favouring, _MEAN_TEMPERATURE),
                [*map(given_labels, examples, fit.mean)],
            ),
            (Decoder(fit.tagset, fit.transitions, USUAL_TEMPERATURE), fit.held_out),
        )

    def doubts(
        self, labels: Sequence[tuple[int, AlignedLabels]]
    ) -> Iterator[tuple[int, Suggestion]]:
        """Yield every doubt that scores MIN_SCORE or more, in units, with its place in `labels`.

        Those are the labels to be judged, each after the index of its encoded.
        """
        prior = _LABEL_ERROR_RATE if self.blind else 1 / 2
        size = len(self.informed[0].tagset.tracks)
        for batch in self.informed[0].batches([self.informed[1][index] for index, _ in labels]):
            informed, judges = (
                decoder.posteriors(decoder.chains([scores[labels[place][0]] for place in batch]))
                for decoder, scores in (self.informed, self.blind or self.informed)
            )
            for number, place in enumerate(batch):
                marks = labels[place][1]
                own, units = slice(number * size, (number + 1) * size), len(marks) // size
                by_track = [
                    [span.in_units(units) for span in marks.entities if span.start // units == n]
                    for n in range(size)
                ]
                doubts = chain(
                    *map(_missed, informed[own], by_track),
                    _mislabelled(judges[own], by_track, prior),
                )
                yield from ((place, doubt) for doubt in doubts)


def _missed(posterior: Posterior, entities: Sequence[TagSpan]) -> Iterator[Suggestion]:
    labels = SpanIndex(entities)
    return (
        Suggestion(span)
        for span in posterior.likely_spans(MIN_SCORE)
        if not labels.overlapping(span)
    )


def _mislabelled(
    posteriors: Sequence[Posterior], by_track: Sequence[Sequence[TagSpan]], prior: float
) -> Iterator[Suggestion]:
    """Weigh each rival of a label against it by Bayes' rule, with the label as evidence.

    A label whose outer entity was missed lies on that one's track. So far as another track has the
    label, the rival does not contradict it, and is a missed entity.
    """
    for track, entities in enumerate(by_track):
        for rival, label in _rivals(posteriors[track], entities):
            chances = [each.probability(label.start, label.end, label.label) for each in posteriors]
            here = chances.pop(track)
            elsewhere = 1 - prod(1 - chance for chance in chances)
            right = here + (1 - here) * elsewhere
            weight = (rival.score or 0) / (prior * (1 - right) + (1 - prior) * right)
            readings: list[tuple[float, TagSpan | None]] = [(prior * (1 - elsewhere), label)]
            readings += [((1 - prior) * elsewhere, None)] * (rival != label)
            for share, current in readings:
                if (score := share * weight) >= MIN_SCORE:
                    yield Suggestion(replace(rival, score=min(score, 1)), current)


def _rivals(posterior: Posterior, entities: Sequence[TagSpan]) -> Iterator[tuple[TagSpan, TagSpan]]:
    """Yield what a track may have in a label's place, and the label. For O, that is the label."""
    labels = SpanIndex(entities)
    for rival in posterior.likely_spans(MIN_SCORE):
        if (crossed := labels.overlapping(rival)) and rival not in crossed:
            yield (
                rival,
                max(crossed, key=lambda s: min(s.end, rival.end) - max(s.start, rival.start)),
            )
    for label in entities:
        yield replace(label, score=posterior.outside(label.start, label.end)), label
