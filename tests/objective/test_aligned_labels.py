from collections import Counter

import numpy as np

from shiyi import Document, Record, Span
from shiyi.core.tracks import FLAT, TagSpan, Tracks
from shiyi.core.vote import vote
from shiyi.features.tokenizer import Tokenizer
from shiyi.objective.aligned_labels import Change, align_labels
from tests.helpers import marked, tiny_tokenizer

TOKENIZER = Tokenizer.suited_to(tiny_tokenizer().backend_tokenizer, split_tokens=False)


def aligned(document, tracks=FLAT):
    changes = Counter()
    labels = align_labels(document, TOKENIZER(document.text), tracks, changes)
    return labels, +changes


def test_the_outermost_entity_is_kept_and_the_rest_counted():
    spans = [Span(0, 3, "LOC"), Span(0, 6, "ORG"), Span(5, 8, "X"), Span(6, 8, "Y")]
    labels, changes = aligned(Document("青禾镇图书馆开放", spans))
    assert labels.entities == [TagSpan(0, 6, "ORG"), TagSpan(6, 8, "Y")]
    assert changes == {(Change.OVERLAPPING, "LOC"): 1, (Change.OVERLAPPING, "X"): 1}


def test_whatever_changes_is_counted():
    labels, changes = aligned(marked("去[ 青禾 |A]镇[\u200b|B]20[24|C]"))
    assert labels.entities == [TagSpan(1, 3, "A"), TagSpan(4, 5, "C")]
    assert changes == {
        (Change.TRIMMED, "A"): 1,
        (Change.INVISIBLE, "B"): 1,
        (Change.WIDENED, "C"): 1,
    }


def test_unknown_and_rejected_ranges_move_to_units():
    document = marked("  [青禾|LOC] york 镇好", unknown=[(5, 9)], rejected=[Span(10, 11, "LOC")])
    labels, _ = aligned(document)
    assert labels.outside.tolist() == [False, False, False, True, True]
    assert labels.rejected == [TagSpan(3, 4, "LOC")]


def test_what_finds_no_room_on_the_tracks_is_counted():
    spans = [Span(0, 8, "A"), Span(0, 6, "A"), Span(0, 3, "A"), Span(0, 6, "B")]
    labels, changes = aligned(Document("青禾镇图书馆开放", spans), Tracks((("A",), ("A", "B"))))
    assert labels.entities == [TagSpan(0, 8, "A"), TagSpan(8, 14, "A"), TagSpan(8, 14, "B")]
    assert changes == {(Change.OVERLAPPING, "A"): 1, (Change.SHARED, "B"): 1}


def test_unknown_text_is_so_on_every_track_and_a_rejection_on_those_of_its_type():
    document = Document("青禾镇", unknown=[(0, 1)], rejected=[Span(1, 3, "B")])
    labels, _ = aligned(document, Tracks((("B",), ("A",), ("A", "B"))))
    assert labels.unknown.tolist() == [True, False, False] * 3
    assert labels.rejected == [TagSpan(1, 3, "B"), TagSpan(7, 9, "B")]


def test_a_nested_vote_keeps_overlaps_that_were_meant_and_settles_disagreements():
    def voted(*answers, types):
        labels = [(spans, np.zeros(6, dtype=bool)) for spans in answers]
        return vote(labels, types, nested=True)[0]

    outer, inner, shorter = Span(0, 6, "ORG"), Span(0, 3, "LOC"), Span(0, 2, "LOC")
    both = [{"ORG", "LOC"}] * 2
    assert voted([outer, inner], [outer], types=both) == [inner, outer]
    assert voted([outer, inner], [outer, shorter], types=both) == [inner, outer]
    assert voted([outer], [inner], types=[{"ORG"}, {"LOC"}]) == [inner, outer]


def test_one_place_of_a_cell_is_certain_and_it_is_not_always_the_same():
    spans, certain = [Span(at, at + 2, "X", source="cell") for at in (0, 3, 6)], set()
    for length in range(20):
        text = "青禾去青禾到青禾" + "好" * length
        labels, _ = aligned(Document(text, spans, records=[Record({"X": "青禾"}, spans)]))
        [start] = [span.start for span in labels.entities if span.source is None]
        certain.add(start)
    assert certain == {0, 3, 6}
