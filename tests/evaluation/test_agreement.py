import json
import random
from collections import Counter
from itertools import combinations

import krippendorff
import pytest
from seqeval.metrics import f1_score

import shiyi
from shiyi import Document, Span
from shiyi.evaluation.agreement import alpha, coincidences

TYPES = ["O", "PER", "LOC"]


def test_alpha_of_the_published_example():
    """Krippendorff (2011), "Computing Krippendorff's alpha-reliability", example C."""
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    units = zip(*([None if v == "." else v for v in row] for row in observers), strict=True)
    assert alpha(coincidences(Counter(units))) == pytest.approx(0.743, abs=5e-4)


@pytest.fixture(scope="module")
def crowd():
    """Four annotators' BIO tags by text, of which each skipped some, and the report on them."""
    rng, tags, documents = random.Random(0), {who: {} for who in "abcd"}, []
    for number in range(40):
        text = chr(0x4E00 + number) * 12
        truth = [rng.choice(TYPES) for _ in range(3)]
        for who in rng.sample("abcd", rng.randint(1, 4)):
            own, spans = tags[who].setdefault(text, ["O"] * 12), []
            for start, label in zip((0, 4, 8), truth, strict=True):
                label, end = rng.choice([label] * 6 + TYPES), start + rng.choice([2, 3, 3, 3])
                if label != "O":
                    own[start:end] = [f"B-{label}", *[f"I-{label}"] * (end - start - 1)]
                    spans.append(Span(start, end, label))
            documents.append(Document(text, spans, meta={"annotator": who}))
    return tags, shiyi.inspect(documents)


def reference(tags, annotators, only=None):
    def kept(row):
        return [tag if only in (None, tag[2:]) else "O" for tag in row]

    rows = [
        (kept(tags[a][text]), kept(tags[b][text]))
        for a, b in combinations(annotators, 2)
        for text in tags[a].keys() & tags[b]
    ]
    texts = sorted({text for own in tags.values() for text in own})
    values = [
        [
            TYPES.index(tag[2:] or "O") if text in tags[who] else float("nan")
            for text in texts
            for tag in kept(tags[who].get(text, ["O"] * 12))
        ]
        for who in annotators
    ]
    f1 = f1_score(*map(list, zip(*rows, strict=True)))
    return pytest.approx((f1, krippendorff.alpha(values, level_of_measurement="nominal")))


def test_figures_match_seqeval_and_the_krippendorff_library(crowd):
    tags, report = crowd
    found = report.agreement
    assert (found.f1, found.alpha) == reference(tags, "abcd")
    for label in "PER", "LOC":
        assert (found.types[label].f1, found.types[label].alpha) == reference(tags, "abcd", label)
    assert len(found.pairs) == 6
    for pair in found.pairs:
        a, b = pair.first[-1], pair.second[-1]
        assert (pair.f1, pair.alpha) == reference(tags, a + b)
        assert pair.texts == len(tags[a].keys() & tags[b])


def test_second_opinions_are_not_duplicates(crowd):
    assert not {"duplicates", "conflicting_duplicates"} & {f.kind for f in crowd[1].findings}
    own, other = [Document("青禾镇", [Span(0, 3, "LOC")])], [Document("青禾镇")]
    kinds = {f.kind: f.count for f in shiyi.inspect(own * 2, other).findings}
    assert (kinds["duplicates"], kinds.get("conflicting_duplicates")) == (1, None)


def test_what_one_source_did_not_look_at_is_no_disagreement():
    text, person, place = "Ann saw New York", Span(0, 3, "PER"), Span(8, 16, "LOC")
    partial = Document(text, [person], unknown=[(8, 16)])
    found = shiyi.inspect([Document(text, [person, place])], [partial]).agreement
    assert (found.f1, found.alpha) == (1, 1)


def test_without_shared_texts_or_entities_there_are_no_figures():
    assert shiyi.inspect([Document("一")]).agreement is None
    for text, shared in ("二", 0), ("一", 1):
        found = shiyi.inspect([Document("一")], [Document(text)]).agreement
        assert (found.texts, found.f1, found.alpha) == (shared, None, None)


def test_the_command_compares_files_and_cites_their_lines(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    both = Document("岑在青禾", [Span(0, 1, "PER"), Span(2, 4, "LOC")])
    shiyi.write([Document("好"), both, both], "a.conll")
    shiyi.write([Document(both.text, both.entities[:1])], "b.jsonl")
    report = json.loads(command("inspect", "a.conll", "b.jsonl", "--json")[1])
    assert (report["format"], report["agreement"]["f1"]) == ("conll, jsonl", pytest.approx(2 / 3))
    printed = command("inspect", "a.conll", "b.jsonl")[1]
    assert "span F1 0.667" in printed
    assert "a.conll, line 8: '岑在青禾', as in line 3" in printed
    assert "agreement" not in json.loads(command("inspect", "b.jsonl", "--json")[1])
