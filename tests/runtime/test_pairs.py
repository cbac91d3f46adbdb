"""Choosing pairs of mentions, and reading rows off their scores."""

import numpy as np
import pytest

from shiyi import Document, Span
from shiyi.core.values import Value, with_value
from shiyi.features.tokenizer import Units
from shiyi.runtime.pairs.cells import CellGraph
from shiyi.runtime.pairs.mentions import Mentions, UnitVectors
from shiyi.runtime.pairs.rows import ScoredGraph


def mentions_of(text, spans):
    """Each character is a unit, with a random vector."""
    places = np.arange(len(text))
    vectors = np.random.default_rng(0).normal(size=(len(text), 3)).astype(np.float16)
    read = UnitVectors(Units(text, places, places, places, places + 1), vectors)
    types = sorted({span.label for span in spans})
    return Mentions.of(Document(text, spans).entities, read, types), vectors


def one_for_each(labels):
    text = "".join(chr(0x4E00 + n) for n in range(len(labels)))
    return mentions_of(text, [Span(n, n + 1, label) for n, label in enumerate(labels)])[0]


def test_the_text_between_is_the_mean_of_its_vectors():
    spans = [Span(0, 2, "A"), Span(1, 3, "B"), Span(7, 9, "A")]
    mentions, vectors = mentions_of("x" * 10, spans)
    between = mentions.between(np.array([[0, 2], [2, 1], [0, 1]]))
    expected = [vectors[2:7].mean(0), vectors[3:7].mean(0), np.zeros(3)]
    np.testing.assert_allclose(between, expected, atol=1e-2)


def test_pairs_grow_linearly_and_reach_a_far_field():
    few, many = (one_for_each("A" + "BC" * n + "D").nearby_pairs() for n in (100, 1000))
    assert len(many) < 11 * len(few)
    assert [0, 2001] in many.tolist()
    assert [1000, 2001] in many.tolist()


def test_mentions_of_one_string_or_value_are_one_node():
    spans = [Span(0, 1, "who"), Span(2, 3, "who"), Span(9, 10, "who")]
    spans += [with_value(Span(a, b, "sum"), "money", Value("100")) for a, b in [(3, 6), (6, 9)]]
    graph = CellGraph.of(mentions_of("甲和乙100壹佰元甲", spans)[0])
    assert graph.nodes == [[0, 4], [1], [2, 3]]
    assert graph.edges.tolist() == [[0, 0], [1, 1], [2, 2], [0, 1], [0, 2], [1, 2]]


def rows_of(labels, true_rows, *, cells=None, row_threshold=0.6, recombine=True):
    """Read the rows off a graph whose edges are 0.9 where they are true, and otherwise 0.1."""
    nodes, used = range(len(labels)), set().union(*true_rows)
    edges = [{a, b} for a in nodes for b in nodes]
    together = np.array([any(edge <= row for row in true_rows) for edge in edges])
    apart = np.array([edge <= used for edge in edges]) & ~together
    scored = ScoredGraph(
        CellGraph.of(one_for_each(labels)),
        weights=[1.0] * len(labels),
        cells=cells or [0.95] * len(labels),
        neighbours=[{b: a * len(labels) + b for b in nodes if b != a} for a in nodes],
        same_row=list(0.1 + 0.8 * together),
        other_row=list(0.1 + 0.8 * apart),
        joins=list(0.1 + 0.8 * together),
        labels=np.zeros((len(labels), 0)),
    )
    return sorted(map(sorted, scored.rows(0.3, row_threshold, recombine=recombine)))


@pytest.mark.parametrize(
    ("labels", "rows"),
    [
        ("A", [{0}]),
        ("ABCBC", [{0, 1, 2}, {0, 3, 4}]),  # One entity serves two rows.
        ("AAB", [{0, 1, 2}]),  # Two strings share a cell.
        ("AABB", [{0, 2}, {0, 3}, {1, 2}, {1, 3}]),  # No row has a cell of its own.
    ],
)
def test_rows_are_read_off_the_graph(labels, rows):
    assert rows_of(labels, rows) == sorted(map(sorted, rows))


def test_a_second_row_needs_a_likelier_cell_than_the_first():
    rows, cells = [{0, 1}, {0, 2}], [0.9, 0.5, 0.35]
    assert rows_of("ABB", rows, cells=cells) == [[0, 1]]
    assert rows_of("ABB", rows, cells=cells, row_threshold=0.4) == [[0, 1], [0, 2]]
    assert rows_of("ABB", rows, row_threshold=None) == [[0, 1]]


def test_a_likely_rival_for_a_cell_starts_no_row():
    assert rows_of("ABB", [{0, 1}], cells=[0.9, 0.9, 0.8]) == [[0, 1]]


def test_a_row_needs_a_cell_of_its_own_unless_rows_recombine():
    assert len(rows_of("AABB", [{0, 2}, {0, 3}, {1, 2}, {1, 3}], recombine=False)) == 3
