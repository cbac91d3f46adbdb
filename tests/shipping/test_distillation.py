import json
import re

import numpy as np
import pytest

import shiyi
from shiyi import Document, ShiyiError, Span
from shiyi.core.tags import TagSet
from shiyi.evaluation.metrics import Tally
from shiyi.features.characters import character_tokenizer
from shiyi.features.featurizer import Featurizer
from shiyi.features.tokenizer import Units
from shiyi.objective.aligned_labels import align_labels
from shiyi.shipping import distillation
from shiyi.shipping.soft_labels import SoftLabels
from shiyi.shipping.swapping import swap_entities
from tests.helpers import QUICK, marked, record, sentences, unseen

STUDENT = "epochs = 6\n" + QUICK


@pytest.mark.slow
def test_a_student_learns_from_raw_text_and_exports(command, model_folder, base, seed, tmp_path):
    texts = [document.text for document in sentences(100, seed=5) + sentences(9, seed=5)]
    (tmp_path / "raw.txt").write_text("\n".join(texts), encoding="utf-8")
    (tmp_path / "quick.toml").write_text(f"seed = {seed}\n{STUDENT}")
    shiyi.export(model_folder, output=tmp_path / "teacher")
    status, _, errors = command(
        *("distill", tmp_path / "teacher", tmp_path / "raw.txt", "-o", tmp_path / "student"),
        *("--base", base, "--config", tmp_path / "quick.toml"),
    )
    assert status == 0, errors
    assert f"left out {len(texts) - len(set(texts))} blank or repeated texts" in errors
    assert record(tmp_path / "student")["settings"]["encoder"] == "bilstm"
    assert "model-labelled" in (tmp_path / "student" / "README.md").read_text(encoding="utf-8")
    assert shiyi.evaluate(shiyi.export(tmp_path / "student"), unseen(40))["f1"] > 0.9


@pytest.mark.slow
def test_a_student_renames_test_labels_as_its_teacher_does(learn, base, seed, tmp_path, capsys):
    swapped = '[types]\nrename = { PER = "LOC", LOC = "PER" }'
    teacher = learn(sentences(100), epochs=8, settings=swapped)
    (tmp_path / "quick.toml").write_text(f"seed = {seed}\n{STUDENT}")
    capsys.readouterr()
    student = shiyi.distill(teacher, sentences(120), base=base, config=tmp_path / "quick.toml")
    summary = capsys.readouterr().err
    assert "agreement with the teacher" in summary
    assert re.search(r"Teacher +[\d,]+\s+Student +[\d.]+% +[\d,]+ \([\d.]+×\)", summary)
    assert "miss entities" not in summary
    assert [span.label for span in student("岑望舒住在雾溪镇。").entities] == ["LOC", "PER"]
    assert shiyi.evaluate(student, unseen(40))["f1"] > 0.9


@pytest.mark.slow
def test_a_small_student_keeps_two_layers_of_the_base(command, model_folder, base, seed, tmp_path):
    shiyi.write(sentences(120, seed=5), tmp_path / "raw.jsonl")
    (tmp_path / "quick.toml").write_text(f"seed = {seed}\n{STUDENT}")
    status, _, errors = command(
        *("distill", model_folder, tmp_path / "raw.jsonl", "-o", tmp_path / "student"),
        *("--size", "small", "--base", base, "--config", tmp_path / "quick.toml"),
    )
    assert status == 0, errors
    manifest = json.loads((tmp_path / "student" / "shiyi.json").read_bytes())
    assert manifest["steps"]["tagger"]["architecture"]["base"]["num_hidden_layers"] == 2
    assert shiyi.evaluate(shiyi.export(tmp_path / "student", int8=True), unseen(40))["f1"] > 0.9


