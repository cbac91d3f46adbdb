import hashlib
import json
import pickle
import shutil
from pathlib import Path

import pytest
import safetensors.numpy

import shiyi
from shiyi import ShiyiError
from shiyi.runtime import folder as folder_module
from shiyi.runtime.folder import load_model, save_model
from shiyi.runtime.manifest import FORMAT_VERSION
from tests.helpers import assert_same_predictions, save_tiny_base, sentences

STORED = Path(__file__).parents[1] / "fixtures" / "models"


@pytest.fixture
def copy(model_folder, tmp_path):
    return shutil.copytree(model_folder, tmp_path / "model")


def edit_manifest(folder, change):
    manifest = json.loads((folder / "shiyi.json").read_bytes())
    change(manifest)
    (folder / "shiyi.json").write_text(json.dumps(manifest))


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("stored", sorted(STORED.glob("v*/*.jsonl")), ids=lambda file: file.stem)
def test_a_stored_model_predicts_as_it_did(stored):
    expected = shiyi.read(stored)
    assert any(document.entities for document in expected)
    found = shiyi.load(stored.with_suffix("")).predict(expected)
    assert_same_predictions(found, expected)
    for document, old in zip(found, expected, strict=True):
        assert (document.relations, document.records) == (old.relations, old.records)


def test_every_format_version_has_a_stored_model():
    versions = {json.loads(f.read_bytes())["format_version"] for f in STORED.rglob("shiyi.json")}
    assert versions == set(range(1, FORMAT_VERSION + 1))


def test_version_1_goes_on_reading_the_marker_before_a_word(tmp_path):
    def first_token(folder):
        tokenizer = load_model(folder).tagger.featurizer.tokenizer
        units = tokenizer("岑望舒")
        return tokenizer.vocabulary.id_to_token(units.token_ids[units.tokens[0]])

    old = STORED / "v1" / "sentencepiece"
    save_model(load_model(old), tmp_path / "saved again", overwrite=False)
    assert first_token(old) == first_token(tmp_path / "saved again") == "▁"
    assert first_token(STORED / "v2" / "sentencepiece") == "岑"


def test_a_model_outlives_its_base_and_names_no_local_path(train, tmp_path):
    base = save_tiny_base(tmp_path / "base")
    trained = train(sentences(40), base=base, output=tmp_path / "model", epochs=8)
    shutil.rmtree(base)
    moved = (tmp_path / "model").rename(tmp_path / "别处")
    assert_same_predictions(shiyi.load(moved).predict(sentences(5)), trained.predict(sentences(5)))
    assert {file.suffix for file in moved.iterdir()} == {".json", ".safetensors", ".md"}
    assert not any(tmp_path.name.encode() in content for content in contents(moved).values())


@pytest.mark.parametrize(
    "name", ["model.safetensors", "transitions.safetensors", "tokenizer.json", "shiyi.json"]
)
def test_a_missing_or_truncated_file_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-20])
    with pytest.raises(ShiyiError, match=f"damaged: {name}"):
        shiyi.load(copy)
    (copy / name).unlink()
    with pytest.raises(ShiyiError, match=name):
        shiyi.load(copy)


def test_a_deleted_weight_is_refused_even_with_a_matching_checksum(copy):
    file = copy / "model.safetensors"
    weights = safetensors.numpy.load(file.read_bytes())
    del weights["head.bias"]
    file.write_bytes(safetensors.numpy.save(weights))
    checksum = hashlib.sha256(file.read_bytes()).hexdigest()
    edit_manifest(copy, lambda manifest: manifest["sha256"].update({file.name: checksum}))
    with pytest.raises(ShiyiError, match="damaged: its weights do not fit"):
        shiyi.load(copy)


def test_a_newer_format_asks_for_an_upgrade(copy):
    edit_manifest(copy, lambda manifest: manifest.update(format_version=99, novelty=True))
    with pytest.raises(ShiyiError, match=r"version 99.*upgrade shiyi"):
        shiyi.load(copy)


def test_a_failed_save_leaves_the_old_model_whole(copy, monkeypatch):
    before, parts = contents(copy), load_model(copy)

    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(folder_module, "write_json", full_disk)
    with pytest.raises(ShiyiError, match="No space left"):
        save_model(parts, copy, overwrite=True)
    assert contents(copy) == before
    assert list(copy.parent.iterdir()) == [copy]


