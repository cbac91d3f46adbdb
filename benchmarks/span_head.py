"""The rival of tracks: GlobalPointer (Su et al., 2022), on the same encoder and cached features.

It scores every span for every type, so it takes time in the square of a text's length.
"""

import random

import torch
from torch import Tensor, nn

from benchmarks.trial import bare_fitter
from shiyi import Document, Span
from shiyi.features.featurizer import EncodedText
from shiyi.io.progress import no_progress
from shiyi.nn.backend import to_tensors
from shiyi.objective.aligned_labels import align_labels
from shiyi.runtime.inference import to_character_spans
from shiyi.training.optimizer import WeightAverage, schedule

_SIZE, _BATCH, _EPOCHS, _LEARNING_RATE = 64, 16, 10, 2e-3


class GlobalPointer(nn.Module):
    def __init__(self, encoder: nn.Module, width: int, types: int) -> None:
        super().__init__()
        self.encoder, self.project = encoder, nn.Linear(width, types * 2 * _SIZE)

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        """Return (batch, types, first unit, last unit). Above 0 is an entity."""
        vectors = self.project(self.encoder(inputs)).unflatten(2, (-1, 2, _SIZE // 2, 2))
        angles = torch.arange(vectors.shape[1])[:, None] * 1e4 ** -torch.linspace(0, 1, _SIZE // 2)
        turned = torch.view_as_complex(vectors) * (1j * angles).exp()[:, None, None]
        starts, ends = torch.view_as_real(turned).flatten(4).permute(3, 0, 2, 1, 4)
        mask = inputs["unit_mask"]
        possible = (mask[:, :, None] & mask[:, None]).triu()[:, None]
        return (starts @ ends.mT / _SIZE**0.5).masked_fill(~possible, -1e4)


def train_and_predict(train: list[Document], texts: list[Document], **settings) -> list[Document]:
    fitter, corpus = bare_fitter(train, **settings)
    torch.manual_seed(fitter.config.seed)
    tagger = fitter.initializer.new_network(
        fitter.config, fitter.stage(corpus).sources.tagset, []
    ).tagger
    tagger.tune_only(0)
    known, scored = (
        [fitter.initializer.featurizer(d.text) for d in each] for each in (train, texts)
    )
    windows = [window for encoded in known + scored for window in encoded.windows]
    collate = fitter.cache.collate(tagger.backbone, windows, no_progress)
    network = GlobalPointer(tagger.encoder, fitter.config.model.width, len(corpus.labels))

    def scores_of(windows: list) -> Tensor:
        return network(to_tensors(collate(windows), torch.device("cpu")))

    examples = [
        (
            window,
            [s for e in d.entities for s in align_labels(Document(d.text, [e]), p.units).entities],
        )
        for d, p in zip(train, known, strict=True)
        for window in p.windows
    ]
    weights = {name: w for name, w in network.named_parameters() if w.requires_grad}
    optimizer, average = torch.optim.AdamW(weights.values(), fused=True), WeightAverage(weights)
    chance, batches = random.Random(fitter.config.seed), []
    for _ in range(_EPOCHS):
        examples.sort(key=lambda example: len(example[0]) * chance.uniform(0.9, 1.1))
        epoch = [examples[n : n + _BATCH] for n in range(0, len(examples), _BATCH)]
        batches += chance.sample(epoch, len(epoch))
    network.train()
    for step, batch in enumerate(batches, 1):
        scores = scores_of([window for window, _ in batch])
        true = torch.zeros_like(scores, dtype=torch.bool)
        for row, (window, spans) in enumerate(batch):
            shift = window.core.start - window.place.start
            for s in spans:
                if window.place.start <= s.start and s.end <= window.place.stop:
                    true[row, corpus.labels.index(s.label), s.start + shift, s.end + shift - 1] = 1
        sides = scores.masked_fill(true, -1e4), (-scores).masked_fill(~true, -1e4)
        loss = sum(nn.functional.softplus(side.flatten(2).logsumexp(2)).sum() for side in sides)
        optimizer.zero_grad()
        (loss / _BATCH).backward()
        nn.utils.clip_grad_norm_(weights.values(), 5)
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * schedule(step, len(batches), 0.1)
        optimizer.step()
        average.update(step)

    def found(encoded: EncodedText) -> list[Span]:
        return [
            Span(first + shift, last + shift + 1, corpus.labels[label])
            for window in encoded.windows
            for shift in [window.place.start - window.core.start]
            for label, first, last in (scores_of([window])[0] > 0).nonzero().tolist()
            if window.core.start <= first < window.core.stop
        ]

    network.eval()
    with average.applied(), torch.no_grad():
        entities = to_character_spans(scored, list(map(found, scored)))
    return [Document(d.text, spans) for d, spans in zip(texts, entities, strict=True)]