@pytest.mark.slow
def test_a_student_can_be_trained_further(model_folder, base, learn, seed, tmp_path):
    (config := tmp_path / "quick.toml").write_text(f"seed = {seed}\n{STUDENT}")
    shiyi.distill(model_folder, sentences(80), base=base, config=config, output=tmp_path / "tiny")
    assert (
        shiyi.evaluate(learn(sentences(60), init=tmp_path / "tiny", epochs=3), unseen(40))["f1"]
        > 0.9
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("encoder", "settings"),
    [("flat", "model.width = 32"), ("bert-word", QUICK + "training.head_learning_rate = 2e-2")],
)
def test_a_config_can_choose_another_encoder(model_folder, base, seed, tmp_path, encoder, settings):
    (tmp_path / "words.txt").write_text("雾溪\n鹿鸣\n开会", encoding="utf-8")
    (config := tmp_path / "quick.toml").write_text(
        f'encoder = "{encoder}"\nlexicon = "words.txt"\nepochs = 8\n{settings}'
    )
    texts = [*sentences(120), "\u200b", "Hello 2024"]
    student = shiyi.distill(model_folder, texts, base=base, config=config, seed=seed)
    assert shiyi.evaluate(student, unseen(40))["f1"] > 0.7


def test_targets_are_soft_on_shared_units_and_the_entities_tags_on_others():
    text, tagset = "去Ab玩", TagSet(("LOC",), "BIOES")  # The tags are O, B, I, E and S.
    words = Units(text, *np.array([[1, 2, 3], [0, 1, 2], [0, 1, 3], [1, 3, 4]]))
    chances = np.float16([[[0.75, 0.25, 0, 0, 0], [0, 0, 0, 0, 1], [0.5, 0, 0, 0.5, 0]]])
    lesson = SoftLabels(Document(text, [Span(1, 3, "LOC")]), words, chances)
    encoded = Featurizer(character_tokenizer([text]), 16)(text)
    [window] = lesson.windows(
        encoded, align_labels(lesson.document, encoded.units, tagset.tracks), tagset
    )
    assert window.inputs["targets"][:, 0].tolist() == [
        [0.75, 0.25, 0, 0, 0],
        [0, 1, 0, 0, 0],
        [0, 0, 0, 1, 0],
        [0.5, 0, 0, 0.5, 0],
    ]


@pytest.mark.parametrize(
    ("correct", "enough", "advice"),
    [
        (60, 1, "overfits (F1 100.0% on its"),
        (100, 10**6, "trained on little text"),
        (100, 1, "would gain little"),
    ],
)
def test_when_more_text_is_advised(model_folder, capsys, monkeypatch, correct, enough, advice):
    monkeypatch.setattr(distillation, "_ENOUGH_TEXT", enough)
    model = shiyi.load(model_folder).pipeline
    known = list(model.run(sentences(20)))
    distillation._compare(
        model, model, Tally(correct=correct, predicted=100, labelled=100), known, known
    )
    assert advice in " ".join(capsys.readouterr().err.split())


def test_an_unknown_size_is_refused(model_folder):
    with pytest.raises(ShiyiError, match="must be tiny or small"):
        shiyi.distill(model_folder, ["好"], size="medium")


@pytest.mark.parametrize(("texts", "cause"), [(["", " "], "no text"), (["。"], "finds no entity")])
def test_text_that_teaches_nothing_is_refused(model_folder, base, texts, cause):
    with pytest.raises(ShiyiError, match=cause):
        shiyi.distill(model_folder, texts, base=base)


def test_swaps_keep_the_context_and_the_types():
    documents = [marked("[闻雁|P]去[鹿鸣|L]"), marked("请[岑望舒|P]来"), marked("好")]
    names = "闻雁", "岑望舒", "闻望舒", "闻舒", "岑雁", "岑望雁"
    swapped = list(swap_entities(documents, 200, seed=0))
    assert len(swapped) == 400
    assert set(swapped) == {text.format(name) for text in ("{}去鹿鸣", "请{}来") for name in names}


def test_an_inner_name_is_swapped_with_the_outer():
    documents = [
        Document("在鹿鸣馆", [Span(1, 4, "ORG"), Span(1, 3, "LOC")]),
        Document("云", [Span(0, 1, "ORG")]),
    ]
    swapped = set(swap_entities(documents, 50, seed=0))
    assert swapped == {"在鹿鸣馆", "在云", "鹿鸣馆", "云"}
