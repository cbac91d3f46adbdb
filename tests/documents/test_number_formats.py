import csv
import datetime
from pathlib import Path

import openpyxl
import pytest

import shiyi
from shiyi.documents.number_formats import BUILT_IN, shown_number

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_cells_read_as_libreoffice_shows_them(suffix):
    """LibreOffice, set to Chinese, saved all four files. Its CSV has the text that it shows."""
    with (FIXTURES / "office/number-formats.csv").open(encoding="utf-8") as file:
        shown = [f"{name}\t{cell.strip()}".strip() for name, cell in csv.reader(file)]
    documents = shiyi.read(FIXTURES / f"office/number-formats.{suffix}", format="text")
    assert [document.text for document in documents] == shown


def test_a_unit_a_percentage_and_a_leading_zero():
    documents = shiyi.read(FIXTURES / "cases/documents/sheet-number-formats.xlsx", format="text")
    assert documents[1].text == "木樨园家具厂\t35.80万元\t13%\t0571"


@pytest.mark.parametrize(
    ("number", "code", "shown"),
    [
        ("45293", '[DBNum1][$-804]yyyy"年"m"月"d"日"', "二〇二四年一月二日"),
        ("45650", '[DBNum1][$-804]m"月"d"日";@', "十二月二十四日"),
        ("110", "[DBNum1][$-804]General", "一百一十"),
        ("100000005", "[DBNum2][$-804]General", "壹亿零伍"),
        ("45293", "[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy", "2024年1月2日"),
        ("45293", "yyyy.mm.dd aaaa", "2024.01.02 星期二"),
        ("45293.60048", BUILT_IN[22], "2024/1/2 14:24"),
        ("45293", BUILT_IN[57], "2024年1月"),
        ("0.6", BUILT_IN[55], "下午2时24分"),
        ("1234", "#,##0.0 元/m2", "1,234.0 元/m2"),
        ("-5", '[>=10000]0.0,"万";0', "-5"),
        ("3.301061990010112E+17", "0", "330106199001011000"),
        ("5", ";;;", "5"),
        ("-1", "yyyy", "-1"),
        ("10000000000", "yyyy", "10000000000"),
    ],
)
def test_worked_examples(number, code, shown):
    assert shown_number(number, code, False) == shown


@pytest.mark.parametrize("iso_dates", [False, True])
def test_dates_counted_from_1904_or_stored_as_text(tmp_path, caplog, iso_dates):
    book = openpyxl.Workbook(iso_dates=iso_dates)
    book.epoch = openpyxl.utils.datetime.MAC_EPOCH
    book.active.append([datetime.date(2024, 1, 2), 330106199001011234])
    book.save(path := tmp_path / "a.xlsx")
    assert shiyi.read(path, format="text")[0].text == "2024-01-02\t3.30106199001011E+17"
    assert "1 long number that the workbook has rounded" in caplog.text
