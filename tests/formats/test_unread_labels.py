"""Labels that cannot be read are never passed over in silence, and prose is left in peace."""

import json
import re

import pytest

import shiyi
from shiyi import ShiyiError
from shiyi.config.reading import ReadSettings
from shiyi.formats import read_documents

TEXT = "岑望舒住在雾溪镇。"


def jsonl(**keys):
    return json.dumps({"text": TEXT, **keys}, ensure_ascii=False) + "\n"


UNREAD = {
    "unusual types": "[雾苓/甲类]治[咳/乙类]和[喘/乙类]\n" * 3,
    "unusual elements": "<aa>雾苓</aa>治<bb>咳</bb>\n好\n好\n" * 3,
    "entities after the text in XML": '<doc>\n<text>岑</text>\n<e at="0">岑</e>\n</doc>\n' * 2,
    "any form with the usual types": "<岑望舒:PER>住在<雾溪镇:LOC>\n",
    "PubTator": "1|t|Orla left\n1\t0\t4\tOrla\tPerson\tD1\n" * 2,
    "lists of offsets": jsonl(query="人名", start_position=[0], end_position=[2]),
    "offsets as keys": jsonl(span_posLabel={"0;2": "PER"}),
    "mentions with no types": jsonl(mention_data=[{"mention": "岑望舒", "offset": "0"}]),
    "records in XML": '<row><who kind="x">岑</who><at n="1"/></row>\n' * 4,
    "parts of speech": "Orla/NNP joined/VBD the/DT firm/NN\nIt/PRP left/VBD the/DT firm/NN\n" * 2,
    "only entities tagged": "岑望舒/PER住在雾溪镇/LOC。\n今天没有下雨。\n",
    "types in brackets after": "岑望舒(PER)住在雾溪镇(LOC)。\n",
    "a token a line": "岑/B-PER\n舒/I-PER\n来/O\n\n雾/B-LOC\n",
    "tags after the text": "岑舒来 B-PER I-PER O\n雾溪好 B-LOC I-LOC O\n",
    "offsets after the text": f"{TEXT}\t[[0, 3, 'PER'], [5, 8, 'LOC']]\n" * 2,
    "offsets in a column": f"{TEXT}\t0,3,PER;5,8,LOC\n" * 2,
    "strings after the text": f"{TEXT}\tPER:岑望舒|LOC:雾溪镇\n" * 2,
    "JSON after the text": f'{TEXT}\t{{"人物": ["岑望舒"], "地点": ["雾溪镇"]}}\n' * 2,
    "markup late in the file": "今天没有下雨。\n" * 2500 + "{{person_name:岑}}来了\n" * 200,
    "markup in a sheet": "id,text\n" + "1,{{person_name:岑}}在{{location:雾溪}}\n" * 2,
    "strings with no types": jsonl(entities=["岑望舒"]),
    "a string of pairs": jsonl(entities="岑望舒/PER"),
    "a label of pairs": jsonl(label="PER:岑望舒;LOC:雾溪镇"),
    "a label of offsets": jsonl(label="0 3 PER"),
    "an unusual key": jsonl(gold=[{"begin": 0, "end": 3, "type": "PER"}]),
    "an unusual key deep down": jsonl(result={"v2": {"found": [[0, 3, "PER"]]}}),
    "unusual inner keys": jsonl(entity_list=[{"a": 0, "b": 3, "c": "PER"}]),
    "relations": jsonl(spo_list=[{"subject": "岑望舒", "object": "雾溪镇"}]),
    "a record for each entity": jsonl(start=0, end=3, label="PER"),
    "bare tags": jsonl(labels=["PER"] * 3 + ["O"] * 6),
    "beside tokens": json.dumps({"tokens": list(TEXT), "gold": [[0, 3, "PER"]]}),
    "a column with no types": f"文本,实体\n{TEXT},岑望舒\n",
}


@pytest.fixture(params=UNREAD)
def path(request, tmp_path):
    (tmp_path / "data").write_text(UNREAD[request.param], encoding="utf-8")
    return tmp_path / "data"


def test_what_needs_labels_refuses_and_each_advised_option_works(path, tmp_path):
    with pytest.raises(
        ShiyiError, match=r"data, line \d+: found .*looks like labels.*: .+;"
    ) as error:
        shiyi.convert(path, tmp_path / "out.jsonl")
    assert not (tmp_path / "out.jsonl").exists()
    *to_read, to_ignore = re.findall(r"--from ([\w-]+)", str(error.value))
    documents = shiyi.read(path, format=to_ignore)
    assert documents
    assert not any(document.entities for document in documents)
    if "save the texts in a text file" in str(error.value):
        shiyi.write(documents, path, format="text", overwrite=True)
    for name in to_read:
        assert any(document.entities for document in shiyi.read(path, format=name))


