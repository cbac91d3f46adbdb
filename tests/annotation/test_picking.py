import json
import random
from itertools import islice

import pytest

import shiyi
from shiyi import Document, ShiyiError
from shiyi.annotation.picking import most_useful_first
from tests.helpers import sentences, unseen


def texts_of(documents):
    return [document.text for document in documents]


def test_the_lazy_order_is_that_of_weighing_every_text_each_time():
    chance = random.Random(0)
    letters = [chr(0x4E00 + n) for n in range(500)]
    texts = ["".join(chance.sample(letters, chance.randint(3, 30))) for _ in range(40)]
    worth = {thing: chance.random() for thing in range(400)}
    offers = [{thing: worth[thing] for thing in chance.sample(range(400), 12)} for _ in texts]

    expected, learned = [], set()

    def gain(n):
        return sum(worth[thing] for thing in offers[n].keys() - learned) / (len(texts[n]) + 5)

    for _ in range(25):
        expected.append(max(set(range(40)) - {*expected}, key=gain))
        learned |= offers[expected[-1]].keys()
    assert list(islice(most_useful_first(texts, offers), 25)) == expected


def test_near_duplicates_are_left_out_and_that_is_said(caplog):
    notices = [f"您的订单{n}已由青禾物流发出，请注意查收！" for n in range(1000, 1040)]
    others = ["岑望舒明早到白鹭湾开会", "The ferry leaves Orlavenwick at dawn"]
    copies = ["岑望舒，明早到白鹭湾开会。", "the ferry leaves  ORLAVENWICK at dawn!"]
    picked = texts_of(shiyi.pick([*notices, *others, *copies], n=10))
    assert sum("订单" in text for text in picked) == 1
    assert len(picked) == 3
    assert "picked only 3 texts of the 10 asked for; the rest are near-duplicates" in caplog.text


def test_without_a_model_every_topic_is_covered_though_one_is_most_of_the_file():
    chance = random.Random(0)

    def topic(number, count):
        words = [chr(0x4E00 + 40 * number + n) + chr(0x6000 + 40 * number + n) for n in range(8)]
        return ["".join(chance.sample(words, 6)) for _ in range(count)]

    texts = [*topic(0, 300), *(text for number in range(1, 5) for text in topic(number, 25))]
    assert len({(ord(text[0]) - 0x4E00) // 40 for text in texts_of(shiyi.pick(texts, n=12))}) == 5


def test_a_model_picks_the_names_that_it_does_not_know(model_folder):
    familiar, strange = (
        sentences(300),
        ["请云茶株说物流馆开会", "今天图书年去公司业。", "合作通住在放买车很好"],
    )
    picked = shiyi.pick([*familiar, *strange], model=model_folder, n=10)
    assert len({*strange} & {*texts_of(picked)}) >= 2
    predicted = shiyi.load(model_folder).predict(texts_of(picked))
    assert [d.entities for d in picked] == [d.entities for d in predicted]


def test_the_command_keeps_ids_drops_labels_and_honours_exclude(command, tmp_path):
    documents = [
        Document(d.text, d.entities, id=n, meta={"annotator": "甲", "ground_truth": True})
        for n, d in enumerate(unseen(60))
    ]
    shiyi.write(documents, tmp_path / "all.jsonl")
    (tmp_path / "done.txt").write_text("\n".join(texts_of(documents[:20])), encoding="utf-8")
    shiyi.write(documents[20:40], tmp_path / "done.jsonl")
    done = "--exclude", tmp_path / "done.txt", "--exclude", tmp_path / "done.jsonl"
    status, out, _ = command("pick", tmp_path / "all.jsonl", "-n", 5, *done, "-o", "-")
    picked = [json.loads(line) for line in out.splitlines()]
    assert (status, len(picked)) == (0, 5)
    for line in picked:
        assert line["id"] >= 40
        assert line == {"id": line["id"], "text": documents[line["id"]].text, "entities": []}


@pytest.mark.parametrize("to", [None, "Label_Studio"])
def test_label_studio_gets_the_entities_as_predictions(model_folder, tmp_path, to):
    output = tmp_path / "tasks.json"
    picked = shiyi.pick(unseen(30), model=model_folder, n=3, output=output, to=to)
    tasks = json.loads(output.read_bytes())
    assert [task["data"]["text"] for task in tasks] == texts_of(picked)
    for task, document in zip(tasks, picked, strict=True):
        assert not task.get("annotations")
        found = [region["value"]["text"] for region in task["predictions"][0]["result"]]
        assert found == [span.text for span in document.entities]


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["", " "], {}, "the file has no text"),
        (["甲"], {"exclude": [Document("甲")]}, "--exclude covers every text"),
        (["甲"], {"n": 0}, "at least 1"),
        ({"text": "甲"}, {}, "a list of texts, got one dict"),
    ],
)
def test_mistakes(texts, options, message):
    with pytest.raises(ShiyiError, match=message):
        shiyi.pick(texts, **options)


def test_none_stands_for_an_option_that_is_not_given():
    assert len(shiyi.pick(["岑望舒来了", "青禾镇很远"], exclude=None, n=None)) == 2


def test_excluded_texts_are_found_with_or_without_the_options_of_the_data(tmp_path):
    rows = ["text,body", "甲,岑望舒来了", "乙,青禾镇很远", "丙,今天下大雨"]
    (tmp_path / "all.csv").write_text("\n".join(rows), encoding="utf-8")
    (tmp_path / "done.csv").write_text("\n".join(rows[:2]), encoding="utf-8")
    shiyi.write([shiyi.Document("青禾镇很远")], tmp_path / "done.jsonl")
    exclude = [tmp_path / "done.csv", tmp_path / "done.jsonl"]
    picked = shiyi.pick(tmp_path / "all.csv", exclude=exclude, text_column="body", format="csv")
    assert [document.text for document in picked] == ["今天下大雨"]
