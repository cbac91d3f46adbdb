import json

import pytest

from shiyi import ShiyiError

TEXT = "岑望舒和陆栖迟住在雾溪镇。"
FOUND = [(TEXT, [(0, 3, "人物"), (4, 7, "人物"), (9, 12, "地点")])]
BY_TYPE = {"人物": ["岑望舒", "陆栖迟"], "地点": ["雾溪镇"], "机构": []}
ANSWER = json.dumps(BY_TYPE, ensure_ascii=False)
PAIRS = [(name, label) for label, names in BY_TYPE.items() for name in names]
OBJECTS = [{"entity_text": name, "entity_label": label} for name, label in PAIRS]


def talk(*turns):
    roles = ["user", "assistant"] * len(turns)
    return {"messages": [{"role": r, "content": t} for r, t in zip(roles, turns, strict=False)]}


@pytest.mark.parametrize(
    "answer",
    [
        BY_TYPE,
        f"<think>也许是[岑]？</think>\n好的：\n```json\n{ANSWER}\n```\n以上。",
        f"结果如下：{ANSWER}",
        repr(BY_TYPE),
        repr(PAIRS),
        json.dumps({"entities": OBJECTS}),
        json.dumps({"entities": BY_TYPE}),
        json.dumps(dict(PAIRS)),
        "".join(map(json.dumps, OBJECTS)),
        json.dumps([{"text": name, "type": label, "start": 1, "end": 2} for name, label in PAIRS]),
        "上述句子中的实体包含：\n人物实体：岑望舒，陆栖迟\n地点实体：雾溪镇\n机构实体：",
        "- **人物**: 岑望舒、陆栖迟\n- **地点**: 雾溪镇\n- **机构**: 无",
        '人物: ["岑望舒", "陆栖迟"]\n地点: ["雾溪镇"]\n机构: []',
        "人物：岑望舒,陆栖迟；地点：雾溪镇。",
        "1. 岑望舒：人物\n2. 陆栖迟：人物\n3. 雾溪镇：地点",
        "岑望舒（人物）、陆栖迟（人物）、雾溪镇（地点）",
        "(岑望舒, 人物), (陆栖迟, 人物), (雾溪镇, 地点)",
    ],
    ids=str,
)
def test_answers(read, answer):
    assert read([{"instruction": "找出实体", "input": TEXT, "output": answer}]) == FOUND


@pytest.mark.parametrize("answer", ["[]", "{}", [], "没有找到任何实体", "人物：无\n地点：", "None"])
def test_an_answer_of_none(read, answer):
    assert read([{"instruction": "找出实体", "input": TEXT, "output": answer}]) == [(TEXT, [])]


@pytest.mark.parametrize(
    "prompt",
    [
        TEXT,
        f"请找出下面句子中的实体：{TEXT}",
        f"请从以下文本中抽取人物和地点。{TEXT}",
        f"Extract the entities from the following text.\n\n{TEXT}\n\nAnswer:",
        f"你是专家。\n文本：甲来了\n输出：{{}}\n文本：{TEXT}\n输出：",
        f"医学实体识别：\n{TEXT}\n实体选项：人物，地点，机构\n答：",
        f"{TEXT}\n这个句子里面实体有哪些？",
        json.dumps({"instruction": "抽取", "schema": list(BY_TYPE), "input": TEXT}),
    ],
)
def test_the_text_is_found_in_its_prompt(read, prompt):
    assert read([{"instruction": prompt, "input": "", "output": ANSWER}]) == FOUND
    assert read([{"input": prompt, "target": ANSWER}]) == FOUND
    assert read([talk(prompt, ANSWER)]) == FOUND


def test_what_all_prompts_share_is_no_text(read, caplog):
    prompts = [f"Be brief.\n{text}\nGo on" for text in (TEXT, "下雨了", "天晴了")]
    records = [talk(prompt, ANSWER if TEXT in prompt else "{}") for prompt in prompts]
    assert read(records) == [*FOUND, ("下雨了", []), ("天晴了", [])]
    assert "left out the prompt around 3 texts: Be brief." in caplog.text


@pytest.mark.parametrize(
    "text", ["记者：实体经济有哪些困难？\n答：很多。", "他找到了句子的主语。很好。"]
)
def test_a_text_of_its_own_is_not_cut(read, text):
    assert read([{"instruction": "找出实体", "input": text, "output": "[]"}]) == [(text, [])]


def test_an_answer_beside_a_text(read):
    records = [{"text": TEXT, "output": ANSWER}, {"text": "好", "output": '{"人物": []}'}]
    assert read(records) == [*FOUND, ("好", [])]
    assert read([{"text": TEXT, "output": "很好"}]) == [(TEXT, [])]


def question(text, *types):
    turns = [f"Text: {text}", "I've read this text."]
    for name in types:
        turns += [f"What describes {name} in the text?", json.dumps(BY_TYPE[name] * (text == TEXT))]
    said = zip(["human", "gpt"] * len(turns), turns, strict=False)
    return {"conversations": [{"from": who, "value": words} for who, words in said]}


def test_questions_about_one_text_make_one_document(read, caplog):
    assert read([question(TEXT, "人物", "地点")]) == FOUND
    assert "only some entity types" not in caplog.text
    records = [question(TEXT, "人物"), question("Rain.", "人物"), question(TEXT, "地点")]
    assert read(records) == [*FOUND, ("Rain.", [])]
    assert "found 1 text whose prompts ask for only some entity types" in caplog.text


def test_a_later_turn_may_bring_its_own_text(read):
    record = talk(TEXT, ANSWER, "去青禾镇", '{"地点": ["青禾镇"]}')
    assert read([record]) == [*FOUND, ("去青禾镇", [(1, 4, "地点")])]


def test_other_tasks_and_broken_answers_are_skipped_and_not_taken_as_empty(read, caplog):
    records = [
        {"input": TEXT, "target": "主诉：雾溪镇", "task_type": "report_generation"},
        {"input": TEXT, "target": ANSWER[:24], "task_type": "ner"},
        {"input": TEXT, "target": "我不知道。", "task_type": "ner"},
        {"input": TEXT, "target": ANSWER, "task_type": "ner"},
    ]
    assert read(records) == FOUND
    assert "skipped 1 record whose task is not NER: report_generation" in caplog.text
    assert "skipped 2 records whose answer is not a list of entities" in caplog.text
    with pytest.raises(ShiyiError, match=r"nothing is left to read.*我不知道"):
        read(records[2:3])


def row(text, prompt, *found):
    results = [{"text": s, "start": text.index(s), "end": text.index(s) + len(s)} for s in found]
    return {"content": text, "result_list": results, "prompt": prompt}


def test_uie_rows_merge_and_relations_are_no_types(read, caplog):
    rows = [
        row(TEXT, "人物", "岑望舒", "陆栖迟"),
        row("题目是去青禾镇", "目的地", "青禾镇"),
        row(TEXT, "岑望舒的住址", "雾溪镇"),
        row(TEXT, "home of 陆栖迟", "雾溪镇"),
        {"content": TEXT, "prompt": "情感[正,负]", "result_list": [{"start": -5, "end": -4}]},
        row(TEXT, "地点", "雾溪镇"),
    ]
    assert read(rows) == [*FOUND, ("题目是去青禾镇", [(4, 7, "目的地")])]
    assert "left out 3 rows about a relation or a text class" in caplog.text
