"""Training the step that groups entities into records."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiyi.core.document import Document
from shiyi.core.record import Record
from shiyi.core.span import Span
from shiyi.evaluation.metrics import Tally
from shiyi.evaluation.records import score_records
from shiyi.labelling.records import table_of
from shiyi.runtime.pairs.cells import FIRST_LABEL, IS_CELL, JOINS, OTHER_ROW, SAME_ROW, CellGraph
from shiyi.runtime.pairs.mentions import Mentions
from shiyi.runtime.pairs.rows import ScoredGraph
from shiyi.runtime.pairs.scorer import PairScorer
from shiyi.runtime.steps.records import RecordStep
from shiyi.training.pairs.fitting import PairExample, corner, extended, fit_scorer
from shiyi.training.pairs.readings import Reading
from shiyi.training.pairs.thresholds import choose_threshold

_USUAL_CELL_THRESHOLD, _USUAL_ROW_THRESHOLD = 0.25, 0.5
_ENOUGH_FALSE_NODES = 0.05  # The share from which the scorer learns to doubt the tagger.
_SMOOTHING = 0.02
_RECOMBINED_SHARE = 0.05  # Where fewer rows only recombine others' cells, most such guesses fail.


def train_records(
    training: Sequence[Reading], dev: Sequence[Reading], parent: RecordStep | None, seed: int
) -> tuple[RecordStep, dict[str, Any]] | None:
    """Return the trained step and a summary of its training, or None if it can learn nothing.

    `parent` is a step to continue from. It keeps the columns that the new data never fills.
    """
    start, table = parent.scorer if parent else None, table_of(r.labelled for r in training)
    rows = [[r for r in reading.labelled.records if r.entities] for reading in training]
    records = [record for each in rows for record in each]
    filled = {span.label for record in records for span in record.entities}
    types = extended(start.types if start else (), filled)
    labels = extended(parent.row_labels if parent else (), filter(None, (r.label for r in records)))
    examples = [x for each in training if (x := _example(each, types, labels, {*types} - filled))]
    if not examples:
        return None
    weights, rate = fit_scorer(examples, len(types), start, seed, "Learning the rows")

    allowed = np.ones((len(types), len(types), FIRST_LABEL + len(labels)), np.bool_)
    several = {name for record in records for name, cell in record.fields.items() if len(cell) > 1}
    np.fill_diagonal(allowed[..., SAME_ROW], [name in several for name in types])
    np.fill_diagonal(allowed[..., OTHER_ROW], [_differs_by_row(name, rows) for name in types])
    cell_threshold = _USUAL_CELL_THRESHOLD
    row_threshold = _usual_row_threshold(examples) if max(map(len, rows)) > 1 else None
    recombines = sum(map(_count_recombined, rows)) > _RECOMBINED_SHARE * len(records)
    if parent:
        recombines |= parent.recombines
        allowed[corner(parent.scorer.allowed)] |= parent.scorer.allowed
        cell_threshold, row_threshold = parent.cell_threshold, parent.row_threshold or row_threshold
        table = parent.table | table
    scorer = PairScorer(types, allowed, weights)
    step = RecordStep(scorer, labels, cell_threshold, row_threshold, recombines, table)
    step, tally = _tuned(step, dev)
    return step, {"count": len(records), "rate": rate, "dev": tally and asdict(tally)}


def _usual_row_threshold(examples: Sequence[PairExample]) -> float:
    """Return the score that a second row needs, unless the dev set shows otherwise.

    If the tagger made hardly a mistake on the training texts, the scorer accepts every node. The
    tagger's own score must then reach the threshold, and a node's score is its square root.
    """
    is_cell = np.concatenate([example.targets[:, IS_CELL] for example in examples])
    has_doubts = (is_cell < 0.5).sum() >= _ENOUGH_FALSE_NODES * (is_cell > 0.5).sum()
    return _USUAL_ROW_THRESHOLD if has_doubts else sqrt(_USUAL_ROW_THRESHOLD)


def _differs_by_row(field: str, rows: Sequence[Sequence[Record]]) -> bool:
    """Return whether any document's rows have different cells in this column."""
    cells = ({frozenset(r.fields[field]) for r in each if r.fields.get(field)} for each in rows)
    return any(len(different) > 1 for different in cells)


def _count_recombined(rows: Sequence[Record]) -> int:
    """Count a document's rows that combine the cells of several earlier rows, and add none."""
    cells = [_names(row) for row in rows]
    return sum(
        row <= set().union(*cells[:number]) and not any(row <= other for other in cells[:number])
        for number, row in enumerate(cells)
    )


