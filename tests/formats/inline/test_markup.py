import pytest

import shiyi
from shiyi import ShiyiError

TEXTS = [("岑望舒住在雾溪镇。", [(0, 3, "PER"), (5, 8, "LOC")]), ("见[注]，a<b。", [])]


@pytest.mark.parametrize(
    "mark",
    [
        "{{TYPE:X}}",
        "{{TYPE：X}}",
        "{{X|TYPE}}",
        "[@X#TYPE*]",
        "[X](TYPE)",
        '[X]{"entity": "TYPE", "role": "a"}',
        "[X]TYPE",
        "[TYPE]X[/TYPE]",
        "[X]/TYPE",
        "[X/TYPE]",
        "[[X|TYPE]]",
        "[TYPE X]",
        "[TYPE : X]",
        "[TYPE: X]",
        "{X|TYPE}",
        "【TYPE：X】",
        "<START:TYPE> X <END>",
        "<TYPE>X</TYPE>",
        "<enamex type='TYPE'>X</enamex>",
        '<entity id="1" label="TYPE">X</entity>',
        '<span class="TYPE">X</span>',
        '<w><NAMEX TYPE="TYPE">X</NAMEX></w>'.replace('TYPE="', 'type="'),
    ],
)
def test_styles(read, mark):
    person, place = (
        mark.replace("X<", f"{name}<").replace("TYPE", label)
        if "NAMEX" in mark
        else mark.replace("X", name).replace("TYPE", label)
        for name, label in (("岑望舒", "PER"), ("雾溪镇", "LOC"))
    )
    assert read(f"{person}住在{place}。\r\n见[注]，a<b。\r\n") == TEXTS


def test_elements_with_any_name_if_most_lines_have_them(read):
    assert read("<bod>膝</bod>有<sym>痛</sym>\n" * 2)[0] == (
        "膝有痛",
        [(0, 1, "bod"), (2, 3, "sym")],
    )


def test_other_columns_are_reported(read, caplog):
    assert read("7\t{{PER:岑}}来\n" * 2)[0] == ("7\t岑来", [(2, 3, "PER")])
    assert "may be a table" in caplog.text


def test_boson_s_slips(read):
    line = "{{org_name:{{location:雾溪}}书局}}\\n{{time:{{time:8:30}}}}{{person_name: 岑}}"
    assert read(line) == [
        (
            "雾溪书局\n8:30 岑",
            [(0, 2, "location"), (0, 4, "org_name"), (5, 9, "time"), (10, 11, "person_name")],
        )
    ]


def test_a_folder_of_yedda_s(tmp_path, caplog):
    (tmp_path / "a.txt").write_text("雾溪 书局 [@某人] 岑", encoding="utf-8")
    marked = "[@[@雾溪#Loc*] 书局#Org-A*] [@某人] [$岑#Per*]"
    (tmp_path / "a.txt.ann").write_text(marked, encoding="utf-8")
    [document] = shiyi.read(tmp_path)
    assert document.text == "雾溪 书局 [@某人] 岑"
    assert [(s.text, s.label) for s in document.entities] == [
        ("雾溪", "Loc"),
        ("雾溪 书局", "Org-A"),
    ]
    assert document.unknown == [(12, 13)]
    assert "skipped" not in caplog.text


def test_a_whole_xml_file(read):
    content = """<?xml version="1.0"?>
<!-- <PER>no
one</PER> -->
<corpus><DOCNO>17</DOCNO>
  <chapter n="1">
    <p><sentence id="1">A &lt;b&gt; <ENAMEX type="ORG">Quill &amp;
        <ENAMEX type="PER">Mere</ENAMEX></ENAMEX> <unk></sentence><sentence>Rain.</sentence></p>
    <s>
      <w>岑</w>
      <w><TIMEX TYPE="DATE">今天</TIMEX></w>
    </s>
    <s><w>in</w><w><NAMEX TYPE="LOC">Ys</NAMEX></w></s>
  </chapter>
</corpus>"""
    assert read(content) == [
        ("A <b> Quill & Mere <unk>", [(6, 18, "ORG"), (14, 18, "PER")]),
        ("Rain.", []),
        ("岑今天", [(1, 3, "DATE")]),
        ("in Ys", [(3, 5, "LOC")]),
    ]


def named(documents):
    return [(text, [f"{text[s:e]}/{label}" for s, e, label in spans]) for text, spans in documents]


