"""A model in memory: what a folder stores, before any backend has built its network."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from shiyi.config.architecture import Architecture
from shiyi.config.presets import Layer
from shiyi.config.reading import ReadSettings
from shiyi.config.settings import ModelSettings, Preset
from shiyi.config.types import TypeSettings
from shiyi.core.tags import TagSet
from shiyi.features.featurizer import Featurizer
from shiyi.features.windows import Arrays
from shiyi.labelling.rules import TypeRules
from shiyi.runtime.decoder import Transitions
from shiyi.runtime.seen import SeenHashes

HUB_NAME = re.compile(r"(\w[\w.-]*)/\w[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class ModelParts:
    """A model in memory. Prediction needs all but `record` and `seen`, which may be deleted.

    Attributes:
        weights: The network's arrays by name or, once it is exported, its ONNX graph.
        record: How the model was trained, for people and reports.
    """

    architecture: Architecture
    tagset: TagSet
    types: TypeSettings
    featurizer: Featurizer
    transitions: Transitions
    temperature: float
    cutoff: float
    weights: Arrays | bytes
    record: dict[str, Any]
    seen: SeenHashes | None
    rules: Mapping[str, TypeRules] = field(default_factory=dict)

    @property
    def labels(self) -> tuple[str, ...]:
        """The network's types, and then those that only a rule finds."""
        ruled = (label for label, rules in self.rules.items() if rules.finds)
        return tuple(dict.fromkeys([*self.tagset.visible_labels, *ruled]))

    def reading(self, given: ReadSettings) -> ReadSettings:
        """Return the settings that read files as this model's training texts were read."""
        layout = self.featurizer.layout
        is_whole = given.split is None and layout is not None and layout.whole_files
        return given.overridden(split="none") if is_whole else given

    @property
    def hub_base(self) -> str | None:
        """The base model's hub name. A base that was a folder is recorded without its owner."""
        base = TrainingRecord.model_validate(self.record).settings.base
        return base if HUB_NAME.fullmatch(base) else None

    def fingerprint(self) -> str:
        """Identify the network, the CRF and the rules by their content."""
        weights = [self.weights] if isinstance(self.weights, bytes) else self.weights.values()
        digest = hashlib.sha256()
        for part in (*weights, *self.transitions):
            digest.update(part if isinstance(part, bytes) else part.tobytes())
        for label, rules in self.rules.items():
            digest.update(ascii([label, *rules]).encode())
        return digest.hexdigest()

    @property
    def settings(self) -> Layer:
        """The part of the config that further training of this model inherits."""
        shape, recorded = self.architecture, TrainingRecord.model_validate(self.record).settings
        model = {
            "layers": (shape.base or {}).get("num_hidden_layers", "all"),
            "mixed_layers": shape.mixed_layers,
            "adapter_layer": shape.adapter_layer,
            "width": shape.width,
            "window": self.featurizer.window,
            "scheme": self.tagset.scheme,
            "partner": shape.partner is not None,
        }
        # The record has them as its user gave them, and that user may well reuse the config.
        given = recorded.model.model_dump(
            include={"layers", "mixed_layers", "window"}, exclude_unset=True
        )
        return {
            **recorded.model_dump(include={"preset", "base", "lexicon"}),
            "encoder": shape.encoder,
            "head": shape.head,
            "nested": self.tagset.nests,
            "model": model | given,
            "types": {"rename": self.types.rename},
        }


class TrainingRecord(BaseModel):
    """What further training reads of a record, which its user is free to edit or delete."""

    class Settings(BaseModel):
        preset: Preset = "fast"
        base: str = "unrecorded"
        lexicon: str | None = None
        model: ModelSettings = ModelSettings()

    settings: Settings = Settings()
    sources: list[dict[str, Any]] = []
