"""Far-off cells, empty markup, and the other ways in which programs write a sheet."""

import io
import zipfile
from pathlib import Path

import openpyxl
import pytest

import shiyi
from shiyi import ShiyiError
from shiyi.documents.workbook import read_sheets
from shiyi.io.cursor import Cursor
from shiyi.io.notes import Notes
from shiyi.io.textio import Input

FIXTURES = Path(__file__).parents[1] / "fixtures" / "office"
SHEET = "xl/worksheets/sheet1.xml"


def xlsx(cells):
    book = openpyxl.Workbook()
    for place, value in cells.items():
        book.active[place] = value
    book.save(content := io.BytesIO())
    return content.getvalue()


def packed(parts):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in parts.items():
            archive.writestr(name, part, zipfile.ZIP_STORED if name == "mimetype" else None)
    return content.getvalue()


def edited(content, part, old, new):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts[part]
    return packed(parts | {part: parts[part].replace(old, new, 1)})


def ods(*rows):
    """Each row is its number of repeats, and its cells as (repeats, text)."""
    xml = ""
    for repeats, cells in rows:
        xml += f'<table:table-row table:number-rows-repeated="{repeats}">'
        for count, text in cells:
            xml += "<table:table-cell"
            xml += f' table:number-columns-repeated="{count}"' if count > 1 else ""
            value = f' office:value-type="string"><text:p>{text}</text:p></table:table-cell>'
            xml += value if text else "/>"
        xml += "</table:table-row>"
    end = b"</table:table>"
    sheet = f'<table:table table:name="far">{xml}'.encode()
    return edited(
        (FIXTURES / "libreoffice.ods").read_bytes(), "content.xml", end, end + sheet + end
    )


@pytest.fixture
def documents(tmp_path):
    def run(content, **options):
        (tmp_path / "a").write_bytes(content)
        return shiyi.read(tmp_path / "a", **options)

    return run


@pytest.mark.parametrize(
    ("make", "last_row"),
    [
        (lambda: xlsx({"A1": "text", "A2": "岑望舒", "CM1048576": "x"}), 1048576),
        (lambda: xlsx({"A1": "text", "A2": "岑望舒", "XFD1048576": "x"}), 1048576),
        ((FIXTURES / "stray.xls").read_bytes, 65536),
        (
            lambda: ods(
                (1, [(1, "text")]),
                (1, [(1, "岑望舒")]),
                (1048573, [(1024, "")]),
                (1, [(1, ""), (89, ""), (1, "x")]),
            ),
            1048576,
        ),
    ],
    ids=["xlsx", "xlsx-last-cell", "xls", "ods"],
)
def test_a_stray_cell_is_read_in_its_place_at_no_cost(documents, make, last_row):
    *_, name, stray = documents(make(), format="text")
    assert (name.text[:3], name.meta["row"]) == ("岑望舒", 2)
    assert (stray.text, stray.meta["row"]) == ("x", last_row)
    sheet = read_sheets(Cursor(Input(io.BytesIO(make()), "a"), Notes("a")))[-1]
    assert sum(len(cells) for _, cells in sheet.rows()) < 100


def test_a_stray_cell_leaves_a_list_without_a_header_readable(documents):
    content = xlsx({"B2": "一", "B3": "二", "CM1048576": "x"})
    *texts, stray = documents(content)
    assert [document.text for document in texts] == ["一", "二"]
    assert stray.meta["column 90"] == "x"
    assert documents(content, text_column="CM")[-1].text == "x"


def test_repeated_rows_and_cells_of_ods_keep_their_places(documents):
    content = ods((5, [(9, "")]), (2, [(2, ""), (2, 'a<text:s text:c="2"/>b')]))
    found = [(d.text, d.meta["row"], d.meta["column"]) for d in documents(content, format="text")]
    assert found[-2:] == [("a  b\ta  b", 6, "C"), ("a  b\ta  b", 7, "C")]


def test_faulty_styles_and_strict_open_xml_are_read(read):
    content = edited(xlsx({"A1": "好"}), "xl/styles.xml", b"<fill>", b"<fill/><fill>")
    usual = b"schemas.openxmlformats.org/spreadsheetml/2006/main"
    for part in SHEET, "xl/workbook.xml":
        content = edited(content, part, usual, b"purl.oclc.org/ooxml/spreadsheetml/main")
    assert read(content) == [("好", [])]


def test_a_binary_workbook_is_refused_by_name(read):
    with pytest.raises(ShiyiError, match=r"\(\.xlsb\); open it, and save it as \.xlsx"):
        read(packed({"[Content_Types].xml": "<Types/>", "xl/workbook.bin": ""}))


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ("><v>330106199001011234</v>", "330106199001011234"),
        ("><v>3.3010619900101101E+17</v>", "3.30106199001011E+17"),
        (' t="e"><v>#N/A</v>', "#N/A"),
        (' t="str"><f>A2</f><v>a_x000A_b</v>', "a\nb"),
        (' t="inlineStr"><is><r><t>王</t></r><r><t>赟</t></r><rPh><t>yūn</t></rPh></is>', "王赟"),
    ],
)
def test_kinds_of_cell(read, cell, shown):
    row = f'<row r="2"><c r="A2"{cell}</c></row></sheetData>'.encode()
    assert read(edited(xlsx({"A1": "text"}), SHEET, b"</sheetData>", row)) == [(shown, [])]


def test_rows_and_cells_need_no_numbers(documents):
    cell = b'<c t="inlineStr"><is><t>%s</t></is></c>'
    rows = b'<row r="900000"><c/>%s%s</row><row>%s</row>' % (cell % b"a", cell % b"b", cell % b"c")
    content = edited(xlsx({"A1": "top"}), SHEET, b"</sheetData>", rows + b"</sheetData>")
    found = [(each.text, each.meta["row"]) for each in documents(content, format="text")]
    assert found == [("top", 1), ("a\tb", 900000), ("c", 900001)]


def test_a_huge_merged_range_is_not_filled(read):
    merged = b'</sheetData><mergeCells><mergeCell ref="B3:XFD1048576"/></mergeCells>'
    assert read(edited(xlsx({"A1": "好"}), SHEET, b"</sheetData>", merged)) == [("好", [])]


def diagonal():
    return xlsx({f"{openpyxl.utils.get_column_letter(n)}{n}": "x" for n in range(1, 2500)})


def empty_cells():
    return edited(xlsx({"A1": "好"}), SHEET, b"</row>", b"<c/>" * 300_000 + b"</row>")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (diagonal, "empty cells between its filled ones"),
        (empty_cells, "200,000 empty or repeated"),
        (lambda: ods((1048576, [(90, "x")])), "repeated rows and cells add more than"),
        (lambda: ods((1, [(1, '<text:s text:c="2000000000"/>')])), "repeated rows and cells"),
    ],
)
def test_what_would_still_be_huge_is_refused(read, make, message):
    with pytest.raises(ShiyiError, match=f"a.xlsx: .*{message}"):
        read(make(), "a.xlsx")


def test_a_formula_without_a_saved_value_is_reported(read, caplog):
    assert read(xlsx({"A1": "text", "A2": "好", "A3": "=A2"})) == [("好", [])]
    assert "1 formula with no saved value" in caplog.text


def test_an_xls_whose_sectors_form_a_loop_is_refused(read):
    content = bytearray((FIXTURES / "libreoffice.xls").read_bytes())
    table = 512 * (int.from_bytes(content[60:64], "little") + 1)  # Of the small sectors.
    content[table : table + 4] = bytes(4)  # The first sector is now its own successor.
    with pytest.raises(ShiyiError, match="damaged"):
        read(bytes(content))
