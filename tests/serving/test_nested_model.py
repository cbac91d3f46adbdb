"""A nested model's entities arrive whole, wherever it runs and whatever they are written to."""

import pickle
import sys

import pytest
import spacy
from rich.text import Text

import shiyi
from tests.helpers import assert_same_predictions, nested, triples, unseen
from tests.runtime.test_folder import STORED
from tests.serving.test_spacy_component import offsets

MODEL = STORED / "v3" / "nested"
TEXT = "岑望舒住在雾溪镇公司合作。"
ENTITIES = [(0, 3, "HOST"), (0, 3, "PER"), (5, 8, "LOC"), (5, 10, "ORG"), (8, 12, "DEAL")]
EXPECTED = shiyi.read(MODEL.with_suffix(".jsonl"))


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported") / "model"
    shiyi.export(MODEL, output=folder)
    return folder


def test_an_export_predicts_as_pytorch_does_and_can_be_sent_on(model):
    assert triples(model(TEXT)) == ENTITIES
    assert_same_predictions(pickle.loads(pickle.dumps(model)).predict(EXPECTED), EXPECTED)


def test_int8_keeps_the_inner_entities():
    test = nested(unseen(40))
    scores = shiyi.evaluate(shiyi.export(MODEL, int8=True, check=test), test)
    assert min(row["f1"] for row in scores["per_label"].values()) > 0.9


def test_each_route_of_the_server_returns_them_all(serve):
    client = serve()
    [record] = client.post("/v1/predict", json={"texts": [TEXT]}).json()["documents"]
    assert [(e["start"], e["end"], e["label"]) for e in record["entities"]] == ENTITIES

    doccano = client.post("/v1/doccano", json={"text": TEXT}).json()["entities"]
    assert [(e["start_offset"], e["end_offset"], e["label"]) for e in doccano] == ENTITIES

    [task] = client.post("/predict", json={"tasks": [{"data": {"text": TEXT}}]}).json()["results"]
    values = [region["value"] for region in task["result"]]
    assert [(value["start"], value["end"], *value["labels"]) for value in values] == ENTITIES
    # Label Studio takes results with one id for one region.
    ids = [region["id"] for region in task["result"] if "id" in region]
    assert len(ids) == len(set(ids))


@pytest.mark.parametrize("language", ["zh", "xx"])
def test_spacy_has_them_all_in_a_span_group_and_the_longest_in_ents(exported, model, language):
    nlp = spacy.blank(language)
    nlp.add_pipe("shiyi", config={"model": str(exported)})
    doc, scores = nlp(TEXT), [span.score for span in model(TEXT).entities]
    assert offsets(doc.spans["shiyi"]) == ENTITIES
    assert doc.spans["shiyi"].attrs["scores"] == pytest.approx(scores)
    assert scores[1] > scores[0]
    assert offsets(doc.ents) == [(0, 3, "PER"), (5, 10, "ORG")]


@pytest.mark.slow
@pytest.mark.extended
def test_ray_returns_them_all(exported):
    assert_same_predictions(shiyi.predict(exported, EXPECTED, ray=True), EXPECTED)


def test_rules_keep_the_entities_around_them(exported):
    types = {"TEA": {"pattern": "茶业"}, "LOC": {"always": ["鹿鸣"]}, "HOST": {"never": ["岑望舒"]}}
    ruled = shiyi.export(exported, types=types)
    found = ruled("岑望舒住在鹿鸣云茶业。").entities
    assert [(span.text, span.label, span.source) for span in found] == [
        ("岑望舒", "PER", None),
        ("鹿鸣", "LOC", "rule"),
        ("鹿鸣云茶业", "LOC", None),
        ("茶业", "TEA", "rule"),
    ]


def test_a_threshold_for_the_outer_type_leaves_the_inner(model):
    assert triples(model(TEXT, min_score={"ORG": 1})) == [e for e in ENTITIES if e[2] != "ORG"]


def test_the_terminal_and_a_notebook_show_them_all(command, exported, model, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = Text.from_ansi(command("predict", exported, "--text", TEXT)[1]).plain
    assert (
        "[[岑望舒 PER] HOST]住在[[雾溪镇 LOC]公司 ORG]合作。\nOverlapping: [公司合作 DEAL]" in shown
    )
    assert model(TEXT)._repr_html_().count("<mark") == len(ENTITIES)
