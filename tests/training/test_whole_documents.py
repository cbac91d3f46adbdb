"""Models that meet texts of another length or structure than they were trained on."""

import random
from dataclasses import replace

import numpy as np
import pytest

import shiyi
from shiyi import Document, Span
from shiyi.core.tags import TagSet
from shiyi.core.tracks import TagSpan
from shiyi.features.characters import character_tokenizer
from shiyi.features.featurizer import Featurizer
from shiyi.features.segmenter import Segmenter
from shiyi.features.windows import collate
from shiyi.runtime.decoder import Decoder, Transitions
from shiyi.runtime.inference import score_texts
from shiyi.training.corpus import Corpus
from shiyi.training.data import Dataset
from tests.helpers import (
    PEOPLE,
    PLACES,
    QUICK,
    UNSEEN_PEOPLE,
    UNSEEN_PLACES,
    assert_same_predictions,
    marked,
    only,
    sentences,
    unseen,
)
from tests.runtime.test_folder import STORED


def joined(documents, separator):
    text, spans = "", []
    for part in documents:
        spans += [
            Span(len(text) + s.start, len(text) + s.end, s.label, score=s.score)
            for s in part.entities
        ]
        text += part.text + separator
    return Document(text, spans)


def assert_reads_each_sentence_alone(model):
    texts = unseen(60)
    ending = [document for document in texts if document.text.endswith("。")]
    for documents, separator in (texts, "\n"), (texts, "\r\n\r\n"), (texts, "\t"), (ending, ""):
        expected = joined(model.predict(documents), separator)
        assert expected.entities
        assert_same_predictions([model(expected.text)], [expected])


def forms(count, people=PEOPLE, places=PLACES):
    """A name on each line, and then a place that may be wrapped."""
    chance = random.Random(0)

    def form():
        place, wrap = chance.choice(places), chance.choice(["", "\n"])
        roster = "".join(f"[{name}|PER]\n" for name in chance.sample(people, 2))
        return marked(f"{roster}住在[{place[:1]}{wrap}{place[1:]}|LOC]。")

    return [form() for _ in range(count)]


UNSEEN_FORMS = forms(30, UNSEEN_PEOPLE, UNSEEN_PLACES)


def test_a_document_gets_the_entities_and_scores_of_its_sentences(model_folder):
    assert_reads_each_sentence_alone(shiyi.load(model_folder))


@pytest.mark.slow
def test_an_export_and_a_student_of_whole_documents_cut_alike(model_folder, base, seed, tmp_path):
    assert_reads_each_sentence_alone(shiyi.export(model_folder))
    (tmp_path / "quick.toml").write_text(f"seed = {seed}\nepochs = 4\n{QUICK}")
    texts = [joined(sentences(20, seed=n), "\n").text for n in range(5)]
    student = shiyi.distill(model_folder, texts, base=base, config=tmp_path / "quick.toml")
    assert_reads_each_sentence_alone(student)


@pytest.mark.parametrize("scheme", ["BIO", "BIOES"])
@pytest.mark.parametrize(
    ("label", "expected"), [("PER", [(0, 2), (2, 4), (4, 6)]), ("LOC", [(0, 4), (4, 6)])]
)
def test_scores_hold_the_barriers_however_much_the_network_would_cross(scheme, label, expected):
    tagset = TagSet(("LOC", "PER"), scheme)
    wanted = 5.0 * (tagset.label_of == tagset.labels.index(label)) * (1 + tagset.continues)

    def scorer(windows):
        return collate(windows)["unit_mask"][..., None] * wanted

    scorer.batch_limits, scorer.score_batches = (64, 8), lambda batches: map(scorer, batches)
    segmenter = Segmenter.of([marked("[甲\n甲|LOC][甲|PER]")])
    encoded = Featurizer(character_tokenizer(["甲"]), 16, segmenter=segmenter)("甲甲\n甲甲\t甲甲")
    decoder = Decoder(tagset, Transitions.neutral(len(tagset)))
    [found] = decoder.decode(scores := score_texts([encoded], scorer, tagset))
    assert found == [TagSpan(*edges, label) for edges in expected]
    np.testing.assert_allclose(decoder.marginals(scores)[0][4, tagset.continues], 0, atol=1e-9)


