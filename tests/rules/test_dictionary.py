import random
import unicodedata

import pytest

from shiyi import Document, ShiyiError, Span
from shiyi.rules import dictionary
from shiyi.rules.dictionary import Dictionary


def found(text, *words, **fields):
    matches = Dictionary((word, "X") for word in words).find(Document(text, **fields))
    return [text[span.start : span.end] for span in matches.spans]


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        ("入住Blue Heron酒店", ["Blue Heron酒店"], ["Blue Heron酒店"]),
        ("入住ＢＬＵＥ\u3000 heron酒店", ["Blue Heron酒店"], ["ＢＬＵＥ\u3000 heron酒店"]),
        ("青禾镇图书馆", ["青禾", "青禾镇"], ["青禾镇"]),
        ("青禾镇图书馆", ["青禾镇", "镇图书馆", "青禾"], ["青禾", "镇图书馆"]),
        ("青禾镇长", ["青禾镇", "禾镇长"], ["青禾镇"]),
        ("Tavish met Tavi's cat", ["tavi"], ["Tavi"]),
        ("Ｔａｖｉｓｈ", ["tavi"], []),
        ("New Tavi Parkway", ["new tavi park", "new tavi"], ["New Tavi"]),
        ("3150抽和150抽", ["150抽"], ["150抽"]),
        ("😀𠮷ﬁ雾溪镇", ["雾溪镇"], ["雾溪镇"]),
        ("雾\u200b溪镇", ["雾溪镇"], ["雾\u200b溪镇"]),
        ("Cafe\u0301 or cafe", ["café"], ["Cafe\u0301"]),
        ("Cafe\u0301", ["cafe"], []),
        ("㈱青禾", ["株"], []),
        ("㈱青禾", ["(株)青禾"], ["㈱青禾"]),
        ("Tavi™ tea", ["tavi"], ["Tavi"]),
        ("喝青禾☆茶☆", ["青禾☆茶", "☆"], ["青禾☆茶", "☆"]),
        ("", ["青禾"], []),
    ],
)
def test_what_matches(text, words, expected):
    assert found(text, *words) == expected


def test_a_word_of_two_types_gets_both():
    words = Dictionary([("Heron湾", "ORG"), ("HERON湾", "LOC"), ("heron湾", "ORG"), ("开业", "X")])
    spans = words.find(Document("Heron湾到了")).spans
    assert spans == [Span(0, 6, "LOC"), Span(0, 6, "ORG")]
    assert {span.source for span in spans} == {"dictionary"}
    assert (len(words), words.ambiguous) == (2, ["heron湾"])
    assert words.sizes == {"LOC": 1, "ORG": 1, "X": 1}


@pytest.mark.parametrize(
    "said",
    [
        {"entities": [Span(2, 6, "ORG")]},
        {"unknown": [(2, 4)]},
        {"rejected": [Span(0, 3, "ORG")]},
    ],
)
def test_a_match_gives_way_to_the_document_and_hides_no_shorter_one(said):
    assert found("青禾镇图书馆", "青禾镇", "青禾", **said) == ["青禾"]


def test_invisible_words_are_counted(caplog):
    assert found("青禾 镇", "\u200b", " ", "青禾") == ["青禾"]
    assert "left out 2 words with no visible character" in caplog.text


def test_types_that_are_spelt_nearly_alike_are_reported(caplog):
    Dictionary([("青禾", "LOC"), ("雾溪", "loc"), ("闻雁", "PER")])
    assert caplog.messages == [
        "'LOC' and 'loc' are treated as different entity types; if they are the same, spell them "
        "alike"
    ]


def test_a_text_with_too_many_occurrences_is_refused(monkeypatch):
    monkeypatch.setattr(dictionary, "MAX_CANDIDATES", 10)
    with pytest.raises(ShiyiError, match="than the limit of 10;"):
        found("哈" * 7, "哈", "哈哈")


def brute_force(document, entries):
    """Try every range, longest first, with none of the package's normalising."""

    def fold(text):
        return unicodedata.normalize("NFKC", text).lower()

    def cuts_a_word(offset):
        pair = fold(text[offset - 1])[-1] + fold(text[offset : offset + 1])[:1] if offset else ""
        return len(pair) == 2 and pair.isascii() and pair.isalnum()

    text, spans = document.text, []
    ranges = [*((span.start, span.end) for span in document.entities), *document.unknown]
    taken = {offset for start, end in ranges for offset in range(start, end)}
    for length in range(len(text), 0, -1):
        for start in range(len(text) - length + 1):
            end = start + length
            piece = text[start:end]
            labels = {label for word, label in entries if fold(word).split() == fold(piece).split()}
            if (
                labels
                and piece == piece.strip()
                and not (cuts_a_word(start) or cuts_a_word(end))
                and taken.isdisjoint(range(start, end))
                and all((span.start, span.end) != (start, end) for span in document.rejected)
            ):
                taken.update(range(start, end))
                spans += [Span(start, end, label) for label in labels]
    return sorted(spans)


@pytest.mark.slow
def test_matching_agrees_with_brute_force():
    rng = random.Random(0)
    alphabet = "青青禾禾𠮷aAＡf1１ﬀ㈱(株)-  \u3000"

    def some_range():
        return sorted(rng.sample(range(21), 2))

    total = 0
    for _ in range(500):
        text = "".join(rng.choices(alphabet, k=20))
        pieces = [text[start : start + rng.randint(1, 5)] for start in rng.choices(range(20), k=9)]
        words = [*(piece.swapcase() for piece in pieces if piece.strip()), "株", "f", "ff"]
        entries = [(word, rng.choice("XY")) for word in words]
        document = Document(
            text,
            [Span(*some_range(), "Z")] if rng.random() < 0.2 else [],
            unknown=[some_range()] if rng.random() < 0.2 else [],
            rejected=[span for span in brute_force(Document(text), entries) if rng.random() < 0.2],
        )
        expected = brute_force(document, entries)
        assert Dictionary(entries).find(document).spans == expected, (document, entries)
        total += len(expected)
    assert total > 1000
