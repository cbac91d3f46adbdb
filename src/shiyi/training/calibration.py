"""The choices made after the likelihood has had its say: the epoch, and how to decode.

Dev labels may be as incomplete as the training labels, and F1 punishes a model for finding what
they missed. But if they miss at random, recall on the labelled entities is true recall, and
recall² / predictions is proportional to true precision times true recall, whatever their rate (Lee
and Liu, 2003). That is the *pu_score* by which every choice here is made.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import sqrt

import numpy as np

from shiyi.core.document import Document
from shiyi.core.span import Span
from shiyi.evaluation.metrics import Scores, Tally, score
from shiyi.features.featurizer import EncodedText
from shiyi.features.windows import Floats
from shiyi.objective.aligned_labels import align_labels
from shiyi.objective.sources import Sources
from shiyi.runtime.inference import decode_pieces, in_text
from shiyi.training.corpus import Corpus
from shiyi.training.initializers import Network

USUAL_TEMPERATURE = 1.8
# The prior's standard deviation, of the logarithm. Few or sparse dev labels leave it in charge.
_SPREAD = 0.15
_MULTIPLES = np.geomspace(1 / 2.5, 2, 24)
_DEV_RATES = np.linspace(0.02, 0.999, 99)[:, None]
# Many dev sets are complete. It takes this much log-likelihood to blame missing labels instead.
_LOG_PRIOR_OF_RATES = np.append(np.zeros(len(_DEV_RATES) - 1), 4)
_LARGEST_BONUS = 1.5
_BONUSES = 0, 1, 2, 3, 4, 6
_MOST_TEXTS = 1000
"""For the choices that decode many times over."""


def dev_tally(dev: Sequence[Document], found: Sequence[Sequence[Span]]) -> Tally:
    per_label = score(zip(dev, found, strict=True)).per_label
    # The dev labels say nothing about a type that they never use.
    return Scores({label: t for label, t in per_label.items() if t.labelled}).micro


def pu_score(dev: Tally) -> float:
    return dev.recall**2 / max(dev.predicted, 1)


def is_near_best(dev: Tally, rivals: Sequence[Tally]) -> bool:
    """Tell whether no rival is better by more than one standard error."""
    best = max(rivals, key=pu_score)
    relative_error = sqrt((1 - best.recall) / max(best.correct, 1))
    return pu_score(dev) >= pu_score(best) * (1 - relative_error)


def keep_latest(epochs: Sequence[Tally]) -> bool:
    """Tell whether the latest epoch is to be kept.

    The highest of several noisy figures is mostly noise, and a later epoch has seen more data at a
    lower learning rate. So an earlier one wins only if their PU scores' 95% intervals are apart.
    """
    return all(_pu_score_bound(epochs[-1], 1) >= _pu_score_bound(earlier, -1) for earlier in epochs)


def _pu_score_bound(dev: Tally, side: int) -> float:
    """Recall's interval is Agresti and Coull's, which stays wide on few labels, even at 100%."""
    labelled = dev.labelled + 4
    recall = (dev.correct + 2) / labelled
    bound = recall + side * 2 * sqrt(recall * (1 - recall) / labelled)
    # A network that predicts nothing has no precision to be in doubt about.
    return max(bound, 0) ** 2 / max(dev.predicted, 1) if dev.predicted else 0.0


def calibrate(
    network: Network, sources: Sources, corpus: Corpus, scores: Sequence[Floats], *, tune: bool
) -> tuple[Network, Tally | None]:
    """Return the network as it will be saved, and how that does on dev.

    `scores` are the network's for the dev texts, and its temperature is the prior's centre.
    """
    dev, encoded_texts, some = corpus.dev, corpus.dev_encoded, slice(_MOST_TEXTS)
    if not dev:
        return network, None

    def found(network: Network, part: slice = slice(None)) -> list[list[Span]]:
        return in_text(
            encoded_texts[part], decode_pieces(encoded_texts[part], scores[part], network.decoder)
        )

    if tune and sources.learned.any():
        types = {span.label for document in dev for span in document.entities}
        network = choose_bonus(network, types, lambda n: dev_tally(dev[some], found(n, some)))
    temperature = fit_temperature(network, dev[some], encoded_texts[some], scores[some])
    network = replace(network, temperature=temperature)
    if tune:
        cutoff = choose_cutoff(dev, found(network), sources.overall_rate())
        network = replace(network, cutoff=cutoff)
    return network, dev_tally(dev, found(network))


def with_rate_bonus(network: Network, sources: Sources) -> Network:
    """Add -log c for starting an entity, where c is learned.

    A network learns a little of which mentions went unlabelled, and so doubts entities too much
    where many did.
    """
    bonus = np.zeros(len(network.tagset.labels), dtype=np.float32)
    for label in np.flatnonzero(sources.learned.any(0)):
        bonus[label] = -np.log(sources.overall_noticed(int(label)))
    return network.favouring(bonus.clip(max=_LARGEST_BONUS))


def choose_bonus(network: Network, types: set[str], judge: Callable[[Network], Tally]) -> Network:
    """Favour starting an entity of these types, by as little as the dev set allows.

    On very few labels, a network learns by heart which mentions have one, and then finds too
    little. It still ranks the candidates well.
    """
    chosen = np.array([label in types for label in network.tagset.labels], np.float32)
    networks = [network.favouring(bonus * chosen) for bonus in _BONUSES]
    tallies = [judge(network) for network in networks]
    return next(n for n, t in zip(networks, tallies, strict=True) if is_near_best(t, tallies))


def fit_temperature(
    network: Network,
    documents: Sequence[Document],
    encoded_texts: Sequence[EncodedText],
    scores: Sequence[Floats],
) -> float:
    """Return the temperature, near the network's own, that best explains which finds have a label.

    A network is surer of itself than it should be. Dividing all its scores by one number changes
    no best path, and softens every probability. The labels may be incomplete, so a find with score
    p has one with probability c * p. The rate c is fitted too: the surest finds reveal it.
    """
    marks = [
        align_labels(d, p.units, network.tagset.tracks)
        for d, p in zip(documents, encoded_texts, strict=True)
    ]
    labels = [
        {s.in_units(len(p.units)) for s in m.entities}
        for m, p in zip(marks, encoded_texts, strict=True)
    ]
    types = {span.label for text in labels for span in text}

    def log_posterior(multiple: float) -> float:
        decoder = replace(network, temperature=network.temperature * multiple).decoder
        judged = [
            (span.score, span.in_units(len(encoded_texts[n].units)) in labels[n])
            for n, spans in enumerate(decoder.decode(scores))
            for span in spans
            if span.label in types and not marks[n].unknown[span.start : span.end].any()
        ]
        chances, labelled = np.array(judged, dtype=np.float64).reshape(-1, 2).T
        expected = _DEV_RATES * chances.clip(1e-9)  # (rates, finds)
        by_rate = np.log(np.where(labelled, expected, 1 - expected)).sum(1) + _LOG_PRIOR_OF_RATES
        return float(by_rate.max() - (np.log(multiple) / _SPREAD) ** 2 / 2)

    return round(network.temperature * float(max([1.0, *_MULTIPLES], key=log_posterior)), 3)


def choose_cutoff(dev: Sequence[Document], found: Sequence[Sequence[Span]], rate: float) -> float:
    """Return the score under which entities are left out, or 0 if the dev set speaks against it.

    An entity raises the expected F1 only if its chance of being right is over half of that F1
    (Lipton et al., 2014). Recall stands in for F1, which incomplete dev labels would understate. A
    network that trained at a low annotation `rate` doubts true entities too, so less is asked.
    """

    def tally(cutoff: float) -> Tally:
        return dev_tally(dev, [[s for s in spans if (s.score or 0) >= cutoff] for spans in found])

    uncut = tally(0)
    cutoff = round(uncut.recall * rate / 2, 3)
    return cutoff if is_near_best(tally(cutoff), [uncut]) else 0.0
