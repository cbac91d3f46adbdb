"""Turning tag scores into suggested label changes. See docs/methods.md."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from math import prod
from typing import Self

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
# A bias added to B- and S- tag scores, since most folds trained with the missed entity unlabelled.
_SEEN_UNLABELLED_BONUS = 1.0
_LABEL_ERROR_RATE = 0.1  # The prior probability that a label is wrong.


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A suggested change to a text's labels.

    If `current` is None, add `span`. If `current` equals `span`, remove that label. Otherwise,
    replace the label `current` with `span`.
    """

    span: TagSpan
    current: TagSpan | None = None

    @property
    def kind(self) -> FindingKind:
        new, old = self.span, self.current
        if old is None or new == old:
            return "spurious" if old else "missed"
        return "type" if (new.start, new.end) == (old.start, old.end) else "boundary"


@dataclass(frozen=True)
class AuditScores:
    """A model's tag scores for the audited texts: one (positions, tags) array per text.

    Attributes:
        with_labels: (decoder, scores conditioned on the text's labels), to find missed entities.
        held_out: (decoder, scores from a network not trained on the text), to find wrong labels.
            If None, `with_labels` is used for that too.
    """

    encoded_texts: Sequence[EncodedText]
    with_labels: tuple[Decoder, Sequence[Floats]]
    held_out: tuple[Decoder, Sequence[Floats]] | None = None

    @classmethod
    def of_folds(cls, fit: CrossFit, examples: Sequence[Example]) -> Self:
        def given_labels(example: Example, scores: Floats) -> Floats:
            # In training, a rejected 青禾 also rules out 青禾镇. An audit should still suggest it.
            aligned = replace(example.aligned, rejected=[])
            cost = np.mean([fold[example.source].cost_of(aligned) for fold in fit.sources], 0)
            # The temperature must soften only the scores, so scale the cost to cancel it.
            return np.asarray(scores + cost * _MEAN_TEMPERATURE)

        favouring = fit.transitions.with_bonus(_SEEN_UNLABELLED_BONUS * fit.tagset.begins)
        mean_decoder = Decoder(fit.tagset, favouring, _MEAN_TEMPERATURE)
        with_labels = mean_decoder, list(map(given_labels, examples, fit.mean))
        held_out = Decoder(fit.tagset, fit.transitions, USUAL_TEMPERATURE), fit.held_out
        return cls([example.encoded for example in examples], with_labels, held_out)

    def suggestions(
        self, labels: Sequence[tuple[int, AlignedLabels]]
    ) -> Iterator[tuple[int, Suggestion]]:
        """Yield (i, suggested change to the labels in `labels[i]`), leaving out unlikely changes.

        Each item of `labels` is (index into `encoded_texts`, its labels). Offsets count tokens.
        """
        prior = _LABEL_ERROR_RATE if self.held_out else 1 / 2
        first, all_scores = self.with_labels
        size = len(first.tagset.tracks)
        for batch in first.batches([all_scores[index] for index, _ in labels]):
            with_labels, held_out = (
                decoder.posteriors(decoder.chains([scores[labels[place][0]] for place in batch]))
                for decoder, scores in (self.with_labels, self.held_out or self.with_labels)
            )
            for number, place in enumerate(batch):
                aligned = labels[place][1]
                rows, units = slice(number * size, (number + 1) * size), len(aligned) // size
                by_track = [
                    [span.in_units(units) for span in aligned.entities if span.start // units == n]
                    for n in range(size)
                ]
                suggestions = chain(
                    *map(_missed, with_labels[rows], by_track),
                    _mislabelled(held_out[rows], by_track, prior),
                )
                yield from ((place, suggestion) for suggestion in suggestions)


def _missed(posterior: Posterior, entities: Sequence[TagSpan]) -> Iterator[Suggestion]:
    labels = SpanIndex(entities)
    spans = posterior.likely_spans(MIN_SCORE)
    return (Suggestion(span) for span in spans if not labels.overlapping(span))


def _mislabelled(
    posteriors: Sequence[Posterior], by_track: Sequence[Sequence[TagSpan]], prior: float
) -> Iterator[Suggestion]:
    """Yield corrections to existing labels. `prior` is the prior probability of a wrong label.

    Scores follow Bayes' rule. A nested model has several layers of tags (tracks). If a label is
    likely on another layer, a span that overlaps it is suggested as an extra entity instead.
    """
    for track, entities in enumerate(by_track):
        for rival, label in _rivals(posteriors[track], entities):
            probs = [each.probability(label.start, label.end, label.label) for each in posteriors]
            here = probs.pop(track)
            elsewhere = 1 - prod(1 - p for p in probs)
            right = here + (1 - here) * elsewhere
            weight = (rival.score or 0) / (prior * (1 - right) + (1 - prior) * right)
            cases: list[tuple[float, TagSpan | None]] = [(prior * (1 - elsewhere), label)]
            if rival != label:
                cases.append(((1 - prior) * elsewhere, None))
            for share, current in cases:
                if (score := share * weight) >= MIN_SCORE:
                    yield Suggestion(replace(rival, score=min(score, 1)), current)


def _rivals(posterior: Posterior, entities: Sequence[TagSpan]) -> Iterator[tuple[TagSpan, TagSpan]]:
    """Yield (alternative, existing label) pairs, each alternative scored by its probability.

    It is a predicted span that overlaps the label, or the label itself to mean "not an entity".
    """
    labels = SpanIndex(entities)
    for rival in posterior.likely_spans(MIN_SCORE):
        if (crossed := labels.overlapping(rival)) and rival not in crossed:
            shared = [min(s.end, rival.end) - max(s.start, rival.start) for s in crossed]
            yield rival, crossed[shared.index(max(shared))]
    for label in entities:
        yield replace(label, score=posterior.outside(label.start, label.end)), label
