"""The training loop of a pair scorer, which is the same for relations and for records."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil, sqrt
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding_bag, logsigmoid

from shiyi.features.windows import Arrays, Floats
from shiyi.io.progress import progress
from shiyi.nn.devices import seeded
from shiyi.nn.layers import Dropout
from shiyi.runtime.pairs.mentions import Ints, Mentions
from shiyi.runtime.pairs.network import input_blocks, pair_logits, weight_shapes
from shiyi.runtime.pairs.scorer import PairScorer
from shiyi.training.optimizer import WeightAverage, rate_learning_rate, schedule, set_lr_scale

_EPOCHS, _FEWEST_UPDATES, _MOST_EPOCHS = 10, 600, 100
_TEXTS_IN_BATCH = 16
_LEARNING_RATE, _WEIGHT_DECAY, _WARMUP = 2e-3, 0.1, 0.1
_DROPOUT = 0.3
_LARGEST_LOGIT = 30


@dataclass(frozen=True)
class PairExample:
    """One text's pairs of mentions, in bags. A bag's label is true of at least one of its pairs.

    Attributes:
        inputs: The network's inputs, in half precision to save memory.
        bag_of_pair: (pairs,)
        targets: (bags, outputs) From 0 to 1, or NaN where it is unknown.
        missable: (bags, outputs) Whether a 0 may mean that the annotator left out a true label.
    """

    inputs: Arrays
    bag_of_pair: Ints
    targets: Floats
    missable: NDArray[np.bool_]

    @classmethod
    def of(
        cls,
        mentions: Mentions,
        pairs: Ints,
        bag_of_pair: Ints,
        targets: Floats,
        missable: NDArray[np.bool_] | bool,
    ) -> "PairExample | None":
        """Build an example from the bags of which anything is known, or None if there are none."""
        is_known = (~np.isnan(targets)).sum(1) > 0
        if not is_known.any():
            return None
        kept, numbers = is_known[bag_of_pair], is_known.cumsum() - 1
        [inputs] = input_blocks(mentions, pairs[kept], len(pairs))
        inputs |= {name: inputs[name].astype(np.float16) for name in ("vectors", "between")}
        missable = np.broadcast_to(missable, targets.shape)
        return cls(inputs, numbers[bag_of_pair[kept]], targets[is_known], missable[is_known])


@torch.enable_grad()
def fit_scorer(
    examples: Sequence[PairExample], types: int, start: PairScorer | None, seed: int, title: str
) -> tuple[Arrays, float]:
    """Train the network. Return its weights, and the estimated share of labels that were given.

    `start` is a scorer to continue from. Its types and outputs must come before any new ones.
    """
    width, outputs = examples[0].inputs["between"].shape[1], examples[0].targets.shape[1]
    steps = ceil(len(examples) / _TEXTS_IN_BATCH)
    shapes = weight_shapes(width, types, outputs)
    epochs = max(_EPOCHS, min(ceil(_FEWEST_UPDATES / steps), _MOST_EPOCHS))
    if start and start.allowed.shape == (types, types, outputs):
        epochs = _EPOCHS  # With nothing new to learn, a longer run on few texts only forgets.
    random, dropout = np.random.default_rng(seed), Dropout(_DROPOUT)
    batches = (
        batch
        for _ in range(epochs)
        for batch in np.array_split(random.permutation(len(examples)), steps)
    )
    with seeded(seed), progress(title, epochs * steps) as advance:
        arrays = {name: _initial(name, shape).numpy() for name, shape in shapes.items()}
        for name, old in start.weights.items() if start else ():
            arrays[name][corner(old)] = old
        weights = {name: torch.tensor(array, requires_grad=True) for name, array in arrays.items()}
        rate_logit = torch.zeros((), requires_grad=True)
        groups = [
            {"params": weights.values(), "peak_lr": _LEARNING_RATE, "weight_decay": _WEIGHT_DECAY},
            {
                "params": [rate_logit],
                "peak_lr": rate_learning_rate(epochs * steps),
                "weight_decay": 0,
            },
        ]
        optimizer, average = torch.optim.AdamW(groups, fused=True), WeightAverage(weights)
        for step, members in enumerate(batches, 1):
            batch = _collated([examples[index] for index in members])
            logits = _pooled(pair_logits(weights, batch, dropout, _summed_rows), batch)
            loss = missing_label_loss(logits, batch["targets"], batch["missable"], rate_logit)
            optimizer.zero_grad()
            torch.autograd.backward(loss / _TEXTS_IN_BATCH)
            set_lr_scale(optimizer, schedule(step, epochs * steps, _WARMUP))
            optimizer.step()
            average.update(step)
            advance(1)
    arrays = {name: weight.numpy() for name, weight in average.values.items()}
    is_learned = any(example.missable.any() for example in examples)
    return arrays, rate_logit.sigmoid().item() if is_learned else 1.0


def extended(old: Sequence[str], names: Iterable[str]) -> tuple[str, ...]:
    """Return the `old` names, followed by those of `names` that are new, sorted."""
    return *old, *sorted({*names}.difference(old))


def corner(array: NDArray[Any]) -> tuple[slice, ...]:
    """Return the index of this array's place within one that has grown along some axes."""
    return tuple(map(slice, array.shape))


def missing_label_loss(
    logits: Tensor, targets: Tensor, missable: Tensor, rate_logit: Tensor
) -> Tensor:
    """Return the summed log loss, if a true label is given with probability c × p.

    p is sigmoid(logits). c is sigmoid(rate_logit) where `missable`, and 1 elsewhere.
    """
    rate_logits = torch.where(missable, rate_logit, _LARGEST_LOGIT)
    given = logsigmoid(logits) + logsigmoid(rate_logits)
    not_given = torch.logaddexp(logsigmoid(-logits), logsigmoid(logits) + logsigmoid(-rate_logits))
    known = ~targets.isnan()
    return -not_given[known].lerp(given[known], targets[known]).sum()


def _initial(name: str, shape: tuple[int, ...]) -> Tensor:
    if name == "output_bias":
        return torch.full(shape, -2.0)  # Most pairs are unrelated.
    if name.endswith("embeddings"):
        return torch.zeros(shape)  # So a value that training never saw has no effect.
    return torch.randn(shape) / sqrt(3 * shape[0])


def _collated(examples: Sequence[PairExample]) -> dict[str, Tensor]:
    """Join examples as if they were one text."""
    parts, mentions, bags = [], 0, 0
    for example in examples:
        indexes = {"pairs": example.inputs["pairs"] + mentions, "bags": example.bag_of_pair + bags}
        labels = {"targets": example.targets, "missable": example.missable}
        parts.append(example.inputs | indexes | labels)
        mentions, bags = mentions + len(example.inputs["types"]), bags + len(example.targets)
    joined = {name: torch.from_numpy(np.concatenate([p[name] for p in parts])) for name in parts[0]}
    return {name: x.float() if x.is_floating_point() else x for name, x in joined.items()}


def _pooled(logits: Tensor, batch: dict[str, Tensor]) -> Tensor:
    """Return each bag's log-sum-exp of its pairs' logits, as `CellGraph.pooled` does."""
    odds = logits.clamp(-_LARGEST_LOGIT, _LARGEST_LOGIT).exp()
    return torch.zeros_like(batch["targets"]).index_add(0, batch["bags"], odds).log()


def _summed_rows(table: Tensor, ids: Tensor) -> Tensor:
    return embedding_bag(ids, table, mode="sum")
