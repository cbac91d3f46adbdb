"""Rules go into a model once, and hold wherever it then runs. So do thresholds by type."""

import json
import pickle
import shutil
from pathlib import Path

import pytest
import spacy

import shiyi
from shiyi import ShiyiError
from shiyi.rules import rules
from tests.helpers import QUICK, marked, sentences, triples

TYPES = r"""
[PER]
never = "never.txt"

[LOC]
always = ["雾溪镇图书馆"]

["电话"]
pattern = '1\d\d-\d{4}-\d{4}'
"""
EXPECTED = marked("岑望舒住在[雾溪镇图书馆|LOC]。[138-0013-8000|电话]")
PLAIN = "闻雁住在鹿鸣。"
SLOW = {"ID": {"pattern": "(a|aa)+$"}}


@pytest.fixture(scope="module")
def types(tmp_path_factory):
    folder = tmp_path_factory.mktemp("types")
    (folder / "never.txt").write_text("岑望舒\n", encoding="utf-8")
    (folder / "types.toml").write_text(TYPES, encoding="utf-8")
    return folder / "types.toml"


@pytest.fixture(scope="module")
def ruled(exported, types, tmp_path_factory):
    """Its types file is gone, as on the machine that a model is shipped to."""
    copy = shutil.copytree(types.parent, tmp_path_factory.mktemp("ruled") / "types")
    shiyi.export(exported, types=copy / "types.toml", output=copy.parent / "model")
    shutil.rmtree(copy)
    return copy.parent / "model"


@pytest.fixture
def model(ruled):
    return shiyi.load(ruled)


def obeys(model):
    return model(EXPECTED.text).entities == EXPECTED.entities


def test_rules_beat_the_network_and_add_a_type(exported, model):
    assert [s.text for s in shiyi.load(exported)(EXPECTED.text).entities][:2] == [
        "岑望舒",
        "雾溪镇",
    ]
    found = model(EXPECTED.text, min_score=1)
    assert found.entities == EXPECTED.entities
    assert {(span.source, span.score) for span in found.entities} == {("rule", 1)}
    assert [(span.text, span.source) for span in model(PLAIN).entities] == [
        ("闻雁", None),
        ("鹿鸣", None),
    ]
    assert model.labels == ("LOC", "PER", "电话")
    assert obeys(pickle.loads(pickle.dumps(model)))


def test_evaluate_knows_a_rules_type(model, caplog):
    assert shiyi.evaluate(model, [EXPECTED])["per_label"]["电话"]["f1"] == 1
    assert "does not know" not in caplog.text


def test_a_table_replaces_its_types_rules_and_a_bare_name_does_not(model):
    assert obeys(shiyi.export(model, types="PER,电话"))
    changed = shiyi.export(model, types={"PER": {"never": []}})
    assert [s.label for s in changed(EXPECTED.text).entities] == ["PER", "LOC", "电话"]


@pytest.mark.slow
def test_rules_pass_from_training_to_every_descendant(command, learn, base, types, tmp_path):
    shiyi.write(sentences(100), tmp_path / "train.jsonl")
    (tmp_path / "quick.toml").write_text(f"epochs = 6\n{QUICK}")
    quick = ["--base", base, "--config", tmp_path / "quick.toml"]
    status, _, errors = command(
        "train", tmp_path / "train.jsonl", "--types", types, "-o", tmp_path / "model", *quick
    )
    assert status == 0, errors
    assert "has rules for PER, LOC, 电话. Only rules find 电话." in errors
    assert "电话" in (tmp_path / "model" / "README.md").read_text(encoding="utf-8")
    teacher = shiyi.load(tmp_path / "model")
    texts = [*sentences(60), EXPECTED]
    student = shiyi.distill(teacher, texts, base=base, config=tmp_path / "quick.toml")
    heir = learn(sentences(20), init=teacher, epochs=1, types={"ID": {"always": ["k7"]}})
    assert all(map(obeys, [teacher, student, heir, shiyi.export(teacher)]))
    assert student.labels == teacher.labels
    assert heir.labels == (*teacher.labels, "ID")


