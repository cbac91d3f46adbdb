"""Reading a document's rows off the scores of its possible cells and of their pairs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from heapq import heappop, heappush, nlargest
from math import sqrt
from typing import NamedTuple, Self

import numpy as np

from shiyi.core.document import SCORE_DECIMALS
from shiyi.core.span import Span
from shiyi.features.windows import Floats
from shiyi.runtime.pairs.cells import FIRST_LABEL, IS_CELL, JOINS, OTHER_ROW, SAME_ROW, CellGraph
from shiyi.runtime.pairs.scorer import PairScorer, sigmoid

Row = dict[int, float]
"""The nodes of one row, each with the probability that it fills a cell of that row."""

_MOST_CANDIDATES = 100  # For one row. It keeps the time linear if a name is near everything.
_SURE_LINK = 0.85  # What a row with no cell of its own needs, where such rows are rare.


class _Fit(NamedTuple):
    """How a node fits a row: its lowest SAME_ROW with a member, and its JOINS with each."""

    weakest: float = 1.0
    joins: tuple[float, ...] = ()


@dataclass(frozen=True)
class ScoredGraph:
    """A graph of possible cells, with the scorer's probabilities.

    Attributes:
        weights: (nodes,) The square root of the tagger's score for each node's best mention. The
            scorer doubts false spans too, so the whole score would count that doubt twice.
        cells: (nodes,) The probability that a node is in any row.
        neighbours: For each node, the index of its edge to each other node.
        same_row, other_row, joins: (edges,) The probabilities of those outputs of the scorer.
        labels: (nodes, labels) The log probability that a node is in a row of each label.
    """

    graph: CellGraph
    weights: list[float]
    cells: list[float]
    neighbours: list[dict[int, int]]
    same_row: list[float]
    other_row: list[float]
    joins: list[float]
    labels: Floats

    @classmethod
    def of(cls, graph: CellGraph, scorer: PairScorer) -> Self:
        count, scores = len(graph.nodes), graph.mentions.scores
        logits = graph.pooled(scorer.logits(graph.mentions, graph.pairs))
        weights = np.sqrt([scores[members].max() for members in graph.nodes])
        neighbours: list[dict[int, int]] = [{} for _ in range(count)]
        for edge, (first, second) in enumerate(graph.edges[count:].tolist()):
            neighbours[first][second] = neighbours[second][first] = edge
        return cls(
            graph,
            weights.tolist(),
            (sigmoid(logits[:count, IS_CELL]) * weights).tolist(),
            neighbours,
            same_row=sigmoid(logits[count:, SAME_ROW]).tolist(),
            other_row=sigmoid(logits[count:, OTHER_ROW]).tolist(),
            joins=sigmoid(logits[count:, JOINS]).tolist(),
            labels=-np.logaddexp(0, -logits[:count, FIRST_LABEL:]),
        )

    def spans(self, node: int) -> list[Span]:
        """Return a node's mentions, best first, rescored so that the best has the node's score."""
        spans = sorted(self.graph.spans(node), key=lambda span: -(span.score or 1))
        scale = self.cells[node] / (spans[0].score or 1)
        return [replace(s, score=round((s.score or 1) * scale, SCORE_DECIMALS)) for s in spans]

    def rows(
        self, cell_threshold: float, row_threshold: float | None, *, recombine: bool = False
    ) -> list[Row]:
        """Return rows, each grown from the likeliest node that no earlier row has.

        A false second row costs several cells, so its seed must reach `row_threshold`. With None,
        there is one row at most.

        Two nodes that other rows have may start a row too. Unless `recombine` says that such rows
        are usual, the text must repeat both, and their link must be near certain.
        """
        rows: list[Row] = []
        rows_of: dict[int, set[int]] = {}

        def add(seeds: Iterable[tuple[int, ...]]) -> None:
            for seed in seeds:
                if not set.intersection(*(rows_of.get(node, set()) for node in seed)):
                    rows.append(self._grown(seed, cell_threshold))
                    for node in rows[-1]:
                        rows_of.setdefault(node, set()).add(len(rows))

        add(self._seeds(rows, cell_threshold, row_threshold))
        if row_threshold is not None:
            nodes = {node for node in rows_of if recombine or len(self.graph.nodes[node]) > 1}
            add(self._links(nodes, max(row_threshold, cell_threshold) if recombine else _SURE_LINK))
        return rows

    def _seeds(
        self, rows: list[Row], cell_threshold: float, row_threshold: float | None
    ) -> Iterator[tuple[int, ...]]:
        """Yield each node that may start a row, likeliest first, while the caller adds to `rows`.

        A node whose column an earlier row has filled may be a mere rival for that cell. Its score
        is then the geometric mean of its own, and of the chance that it is in another row.
        """
        scores, types = list(self.cells), self._types
        queue = sorted((-score, node) for node, score in enumerate(scores))
        apart, threshold = dict[int, float](), cell_threshold
        while queue and -queue[0][0] >= threshold:
            negated, seed = heappop(queue)
            if -negated != scores[seed]:  # It is in the queue again, with its new score.
                continue
            count = len(rows)
            yield (seed,)
            if row_threshold is None:
                return
            threshold = max(row_threshold, cell_threshold)
            for member in (node for row in rows[count:] for node in row):
                for node, edge in self.neighbours[member].items():
                    if types[node] == types[member] and self.other_row[edge] > apart.get(node, -1):
                        apart[node] = self.other_row[edge]
                        scores[node] = sqrt(self.cells[node] * self.weights[node] * apart[node])
                        heappush(queue, (-scores[node], node))

    def _links(self, used: set[int], threshold: float) -> list[tuple[int, int]]:
        """Return pairs of `used` nodes, likeliest first, for rows with no cell of their own."""
        cells, types = self.cells, self._types
        scores = {
            (first, second): cells[first] * cells[second] * self.same_row[edge]
            for first in sorted(used)
            for second, edge in self.neighbours[first].items()
            if second in used and types[first] < types[second]
        }
        return sorted(
            (link for link in scores if scores[link] >= threshold), key=lambda x: -scores[x]
        )

    @cached_property
    def _types(self) -> list[int]:
        types: list[int] = self.graph.types.tolist()
        return types

    def _grown(self, seed: tuple[int, ...], threshold: float) -> Row:
        """Grow a row from its seed, adding the likeliest node while it reaches `threshold`."""
        added, *waiting = sorted(seed, key=lambda node: len(self.neighbours[node]))
        row, fits = {added: self.cells[added]}, dict.fromkeys(self.neighbours[added], _Fit())
        while True:
            fits = {node: self._refitted(fit, node, added) for node, fit in fits.items()}
            ranked = ((n in waiting, self._score(n, fit), n) for n, fit in fits.items())
            likely = [each for each in ranked if each >= (False, threshold)]
            if not likely:
                return row
            (_, score, added), *others = nlargest(_MOST_CANDIDATES, likely, lambda x: x[:2])
            row[added], fits = score, {node: fits[node] for _, _, node in others}

    def _refitted(self, fit: _Fit, node: int, added: int) -> _Fit:
        """Return a node's fit to a row, once the row also has the node `added`."""
        edge = self.neighbours[added].get(node)
        if self._types[node] == self._types[added]:
            # Nodes that are too far apart to be scored may share a row, but not a cell.
            # The link is squared because it bears on both estimates in `_score`.
            link = 0.0 if edge is None else self.same_row[edge] ** 2
            return fit._replace(weakest=min(fit.weakest, link))
        if edge is None:
            return fit
        return _Fit(min(fit.weakest, self.same_row[edge]), (*fit.joins, self.joins[edge]))

    def _score(self, node: int, fit: _Fit) -> float:
        """Return the geometric mean of two estimates of the chance that a node is in a row.

        One is that it is a cell, times its weakest link. The other is the mean of JOINS.
        """
        cell = self.cells[node]
        joins = self.weights[node] * sum(fit.joins) / len(fit.joins) if fit.joins else cell
        return sqrt(cell * fit.weakest * joins)
