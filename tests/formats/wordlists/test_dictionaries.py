import csv
import gzip
from pathlib import Path

import openpyxl
import pytest

from shiyi import ShiyiError
from shiyi.formats.wordlists import dictionaries
from shiyi.formats.wordlists.dictionaries import WordList, read_entries

CASES = Path(__file__).parents[2] / "fixtures" / "cases"
ENTRIES = [("岑望舒", "PER"), ("Blue Heron酒店", "ORG"), ("雾溪镇", "LOC")]
WORDS = [word for word, _ in ENTRIES]


@pytest.fixture
def read(tmp_path):
    def run(content, name="LOC.txt", label=None, encoding=None):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_entries([WordList(str(path), label)], encoding))

    return run


def rows(pattern):
    return "".join(
        pattern.format(word=word, type=label, n=n) + "\n"
        for n, (word, label) in enumerate(ENTRIES, 1)
    )


@pytest.mark.parametrize("name", ["words.txt", "words.csv"])
@pytest.mark.parametrize(
    "content",
    [
        rows("{word}\t{type}"),
        rows(" {word} \t {type} \t"),
        rows("{type}\t{word}"),
        rows("{n}\t{word}\t{type}"),
        rows("{word}\t{n}\t{type}"),
        rows("{word},{type}"),
        rows("{word}, {type}"),
        rows("{word}，{type}"),
        rows(",{word},{type},"),
        rows('"{word}";"{type}"'),
        rows("{word}|{type}"),
        "word,type\n" + rows("{word},{type}"),
        "Label\tEntity\n" + rows("{type}\t{word}"),
        "sep=;\n我的词表;;\n;;\n序号;实体名称;实体类型\n" + rows("{n};{word};{type}\n;;"),
        "品名,类别,备注\n" + rows('{word},{type},"见第{n}页,\n待查"'),
        "# Made in May, by hand\n" + rows("{word},{type}"),
    ],
)
def test_word_and_type_columns(read, content, name):
    assert read(content, name) == ENTRIES


@pytest.mark.parametrize("pattern", ["{word} {type}", "{word} {n} {type}"])
def test_a_type_after_a_space_is_read_and_reported(read, pattern, caplog):
    assert read(rows(pattern)) == ENTRIES
    assert "read the last word as the entity type of 3 entries" in caplog.text


@pytest.mark.parametrize("label", [None, "LOC"])
@pytest.mark.parametrize(
    "content",
    [
        rows("{word}"),
        rows('"{word}"'),
        rows("\u3000{word} \n"),
        rows("{word}\t{n}"),
        rows("{word}\t{n}.2E+02"),
        rows("{n}\t{word}"),
        rows("{word},{n}"),
        rows("{word} {n}"),
        rows("{word} {n} nz"),
        rows("{word} nz {n}"),
        rows("{word} LOC"),
        "词语\n" + rows("{word}"),
        "word\tfreq\n" + rows("{word}\t{n}"),
    ],
)
def test_a_list_of_one_type(read, content, label):
    assert read(content, label=label) == [(word, "LOC") for word in WORDS]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "gb18030"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
@pytest.mark.parametrize("pattern", ["{word}", "{word},{type}"])
def test_however_a_list_was_saved(read, encoding, line_end, pattern):
    saved = rows(pattern).replace("\n", line_end).encode(encoding)
    assert read(saved) == read(gzip.compress(saved), "LOC.txt.gz") == read(rows(pattern))


def test_an_encoding_applies_only_to_lists_that_are_not_utf8(read):
    for saved in "霧溪".encode("big5"), "霧溪".encode():
        assert read(saved, encoding="big5") == [("霧溪", "LOC")]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("lexicon_jieba.txt", ["岑望舒", "雾溪镇", "澄砚书局", "陆栖迟", "Orla Venwick"]),
        ("lexicon_thuocl.txt", ["雾溪镇", "砚川县", "栖迟村", "望舒桥"]),
    ],
)
def test_lists_with_frequencies(name, words):
    assert [entry.word for entry in read_entries([WordList(str(CASES / name))])] == words


@pytest.mark.parametrize(
    "words",
    [
        ["Tavi Ltd", "Heron Ltd", "Venwick Ltd"],
        ["iPhone 15", "Pixel 8", "Tavi 3"],
        ["波音 737", "雾溪镇", "岑望舒"],
        ["Tavi, OR", "Heron, ME"],
        ["1,2-二氯乙烷", "1,3-丁二烯"],
        ["青禾 Pro", "雾溪 Max"],
        ["vitamin c", "oral b"],
        ["#青禾#", "C#", '12" 披萨', "1,2-二氯乙烷", "2046"],
    ],
)
def test_names_that_look_like_columns_stay_whole(read, words):
    assert [entry.word for entry in read("\n".join(words), label="X")] == words