@pytest.mark.slow
def test_rules_follow_the_configs_names_and_revive_an_ignored_type(learn):
    settings = '[types]\nrename = { LOC = "PLACE" }\nignore = ["PER"]'
    types = {"LOC": {"always": ["图书馆"]}, "PER": {"always": ["闻雁"]}}
    model = learn(sentences(20), epochs=1, settings=settings, types=types)
    assert model.labels == ("PLACE", "PER")
    assert shiyi.evaluate(model, [marked("[闻雁|PER][图书馆|LOC]")])["f1"] == 1


def test_the_server(serve):
    client = serve()

    def entities(text, **body):
        reply = client.post("/v1/predict", json={"texts": [text], **body})
        return [(e["text"], e.get("source")) for e in reply.json()["documents"][0]["entities"]]

    assert entities(EXPECTED.text) == [("雾溪镇图书馆", "rule"), ("138-0013-8000", "rule")]
    assert entities(PLAIN, min_score={"PER": 1}) == [("鹿鸣", None)]
    refused = client.post("/v1/predict", json={"texts": [], "min_score": {"ORG": 1}})
    assert refused.status_code == 422
    assert "min_score names 'ORG'" in refused.json()["detail"]


class TestASlowPattern:
    @pytest.fixture
    def model(self, exported, monkeypatch):
        monkeypatch.setattr(rules, "_SECONDS_FOR_A_TEXT", 0.05)
        return shiyi.export(exported, types=SLOW)

    def test_fails_one_request_by_name(self, serve):
        client = serve()
        reply = client.post("/v1/predict", json={"texts": ["a" * 80 + "!"]})
        assert reply.status_code == 422
        assert "(a|aa)+$" in reply.json()["detail"]
        assert client.post("/v1/predict", json={"texts": ["aaa"]}).is_success


@pytest.mark.parametrize("min_score", [{"PER": 1}, "PER=1"])
def test_spacy(ruled, tmp_path, min_score):
    nlp = spacy.blank("zh")
    nlp.add_pipe("shiyi", config={"model": str(ruled), "min_score": min_score})
    nlp.to_disk(tmp_path / "pipeline")
    nlp = spacy.load(tmp_path / "pipeline")
    found = [(e.start_char, e.end_char, e.label_) for e in nlp(EXPECTED.text).ents]
    assert found == triples(EXPECTED)
    assert [entity.text for entity in nlp(PLAIN).ents] == ["鹿鸣"]


@pytest.mark.slow
@pytest.mark.extended
def test_ray(model):
    found = shiyi.predict(model, [EXPECTED.text, PLAIN], min_score={"PER": 1}, ray=True)
    assert found == [EXPECTED, marked("闻雁住在[鹿鸣|LOC]。")]


@pytest.mark.parametrize(
    ("flags", "labels"),
    [
        ("--min-score 0.1", ["PER", "LOC"]),
        ("--min-score 1", []),
        ("--min-score PER=1", ["LOC"]),
        ("--min-score PER=0.1,1", ["PER"]),
        ("--min-score PER=1 --min-score=LOC=1", []),
        ("--min-score 1 --min-score 0", ["PER", "LOC"]),
    ],
)
def test_the_flag_takes_a_threshold_for_each_type(command, ruled, flags, labels):
    _, printed, _ = command("predict", ruled, "--text", PLAIN, *flags.split())
    assert [entity["label"] for entity in json.loads(printed)["entities"]] == labels


@pytest.mark.parametrize("min_score", ["PER=2", "PER", "per=0.5", {"PER": None}, "nan", ""])
def test_a_wrong_threshold_is_refused(model, min_score):
    with pytest.raises(ShiyiError, match="--min-score"):
        model(PLAIN, min_score=min_score)


def test_a_mistake_in_the_types_comes_before_any_work(command, exported, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("types.toml").write_text('[A]\nalways = ["x"]\nnever = ["x"]')
    for arguments in ["train", "absent.jsonl"], ["export", exported]:
        status, _, errors = command(*arguments, "--types", "types.toml", "-o", "model")
        assert status == 2
        assert "types.toml: [\"A\"] always holds 'x'" in errors
