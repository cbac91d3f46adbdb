"""The loss of each kind of label, against sums over every truth that could have led to it."""

import math

import numpy as np
import pytest
import torch

from shiyi.core.tags import TagSet
from shiyi.core.tracks import TagSpan
from shiyi.nn.crf import CRF
from shiyi.objective.aligned_labels import AlignedLabels
from shiyi.objective.likelihood import Batch, Objective
from shiyi.objective.sources import Sources
from shiyi.objective.sources.distant import Distant
from shiyi.objective.sources.partial import Source
from tests.helpers import entities_of, legal_paths, path_score
from tests.nn.test_crf import TAGSETS, enumerated_log_partition, random_crf

WHOLE = torch.tensor([[False, False]])


def loss_of(
    crf, scores, rates, entities=(), unknown=(), rejected=(), recovered=(), loose=False, removed=()
):
    units, everything = np.arange(len(scores)), np.ones(len(rates), dtype=bool)
    spans = [TagSpan(*e) for e in entities] + [TagSpan(*e, source="audit") for e in recovered]
    aligned = AlignedLabels(
        spans, np.isin(units, unknown), [TagSpan(*r) for r in rejected], np.isin(units, removed)
    )
    source = (Distant if loose else Source)(crf.tagset, [], everything, ~everything)
    source.fixed_logits = torch.tensor(rates).float().logit()
    costs = source.costs(torch.from_numpy(source.roles(aligned, np.random.default_rng(0))))
    return crf.loss(
        scores[None], costs[None, None], torch.from_numpy(aligned.kept)[None], WHOLE
    ).item()


def path_probabilities(crf, scores):
    total = enumerated_log_partition(crf, scores)
    for path in legal_paths(crf.tagset, len(scores)):
        score = path_score(path, scores, crf.start, crf.transitions, crf.end)
        yield set(entities_of(path, crf.tagset)), (score - total).exp().item()


def test_a_removed_unit_costs_nothing_however_sure_the_network_is_of_an_entity():
    crf, scores = CRF(TagSet(("LOC",))), 20.0 * torch.eye(3)[[0, 1, 0]]
    assert loss_of(crf, scores, [1]) == pytest.approx(20, abs=1e-3)
    assert loss_of(crf, scores, [1], removed=[1]) == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("tagset", TAGSETS)
@pytest.mark.parametrize("rates", [(0.3, 0.8), (1.0, 1.0), (0.5, 0.0), (1.0, 0.4)])
@pytest.mark.parametrize("labelled", [[], [(1, 3, "X")], [(0, 1, "X"), (3, 4, "X")]])
def test_loss_is_the_likelihood_of_labelling_entities_at_random(tagset, rates, labelled):
    crf = random_crf(tagset)
    scores = torch.randn(4, len(tagset)).double()
    rate = dict(zip(tagset.labels, rates, strict=True))
    likelihood = sum(
        probability * math.prod(rate[e[2]] if e in labelled else 1 - rate[e[2]] for e in truth)
        for truth, probability in path_probabilities(crf, scores)
        if truth >= set(labelled)
    )
    assert loss_of(crf, scores, rates, labelled) == pytest.approx(-math.log(likelihood), abs=1e-5)


@pytest.mark.parametrize("tagset", TAGSETS)
@pytest.mark.parametrize("rate", [0.3, 1.0])
def test_a_recovered_entity_is_known_to_be_there_and_to_have_been_missed(tagset, rate):
    crf = random_crf(tagset)
    scores = torch.randn(4, len(tagset)).double()
    labelled, recovered = (0, 1, "X"), (2, 4, "Y")
    chances = {labelled: rate, recovered: 1 - rate or 1}  # Complete labels are just believed.
    likelihood = sum(
        probability * math.prod(chances.get(entity, 1 - rate) for entity in truth)
        for truth, probability in path_probabilities(crf, scores)
        if truth >= {labelled, recovered}
    )
    loss = loss_of(crf, scores, (rate, rate), [labelled], recovered=[recovered])
    assert loss == pytest.approx(-math.log(likelihood), abs=1e-5)
    unseen = loss_of(crf, scores, (rate, rate), [labelled], [2, 3], recovered=[recovered])
    assert unseen == pytest.approx(loss + math.log(chances[recovered]), abs=1e-5)


@pytest.mark.parametrize("tagset", TAGSETS)
def test_an_entity_neither_grows_into_unknown_text_nor_out_of_it(tagset):
    crf = random_crf(tagset)
    scores = torch.randn(4, len(tagset)).double()
    likelihood = sum(
        probability
        for truth, probability in path_probabilities(crf, scores)
        if (0, 1, "X") in truth and all(end <= 3 for _, end, _ in truth)
    )
    loss = loss_of(crf, scores, (1, 1), [(0, 1, "X")], unknown=[1, 2])
    assert loss == pytest.approx(-math.log(likelihood))


@pytest.mark.parametrize("tagset", TAGSETS)
def test_two_labels_on_one_range_allow_either_type_but_not_o(tagset):
    crf = random_crf(tagset)
    scores = torch.randn(3, len(tagset)).double()
    either = [(0, 2, "X"), (0, 2, "Y")]
    likelihood = sum(
        p for truth, p in path_probabilities(crf, scores) if truth in ({either[0]}, {either[1]})
    )
    assert loss_of(crf, scores, (1, 1), either) == pytest.approx(-math.log(likelihood))


