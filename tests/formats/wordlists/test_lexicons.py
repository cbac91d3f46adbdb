import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from shiyi import ShiyiError
from shiyi.formats.wordlists.lexicons import default_lexicon, read_lexicon

CASES = Path(__file__).parents[2] / "fixtures" / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_bytes())


@pytest.fixture
def read(tmp_path):
    def run(content, max_words=100, name="lexicon.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_lexicon(tmp_path / name, max_words)

    return run


@pytest.mark.parametrize("name", [name for name in EXPECTED if "words" in EXPECTED[name]])
def test_word_lists(name):
    listed = EXPECTED[name]["words"]
    assert read_lexicon(CASES / name, 100).words == [word for word, *_ in listed]
    assert read_lexicon(CASES / name, 1).words == [max(listed, key=lambda row: row[1] or 0)[0]]


@pytest.mark.parametrize("name", [name for name in EXPECTED if "vectors" in EXPECTED[name]])
def test_vectors(name, read):
    expected = EXPECTED[name]["vectors"]
    packed = gzip.compress((CASES / name).read_bytes())
    for file in read_lexicon(CASES / name, 100), read(packed, name="vectors.gz"):
        assert file.words == list(expected)
        np.testing.assert_allclose(file.vectors, list(expected.values()), rtol=1e-6)


def test_vectors_without_a_header_and_with_tabs(read):
    file = read("雾\t0.5\t1\t2\n7\t-1e-2\t0\t3\n")
    assert (file.words, file.vectors.shape) == (["雾", "7"], (2, 3))


def test_a_short_row_is_refused_with_its_line():
    with pytest.raises(ShiyiError, match=r"line 3: the vector has 2 numbers where .* 3"):
        read_lexicon(CASES / "bad_vectors_short_row.vec", 100)


@pytest.mark.parametrize("row", ["溪 0.5 0.5 0.5", "溪 nan 1", "溪 0.5 x"])
def test_other_bad_rows(read, row):
    with pytest.raises(ShiyiError, match="line 3"):
        read(f"2 2\n雾 1 2\n{row}\n")


def test_reading_stops_at_the_cap_and_says_so(read, caplog):
    assert read("9000 2\n雾 1 2\n溪 3 4\nnever parsed\n", max_words=2).words == ["雾", "溪"]
    assert "2 of its 9,000" in caplog.text


def test_a_capped_list_keeps_its_most_frequent_words(read):
    assert read("雾溪 1\n青禾 9\n不是 0\n白鹭 5\n", max_words=2).words == ["青禾", "白鹭"]


def test_an_english_phrase_keeps_its_last_word(read):
    assert read("new york\nBlue Heron酒店\n").words == ["new york", "Blue Heron酒店"]


def test_an_empty_lexicon_is_refused(read):
    with pytest.raises(ShiyiError, match="empty"):
        read("\n\n")


def test_the_default_list_holds_words_and_not_their_prefixes():
    words = set(default_lexicon(1_000_000).words)
    assert {"的", "北京", "图书馆", "中华人民共和国"} <= words
    assert "中华人民共" not in words


@pytest.mark.parametrize("rest", [" LOC", " 3 LOC", ",12", ";12", " 0.5", "\t120\t3", " ns"])
def test_whatever_follows_each_word_is_not_part_of_it(read, rest):
    file = read(f"青禾镇{rest}\n白鹭湾{rest}\n")
    assert (file.words, file.vectors) == (["青禾镇", "白鹭湾"], None)


def test_a_name_in_a_plain_list_keeps_its_number(read):
    assert read("青禾镇\n波音 737\n白鹭湾\n").words == ["青禾镇", "波音 737", "白鹭湾"]


def test_vectors_in_aligned_columns(read):
    assert read("1 2\n雾   0.5  -1\n").vectors.tolist() == [[0.5, -1]]


@pytest.mark.parametrize(
    "content",
    [
        "1,雾溪镇,LOC,3\n2,青禾镇,LOC,70\n",
        '"雾溪镇",3\n"青禾镇",70\n',
        "词频,词语\n3,雾溪镇\n70,青禾镇\n",
        "地名\n\n雾溪镇 3 LOC\n青禾镇 70 LOC\n",
    ],
)
def test_a_list_is_read_as_for_labelling(read, content):
    assert read(content).words == ["雾溪镇", "青禾镇"]
    assert read(content, max_words=1).words == ["青禾镇"]
