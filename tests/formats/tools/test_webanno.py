import pytest

from shiyi import ShiyiError

EXPORT = """#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue
#T_SP=webanno.custom.Drug|note|label
#T_SP=webanno.custom.Dose|
#T_RL=webanno.custom.Link|kind|BT_webanno.custom.Drug


#Text=Hi.
1-1|0-3|Hi.|X|_|_|_|_|_|

#Sentence.id=2
#Text=😀 a_b
#Text=Quillmere 5
2-1|4-6|😀|X|_|_|_|_|_
2-2|7-10|a\\_b|X|*[1]|MY\\_DRUG[1]|_|_|_
2-3|11-20|Quillmere|X|*[1]+*[2]|MY\\_DRUG[1]+ORG[2]|_|_|_
2-3.1|11-16|Quill|_|*|PER|_|_|_
2-4|21-22|5|X|*[3]|DATE[3]|*|_|_

#Text=May
3-1|23-26|May|X|*[3]|DATE[3]|_|_|_
"""
TSV = "\n".join(
    line if line.startswith("#") else line.replace("|", "\t").replace("+", "|")
    for line in EXPORT.split("\n")
)


def test_layers_stacks_and_parts_of_tokens(read, caplog):
    spans = [(2, 15, "MY_DRUG"), (6, 11, "PER"), (6, 15, "ORG"), (16, 17, "DATE"), (16, 17, "Dose")]
    assert read(TSV) == [("Hi.", []), ("😀 a_b\nQuillmere 5", spans), ("May", [(0, 3, "DATE")])]
    assert "left out 2 annotation layers: POS, Link" in caplog.text
    assert "split 1 entity crossing a sentence boundary" in caplog.text


def test_a_broken_row_is_named(read):
    with pytest.raises(ShiyiError, match=r"line 9: .* is not a token"):
        read(TSV.replace("0-3", "0"))
