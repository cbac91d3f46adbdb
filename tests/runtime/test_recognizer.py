import gc
import os
import pickle
import signal
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest

import shiyi
from shiyi import Document, ShiyiError, Span
from shiyi.core.tags import TagSet
from shiyi.features.characters import character_tokenizer
from shiyi.features.featurizer import Featurizer
from shiyi.features.windows import collate
from shiyi.runtime.decoder import Decoder, Transitions
from shiyi.runtime.inference import find_entities
from tests.helpers import sentences, triples

STORED = Path(__file__).parents[1] / "fixtures" / "models" / "v1"


@pytest.fixture(scope="module")
def model(model_folder):
    return shiyi.load(model_folder)


@pytest.mark.slow
def test_predictions_keep_order_ids_and_meta(model):
    expected = sentences(3000, seed=1)  # More than one chunk.
    given = [Document(d.text, id=index, meta={"n": index}) for index, d in enumerate(expected)]
    found = model.predict(iter(given))
    assert [(d.text, d.id, d.meta) for d in found] == [(d.text, d.id, d.meta) for d in given]
    assert list(map(triples, found)) == list(map(triples, expected))


def test_one_text_is_a_call_and_not_a_list_of_characters(model):
    assert [span.text for span in model("岑望舒住在雾溪镇。").entities] == ["岑望舒", "雾溪镇"]
    for one in "岑望舒", Document("岑望舒"), {"text": "岑望舒"}:
        with pytest.raises(ShiyiError, match="list of texts"):
            model.predict(one)
    with pytest.raises(ShiyiError, match="must be a string"):
        model.predict([None])


def test_texts_without_visible_characters(model):
    texts = ["", " \n", "\u200b"]
    assert model.predict(texts) == [Document(text) for text in texts]
    assert model.predict([]) == []


def test_min_score(model):
    low, high = sorted(model("岑望舒住在雾溪镇。").entities, key=lambda span: span.score)
    assert model("岑望舒住在雾溪镇。", min_score=(low.score + high.score) / 2).entities == [high]
    with pytest.raises(ShiyiError, match="from 0 to 1"):
        model("岑望舒", min_score=50)


@pytest.mark.parametrize("length", [1, 3, 40])
def test_no_entity_is_cut_doubled_or_dropped_at_any_window_edge(length):
    """The scorer is perfect, except that it is wrong about whatever touches a cut."""
    tokenizer = character_tokenizer(["首中外"])
    tag_of_token = np.zeros(4, dtype=int)
    for tag, character in enumerate("外首中"):
        tag_of_token[tokenizer.vocabulary.token_to_id(character)] = tag

    def scorer(windows):
        scores = 9.0 * np.eye(3)[tag_of_token[collate(windows)["token_ids"]]]
        for row, window in zip(scores, windows, strict=True):
            if window.place.start > 0:
                row[0] = row[0, [1, 2, 0]]
            if window.place.stop < 100:
                row[len(window) - 1] = row[len(window) - 1, [1, 2, 0]]
        return scores

    decoder = Decoder(TagSet(("X",)), Transitions.neutral(3))
    starts = range(101 - length)
    texts = [("外" * start + "首" + "中" * (length - 1)).ljust(100, "外") for start in starts]
    scorer.batch_limits, scorer.score_batches = (64, 8), lambda batches: map(scorer, batches)
    found = find_entities([Featurizer(tokenizer, 16)(text) for text in texts], scorer, decoder)
    assert found == [[Span(start, start + length, "X")] for start in starts]


def assert_pickles(model):
    def scored(recognizer):
        return [(span, span.score) for span in recognizer("岑望舒住在雾溪镇。").entities]

    unused, expected = pickle.dumps(model), scored(model)
    assert expected
    assert scored(pickle.loads(unused)) == scored(pickle.loads(pickle.dumps(model))) == expected


@pytest.mark.parametrize("name", sorted(path.stem for path in STORED.glob("*.jsonl")))
def test_a_loaded_model_pickles_before_and_after_use(name):
    assert_pickles(shiyi.load(STORED / name))


@pytest.mark.slow
def test_a_model_that_has_just_learned_a_new_type_pickles(train, model):
    renamed = [
        Document(d.text, [Span(s.start, s.end, s.label.replace("LOC", "GPE")) for s in d.entities])
        for d in sentences(50)
    ]
    assert_pickles(train(renamed, init=model, base=None, epochs=1))


FORKING = """
import os, sys, threading, shiyi
models = [shiyi.load(folder, device="cpu") for folder in sys.argv[1:]]
texts = ["岑望舒住在雾溪镇。" * 20] * 8
def predict():
    return [(model(texts[0]), model.predict(texts)) for model in models]
expected, done = predict(), threading.Event()
def keep_busy():
    while not done.is_set():
        predict()
threading.Thread(target=keep_busy).start()
children = []
for _ in range(2):
    done.wait(0.1)
    children.append(os.fork())
    if children[-1] == 0:
        same = predict() == expected
        del models
        sys.exit(not same)
done.set()
sys.exit(any(os.waitpid(child, 0)[1] for child in children) or predict() != expected)
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="Windows cannot fork")
@pytest.mark.parametrize("name", ["lebert", "onnx"])
def test_a_child_forked_from_a_busy_parent_predicts_and_exits(name):
    with subprocess.Popen(
        [sys.executable, "-c", FORKING, STORED / name],
        env=os.environ | {"OMP_NUM_THREADS": "2"},
        start_new_session=True,
    ) as parent:
        try:
            assert parent.wait(60) == 0
        finally:
            if parent.returncode is None:
                os.killpg(parent.pid, signal.SIGKILL)


def test_a_discarded_model_leaves_nothing_for_a_fork_to_wait_on():
    turn = weakref.ref(shiyi.load(STORED / "lebert").pipeline.tagger.backend._lock)
    gc.collect()
    assert turn() is None


def test_a_table_is_refused_and_its_column_names_are_not_tagged(model):
    import pandas

    table = pandas.DataFrame({"内容": ["岑望舒住在雾溪镇"]})
    with pytest.raises(shiyi.ShiyiError, match="not a table"):
        model.predict(table)
    assert model.predict(table["内容"]) == shiyi.predict(model, table)


def test_none_stands_for_an_optional_argument_that_is_not_given(train):
    assert shiyi.Document("雾溪镇", None, unknown=None, rejected=None) == shiyi.Document("雾溪镇")
    assert train(sentences(5), complete=None, distant=None, epochs=1).labels == ("LOC", "PER")
    assert shiyi.label(["雾溪镇"], dict={"LOC": ["雾溪镇"]}, concurrency=None)[0].entities
    assert shiyi.load(STORED / "onnx", device=None).labels