def _example(
    reading: Reading, types: Sequence[str], labels: Sequence[str], never_filled: set[str]
) -> PairExample | None:
    """Label a text's graph: which nodes are cells, and which pairs of cells share a row."""
    records = [record for record in reading.labelled.records if record.entities]
    graph = CellGraph.of(Mentions.of(_spans_to_learn_from(reading), reading.vectors, types))
    count, (first, second) = len(graph.nodes), graph.edges[len(graph.nodes) :].T
    names = [{(span.label, span.text) for span in graph.spans(node)} for node in range(count)]
    in_row = _mask([[not x.isdisjoint(_names(r)) for r in records] for x in names], len(records))
    is_cell = in_row.sum(1) > 0
    # An empty cell may be any node of its type, or none of them.
    gaps = [
        never_filled if reading.is_complete else never_filled | record.gaps for record in records
    ]
    may_be_in_row = _mask([[types[t] in each for each in gaps] for t in graph.types], len(records))

    targets = np.full((len(graph.edges), FIRST_LABEL + len(labels)), np.nan, np.float32)
    is_settled = is_cell | ~may_be_in_row.any(1)
    targets[:count, IS_CELL] = np.where(is_settled, is_cell, np.nan)
    has_label = _mask([[record.label == x for x in labels] for record in records], len(labels))
    is_labelled = in_row @ has_label.any(1)
    targets[:count, FIRST_LABEL:][is_labelled] = (in_row @ has_label)[is_labelled]
    together = (in_row[first] & in_row[second]).any(1)
    perhaps = (in_row[first] & may_be_in_row[second]) | (may_be_in_row[first] & in_row[second])
    both, one_type = is_cell[first] & is_cell[second], graph.types[first] == graph.types[second]
    only_one = (is_cell[first] != is_cell[second]) & is_settled[first] & is_settled[second]
    is_known = only_one | (both & (together | ~perhaps.any(1)))
    targets[count:, SAME_ROW] = np.where(is_known & both, together, np.nan)
    targets[count:, OTHER_ROW] = np.where(is_known & one_type, both & ~together, np.nan)
    targets[count:, JOINS] = np.where(is_known & ~one_type, together, np.nan)
    # Label smoothing. With no doubt left on its few texts, the scorer would overrule the tagger.
    targets = targets.clip(_SMOOTHING, 1 - _SMOOTHING)

    # Empty cells are unknown already. A filled one says that other strings are not in it.
    return PairExample.of(graph.mentions, graph.pairs, graph.edge_of_pair, targets, missable=False)


def _spans_to_learn_from(reading: Reading) -> list[Span]:
    """Return the tagger's spans, and the labelled mentions of any string that it missed."""
    document, unknown = reading.labelled, reading.labelled.unknown_mask()
    found = [span for span in reading.found if not unknown[span.start : span.end].any()]
    names = {(span.label, span.text) for span in found}
    return sorted([*found, *(s for s in document.entities if (s.label, s.text) not in names)])


def _names(record: Record) -> set[tuple[str, str | None]]:
    return {(span.label, span.text) for span in record.entities}


def _mask(rows: list[list[bool]], columns: int) -> NDArray[np.bool_]:
    return np.array(rows, np.bool_).reshape(len(rows), columns)


def _tuned(step: RecordStep, dev: Sequence[Reading]) -> tuple[RecordStep, Tally | None]:
    """Choose the step's thresholds on the dev set, and return it with its result there."""
    labelled = [reading.labelled for reading in dev]
    if not any(document.records for document in labelled):
        return step, None
    mentions = (Mentions.of(reading.found, reading.vectors, step.scorer.types) for reading in dev)
    graphs = [
        ScoredGraph.of(CellGraph.of(each), step.scorer) if each else None for each in mentions
    ]

    @cache
    def judge(cell: float, row: float | None) -> Tally:
        trial = replace(step, cell_threshold=cell, row_threshold=row)
        found = ([Record(r.fields) for r in trial.find(graph)] if graph else [] for graph in graphs)
        return score_records(labelled, (Document("", records=each) for each in found)).micro

    row = step.row_threshold
    cell = choose_threshold(lambda cell: judge(cell, row), step.cell_threshold)
    if row is not None:
        row = choose_threshold(lambda row: judge(cell, row), row)
    return replace(step, cell_threshold=cell, row_threshold=row), judge(cell, row)
