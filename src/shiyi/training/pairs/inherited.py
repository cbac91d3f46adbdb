"""Keeping a model's steps for relations and records when it is trained on entities alone.

Training changes the vectors that those steps read. A linear map from the new vectors back to the
old ones is fitted on the training texts, and folded into the scorers' weights.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from shiyi.features.featurizer import EncodedText
from shiyi.features.windows import Floats
from shiyi.nn.backend import TorchBackend
from shiyi.runtime.inference import score_windows
from shiyi.runtime.pipeline import Pipeline
from shiyi.runtime.steps import in_order
from shiyi.runtime.steps.records import RecordStep
from shiyi.runtime.steps.relations import RelationStep
from shiyi.training.fitter import Fitter
from shiyi.training.initializers import Network

_MOST_UNITS = 30_000


def with_inherited_pair_steps(
    model: Pipeline,
    parent: Pipeline,
    fitter: Fitter,
    network: Network,
    texts: Sequence[EncodedText],
) -> Pipeline:
    """Add the parent's steps for relations and records, unless the model has learned its own.

    `fitter` trained the model's `network` on `texts`, starting from the parent's.
    """
    learned = set(map(type, model.later_steps))
    steps = [
        step
        for step in parent.later_steps
        if isinstance(step, RelationStep | RecordStep) and type(step) not in learned
    ]
    if not steps:
        return model
    texts = texts[:: 1 + sum(len(text.units) for text in texts) // _MOST_UNITS]
    # `annotate` goes on training its network, so only a copy may return vectors.
    new = deepcopy(network.tagger).returning_vectors()
    old = fitter.untrained(parent.tagger.tagset)
    old.tagger.returning_vectors()
    vectors = (_vectors(fitter, each, texts) for each in (replace(network, tagger=new), old))
    mapping = _linear_map(*vectors)
    kept = (replace(step, scorer=step.scorer.reading(mapping)) for step in steps)
    model = model.with_tagger(architecture=new.architecture, backend=TorchBackend(new))
    return replace(model, later_steps=in_order([*model.later_steps, *kept]))


def _vectors(fitter: Fitter, network: Network, texts: Sequence[EncodedText]) -> Floats:
    """Return the network's vectors of all the texts' units, shape (units, width)."""
    backend = TorchBackend(network.tagger, fitter.collate(network, texts))
    width = network.tagger.architecture.vector_width
    outputs = score_windows(texts, backend.score_batches, backend.batch_limits)
    return np.vstack([row[window.core, -width:] for _, window, row in outputs])


def _linear_map(new: Floats, old: Floats) -> Floats:
    """Return the matrix M (width, width) for which `new @ M` is nearest to `old`.

    This is ridge regression towards the identity, which counts for as many units as there are
    dimensions. So a few texts cannot move what they say nothing about.
    """
    identity = np.eye(new.shape[1])
    prior = identity * np.square(new).sum(1).mean()
    return np.linalg.solve(new.T @ new + prior, new.T @ old + prior).astype(np.float32)
