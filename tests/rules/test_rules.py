import pytest

import shiyi
from shiyi import Document, ShiyiError, Span
from shiyi.core.tracks import Tracks
from shiyi.rules import rules as rules_module
from shiyi.rules.rules import Rules, TypeRules
from tests.helpers import marked


def rules(**tables):
    return Rules({label: TypeRules(**table) for label, table in tables.items()})


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ({"A": {"pattern": [r"[\d,.]+元"]}}, "共[1,200,000.00元|A]，另[3元|A]"),
        ({"A": {"pattern": [r"编号：\K\w\d+"]}}, "编号：[K12|A]，K13"),
        ({"A": {"pattern": [r"\s*\d*\s*"]}}, "第 [12|A] 页"),
        ({"A": {"pattern": [r"\d+"], "never": ["１１０"]}}, "拨110或[120|A]"),
        ({"A": {"always": ["Orla"]}}, "😀[ＯＲＬＡ|A]不是Orlando"),
        ({"A": {"pattern": [r"\d{4}"]}, "B": {"pattern": [r"\d+-\d+"]}}, "[138-0013|B]，[2024|A]"),
        ({"A": {"pattern": [r"\d+"]}, "B": {"pattern": [r"\d\d"]}}, "[12|A]"),
        ({"A": {"pattern": [r"\d+"]}, "B": {"always": ["360"]}}, "[360|B]和[361|A]"),
    ],
)
def test_what_rules_find(tables, expected):
    expected = marked(expected)
    found = rules(**tables).find(Document(expected.text))
    assert found == expected.entities
    assert {span.source for span in found} == {"rule"}


def test_rules_overrule_predictions():
    predicted = marked("[药品|DRUG][药品|SHOP]共1,[200元|SUM]，[芬必得|DRUG]")
    ruled = rules(SUM={"pattern": [r"[\d,]+元"]}, DRUG={"never": ["药品"]})
    assert Document(predicted.text, ruled.overrule(predicted.text, predicted.entities)) == marked(
        "药品[药品|SHOP]共[1,200元|SUM]，[芬必得|DRUG]"
    )


def test_a_documents_own_labels_stand():
    document = Document(
        "11 22 33 44", [Span(0, 1, "B")], unknown=[(3, 4)], rejected=[Span(6, 8, "A")]
    )
    assert rules(A={"pattern": [r"\d+"]}).find(document) == [Span(9, 11, "A")]


def test_endless_backtracking_is_stopped(monkeypatch):
    monkeypatch.setattr(rules_module, "_SECONDS_FOR_A_TEXT", 0.05)
    with pytest.raises(ShiyiError, match=r"""\["A"\] pattern '\(a\|aa\)\+\$' backtracks"""):
        rules(A={"pattern": ["(a|aa)+$"]}).find(Document("a" * 80 + "!"))


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"A": {"always": ["x"], "never": ["X"]}}, r'and so does \["A"\] never'),
        ({"A": {"always": ["x"]}, "B": {"always": ["X"]}}, r'and so does \["A"\] always'),
        ({"A": {"always": ["\u200b"]}}, "no visible character"),
    ],
)
def test_contradictions_are_refused(tables, message):
    with pytest.raises(ShiyiError, match=message):
        rules(**tables)


@pytest.mark.parametrize(
    ("rule", "string", "displaced"),
    [
        ("SHOP", "镇公", []),
        ("ORG", "公司", [Span(0, 5, "ORG")]),
        ("SHOP", "青禾镇公司", [Span(0, 5, "ORG")]),
        ("LOC", "青禾", []),  # The network agrees, and found the others beside it.
    ],
)
def test_in_a_nested_model_a_rule_displaces_only_its_own_type_and_range(rule, string, displaced):
    predicted = [Span(0, 5, "ORG"), Span(0, 3, "LOC"), Span(0, 2, "LOC"), Span(0, 2, "CROP")]
    ruled = rules(**{rule: {"always": [string]}})
    found = ruled.overrule("青禾镇公司", predicted, Tracks((("LOC",), ("ORG", "CROP"))))
    start = "青禾镇公司".index(string)
    own = Span(start, start + len(string), rule)
    assert sorted(found) == sorted({own, *predicted} - {*displaced})
    assert [span for span in found if span.source == "rule"] == [own]


def test_a_types_file_may_name_a_column_of_a_sheet(tmp_path):
    (tmp_path / "客户.csv").write_text("编号,简称\n7,雾溪镇\n", encoding="utf-8")
    (tmp_path / "types.toml").write_text('[LOC]\nalways = "客户.csv#简称"', encoding="utf-8")
    [document] = shiyi.label(["7号住在雾溪镇"], types=tmp_path / "types.toml")
    assert [span.text for span in document.entities] == ["雾溪镇"]
