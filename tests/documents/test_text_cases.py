"""The sample pages, mail, subtitles and the like, and the kinds that are refused by name."""

import io
import json
import zipfile
from pathlib import Path

import pytest

import shiyi

CASES = Path(__file__).parents[1] / "fixtures" / "cases" / "documents"
EXPECTED = json.loads((CASES / "expected-text.json").read_bytes())
READ = [name for name in EXPECTED if name != "invoice.ofd"]
TEXT_FILES = [name for name in READ if not name.endswith(".zip")]


def texts(path, **options):
    return [document.text for document in shiyi.read(path, **options)]


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.mark.parametrize("split", [None, "sentences", "none"])
@pytest.mark.parametrize("name", READ)
def test_case_gives_what_a_person_sees(name, split):
    found = texts(CASES / name, split=split)
    assert all(any(wanted in text for text in found) for wanted in EXPECTED[name]["contains"])
    assert not any(unwanted in text for text in found for unwanted in EXPECTED[name]["absent"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("name", TEXT_FILES)
def test_case_is_known_by_its_content_however_it_was_saved(name, encoding, tmp_path):
    text = (CASES / name).read_text(encoding="utf-8")
    (tmp_path / "data").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert texts(tmp_path / "data") == texts(CASES / name)


@pytest.mark.parametrize("name", TEXT_FILES)
def test_from_text_gives_the_lines_as_they_are(name):
    lines = (CASES / name).read_text(encoding="utf-8").splitlines()
    assert texts(CASES / name, format="text") == [line for line in lines if line.strip()]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ((CASES / "invoice.ofd").read_bytes(), "OFD file; .* PDF"),
        (b"\xd0\xcf\x11\xe0" + bytes(600) + "__substg1.0_".encode("utf-16-le"), r"\.msg.* \.eml"),
        (b"!BDN" + bytes(60), r"\.pst.* \.eml"),
        (b'[{"title": "a", "create_time": 1.5, "mapping": {}}]', "ChatGPT"),
        (b'<?xml version="1.0"?>\n<?mso-application progid="Word.Document"?>', r"\.docx"),
    ],
    ids=["ofd", "msg", "pst", "chatgpt", "office-xml"],
)
def test_unreadable_kinds_are_refused_by_name_alone_or_in_a_folder(content, message, tmp_path):
    (tmp_path / "data").write_bytes(content)
    for path in tmp_path / "data", tmp_path:
        with pytest.raises(shiyi.ShiyiError, match=message):
            shiyi.read(path)


def test_the_pictures_and_scripts_of_a_saved_page_are_skipped(tmp_path, caplog):
    files = {"a.html": "<html>青禾镇", "a_files/x.js": "var a;", "a_files/y.png": b"\x89PNG\0"}
    (tmp_path / "a.zip").write_bytes(zipped(files))
    assert texts(tmp_path / "a.zip") == ["青禾镇"]
    assert "a_files/x.js, a_files/y.png" in caplog.text


BOOK = {
    "mimetype": "application/epub+zip",
    "META-INF/container.xml": '<container xmlns="c"><rootfile full-path="O/a.opf"/></container>',
    "O/a.opf": '<package xmlns="o"><item id="a" href="t/a%20b.xhtml"/><item id="b" href="../b"/>'
    '<spine><itemref idref="b"/><itemref idref="a"/></spine></package>',
    "O/t/a b.xhtml": "<html><head><title/></head><body><p>岑<b>望舒</b></p></body></html>",
    "b": '<?xml version="1.0" encoding="gbk"?><html><h1>雾溪镇</h1></html>'.encode("gbk"),
}


def test_a_book_is_read_in_the_order_of_its_spine(tmp_path):
    (tmp_path / "a").write_bytes(zipped(BOOK))
    found = [(each.text, each.meta["chapter"]) for each in shiyi.read(tmp_path / "a")]
    assert found == [("雾溪镇", 1), ("岑望舒", 2)]


