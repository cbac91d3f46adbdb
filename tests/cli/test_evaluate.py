import json
import random

import pytest
from seqeval.metrics import classification_report
from seqeval.scheme import IOB2, IOBES

import shiyi
from tests.helpers import marked, sentences


@pytest.mark.parametrize(("scheme", "letters"), [(IOB2, "BI"), (IOBES, "BIES")])
def test_a_column_file_of_any_tags_scores_as_in_seqeval(command, tmp_path, scheme, letters):
    chance = random.Random(0)
    entity = {IOB2: ["B-{}", "I-{}"], IOBES: ["B-{}", "E-{}"]}[scheme]
    tags = ["O", *(f"{letter}-{label}" for letter in letters for label in "XYZ")]
    gold = [
        [tag.format(label) for label in chance.choices("XY", k=2) for tag in [*entity, "O"]]
        for _ in range(200)
    ]
    noisy = [[chance.choice(tags) if chance.random() < 0.2 else t for t in row] for row in gold]
    for name, side in {"gold": gold, "noisy": noisy}.items():
        blocks = ("".join(f"好 {tag}\n" for tag in row) for row in side)
        (tmp_path / name).write_text("\n".join(blocks), encoding="utf-8")

    _, out, err = command("evaluate", tmp_path / "noisy", tmp_path / "gold", "--json")
    found = json.loads(out)
    report = classification_report(
        gold, noisy, mode="strict", scheme=scheme, output_dict=True, zero_division=0
    )
    rows = {"micro avg": found, "macro avg": found["macro"], **found["per_label"]}
    for name, figures in rows.items():
        expected = [report[name][key] for key in ("precision", "recall", "f1-score")]
        assert [figures[key] for key in ("precision", "recall", "f1")] == pytest.approx(expected)
    assert "malformed tag runs" in err
    assert "only lower bounds" in err


def test_a_models_predictions_score_as_the_model_does(model_folder, tmp_path):
    data = [*sentences(20, labelled=0.7), marked("[好好好|PER]住在鹿鸣。")]
    shiyi.predict(model_folder, reversed(data), output=tmp_path / "predicted.jsonl")
    assert shiyi.evaluate(tmp_path / "predicted.jsonl", data) == shiyi.evaluate(model_folder, data)


def test_predictions_must_cover_the_labelled_texts(caplog):
    labelled = [marked("[闻雁|PER]来了"), marked("[鹿鸣|LOC]很好")]
    with pytest.raises(shiyi.ShiyiError, match=r"no prediction for labelled document 2.*鹿鸣"):
        shiyi.evaluate(labelled[:1], labelled)
    assert shiyi.evaluate(labelled, labelled[:1])["f1"] == 1
    assert "left out 1 document that the labelled data lacks" in caplog.text


def test_a_report_replaces_nothing_unasked(command, tmp_path):
    data, report = tmp_path / "data.jsonl", tmp_path / "report.html"
    shiyi.write(sentences(5), data)
    arguments = "evaluate", data, data, "--report"
    assert [command(*arguments, report)[0] for _ in range(2)] == [0, 2]
    assert command(*arguments, report, "--overwrite")[0] == 0
    assert command(*arguments, data, "--overwrite")[0] == 2


def test_training_texts_are_counted_in_a_warning(train, tmp_path, caplog):
    first, second, new = (marked(f"[闻雁|PER]{verb}了") for verb in "来走笑")
    train([first] * 4, output=tmp_path / "parent", epochs=1)
    train([second] * 4, init=tmp_path / "parent", output=tmp_path / "model", epochs=1)
    shiyi.evaluate(tmp_path / "model", [new, marked("[闻雁|PER]")])
    assert "was trained on" not in caplog.text
    shiyi.evaluate(tmp_path / "model", [first, second, new])
    assert "was trained on 2 of 3 texts" in caplog.text


def test_overconfident_scores_are_not_taken_for_missing_labels():
    guesses = (shiyi.Span(0, 1, "LOC", score=0.85 + n % 2 / 10) for n in range(100))
    predicted = [shiyi.Document(f"镇{n}", [guess]) for n, guess in enumerate(guesses)]
    labelled = [shiyi.Document(d.text, d.entities * (n < 45)) for n, d in enumerate(predicted)]
    found = shiyi.evaluate(predicted, labelled)
    assert (found["precision"], "estimate" in found) == (0.45, False)


def test_a_type_in_one_document_shows_no_interval(command, tmp_path):
    sides = {
        "predicted": ["[闻雁|PER]和[他|PER]", "[鹿鸣|LOC]", "雾溪"],
        "labelled": ["[闻雁|PER]和他", "[鹿鸣|LOC]", "[雾溪|LOC]"],
    }
    files = [tmp_path / f"{side}.jsonl" for side in sides]
    for file, texts in zip(files, sides.values(), strict=True):
        shiyi.write(map(marked, texts), file)
    _, out, _ = command("evaluate", *files, "--report", tmp_path / "report.html")
    rows = [" ".join(line.split()) for line in out.splitlines()]
    assert {"PER 50.0 100.0 66.7 1", "LOC 100.0 50.0 66.7 0.0-100.0 2"} <= set(rows)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "0.0–100.0" in page
    assert "66.7–66.7" not in page


