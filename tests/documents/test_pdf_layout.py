"""PDFs are read by the position of their text, whatever the order in which it is drawn."""

import io
import random
import textwrap
from itertools import pairwise
from pathlib import Path

import pytest
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont, stringWidth
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

import shiyi

CASES = Path(__file__).parents[1] / "fixtures" / "cases" / "documents"
FONT = "STSong-Light"
FILLER = "各部门应当按照年度计划推进工作，及时报告进展情况。"
NAME = "青禾镇白鹭湾文化发展有限公司"
registerFont(UnicodeCIDFont(FONT))


def text(x, y, string, size=10, font=FONT, grey=0, alpha=1, angle=0):
    """Return a step that draws a string, with y counted from the top of the page."""

    def draw(canvas):
        canvas.translate(x, 842 - y)
        canvas.rotate(angle)
        canvas.setFont(font, size)
        canvas.setFillGray(grey, alpha)
        canvas.drawString(0, 0, string)

    return draw


def rule(x0, y0, x1, y1):
    return lambda canvas: canvas.line(x0, 842 - y0, x1, 842 - y1)


def column(x, y, string, width):
    starts = range(0, len(string), width)
    return [text(x, y + 16 * row, string[at : at + width]) for row, at in enumerate(starts)]


def printed(*pages, rotation=0):
    canvas = Canvas(content := io.BytesIO(), pageCompression=0)
    for steps in pages:
        for step in steps:
            canvas.saveState()
            step(canvas)
            canvas.restoreState()
        canvas.showPage()
    canvas.save()
    return content.getvalue().replace(b"/Rotate 0 ", b"/Rotate %d " % rotation)


@pytest.fixture
def documents(tmp_path):
    def run(content):
        (path := tmp_path / "file.pdf").write_bytes(content)
        return shiyi.read(path)

    return run


@pytest.fixture
def texts(documents):
    return lambda *pages, **options: [each.text for each in documents(printed(*pages, **options))]


@pytest.mark.parametrize(
    ("case", "present", "absent"),
    [
        ("table-cells", ["沧浪湖新能源投资管理有限公司", "东篱市国有资产经营中心"], ["公司宿白榆"]),
        ("footnote-break", ["鸣沙岭资产评估事务所", "① 年度计划见"], ["鸣沙岭资①"]),
        ("header-once", ["临皋重型机械制造厂", "合同编号"], ["临皋重型合同编号"]),
        ("watermark", ["绿萝湾融资担保有限公司", "内部资料"], ["绿萝湾融资内部"]),
        ("double-struck", ["岫云陶瓷股份有限公司\n2024年年度报告\n披露"], ["岫岫"]),
        ("font-not-embedded", ["宗政远", "浮玉山林场"], []),
        ("digits-drawn-last", ["2024年6月18日", "350万元", "青石路27号"], []),
    ],
)
def test_names_stay_whole(case, present, absent):
    whole = "\n".join(document.text for document in shiyi.read(CASES / f"pdf-{case}.pdf"))
    assert [string for string in present + absent if string in whole] == present


