"""A new step is one module and one entry in STEPS, and then every runtime has it."""

import json
from pathlib import Path

import pytest
import spacy
from fastapi.testclient import TestClient

import shiyi
from shiyi.runtime.steps import STEPS
from shiyi.serving.app import create_app
from tests.helpers import sentences

EXPORT = Path(__file__).parents[1] / "fixtures" / "models" / "v1" / "onnx"
TEXT = "岑望舒住在雾溪镇"
EXPECTED = [{"meaning": "a person"}, None]


@pytest.fixture
def model(monkeypatch, tmp_path):
    monkeypatch.setitem(STEPS, "meanings", "tests.runtime.meaning_step:MeaningStep")
    shiyi.export(EXPORT, types={"PER": {"description": "a person"}}, output=tmp_path / "model")
    return tmp_path / "model"


def extras(document):
    return [span.extra for span in document.entities]


def test_the_stored_model_and_python(model):
    manifest = json.loads((model / "shiyi.json").read_bytes())
    assert list(manifest["steps"]) == ["tagger", "meanings"]
    assert "meanings.json" in manifest["sha256"]
    assert extras(shiyi.load(model)(TEXT)) == EXPECTED
    shiyi.export(EXPORT, types={"PER": {"never": ["x"]}}, output=model, overwrite=True)


def test_training_stores_it_too(model, train):
    trained = train(sentences(5), types={"PER": {"description": "a person"}}, epochs=1)
    assert [type(step).__name__ for step in trained.pipeline.later_steps] == ["MeaningStep"]


def test_the_command_line_and_files(model, command, tmp_path):
    command("predict", model, "--text", TEXT, "-o", tmp_path / "found.jsonl")
    command("convert", tmp_path / "found.jsonl", tmp_path / "copy.jsonl", "--split", "lines")
    assert extras(shiyi.read(tmp_path / "copy.jsonl")[0]) == EXPECTED
    _, _, err = command("convert", tmp_path / "found.jsonl", tmp_path / "found.conll")
    assert "extra fields of 1 entity" in err


def test_the_server(model):
    app = create_app(shiyi.load(model), token=None, max_characters=100, max_queue=100)
    [document] = TestClient(app).post("/v1/predict", json={"texts": [TEXT]}).json()["documents"]
    assert [entity.get("meaning") for entity in document["entities"]] == ["a person", None]


def test_spacy(model):
    nlp = spacy.blank("zh")
    nlp.add_pipe("shiyi", config={"model": str(model)})
    assert nlp(TEXT).spans["shiyi"].attrs["extra"] == [{"meaning": "a person"}, {}]


@pytest.mark.slow
@pytest.mark.extended
def test_ray(model):
    assert extras(shiyi.predict(model, [TEXT], ray=True)[0]) == EXPECTED


def test_a_step_that_this_release_lacks_asks_for_an_upgrade(model, monkeypatch):
    monkeypatch.delitem(STEPS, "meanings")
    with pytest.raises(shiyi.ShiyiError, match=r"the step 'meanings'.*upgrade shiyi"):
        shiyi.load(model)
