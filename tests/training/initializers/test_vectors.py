"""Lexicons from the user's side."""

import json
import random

import numpy as np
import pytest

import shiyi
from shiyi.training.initializers.vectors import Pieces
from tests.helpers import marked, sentences


@pytest.mark.slow
@pytest.mark.parametrize("encoder", ["flat", "lebert", "bert-word"])
def test_a_word_that_training_never_saw_is_known_by_its_vector(train, tmp_path, encoder):
    """Names are random strings, so only the lexicon can tell a place from a person."""
    chance = random.Random(0)
    names = sorted({"".join(chance.sample("青禾镇白鹭湾雾溪砚川县鹿鸣", 3)) for _ in range(200)})
    chance.shuffle(names)
    labels = {name: chance.choice(["LOC", "PER"]) for name in names}
    rows = [f"{name} {'1 0' if labels[name] == 'LOC' else '0 1'}" for name in names]
    lexicon = tmp_path / "words.vec"
    lexicon.write_text("\n".join([f"{len(rows)} 2", *rows]), encoding="utf-8")
    documents = [marked(f"说[{name}|{labels[name]}]很好") for name in names]

    settings = "model.width = 32\ntraining.learning_rate = 1e-2"
    train(
        documents[40:],
        output=tmp_path / "m",
        encoder=encoder,
        lexicon=lexicon,
        epochs=12,
        settings=settings,
    )
    lexicon.unlink()
    assert shiyi.evaluate(tmp_path / "m", documents[:40])["f1"] > 0.9  # Guessing gives a half.


@pytest.mark.slow
@pytest.mark.parametrize("characters", [None, "雾\t1.0\t0.0\n溪\t0.0\t1.0\n"])
def test_the_default_word_list_is_used_when_no_words_are_given(train, tmp_path, characters):
    lexicon = characters and tmp_path / "characters.tsv"
    if characters:
        lexicon.write_text(characters, encoding="utf-8")
    settings = "model.max_words = 500"
    train(
        sentences(5),
        output=tmp_path / "m",
        encoder="flat",
        lexicon=lexicon,
        epochs=1,
        settings=settings,
    )
    assert "中国" in json.loads((tmp_path / "m" / "lexicon.json").read_bytes())


def test_a_derived_vector_is_the_mean_of_the_pieces_and_then_the_last():
    pieces = Pieces.of_file(["雾", "溪", "雾溪"], np.float32([[3, 0], [0, 5], [9, 9]]))
    half = 0.5**0.5
    expected = [[half, half, 0, 1], [0, 0, 0, 0], [1, 0, 1, 0]]
    np.testing.assert_allclose(pieces.derive(["雾溪", "青禾", "雾青"]), expected, rtol=1e-6)


def test_a_lexicon_that_never_matches_gets_a_warning(train, tmp_path, caplog):
    (tmp_path / "words.txt").write_text("翾翀\n赟昶\n", encoding="gb18030")
    train(
        sentences(5), encoder="flat", lexicon=tmp_path / "words.txt", encoding="gb18030", epochs=1
    )
    assert "no word of the lexicon, such as '翾翀'" in caplog.text
