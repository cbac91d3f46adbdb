import itertools
from collections import Counter

import numpy as np
import pytest

from shiyi.core.tags import TagSet
from shiyi.core.tracks import TagSpan
from shiyi.objective.aligned_labels import AlignedLabels
from shiyi.objective.pu import (
    SMALLEST_SHARE,
    add_negatives,
    lowest_share,
    o_values,
    share_to_remove,
)
from shiyi.runtime.decoder import Decoder, Transitions
from tests.helpers import legal_paths, path_score


def mask(pattern):
    return np.array([flag == "1" for flag in pattern], dtype=bool)


def negatives(pattern, ratio, seed):
    aligned = AlignedLabels([], np.zeros(len(pattern), dtype=bool), [], ~mask(pattern))
    return add_negatives(aligned, "_", ratio, np.random.default_rng(seed)).entities


def test_removal_ranks_the_whole_corpus_and_rounds_up():
    values = [np.array([1.0, 2, -9]), np.array([]), np.array([8.0, 7, 3])]
    removed = lowest_share(values, [mask("110"), mask(""), mask("111")], 0.5)
    assert [text.tolist() for text in removed] == [[True, True, False], [], [False, False, True]]


def test_o_values_are_scores_or_the_weight_of_the_paths_through_o():
    tagset, random = TagSet(("A",), "BIOES"), np.random.default_rng(0)
    chain = [random.normal(size=shape) for shape in (5, (5, 5), 5)]
    decoder = Decoder(tagset, Transitions(*chain, np.zeros(5)))
    texts = [random.normal(size=(length, 5)) for length in (2, 0, 4)]
    for text, found in zip(texts, o_values(texts, decoder, "probability"), strict=True):
        paths = list(legal_paths(tagset, len(text)))
        weights = np.exp([path_score(path, text, *chain) for path in paths])
        np.testing.assert_allclose(found, weights @ (np.array(paths) == 0) / weights.sum())
    assert o_values(texts, decoder, "score")[2].tolist() == texts[2][:, 0].tolist()


def test_lambda_follows_the_rate_down_to_the_papers_floor():
    labelled = np.array([[30.0, 10, 0]])
    assert share_to_remove(labelled, np.array([[0.25, 0.5, 0]]), 1000) == pytest.approx(0.1)
    assert share_to_remove(labelled, np.array([[1.0, 1, 0]]), 1000) == SMALLEST_SHARE == 0.003125


def test_one_draw_is_uniform_over_the_free_spans():
    counts = Counter(span for seed in range(1800) for span in negatives("1101110", 0.01, seed))
    spans = [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (3, 6), (4, 5), (4, 6), (5, 6)]
    assert set(counts) == {TagSpan(*span, "_") for span in spans}
    assert all(150 < count < 250 for count in counts.values())


@pytest.mark.parametrize("seed", range(20))
def test_many_draws_never_overlap_or_cross_a_gap(seed):
    pattern = "1110111111001101111"
    spans = negatives(pattern, 0.3, seed)
    assert 1 <= len(spans) <= 6
    assert all("0" not in pattern[span.start : span.end] for span in spans)
    assert all(first.end <= second.start for first, second in itertools.pairwise(spans))


def test_nothing_free_means_nothing_drawn():
    assert negatives("000", 0.3, 0) == negatives("", 0.3, 0) == []
