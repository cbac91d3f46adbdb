"""The messages between the web server's process and the background training process."""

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
    """The settings and data that the background training process starts with.

    Attributes:
        model: The path or the hub name of a model to start from.
        shortlist: The texts that the model may pick for labelling, in the order it encodes them.
        sources: The labels that the input files have for the texts in `shortlist`.
        test_pool: The texts reserved for testing, in display order.
    """

    config: Config
    model: str | None
    later_steps: tuple[Step, ...]
    shortlist: Sequence[Document]
    sources: Sequence[Dataset]
    test_pool: Sequence[str]


@dataclass(frozen=True)
class ModelUpdate:
    """The results of retraining the active learning model. Texts are identified by `text_id`.

    Attributes:
        trained_on: The number of texts verified by a person that the model trained on.
        order: The texts to label next, most useful first.
        entities: The predictions for the texts in `order` and for the next test texts.
        curve: Test F1 by training set size, from `learning_curve`.
    """

    trained_on: int = 0
    order: Sequence[str] = ()
    entities: Mapping[str, Sequence[Span]] = field(default_factory=dict)
    curve: dict[str, Any] | None = None


@dataclass(frozen=True)
class Activity:
    """The background trainer's status, such as "fitting", and how many texts it has encoded."""

    name: str = "loading"
    read: int = 0
    of: int = 0
    error: str | None = None
