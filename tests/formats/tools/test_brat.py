import re

import pytest

import shiyi
from shiyi import Document, ShiyiError, Span

TOWN = Document("通知\n青禾镇", [Span(3, 6, "LOC")], id="a")


def pair(folder, text, annotations, name="a"):
    (folder / f"{name}.txt").write_bytes(text.encode())
    (folder / f"{name}.ann").write_bytes(annotations.encode())
    return folder / f"{name}.ann"


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("\ufeff通知\n青禾镇", 4),
        ("\ufeff通知\n青禾镇", 3),
        ("通知\r\n青禾镇", 3),
        ("通知\n青禾镇", 4),
        ("😀\n青禾镇", 3),
    ],
)
def test_a_rewritten_text_still_lines_up(tmp_path, text, start):
    [document] = shiyi.read(pair(tmp_path, text, f"T1\tLOC {start} {start + 3}\t青禾镇\r\n"))
    assert document.text == text.removeprefix("\ufeff")
    assert [span.text for span in document.entities] == ["青禾镇"]


def test_either_file_names_the_pair(tmp_path):
    annotations = pair(tmp_path, TOWN.text, "T1\tLOC 3 6\t青禾镇\n")
    assert shiyi.read(annotations) == shiyi.read(tmp_path / "a.txt") == [TOWN]


def test_a_span_across_a_line_break_is_one_entity(tmp_path):
    [document] = shiyi.read(pair(tmp_path, "青禾\n镇", "T1\tLOC 0 2;3 4\t青禾 镇\n"))
    assert document.entities == [Span(0, 4, "LOC")]


def test_a_folder_is_read_in_natural_order_without_unannotated_texts(tmp_path, caplog):
    for name in ("10", "2"):
        pair(tmp_path, "好", "", name)
    (tmp_path / "3.txt").write_text("new")
    assert [document.id for document in shiyi.read(tmp_path)] == ["2", "10"]
    assert "skipped 1 file without an .ann file: 3.txt" in caplog.text


def test_a_missing_text_is_named(tmp_path):
    (tmp_path / "a.ann").write_text("T1\tX 0 1\ta\n")
    with pytest.raises(ShiyiError, match=r"put a\.txt beside"):
        shiyi.read(tmp_path / "a.ann")


def test_one_document_can_be_written_as_a_pair(tmp_path):
    with pytest.raises(ShiyiError, match="exactly one document"):
        shiyi.write([TOWN, TOWN], tmp_path / "a.ann")
    assert not list(tmp_path.iterdir())
    shiyi.write([TOWN], tmp_path / "a.ann")
    assert (tmp_path / "a.ann").read_bytes() == "T1\tLOC 3 6\t青禾镇\n".encode()


def test_ids_cannot_leave_the_folder_or_collide(tmp_path, caplog):
    documents = [Document("好", id=name) for name in ("../x", "A", "a", "nul")]
    shiyi.write(documents, tmp_path / "out", format="brat")
    names = sorted(path.stem for path in tmp_path.rglob("*.ann"))
    assert names == ["000001", "000003", "000004", "A"]
    assert "left out the id of 3 documents" in caplog.text


def test_overwriting_spares_a_folder_with_other_files(tmp_path):
    for _ in range(2):
        shiyi.write([TOWN], tmp_path / "out", format="brat", overwrite=True)
    (tmp_path / "out" / "thesis.txt").write_text("keep me")
    with pytest.raises(ShiyiError, match="only brat files"):
        shiyi.write([TOWN], tmp_path / "out", format="brat", overwrite=True)
    assert (tmp_path / "out" / "thesis.txt").exists()


def test_types_are_stored_as_brat_allows_and_shown_and_read_by_their_names(tmp_path):
    labels = ["人名", "地名", "PER.NAM", "LOC", "_x0041_", "-", "𠮷"]
    document = Document("青禾镇", [Span(0, 3, label) for label in labels], id="a")
    shiyi.write([document], tmp_path / "out", format="brat")
    types, visual, annotations = (
        (tmp_path / "out" / name).read_text("utf-8")
        for name in ("annotation.conf", "visual.conf", "a.ann")
    )
    stored = types.partition("[relations]")[0].split()[1:]
    assert all(re.fullmatch("[a-zA-Z0-9_-]+", name) for name in stored)
    assert set(stored) == {line.split()[1] for line in annotations.splitlines()}
    shown = dict(re.findall(r"(.+) \| (.+)", visual))
    assert [shown[name] for name in stored] == sorted(labels)
    assert shiyi.read(tmp_path / "out") == [document]
