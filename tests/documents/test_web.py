"""Web pages, and workbooks that are really web pages."""

import pytest

import shiyi


@pytest.fixture
def read(tmp_path):
    def run(content, name="a.html", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return shiyi.read(tmp_path / name, **options)

    return run


def texts(documents):
    return [document.text for document in documents]


PAGES = [
    "<p>青<b>屿</b> \n <i> 建设</i><br>商陆</br>晏如初<hr>末",
    "<a>商陆</a>\n<a>晏如初</a><ul><li>甲<li>乙</ul>后</body></html>尾",
    "<p hidden><font>藏<p>甲<ul><li hidden><b>藏<li>乙</ul>",
    "<div style='DISPLAY: none'><p>藏</div>青<span style='visibility:hidden'>藏</span>屿",
    "<div style='visibility:hidden'>藏<b style='visibility:visible'>甲</b></div>",
    "<style>.x,#y{display:none} .t{display:none} .t.on{display:block} @media print{p{display:none}}"
    "</style><p class='a x'>藏<p id=y>藏<p class='t on'>甲<p>乙",
    "<div style='display:inline'>青</div>屿<span style='display:block'>甲</span>乙"
    "<div style='display:flex'><span>丙</span><span>丁</span></div>",
    "<table><tr><td><font>甲<td>乙<tr><td>丙<table><tr><td>丁</table>戊</table>己",
    "<pre>甲\n  乙</pre><template>藏</template>",
    "<script>a='</p>藏'</script><!-- 藏 -->&lt;b&gt;&#20013;",
    "<svg><title>藏</title><text>甲</text></svg>",
    "甲<video>藏</video><iframe>藏</iframe><dialog>藏</dialog>",
]


@pytest.mark.slow
def test_pages_give_the_text_that_chromium_shows(browser, read):
    tab = browser.new_context(offline=True).new_page()
    for body in PAGES:
        tab.set_content(page := f"<!DOCTYPE html><body>{body}")
        shown = tab.evaluate("document.body.innerText").replace("\t", "\n").splitlines()
        assert texts(read(page)) == [line.strip() for line in shown if line.strip()], body


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<p>王<ruby>赟<rp>(</rp><rt>yūn</rt></ruby>到&shy;场", ["王赟到场"]),
        ("<p>由青屿建\n  设承建。</p><p>商陆\n晏如初", ["由青屿建设承建。", "商陆 晏如初"]),
        (
            "<select><option>甲<option selected>乙</select>"
            "<input value=丙><input type=hidden value=藏>",
            ["乙 丙"],
        ),
        ("<title>公告</title><p>甲", ["公告", "甲"]),
        ("<div id=js_content style='visibility: hidden'>甲</div>", ["甲"]),
        (f"<script></script>菜单<div hidden>{'文' * 300}</div>", ["菜单", "文" * 300]),
        ("<font>" * 3000 + "甲", ["甲"]),
    ],
    ids=["pinyin", "wrap", "form", "title", "wechat", "shown-by-script", "deep"],
)
def test_pages_give_what_a_person_reads(read, body, expected):
    assert texts(read(f"<html>{body}")) == expected


def test_what_is_left_out_is_counted(read, caplog):
    read("<html><p hidden>甲</p><p>乙</p><frame src='b.html'>")
    assert "left out 1 hidden piece of text" in caplog.text
    assert "did not read 1 embedded frame" in caplog.text


def test_cells_know_their_columns_after_merged_ones(read):
    page = "<table><tr><td rowspan=2>甲<td colspan=2>乙<td>丙<tr><td>丁</table>"
    assert [(d.meta["row"], d.meta["column"]) for d in read(page)] == [
        (1, 1),
        (1, 2),
        (1, 4),
        (2, 2),
    ]
    assert texts(read(page, split="none")) == ["甲\t乙\t丙\n丁"]


@pytest.mark.parametrize(
    ("declared", "actual", "text"),
    [
        ("gb2312", "gbk", "王赟"),
        ("big5", "cp950", "陳"),
        ("Shift_JIS", "cp932", "髙橋"),
        ("iso-8859-1", "cp1252", "“Zoë”"),
        ("gbk", "utf-8", "王赟"),
        ("utf-16", "utf-8", "王赟"),
        ("nonsense", "utf-8", "王赟"),
    ],
)
def test_a_page_is_decoded_as_it_declares_unless_that_is_wrong(
    read, caplog, declared, actual, text
):
    page = f'<meta http-equiv="Content-Type" content="text/html; charset={declared}"><p>{text}'
    assert texts(read(page.encode(actual))) == [text]
    assert not caplog.text


def test_the_users_encoding_overrules_the_page(read):
    assert texts(read("<meta charset=gbk><p>陳".encode("big5"), encoding="big5")) == ["陳"]


def test_half_a_character_does_not_lose_the_page(read, caplog):
    page = f"<meta charset=gbk><p>{'文' * 99}".encode("gbk") + b"\xce</p><p>Ann"
    assert texts(read(page)) == ["文" * 99 + "\ufffd", "Ann"]
    assert "1 broken character" in caplog.text