@pytest.mark.slow
def test_labels_teach_a_type_to_cross_lines_and_it_stays_taught(model_folder, tmp_path):
    shiyi.train(forms(150), init=model_folder, output=tmp_path / "forms", epochs=8)
    assert shiyi.evaluate(tmp_path / "forms", UNSEEN_FORMS)["f1"] > 0.9
    model = shiyi.train(sentences(20), init=tmp_path / "forms", epochs=1)
    assert any("\n" in span.text for d in model.predict(UNSEEN_FORMS) for span in d.entities)


@pytest.mark.slow
def test_a_type_that_new_documents_do_not_label_is_kept(learn, seed):
    old = learn(complete=only("PER", forms(200)), epochs=5)
    model = shiyi.train(only("LOC", forms(100)), init=old, epochs=8, seed=seed)
    by_type = shiyi.evaluate(model, UNSEEN_FORMS)["per_label"]
    assert min(by_type[label]["f1"] for label in ("PER", "LOC")) > 0.85
    assert max(epoch["loss"] for epoch in model.pipeline.record["epochs"]) < 100


@pytest.mark.slow
def test_a_stray_label_across_a_line_neither_stops_training_nor_is_learned(learn):
    data = [*sentences(120), marked("请[闻雁\n温白|PER]说")]
    model = learn(data, epochs=3, missing="none", settings="training.dev_share = 0.0")
    assert not any("\n" in span.text for span in model(data[-1]).entities)


def test_version_1_reads_a_break_as_a_space_until_it_is_trained_again():
    old, spaced = shiyi.load(STORED / "v1" / "bert"), joined(sentences(5), " ")
    broken = replace(spaced, text=spaced.text.replace(" ", "\n"), entities=[])
    assert_same_predictions([old(broken)], [old(spaced)])
    assert (
        len(
            shiyi.train(sentences(9), init=old, epochs=1)
            .pipeline.tagger.featurizer(broken.text)
            .segments
        )
        == 5
    )


def test_a_model_reads_files_as_its_training_texts_were_read(train, model_folder, tmp_path):
    contracts = [joined(sentences(3, seed=seed), "\n") for seed in range(10)]
    train(contracts, output=tmp_path / "model", epochs=1)
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.txt").write_text(contracts[0].text, encoding="utf-8")

    def texts(model, **options):
        return [document.text for document in shiyi.predict(model, tmp_path / "in", **options)]

    assert texts(tmp_path / "model") == [contracts[0].text]
    lines = contracts[0].text.splitlines()
    assert texts(tmp_path / "model", split="lines") == texts(model_folder) == lines


def test_a_form_is_also_learned_in_excerpts_that_read_like_segments(model_folder):
    trained = shiyi.load(model_folder).pipeline.tagger.featurizer
    documents = forms(30)
    featurizer = replace(trained, segmenter=Segmenter.of(documents))
    corpus = Corpus.of([Dataset("forms", documents)], [], featurizer)
    cut = [example for example in corpus.examples if example.excerpts]
    assert len(corpus.windows) >= len(documents) + 2 * len(cut) > len(documents)
    for example in cut:
        units = example.encoded.units
        covered = [unit for w in example.excerpts for unit in range(w.place.start, w.place.stop)]
        assert covered == list(range(len(units)))
        for window in example.excerpts:
            lines = units.text[units.starts[window.place][0] : units.ends[window.place][-1]]
            assert f"\n{lines}\n" in f"\n{units.text}\n"
            np.testing.assert_equal(window.inputs, featurizer(lines).windows[0].inputs)
