"""Texts that break other taggers. Each is fitted, so these test handling and not accuracy."""

import pytest

import shiyi
from shiyi import Document, Span
from tests.helpers import PLACES, marked, sentences, triples

CASES = [
    "  明早  去[青禾镇|LOC]",
    "请\u200c到\u200b[青禾镇|LOC]集合",
    "🚲🚲骑到[青禾镇|LOC]",
    "通知\r\n地点\r\n[青禾镇|LOC]礼堂",
    "㈱[ＱＨ物流|ORG]，运了３㎏到[青禾镇|LOC]",
    "[QHX公司|ORG]与[ZLM公司|ORG]合作",
    "[Q 社|ORG]和[Orla Venwick|PER]",
    "20[24年|DATE]买了i[Phone1|X]5",
    "[岑\ue000|PER]说\ud83d好",
    "好" * 600 + "[青禾镇|LOC]",
]


@pytest.fixture(scope="module")
def fitted(learn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward") / "model"
    learn([marked(case) for case in CASES] * 2, output=folder, epochs=40, missing="none")
    return shiyi.load(folder)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: ascii(case[-20:]))
def test_spans_point_into_the_untouched_text(fitted, case):
    expected = marked(case)
    found = fitted(expected.text)
    assert found == expected
    assert [span.text for span in found.entities] == [span.text for span in expected.entities]


@pytest.mark.slow
def test_one_huge_text_among_short_ones_keeps_all_its_entities(learn):
    huge = marked("".join(f"{'好' * (40 + n % 13)}[{PLACES[n % 5]}|LOC]" for n in range(102)))
    assert len(huge.text) > 4900
    model = learn([*sentences(50), huge], epochs=12, settings="training.dev_share = 0.0")
    assert triples(model(huge.text)) == triples(huge)


def test_nested_entities_are_counted_and_the_outermost_learned(learn, caplog):
    nested = Document("青禾镇图书馆开放", [Span(0, 3, "LOC"), Span(0, 6, "ORG")])
    model = learn([nested] * 3, epochs=40)
    assert "3 entities left out for overlapping a longer" in caplog.text
    assert triples(model(nested.text)) == [(0, 6, "ORG")]
