"""Scoring every training text by three-fold cross-validation."""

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
    """The results of cross-validation. Scores are one (positions, tags) array per example.

    Attributes:
        transitions, mean: The CRF transitions and tag scores, averaged over the folds.
        sources: Each fold's estimate of the error rates of each annotator or file.
        held_out: The tag scores from the network that did not train on the example.
    """

    tagset: TagSet
    transitions: Transitions
    sources: list[Sources]
    mean: list[Floats]
    held_out: list[Floats]


def cross_fit(fitter: Fitter, whole: Stage) -> CrossFit:
    """Score the texts by cross-validation. With too few texts, train one network on them all."""
    corpus, tagset = whole.corpus, whole.sources.tagset
    # Copies of a text share a fold, so that none is scored by a network that saw another.
    text_numbers: dict[bytes, int] = {}
    token_ids = (encoded.units.token_ids.tobytes() for encoded in corpus.encoded_texts)
    texts = [text_numbers.setdefault(ids, len(text_numbers)) for ids in token_ids]
    count = FOLDS if len(text_numbers) >= _FEWEST_TEXTS else 1
    fold_of = (
        np.random.default_rng(fitter.config.seed).permutation(len(text_numbers))[texts] % count
    )

    shapes = [(len(example.aligned), len(tagset)) for example in corpus.examples]
    mean: list[Floats] = [np.zeros(shape, np.float32) for shape in shapes]
    held_out, fits = list(mean), []
    for fold in range(count):
        indices = np.flatnonzero((fold_of != fold) | (count == 1))
        training = corpus.on(corpus.examples[i] for i in indices)
        fits.append(fitter.fit(replace(whole, name=f"fold {fold + 1} of {count}", corpus=training)))
        for index, scores in enumerate(fitter.scores(fits[-1].network, corpus.encoded_texts)):
            mean[index] += scores / count
            if fold_of[index] == fold:
                held_out[index] = scores
    transitions = Transitions.mean([fit.network.transitions for fit in fits])
    return CrossFit(tagset, transitions, [fit.sources for fit in fits], mean, held_out)
