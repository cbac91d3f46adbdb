"""The step that groups a document's entities into the rows of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, Field

from shiyi.config.table import Table
from shiyi.core.document import DOUBTFUL, SCORE_DECIMALS, Document
from shiyi.core.record import Record
from shiyi.core.tags import Renaming
from shiyi.io.terminal import listed, tell
from shiyi.runtime.pairs.cells import FIRST_LABEL, CellGraph
from shiyi.runtime.pairs.mentions import Mentions
from shiyi.runtime.pairs.rows import Row, ScoredGraph
from shiyi.runtime.pairs.scorer import PairScorer
from shiyi.runtime.steps import Context, Step

_WEIGHTS = "records.safetensors"

_Threshold = Annotated[float, Field(gt=0, le=1)]


class _Settings(BaseModel, extra="forbid"):
    types: tuple[str, ...]
    row_labels: tuple[str, ...]
    cell_threshold: _Threshold
    row_threshold: _Threshold | None
    recombines: bool
    table: Table


@dataclass(frozen=True, eq=False)
class RecordStep(Step):
    """Adds records, and rescores their entities with the probability that they fill a cell.

    Attributes:
        row_labels: The labels that a record may get. Empty if the training data had none.
        row_threshold: What a second row needs. None if no training document had several.
        recombines: Whether rows are often made only of other rows' cells, as when each of two
            buyers gets each of two products.
    """

    scorer: PairScorer
    row_labels: tuple[str, ...]
    cell_threshold: float
    row_threshold: float | None
    recombines: bool
    table: Table

    reads_vectors: ClassVar[bool] = True

    def __call__(self, documents: Sequence[Document], context: Context) -> list[Document]:
        results = []
        for document, vectors in zip(documents, context.vectors, strict=True):
            if mentions := Mentions.of(document.entities, vectors, self.scorer.types):
                scored = ScoredGraph.of(CellGraph.of(mentions), self.scorer)
                records = self.find(scored)
                rescored = {span: span for record in records for span in record.entities}
                entities = [rescored.get(span, span) for span in document.entities]
                document = replace(document.with_entities(entities), records=records)
                document = document.with_entities(
                    span  # A user's threshold holds for the new scores too.
                    for span in entities
                    if (span.score or 0) >= context.thresholds.get(span.label, 0)
                )
            results.append(document)
        return results

    def find(self, scored: ScoredGraph) -> list[Record]:
        """Return a document's records, in the order of the text."""
        rows = scored.rows(self.cell_threshold, self.row_threshold, recombine=self.recombines)
        return sorted((self._record(row, scored) for row in rows), key=lambda r: list(r.entities))

    def _record(self, row: Row, scored: ScoredGraph) -> Record:
        entities = []
        for node in sorted(row, key=lambda node: -row[node]):
            best, *repeats = scored.spans(node)
            entities += [best, *(span for span in repeats if span.source != DOUBTFUL)]
        cells: dict[str, dict[str, None]] = {name: {} for name in self.table.fields}
        for span in entities:
            cells.setdefault(span.label, {})[span.text or ""] = None
        label = None
        if self.row_labels:
            label = self.row_labels[scored.labels[list(row)].sum(0).argmax()]
        fields = {name: list(strings) for name, strings in cells.items() if strings}
        return Record(fields, entities, label, round(fmean(row.values()), SCORE_DECIMALS))

    def renamed(self, renaming: Renaming) -> Self | None:
        scorer = self.scorer.renamed(renaming)
        table = self.table.renamed(renaming)
        return replace(self, scorer=scorer, table=table) if scorer.types else None

    def announce(self, known_labels: Sequence[str]) -> None:
        tell(f"The model fills the columns {listed(self.table.fields)}.")

    def save(self, folder: Path) -> dict[str, Any]:
        self.scorer.save(folder / _WEIGHTS)
        return _Settings(
            types=self.scorer.types,
            row_labels=self.row_labels,
            cell_threshold=self.cell_threshold,
            row_threshold=self.row_threshold,
            recombines=self.recombines,
            table=self.table,
        ).model_dump()

    @classmethod
    def load(cls, settings: dict[str, Any], files: Mapping[str, Path]) -> Self:
        stored = _Settings.model_validate(settings)
        outputs = FIRST_LABEL + len(stored.row_labels)
        scorer = PairScorer.load(files[_WEIGHTS], stored.types, outputs)
        thresholds = stored.cell_threshold, stored.row_threshold
        return cls(scorer, stored.row_labels, *thresholds, stored.recombines, stored.table)
