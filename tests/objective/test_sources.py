"""What the loss is told about each source's labels, and how the rates learn from it."""

import math
import random

import numpy as np
import pytest
import torch

from shiyi.core.tags import TagSet
from shiyi.core.tracks import TagSpan
from shiyi.core.vote import vote
from shiyi.objective.aligned_labels import AlignedLabels
from shiyi.objective.sources import Sources
from shiyi.objective.sources.partial import Role

TAGSET = TagSet(("X", "Y", "Z"))


def labelling(*labels):
    """One unit for each label. None is O."""
    spans = [TagSpan(index, index + 1, label) for index, label in enumerate(labels) if label]
    return AlignedLabels(spans, np.zeros(len(labels), dtype=bool), [])


@pytest.fixture
def sources():
    """The first learns rates of 3/4 and 1/2, the second is a word list of X, and Z is inherited."""
    answers = [{0: labelling("X", "Y")}, {1: labelling("X")}, {2: labelling()}]
    sources = Sources(["partial", "distant", "complete"], answers, TAGSET, TagSet(("Z",)))
    with torch.no_grad():
        sources[0].shared.fill_(math.log(3))
        sources[0].offsets[1] = -math.log(3)
    return sources


def chances(source, role, **options):
    """(labels,) The probability that `role` stands for, at the start of an entity."""
    return source.costs(torch.full((1, len(TAGSET)), role), **options)[0, TAGSET.begins].exp()


def test_each_source_has_costs_for_the_types_that_it_looks_for(sources):
    expected = torch.tensor([[0.75, 0.5, 0], [0.4, 0, 0], [1, 1, 0]])
    for role, chance in (Role.BEGINS_LABELLED, expected), (Role.BEGINS_MISSED, 1 - expected):
        torch.testing.assert_close(torch.stack([chances(s, role) for s in sources]), chance)
    assert sources.unlabelled.tolist() == [False, False, True]


def test_a_type_that_is_neither_labelled_nor_known_is_taken_not_to_occur():
    [source] = Sources(["partial"], [{0: labelling("X")}], TAGSET, None)
    assert chances(source, Role.BEGINS_MISSED).tolist() == [0.5, 0, 0]


def test_trusting_takes_learned_rates_for_one_and_leaves_fixed_ones(sources):
    missed = torch.stack([chances(sources[n], Role.BEGINS_MISSED, trusting=True) for n in (0, 1)])
    torch.testing.assert_close(missed, torch.tensor([[0, 0, 1], [0.6, 1, 1]]))


def test_a_rate_is_at_rest_where_it_equals_the_labelled_share(sources):
    def gradient(labelled, missed):
        counts = {Role.BEGINS_LABELLED: labelled, Role.BEGINS_MISSED: missed}
        loss = -sum(n * chances(sources[0], role)[0].log() for role, n in counts.items())
        return torch.autograd.grad(loss, sources[0].shared)[0].item()

    assert [gradient(n, 4 - n) for n in (2, 3, 4)] == pytest.approx([1, 0, -1], abs=1e-6)


def test_the_prior_is_a_normal_density_on_the_offsets_alone(sources):
    prior = torch.distributions.Normal(0, 0.5)
    expected = (prior.log_prob(torch.zeros(())) - prior.log_prob(sources[0].offsets)).sum()
    torch.testing.assert_close(sources[0].penalty(), expected)


def test_a_vote_asks_only_those_who_look_for_the_type():
    answers = [labelling("X", "X", None), labelling("X", None, None), labelling("Y", None, "Z")]
    types = [{"X", "Y"}, {"X", "Y"}, {"X", "Y", "Z"}]
    assert vote([(a.entities, a.unknown) for a in answers], types)[0] == [
        TagSpan(0, 1, "X"),
        TagSpan(2, 3, "Z"),
    ]


@pytest.fixture
def crowd():
    """Two careful sources, and one that misses a quarter of X and takes a half for Y."""
    sloppy = ["X", "Y", "Y", None] * 250
    texts = [
        {0: labelling("X", None), 1: labelling("X", None), 2: labelling(x, None)} for x in sloppy
    ]
    texts += [dict.fromkeys(range(3), labelling("Y", "Z"))] * 250
    return Sources(["noisy"] * 3, texts, TAGSET, None)


def test_a_noisy_sources_costs_are_the_logs_of_its_counted_errors(crowd):
    begins_x = TAGSET.names.index("B-X")
    for source, expected in (0, [1, 0, 0]), (2, [0.25, 0.5, 0.25]):
        costs = [crowd[source].cost_of(labelling(x)) for x in ("X", "Y", None)]
        assert np.exp(costs)[:, 0, begins_x] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("answers", "missed"), [(4, 0.1), (4, 0.4), (2, 0.7)])
def test_a_noisy_source_is_taken_to_miss_what_all_sources_miss_too(answers, missed):
    chance = random.Random(0)
    texts = [
        {n: labelling(None if chance.random() < missed else "X") for n in range(answers)}
        for _ in range(1500)
    ]
    # An entity that only one source labels loses the vote, so the rest did not miss it.
    counted = [text for text in texts if 2 * sum(len(m.entities) for m in text.values()) >= answers]
    among_counted = np.mean([not text[0].entities for text in counted])
    by_all = missed**answers
    source = Sources(["noisy"] * answers, texts, TAGSET, None)[0]
    cost = source.cost_of(labelling(None))[0, TAGSET.names.index("B-X")]
    assert math.exp(cost) == pytest.approx(by_all + (1 - by_all) * among_counted, abs=0.04)


@pytest.mark.parametrize("before", [None, "X"])
def test_whatever_a_noisy_source_may_write_sums_to_one(crowd, before):
    first = [TagSpan(0, 1, before)] if before else []
    written = [first, *([*first, TagSpan(1, 2, label)] for label in TAGSET.labels)]
    written += [[TagSpan(0, 2, before)]] if before else []
    chances = sum(
        np.exp(crowd[2].cost_of(AlignedLabels(w, np.zeros(2, bool), []))[1]) for w in written
    )
    seen = [TAGSET.names.index(tag) for tag in (["O", "B-Z"] if before else ["O", "B-X", "B-Y"])]
    assert chances[seen] == pytest.approx(1, abs=0.01)


def test_a_noisy_source_says_nothing_of_text_that_it_did_not_see(crowd):
    costs = crowd[2].cost_of(AlignedLabels([], np.array([True, False]), []))
    assert (costs[0] == 0).all()
    assert (costs[1] < 0).all()