def test_characters_without_ink_are_read(documents):
    # Chinese has no ink on a machine without a Chinese font. A space has none on any machine.
    to_unicode = b"begincmap 1 beginbfchar <20> <5C91> endbfchar endcmap"
    stream = b"99 0 obj << /Length %d >> stream\n%s\nendstream endobj\n" % (
        len(to_unicode),
        to_unicode,
    )
    content = printed([text(60, 100, " ", font="Helvetica")])
    content = content.replace(b"/BaseFont /Helvetica", b"/ToUnicode 99 0 R /BaseFont /Helvetica")
    content = content.replace(b"xref\n", stream + b"xref\n", 1)
    assert [document.text for document in documents(content)] == ["岑"]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_the_order_of_drawing_and_the_rotation_make_no_difference(texts, rotation):
    body = FILLER * 3 + NAME + "负责安装。"
    steps = [text(60 + 10 * (at % 20), 100 + 16 * (at // 20), each) for at, each in enumerate(body)]
    random.Random(rotation).shuffle(steps)
    assert texts(steps, rotation=rotation) == [body]


@pytest.mark.parametrize("order", ["by column", "by row", "backwards"])
def test_two_columns_are_read_one_after_the_other(texts, order):
    body = FILLER * 7 + NAME + FILLER * 6
    left, right = column(60, 100, body[:180], 20), column(300, 100, body[180:], 20)
    steps = {
        "by column": left + right,
        "by row": [step for pair in zip(left, right, strict=False) for step in pair] + left[8:],
        "backwards": (left + right)[::-1],
    }
    assert texts([text(240, 60, "年度工作报告", 18), *steps[order]]) == ["年度工作报告", body]


def test_values_that_are_filled_in_last_take_the_place_of_their_blanks(texts):
    start = 60 + stringWidth("本人", FONT, 10)
    end = start + stringWidth("_" * 8, FONT, 10)
    form = [
        text(60, 100, "本人________自愿参加。"),
        text(60, 140, "单位："),
        text(60, 160, "电话："),
    ]
    values = [text((start + end) / 2 - 15, 98, "岑望舒"), text(92, 138, NAME, 11)]
    assert texts(form + values) == ["本人岑望舒自愿参加。", f"单位：{NAME}", "电话："]


def test_text_struck_several_times_is_read_once(texts):
    shifts = [(0, 0), (0.3, 0), (0, 0.3), (0.3, 0.3)]
    by_character = [
        text(60 + 10 * at + dx, 100 + dy, each)
        for at, each in enumerate("丽丽公司")
        for dx, dy in shifts
    ]
    by_line = [text(60 + dx, 140 + dy, "Hall 1100", font="Helvetica") for dx, dy in shifts]
    assert texts(by_character + by_line) == ["丽丽公司", "Hall 1100"]


def test_a_name_that_is_spread_out_is_closed_up(texts):
    steps = [text(300, 100, "审　判　长　　岑　舒"), text(300, 120, "人民陪审员　　陆栖迟")]
    assert texts(steps) == ["审判长\t岑舒", "人民陪审员\t陆栖迟"]


def test_vertical_text_is_read_downwards_from_the_right(texts):
    body = FILLER + NAME + "负责安装。"
    steps = [
        text(500 - 16 * (at // 15), 100 + 10 * (at % 15), each) for at, each in enumerate(body)
    ]
    assert texts(steps) == [body]


INTERRUPTIONS = {
    "footnote": ([text(60, 770, "1 见第三次会议决议。", 8)], []),
    "footnote in the same size": ([text(60, 770, "①见第三次会议决议。")], []),
    "footnote below a rule": ([rule(60, 757, 180, 757), text(60, 772, "1 见会议决议。")], []),
    "footer": ([text(60, 800, "白鹭湾路十二号")], []),
    "header in the same size": ([], [text(60, 50, "设备采购合同")]),
    "header of two lines": ([], [text(60, 40, "设备采购合同", 9), text(60, 52, "第二稿", 9)]),
    "caption": ([], [text(200, 80, "图1 工作流程")]),
    "page number close to the text": ([text(290, 762, "1")], []),
    "slanted watermark": ([text(150, 760, "请勿外传", 40, angle=45)], []),
    "level watermark": (
        [text(150, 730, "请勿外传", 40)],
        [text(150, 730, "请勿外传", 40, grey=0.8)],
    ),
    "small watermark": ([text(150, 746, "请勿外传", alpha=0.2)], []),
    "stamp in the margin": ([text(30, 760, "装订线", angle=90)], []),
}


@pytest.mark.parametrize("kind", INTERRUPTIONS)
def test_nothing_cuts_a_name_at_a_page_break(texts, kind):
    body = (FILLER * 8)[: 47 * 4 - 5] + NAME + FILLER * 3
    first, second = INTERRUPTIONS[kind]
    found = texts(column(60, 698, body[:188], 47) + first, second + column(60, 110, body[188:], 47))
    assert body in found
    assert len(found) > 1 or kind.startswith("page number")


def test_a_heading_on_a_new_page_does_not_join_the_paragraphs_around_it(texts):
    body = (FILLER * 8)[:188]
    second = [text(60, 100, "第二部分", 14), text(60, 130, FILLER)]
    assert texts(column(60, 698, body, 47), second) == [body, "第二部分", FILLER]


def test_notes_in_the_margin_stay_out_of_the_text(texts):
    body = FILLER * 8
    steps = column(60, 100, body, 35)
    steps.insert(2, text(440, 116, "要点"))
    assert sorted(texts(steps)) == sorted([body, "要点"])


@pytest.mark.parametrize("lines_beside", [3, 4])
def test_a_paragraph_goes_on_below_a_sidebar(texts, lines_beside):
    note, body = "本文作者岑望舒，现任雾溪镇澄砚书局编辑，住在白鹭湾。", NAME + FILLER * 7
    starts = [*range(0, 30 * lines_beside, 30), *range(30 * lines_beside, len(body), 47)]
    lines = [body[start:end] for start, end in pairwise([*starts, None])]
    steps = [text(60, 100 + 22 * row, line) for row, line in enumerate(lines)]
    assert sorted(texts(column(420, 104, note, 10) + steps)) == sorted([note, body])


def test_equally_long_lines_of_a_roster_stay_apart(texts):
    roster = [f"{person}，女，{NAME}董事" for person in ("岑望舒", "陆栖迟", "沈听澜", "宗政远")]
    assert texts(column(60, 100, "".join(roster), len(roster[0]))) == roster


def test_widely_stretched_lines_are_no_table(texts):
    body = (
        "The board met in March, and agreed to sell its share to Misty Creek Northgate Water "
        "Authority Holdings Corporation International, for a sum that was not disclosed."
    )
    steps, lines = [], textwrap.wrap(body, 32)
    for row, line in enumerate(lines):
        widths = [stringWidth(word, "Helvetica", 10) for word in line.split()]
        gap = 3 if line == lines[-1] else (170 - sum(widths)) / (len(widths) - 1)
        for at, word in enumerate(line.split()):
            x = 60 + sum(widths[:at]) + at * gap
            steps.append(text(x, 100 + 12 * row, word, font="Helvetica"))
    assert texts(steps) == [body]


ROWS = [
    ["序号", "股东名称", "代表", "控股股东"],
    *(
        [str(number), NAME[number % 5 :], "岑望舒", "雾溪镇澄砚书局股份有限公司"[number % 9 :]]
        for number in range(1, 30)
    ),
]
RULES = {
    "grid": [("GRID", (0, 0), (-1, -1), 0.5, "black")],
    "open sides": [
        ("INNERGRID", (0, 0), (-1, -1), 0.5, "black"),
        ("LINEABOVE", (0, 0), (-1, -1), 0.5, "black"),
        ("LINEBELOW", (0, 0), (-1, -1), 0.5, "black"),
    ],
    "between rows": [("LINEBELOW", (0, 0), (-1, -1), 0.5, "black")],
    "none": [],
}


def table(rows, commands, **options):
    style = ParagraphStyle("cell", fontName=FONT, fontSize=10, leading=14, wordWrap="CJK")
    cells = [[Paragraph(cell, style) for cell in row] for row in rows]
    flowable = Table(cells, [40, 75, 55, 75][: len(rows[0])], style=commands, **options)
    SimpleDocTemplate(content := io.BytesIO()).build([flowable])
    return content.getvalue()


@pytest.mark.parametrize("rules", ["grid", "open sides"])
@pytest.mark.parametrize("cuts_rows", [False, True])
def test_each_cell_of_a_ruled_table_is_a_document(documents, rules, cuts_rows):
    found = documents(table(ROWS, RULES[rules], splitInRow=cuts_rows, splitByRow=not cuts_rows))
    assert [(d.meta["table"], d.meta["row"], d.meta["column"], d.text) for d in found] == [
        (1, row, number, cell)
        for row, cells in enumerate(ROWS, 1)
        for number, cell in enumerate(cells, 1)
    ]
    assert {document.meta["page"] for document in found} == {1, 2}


def test_a_merged_cell_is_read_once(documents):
    rows = [["甲", NAME, ""], ["", "一", "二"]]
    spans = [("SPAN", (0, 0), (0, 1)), ("SPAN", (1, 0), (2, 0))]
    found = documents(table(rows, RULES["grid"] + spans))
    assert [(d.meta["row"], d.meta["column"], d.text) for d in found] == [
        (1, 1, "甲"),
        (1, 2, NAME),
        (2, 2, "一"),
        (2, 3, "二"),
    ]


def test_a_list_in_a_cell_keeps_its_lines(documents):
    found = documents(table([["董事", "岑望舒<br/>陆栖迟"], ["监事", "沈听澜"]], RULES["grid"]))
    assert found[1].text == "岑望舒\n陆栖迟"


@pytest.mark.parametrize("rules", ["between rows", "none"])
@pytest.mark.parametrize("alignment", ["TOP", "MIDDLE", "BOTTOM"])
def test_each_row_of_a_table_without_borders_is_a_document(documents, rules, alignment):
    found = documents(table(ROWS, [*RULES[rules], ("VALIGN", (0, 0), (-1, -1), alignment)]))
    assert [document.text.split("\t") for document in found] == ROWS


@pytest.mark.parametrize("rules", ["between rows", "none"])
@pytest.mark.parametrize("alignment", ["TOP", "MIDDLE", "BOTTOM"])
def test_cells_that_nearly_touch_are_whole_and_apart(documents, rules, alignment):
    rows = [
        ["闻人望舒", NAME, "负责安装。", FILLER],
        ["陆栖迟", "雾溪镇澄砚书局", "负责运输，并验收。", NAME],
        ["沈听澜", "西风岭印刷厂部", "印制说明书", "负责校对。"],
        ["宗政远山", NAME[2:], "1,250.00", FILLER[3:]],
    ]
    padding = [(side, (0, 0), (-1, -1), 2) for side in ("LEFTPADDING", "RIGHTPADDING")]
    commands = [*RULES[rules], *padding, ("VALIGN", (0, 0), (-1, -1), alignment)]
    assert [document.text.split("\t") for document in documents(table(rows, commands))] == rows


def test_cells_that_nearly_touch_in_every_row_are_apart(texts):
    rows = [("岑望舒", "青禾镇"), ("陆栖迟", "雾溪镇"), ("沈听澜", "西风岭")]
    steps = [
        text(60 + 34 * at, 100 + 16 * row, cell)
        for row, cells in enumerate(rows)
        for at, cell in enumerate(cells)
    ]
    assert texts(steps) == ["\t".join(cells) for cells in rows]


def test_names_listed_in_a_narrow_cell_without_borders_stay_apart(documents):
    found = documents(table([["岑望舒<br/>陆栖", "董事"], ["沈听澜", "监事"]], []))
    assert not any("岑望舒陆栖" in document.text for document in found)


def test_a_table_that_is_drawn_line_by_line_has_its_cells_joined(texts):
    lines = [("股东名称", "持股"), (NAME[:7], "21%"), (NAME[7:], ""), ("岑望舒", "6%")]
    steps = [
        text(x, 100 + 16 * row, cell)
        for row, cells in enumerate(lines)
        for x, cell in zip((60, 160), cells, strict=True)
    ]
    assert texts(steps) == ["股东名称\t持股", f"{NAME}\t21%", "岑望舒\t6%"]


def test_a_frame_around_the_page_is_no_table(texts):
    body = (FILLER * 8)[: 47 * 4 - 5] + NAME + FILLER
    frame = [rule(40, y, 555, y) for y in (40, 70, 800)] + [rule(x, 40, x, 800) for x in (40, 555)]
    pages = column(60, 698, body[:188], 47) + frame, column(60, 110, body[188:], 47) + frame
    assert texts(*pages) == [body]


def test_a_row_without_borders_goes_on_over_a_page_break(texts):
    rows = [("1", "西风岭印刷厂有限", "6%"), ("2", "雾溪镇澄砚书局", "9%"), ("3", NAME[:8], "21%")]
    first = [
        text(x, 720 + 16 * row, cell)
        for row, cells in enumerate(rows)
        for x, cell in zip((60, 100, 220), cells, strict=True)
    ]
    assert texts(first, [text(100, 100, NAME[8:])])[-1] == f"3\t{NAME}\t21%"


def test_a_new_row_on_a_new_page_does_not_join_the_last(documents):
    def page(*cells):
        grid = [rule(60, y, 140, y) for y in (100, 120)] + [
            rule(x, 100, x, 120) for x in (60, 100, 140)
        ]
        return [*grid, text(65, 114, cells[0]), text(105, 114, cells[1])]

    found = documents(printed(page("岑望舒", "青禾镇"), page("陆栖迟", "雾溪镇")))
    assert [(d.meta["row"], d.text) for d in found[::2]] == [(1, "岑望舒"), (2, "陆栖迟")]


def test_a_font_that_understates_its_size_is_measured(documents):
    content = printed(
        [text(60, 100, "Tavi", 0.1, "Helvetica"), text(84, 100, "Lund", 0.1, "Helvetica")]
    )
    widths = b"/FirstChar 0 /Widths [%s] /BaseFont /Old" % (b"50000 " * 128)
    assert [d.text for d in documents(content.replace(b"/BaseFont /Helvetica", widths))] == [
        "Tavi Lund"
    ]


def test_text_at_an_impossible_position_is_kept(documents):
    content = printed([text(60, 100, NAME), text(61, 200, "岑望舒")])
    damaged = content.replace(b"1 0 0 1 61 642 cm", b"%s.0 0 0 1 61 642 cm" % (b"9" * 39))
    assert damaged != content
    assert {document.text for document in documents(damaged)} == {NAME, "岑望舒"}


def test_a_contract_as_libreoffice_prints_it():
    found = [d.text for d in shiyi.read(CASES.parents[1] / "office" / "libreoffice-contract.pdf")]
    assert (
        found[2] == "关于控股股东沧浪湖新能源投资管理有限公司与东篱市国有资产经营中心签署协议的公告"
    )
    assert "由 雾溪镇澄砚书局股份有限公司 代为收取" in found[8]
    assert found[15] == "法定代表人：岑望舒\t法定代表人：陆栖迟"
    assert found[-8:-2] == ["姓名", "岑望舒", "性别", "女", "工作单位", NAME]