@pytest.mark.parametrize("tagset", TAGSETS)
@pytest.mark.parametrize("match", [(1, 2), (1, 3), (0, 2), (3, 4)])
def test_a_word_lists_match_may_lie_within_a_longer_entity(tagset, match):
    crf, rate, odds = random_crf(tagset), 0.4, 0.3
    scores = torch.randn(4, len(tagset)).double()
    likelihood = 0
    for truth, probability in path_probabilities(crf, scores):
        for start, end, label in truth:
            if label == "X" and start <= match[0] and match[1] <= end:
                left = rate if start == match[0] else (1 - rate) * odds
                right = 1 if end == match[1] else odds
                likelihood += probability * left * right * (1 - rate) ** (len(truth) - 1)
    loss = loss_of(crf, scores, (rate, rate), [(*match, "X")], loose=True)
    assert loss == pytest.approx(-math.log(likelihood), abs=1e-5)


def test_a_rejected_span_cannot_come_back_shorter_unless_it_is_labelled():
    crf = random_crf(TAGSETS[0])
    scores = torch.randn(3, 5).double()
    likelihood = sum(
        probability
        for truth, probability in path_probabilities(crf, scores)
        if not any(end > 1 and label == "X" for _, end, label in truth)
    )
    rejected = [(1, 3, "X")]
    assert loss_of(crf, scores, (0, 0), rejected=rejected) == pytest.approx(-math.log(likelihood))
    labelled = [(1, 2, "X")]
    assert loss_of(crf, scores, (1, 1), labelled, rejected=rejected) == loss_of(
        crf, scores, (1, 1), labelled
    )


def test_unknown_positions_in_a_worked_example():
    # Of the 13 legal paths over three units, B-O-O and B-B-O fit [B, unknown, O].
    crf, zeros = CRF(TagSet(("LOC",))), torch.zeros(3, 3)
    assert loss_of(crf, zeros, [1], [(0, 1, "LOC")], unknown=[1]) == pytest.approx(math.log(13 / 2))
    assert loss_of(crf, zeros, [1], unknown=[0, 1, 2]) == 0


def test_an_unmarked_place_is_allowed_unless_the_labels_are_complete():
    crf = CRF(TagSet(("LOC",)))
    scores = 20.0 * torch.eye(3)[[1, 2, 2, 0, 1, 2, 2, 0, 0, 0]]  # 青禾镇和白鹭湾通车了
    assert loss_of(crf, scores, [0.5], [(0, 3, "LOC")]) == pytest.approx(math.log(4), abs=1e-3)
    assert loss_of(crf, scores, [1], [(0, 3, "LOC")]) == pytest.approx(60, abs=1e-3)


def test_long_confident_and_wrong_scores_stay_finite():
    crf = CRF(TagSet(("LOC",)))
    scores = 150.0 * torch.eye(3)[[1] * 2000]
    assert loss_of(crf, scores, [1]) == pytest.approx(150 * 2000)


def test_the_answers_of_one_text_cost_the_mean_of_their_costs():
    crf, unseen = random_crf(TAGSETS[0]).float(), np.zeros(3, dtype=bool)
    first, second = (
        AlignedLabels([TagSpan(*span)], unseen, []) for span in [(0, 2, "X"), (1, 2, "Y")]
    )
    texts = [{0: first, 1: second}, {1: first}]
    sources = Sources(["noisy"] * 2, texts, crf.tagset, None)
    scores, rows = torch.randn(2, 3, 5), {0: [0], 1: [0, 1]}

    def tagger(_):
        return scores

    tagger.can_hide, tagger.tuned_side = False, None
    answers = {
        n: (torch.tensor(own), torch.tensor(np.array([sources[n].roles(texts[r][n]) for r in own])))
        for n, own in rows.items()
    }
    batch = Batch({}, answers, torch.ones(2, 3, dtype=bool), WHOLE.repeat(2, 1))
    loss = Objective(tagger, crf, sources, trust=0, use_crf=True)(batch)
    costs = [
        np.mean([sources[n].cost_of(aligned) for n, aligned in text.items()], 0) for text in texts
    ]
    expected = sum(
        enumerated_log_partition(crf, own) - enumerated_log_partition(crf, own + torch.tensor(cost))
        for own, cost in zip(scores, costs, strict=True)
    )
    assert loss.item() == pytest.approx(expected.item(), abs=1e-4)


@pytest.mark.parametrize("gap", [False, True])
def test_a_cell_need_not_be_the_field_everywhere_and_an_empty_cell_is_unknown(gap):
    crf, rate = random_crf(TagSet(("X", "Y"), "BIOES")), 0.8
    scores, places = torch.randn(4, len(crf.tagset)).double(), [(0, 2, "X"), (3, 4, "X")]

    def chance(truth):
        missed = truth - set(places)
        if any(entity[:2] != (2, 3) for entity in missed):
            return 0
        for_missed = math.prod(1 if gap and label == "Y" else 1 - rate for *_, label in missed)
        return for_missed * math.prod(rate if place in truth else 0.3 for place in places)

    likelihood = sum(p * chance(truth) for truth, p in path_probabilities(crf, scores))
    spans = [TagSpan(*place, source="cell") for place in places]
    aligned = AlignedLabels(spans, np.zeros(4, bool), [], None, frozenset("Y" if gap else ""))
    source = Source(crf.tagset, [], np.ones(2, bool), np.zeros(2, bool))
    source.fixed_logits = torch.full((2,), rate).logit()
    costs = source.costs(torch.from_numpy(source.roles(aligned)))
    loss = crf.loss(scores[None], costs[None, None], torch.ones(1, 4, dtype=bool), WHOLE)
    assert loss.item() == pytest.approx(-math.log(likelihood), abs=1e-5)