def test_a_book_that_was_packed_again_is_read_too(tmp_path):
    (tmp_path / "a.epub").write_bytes(zipped(dict(reversed(BOOK.items()))))
    assert texts(tmp_path / "a.epub") == ["雾溪镇", "岑望舒"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"META-INF/encryption.xml": '<e><CipherReference URI="b"/></e>'}, "DRM"),
        ({"O/a.opf": "<package"}, "damaged"),
    ],
)
def test_a_book_that_cannot_be_read_says_why(change, message, tmp_path):
    (tmp_path / "a.epub").write_bytes(zipped(BOOK | change))
    with pytest.raises(shiyi.ShiyiError, match=message):
        shiyi.read(tmp_path / "a.epub")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.md", "**甲方：**青屿建设", ["甲方：青屿建设"]),
        ("a.md", "电话138****1234，联系张**。", ["电话138****1234，联系张**。"]),
        ("a.md", "合同由青屿建\n设签订。\n乙方：商陆", ["合同由青屿建设签订。", "乙方：商陆"]),
        ("a.md", "晏如初\n商陆\n\nMet Ann\nLee today.", ["晏如初", "商陆", "Met Ann Lee today."]),
        ("a.md", "青屿[^1]建设\n\n[^1]: 晏如初提供", ["青屿建设", "晏如初提供"]),
        (
            "a.md",
            "---\nauthor: 商陆\n---\n用 <script> 写`a*b*`",
            ["author: 商陆", "用 <script> 写a*b*"],
        ),
        ("a.md", '<p align="center">青屿</p>\n\n# 纪要 <!-- 商陆 -->', ["青屿", "纪要"]),
        (
            "a.md",
            "纪要\n\n| 文本 | 人 |\n|---|---|\n| 甲 | 乙 |",
            ["纪要", "文本", "人", "甲", "乙"],
        ),
        ("a.md", "<p>青屿</p>\n\n**用** `<html>`", ["青屿", "用 <html>"]),
        ("a.txt", "# 纪要\n\n晏如初\n商陆", ["# 纪要", "晏如初", "商陆"]),
        (
            "a.vtt",
            "WEBVTT\n\nNOTE 备注\n\nid\n00:01.000 --> 00:02.000 line:0\n"
            "<v 商陆>竹西<00:01.500><c.red>博</c>\n物馆 &amp; 1<2",
            ["竹西博物馆 & 1<2"],
        ),
        (
            "a.srt",
            "1\n00:00:01,000 --> 00:00:02,000\n- Ann\n- Lee of New\nYork\n"
            "2\n00:00:03,000 --> 00:00:04,000\n2025\n\n落雁\nLuoyan",
            ["- Ann\n- Lee of New York", "2025", "落雁\nLuoyan"],
        ),
        (
            "a.ass",
            "[Script Info]\nTitle: x\n[Events]\nFormat: Start, End, Name, Text\n"
            "Comment: 0,1,,略\nDialogue: 0,1,,{\\p1}m 0 0 l 9 9{\\p0}\n"
            "Dialogue: 0,1,商陆,{\\b1}竹西{\\b0}博\\N物馆,好",
            ["竹西博物馆,好"],
        ),
        (
            "a.doc",
            r"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}{\f1\fcharset134 S;}}{\header H\par}"
            r"\f1\'d6\'d0\uc2\u25991\'ce\'c4\uc1\u-10174?\u-8265?\par\f0 Caf\'e9 "
            r'{\field{\*\fldinst HYPERLINK "x"}{\fldrslt Ac}}{\deleted x}{\v y}me{\footnote F}'
            r"{\pict\bin2 }}}{\shp{\*\shpinst{\sp{\sn a}{\sv 1}}{\shptxt B}}}\cell\{\}\cell\row}",
            ["中文𠮷", "Café Acme", "{}", "H", "F", "B"],
        ),
        (
            "a.json",
            '{"guild": {}, "messages": [{"timestamp": 1, "content": "青屿", "author": {}}]}',
            ["青屿"],
        ),
        (
            "a.json",
            '{"messages": [{"sender_name": "a", "timestamp_ms": 1, '
            '"content": "\\u00e4\\u00b8\\u00ad"}]}',
            ["中"],
        ),
        (
            "a.json",
            '{"about": "From Telegram", "chats": {"list": [{"messages": [{"text": "青屿"}]}]}}',
            ["青屿"],
        ),
        ("a.json", '{"text": "甲", "meta": {"messages": [{"from": "a", "date": 1}]}}', ["甲"]),
    ],
)
def test_marks_go_and_names_stay_whole(name, content, expected, tmp_path):
    (tmp_path / name).write_text(content, encoding="utf-8")
    assert texts(tmp_path / name) == expected


@pytest.mark.parametrize(
    "lines",
    [
        ["08:00 --> 09:00 商陆在雾溪开会", "09:00 --> 10:00 晏如初去青屿"],
        ["08:00:00 --> 09:00:00", "商陆在雾溪开会"],
        ["00:01.000 --> 00:02.500 商陆到了", "00:02.500 --> 00:04.000 晏如初也在"],
        ["WEBVTT 是一种字幕格式", "商陆到了"],
    ],
)
def test_a_timetable_or_a_log_is_not_subtitles(lines, tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(lines), encoding="utf-8")
    assert texts(tmp_path / "a.txt") == lines