@pytest.mark.parametrize(
    "start", ["<?xml version='1.0'?>\n<html>", "<DOCUMENT>\n<TYPE>\n<TEXT>\n<html>", "<div>"]
)
def test_a_company_filing_is_not_labelled_data(read, start):
    line = '<p>By <ix:nonNumeric name="dei:Name">Acme</ix:nonNumeric> on <time>May 5</time>.\n'
    documents = read(f"{start}<ix:header>0001</ix:header>\n{line * 9}", "filing.txt")
    assert [(each.text, each.entities) for each in documents] == [("By Acme on May 5.", [])] * 9


@pytest.mark.parametrize("start", ["", "<html><body>\n"])
@pytest.mark.parametrize(
    "mark", ["<PER>{}</PER>", "<sym>{}</sym>", '<span class="PER">{}</span>', "<人名>{}</人名>"]
)
def test_labels_within_html_are_still_read(read, start, mark):
    documents = read(start + f"<p>找{mark.format('岑望舒')}去</p>\n" * 3, "a.xml")
    assert [[span.text for span in each.entities] for each in documents] == [["岑望舒"]] * 3


@pytest.mark.parametrize(
    "lines",
    [
        ['<a href="/n/1">@商陆</a> 到了雾溪镇', "晏如初也在"] * 100,
        ["<b>商陆</b>到了", "晏如初也在", "岑望舒没来"],
        ["<b>商陆</b>到了"],
        ["<p>商陆到了</p>", "晏如初<br>也在", "岑望舒没来"] * 9,
        ["<title>教授</title>商陆到了", "<title>经理</title>晏如初走了"],
        ["<head>额头</head>疼痛", "<body>腹部</body>不适"],
        ["<a>@商陆</a> 怎么写", "先写 <html> 再写别的"],
    ],
    ids=["posts", "bold", "one-line", "some-paragraphs", "title", "head", "quoted-tag"],
)
def test_texts_with_tags_in_them_stay_one_a_line(read, lines):
    assert texts(read("\n".join(lines), "a.txt")) == lines


@pytest.mark.parametrize(
    "fragment",
    [
        "<div>\n<b>青屿</b>\nLtd\n</div>\n<p>商陆",
        "<b>青屿</b> Ltd<br>\n商陆<br>",
        "<style>\np {}\nb {}\n</style>\n<h1>青屿 Ltd</h1>\n商陆",
    ],
)
def test_a_fragment_is_read_as_a_page_whatever_its_name(read, fragment):
    assert texts(read(fragment, "a.txt")) == ["青屿 Ltd", "商陆"]


@pytest.mark.parametrize("line", ["{}", "<p>{}</p>"])
def test_types_may_have_the_names_of_html_elements(read, line):
    marked = "<time>今天</time>在<address>雾溪</address>读<title>落雁</title>"
    documents = read(f"{line.format(marked)}\n" * 2, "a.txt")
    assert texts(documents) == ["今天在雾溪读落雁"] * 2
    assert [span.label for span in documents[0].entities] == ["time", "address", "title"]


def test_a_class_on_an_ordinary_page_is_no_label(read):
    documents = read("<html>\n" + '<p>由<span class="company">青屿</span>承建</p>\n' * 9)
    assert not any(document.entities for document in documents)


TABLE = (
    "<table><tr><th>区<th>号码<th>投诉描述<tr><td rowspan=2>雾溪<td>0571<td>青屿<b>建设</b>扰民"
    "<tr><td>110101199003074514<td>甲<br>乙</table>"
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xls", TABLE),
        ("a.html", f"<html><h1>表</h1><table><tr><td>首页</table>{TABLE}"),
        ("a.xls", f"MIME-Version: 1.0\nContent-Type: text/html; charset=utf-8\n\n{TABLE}"),
    ],
    ids=["xls", "html", "mht"],
)
def test_a_table_is_read_as_a_sheet(read, name, content):
    documents = read(content, name, text_column="投诉描述")
    assert [(d.text, d.meta["区"], d.meta["号码"], d.meta["row"]) for d in documents] == [
        ("青屿建设扰民", "雾溪", "0571", 2),
        ("甲\n乙", "雾溪", "110101199003074514", 3),
    ]


def test_such_a_workbook_has_the_options_of_any_other(read):
    assert texts(read(TABLE, "a.xls", format="text"))[1] == "雾溪\t0571\t青屿建设扰民"
    with pytest.raises(shiyi.ShiyiError, match=r"no column is called '无'; .*'号码'"):
        read(TABLE, "a.xls", text_column="无")


def test_a_word_file_that_is_a_page_is_read(read):
    assert texts(read("<p class=MsoNormal>青屿<o:p></o:p></p>", "a.doc")) == ["青屿"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("<div>" * 6000, "5,000 levels"),
        ("<table><tr>" + "<td rowspan=9999 colspan=1000>" * 200 + "<tr><td>" * 99, "merged cells"),
    ],
    ids=["deep", "merged"],
)
def test_a_page_past_a_limit_is_refused(read, body, message):
    with pytest.raises(shiyi.ShiyiError, match=f"limit of .*{message}"):
        read(f"<html>{body}")