def test_a_model_is_replaced_only_when_asked(copy, train):
    before = contents(copy)
    with pytest.raises(ShiyiError, match="--overwrite"):
        train(sentences(5), output=copy, epochs=1)
    assert contents(copy) == before
    train(sentences(5), output=copy, epochs=1, overwrite=True)
    assert contents(copy) != before
    assert list(copy.parent.iterdir()) == [copy]


def test_a_folder_of_other_things_is_never_replaced(train, tmp_path):
    (tmp_path / "thesis.txt").write_text("years of work")
    with pytest.raises(ShiyiError, match="not a shiyi model"):
        train(sentences(5), output=tmp_path, overwrite=True)
    assert contents(tmp_path) == {"thesis.txt": b"years of work"}


@pytest.mark.parametrize("name", ["NOTES.md", "README.md"])
def test_a_users_writing_in_a_model_folder_is_never_deleted(copy, train, name):
    with (copy / name).open("a") as file:
        file.write("mine")
    with pytest.raises(ShiyiError, match=f"would delete {name}"):
        train(sentences(5), output=copy, overwrite=True)
    assert (copy / name).read_bytes().endswith(b"mine")


def test_an_output_that_cannot_be_written_is_refused_before_any_work(model_folder, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ShiyiError, match="cannot write here"):
        shiyi.distill(model_folder, [], output=tmp_path / "file" / "student")


@pytest.mark.parametrize("name", ["bert", "onnx"])
def test_a_model_can_be_sent_to_another_process(name):
    model, texts = shiyi.load(STORED / "v1" / name), ["岑望舒[SEP]住在雾溪镇"]
    assert_same_predictions(pickle.loads(pickle.dumps(model)).predict(texts), model.predict(texts))


def test_a_model_predicts_without_its_record(copy, caplog):
    name = "training.json"
    expected = shiyi.load(copy).predict(sentences(5))
    (copy / name).write_text("{")
    assert_same_predictions(shiyi.load(copy).predict(sentences(5)), expected)
    assert f"{name} is damaged" in caplog.text
    (copy / name).unlink()
    assert_same_predictions(shiyi.load(copy).predict(sentences(5)), expected)


@pytest.mark.parametrize(
    "damage",
    [
        lambda tracks: tracks[:1],
        lambda tracks: [*tracks, ["LOC"]],
        lambda tracks: tracks[::-1],
        lambda tracks: [[label.lower() for label in types] for types in tracks],
        lambda _: [],
        lambda _: None,
        lambda _: ["LOC", "PER"],
        lambda _: [[1], [2]],
    ],
    ids=["fewer", "more", "swapped", "renamed", "empty", "null", "not lists", "not names"],
)
def test_damaged_tracks_are_refused_before_any_network_is_built(tmp_path, damage):
    folder = shutil.copytree(STORED / "v3" / "nested", tmp_path / "model")
    edit_manifest(folder, lambda manifest: manifest.update(tracks=damage(manifest["tracks"])))
    with pytest.raises(ShiyiError, match=r"damaged: .*shiyi\.json"):
        load_model(folder)


def test_a_nested_model_without_its_tracks_is_not_read_as_flat(tmp_path):
    folder = shutil.copytree(STORED / "v3" / "nested", tmp_path / "model")
    edit_manifest(folder, lambda manifest: manifest.pop("tracks"))
    with pytest.raises(ShiyiError, match=r"damaged: shiyi\.json"):
        load_model(folder)


@pytest.mark.parametrize(
    ("stored", "claim"), [("v2/sentencepiece", "do not nest"), ("v3/nested", "may overlap")]
)
def test_a_model_saved_again_predicts_alike_and_says_if_it_nests(tmp_path, stored, claim):
    save_model(load_model(STORED / stored), tmp_path / "m", overwrite=False)
    expected = shiyi.read(STORED / f"{stored}.jsonl")
    assert_same_predictions(shiyi.load(tmp_path / "m").predict(expected), expected)
    assert f"Entities {claim}" in (tmp_path / "m" / "README.md").read_text(encoding="utf-8")
