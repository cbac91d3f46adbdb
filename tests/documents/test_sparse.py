"""Far-off cells and empty markup. What calamine is given shows the cost, so nothing is timed."""

import io
import random
import struct
import zipfile
from pathlib import Path

import openpyxl
import pytest
import python_calamine

import shiyi
from shiyi import ShiyiError
from shiyi.documents import sparse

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


def xlsb(cells):
    def record(kind, data=b""):
        name = [kind] if kind < 128 else [kind & 127 | 128, kind >> 7]
        return bytes([*name, len(data)]) + data

    def string(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    sheet = record(0x81) + record(0x94, bytes(16)) + record(0x91)
    for (row, column), text in cells.items():
        sheet += record(0, struct.pack("<I", row) + bytes(13))
        sheet += record(6, struct.pack("<2I", column, 0) + string(text))
    listed = record(0x9C, struct.pack("<2I", 0, 1) + string("rId1") + string("far"))
    link = '<Relationships><Relationship Id="rId1" Target="{}" Type="{}"/></Relationships>'
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
    return packed(
        {
            "[Content_Types].xml": "<Types/>",
            "_rels/.rels": link.format("xl/workbook.bin", kind + "officeDocument"),
            "xl/workbook.bin": record(0x83) + listed + record(0x90) + record(0x84),
            "xl/_rels/workbook.bin.rels": link.format("worksheets/sheet1.bin", kind + "worksheet"),
            "xl/worksheets/sheet1.bin": sheet + record(0x92),
        }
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
        (lambda: xlsb({(0, 0): "text", (1, 0): "岑望舒", (1048575, 90): "x"}), 1048576),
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
    ids=["xlsx", "xlsx-last-cell", "xlsb", "xls", "ods"],
)
def test_a_stray_cell_is_read_in_its_place_at_no_cost(documents, monkeypatch, make, last_row):
    areas, compacted = [], sparse.compacted

    def measured(*arguments):
        compact = compacted(*arguments)
        book = python_calamine.CalamineWorkbook.from_filelike(compact.file)
        sheets = (book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names)
        areas.extend(sheet.height * sheet.width for sheet in sheets)
        compact.file.seek(0)
        return compact

    monkeypatch.setattr(sparse, "compacted", measured)
    *_, name, stray = documents(make(), format="text")
    assert (name.text[:3], name.meta["row"]) == ("岑望舒", 2)
    assert (stray.text, stray.meta["row"]) == ("x", last_row)
    assert max(areas) < 100


def test_a_stray_cell_leaves_a_list_without_a_header_readable(documents):
    content = xlsx({"B2": "一", "B3": "二", "CM1048576": "x"})
    *texts, stray = documents(content)
    assert [document.text for document in texts] == ["一", "二"]
    assert stray.meta["column 90"] == "x"
    assert documents(content, text_column="CM")[-1].text == "x"


@pytest.mark.parametrize("seed", range(3))
def test_closing_gaps_changes_nothing_that_is_read(documents, monkeypatch, seed):
    chance = random.Random(seed)
    cells = {f"{chance.choice('BCFZ')}{chance.randrange(3, 90)}": f"t{n}" for n in range(20)}
    rows = [(chance.randint(1, 3), [(chance.randint(1, 4), t) for t in ("", "a", "", "b")])]
    rows = [(5, [(9, "")]), *rows, (chance.randint(1, 30), [(3, "")]), *rows]
    saved = [(FIXTURES / f"libreoffice.{kind}").read_bytes() for kind in ("xls", "ods", "xlsx")]
    for content in [xlsx(cells), ods(*rows), *saved]:
        monkeypatch.setattr(sparse, "_LEFT_AS_IT_IS", 10**9)
        expected = documents(content, format="text")
        monkeypatch.setattr(sparse, "_LEFT_AS_IT_IS", -(10**9))
        assert documents(content, format="text") == expected != []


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
