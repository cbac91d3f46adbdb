"""Scores for every training text, from networks that each left a third of the texts out."""

from dataclasses import dataclass, replace

import numpy as np

from shiyi.core.tags import TagSet
from shiyi.features.windows import Floats
from shiyi.objective.sources import Sources
from shiyi.runtime.decoder import Transitions
from shiyi.training.fitter import Fitter
from shiyi.training.stage import Stage

FOLDS = 3
_FEWEST_TEXTS = 30


@dataclass(frozen=True)
class CrossFit:
    """What the networks say. Each list has an example's (positions, tags) scores.

    Attributes:
        transitions, mean: Averaged over the networks.
        sources: As each network learned them.
        held_out: From the one network that did not train on the example.
    """

    tagset: TagSet
    transitions: Transitions
    sources: list[Sources]
    mean: list[Floats]
    held_out: list[Floats]


def cross_fit(fitter: Fitter, whole: Stage) -> CrossFit:
    """Train a network for each fold. A corpus too small to divide gets one, trained on it all."""
    corpus, tagset = whole.corpus, whole.sources.tagset
    # Copies of a text share a fold, so that none is scored by a network that saw another.
    places: dict[bytes, int] = {}
    texts = [
        places.setdefault(p.units.token_ids.tobytes(), len(places)) for p in corpus.encoded_texts
    ]
    count = FOLDS if len(places) >= _FEWEST_TEXTS else 1
    fold_of = np.random.default_rng(fitter.config.seed).permutation(len(places))[texts] % count

    mean: list[Floats] = [
        np.zeros((len(e.marks), len(tagset)), np.float32) for e in corpus.examples
    ]
    held_out, fits = list(mean), []
    for fold in range(count):
        others = corpus.on(
            corpus.examples[i] for i in np.flatnonzero((fold_of != fold) | (count == 1))
        )
        fits.append(fitter.fit(replace(whole, name=f"fold {fold + 1} of {count},", corpus=others)))
        for index, scores in enumerate(fitter.scores(fits[-1].network, corpus.encoded_texts)):
            mean[index] += scores / count
            if fold_of[index] == fold:
                held_out[index] = scores
    transitions = Transitions.mean([fit.network.transitions for fit in fits])
    return CrossFit(tagset, transitions, [fit.sources for fit in fits], mean, held_out)
