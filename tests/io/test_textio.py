import gzip

import pytest

from shiyi import ShiyiError
from shiyi.io import textio


@pytest.fixture
def lines(tmp_path):
    def run(content, **options):
        (tmp_path / "a.txt").write_bytes(content)
        with textio.open_source(tmp_path / "a.txt", **options) as source:
            numbered = list(source.lines())
        assert [number for number, _ in numbered] == list(range(1, len(numbered) + 1))
        return [line for _, line in numbered]

    return run


@pytest.mark.parametrize(
    ("text", "encoding", "guess"),
    [
        ("青\tB-LOC\n禾\tI-LOC", "utf-8", None),
        ("青\tB-LOC\n禾\tI-LOC", "utf-8-sig", None),
        ("青\tB-LOC\n禾\tI-LOC", "utf-16-le", None),
        ("青\tB-LOC\n禾\tI-LOC", "utf-32", None),
        ("北\tB-LOC\n京\tI-LOC\n的\tO\n朋\tO\n友\tO", "gb18030", "GB18030"),
        ("他們今天在書局開會，這是成功的開始。", "gb18030", "GB18030"),
        ("他們今天在書局開會，這是成功的開始。", "big5", "Big5"),
        ("北京的朋友都来了", "gb18030", "GB18030"),
        ("Müller’s café in Orléans", "cp1252", "Windows-1252"),
    ],
)
def test_encodings_are_detected_and_guesses_reported(lines, caplog, text, encoding, guess):
    assert lines(text.encode(encoding)) == text.split("\n")
    assert f"read as {guess}" in caplog.text if guess else not caplog.text


def test_the_guess_waits_for_the_first_chinese(lines):
    assert lines(b"ascii\n" * 100_000 + "我们下周去青禾镇".encode("gbk"))[-1] == "我们下周去青禾镇"


def test_a_named_encoding_beats_a_guess_but_not_a_byte_order_mark(lines, caplog):
    assert lines("青\n禾".encode("gbk"), encoding="GBK") == ["青", "禾"]
    for saved in "utf-8-sig", "utf-16":
        assert lines("青\n禾".encode(saved), encoding="GBK") == ["青", "禾"]
    assert lines("青禾镇 LOC\n".encode("utf-16-be"), encoding="utf-16") == ["青禾镇 LOC"]
    assert not caplog.text


def test_damaged_utf8_is_not_taken_for_another_encoding(lines):
    with pytest.raises(ShiyiError, match="line 3: these bytes are not valid UTF-8"):
        lines("青禾镇\n白鹭湾\n".encode() + "雾".encode()[:2] + b"\n")


@pytest.mark.parametrize("block", range(4, 12))
def test_line_ends_and_characters_may_straddle_blocks(lines, monkeypatch, block):
    monkeypatch.setattr(textio, "_BLOCK", block)
    content = "一\r\n二\r\r\n三\r\r四\u2028\x85\n\n五\r".encode("utf-8-sig")
    assert lines(content) == ["一", "二", "三", "", "四\u2028\x85", "", "五"]


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda: b"a\n" + b"b" * 16_000_001, {}, "line 2: .*limit of 16,000,000 characters"),
        (lambda: gzip.compress((b"a" * 10**6 + b"\n") * 40), {}, "limit of 500 times"),
        (lambda: gzip.compress(b"a" * 2**21), {"max_unpacked": 2**20}, "limit of 1 MiB"),
        (lambda: gzip.compress(b"a\n" * 100)[:-6], {}, "cut short"),
        (lambda: b"a\nb\nc\n\0", {}, "line 4: .*zero byte"),
        (lambda: b"a\n\xb1\xb1\xff", {"encoding": "gbk"}, "line 2: .*not valid GB18030"),
        (lambda: b"a", {"encoding": "zip"}, "no encoding called 'zip'"),
    ],
)
def test_faults_and_limits_are_named(lines, make, options, message):
    with pytest.raises(ShiyiError, match=message):
        lines(make(), **options)


@pytest.mark.parametrize(("name", "message"), [("absent", "no such file"), (".", "a folder")])
def test_a_wrong_path_is_named(tmp_path, name, message):
    with pytest.raises(ShiyiError, match=message):
        list(textio.read_lines(tmp_path / name))
