"""The step that finds relations between a document's entities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from shiyi.core.document import SCORE_DECIMALS, Document
from shiyi.core.relation import Relation
from shiyi.core.tags import Renaming
from shiyi.io.terminal import listed, tell
from shiyi.runtime.pairs.mentions import Ints, Mentions
from shiyi.runtime.pairs.scorer import PairScorer, allowed_outputs, sigmoid
from shiyi.runtime.steps import Context, Step

_WEIGHTS = "relations.safetensors"


class _Settings(BaseModel, extra="forbid"):
    types: tuple[str, ...]
    relations: tuple[str, ...]
    threshold: Annotated[float, Field(gt=0, le=1)]


@dataclass(frozen=True, eq=False)
class RelationStep(Step):
    """Adds the relations whose score reaches `threshold`.

    A relation's score is the scorer's probability times the geometric mean of its entities' scores.
    The scorer doubts false entities too, so their product would count that doubt twice.
    """

    scorer: PairScorer
    relations: tuple[str, ...]  # The label of each of the scorer's outputs.
    threshold: float

    reads_vectors: ClassVar[bool] = True

    def __call__(self, documents: Sequence[Document], context: Context) -> list[Document]:
        found = (
            self.find(Mentions.of(document.entities, vectors, self.scorer.types))
            for document, vectors in zip(documents, context.vectors, strict=True)
        )
        return [replace(d, relations=each) for d, each in zip(documents, found, strict=True)]

    def find(self, mentions: Mentions) -> list[Relation]:
        pairs = candidate_pairs(mentions, self.scorer.allowed)
        if not len(pairs):
            return []
        both_right = np.sqrt(mentions.scores[pairs].prod(1, keepdims=True))
        scores = (sigmoid(self.scorer.logits(mentions, pairs)) * both_right).round(SCORE_DECIMALS)
        spans, relations = mentions.spans, []
        for pair, label in np.argwhere(scores >= self.threshold):
            head, tail = pairs[pair]
            score = float(scores[pair, label])
            relations.append(Relation(spans[head], spans[tail], self.relations[label], score))
        return relations

    def renamed(self, renaming: Renaming) -> Self | None:
        scorer = self.scorer.renamed(renaming)
        return replace(self, scorer=scorer) if scorer.allowed.any() else None

    def announce(self, known_labels: Sequence[str]) -> None:
        tell(f"The model finds the relations {listed(self.relations)}.")

    def save(self, folder: Path) -> dict[str, Any]:
        self.scorer.save(folder / _WEIGHTS)
        types = self.scorer.types
        return _Settings(
            types=types, relations=self.relations, threshold=self.threshold
        ).model_dump()

    @classmethod
    def load(cls, settings: dict[str, Any], files: Mapping[str, Path]) -> Self:
        stored = _Settings.model_validate(settings)
        scorer = PairScorer.load(files[_WEIGHTS], stored.types, len(stored.relations))
        return cls(scorer, stored.relations, stored.threshold)


def candidate_pairs(mentions: Mentions, allowed: NDArray[np.bool_]) -> Ints:
    """Return the nearby (head, tail) pairs, in both directions, whose types have any relation."""
    nearby = mentions.nearby_pairs()
    pairs = np.vstack([nearby, nearby[:, ::-1]])
    return pairs[allowed_outputs(allowed, mentions, pairs).any(1)]
