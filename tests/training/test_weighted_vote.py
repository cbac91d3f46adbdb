"""The vote that `merge` takes among noisy sources and the network, on worked examples."""

from dataclasses import replace

import numpy as np
import pytest

from shiyi.core.tracks import TagSpan
from shiyi.objective.aligned_labels import AlignedLabels
from shiyi.training.weighted_vote import Ballot, WeightedVote

LONG, SHORT, OTHER = TagSpan(0, 3, "X"), TagSpan(0, 2, "X"), TagSpan(4, 5, "X")


def aligned(*entities, seen=True, rejected=()):
    return AlignedLabels(list(entities), np.full(6, not seen), list(rejected))


def ballot(predicted, *answers):
    return Ballot([replace(s, score=p) for s, p in predicted.items()], list(enumerate(answers)))


def winners(*said, voters=(0, 1, 2), nested=False):
    """Sources 0 and 1 have a precision and a recall of 0.9, and source 2 of 0.1."""
    history = [ballot({LONG: 1}, aligned(LONG), aligned(LONG), aligned(OTHER))] * 8
    found = WeightedVote(history, voters, nested).winners(ballot(*said))
    return {span: pytest.approx(span.score) for span in found}


def test_sources_that_agree_outvote_the_network():
    assert winners({LONG: 1}, aligned(SHORT), aligned(SHORT), aligned()) == {SHORT: 1.8 / 2.9}


def test_the_network_settles_a_disagreement_and_a_careless_source_counts_for_little():
    assert winners({LONG: 0.5}, aligned(LONG), aligned(SHORT), aligned(SHORT)) == {LONG: 1.4 / 2.9}


def test_a_span_that_nobody_marked_wins_only_where_reliable_sources_did_not_look():
    assert winners({OTHER: 1}, aligned(), aligned(), aligned()) == {}
    unseen = aligned(seen=False)
    assert winners({OTHER: 1}, unseen, unseen, aligned()) == {OTHER: 1 / 1.1}


def test_a_label_of_a_source_that_is_not_noisy_is_not_outvoted():
    said = {LONG: 0.3}, aligned(SHORT), aligned(SHORT), aligned(LONG)
    assert winners(*said, voters=(0, 1)) == {LONG: 0.3}


def test_a_rejected_span_does_not_come_back_shorter():
    assert winners({}, aligned(SHORT), aligned(SHORT), aligned(rejected=[LONG])) == {}


def test_winners_overlap_only_if_entities_nest_and_someone_marked_both():
    both = aligned(LONG, SHORT)
    assert {*winners({LONG: 1}, both, both, nested=True)} == {LONG, SHORT}
    assert {*winners({LONG: 1}, both, both)} == {LONG}
    assert {*winners({LONG: 1}, aligned(SHORT), aligned(seen=False), nested=True)} == {LONG}
