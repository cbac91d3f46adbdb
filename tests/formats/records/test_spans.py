"""Records of other makes: any keys, offsets over characters or tokens, or strings alone."""

import json

import pytest

import shiyi
from shiyi import ShiyiError

TEXT = "岑望舒住在雾溪镇。"
BOTH = [(TEXT, [(0, 3, "PER"), (5, 8, "LOC")])]
NAMES = [(0, 3, "PER", "岑望舒"), (5, 8, "LOC", "雾溪镇")]
TOKENS = ["Orla", "Venwick", "joined", "Quillmere", "."]
WORDS = [(" ".join(TOKENS), [(0, 12, "PER"), (20, 29, "ORG")])]

ENTITIES = {
    "begin, tag": lambda s, e, t, q: {"begin": s, "end": e, "tag": t},
    "camel case": lambda s, e, t, q: {"startOffset": s, "endOffset": e, "entityType": t},
    "Chinese keys": lambda s, e, t, q: {"开始": s, "结束": e, "类型": t, "实体": q},
    "end included": lambda s, e, t, q: {"start": s, "end": e - 1, "type": t, "word": q},
    "end included, name": lambda s, e, t, q: {"start": s, "end": e - 1, "type": t, "name": q},
    "from one": lambda s, e, t, q: {"start_pos": s + 1, "end_pos": e, "type": t, "mention": q},
    "length": lambda s, e, t, q: {"offset": s, "length": e - s, "category": t, "text": q},
    "start alone": lambda s, e, t, q: {"start_index": s, "label": t, "text": q},
    "Rasa": lambda s, e, t, q: {"start": s, "end": e, "entity": t, "value": "a normal form"},
    "transformers": lambda s, e, t, q: {"start": s, "end": e, "entity_group": t, "word": q},
    "a link": lambda s, e, t, q: {"start": s, "end": e, "label": t, "entity": "Q42"},
    "types in a list": lambda s, e, t, q: {"start": s, "end": e, "type": [t]},
    "a pair": lambda s, e, t, q: {"span": [s, e], "type": t},
    "every character": lambda s, e, t, q: {"offset": list(range(s, e)), "type": t, "text": q},
    "digits": lambda s, e, t, q: {"start_pos": str(s), "end_pos": float(e), "label_type": t},
    "points": lambda s, e, t, q: {"label": [t], "points": [{"start": s, "end": e - 1, "text": q}]},
    "with an id": lambda s, e, t, q: ["T1", t, s, e, q],
    "tuple": lambda s, e, t, q: [s, e, t],
    "type first": lambda s, e, t, q: [t, s, e],
    "text first": lambda s, e, t, q: [q, s, e, t],
    "text third": lambda s, e, t, q: [s, e, q, t],
    "inner pair": lambda s, e, t, q: [q, t, [s, e - 1]],
    "string": lambda s, e, t, q: {"name": q, "type": t},
    "string, type": lambda s, e, t, q: [q, t],
    "type, string": lambda s, e, t, q: [t, q],
}


@pytest.mark.parametrize("key", ["entities", "spans", "Entity List", "label", "实体"])
@pytest.mark.parametrize("shape", ENTITIES)
def test_entities_in_any_spelling(read, shape, key):
    record = {"text": TEXT, key: [ENTITIES[shape](*name) for name in NAMES]}
    assert read([{"text": "好", key: []}, record]) == [("好", []), *BOTH]


@pytest.mark.parametrize("key", ["entities", "label", "ner"])
@pytest.mark.parametrize(
    "value",
    [
        {"PER": ["岑望舒"], "LOC": ["雾溪镇"], "ORG": []},
        {"PER": "岑望舒", "LOC": "雾溪镇", "ORG": "无"},
        {"岑望舒": "PER", "雾溪镇": "LOC"},
        {"PER": [[0, 3]], "LOC": [[5, 8]]},
        {"PER": [{"text": "岑望舒", "start": 0, "end": 3}], "LOC": [{"text": "雾溪镇"}]},
        {"PER": {"岑望舒": [[0, 2]]}, "LOC": {"雾溪镇": [[5, 7]]}},
        {"start": [0, 5], "end": [3, 8], "label": ["PER", "LOC"]},
        '[{"start": 0, "end": 3, "label": "PER"}, {"start": 5, "end": 8, "label": "LOC"}]',
        "{'PER': ['岑望舒'], 'LOC': ['雾溪镇']}",
        "B-PER I-PER I-PER O O B-LOC I-LOC I-LOC O",
    ],
    ids=str,
)
def test_entities_grouped_or_saved_as_a_string(read, key, value):
    assert read([{"text": TEXT, key: value}]) == BOTH


def test_types_may_have_the_names_of_keys(read):
    record = {
        "text": TEXT,
        "entities": {"name": ["岑望舒"], "position": [], "location": ["雾溪镇"]},
    }
    assert read([record]) == [(TEXT, [(0, 3, "name"), (5, 8, "location")])]


@pytest.mark.parametrize("key", ["originalText", "raw_text", "context", "句子", "input"])
def test_the_text_has_many_names(read, key):
    assert read([{key: TEXT, "entities": [name[:3] for name in NAMES]}]) == BOTH


def over(*ranges, **others):
    return [
        {"start": start, "end": end, "type": label} | {k: v[n] for k, v in others.items()}
        for n, ((start, end), label) in enumerate(zip(ranges, ("PER", "ORG"), strict=True))
    ]


QUOTES = ["Orla Venwick", "Quillmere"]