@pytest.mark.parametrize(
    ("line", "text", "entities"),
    [
        ("中/ns 美/ns 占1/2的/o 岑/nr 陆/nr ", "中美占1/2的岑陆", "中/ns 美/ns 岑/nr 陆/nr"),
        ("见/v  岑/nr  望舒/nr  陆/nr  迟/nr  欧阳/nr  砚/nr  奥尔拉/nr  。/w", None,
         "岑望舒/nr 陆迟/nr 欧阳砚/nr 奥尔拉/nr"),
        ("[雾溪/ns 书局/n]/nt 的/ude1 [雾溪/ns 奖/n]/nz 在/p 奥尔拉/nrf 处/n", None,
         "雾溪书局/nt 雾溪/ns 奥尔拉/nr"),
        ("[/w  岑/nrf  望舒/nrg  ]/w  //w  上{shang4}/v  一一/l/%", "[岑望舒]/上一一", "岑望舒/nr"),
        ("岑望舒/nh 今天/nt 去/v 书局/ni 。/wp", None, "岑望舒/nh 书局/ni"),
        ("岑望舒/PER 和/c 老陆/nr 来/v", None, "岑望舒/PER"),
        ("岑望舒/nr\u3000在/p\u3000雾溪镇/ns\u3000。/w", None, "岑望舒/nr 雾溪镇/ns"),
        ("岑望舒_nr 在_p 雾溪镇_ns 。_w", None, "岑望舒/nr 雾溪镇/ns"),
        ("岑/B-PER 舒/I-PER 在/O 家/O", None, "岑舒/PER"),
        ("岑望舒/人名 住在/O 雾溪镇/地名", None, "岑望舒/人名 雾溪镇/地名"),
        ("Orla/PERSON Venwick/PERSON left/O ./O", "Orla Venwick left .", "Orla Venwick/PERSON"),
    ],
)  # fmt: skip
def test_words_with_tags(read, line, text, entities):
    [(found, names)] = named(read(line))
    words = (item.lstrip("[").replace("_", "/").partition("/")[0] for item in line.split())
    assert (found, " ".join(names)) == (text or "".join(words), entities)


def test_people_s_daily_in_gbk_keeps_its_line_ids(tmp_path):
    line = "20310704-02-003-001/m  岑/nr  望舒/nr  昨天/t  来到/v  我们/r  的/u  城市/n  。/w  \r\n"
    (tmp_path / "data").write_bytes(line.encode("gbk") * 3)
    first = shiyi.read(tmp_path / "data")[0]
    assert (first.id, first.text) == ("20310704-02-003-001", "岑望舒昨天来到我们的城市。")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "{{person_name:岑}}来\n{{time:今天}}{{person_name:陆",
            "line 2: a bracket lacks its other end",
        ),
        ("[@岑#PER*]来\n陆#PER*]", "line 2: a bracket lacks its other end"),
        ('<PER>岑</PER>来\n<ENAMEX TYPE="PER">陆\n走了', "line 2: <ENAMEX> is never closed"),
        ("<PER>岑</PER>来\n<PER>陆</LOC>", "line 2: </LOC> has no opening tag"),
        ("岑/nr 来了/o\n陆/nr 走了/o 吗", "line 2: '吗' has no tag"),
        ("岑/nr 来/v 。/w\n[雾溪/ns 书局/n 。/w", r"line 2: the \[ before '雾溪' has no \]"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(ShiyiError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["BODY", "body", "title", "ITEM", "CODE", "STYLE"])
def test_a_type_may_have_the_name_of_some_markup(read, name):
    lines = "<{0}>头</{0}><DISEASE>晕</DISEASE>\n患者<{0}>腹部</{0}>有<DISEASE>胃炎</DISEASE>。\n"
    assert read(lines.format(name)) == [
        ("头晕", [(0, 1, name), (1, 2, "DISEASE")]),
        ("患者腹部有胃炎。", [(2, 4, name), (5, 7, "DISEASE")]),
    ]


def test_such_a_name_stays_markup_where_no_text_precedes_it(read):
    record = "<item><title>简讯</title> <body><PER>闻雁</PER>到<LOC>鹿鸣</LOC></body></item>\n"
    assert read(record) == [("简讯", []), ("闻雁到鹿鸣", [(0, 2, "PER"), (3, 5, "LOC")])]