def test_words_may_be_numbers_or_the_names_of_columns(read):
    assert read("737\tPRODUCT\n320\tPRODUCT") == [("737", "PRODUCT"), ("320", "PRODUCT")]
    assert read("Word,PRODUCT\n青禾,LOC") == [("Word", "PRODUCT"), ("青禾", "LOC")]
    assert read("波音 737\n空客 320", "X.tsv") == [("波音 737", "X"), ("空客 320", "X")]


@pytest.mark.parametrize(
    ("content", "label", "warning"),
    [
        (rows("{word}\t{type}"), "LOC", "for 2 words listed with another type: PER, ORG"),
        ("波音 737\n空客 320", None, "cut a frequency or part of speech from 2 entries"),
        ("雾溪镇 3\n和平 0", None, "left out 1 word of frequency 0 (line 2)"),
        ("雾溪镇、砚川县、青禾镇", "LOC", "read each line as one entry"),
        ("雾溪镇,LOC\n,LOC", None, "skipped 1 row without a word (line 2)"),
        ("雾溪镇\t雾镇\n砚川县\t砚县", "LOC", "ignored 1 column: column 2 (雾镇, ...)"),
        ("雾溪镇\t雾镇\n砚川县\t砚县", None, "read column 2 as the entity types of 2 rows"),
        ("叫法,门类\n" + rows("{word},{type}"), None, "if it is a header"),
        ("1,2-二氯乙烷\n1,3-丁二烯", None, "took the ',' in most lines as a column"),
        ("".join(f"青禾 P{n}\n" for n in range(30)), None, "read each line as one entry"),
        ("LOC\n雾溪镇", None, "skipped 1 line as a header or title: LOC"),
        ("name\n雾溪镇", None, "skipped 1 line as a header or title: name"),
    ],
)
def test_guesses_and_losses_are_reported(read, caplog, content, label, warning):
    read(content, label=label)
    assert warning in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n\n", "the list has no words"),
        ("雾溪镇\tLOC\n岑望舒\n", "line 2: '岑望舒' has no type"),
        ("雾溪镇 LOC\n砚川县 LOC\n岑望舒\n", "line 3: '岑望舒' has no type"),
        (rows("{word},{type}") + "Tavi, Heron,ORG", "line 4: the row has 3 cells"),
        (rows("{word},{type}") + '"Tavi,ORG\n青禾,LOC', "line 4: the row cannot be read"),
        ("青禾\n" * 3000 + "雾溪镇\tLOC", "line 3001: .* holds a tab"),
        ("青禾 3\n雾溪 4\n青" + " " * 10**6 + "禾", "line 3: the entry is longer"),
        (",LOC,3\n,PER,4", "types but no words"),
        ('"雾溪\n镇",LOC\n' + rows("{word},{type}"), "line 1: .* holds a tab or a line break"),
        ("疾病,症状\n肺炎,咳嗽", "line 1: the word list seems to have a column for each type"),
        ("PER,LOC\n岑望舒,雾溪镇", "line 1: the word list seems to have a column for each type"),
        ("".join(f"镇{n}\t村{n}\n" for n in range(30)), "too many different values"),
        ('{\n  "LOC": ["雾溪镇"]\n}', "the word list is JSON"),
        (b"PK\x03\x04\0\0", "an archive"),
        ("青禾\n" + "长" * 501, "line 2: the entry is longer than the limit of 500"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(ShiyiError, match=rf"LOC\.txt.*{message}"):
        read(content)


@pytest.mark.parametrize(("limit", "value"), [("MAX_LINES", 5), ("MAX_BYTES", 60)])
def test_the_limits_are_for_all_lists_and_come_before_any_entry(
    tmp_path, monkeypatch, limit, value
):
    monkeypatch.setattr(dictionaries, limit, value)
    for name in "a.txt", "b.txt":
        (tmp_path / name).write_text(rows("{word}"), encoding="utf-8")
    with pytest.raises(ShiyiError, match=r"b\.txt: the word lists exceed the limit"):
        next(read_entries([WordList(str(tmp_path))]))


def test_a_folder_is_a_list_for_each_file(tmp_path):
    for name in "LOC.txt", "ORG.txt", "README.md", ".DS_Store":
        (tmp_path / name).write_text("青禾", encoding="utf-8")
    assert list(read_entries([WordList(str(tmp_path))])) == [("青禾", "LOC"), ("青禾", "ORG")]


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("人名=a.txt", WordList("a.txt", "人名")),
        ("PER=v=2.txt", WordList("v=2.txt", "PER")),
        ("v=2.txt", WordList("v=2.txt")),
        ("year=2024/a.txt", WordList("2024/a.txt", "year")),
        ("./year=2024/a.txt", WordList("./year=2024/a.txt")),
        (r"C:\lists\a=b.txt", WordList(r"C:\lists\a=b.txt")),
        (r"PER=C:\lists\a.txt", WordList(r"C:\lists\a.txt", "PER")),
        (Path("a=b.txt"), WordList("a=b.txt")),
    ],
)
def test_an_argument_is_split_into_type_and_path(tmp_path, monkeypatch, argument, expected):
    monkeypatch.chdir(tmp_path)
    Path("v=2.txt").touch()
    assert WordList.parse(argument) == expected


