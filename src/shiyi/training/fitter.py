"""Training several networks in turn, on one loaded base model and feature cache."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from math import ceil

import torch

from shiyi.config.settings import Config
from shiyi.core.tags import TagSet
from shiyi.core.tracks import TagSpan
from shiyi.features.featurizer import EncodedText
from shiyi.features.windows import Floats, Window
from shiyi.io.progress import Progress, no_progress
from shiyi.nn.backend import Collate, TorchBackend
from shiyi.nn.devices import choose_device, seeded
from shiyi.objective.kinds import Kind
from shiyi.objective.sources import Sources
from shiyi.runtime.decoder import Transitions
from shiyi.runtime.inference import decode_segments, score_texts
from shiyi.training.cache import FeatureCache
from shiyi.training.checkpoints import Checkpoints
from shiyi.training.corpus import Corpus
from shiyi.training.initializers import Initializer, Labelled, Network
from shiyi.training.initializers.warm_start import WarmStart
from shiyi.training.keeping import allow_replacing, keep_types
from shiyi.training.loop import Loop
from shiyi.training.optimizer import epochs_for
from shiyi.training.stage import Fit, Stage


@dataclass(frozen=True)
class Fitter:
    """Trains networks, reusing one loaded base model and one feature cache for all of them.

    `suffix` is added to the name of each training stage, if a run trains two networks.
    """

    config: Config
    initializer: Initializer
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    progress: Progress = no_progress
    tell: Callable[[str], None] = lambda _: None
    cache: FeatureCache = field(default_factory=FeatureCache)
    suffix: str = ""

    def after(self, fit: Fit) -> "Fitter":
        """Return a copy of this trainer that starts from the trained weights in `fit`."""
        old = self.initializer
        return replace(self, initializer=WarmStart(fit.network, old.featurizer, old.label_words))

    def configured(self, config: Config) -> "Fitter":
        return replace(self, config=config)

    def with_settings(self, **training: object) -> "Fitter":
        """Return a copy of this trainer with changes to the config's [training] table."""
        settings = self.config.training.model_copy(update=training)
        return self.configured(self.config.model_copy(update={"training": settings}))

    def stage(
        self,
        corpus: Corpus,
        kinds: Sequence[Kind] | None = None,
        *,
        negatives: str | None = None,
        updates: int | None = None,
        share: float | None = None,
    ) -> Stage:
        """Return the default training stage (data and number of epochs) for a corpus.

        `kinds` picks each file's error model, e.g. "noisy". `negatives` is the entity type given to
        sampled non-entities. `updates` caps `training.min_updates`. `share` multiplies the epochs.
        """
        known, settings = self.initializer.known_tags, self.config.training
        hidden = negatives or (hidden_label(corpus) if known and known.hidden else None)
        shown_as = known.shown_as if known else {}
        labels = (*corpus.labels, *shown_as, *([hidden] if hidden else []))
        tagset = TagSet(labels, self.config.model.scheme, hidden, corpus.tracks, shown_as)
        kinds = kinds or [data.kind for data in corpus.datasets]
        sources = Sources(kinds, [example.answers for example in corpus.examples], tagset, known)
        steps = corpus.steps_per_epoch(settings.batch_size)
        present = {number for example in corpus.examples for number in example.answers}
        fraction = 1 if self.config.epochs else max(sources[n].epoch_fraction for n in present)
        epochs = self.config.epochs or epochs_for(settings, steps, updates)
        return Stage("training", corpus, sources, ceil((share or fraction) * epochs))

    @torch.enable_grad()
    def fit(self, stage: Stage) -> Fit:
        """Train a network for the stage, resuming from the stage's checkpoint if there is one."""
        stage = replace(stage, name=stage.name + self.suffix)
        corpus = stage.corpus
        labelled = [(example.encoded.units, example.aligned) for example in stage.examples(0)]
        network = self.untrained(stage.sources.tagset, corpus.kept, labelled)
        excerpts = [window for example in corpus.examples for window in example.excerpts]
        collate = self.collate(network, corpus.encoded_texts + corpus.dev_encoded, excerpts)
        if corpus.kept:
            found = self.entities(network, corpus.encoded_texts)
            allow_replacing(network, corpus.kept, corpus.examples, found)
        loop = Loop(self.config, stage, network, collate, self.checkpoints)
        if loop.restore():
            self.tell(f"Resuming {stage.name} at step {loop.step:,} of {loop.total_steps:,}.")
        with self.progress(stage.name.capitalize(), loop.total_steps, loop.step) as advance:
            return loop.run(advance)

    def untrained(
        self, tagset: TagSet, kept: Collection[str] = (), labelled: Labelled = ()
    ) -> Network:
        """Return the network that training starts from, which cannot change the `kept` types."""
        with seeded(self.config.seed):
            network = self.initializer.new_network(self.config, tagset, labelled)
            if kept:
                keep_types(network, kept)
            else:
                network.tagger.tune_only(self.config.model.tuned_layers)
        network.tagger.to(choose_device(self.config.device))
        return network

    def towards(self, tuned: Network, share: float, kept: Collection[str]) -> Network:
        """Return the weights that lie this share of the way from the starting ones to `tuned`."""
        start = self.untrained(tuned.tagset, kept)
        for weight, new in zip(start.tagger.parameters(), tuned.tagger.parameters(), strict=True):
            if weight.requires_grad:
                weight.detach().lerp_(new.detach(), share)
        for buffer, settled in zip(start.tagger.buffers(), tuned.tagger.buffers(), strict=True):
            buffer.copy_(settled)
        pairs = zip(start.transitions, tuned.transitions, strict=True)
        transitions = Transitions(*(old + share * (new - old) for old, new in pairs))
        return replace(tuned, tagger=start.tagger, transitions=transitions)

    def scores(self, network: Network, texts: Sequence[EncodedText]) -> list[Floats]:
        """Return a trained network's tag scores for each text, shape (positions, tags)."""
        backend = TorchBackend(network.tagger, self.collate(network, texts))
        return score_texts(texts, backend, network.tagset)

    def entities(self, network: Network, texts: Sequence[EncodedText]) -> list[list[TagSpan]]:
        """Return the entities that a network predicts in each text, with token offsets."""
        return decode_segments(texts, self.scores(network, texts), network.decoder)

    def collate(
        self, network: Network, texts: Sequence[EncodedText], excerpts: Sequence[Window] = ()
    ) -> Collate:
        """Return a function that batches these texts' windows, with their cached features."""
        windows = [*(window for encoded in texts for window in encoded.windows), *excerpts]
        int8 = self.config.training.int8_features
        return self.cache.collate(network.tagger.backbone, windows, self.progress, int8=int8)


def hidden_label(corpus: Corpus) -> str:
    """Return an unused entity type name, for the non-entity spans of negative sampling."""
    return "_" * (1 + max(map(len, corpus.labels)))
