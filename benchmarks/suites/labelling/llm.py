"""Benchmarks `label --llm` on a mock server: the F1 lost by asking for strings, and the speed."""

import os
import subprocess
import sys
import time
from functools import partial
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import shiyi
from benchmarks.chat_server import Request, Response, completion, serving
from benchmarks.corpora import shuffled
from benchmarks.jobs import Bench, Job
from benchmarks.records import Record
from benchmarks.trial import f1, predict_cached, train
from shiyi import Document

_CORPUS, _LLM = "noisebench", "gpt-3.5"
_TEXTS, _SECONDS_PER_REPLY = 1000, 0.5


def direct(bench: Bench) -> list[Document]:
    return bench.load(_CORPUS, "train", "llm")


def replayed(bench: Bench) -> list[Document]:
    """Have a server answer each text with the strings that the LLM labelled in it."""
    labelled = direct(bench)
    by_text = {document.text: document.entities for document in reversed(labelled)}
    types = sorted({span.label for document in labelled for span in document.entities})

    def respond(request: Request) -> Response:
        spans = by_text.get(request.text, [])  # The context check sends a text of its own.
        return completion({x: [span.text for span in spans if span.label == x] for x in types})

    with (
        serving(respond) as server,
        TemporaryDirectory() as cache,
        patch.dict(os.environ, SHIYI_CACHE=cache),
    ):
        texts = [document.text for document in labelled]
        return shiyi.label(texts, types=types, llm=_LLM, endpoint=server.address)


_LABELS = {"direct": direct, "replayed": replayed}


def _agreement(name: str, bench: Bench) -> Record:
    labels = _LABELS[name](bench)
    return {
        "against_direct": f1(direct(bench), labels),
        "against_truth": f1(bench.load(_CORPUS, "train"), labels),
    }


def _trained(checked: int, seed: int, bench: Bench) -> Record:
    """Train on the replayed labels. The `noise` suite trains on the original ones."""
    complete = shuffled(bench.load(_CORPUS, "train"), seed)[:checked]
    model = train(_CORPUS, replayed(bench), complete=complete, seed=seed)
    truth = bench.scored(_CORPUS)
    return {"f1": f1(truth, predict_cached(model, truth))}


def _timed(concurrency: int, _: Bench) -> Record:
    """Time the whole command, from the start of its process."""

    def respond(request: Request) -> Response:
        time.sleep(_SECONDS_PER_REPLY)
        return completion({"PER": ["闻雁"]})

    with serving(respond) as server, TemporaryDirectory() as folder:
        texts = Path(folder, "texts.txt")
        texts.write_text("".join(f"闻雁第{n}次来。\n" for n in range(_TEXTS)), encoding="utf-8")
        command = [sys.executable, "-m", "shiyi", "label", texts, "-o", Path(folder, "out.jsonl")]
        command += ["--types", "PER", "--llm", _LLM, "--endpoint", server.address]
        command += ["--concurrency", str(concurrency)]
        started = time.monotonic()
        subprocess.run(command, env=os.environ | {"SHIYI_CACHE": folder}, check=True)
        seconds = time.monotonic() - started
    assert len(server.requests) == _TEXTS
    return {"seconds": round(seconds, 1), "least": ceil(_TEXTS / concurrency) * _SECONDS_PER_REPLY}


SUITES = {
    "llm-strings": [Job("llm-strings", {"labels": x}, partial(_agreement, x)) for x in _LABELS],
    "llm-replay": [
        Job("llm-replay", {"checked": n, "seed": 0}, partial(_trained, n, 0)) for n in (100, 0)
    ],
}

TIMED = {"llm-pace": [Job("llm-pace", {"concurrency": n}, partial(_timed, n)) for n in (8, 16)]}