def test_subtitles_keep_text_that_is_out_of_place(tmp_path):
    content = "落雁\n0:01,000 --> 0:02,000 商陆\n\n2\n0:03 --> 0:04 X1:5\n08:00 --> 09:00 开会"
    (tmp_path / "a.srt").write_text(content, encoding="utf-8")
    assert texts(tmp_path / "a.srt") == ["落雁", "商陆", "08:00 --> 09:00 开会"]


@pytest.mark.parametrize(
    "source",
    [
        "电话137****0000，136****1111，证号3301**********001X。",
        "陈**与林**在雾溪签约，吴*舒和周*初到场。",
        "青屿**有限公司诉雾溪**银行，陈**住**路。",
        "邮箱a***b@x.cn和c***d@x.cn，面积3*4和5*6。",
        "由<Acme Ltd>、<Time Inc>、<A Team>和<Qingyu>承建",
        "<Acme Ltd>\n商陆",
        "[商陆]: 你好\n[晏如初]: 再见。\n[岑望舒]: https://example.com",
        "2023. 年度报告",
        "商陆，雾溪大学教授。\n晏如初，青屿大学\n岑望舒，砚山大学\n陆栖迟\n裴云舟",
        "商陆\n晏如初\n岑望舒。",
        "青屿建设集团\n雾溪农机公司\n砚山街道办事处。",
        "商陆，雾溪大学计算机学院教授、博士生导师\n晏如初，青屿大学外国语学院讲师、系主任。",
    ],
)
def test_markdown_keeps_text_that_only_looks_like_markup(source, tmp_path):
    (tmp_path / "a.md").write_text(f"# 名单\n\n{source}\n", encoding="utf-8")
    assert texts(tmp_path / "a.md") == ["名单", *source.split("\n")]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("**陈**望舒和**林**如初联系**砚山**街道", ["陈望舒和林如初联系砚山街道"]),
        ("甲方**青屿**公司，*吴*舒", ["甲方青屿公司，吴舒"]),
        ("**137****0000**，陈**与**青屿**签约", ["137****0000，陈**与青屿签约"]),
        ("**甲方**：陈**，**乙方**：林**", ["甲方：陈**，乙方：林**"]),
        ("见[青屿][1]<b>建设</b>`<Acme>`\n\n[1]: https://example.com", ["见青屿建设<Acme>"]),
        ("| 人 |\n|---|\n| 商陆 | **晏**如初 | 岑望舒 |", ["人", "商陆", "晏如初", "岑望舒"]),
        ("> 人 | 地\n> -|-\n> 商陆 | 雾溪 | 青屿", ["人", "地", "商陆", "雾溪", "青屿"]),
    ],
)
def test_markdown_loses_its_marks_and_nothing_else(source, expected, tmp_path):
    (tmp_path / "a.md").write_text(source, encoding="utf-8")
    assert texts(tmp_path / "a.md") == expected


def test_an_image_description_is_counted_as_left_out(tmp_path, caplog):
    (tmp_path / "a.md").write_text("合影![商陆](a.png)", encoding="utf-8")
    assert texts(tmp_path / "a.md") == ["合影"]
    assert "left out the description of 1 image" in caplog.text


def test_labels_in_markdown_are_still_read(tmp_path):
    (tmp_path / "a.md").write_text("## intent\n- 找[岑望舒](PER)\n- 去[雾溪镇](LOC)\n", "utf-8")
    labels = [span.label for each in shiyi.read(tmp_path / "a.md") for span in each.entities]
    assert labels == ["PER", "LOC"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.md", ">" * 60 + " 商陆", "limit of 50 levels"),
        ("a.rtf", r"{\rtf1 abc", "cut short"),
        ("a.rtf", r"{\rtf1" + "{" * 6000, "limit of 5,000 levels"),
        ("a.ass", "[Script Info]\nDialogue: 0,商陆", "line 2: .* 2 fields"),
    ],
    ids=["deep-markdown", "short-rtf", "deep-rtf", "short-ass"],
)
def test_broken_or_too_deep_files_are_refused(name, content, message, tmp_path):
    (tmp_path / name).write_text(content, encoding="utf-8")
    with pytest.raises(shiyi.ShiyiError, match=message):
        shiyi.read(tmp_path / name)
