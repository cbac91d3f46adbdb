"""`merge`, on answers whose truth is known."""

import json
import random
from dataclasses import replace

import pytest

import shiyi
from shiyi import Document, ShiyiError
from shiyi.review.merging import voted
from shiyi.training.data import Dataset
from tests.helpers import QUICK, only, sentences
from tests.training.test_noisy_labels import answers

TRUTH = list({document.text: document for document in sentences(200)}.values())


@pytest.fixture
def options(base, seed, tmp_path):
    (tmp_path / "quick.toml").write_text(f"epochs = 6\nseed = {seed}\n{QUICK}")
    return {"base": base, "config": tmp_path / "quick.toml"}


@pytest.mark.slow
def test_it_beats_a_vote_and_writes_each_text_once_with_scores(command, options, tmp_path):
    each = [list(answers(TRUTH, who, missed=0.4, mistyped=0.15)) for who in "abc"]
    shiyi.write([d for copies in zip(*each, strict=True) for d in copies], tmp_path / "crowd.jsonl")
    flags = [part for name, value in options.items() for part in (f"--{name}", value)]
    status, out, summary = command("merge", tmp_path / "crowd.jsonl", "-o", "-", *flags)
    lines = list(map(json.loads, out.splitlines()))
    assert (status, [line["text"] for line in lines]) == (0, [d.text for d in TRUTH])
    assert all(
        0 < e["score"] <= 1 and "meta" not in line for line in lines for e in line["entities"]
    )
    assert "Mistyped" in summary

    (tmp_path / "merged.jsonl").write_text(out, encoding="utf-8")
    vote = voted([Dataset("", own) for own in each])
    assert (
        shiyi.evaluate(tmp_path / "merged.jsonl", TRUTH)["f1"]
        > 0.93
        > 0.85
        > shiyi.evaluate(vote, TRUTH)["f1"]
    )


def test_it_keeps_up_with_a_vote_on_spans_that_no_network_can_learn(options, seed):
    chance = random.Random(seed)

    def anywhere(document):
        start = chance.randrange(len(document.text) - 2)
        return replace(document, entities=[shiyi.Span(start, start + 2, "PER")])

    truth = [*map(anywhere, TRUTH[:60])]
    each = [list(answers(truth, who, missed=0.4, mistyped=0)) for who in "abcd"]
    merged, vote = shiyi.merge(*each, **options), voted([Dataset("", own) for own in each])
    scores = shiyi.evaluate(merged, truth)
    assert scores["precision"] == 1
    assert scores["f1"] >= shiyi.evaluate(vote, truth)["f1"]


@pytest.mark.slow
def test_sources_of_different_types_are_joined_and_checked_texts_stand(options):
    checked, blank = (
        replace(TRUTH[0], entities=TRUTH[0].entities[:1], id="first"),
        Document("", id=7),
    )
    merged = shiyi.merge(
        [*only("PER", TRUTH), blank], only("LOC", TRUTH), complete=[checked], **options
    )
    assert [(span, span.score) for span in merged[0].entities] == [(checked.entities[0], 1)]
    assert shiyi.evaluate(merged[1:-1], TRUTH[1:])["recall"] > 0.95
    assert merged[-1] == blank


def test_a_vote_leaves_unknown_what_no_source_looked_at():
    sources = [
        Dataset("", [Document("岑望舒住在青禾镇", unknown=[own])]) for own in [(0, 6), (4, 8)]
    ]
    assert voted(sources) == [Document("岑望舒住在青禾镇", unknown=[(4, 6)])]


def test_a_checked_text_keeps_its_unknown_ranges(options):
    checked = Document("岑望舒住在青禾镇", [shiyi.Span(0, 3, "PER")], unknown=[(5, 8)])
    assert shiyi.merge(complete=[checked], **options) == [checked]


def test_it_never_replaces_an_input(options, tmp_path):
    shiyi.write(TRUTH, file := tmp_path / "data.jsonl")
    with pytest.raises(ShiyiError, match="input"):
        shiyi.merge(file, output=file, overwrite=True, **options)


@pytest.mark.parametrize(
    ("output", "to", "message"),
    [
        ("merged.txt", None, "does not say which format"),
        ("merged.jsonl", "jsnol", "no format called"),
        ("merged.jsonl", "pdf", "only read"),
        ("folder", "jsonl", "this is a folder"),
    ],
)
def test_an_output_that_cannot_be_written_is_refused_before_training(tmp_path, output, to, message):
    (tmp_path / "folder").mkdir()
    with pytest.raises(ShiyiError, match=message):
        shiyi.merge(TRUTH, output=tmp_path / output, to=to, base=tmp_path / "absent")


@pytest.mark.slow
def test_parquet_keeps_the_scores(options, tmp_path):
    each = [list(answers(TRUTH[:40], who, missed=0.4, mistyped=0.15)) for who in "ab"]
    merged = shiyi.merge(*each, output=tmp_path / "merged.parquet", **options)
    written = shiyi.read(tmp_path / "merged.parquet")
    scores = [[span.score for d in ds for span in d.entities] for ds in (merged, written)]
    assert scores[0]
    assert scores[1] == pytest.approx(scores[0])
