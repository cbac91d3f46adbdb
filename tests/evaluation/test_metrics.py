import random

import pytest
from seqeval.metrics import classification_report
from seqeval.scheme import IOB2

from shiyi import Document, Span
from shiyi.core.tags import TagSet
from shiyi.evaluation.metrics import bootstrap, expected_calibration_error, guesses, score
from tests.helpers import entities_of, legal_paths, marked


def test_agrees_with_seqevals_strict_mode():
    tagset, chance = TagSet(("X", "Y")), random.Random(0)
    paths = list(legal_paths(tagset, 4))
    gold, predicted = chance.choices(paths, k=200), chance.choices(paths, k=200)
    names = [[[tagset.names[tag] for tag in path] for path in side] for side in (gold, predicted)]
    report = classification_report(*names, mode="strict", scheme=IOB2, output_dict=True)

    def spans(path):
        return [Span(*entity) for entity in entities_of(path, tagset)]

    pairs = [(Document("....", spans(g)), spans(p)) for g, p in zip(gold, predicted, strict=True)]
    found = score(pairs).as_dict()
    for name, figures in [("micro avg", found), *found["per_label"].items()]:
        expected = [report[name][key] for key in ("precision", "recall", "f1-score")]
        assert [figures[key] for key in ("precision", "recall", "f1")] == pytest.approx(expected)
    assert found["per_label"]["X"]["support"] == report["X"]["support"]


def test_a_sentence_without_labels_counts_against_its_type_too():
    place = [Span(0, 3, "LOC")]
    scores = score([(marked("[青禾镇|LOC]"), place), (marked("今天好"), place)])
    expected = pytest.approx({"precision": 0.5, "recall": 1, "f1": 2 / 3})
    assert scores.micro.figures() == expected
    assert scores.per_label["LOC"].figures() == expected


def test_a_prediction_where_nobody_looked_is_not_judged():
    document = marked("[青禾镇|LOC]和白鹭湾通车", unknown=[(3, 7)])
    tally = score([(document, [Span(0, 4, "LOC"), Span(4, 7, "LOC"), Span(7, 9, "LOC")])]).micro
    assert (tally.correct, tally.predicted) == (0, 2)


def test_the_interval_is_the_binomial_one_when_each_document_is_one_trial():
    place = Span(0, 1, "LOC")
    pairs = [
        (Document("..", [place]), [place if n < 320 else Span(1, 2, "LOC")]) for n in range(400)
    ]
    margin = 1.96 * (0.8 * 0.2 / 400) ** 0.5
    intervals = bootstrap(pairs)
    assert intervals.micro == pytest.approx((0.8 - margin, 0.8 + margin), abs=0.006)
    assert intervals.micro == intervals.macro == intervals.per_label["LOC"]
    assert bootstrap(pairs) == intervals


def test_a_resample_that_lacks_a_rare_type_does_not_score_it_zero():
    documents = [marked("[闻雁|PER]"), *[marked("[鹿鸣|LOC]"), marked("好")] * 10]
    intervals = bootstrap([(document, document.entities) for document in documents])
    assert intervals.per_label["PER"] == intervals.macro == (1, 1)


def test_calibration_error_weighs_each_bin_by_its_size():
    spans = [Span(n, n + 1, "X", score=score) for n, score in enumerate([1.0, 0.9, 0.95, 0.25])]
    scored = guesses([(Document("....", spans[:2]), spans)])
    assert expected_calibration_error(scored) == pytest.approx((3 * (0.95 - 2 / 3) + 0.25) / 4)
    assert expected_calibration_error([(0.75, n < 3) for n in range(4)]) == 0


def test_a_prediction_in_unknown_text_is_wrong_where_its_type_was_rejected():
    document = Document("青禾镇", unknown=[(0, 3)], rejected=[Span(0, 3, "PER")])
    tallies = score([(document, [Span(0, 2, "PER"), Span(0, 3, "LOC")])]).per_label
    assert {label: tally.predicted for label, tally in tallies.items()} == {"PER": 1}
