import csv

import pytest

import shiyi
from shiyi import Document, ShiyiError, Span

BOTH = [("去青禾", [(1, 3, "LOC")]), ("好", [])]
TOKENS = "sentence_id,token,tag\n1,去,O\n1,青,B-LOC\n1,禾,I-LOC\n2,好,O\n"


@pytest.mark.parametrize(
    "content",
    [
        TOKENS.replace(",", ";"),
        TOKENS.replace(",", "\t"),
        TOKENS.replace(",", ", "),
        "sep=;\n" + TOKENS.replace(",", ";"),
        "March batch,,\n,,\n" + TOKENS.replace("\n", "\n,,\n"),
        TOKENS.replace("sentence_id,token,tag", "Sentence ID,TOKEN,Tag"),
        TOKENS.replace("sentence_id,token,tag", "句子编号,字,标签"),
        TOKENS.replace("sentence_id,token,tag\n", ""),
        TOKENS.replace("\n", ",,\n"),
        "Sentence #,Word,POS,Tag\nS1,去,v,O\n,青,n,B-LOC\n,禾,n,I-LOC\nS2,好,a,O\n",
        "tag,token\nO,去\nB-LOC,青\nI-LOC,禾\n,\nO,好\n",
        "id,token,tag\n1,去,O\n2,青,B-LOC\n3,禾,I-LOC\n1,好,O\n",
        "text,label\n去,O\n青,B-LOC\n禾,I-LOC\n\n好,O\n",
        "text,start,end,label\n去青禾,1,3,LOC\n好,,,\n",
        "文本,实体,类型\n去青禾,青禾,LOC\n好,,\n",
        'id,text,label\n1,去青禾,"[[1, 3, ""LOC""]]"\n2,好,[]\n',
        'annotation_id,text,label\n1,去青禾,"[{""start"":1,""end"":3,""labels"":[""LOC""]}]"\n2,好,\n,略,\n',
        'Annotation ID,BODY,X\n1,去青禾,"[{""start"":1,""end"":3,""labels"":[""LOC""]}]"\n2,好,\n',
        "tokens,ner_tags\n['去' '青' '禾'],['O' 'B-LOC' 'I-LOC']\n['好'],['O']\n",
        "text_a\tlabel\n去\x02青\x02禾\tO\x02B-LOC\x02I-LOC\n好\tO\n",
    ],
)
def test_layouts(read, content):
    assert read(content) == BOTH


def test_a_sentence_beside_all_its_tags_needs_no_header(read):
    assert read("青 禾 好\tB-LOC I-LOC O\n") == [("青禾好", [(0, 2, "LOC")])]


def test_a_lone_quote_in_tsv_is_a_token(read):
    assert read('token\ttag\n"\tO\n青\tB-LOC\n"\tO\n') == [('"青"', [(1, 2, "LOC")])]


def test_rows_of_a_document_may_be_apart_or_leave_its_text_blank(read):
    content = "id,text,start,end,label\n1,青禾镇,0,2,A\n,,0,1,B\n2,好,0,1,B\n1,青禾镇,2,3,C\n"
    assert read(content) == [
        ("青禾镇", [(0, 1, "B"), (0, 2, "A"), (2, 3, "C")]),
        ("好", [(0, 1, "B")]),
    ]


def test_a_column_of_texts(read):
    assert (
        read('Text\n"一,二"\n三\n', "a.csv")
        == read('"一,二"\n三\n', "a.csv")
        == [("一,二", []), ("三", [])]
    )


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_formulas_stay_text(tmp_path, name):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "'=1", "＝1"]
    documents = [Document(text, [Span(0, 2, "=A1")], id=text) for text in texts]
    shiyi.write(documents, tmp_path / name)
    with (tmp_path / name).open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter="\t,"["csv" in name]) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@", "＝"))]
    assert shiyi.read(tmp_path / name) == documents


def test_a_long_text_is_written_once(tmp_path):
    documents = [Document("长" * 200_000, [Span(n, n + 1, "X") for n in range(20)], id=7)]
    shiyi.write(documents, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").stat().st_size < 700_000
    assert shiyi.read(tmp_path / "out.csv") == documents


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TOKENS + "2,,,O\n", "line 6: the row has 4 cells"),
        (TOKENS + '2,",O\n', "line 6: the row cannot be read"),
        (TOKENS + "2,#NAME?,O\n", "line 6: .*formula"),
        (TOKENS + "2,了\n", "line 6: the token '了' has no tag"),
        ("text,start,end,label,entity\n去青禾,0,2,LOC,青禾\n", "line 2: .* says '青禾'"),
        ("去,\n青,B-LOC\n禾,I-LOC\n", "line 1: the token '去' has no tag"),
        ("a,b\n1,2\n", "line 1: cannot tell which column holds the text"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(ShiyiError, match=message):
        read(content, "data.csv")


def test_an_id_that_pandas_wrote_with_a_point_is_whole(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,text\n7.0,一\n7.10,二\n", "utf-8")
    assert [document.id for document in shiyi.read(path)] == [7, "7.10"]
