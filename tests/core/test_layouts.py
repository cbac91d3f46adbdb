"""Which types go on which tracks."""

import random
from dataclasses import replace

import pytest

from shiyi import Span
from shiyi.core.tracks import FLAT, MAX_TRACKS, Tracks

APART = [Span(0, 2, "A"), Span(3, 5, "B"), Span(6, 8, "C")]


def layout(*sources, start=FLAT, known=()):
    return start.extended_for(sources, known).types


def test_a_type_that_holds_the_others_gets_its_own_track():
    assert layout([[*APART, Span(0, 8, "D")], APART]) == (("A", "B", "C"), ("D",))


def test_few_inner_entities_go_by_depth():
    texts = [[Span(0, 8, "D"), APART[0]], *[APART] * 10]
    assert layout(texts) == (("A", "B", "C", "D"), ("A",))


def test_types_that_all_hold_each_other_go_by_depth():
    texts = [[Span(0, 4, outer), Span(0, 2, inner)] for outer in "ABC" for inner in "ABC"]
    assert layout(texts) == (("A", "B", "C"),) * 2


@pytest.mark.parametrize("depth", range(2, MAX_TRACKS + 2))
def test_a_type_gets_a_track_for_each_depth_up_to_the_limit(depth):
    chain = [Span(0, end + 1, "A") for end in range(depth)]
    assert layout([chain]) == (("A",),) * min(depth, MAX_TRACKS)


def test_slips_and_a_word_lists_ambiguous_words_get_no_track():
    assert layout([APART] * 99 + [[*APART, Span(1, 4, "C")]]) == FLAT.types
    listed = [replace(span, source="dictionary") for span in [*APART, Span(0, 2, "B")]]
    assert layout([listed] * 10) == FLAT.types


def test_types_that_no_source_labels_together_may_overlap():
    assert layout([APART[:1]], [APART[1:]]) == (("A",), ("B", "C"))


def test_known_types_keep_their_places():
    found = layout([APART], start=Tracks((("B",), ("A",))), known=["A", "B"])
    assert found == (("B", "C"), ("A",))


def test_every_label_finds_room_where_few_overlap_at_once():
    chance = random.Random(0)
    for _ in range(100):
        starts = [chance.sample(range(6), 3) for _ in range(5)]
        texts = [
            [Span(s, s + chance.randint(1, 4), chance.choice("AB")) for s in own] for own in starts
        ]
        tracks = FLAT.extended_for([texts], ())
        assert not any(tracks.place(spans)[1] for spans in texts)
