from collections import Counter

import pytest

from shiyi import Document, Span
from shiyi.core.tags import TagSet
from shiyi.core.tracks import Tracks
from shiyi.features.tokenizer import Tokenizer
from shiyi.objective.aligned_labels import align_labels
from shiyi.training.initializers.label_words import choose_label_words, count_words
from tests.helpers import VOCABULARY, marked, tiny_tokenizer

TAGSET = TagSet(("X",))


def choose(*counts, k=2, threshold=2):
    return choose_label_words(
        [Counter(count) for count in counts], TAGSET, k=k, threshold=threshold
    )


def test_a_shared_word_goes_to_the_tag_that_has_it_most():
    words = choose(
        {"的": 90, "了": 10, "国": 5}, {"美": 8, "国": 6, "中": 2}, {"国": 30, "美": 7, "州": 6}
    )
    assert words == [
        pytest.approx({"的": 0.9, "了": 0.1}),
        pytest.approx({"美": 0.8, "中": 0.2}),
        pytest.approx({"国": 30 / 36, "州": 6 / 36}),
    ]


def test_the_threshold_bounds_which_words_compete():
    counts = {"的": 90, "美": 50}, {"美": 8, "中": 2}, {"国": 1}
    assert list(choose(*counts, k=1, threshold=1)[1]) == ["美"]
    assert list(choose(*counts, k=1, threshold=2)[1]) == ["中"]


def test_a_tag_that_wins_nothing_or_never_occurs_still_gets_words():
    _, begin, inside = choose({"的": 90, "美": 50}, {"美": 1}, {})
    assert begin == inside == {"美": 1.0}


@pytest.mark.parametrize("split", [False, True])
def test_only_known_whole_words_are_counted(split):
    tokenizer = Tokenizer.suited_to(tiny_tokenizer().backend_tokenizer, split_tokens=split)
    document = marked("[Orla Venwick|X] lives in [龘镇|X] iPhone15 好", unknown=[(34, 35)])
    units = tokenizer(document.text)
    counts = count_words([(units, align_labels(document, units))], TAGSET, banned={1})
    words = [[VOCABULARY[word] for word in count] for count in counts]
    assert words == [["lives", "in"], ["orla"], ["镇"]]


def test_a_word_counts_for_its_tag_on_every_track_and_then_not_for_o():
    tagset = TagSet(("LOC", "ORG"), tracks=Tracks((("ORG",), ("LOC",))))
    document = Document("去鹿鸣馆", [Span(1, 3, "LOC"), Span(1, 4, "ORG")])
    tokenizer = Tokenizer.suited_to(tiny_tokenizer().backend_tokenizer, split_tokens=False)
    units = tokenizer(document.text)
    counts = count_words([(units, align_labels(document, units, tagset.tracks))], tagset, banned=())
    words = ["".join(VOCABULARY[word] for word in count) for count in counts]
    assert words == ["去", "鹿", "鸣", "鹿", "鸣馆"]