def finding(hits):
    """A document for each item, in which the one entity is marked or not."""
    return [marked(f"[镇|LOC]{n}" if hit else f"镇{n}") for n, hit in enumerate(hits)]


def test_the_paired_interval_shows_a_gain_where_separate_ones_overlap():
    labelled, better, worse = (finding(n < found for n in range(200)) for found in (200, 110, 100))
    first, second = shiyi.evaluate(better, labelled, against=worse), shiyi.evaluate(worse, labelled)
    assert first["f1_interval"][0] < second["f1_interval"][1]
    assert first["against"]["interval"][0] > 0
    assert first["against"]["f1"] == second["f1"] == pytest.approx(200 / 300)
    assert first["against"]["difference"] == pytest.approx(220 / 310 - 200 / 300)
    assert [each["document"] for each in first["differences"]] == list(range(100, 110))
    assert "against" not in second


def test_the_paired_interval_is_that_of_an_independent_bootstrap():
    chance = random.Random(0)
    hits = [(chance.random() < 0.8, chance.random() < 0.6) for _ in range(150)]

    def gap(sample):
        first, second = (2 * sum(side) / (sum(side) + 150) for side in zip(*sample, strict=True))
        return first - second

    gaps = sorted(gap(chance.choices(hits, k=150)) for _ in range(4000))
    model, other = map(finding, zip(*hits, strict=True))
    against = shiyi.evaluate(model, finding([True] * 150), against=reversed(other))["against"]
    assert against["difference"] == pytest.approx(gap(hits))
    assert against["interval"] == pytest.approx([gaps[100], gaps[3900]], abs=0.01)


@pytest.fixture
def compare(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(model, other, labelled, *options):
        for name, documents in {"model": model, "other": other, "test": labelled}.items():
            shiyi.write(documents, f"{name}.jsonl", overwrite=True)
        return command(
            "evaluate", "model.jsonl", "test.jsonl", "--against", "other.jsonl", *options
        )

    return run


def test_against_prints_the_difference_and_the_texts_with_the_largest_lead_first(compare):
    labelled = [marked(t) for t in ("[鹿鸣|LOC]", "😀[闻雁|PER]到[青禾镇|LOC]", "[雾溪|LOC]")]
    model = [marked("鹿鸣"), *labelled[1:]]
    other = [labelled[0], marked("😀[闻雁|PER]到[青禾|LOC]镇"), labelled[2]]
    found = json.loads(compare(model, other, labelled, "--json")[1])
    low, high = found["against"].pop("interval")
    assert found["against"] == pytest.approx({"f1": 3 / 4, "difference": 6 / 7 - 3 / 4}, abs=1e-4)
    assert low < 0 < high
    assert found["differences"][0] == {
        "document": 1,
        "text": "😀闻雁到青禾镇",
        "only_model": [{"start": 4, "end": 7, "label": "LOC", "text": "青禾镇", "right": True}],
        "only_other": [{"start": 4, "end": 6, "label": "LOC", "text": "青禾", "right": False}],
    }
    out = " ".join(compare(model, other, labelled)[1].split())
    assert "other.jsonl has F1 75.0. The difference is +10.7 (95% interval -" in out
    assert out.endswith("2 ✓ 青禾镇 LOC ✗ 青禾 LOC 1 ✓ 鹿鸣 LOC")


@pytest.mark.parametrize(
    ("model", "other", "verdict"),
    [
        (
            [1] * 20,
            [0] * 20,
            "The model is better. They differ on 20 texts; --json lists them all.",
        ),
        ([1, 0] * 10, [1] * 20, "The other is better. They differ on 10 texts."),
        ([1, 0] * 10, [0, 1] * 10, "cannot tell which is better."),
        ([1], [0], "cannot tell which is better."),
        ([1, 0], [1, 0], "+0.0 (95% interval +0.0 to +0.0). They predict the same entities."),
    ],
)
def test_against_says_which_is_better(compare, model, other, verdict):
    _, out, _ = compare(finding(model), finding(other), finding([1] * len(model)))
    assert verdict in " ".join(out.split())


def test_the_other_must_cover_the_labelled_texts_too(compare):
    status, out, err = compare(finding([1, 1]), finding([1]), finding([1, 1]))
    assert (status, out) == (2, "")
    assert "other.jsonl: there is no prediction for labelled document 2" in err


def test_the_other_may_be_a_model(model_folder, caplog):
    data = [*sentences(10), marked("[图书馆|ORG]")]
    against = shiyi.evaluate(data, data, against=shiyi.load(model_folder))["against"]
    assert "the other model cannot predict these entity types" in caplog.text
    assert against["f1"] == pytest.approx(shiyi.evaluate(model_folder, data)["f1"])