@pytest.mark.parametrize(
    "record",
    [
        {"tokens": TOKENS, "entities": over((0, 2), (3, 4)), "relations": []},
        {"text": TOKENS, "spans": over((0, 2), (3, 4))},
        {"words": TOKENS, "spans": over((0, 1), (3, 3), word=QUOTES)},
        {"tokens": TOKENS, "spans": over((0, 12), (20, 29), text=QUOTES)},
        {"tokens": TOKENS, "ner": [[0, 1, "PER"], [3, 3, "ORG"]]},
        {"tokens": TOKENS, "label": [[0, 2, "PER"], [3, 4, "ORG"]]},
        {"text": WORDS[0][0], "tokens": TOKENS, "entities": over((0, 2), (3, 4))},
        {"text": WORDS[0][0], "tokens": TOKENS, "entities": over((0, 12), (20, 29))},
        {"tokens": TOKENS, "entities": {"PER": ["Orla Venwick"], "ORG": ["Quillmere"]}},
        {"tokens": TOKENS, "ner_tags": "B-PER I-PER O B-ORG O"},
        {"tokens": TOKENS, "ner_tags": ["B-PER", "I-PER", "O", "B-ORG", "O"], "spans": ["PER: x"]},
    ],
)
def test_offsets_beside_tokens(read, record):
    assert read([record]) == WORDS


@pytest.mark.parametrize("short", [0, 1])
def test_ends_that_stop_short_of_every_break_are_reported(read, caplog, short):
    spans = [{"start": start, "end": end - short, "type": label} for start, end, label, _ in NAMES]
    read([{"text": TEXT, "spans": spans}] * 3)
    assert ("pass --offsets inclusive" in caplog.text) == bool(short)
    assert read([{"text": TEXT, "spans": spans}], offsets="inclusive" if short else None) == BOTH


def test_a_gap_among_the_tokens_splits_an_entity(read, caplog):
    record = {"sentence": list("左右膝痛"), "ner": [{"index": [0, 2], "type": "部位"}]}
    assert read([record]) == [("左右膝痛", [(0, 1, "部位"), (2, 3, "部位")])]
    assert "split 1 discontinuous entity" in caplog.text


@pytest.mark.parametrize(
    ("record", "rule"),
    [
        ({"tokens": TOKENS, "spans": over((0, 1), (3, 3))}, "inclusive"),
        ({"tokenized_text": TOKENS[:4], "ner": [[0, 2, "PER"], [3, 4, "ORG"]]}, "code-points"),
    ],
)
def test_the_advised_rule_for_token_offsets_works(read, record, rule):
    with pytest.raises(ShiyiError, match=f"line 1: .*pass --offsets {rule}"):
        read([record])
    assert read([record], offsets=rule)[0][1] == WORDS[0][1]


def test_strings_are_not_marked_inside_longer_ones_and_each_doubt_is_listed(read, caplog):
    strings = {"职位": ["董事", "副董事长", "事长"], "人物": ["李", "王芳"]}
    assert read([{"text": "李副董事长任董事，董事", "entities": strings}])[0][1] == [
        (0, 1, "人物"),
        (1, 5, "职位"),
        (6, 8, "职位"),
        (9, 11, "职位"),
    ]
    for words in ("absent from the text: 王芳", "entity: 事长", "offsets: 董事", "text: 李"):
        assert words in caplog.text


PAIR = [TEXT, {"entities": [name[:3] for name in NAMES]}]
LITERAL = repr(tuple(PAIR))


@pytest.mark.parametrize(
    "content",
    [
        [PAIR, PAIR],
        json.dumps({"classes": ["PER", "LOC"], "annotations": [PAIR, None, PAIR]}),
        json.dumps([[TEXT, PAIR[1]["entities"]]] * 2),
        f"[{LITERAL}, {LITERAL}]",
        f"{LITERAL}\r\n{LITERAL},\r\n",
        f"# 数据 [1]\nimport spacy\n\nA = [  # it's\n  {LITERAL},\n]\nB = [(u{LITERAL[1:]}]",
        f"{ {'text': TEXT, **PAIR[1]} }\n" * 2,
    ],
)
def test_pairs_and_python_literals(read, content):
    assert read(content) == BOTH * 2


def test_spacy_s_offsets_are_code_points(read):
    assert read([["😀雾溪镇", {"entities": [[1, 4, "LOC"]]}]])[0][1] == [(1, 4, "LOC")]


def test_python_is_never_run(read, tmp_path):
    made = tmp_path / "made"
    content = f"DATA = [\n{LITERAL},\n('a', {{'entities': open({str(made)!r}, 'w')}})]"
    with pytest.raises(ShiyiError, match=r"line 3, record 2: .*never run"):
        read(content)
    assert not made.exists()


@pytest.mark.parametrize(
    ("entity", "message"),
    [
        ({"start_pos": 1, "end_pos": 5, "type": "PER", "entity": "岑望舒"}, "says '岑望舒'"),
        ({"start_pos": 0, "end_pos": 30, "type": "PER"}, "past the end"),
        ({"start_idx": 0, "end_idx": 2, "label": "PER"}, "--offsets inclusive"),
        ({"begin": 0, "type": "PER"}, "end is missing"),
    ],
)
def test_faults_are_named(read, entity, message):
    with pytest.raises(ShiyiError, match=f"line 2: .*{message}"):
        read([{"text": "好"}, {"text": TEXT, "entity_list": [entity]}])


def test_a_format_that_is_only_read_is_not_written(tmp_path):
    with pytest.raises(
        ShiyiError, match="spans is only read, never written; choose from brat, jsonl"
    ):
        shiyi.write([], tmp_path / "out", format="spans")
