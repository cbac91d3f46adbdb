import random

import numpy as np
import pytest

from shiyi import Document
from shiyi.features.characters import Bigrams, character_tokenizer
from shiyi.features.featurizer import Featurizer
from shiyi.features.lexicon import Lexicon
from shiyi.features.segmenter import Segmenter
from tests.helpers import marked


def segmenter_of(*texts, times=30):
    return Segmenter.of([marked(text) for text in texts] * times)


def assert_cut(segmenter, text):
    """`text` has a bar wherever it should be cut."""
    whole = text.replace("|", "")
    assert [whole[a:b] for a, b in segmenter.segments(whole)] == [
        p.strip() for p in text.split("|")
    ]


ENTRIES = "闻雁，女，", "1990年生，现任会计；", "2001年到青禾镇工作。", "爱好下棋。"
POSTS = "下雨了！没带伞。怎么办？", "到家了。好累。睡觉", "早。吃了吗？走吧！哈哈"
ENGLISH = *["Ann left York.", "It rained all day."] * 5, "He said no. She left."


def test_texts_that_never_go_on_after_a_mark_are_cut_at_it():
    segmenter = segmenter_of(*ENTRIES)
    assert_cut(segmenter, "他是会计；|她也是。|真的吗？|是的，没错;|好")
    assert_cut(segmenter, "他是会计|\n\n  她也是|\t岑望舒|\r\n好")


def test_a_mark_that_often_ends_a_text_cuts_only_what_is_cut_anyway():
    segmenter = segmenter_of(*ENTRIES * 5, "闻雁，1990年生。")
    assert_cut(segmenter, "岑望舒，男，1985年生。")
    assert_cut(segmenter, "岑望舒，男，|1985年生。|爱好下棋。")


def test_posts_keep_their_sentences_until_they_are_too_long():
    segmenter = segmenter_of(*POSTS)
    assert_cut(segmenter, "出门了。太阳好大。热！买水去。")
    assert_cut(segmenter, "|".join(["出门了。太阳好大。热！"] * 4))


def test_more_sentences_than_any_training_text_has_are_parted():
    segmenter = segmenter_of(*ENGLISH)
    assert_cut(segmenter, "Dr. Wu came. He sat down.")
    assert_cut(segmenter, "Dr. Wu came.| He sat down.| We ate.")


def test_an_endless_sentence_is_cut_at_its_clauses_and_never_inside_one():
    segmenter = segmenter_of("想买一双跑步鞋")
    assert_cut(segmenter, "要鞋，要袜子；|要《来了，走了》和别的很多很多很多东西，|要帽子")


def test_one_huge_training_text_changes_nothing():
    usual = [marked(text) for text in ENTRIES] * 50
    assert Segmenter.of([*usual, Document("".join(ENTRIES * 200))]) == Segmenter.of(usual)


def test_a_mark_that_labels_hold_is_no_cut():
    assert_cut(
        segmenter_of(*ENTRIES * 60, "依据[甲条；乙条|LAW]。", times=1), "按丙条；丁条办。|好。"
    )


def test_whole_documents_are_left_whole():
    document = "\n".join(ENTRIES * 9)
    segmenter = segmenter_of(document)
    assert segmenter.crossing == {"line": ()}
    assert_cut(segmenter, f"{document}\n{document}|\t{document}")


def test_a_type_crosses_the_break_that_its_labels_cross():
    segmenter = segmenter_of("[青禾\n镇|LOC]\t[闻雁|PER]", "[闻雁|PER]\n[ 鹿鸣\t|LOC]")
    assert segmenter.crossing == {"line": ("LOC",), "tab": ()}


def test_a_stray_label_across_a_line_is_reported_and_not_followed(caplog):
    assert segmenter_of(*["[闻雁|PER]"] * 200, "[闻雁\n温白|PER]", times=1).crossing == {}
    assert "1 PER label with a line break inside" in caplog.text


def test_two_segmenters_together_leave_the_texts_of_both_whole():
    texts = *ENTRIES, *POSTS, "青禾\n镇"
    both = segmenter_of(*ENTRIES) | segmenter_of(*POSTS, "[青禾\n镇|LOC]")
    assert both.crossing == {"line": ("LOC",)}
    assert [list(both.segments(text)) for text in texts] == [[(0, len(text))] for text in texts]


@pytest.mark.parametrize("texts", [ENTRIES, POSTS, ENGLISH, ["[甲\n乙|X]\t丙"], []])
def test_every_unit_is_in_one_piece_and_one_window(texts):
    alphabet = "甲乙a1A \n\t。.！”；，\u200b"
    segmenter, chance = segmenter_of(*texts), random.Random(0)
    featurizer = Featurizer(character_tokenizer([alphabet]), 8, segmenter=segmenter)
    for _ in range(100):
        text = "".join(chance.choices(alphabet, k=chance.randrange(70)))
        encoded = featurizer(text)
        every = list(range(len(encoded.units)))
        assert encoded.units.starts.tolist() == featurizer.tokenizer(text).starts.tolist()
        assert [unit for window in encoded.windows for unit in every[window.place]] == every
        assert [unit for piece in encoded.segments for unit in every[piece]] == every


def test_a_piece_has_the_inputs_that_it_would_have_alone():
    tokenizer, words = character_tokenizer(ENTRIES), Lexicon(["青禾镇", "工作", "。爱"])
    plain = Featurizer(tokenizer, 8, Bigrams([], 1), words)
    cutting = Featurizer(tokenizer, 8, Bigrams([], buckets=1), words, segmenter_of(*ENTRIES))
    np.testing.assert_equal(
        [window.inputs for window in cutting("{}\n {}{}{}".format(*ENTRIES)).windows],
        [window.inputs for text in ENTRIES for window in plain(text).windows],
    )


def test_a_network_that_trained_on_breaks_can_tell_them_from_spaces():
    featurizer = Featurizer(character_tokenizer(["甲"]), 16, segmenter=segmenter_of("甲\n甲\t甲"))
    [window] = featurizer("甲 甲\t甲\n甲\n\t甲").windows
    none, space, tab, line, indented = window.inputs["unit_shapes"].tolist()
    assert len({none, space, tab, line}) == 4
    assert indented == line
