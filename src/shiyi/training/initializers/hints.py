"""Giving a new network the tag probabilities of the ready model, `zh`, as further inputs.

They show where names begin and end, which a few labels cannot teach, even for other types. Such a
network cannot be saved, so it serves only as a teacher.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from shiyi.config.architecture import Architecture
from shiyi.config.settings import Config
from shiyi.core.tags import TagSet
from shiyi.features.featurizer import Featurizer
from shiyi.nn.backbone import Backbone, Inputs
from shiyi.nn.encoders.bert import BertEncoder
from shiyi.nn.top_layers import TopLayers
from shiyi.runtime import ready
from shiyi.runtime.record import inherited_settings
from shiyi.runtime.steps.tagger import TaggerStep
from shiyi.training.initializers import Initializer, Labelled, LabelWords, Network


def with_hints(initializer: Initializer, config: Config) -> Initializer:
    """Add the hints, if the networks are new and read the same frozen features as `zh`."""
    model = config.model
    is_frozen = (config.base, config.encoder, model.tuned_layers) == (ready.BASE, "bert", 0)
    if initializer.known_tags or not (config.training.hints and is_frozen and model.width):
        return initializer
    zh = ready.trained_layers()
    features = inherited_settings(zh)["model"]
    fits = (model.layers, model.mixed_layers) == (features["layers"], features["mixed_layers"])
    return _Hinted(initializer, zh.tagger) if fits else initializer


@dataclass(frozen=True)
class _Hinted:
    plain: Initializer
    zh: TaggerStep
    known_tags = None

    @property
    def featurizer(self) -> Featurizer:
        return self.plain.featurizer

    @property
    def label_words(self) -> LabelWords:
        return self.plain.label_words

    def new_network(self, config: Config, tagset: TagSet, labelled: Labelled) -> Network:
        network = self.plain.new_network(config, tagset, labelled)
        tagger = network.tagger
        assert tagger.backbone is not None
        tagger.encoder = HintedEncoder(tagger.architecture, tagger.backbone, self.zh)
        return network

    def fingerprints(self) -> dict[str, str]:
        return self.plain.fingerprints()


class HintedEncoder(BertEncoder):
    """Adds an embedding of another model's tag probabilities to the input of the BiLSTM."""

    def __init__(self, architecture: Architecture, backbone: Backbone, other: TaggerStep) -> None:
        super().__init__(architecture, backbone)
        encoder = TopLayers(backbone.width, other.architecture.width, dropout=0)
        head = nn.Linear(encoder.width, other.tagset.outputs)
        layers = nn.ModuleDict({"encoder": encoder, "head": head})
        assert not isinstance(other.weights, bytes)
        layers.load_state_dict({name: torch.tensor(w) for name, w in other.weights.items()})
        layers.eval().to(backbone.model.device)
        # A tuple keeps them from being submodules, which would be trained.
        self._other, self._temperature = (encoder, head), other.temperature
        self.embed_tags = nn.Linear(head.out_features, self.width, bias=False)
        nn.init.normal_(self.embed_tags.weight)

    def encode(self, states: Tensor, inputs: Inputs, hints: Tensor | None = None) -> Tensor:
        encoder, head = self._other
        with torch.no_grad():
            scores = head(encoder.encode(states, inputs)) / self._temperature
        return super().encode(states, inputs, self.embed_tags(scores.softmax(2)))
