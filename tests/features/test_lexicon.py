import random

from shiyi.features.characters import Bigrams, character_tokenizer
from shiyi.features.featurizer import Featurizer
from shiyi.features.lexicon import Lexicon, word_key, words_by_unit

CHARACTERS = character_tokenizer([])


def by_unit(words, text):
    slots = words_by_unit(Lexicon(words).find(CHARACTERS(text)), len(text))
    return [[words[index - 1] for index in row if index] for row in slots]


def test_every_occurrence_is_found():
    chance = random.Random(0)
    words = sorted({"".join(chance.choices("青禾镇", k=chance.randint(1, 4))) for _ in range(30)})
    text = "".join(chance.choices("青禾镇", k=60))
    expected = {
        (index, start, len(word))
        for index, word in enumerate(words, 1)
        for start in range(len(text))
        if text.startswith(word, start)
    }
    assert set(map(tuple, Lexicon(words).find(CHARACTERS(text)).tolist())) == expected


def test_width_and_case_do_not_count_but_a_space_does():
    lexicon = Lexicon([word_key("Blue Heron酒店"), "青禾"])
    assert lexicon.find(CHARACTERS("住ＢＬＵＥ  heron酒店，青 禾")).tolist() == [[1, 1, 11]]


def test_a_single_character_is_a_last_resort():
    words = ["青", "青禾", "青禾镇", "镇", "好"]
    both = ["青禾", "青禾镇"]
    assert by_unit(words, "青禾镇好") == [both, both, ["青禾镇"], ["好"]]


def test_a_full_list_turns_away_later_and_longer_words_whole():
    words = ["ab", "abc", "abcd", "abcde", "bc", "bcd", "cd"]
    found = by_unit(words, "abcde")
    assert found[1] == ["ab", "abc", "abcd", "abcde", "bc"]
    assert found[3] == ["abcd", "abcde", "cd"]


def test_a_lattice_holds_the_longer_words_that_lie_within_its_window():
    featurizer = Featurizer(CHARACTERS, 16, Bigrams([], buckets=1), Lexicon(["青", "青禾镇"]))
    first, second = featurizer("好" * 14 + "青禾镇" + "好" * 3).windows
    assert first.inputs["lattice"].tolist() == []
    assert second.inputs["lattice"].tolist() == [[2, 10, 3]]
