"""`audit` and `merge` on entities that overlap, whose faults are known."""

import numpy as np
import pytest

import shiyi
from shiyi.core.tags import TagSet
from shiyi.core.tracks import TagSpan, Tracks
from shiyi.objective.aligned_labels import AlignedLabels
from shiyi.review.suggestions import AuditScores
from shiyi.runtime.decoder import Decoder, Transitions
from tests.helpers import QUICK, dropping, only
from tests.review.test_audit import spans
from tests.training.test_nested import distinct, worst_f1

TRUTH = distinct(160)


@pytest.fixture
def options(base, seed, tmp_path):
    (tmp_path / "quick.toml").write_text(f"epochs = 20\nseed = {seed}\n{QUICK}")
    return {"base": base, "config": tmp_path / "quick.toml", "nested": True}


def suggestions(believed, labelled):
    """Both have a list of (start, end) for each of two tracks, in a text of four units."""
    tagset = TagSet(("X",), tracks=Tracks((("X",), ("X",))))

    def aligned(by_track):
        found = [TagSpan(a + 4 * n, b + 4 * n, "X") for n, x in enumerate(by_track) for a, b in x]
        return AlignedLabels(found, np.zeros(8, dtype=bool), [])

    decoder = Decoder(tagset, Transitions.neutral(3))
    informed, blind = ([20 * np.eye(3)[aligned(x).path(tagset)]] for x in (labelled, believed))
    found = AuditScores([], (decoder, informed), (decoder, blind)).suggestions(
        [(0, aligned(labelled))]
    )
    return [(d.kind, d.span.start, d.span.end, d.span.score) for _, d in found]


def test_a_label_is_right_on_whichever_track_the_network_has_it():
    sure = pytest.approx(1, abs=1e-3)
    assert suggestions([[(0, 4)], [(0, 2)]], [[(0, 4)], [(0, 2)]]) == []
    assert suggestions([[], [(0, 2)]], [[(0, 2)], []]) == []
    assert suggestions([[(0, 4)], [(0, 2)]], [[(0, 2)], []]) == [("missed", 0, 4, sure)]
    assert suggestions([[(0, 4)], []], [[(0, 2)], []]) == [("boundary", 0, 4, sure)]
    assert suggestions([[(0, 4)], []], [[(0, 4)], [(1, 3)]]) == [("spurious", 1, 3, sure)]


@pytest.mark.slow
def test_an_audit_finds_dropped_entities_of_any_depth_and_doubts_no_right_label(options, tmp_path):
    data = dropping(0.2, TRUTH)
    result = shiyi.audit(data, output=tmp_path / "audit", **options)
    dropped = {
        (number, span)
        for number, (true, given) in enumerate(zip(TRUTH, data, strict=True))
        for span in {*true.entities} - {*given.entities}
        if given.entities
    }
    missed = spans(result["findings"], "missed")
    assert len(missed - dropped) <= 0.1 * len(dropped)
    for label in "LOC", "ORG", "PER":
        own = {(number, span) for number, span in dropped if span.label == label}
        assert len(own & missed) >= 0.6 * len(own) > 0
    doubted = [f for f in result["findings"] if f["kind"] != "missed" and f["score"] > 0.5]
    assert len(doubted) <= 0.1 * len(dropped)
    places = [(f["document"], f["start"], f["end"], f["label"]) for f in result["findings"]]
    assert len(places) == len(set(places))


@pytest.mark.slow
def test_merging_a_crowd_restores_the_overlaps_and_blames_no_one_for_anothers_type(options, capsys):
    crowd = [dropping(0.3, TRUTH, seed=n) for n in (1, 2)]
    merged = shiyi.merge(*crowd, only("ORG", TRUTH), **options)
    assert worst_f1(merged, TRUTH) > 0.9
    assert all(0 < span.score <= 1 for document in merged for span in document.entities)
    [row] = [line for line in capsys.readouterr().err.splitlines() if line.startswith("data 3")]
    right, *_ = (int(cell[:-1]) for cell in row.split() if cell.endswith("%"))
    assert right > 85


@pytest.mark.slow
def test_an_audit_of_two_annotators_is_about_their_nested_vote(options, seed):
    # Noisy labels say little against a false entity on a free track, so that takes long to unlearn.
    options["config"].write_text(f"epochs = 40\nseed = {seed}\n{QUICK}")
    result = shiyi.audit(*(dropping(0.25, TRUTH, seed=n) for n in (1, 2)), **options)
    combined = shiyi.evaluate(result["documents"], TRUTH)
    assert combined["precision"] == 1
    assert combined["recall"] > 0.9
    lacking = {
        (number, span)
        for number, (true, given) in enumerate(zip(TRUTH, result["documents"], strict=True))
        for span in {*true.entities} - {*given.entities}
    }
    assert len(spans(result["findings"], "missed") ^ lacking) < 0.5 * len(lacking)
    doubted = [f for f in result["findings"] if f["kind"] != "missed" and f["score"] > 0.5]
    assert len(doubted) < 0.03 * sum(len(document.entities) for document in TRUTH)
