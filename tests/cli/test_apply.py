import json
from dataclasses import replace
from pathlib import Path

import pytest

import shiyi
from shiyi import Span
from shiyi.formats.registry import WRITABLE

STORED = Path(__file__).parents[1] / "fixtures/stored"
DATA, DECISIONS = STORED / "audited.jsonl", STORED / "decisions-v1.jsonl"
CORRECTED = [
    ([Span(0, 2, "PER"), Span(4, 7, "LOC")], []),
    ([], [Span(2, 4, "LOC")]),
    ([Span(0, 3, "PER"), Span(4, 7, "LOC")], [Span(4, 6, "LOC")]),
]


def spans(documents):
    return [(document.entities, document.rejected) for document in documents]


def test_version_1_of_the_decisions_file_applies(command, tmp_path):
    status, out, err = command("apply", DATA, DECISIONS, "-o", tmp_path / "out.jsonl")
    assert (status, out) == (0, "")
    assert "Added 2 entities, changed 1 and recorded 1 suggestion that you rejected" in err
    assert spans(shiyi.read(tmp_path / "out.jsonl")) == CORRECTED
    assert [file.name for file in tmp_path.iterdir()] == ["out.jsonl"]


@pytest.mark.parametrize("format", sorted(set(WRITABLE) - {"text", "spacy"}))
def test_the_output_is_written_as_the_input_was(tmp_path, format):
    def content(path):
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        return [file.read_bytes() for file in files]

    source, output, expected = (tmp_path / name for name in ("in", "out", "expected"))
    named = {"format": format} if format.endswith("predictions") else {}
    shiyi.convert(DATA, source, to=format)
    before = content(source)
    corrected = shiyi.apply(source, DECISIONS, output=output, **named)
    shiyi.write(corrected, expected, format=format)
    assert (content(source), content(output)) == (before, content(expected))
    old, new = shiyi.read(source, **named), shiyi.read(output, **named)
    assert spans(new) == CORRECTED
    if format == "xlsx":  # The first reading adds the row's number, which comes back as a cell.
        old = [replace(d, meta=d.meta | {"row": str(d.meta["row"])}) for d in old]
    assert [(d.id, d.meta) for d in new] == [(d.id, d.meta) for d in old]


def test_a_format_is_the_same_however_its_name_is_spelled(tmp_path):
    shiyi.convert(DATA, tmp_path / "in", to="label-studio")
    shiyi.apply(tmp_path / "in", DECISIONS, output=tmp_path / "out", format="Label_Studio")
    assert shiyi.inspect(tmp_path / "out").format == "label-studio"


@pytest.mark.parametrize("format", ["jsonl", "doccano", "label-studio", "huggingface", "csv"])
def test_ids_and_meta_stay(tmp_path, format):
    shiyi.convert(DATA, tmp_path / "in", to=format)
    shiyi.apply(tmp_path / "in", DECISIONS, output=tmp_path / "out")
    kept = [(document.id, document.meta) for document in shiyi.read(tmp_path / "out")]
    assert kept == [("a", {"source": "信"}), ("b", None), ("c", None)]


@pytest.mark.parametrize(
    ("format", "name", "sign"),
    [
        ("doccano", "out.jsonl", '"label": [['),
        ("bmes", "out.conll", "M-PER"),
        ("bmes", "out.jsonl", '"rejected"'),
        ("doccano", "out.conll", "I-PER"),
    ],
)
def test_only_a_name_of_another_family_changes_the_format(tmp_path, format, name, sign):
    shiyi.convert(DATA, tmp_path / "in", to=format)
    shiyi.apply(tmp_path / "in", DECISIONS, output=tmp_path / name)
    assert sign in (tmp_path / name).read_text(encoding="utf-8")


def test_empty_records_are_dropped_after_the_decisions_have_counted_them():
    assert [document.id for document in shiyi.apply(DATA, DECISIONS, keep_empty=False)] == [
        "a",
        "c",
    ]


def test_overlaps_are_reported(command, tmp_path):
    header = json.loads(DECISIONS.read_bytes().splitlines()[0]) | {"decisions": 2}
    accepted = {"document": 2, "label": "ORG", "verdict": "accept", "end": 7}
    lines = [header, accepted | {"start": 2, "score": 0.6}, accepted | {"start": 4, "score": 0.3}]
    (tmp_path / "decisions").write_text("\n".join(map(json.dumps, lines)))
    _, _, err = command("apply", DATA, tmp_path / "decisions", "-o", "-")
    assert "left out 1 accepted span overlapping another accepted span: 白鹭湾 (document 3)" in err
    assert "removed 1 other label that an accepted span overlaps: 岑望舒 (document 3)" in err


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("data", "工资", "薪水", "other data: data has other texts than audited.jsonl"),
        ("data", '"PER"', '"ORG"', "other data: data has other labels"),
        ("data", '{"id": "b"', '{"text": "好"}\n{"id": "b"', "had 3 documents"),
        ("decisions", '"version":1', '"version":3', "version 3, and this release reads up to"),
        ("decisions", "shiyi-decisions", "other", "line 1: this is not a shiyi-decisions file"),
        ("decisions", '"decisions":4', '"decisions":5', "4 decisions of the 5 that were saved"),
        ("decisions", '"reject"', '"maybe"', 'line 4: this line is damaged ("verdict"'),
        ("decisions", '"reject"}', '"rej', "line 4: this line is damaged"),
        ("decisions", '"document":1', '"document":-1', "line 4: this review decision refers"),
        ("decisions", '"end":7', '"end":70', "line 2: this review decision refers"),
    ],
)
def test_decisions_that_do_not_fit_are_refused(
    command, tmp_path, monkeypatch, file, old, new, message
):
    monkeypatch.chdir(tmp_path)
    for name, fixture in {"data": DATA, "decisions": DECISIONS}.items():
        content = fixture.read_bytes()
        Path(name).write_bytes(content.replace(old.encode(), new.encode(), name == file))
    status, _, err = command("apply", "data", "decisions", "-o", "out.jsonl")
    assert (status, message in err) == (2, True), err
    assert not Path("out.jsonl").exists()


@pytest.mark.parametrize(
    ("data", "output"),
    [
        ("data.jsonl", "brat/../data.jsonl"),
        ("data.jsonl", "decisions"),
        ("brat", "brat/out.jsonl"),
        ("brat/a.ann", "brat"),
        ("brat/a.txt", "brat/a.ann"),
    ],
)
def test_an_input_is_never_written(command, tmp_path, monkeypatch, data, output):
    monkeypatch.chdir(tmp_path)
    shiyi.convert(DATA, "data.jsonl")
    shiyi.convert(DATA, "brat", to="brat")
    Path("decisions").write_bytes(DECISIONS.read_bytes())
    status, _, err = command("apply", data, "decisions", "-o", output, "--overwrite")
    assert (status, "would change the input" in err) == (2, True)


def test_version_2_removes_a_rejected_label_and_keeps_an_accepted_one(command, tmp_path):
    _, _, err = command("apply", DATA, STORED / "decisions-v2.jsonl", "-o", tmp_path / "out.jsonl")
    assert "Added 0 entities, changed 0, removed 1 and recorded 0 suggestions" in err
    expected = [([], [Span(0, 2, "LOC")]), ([], []), ([Span(0, 3, "PER")], [])]
    assert spans(shiyi.read(tmp_path / "out.jsonl")) == expected
