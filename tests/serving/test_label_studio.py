import json
from pathlib import Path

import pytest

import shiyi
from shiyi.serving.label_studio import Interface

FIXTURES = Path(__file__).parents[1] / "fixtures"
TEXT = '<Text name="t" value="$body.text"/>'


@pytest.fixture
def model():
    return shiyi.load(FIXTURES / "models" / "v1" / "onnx")


def view(*tags):
    return f"<View>{''.join(tags)}</View>"


def labels(name, *attributes):
    inner = "".join(f"<Label {each}/>" for each in attributes)
    return f'<Labels name="{name}" toName="t">{inner}</Labels>'


def rounded(text):
    return json.loads(text, parse_float=lambda number: round(float(number), 3))


def test_an_exchange_that_label_studio_accepted(serve):
    """Recorded from Label Studio 1.23.2, which stored each of these predictions."""
    client = serve(token="s3cret")
    lines = (FIXTURES / "label-studio-exchange.jsonl").read_text(encoding="utf-8").splitlines()
    exchange = [rounded(line) for line in lines]
    assert [call["path"] for call in exchange] == ["/health", "/setup", "/predict"]
    for call in exchange:
        reply = client.request(
            call["method"], call["path"], json=call["body"], headers=call["headers"]
        )
        assert (reply.status_code, rounded(reply.text)) == (200, call["reply"])


def test_events_need_no_token_since_label_studio_sends_none(serve):
    assert serve(token="s3cret").post("/webhook", json={"action": "x"}).status_code == 200


def test_every_task_gets_an_answer_with_only_the_projects_labels(serve, caplog):
    client, config = serve(), view(TEXT, labels("ner", 'value="Place" alias="loc"'))
    text = "岑望舒住在雾溪镇"
    data = [{"body": {"text": text}}, {"body": None}, {"$undefined$": text}]
    client.post("/setup", json={"schema": config}).raise_for_status()
    assert "lacks PER" in caplog.text
    body = {"tasks": [{"data": each} for each in data], "label_config": config}
    results = client.post("/predict", json=body).json()["results"]
    place = {"start": 5, "end": 8, "text": "雾溪镇", "labels": ["loc"]}
    assert [[r["value"] for r in result["result"]] for result in results] == [[place], [], [place]]


@pytest.mark.slow
def test_all_the_selected_tasks_are_served_in_one_request(serve, model):
    texts = [f"{'。' * (number % 7)}岑望舒住在雾溪镇" for number in range(2000)]
    tasks = [{"data": {"text": text}, "annotations": ["x" * 1000]} for text in texts]
    results = serve().post("/predict", json={"tasks": tasks}).raise_for_status().json()["results"]
    starts = {text: [span.start for span in model(text).entities] for text in set(texts)}
    assert len({tuple(each) for each in starts.values()}) == 7
    found = [[region["value"]["start"] for region in result["result"]] for result in results]
    assert found == [starts[text] for text in texts]


def test_a_refusal_is_logged_with_its_remedy_and_without_the_text(serve, caplog):
    client, job = serve(token="s3cret"), {"tasks": [{"data": {"text": "密" * 1001}}]}
    client.post("/predict", json=job)
    client.post("/predict", json=job, auth=("x", "s3cret"))
    client.post("/setup", json={"schema": view(TEXT)}, auth=("x", "s3cret"))
    for remedy in "as the password", "raise --max-characters", "needs <Labels>":
        assert remedy in caplog.text
    assert "密" not in caplog.text


def test_the_control_with_the_most_types_is_chosen():
    config = view(TEXT, labels("a", 'value="PER"'), labels("b", 'value="PER"', 'value="LOC"'))
    assert Interface.parse(config, ["LOC", "PER"]).control == "b"


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("<View>", "not valid XML"),
        ("<!DOCTYPE View><View/>", "DOCTYPE"),
        (view(TEXT), "needs <Labels>"),
        (view('<Text name="t" value="$u" valueType="url"/>', labels("a", 'value="PER"')), "URL"),
        (view(TEXT, labels("a", 'value="Dog"')), "none of the model's types (LOC, PER, 数)"),
    ],
)
def test_an_unfit_project_is_told_why(serve, config, cause):
    reply = serve().post("/setup", json={"schema": config})
    assert reply.status_code == 422
    assert cause in reply.json()["detail"]
