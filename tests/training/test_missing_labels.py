"""Learning from labels that miss entities."""

import json
from dataclasses import replace

import pytest

import shiyi
from shiyi.analysis.metrics import Tally, score
from shiyi.training.selection import keep_latest, merit
from tests.helpers import PEOPLE, PLACES, marked, only, record, sentences

TEST = sentences(100, seed=9)


def test_auto_learns_the_rate_and_finds_what_none_cannot(train, tmp_path, capsys):
    data = sentences(600, labelled=0.3)
    auto = train(data, output=tmp_path / "model", epochs=8)
    assert shiyi.evaluate(auto, TEST)["f1"] > 0.95
    rate = record(tmp_path / "model")["annotation_rate"]
    assert rate == pytest.approx(0.3, abs=0.05)
    assert f"About {rate:.0%} of the entities seem to be labelled" in capsys.readouterr().err
    # Dropout on a random base skews probabilities too much for a comparison with one half.
    settings = "training.dev_share = 0.0\nmodel.dropout = 0.0"
    ordinary = train(data, missing="none", epochs=8, settings=settings)
    assert shiyi.evaluate(ordinary, TEST)["recall"] < 0.5


def test_reviewing_some_names_does_not_teach_that_the_others_are_none(train):
    def reviewed(source):
        for given, true in zip(sentences(600, labelled=0.3), sentences(600), strict=True):
            missed = set(true.entities) - set(given.entities)
            found = [replace(s, source=source) for s in missed if s.text in PEOPLE[:3] + PLACES[:3]]
            yield replace(given, entities=[*given.entities, *found])

    aware, plain = (train(list(reviewed(source)), epochs=8) for source in ("audit", None))
    assert shiyi.evaluate(aware, TEST)["recall"] > 0.95 > shiyi.evaluate(plain, TEST)["recall"]
    assert aware._record["annotation_rate"] == pytest.approx(0.6 + 0.4 * 0.3, abs=0.1)


def test_each_source_has_its_own_rates(train, tmp_path):
    people, places = only("PER", sentences(150)), only("LOC", sentences(150, labelled=0.5, seed=1))
    model = train(people, places, complete=sentences(10, seed=2), output=tmp_path / "m", epochs=12)
    rates = [source["rates"] for source in record(tmp_path / "m")["sources"]]
    assert rates == [
        {"LOC": 0, "PER": pytest.approx(1, abs=0.15)},
        {"LOC": pytest.approx(0.5, abs=0.15), "PER": 0},
        {"LOC": 1, "PER": 1},
    ]
    assert shiyi.evaluate(model, TEST)["f1"] > 0.95


@pytest.mark.parametrize("crf", ["true", "false"])
def test_pu_removes_missed_entities_and_lists_them(train, tmp_path, crf):
    listing = tmp_path / "removed.jsonl"
    settings = f"model.crf = {crf}\npu.removed_file = '{listing}'"
    model = train(
        sentences(400, labelled=0.4),
        output=tmp_path / "m",
        missing="pu",
        epochs=10,
        settings=settings,
    )

    runs = [json.loads(line) for line in listing.read_text(encoding="utf-8").splitlines()]
    removed, pu = "".join(run["text"] for run in runs), record(tmp_path / "m")["pu"]
    assert len(removed) == pu["removed_units"]
    assert sum(character in "".join(PEOPLE + PLACES) for character in removed) > 0.85 * len(removed)
    assert pu["estimated_rate"] == pytest.approx(0.4, abs=0.1)
    assert shiyi.evaluate(model, TEST)["f1"] > 0.85


def test_a_short_run_does_not_take_complete_labels_for_partial_ones(train):
    model = train(sentences(80), missing="pu", epochs=1)
    assert model._record["pu"]["estimated_rate"] > 0.9


def test_a_given_lambda_is_used_as_it_is_and_spares_complete_sources(train, tmp_path, capsys):
    settings = "[pu]\nremoval_share = 0.25\nwarmup_epochs = 1\nnegative_ratio = 0"
    data = [marked("[青禾镇|LOC]和白鹭湾通车了")] * 10
    train(data, complete=data, output=tmp_path / "m", missing="pu", epochs=1, settings=settings)
    assert record(tmp_path / "m")["pu"]["removed_units"] == 18  # A quarter of 70, rounded up.
    assert "Estimating" not in capsys.readouterr().err


def test_text_that_is_all_unknown_does_not_make_everything_an_entity(train, caplog):
    data = [replace(d, unknown=[(0, len(d.text))]) for d in sentences(100)]
    assert shiyi.evaluate(train(data, epochs=15), TEST)["precision"] > 0.95
    assert "marked unknown" in caplog.text


def test_a_find_that_the_dev_labels_miss_is_unverified_not_wrong():
    dev, truth = marked("[青禾镇|LOC]和白鹭湾通车了"), marked("[青禾镇|LOC]和[白鹭湾|LOC]通车了")
    one, both = (score([(dev, truth.entities[:count])]).micro for count in (1, 2))
    assert (one.recall, both.recall) == (1, 1)
    assert (one.unverified, both.unverified) == (0, 1)


def test_merit_prefers_the_truly_better_model_where_dev_f1_does_not():
    # 1,000 true entities, 200 of them labelled. Both models are always right.
    timid, thorough = Tally(80, 400, 200), Tally(190, 950, 200)
    memoriser = Tally(100, 300, 200)
    assert memoriser.f1 > thorough.f1
    assert merit(thorough) > merit(memoriser) > merit(timid)


def test_an_earlier_epoch_is_kept_only_if_clearly_better():
    assert keep_latest([Tally(70, 300, 100), Tally(69, 300, 100)])
    assert not keep_latest([Tally(70, 300, 100), Tally(55, 250, 100)])
    assert keep_latest([Tally(0, 0, 100), Tally(0, 0, 100)])


def test_the_chosen_epoch_is_the_one_that_is_saved(train, tmp_path, monkeypatch):
    monkeypatch.setattr("shiyi.training.loop.keep_latest", lambda epochs: len(epochs) == 1)
    dev = sentences(30, seed=3)
    model = train(sentences(30), dev=dev, output=tmp_path / "m", epochs=15)
    first, *_, last = (Tally(**epoch["dev"]) for epoch in record(tmp_path / "m")["epochs"])
    assert shiyi.evaluate(model, dev)["f1"] == pytest.approx(first.f1, abs=0.02)
    assert first.f1 < last.f1 - 0.3
