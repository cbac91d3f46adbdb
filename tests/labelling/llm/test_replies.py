import pytest

from shiyi.labelling.llm.replies import mentions_in

ANSWER = '{"PER": ["闻雁"], "LOC": []}'


@pytest.mark.parametrize(
    "content",
    [
        ANSWER,
        f"```json\n{ANSWER}\n```",
        f'<think>Perhaps {{"LOC": ["鹿鸣"], "ORG": ["x"]}}</think>\n{ANSWER}',
        f'Perhaps {{"ORG": ["x"], "PER": []}}</think>{ANSWER}',  # The template opened the thought.
        f"Sure {{of course}}! Here it is: {ANSWER} Anything else?",
        '{"PER": ["鹿鸣"]} On reflection: {"PER": ["闻雁"]}',
        '{"PER": ["闻雁"]}\n{"LOC": []}',
        f'{{"entities": {ANSWER}}}',
        '{"ｐｅｒ ": "闻雁", "LOC": null}',
        '{"PER": [{"text": "闻雁", "start": 7}, null, ""], "confidence": true}',
        '{"PER": ["闻雁"], "PER": []}',
    ],
)
def test_an_answer_however_it_is_dressed(content):
    assert mentions_in(content, ["PER", "LOC"]) == [("闻雁", "PER")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("{}", []),
        ('{"PER": []}', []),
        ('{"PER": [13800138000, 1.50]}', [("13800138000", "PER"), ("1.50", "PER")]),
        ('{"PER": ["</think>", "}"]}', [("</think>", "PER"), ("}", "PER")]),
        ('{"entities": []}', []),
        ('{"PER": [], "BIRD": ["雁"]}', [("雁", "BIRD")]),
    ],
)
def test_what_an_answer_holds(content, expected):
    assert mentions_in(content, ["PER", "LOC"]) == expected


@pytest.mark.parametrize(
    "content",
    [
        "I cannot help with that.",
        '{"PER": ["闻雁", "{}"',
        f"<think>So {ANSWER}, or",
        '{"error": "busy"}',
        '{"entities": [{"text": "闻雁", "type": "PER"}]}',
        '{"person": ["闻雁"]}',
        '{"PER": true}',
        '{"PER": [[0, 2]]}',
        '["闻雁"]',
        "null",
        pytest.param('{"PER":' * 20_000, id="nested"),
    ],
)
def test_no_answer_is_not_an_empty_one(content):
    assert mentions_in(content, ["PER", "LOC"]) is None
