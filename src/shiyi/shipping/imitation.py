"""The training loop of distillation: cross-entropy against the teacher's soft labels."""

from collections.abc import Sequence
from math import ceil, isfinite

import numpy as np
import torch
from torch import nn

from shiyi.config.settings import Config
from shiyi.core.errors import ShiyiError
from shiyi.core.tags import TagSet
from shiyi.features.windows import Window
from shiyi.io.progress import progress
from shiyi.nn.backend import to_tensors
from shiyi.nn.crf import by_track
from shiyi.nn.devices import choose_device, seeded
from shiyi.nn.encoders.characters import CharacterEmbedding
from shiyi.nn.tagger import Tagger
from shiyi.shipping.soft_labels import SOFTENING
from shiyi.training.cache import FeatureCache
from shiyi.training.optimizer import (
    DIVERGED,
    epoch_batches,
    epochs_for,
    new_optimizer,
    schedule,
    set_lr_scale,
)
from shiyi.training.stage import Epoch


@torch.enable_grad()
def imitate(
    tagger: Tagger, tagset: TagSet, windows: Sequence[Window], config: Config
) -> list[Epoch]:
    """Train a student tagger in place, on the teacher's soft labels that the `windows` carry."""
    settings, device = config.training, choose_device(config.device)
    tagger.to(device).tune_only(config.model.tuned_layers)
    cache = FeatureCache()
    collate = cache.collate(tagger.backbone, windows, progress, int8=settings.int8_features)
    steps = ceil(len(windows) / settings.batch_size)
    epochs = config.epochs or epochs_for(settings, steps)
    tables = _sparse_tables(tagger) if device.type == "cpu" else []
    weights: dict[str, torch.Tensor] = {
        f"tagger.{name}": weight
        for name, weight in tagger.named_parameters()
        if weight.requires_grad and not any(weight is table for table in tables)
    }
    optimizers: list[torch.optim.Optimizer] = [new_optimizer(weights, settings, epochs * steps)]
    if tables:
        group = {"params": tables, "peak_lr": settings.learning_rate}
        optimizers.append(torch.optim.SparseAdam([group]))

    history, lengths = [], [len(window) for window in windows]
    tokens_per_step = sum(lengths) / steps
    tagger.train()
    with seeded(config.seed, device), progress("Training the student", epochs * steps) as advance:
        for epoch in range(epochs):
            random, total = np.random.default_rng([config.seed, epoch]), 0.0
            batches = epoch_batches(lengths, settings.batch_size, random)
            for step, batch in enumerate(batches, epoch * steps + 1):
                inputs = to_tensors(collate([windows[index] for index in batch]), device)
                targets = inputs["targets"].transpose(1, 2).flatten(0, 1)
                log_probs = (by_track(tagger(inputs), tagset) / SOFTENING).log_softmax(2)
                loss = -(targets * log_probs).sum()
                if not isfinite(total := total + loss.item()):
                    raise ShiyiError(DIVERGED)
                torch.autograd.backward(loss / tokens_per_step)
                nn.utils.clip_grad_norm_(weights.values(), 1.0)
                for optimizer in optimizers:
                    set_lr_scale(optimizer, schedule(step, epochs * steps, settings.warmup))
                    optimizer.step()
                    optimizer.zero_grad()
                advance(1)
            history.append(Epoch(total / len(windows), None, None))
            advance(0, f"epoch {epoch + 1}/{epochs}  {history[-1]}")
    return history


def _sparse_tables(tagger: Tagger) -> list[torch.Tensor]:
    """Switch the character and bigram embeddings to faster sparse gradients, and return them."""
    embeddings = [module for module in tagger.modules() if isinstance(module, CharacterEmbedding)]
    tables = [table for module in embeddings for table in (module.characters, module.bigrams)]
    for table in tables:
        table.sparse = True
    return [table.weight for table in tables]
