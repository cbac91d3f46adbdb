import pytest

from shiyi import Document, ShiyiError, Span


def test_spans_are_sorted_given_their_text_and_compared_without_it():
    document = Document("🚲青禾镇图书馆", [Span(4, 7, "ORG", score=0.5), Span(1, 4, "LOC")])
    assert [span.text for span in document.entities] == ["青禾镇", "图书馆"]
    assert document.entities == [Span(1, 4, "LOC"), Span(4, 7, "ORG")]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Span(2, 2, "LOC"), "empty"),
        (lambda: Span(0, 2, " "), "name of an entity type"),
        (lambda: Document("青禾", [Span(0, 3, "LOC")]), "past the end"),
        (lambda: Document("青禾", [Span(0, 1, "LOC", text="禾")]), "but the document has"),
        (lambda: Document("青禾", [(0, 1, "LOC")]), "expected Span"),
        (lambda: Document("青禾", unknown=[(1, 5)]), "unknown range"),
    ],
)
def test_what_cannot_be_right_is_refused(build, message):
    with pytest.raises(ShiyiError, match=message):
        build()


def test_to_dict_gives_a_native_record():
    document = Document("去青禾", [Span(1, 3, "LOC", score=0.5)], id=0, unknown=[(0, 1)])
    assert document.to_dict() == {
        "id": 0,
        "text": "去青禾",
        "entities": [{"start": 1, "end": 3, "label": "LOC", "text": "青禾", "score": 0.5}],
        "unknown": [[0, 1]],
    }


def test_a_slice_keeps_every_field_of_what_lies_within_it():
    person = Span(1, 4, "PER", score=0.5, source="rule", extra={"value": "x"})
    whole = Document(
        "请岑望舒住在雾溪镇",
        [person, Span(6, 9, "LOC")],
        id=7,
        meta={"file": "a"},
        unknown=[(0, 2), (8, 9)],
        rejected=[Span(4, 6, "ORG")],
    )
    assert whole.slice(1, 7).to_dict() == {
        "id": 7,
        "text": "岑望舒住在雾",
        "entities": [person.to_dict() | {"start": 0, "end": 3, "text": "岑望舒"}],
        "unknown": [[0, 1]],
        "rejected": [{"start": 3, "end": 5, "label": "ORG"}],
        "meta": {"file": "a"},
    }
    assert whole.with_text(whole.text.replace("岑", "陆")).entities[0].extra == {"value": "x"}
