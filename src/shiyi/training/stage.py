"""What a recipe asks of a fitter, and what it gets back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from shiyi.evaluation.metrics import Tally
from shiyi.features.windows import Floats
from shiyi.objective.sources import Sources
from shiyi.training.corpus import Corpus, Example
from shiyi.training.initializers import Network


@dataclass(frozen=True)
class Stage:
    """One training of a network.

    Attributes:
        name: Shown in progress, and distinct within a run.
        resample: Returns the examples for an epoch, counted from 0, if their labels vary.
        select: Whether the stage may end before its last epoch, by the dev set or by the rate.
        pace: A factor on every learning rate.
    """

    name: str
    corpus: Corpus
    sources: Sources
    epochs: int
    resample: Callable[[int], Sequence[Example]] | None = None
    select: bool = True
    pace: float = 1.0

    def examples(self, epoch: int) -> Sequence[Example]:
        return self.resample(epoch) if self.resample else self.corpus.examples


@dataclass(frozen=True)
class Epoch:
    """How an epoch went.

    Attributes:
        loss: Per window.
        rate: The overall annotation rate, if any is learned.
    """

    loss: float
    rate: float | None
    dev: Tally | None

    def __str__(self) -> str:
        parts = [f"loss {self.loss:6.3f}"]
        if self.rate is not None:
            parts.append(f"labelled {self.rate:.0%}")
        if self.dev:
            parts.append(f"dev recall {self.dev.recall:.1%}, {self.dev.unverified:,} unverified")
        return "  ".join(parts)


@dataclass(frozen=True)
class Fit:
    """A trained network, and the sources that it trained under.

    Attributes:
        kept_epoch: Counted from 1.
        rates: (sources, labels) The share of entities that seem labelled, only for people.
        corrected: Whether checked texts had to correct what the other labels taught.
        notes: What a recipe adds to the training record.
    """

    network: Network
    sources: Sources
    history: list[Epoch]
    kept_epoch: int
    rates: Floats | None
    corrected: bool = False
    notes: dict[str, Any] = field(default_factory=dict)