def test_what_needs_only_text_warns(path, caplog):
    assert list(read_documents(path, ReadSettings(), for_prediction=True))
    assert re.search("looks like labels|into meta: 实体", caplog.text)


def test_from_text_forces_it_without_a_word(path, caplog):
    lines = [line for line in path.read_text(encoding="utf-8").split("\n") if line]
    assert [document.text for document in shiyi.read(path, format="text")] == lines
    assert not caplog.text


def test_the_advised_ways_to_write_labels_can_be_read(read):
    with pytest.raises(ShiyiError) as error:
        read(UNREAD["strings with no types"])
    shapes = re.findall(r"\{.*?\}", str(error.value))
    assert len(shapes) == 2
    for shape in shapes:
        assert read([{"text": "李明来", "entities": [json.loads(shape)]}])[0][1] == [(0, 2, "PER")]
    with pytest.raises(ShiyiError) as error:
        read(UNREAD["only entities tagged"])
    assert read(re.search(r"\{\{.*\}\}", str(error.value))[0]) == [("李明", [(0, 2, "PER")])]


def test_the_native_format_opens_as_it_was_stored(read, caplog):
    marked = "{{person_name:岑}}在{{location:雾溪}}"
    kept = {"result_list": [{"start": 0, "end": 1, "text": "岑"}], "entities": ["岑"]}
    assert read([{"text": marked, "entities": [], "meta": kept}]) == [(marked, [])]
    assert "looks like labels" in caplog.text


def test_markup_of_a_second_style_is_reported(read, caplog):
    assert read("{{PER:岑}}在{{LOC:雾溪}}\n" * 2 + "[岑](PER)在[雾溪](LOC)")[2][1] == []
    assert "looks like labels" in caplog.text


PROSE = [
    "见 https://example.org/per/loc?a=1 和/或 a/b 测试\n每日 5mg/kg，2031/07/04 起\n男/女 均可",
    "He and/or she may use TCP/IP at 5 km/h, w/o a fee.\nSee [1], [2] and [the site](https://a.org).",
    "[图片][哈哈]今天[注：已改]很好\n【通知】明天放假\n[来源：新华社]",
    "a <b>bold</b> word<br>\nif a<b and c>d\nwrite to <orla@example.org> or <name>",
    "Dear {{name}}, your {{order:id}} is ready.\n" + "Thank you.\n" * 3,
    "[INFO start] ok\n[WARN disk] low\n[INFO stop] ok\n" * 4,
    "src/main docs/index\ntests/unit src/util\n",
    "text/html\nimage/png\naudio/ogg\n",
    "时间：周三\n地点：雾溪镇\n人物：岑望舒\n",
    "会议（地点：雾溪镇）照常。\n欢迎参加。\n晚宴（地点：青禾镇）取消。",
    "my_var and user_name or first_name\nprice per person/night, city/country",
    "The B-cell count rose.\nSend the result by E-mail today.\nNothing else changed.\n" * 3,
    "In this study, B-cell lines were grown for a week .",
    "The usual types are PER, LOC and ORG.\n",
    "I/O 很慢\nw/o I/O\n",
    "甲 ||| a\n乙 ||| b\n",
    "[张三]说：你好\n[李四]OK，再见\n[王五]OK",
    "价格 5元/人 10元/次 3元/人\n6元/人 2元/次 8元/天\n" * 2,
]


@pytest.mark.parametrize("content", PROSE, ids=range(len(PROSE)))
def test_prose_is_prose(read, caplog, content):
    assert read(content) == [(line, []) for line in content.split("\n") if line]
    assert not caplog.text


@pytest.mark.parametrize(
    "keys",
    [
        {"label": "体育", "tags": ["住房", "雾溪镇"], "entity_count": 2, "identity": "x"},
        {"label": "Type-B"},
        {"labels": {"topic": "news"}, "author": {"name": "陆", "type": "staff"}},
        {"start": 1.5, "end": 4.0, "speaker": "A", "result": "ok", "size": [3, 4]},
        {"entities": [], "predicted": [{"start": 0, "end": 3, "label": "PER"}]},
        {"entities": None, "answer": "42", "ner": ""},
    ],
)
def test_other_keys_are_only_meta(read, keys):
    assert read(jsonl(**keys)) == [(TEXT, [])]


def test_texts_with_html_tags_in_them_are_read_with_a_warning(read, caplog):
    assert len(read("甲<b>乙</b>\n见<a href='x'>丙</a>\n丁<i>戊</i>")) == 3
    assert "kept the HTML tags" in caplog.text
