import io
import textwrap
from pathlib import Path

import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfgen.canvas import Canvas

import shiyi
from shiyi import ShiyiError
from shiyi.documents import pdf

FIXTURES = Path(__file__).parents[1] / "fixtures" / "office"
CHINESE = (
    "今年三月，馆长岑望舒带着两位同事前往青禾镇人民政府，商定了共建阅览室的办法，"
    "首批图书共计12000册。"
)
ENGLISH = (
    "In March the head librarian, Tavi Orlander, took two colleagues to the offices of the Misty "
    "Creek Water Authority, where they agreed to open a reading room."
)
SCAN = object()


def printed(*pages, angle=0, **options):
    """Draw each line where it is, as a program that knows nothing of paragraphs does."""
    registerFont(UnicodeCIDFont("STSong-Light"))
    canvas = Canvas(content := io.BytesIO(), **options)
    for lines in pages:
        canvas.setPageRotation(angle)
        canvas.translate(300, 300)
        canvas.rotate(angle)
        for number, line in enumerate(lines):
            if line is SCAN:
                canvas.drawImage(ImageReader(Image.new("L", (8, 8))), -300, -300, 595, 842)
            else:
                canvas.setFont("Helvetica" if line.isascii() else "STSong-Light", 10)
                canvas.drawString(-240, 200 - 18 * number, line)
        canvas.showPage()
    canvas.save()
    return content.getvalue()


def cut(text, width):
    return [text[start : start + width] for start in range(0, len(text), width)]


@pytest.fixture
def texts(read):
    return lambda content, **options: [text for text, _ in read(content, **options)]


def test_chinese_as_libreoffice_prints_it_reads_like_the_word_file():
    from_pdf, from_word = (shiyi.read(FIXTURES / f"libreoffice.{kind}") for kind in ("pdf", "docx"))
    assert len(from_word) == 12
    assert [d.text for d in from_pdf[:8]] == [d.text for d in from_word[:8]]
    assert [d.text.split() for d in from_pdf[8:]] == [
        ["姓名", "单位"],
        ["沈听澜", "青禾镇中心小学"],
    ]
    assert from_pdf[-1].meta == {"file": "libreoffice.pdf", "page": 2}


def test_english_runs_on_through_columns_and_past_running_heads(caplog):
    documents = shiyi.read(FIXTURES / "chromium-two-columns.pdf")
    assert [(d.text[:12], d.text[-12:], d.meta["page"]) for d in documents] == [
        ("Blue Heron Q", "on Quarterly", 1),
        ("News from th", " the library", 1),
        ("In March the", "first frost.", 1),
        ("Volunteers", "Volunteers", 1),
        ("Ann Lee of t", " her brother", 1),
        ("Bo Chen", "Bo Chen", 1),
        ("A gift of ol", "eading room.", 1),
        ("The library ", " on Mondays.", 2),
    ]
    assert "the oak that fell in the square last winter" in documents[6].text
    assert "left out 2 page numbers" in caplog.text


@pytest.mark.parametrize("angle", [0, 90])
def test_wrapped_lines_are_joined_at_any_width(texts, angle):
    for width in range(12, 46, 3):
        lines = ["通知", *cut(CHINESE, width)]
        assert texts(printed(lines, angle=angle)) == ["通知", CHINESE], width
    for width in range(30, 100, 7):
        assert texts(printed(textwrap.wrap(ENGLISH, width), angle=angle)) == [ENGLISH], width


def test_a_paragraph_runs_on_to_the_next_page(texts):
    lines = cut(CHINESE, 18)
    assert texts(printed(lines[:2], lines[2:])) == [CHINESE]


@pytest.mark.parametrize(
    "lines",
    [
        ["岑望舒，女，青禾镇人", "陆栖迟，男，雾溪镇人", "沈听澜，女，白鹭湾人"],
        ["岑望舒住在雾溪镇东街。", "陆栖迟住在青禾镇西街。", "沈听澜住在白鹭湾南街。"],
        ["岑望舒", "陆栖迟", "沈听澜"],
        ["青禾镇白鹭湾文化发展有限公司", "雾溪镇澄砚书局股份有限公司", "西风岭印刷厂"],
        ["姓名：岑望舒", "住址：青禾镇白鹭湾路十二号，三楼", "电话：13800138000"],
        ["岑望舒和陆栖迟住在雾溪镇。", "澄砚书局今天早上开门了。", "今天没有下雨。"],
        ["1. Ask the Misty Creek Water Authority, in writing", "2. Wait for Tavi Orlander"],
    ],
)
def test_lists_stay_apart(texts, lines):
    assert texts(printed(lines)) == lines
    assert texts(printed(*([line] for line in lines))) == lines


def test_a_hyphen_goes_unless_the_word_has_one(texts):
    lines = [
        "She left a well-known firm in Massa-",
        "chusetts, to join an equally well-",
        "known one.",
    ]
    joined = "She left a well-known firm in Massachusetts, to join an equally well-known one."
    assert texts(printed(lines)) == [joined]


def with_glyphs(names):
    """Return a page whose font gives these names to the letters from A on."""
    content = printed(["ABCD"], pageCompression=0)
    return content.replace(b"/WinAnsiEncoding", b"<< /Differences [65 %s] >>" % names)


def test_radicals_become_the_characters_that_they_look_like(texts):
    assert texts(with_glyphs(b"/uni2F08 /uni2EA0 /uni2ED3 /uni2F3E")) == ["人民长户"]


def test_a_font_that_names_no_characters_is_reported(texts):
    with pytest.raises(ShiyiError, match="fonts do not say"):
        texts(with_glyphs(b"/uniFFFD /uni0001 /uni0003 /uni0004"))


def test_what_was_typed_into_a_form_is_read(texts):
    canvas = Canvas(content := io.BytesIO())
    canvas.drawString(50, 700, "Name")
    canvas.acroForm.textfield(value="Tavi Orlander", x=50, y=600)
    canvas.save()
    assert texts(content.getvalue()) == ["Name", "Tavi Orlander"]


def test_split_none_gives_the_whole_file(texts):
    assert texts(printed(["一。"], ["二。"]), split="none") == ["一。\n二。"]


def test_scans_are_reported(texts, caplog):
    with pytest.raises(ShiyiError, match=r"images of 2 scanned pages with no text layer.*OCR"):
        texts(printed([SCAN], [SCAN]))
    assert texts(printed(["好。"], [], [SCAN, "Scanned"])) == ["好。", "Scanned"]
    assert "1 scanned page with no text layer (page 3)" in caplog.text
    assert "1 blank page (page 2)" in caplog.text


def test_unreadable_files_say_why(texts, monkeypatch):
    with pytest.raises(ShiyiError, match="protected by a password"):
        texts(printed(["好"], encrypt="secret"))
    with pytest.raises(ShiyiError, match="damaged"):
        texts(printed(["好"])[:300])
    monkeypatch.setattr(pdf, "MAX_PAGES", 1)
    with pytest.raises(ShiyiError, match="limit of 1 pages"):
        texts(printed(["一"], ["二"]))
