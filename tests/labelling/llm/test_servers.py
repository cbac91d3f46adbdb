"""Servers that refuse, limit, break and redirect."""

import logging
import re
import socket
import threading
import time
from email.utils import formatdate
from pathlib import Path

import openai
import pytest

from benchmarks.chat_server import Response, completion, serving, streamed
from shiyi import ShiyiError
from shiyi.labelling.llm import chat, endpoint
from tests.helpers import knowing_the_names, sentences, triples

DOCUMENTS = list({document.text: document for document in sentences(40)}.values())
TEXTS = [document.text for document in DOCUMENTS]
KEY = "sk-test-0123456789abcdef"


def error(status, message, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Response({"error": {"message": message}}, status, headers)


def delta(content, finish_reason=None, **more):
    return {"choices": [{"delta": {"content": content, **more}, "finish_reason": finish_reason}]}


def all_right(found):
    return list(map(triples, found)) == list(map(triples, DOCUMENTS[: len(found)]))


def format_of(body):
    return body.get("response_format", {}).get("type")


@pytest.mark.parametrize(
    ("refuses", "response", "refusals", "final_format"),
    [
        (
            lambda body: format_of(body) == "json_schema",
            error(400, "This response_format type is unavailable now"),
            1,
            "json_object",
        ),
        (
            lambda body: format_of(body) == "json_schema",
            error(500, "bad grammar"),
            1,
            "json_object",
        ),
        (format_of, error(422, "Unknown field: response_format"), 2, None),
        (format_of, error(400, "参数有误"), 2, None),
        (lambda body: "temperature" in body, error(400, "No 'temperature'"), 1, "json_schema"),
        (
            lambda body: "max_tokens" in body,
            error(400, "Use max_completion_tokens"),
            1,
            "json_schema",
        ),
        (lambda body: "max_tokens" in body, error(400, "Bad request"), 4, None),
        (
            lambda body: "max_tokens" in body,
            error(400, "Invalid request: Your request exceeded model token limit : 8192"),
            1,
            "json_schema",
        ),
        (
            lambda body: body["messages"][0]["role"] == "system",
            error(400, "System role not supported"),
            1,
            "json_schema",
        ),
        (
            lambda body: body.get("enable_thinking", True),
            error(400, "parameter.enable_thinking must be set to false for non-streaming calls"),
            1,
            "json_schema",
        ),
    ],
)
def test_what_is_refused_is_left_out_once_for_the_run(
    server, label, refuses, response, refusals, final_format
):
    server.respond = lambda r: response if refuses(r.body) else knowing_the_names(r)
    assert all_right(label(TEXTS[:10]))
    assert len(server.requests) == 10 + refusals
    assert format_of(server.requests[-1].body) == final_format
    assert "json" in server.requests[-1].body["messages"][0]["content"]


@pytest.mark.parametrize("place", [0, 2])
@pytest.mark.parametrize(
    ("response", "counted_as"),
    [
        (completion({"PER": []}, "length"), "1 cut off"),
        (completion({"PER": []}, "content_filter"), "1 refused"),
        (completion(None, refusal="I cannot."), "1 refused"),
        (error(400, "Input data may contain inappropriate content."), "1 refused"),
        (completion("No entities, I think."), "1 not the requested JSON"),
        (completion(""), "1 not answered"),
        (completion(None), "1 not answered"),
        (completion({"PER": []}, "error"), "1 not answered"),
        (Response({"choices": []}), "1 not answered"),
        (Response("<html>Oops"), "1 not answered"),
        (error(400, "This exceeds the maximum context length"), "1 not answered"),
        (error(400, "No."), "1 rejected"),
        (error(500, "Out of memory"), "last error: 500 Out of memory"),
        (error(429, "Request too large for your tokens per minute"), "1 not answered"),
        (streamed(delta('{"PER": []}')), "1 not answered"),
        (streamed(delta("{"), delta("", "length")), "1 cut off"),
        (streamed(delta("{"), {"error": {"code": "data_inspection_failed"}}), "1 refused"),
        (None, "the connection broke"),
    ],
)
def test_a_bad_reply_leaves_one_text_unknown(server, label, caplog, place, response, counted_as):
    server.respond = lambda r: response if r.text == TEXTS[place] else knowing_the_names(r)
    found = label(TEXTS[:4])
    bad = found.pop(place)
    assert (bad.entities, bad.unknown) == ([], [(0, len(bad.text))])
    assert all(len(document.entities) == 2 and not document.unknown for document in found)
    assert "marked all or part of 1 text as unknown" in caplog.text
    assert counted_as in caplog.text
    others = [request for request in server.requests if request.text != TEXTS[place]]
    assert {format_of(request.body) for request in others} == {"json_schema"}


def test_a_request_that_times_out_is_not_paid_for_again(server, label, monkeypatch):
    monkeypatch.setattr(endpoint, "_TIMEOUT", openai.Timeout(10, read=0.1))
    over = threading.Event()
    server.respond = lambda request: over.wait(10) and None
    with pytest.raises(ShiyiError, match="timed out"):
        label(TEXTS[:1])
    over.set()
    assert len(server.requests) <= 1


@pytest.mark.parametrize(
    "fault", [error(408, ""), error(429, "", retry_after_ms="1"), error(502, ""), None]
)
def test_a_passing_fault_is_tried_again(server, label, fault):
    def respond(request):
        is_first = sum(each.text == request.text for each in server.requests) == 1
        return fault if is_first else knowing_the_names(request)

    server.respond = respond
    assert all_right(label(TEXTS[:5]))


def test_a_reply_without_usage_and_in_parts(server, label, capsys):
    parts = [{"type": "thinking"}, {"type": "text", "text": '{"PER": ["闻雁"]}'}]
    server.respond = lambda _: Response({"choices": [{"message": {"content": parts}}]})
    assert triples(label(["闻雁来了"])[0]) == [(0, 2, "PER")]
    assert "with 1 new reply." in capsys.readouterr().err


def test_requests_run_at_once_up_to_the_limit(server, label):
    together, open_now, peaks = threading.Barrier(4, timeout=20), [], []

    def respond(request):
        open_now.append(request.text)
        peaks.append(len(open_now))
        if request.text != TEXTS[0]:
            together.wait()
        open_now.remove(request.text)
        return knowing_the_names(request)

    server.respond = respond
    assert all_right(label(TEXTS[:13], concurrency=4))
    assert max(peaks) == 4


def test_all_requests_wait_when_one_is_told_to(server, label):
    """The second text is limited while the third is open, and no later one may slip out."""
    times, both_open = [], threading.Barrier(2, timeout=20)

    def respond(request):
        times.append(time.monotonic())
        if len(times) in {2, 3}:
            if both_open.wait():
                return error(429, "Slow down", retry_after="0.8")
            threading.Event().wait(0.4)
        return knowing_the_names(request)

    server.respond = respond
    assert all_right(label(TEXTS[:6], concurrency=2))
    assert times[3] - times[2] >= 0.8


def test_a_server_that_takes_few_requests_at_once(server, label):
    slots = threading.Semaphore(2)

    def respond(request):
        if not slots.acquire(blocking=False):
            return error(429, "Too many at once", retry_after_ms="10")
        threading.Event().wait(0.01)
        slots.release()
        return knowing_the_names(request)

    server.respond = respond
    assert all_right(label(TEXTS, concurrency=32))


@pytest.mark.parametrize(
    ("response", "remedy"),
    [
        (error(401, f"Incorrect key {KEY[:12]}***"), "key is missing or wrong .*OPENAI_API_KEY"),
        (error(400, "API key not valid."), "key is missing or wrong"),
        (error(403, f"{KEY} may not"), "access is denied .*OPENAI_API_KEY"),
        (error(404, "The model `smal` does not exist"), "give --llm one of big, small"),
        (error(400, "Model Not Exist"), "has no model small"),
        (Response("404 page not found", 404), "usually ends in /v1"),
        (error(402, "Pay"), "no credit"),
        (Response({"error": {"code": "1113", "message": "您的账户已欠费"}}, 429), "no credit"),
        (error(429, "Your account is suspended due to insufficient balance"), "no credit"),
        (error(429, "Daily limit", retry_after="7200"), "again later"),
        (error(429, "", retry_after=formatdate(time.time() + 10**6, usegmt=True)), "again later"),
    ],
    ids=range(11),
)
def test_a_mistake_stops_the_run_at_its_first_request(server, label, monkeypatch, response, remedy):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.respond = lambda _: response
    with pytest.raises(ShiyiError, match=remedy) as raised:
        label(TEXTS, output="out.jsonl")
    assert KEY[:12] not in str(raised.value)
    assert len(server.requests) == 1
    assert not Path("out.jsonl").exists()


@pytest.mark.parametrize("count", [2, 40])
@pytest.mark.parametrize(
    ("response", "advice"),
    [
        (Response("<html>Welcome"), "not a chat completion: <html>.*--endpoint"),
        (error(400, "No."), "400 No.*--endpoint"),
        (completion("", "length", reasoning_content="Hmm"), "cut off.*--request"),
        (completion("<think>Hmm"), "not the requested JSON"),
        (completion({"person": ["闻雁"]}), "not the requested JSON"),
        (completion(None, "content_filter"), "refused or filtered"),
        (completion(""), "not answered"),
    ],
    ids=range(7),
)
def test_a_run_without_a_usable_reply_fails_early(server, command, response, advice, count):
    server.respond = lambda _: response
    Path("texts.txt").write_text("\n".join(TEXTS[:count]), encoding="utf-8")
    line = f"texts.txt --types PER --llm small --endpoint {server.address} --concurrency 2"
    for _ in range(2):  # The second run finds the unusable replies in the store.
        server.requests = []
        status, _, errors = command("label", *line.split(), "-o", "out.jsonl")
        assert status == 2
        assert re.search(advice, errors)
        assert "shiyi train" not in errors
        assert len({request.text for request in server.requests}) < 15
        assert not Path("out.jsonl").exists()


def test_insufficient_quota_is_waited_out_and_stops_the_run_only_if_it_lasts(
    server, label, monkeypatch
):
    """DashScope and OpenAI send this same error, for a rate limit and for no credit."""
    body = {"code": "insufficient_quota", "message": "You exceeded your current quota"}
    quota = Response({"error": body}, 429, {"retry-after-ms": "2"})
    server.respond = lambda r: quota if len(server.requests) < 12 else knowing_the_names(r)
    assert all_right(label(TEXTS[:3]))
    monkeypatch.setattr(chat, "_WAIT_AT_FIRST", 0.1)
    server.respond = lambda _: quota
    with pytest.raises(ShiyiError, match=r"exceeded your current quota.*credit"):
        label(TEXTS)


@pytest.mark.parametrize("place", [0, 3])
@pytest.mark.parametrize("message", ["Input data may contain inappropriate content.", "不能回答"])
def test_a_rejected_text_is_asked_again_only_with_retry(server, label, place, message):
    server.respond = lambda r: (
        error(400, message) if r.text == TEXTS[place] else knowing_the_names(r)
    )
    first = label(TEXTS[:4])
    server.respond, server.requests = knowing_the_names, []
    assert (label(TEXTS[:4]), server.requests) == (first, [])
    assert all_right(label(TEXTS[:4], retry=True))
    assert len(server.requests) == 1


def test_rejections_of_every_text_are_not_stored(server, label):
    server.respond = lambda _: error(400, "No.")
    with pytest.raises(ShiyiError):
        label(TEXTS[:3])
    server.respond = knowing_the_names
    assert all_right(label(TEXTS[:3]))


def test_a_long_run_of_filtered_texts_does_not_stop_the_run(server, label):
    filtered = error(400, "content_filter")
    server.respond = lambda r: filtered if r.text in TEXTS[1:31] else knowing_the_names(r)
    assert sum(bool(document.unknown) for document in label(TEXTS)) == 30


@pytest.mark.parametrize(
    ("message", "fields"),
    [
        ("This model only support stream mode, please enable the stream parameter", None),
        ("current user api does not support http call", None),
        ("parameter.enable_thinking must be set to false for non-streaming calls", None),
        ("parameter.enable_thinking only support stream call", {"enable_thinking": True}),
        ("Unrecognised", {"stream": True}),
    ],
)
def test_a_model_that_only_streams(server, label, capsys, message, fields):
    def respond(request):
        if not request.body.get("stream") or request.body.get("enable_thinking") is False:
            return error(400, message)
        if "response_format" in request.body:
            return error(400, "Json mode response is not supported when enable_thinking is true")
        answer = knowing_the_names(request).body["choices"][0]["message"]["content"]
        chunks = [delta(None, reasoning_content='{"PER": ["x"]}'), *map(delta, answer)]
        assert request.body["stream_options"] == {"include_usage": True}
        return streamed(*chunks, delta("", "stop"), {"choices": [], "usage": {"total_tokens": 7}})

    server.respond = respond
    assert all_right(label(TEXTS[:10], request=fields))
    assert len(server.requests) <= 10 + 4
    assert "10 new replies for 70 tokens" in capsys.readouterr().err


@pytest.mark.parametrize("field", ["temperature", "top_k"])
def test_the_users_field_is_never_dropped(server, label, field):
    server.respond = lambda r: error(400, f"Bad {field}") if field in r.body else completion({})
    with pytest.raises(ShiyiError, match=f"rejects --request {field}"):
        label(TEXTS, request={field: 1})
    assert len(server.requests) == 1


def test_a_server_that_drops_old_messages_to_fit_its_context(server, label):
    """Ollama keeps the system message and as many of the latest messages as fit."""

    def respond(request):
        first, *sizes = (len(message["content"]) for message in request.body["messages"])
        while first + sum(sizes) > context and len(sizes) > 1:
            sizes.pop(0)
        usage = {"prompt_tokens": first + sum(sizes)}
        return Response(knowing_the_names(request).body | {"usage": usage})

    server.respond, texts = respond, [TEXTS[0], TEXTS[1] * 30]
    context = 1400  # The examples fit beside the short text, but not beside the long one.
    with pytest.raises(ShiyiError, match=r"reads only 1,\d+ tokens.*OLLAMA_CONTEXT_LENGTH"):
        label(texts, examples=DOCUMENTS)
    context, server.requests = 4000, []
    assert not any(document.unknown for document in label(texts, examples=DOCUMENTS))
    assert len(server.requests) == 2 + 2


def test_an_outage_stops_the_run_and_loses_nothing(server, label, monkeypatch):
    monkeypatch.setattr(chat, "_RETRIES", 0)
    server.respond = lambda r: knowing_the_names(r) if r.text in TEXTS[:3] else error(503, "Down")
    with pytest.raises(ShiyiError, match=r"25 texts in a row got no usable reply.*503 Down"):
        label(TEXTS, concurrency=1)
    server.respond, server.requests = knowing_the_names, []
    assert all_right(label(TEXTS))
    assert len(server.requests) == len(TEXTS) - 3


def test_an_address_where_nothing_listens(label):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(ShiyiError, match=r"cannot connect .*check --endpoint") as raised:
            label(TEXTS, endpoint=f"http://me:hunter2@127.0.0.1:{unused.getsockname()[1]}/v1?k=pw")
    assert "hunter2" not in str(raised.value)
    assert "k=pw" not in str(raised.value)


def test_text_goes_only_to_the_given_address(server, label, monkeypatch):
    with serving(knowing_the_names) as other:
        for name in "OPENAI_BASE_URL", "http_proxy", "all_proxy":
            monkeypatch.setenv(name, other.address.removesuffix("/v1"))
        for name in "no_proxy", "NO_PROXY":
            monkeypatch.delenv(name, raising=False)
        assert all_right(label(TEXTS[:1]))
        server.respond = lambda _: Response("", 307, {"Location": other.address})
        with pytest.raises(ShiyiError, match=f"redirects to {other.address}"):
            label(TEXTS)
        assert other.requests == []


def test_a_proxy_that_cannot_be_used_matters_only_for_another_machine(label, monkeypatch):
    monkeypatch.setenv("all_proxy", "gopher://127.0.0.1")
    assert all_right(label(TEXTS[:1]))
    monkeypatch.setattr(endpoint, "_is_loopback", lambda host: False)
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.delenv("NO_PROXY", raising=False)
    with pytest.raises(ShiyiError, match="ALL_PROXY"):
        label(TEXTS[:2])


def test_the_address_may_come_from_the_environment_or_name_the_page(server, label, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.address}/chat/completions/?api-version=1")
    assert all_right(label(TEXTS[:1], endpoint=None))
    assert server.requests[0].path == "/v1/chat/completions?api-version=1"


def test_the_key_is_sent_and_then_appears_nowhere(server, command, monkeypatch, caplog, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\r\n")
    caplog.set_level(logging.DEBUG)
    echoes = [completion({"PER": [KEY], KEY: ["x"]}), error(500, f"Bearer {KEY}"), Response(KEY)]
    server.respond = lambda request: echoes[int(request.text)]
    Path("texts.txt").write_text("0\n1\n2")
    arguments = "--types", "PER", "--llm", "small", "--endpoint", server.address
    status, printed, errors = command("label", "texts.txt", *arguments, "-o", "out.jsonl")
    assert status == 0
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    files = "".join(file.read_text("utf-8") for file in tmp_path.rglob("*") if file.is_file())
    assert "***" in files
    assert KEY not in printed + errors + caplog.text + files
