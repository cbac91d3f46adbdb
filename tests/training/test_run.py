"""A run from the user's side: repeatable, resumable, and frank about what went wrong."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import torch

import shiyi
from shiyi import Document, ShiyiError, Span
from shiyi.config.presets import PRESETS
from shiyi.io.terminal import messages
from shiyi.nn.backbone import Backbone
from shiyi.training import cache, loop
from shiyi.training.checkpoints import Checkpoints
from tests.helpers import (
    PLACES,
    QUICK,
    UNSEEN_PLACES,
    marked,
    record,
    save_tiny_base,
    sentences,
    unseen,
)

DATA = sentences(300, labelled=0.7)


def forty(places):
    return [
        marked(f"{'今天明早'[: n % 4]}去[{places[n % 23]}|LOC]{'好' * (n // 20)}")
        for n in range(40)
    ]


FORTY_PLACES = forty(PLACES)


def checksums(folder):
    return json.loads((folder / "shiyi.json").read_bytes())["sha256"]


@pytest.fixture
def interrupt_after(monkeypatch):
    """Press Ctrl-C once, after this many training steps. Returns the counter of steps."""

    def arrange(steps):
        step, count = loop.Loop._update, iter(range(10**6))

        def maybe_step(self, batch):
            if next(count) == steps:
                raise KeyboardInterrupt
            step(self, batch)

        monkeypatch.setattr(loop.Loop, "_update", maybe_step)
        return count

    return arrange


@pytest.fixture
def frozen_runs(monkeypatch, tmp_path):
    """With an empty cache, the number of windows in each batch that the frozen layers ran on."""
    monkeypatch.setenv("SHIYI_CACHE", str(tmp_path / "cache"))
    sizes, run = [], Backbone.frozen_states
    monkeypatch.setattr(
        Backbone, "frozen_states", lambda self, x: sizes.append(len(x["token_ids"])) or run(self, x)
    )
    return sizes


@pytest.mark.slow
@pytest.mark.usefixtures("same_bits")
def test_the_seed_alone_decides_the_model(train, tmp_path, frozen_runs):
    for name, seed in [("cold", 1), ("warm", 1), ("other", 2)]:
        torch.rand(len(name))
        before = torch.get_rng_state()
        train(DATA, output=tmp_path / name, epochs=1, seed=seed)
        assert torch.equal(torch.get_rng_state(), before)
    assert checksums(tmp_path / "cold") == checksums(tmp_path / "warm")
    assert checksums(tmp_path / "cold") != checksums(tmp_path / "other")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "share"),
    [
        ({}, 0),
        ({}, 0.5),
        ({"preset": "vpn"}, 0.45),
        ({"missing": "pu"}, 0.65),  # In the warm-up: 20 steps estimate, 8 warm up and 12 retrain.
        ({"missing": "pu"}, 0.9),  # In the second step.
    ],
)
@pytest.mark.usefixtures("same_bits")
def test_resuming_gives_the_model_of_an_unbroken_run(
    train, tmp_path, monkeypatch, interrupt_after, capsys, options, share
):
    def run(name, **more):
        settings = "" if "preset" in options else QUICK
        train(DATA[:60], output=tmp_path / name, epochs=3, settings=settings, **options | more)

    monkeypatch.setitem(PRESETS["fast"]["training"], "min_updates", 0)
    steps_taken = interrupt_after(None)
    run("unbroken")
    if "preset" in options:  # Long epochs are saved on the way, too.
        monkeypatch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    interrupt_after(int(share * next(steps_taken)))
    with pytest.raises(KeyboardInterrupt):
        run("broken")
    assert not (tmp_path / "broken").exists()

    run("broken", resume=True)
    assert ("Resuming" in capsys.readouterr().err) == (share > 0)
    assert checksums(tmp_path / "broken") == checksums(tmp_path / "unbroken")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["broken", "unbroken"]


@pytest.mark.slow
def test_an_unfinished_run_is_neither_lost_nor_mixed_with_another(
    train, tmp_path, tmp_path_factory, interrupt_after
):
    other_base = tmp_path_factory.mktemp("base")
    options = {"output": tmp_path / "model", "epochs": 2}
    interrupt_after(25)
    with pytest.raises(KeyboardInterrupt):
        train(DATA, **options)
    with pytest.raises(ShiyiError, match="pass --resume"):
        train(DATA, **options)
    with pytest.raises(ShiyiError, match="differ from the unfinished run: data;"):
        train(DATA[1:], resume=True, **options)
    with pytest.raises(ShiyiError, match="differ from the unfinished run: missing;"):
        train(DATA, resume=True, missing="none", **options)
    with pytest.raises(ShiyiError, match="differ from the unfinished run: base;"):
        train(DATA, resume=True, base=save_tiny_base(other_base, hidden_size=16), **options)
    (tmp_path / "model.unfinished" / "training.checkpoint").write_bytes(b"torn")
    with pytest.raises(ShiyiError, match="checkpoint is damaged"):
        train(DATA, resume=True, **options)
    train(DATA, overwrite=True, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.slow
def test_frozen_layers_run_once_per_distinct_text_and_base(train, tmp_path, frozen_runs):
    distinct = len({document.text for document in DATA})
    train(DATA, epochs=2)
    assert sum(frozen_runs) == distinct
    train([*DATA, marked("去[鹿鸣|LOC]")], epochs=1, missing="none", seed=5)
    assert sum(frozen_runs) == distinct + 1
    train(DATA, epochs=1, base=save_tiny_base(tmp_path / "other", intermediate_size=16))
    assert sum(frozen_runs) == 2 * distinct + 1


@pytest.mark.slow
def test_a_full_cache_forgets_other_texts_and_a_broken_one_is_named(
    train, tmp_path, monkeypatch, frozen_runs
):
    train(DATA, epochs=1)
    monkeypatch.setattr(cache, "_SIZE_LIMIT", 0)
    train([marked("去[鹿鸣|LOC]")], epochs=1)
    [file] = (tmp_path / "cache").glob("*.sqlite")
    with closing(sqlite3.connect(file)) as database:
        assert database.execute("SELECT count(*) FROM states").fetchone() == (1,)
    file.write_bytes(b"not a database" * 100)
    with pytest.raises(ShiyiError, match=f"{file.name}.*delete this file"):
        train(DATA, epochs=1)


@pytest.mark.parametrize(
    ("settings", "changed"),
    [("", []), ("model.tuned_layers = 1", ["2"]), ("model.tuned_layers = 2", ["1", "2"])],
)
def test_only_the_top_layers_are_fine_tuned(train, base, settings, changed):
    from shiyi.nn.pretrained import Base

    before = Base(str(base)).layers(3).state_dict()
    tagger = train(DATA[:20], epochs=1, settings=settings).pipeline.tagger.backend.tagger
    after = tagger.backbone.model.cpu().state_dict()
    moved = {name.split(".")[2] for name in before if not torch.equal(before[name], after[name])}
    assert sorted(moved) == changed


@pytest.mark.slow
def test_the_defaults_learn_from_forty_sentences(train, caplog):
    assert shiyi.evaluate(train(FORTY_PLACES), forty(UNSEEN_PLACES))["f1"] > 0.9
    assert "predicts no entities" not in caplog.text


@pytest.mark.parametrize("dev", [None, FORTY_PLACES])
def test_a_model_that_predicts_nothing_gets_a_warning(learn, caplog, dev):
    data = [*FORTY_PLACES[:1], *(Document(document.text) for document in FORTY_PLACES * 3)]
    learn(data, dev=dev, missing="none", epochs=1, settings="training.batch_size = 4")
    assert "predicts no entities" in caplog.text
    assert "--missing auto" in caplog.text
    assert "learning rate" in caplog.text


def test_divergence_is_an_error_and_leaves_nothing_behind(train, tmp_path):
    with pytest.raises(ShiyiError, match="diverged"):
        train(DATA, output=tmp_path / "model", settings="training.head_learning_rate = 1e30")
    assert list(tmp_path.iterdir()) == []


def test_types_are_merged_and_ignored_in_training_and_in_evaluation(learn, tmp_path, caplog):
    def spelled(documents):
        return [
            Document(d.text, [Span(s.start, s.end, f"{s.label}.{len(s.text)}") for s in d.entities])
            for d in documents
        ]

    settings = (
        '[types]\nignore = ["LOC.2", "LOC.3", "TYPO"]\nrename = {"PER.2" = "人", "PER.3" = "人"}'
    )
    learn(spelled(sentences(100)), output=tmp_path / "model", epochs=8, settings=settings)
    scores = shiyi.evaluate(tmp_path / "model", spelled(unseen(40)))
    assert {label: row["support"] for label, row in scores["per_label"].items()} == {"人": 40}
    assert scores["f1"] > 0.9
    assert "TYPO" in caplog.text


def test_label_words_are_shown(train, capsys):
    data = [marked("去[青禾镇|LOC]"), marked("去[青鸣|LOC]了")]
    train(data, preset="vpn", epochs=1, verbose=True)
    lines = [" ".join(line.split()) for line in capsys.readouterr().err.splitlines()]
    assert {"O 去 0.67 了 0.33", "B-LOC 青 1.00", "I-LOC 禾 0.33 镇 0.33 鸣 0.33"} <= set(lines)


def test_a_base_for_another_language_gets_a_warning(train, caplog):
    train([marked("[Москва|LOC] очень большая")], epochs=1)
    assert "choose a base model for this language" in caplog.text


@pytest.mark.slow
@pytest.mark.usefixtures("same_bits")
def test_runs_in_two_threads_each_follow_their_own_seed(learn, tmp_path):
    def run(name, seed):
        learn(DATA[:100], output=tmp_path / name, epochs=2, seed=seed)
        return checksums(tmp_path / name)

    alone = [run("a", 1), run("b", 2)]
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(run, "cd", [1, 2])) == alone


def test_a_kill_just_after_the_model_appears_can_be_resumed(learn, tmp_path, monkeypatch):
    options = {"output": tmp_path / "model", "epochs": 1}
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoints, "clear", lambda _: None)
        learn(DATA[:20], **options)
    assert (tmp_path / "model.unfinished").exists()

    (tmp_path / "model").rename(tmp_path / "aside")
    learn(DATA[:10], output=tmp_path / "other", epochs=1)
    (tmp_path / "other").rename(tmp_path / "model")
    with pytest.raises(ShiyiError, match="already exists"):  # Somebody else's model is safe.
        learn(DATA[:20], resume=True, **options)

    (tmp_path / "model").rename(tmp_path / "other")
    (tmp_path / "aside").rename(tmp_path / "model")
    learn(DATA[:20], resume=True, **options)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "other"]


@pytest.mark.usefixtures("same_bits")
def test_a_damaged_cache_value_is_computed_again(learn, tmp_path, frozen_runs, caplog):
    learn(DATA[:1], output=tmp_path / "sound", epochs=2)
    [file] = (tmp_path / "cache").glob("*.sqlite")
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE states SET value = zeroblob(length(value))")
    learn(DATA[:1], output=tmp_path / "mended", epochs=2)
    assert checksums(tmp_path / "mended") == checksums(tmp_path / "sound")
    assert "damaged" in caplog.text


def test_a_terminal_keeps_one_line_for_a_stage(learn, monkeypatch, capsys):
    monkeypatch.setattr(type(messages), "is_terminal", True)
    monkeypatch.setattr("shiyi.io.progress.tell", (told := []).append)
    learn(DATA[:20], epochs=3)
    assert [line.split(" in ")[0] for line in told] == ["Training: done"]
    assert "No dev set is held out: 10% of" in capsys.readouterr().err


@pytest.mark.parametrize(("width", "hides"), [(32, True), (0, False)])
def test_a_network_that_cannot_hide_tokens_says_so(train, capsys, tmp_path, width, hides):
    data, settings = sentences(100, labelled=0.2), f"model.width = {width}"
    train(data, output=tmp_path / "m", epochs=1, settings=settings)
    assert record(tmp_path / "m")["hid_tokens"] == hides
    assert ("has no token dropout" in capsys.readouterr().err) != hides
