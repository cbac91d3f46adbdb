"""The benchmarks' runner, and their measurements on invented corpora with a tiny base."""

import shutil
from dataclasses import replace

import pytest

import shiyi
from benchmarks import corpora, jobs, records, rivals
from benchmarks.jobs import Bench, Job
from benchmarks.report import figures, plots, tables
from benchmarks.suites import SUITES, review_page
from benchmarks.suites.formats import convert
from benchmarks.suites.labelling import word_lists
from benchmarks.trial import f1
from shiyi.training.fitter import Fitter
from tests.helpers import sentences

pytestmark = pytest.mark.extended


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path / "data", tmp_path / "work", tmp_path / "results")


@pytest.fixture
def tiny_world(bench, base, tmp_path, monkeypatch):
    """A folder takes the default base's name, and the same invented text stands for each corpus."""
    shutil.copytree(base, tmp_path / rivals.BASE)
    monkeypatch.chdir(tmp_path)
    stage = Fitter.stage
    monkeypatch.setattr(Fitter, "stage", lambda *a, **k: replace(stage(*a, **k), epochs=2))
    monkeypatch.setattr(convert, "_SIZES", [20])
    for size in "_ENTRIES", "_SENTENCES", "_SENTENCES_IN_A_LONG_TEXT":
        monkeypatch.setattr(word_lists, size, 200)
    for corpus in "weibo", "ec":
        for seed, split in enumerate(["train", "dev", "test", "distant"]):
            shiyi.write(sentences(30, seed=seed), bench.data / corpus / f"{split}.conll")
    for name, documents in ("train.gold", sentences(130)), ("test.gold", sentences(30, seed=1)):
        shiyi.write(documents, bench.data / "weibo-crowd" / f"{name}.jsonl.gz")
    crowd = corpora.drop(sentences(400), 30, 0)
    shiyi.write(crowd, bench.data / "weibo-crowd" / "train.crowd.jsonl.gz")


def test_a_stopped_run_goes_on_and_repeats_nothing(bench):
    def stop(_):
        raise KeyboardInterrupt

    first, second = (Job("toy", {"seed": n}, lambda _, n=n: {"f1": n}) for n in (1, 2))
    with pytest.raises(KeyboardInterrupt):
        jobs.run([first, replace(second, measure=stop)], bench)
    jobs.run([replace(first, measure=stop), second], bench)
    stored = records.read(bench.results, "toy")
    assert [record["f1"] for record in stored] == [1, 2]
    assert all({"seed", "commit", "hardware"} <= record.keys() for record in stored)
    assert not first.is_done(replace(bench, split="dev"))


def test_a_job_in_hand_is_left_to_its_runner(bench):
    def start_another_runner(_):
        jobs.run([Job("toy", {}, lambda _: {"by": "second"})], bench)
        return {"by": "first"}

    jobs.run([Job("toy", {}, start_another_runner)], bench)
    assert [record["by"] for record in records.read(bench.results, "toy")] == ["first"]


def test_mentions_are_dropped_exactly_and_names_everywhere():
    train, dev = sentences(100), sentences(100, seed=1)
    assert sum(len(document.entities) for document in corpora.drop(train, 70, 0)) == 60

    def mentions(documents):
        return [span.text for document in documents for span in document.entities]

    kept = mentions(corpora.drop_names(train, 50, 0) + corpora.drop_names(dev, 50, 0))
    assert 0 < len(set(kept)) < len(set(mentions(train + dev)))
    assert kept == [name for name in mentions(train + dev) if name in kept]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suite", "shown"),
    [
        ("pu", "| Weibo | probability | angle | **"),
        ("names", "| Weibo | **"),
        ("noise", "| Weibo, a crowd's |"),
        ("ablation", "| The bonus from dev |"),
        ("removal", "| Weibo | score |"),
        ("heads", "| Weibo, 4 types | 50 |  | **"),
        ("ec-list", "| EC, word list |"),
        ("peers", "| Weibo | 0% | **"),
        ("label", "| Chinese, 2 to 14 characters |"),
    ],
)
@pytest.mark.usefixtures("tiny_world")
def test_a_measurement_reaches_the_manual(bench, monkeypatch, suite, shown):
    monkeypatch.setattr(records, "RESULTS", bench.results)
    page = tables.PAGE.read_text(encoding="utf-8")
    assert shown not in tables.with_current_tables(page)
    jobs.run(SUITES[suite][:1], bench)
    assert shown in tables.with_current_tables(page)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suite", "field"), [("restoration", "dev"), ("pu-time", "extra"), ("convert", "peak_gb")]
)
@pytest.mark.usefixtures("tiny_world")
def test_a_measurement_without_a_table_is_stored(bench, suite, field):
    jobs.run(SUITES[suite][:1], bench)
    assert field in records.read(bench.results, suite)[0]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_review_page_is_timed(bench, monkeypatch):
    monkeypatch.setattr(records, "RESULTS", bench.results)
    monkeypatch.setattr(review_page, "_FINDINGS", 30)
    jobs.run(SUITES["review-page"], bench)
    [run] = figures.read("review-page")
    assert run["findings"] == 30
    assert "accept" in run["median_ms"]


@pytest.mark.slow
@pytest.mark.usefixtures("tiny_world")
def test_dropped_entities_get_lower_o_values_and_a_plot(bench, monkeypatch, tmp_path):
    monkeypatch.setattr(records, "RESULTS", bench.results)
    jobs.run(SUITES["o-values"], bench)
    [curves] = figures.read("o-values")
    assert len(curves["missed"]) == 30
    assert curves["missed"][-1] < curves["outside"][-1]
    plots.redraw(tmp_path)
    assert "Dropped entities" in (tmp_path / "o-values.svg").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.usefixtures("tiny_world")
def test_the_stock_tagger_learns_so_that_it_is_a_fair_peer(monkeypatch):
    monkeypatch.setattr(rivals, "_LEARNING_RATE", 5e-3)
    tagger, test = rivals.StockTagger(sentences(100)), sentences(20, seed=1)
    for _ in range(100):
        tagger.step()
    assert f1(test, tagger.predict([document.text for document in test])) > 95
