"""What passes between the page's process and the model's. Neither needs PyTorch to read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from shiyi.config.settings import Config
from shiyi.core.document import Document
from shiyi.core.span import Span
from shiyi.runtime.steps import Step
from shiyi.training.data import Dataset


@dataclass(frozen=True)
class LearnerConfig:
    """All that the learner is given at its start.

    Attributes:
        model: The path or the hub name of a model to go on from.
        shortlist: The texts to choose among, in the order in which to read them.
        sources: The labels that came with those.
        test_pool: In the order in which they will be shown.
    """

    config: Config
    model: str | None
    later_steps: tuple[Step, ...]
    shortlist: Sequence[Document]
    sources: Sequence[Dataset]
    test_pool: Sequence[str]


@dataclass(frozen=True)
class ModelUpdate:
    """What the latest model has to say. Texts go by their `text_id`.

    Attributes:
        trained_on: The number of checked texts.
        order: The texts that it would learn most from.
        entities: What it finds in those, and in the texts that are next to be drawn for testing.
        curve: See `learning_curve`.
    """

    trained_on: int = 0
    order: Sequence[str] = ()
    entities: Mapping[str, Sequence[Span]] = field(default_factory=dict)
    curve: dict[str, Any] | None = None


@dataclass(frozen=True)
class Activity:
    """What the learner is doing: "loading", "reading", "fitting", "ready" or "failed"."""

    name: str = "loading"
    read: int = 0
    of: int = 0
    error: str | None = None