@pytest.mark.parametrize(
    ("title", "pattern"),
    [
        ("五月整理\n\n", "{word}"),
        ("五月整理\nMade by hand\n\n", "{word} {n} nz"),
        ("五月整理\n\n词语\n", "{word}"),
        ("五月整理\n", "{word}\t{n}"),
        ("五月整理,\n", "{word},LOC"),
        ("五月整理的词表\n", "{word}"),
    ],
)
def test_a_title_is_no_entry(read, caplog, title, pattern):
    assert read(title + rows(pattern), label="LOC") == [(word, "LOC") for word in WORDS]
    assert "header or title: 五月整理" in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        "甲村\n\n乙村\n丙村\n丁村\n\n戊村",
        "甲村\n# 别处\n乙村\n丙村\n丁村\n戊村",
        "甲村,LOC\n,\n乙村,LOC\n丙村,LOC\n丁村,LOC\n戊村,LOC",
        "甲村 3\n\n乙村 3\n丙村 3\n丁村 3\n戊村 3",
    ],
)
def test_a_gap_among_entries_makes_no_title(read, content):
    assert read(content) == [(f"{name}村", "LOC") for name in "甲乙丙丁戊"]


def saved(path, **sheets):
    """Save rows as a workbook or, if the name says so, as CSV."""
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(*sheets.values())
        return path
    book = openpyxl.Workbook(write_only=True)
    for title, table in sheets.items():
        sheet = book.create_sheet(title)
        for row in table:
            sheet.append(row)
    book.save(path)
    return path


def entries(argument):
    return list(read_entries([WordList.parse(argument)]))


@pytest.mark.parametrize("header", [[], [["我的词表"], [], ["词语", "类型"]]])
def test_a_workbook_is_a_word_list(tmp_path, header):
    assert entries(saved(tmp_path / "a.xlsx", Sheet1=header + ENTRIES)) == ENTRIES


def test_a_cell_is_one_word_and_named_sheets_are_types(tmp_path):
    path = saved(tmp_path / "a.xlsx", 药品=[["A; B"], ["C, D 5"]], Sheet2=[["雾溪镇"]])
    assert entries(path) == [("A; B", "药品"), ("C, D 5", "药品"), ("雾溪镇", "a")]


@pytest.mark.parametrize("name", ["a.xlsx", "a#1.csv"])
def test_a_column_may_be_named(tmp_path, name):
    table = [
        ["客户"],
        ["姓名", "客户", "LOC"],
        ["岑望舒", "青禾, 书局", "雾溪镇"],
        ["李明", "", "白鹭湾"],
    ]
    path = saved(tmp_path / name, Sheet1=table)
    assert entries(f"ORG={path}#客户") == [("青禾, 书局", "ORG")]
    assert entries(f"{path}#LOC") == [("雾溪镇", "LOC"), ("白鹭湾", "LOC")]
    with pytest.raises(ShiyiError, match="no column is called '电话'; choose from '姓名', '客户'"):
        entries(f"{path}#电话")
    assert entries(f"X={saved(path, Sheet1=table[2:])}#C") == [("雾溪镇", "X"), ("白鹭湾", "X")]


def test_sheets_of_notes_are_no_lists(tmp_path, caplog):
    notes, table = [["五月导出"]], [["词语", "类型"], *ENTRIES]
    assert entries(saved(tmp_path / "a.xlsx", 封面=notes, 词表=table)) == ENTRIES
    assert entries(saved(tmp_path / "b.xlsx", 填写说明=notes, 名单=[["李明"]])) == [("李明", "b")]
    assert "skipped 1 sheet of notes, or without the list's columns: 封面" in caplog.text
