"""The int8 model under load: many clients, many documents, and one huge text. Linux or macOS."""

import http.client
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory

import shiyi
from benchmarks.jobs import Bench, Job
from benchmarks.records import Record
from benchmarks.suites.shipping import Models
from benchmarks.usage import usage_of

_CLIENTS = 16
_REQUESTS = 10_000
_SHIYI = [sys.executable, "-m", "shiyi"]


def _send(port: int, texts: list[str]) -> list[tuple[bool, float]]:
    """Send a request for each text in turn. Return whether each succeeded, and its time."""
    outcomes = []
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        for text in texts:
            started, body = time.perf_counter(), json.dumps({"texts": [text]}).encode()
            connection.request("POST", "/v1/predict", body, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            documents = json.load(reply).get("documents", [])
            right = reply.status == 200 and [document["text"] for document in documents] == [text]
            outcomes.append((right, time.perf_counter() - started))
    return outcomes


def _health_seconds(port: int) -> float:
    started = time.perf_counter()
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/health")
        assert connection.getresponse().status == 200
    return time.perf_counter() - started


def server(model: Path, texts: list[str]) -> Record:
    """One sentence a request, with the clients on the same cores."""
    recognizer = shiyi.load(model)
    recognizer.predict(texts)  # The first large call also opens a session.
    started = time.perf_counter()
    recognizer.predict(texts)
    library = sum(map(len, texts)) / (time.perf_counter() - started)

    asked, health = list(islice(cycle(texts), _REQUESTS)), []
    with subprocess.Popen(
        [*_SHIYI, "serve", model, "--port", "0"], stderr=subprocess.PIPE
    ) as child:
        try:
            port = int(re.search(rb":(\d+)", child.stderr.readline())[1])
            started = time.perf_counter()
            with ThreadPoolExecutor(_CLIENTS) as pool:
                clients = [pool.submit(_send, port, asked[n::_CLIENTS]) for n in range(_CLIENTS)]
                while not all(client.done() for client in clients):
                    health.append(_health_seconds(port))
                    time.sleep(0.25)
            served = sum(map(len, asked)) / (time.perf_counter() - started)
        finally:
            child.terminate()
    right, seconds = zip(*(one for client in clients for one in client.result()), strict=True)
    return {
        "requests": len(right),
        "errors": right.count(False),
        "library_characters_per_second": round(library),
        "share_of_library": round(served / library, 3),
        "median_ms": round(1000 * quantiles(seconds, n=100)[49]),
        "slowest_health_ms": round(1000 * max(health)),
    }


def _predict(model: Path, texts: list[str]) -> dict[str, float]:
    with TemporaryDirectory() as folder:
        shiyi.write(map(shiyi.Document, texts), file := Path(folder, "in.jsonl"))
        return usage_of([*_SHIYI, "predict", model, file])._asdict()


def growth(model: Path, texts: list[str]) -> Record:
    joined = "".join(texts)
    joined *= 1_000_000 // len(joined) + 1
    inputs = {
        "nothing": [""],
        "the test texts": texts,
        "ten times the test texts": texts * 10,
        "one text of 100,000 characters": [joined[:100_000]],
        "one text of 1,000,000 characters": [joined[:1_000_000]],
    }
    return {"inputs": {name: _predict(model, given) for name, given in inputs.items()}}


def _job(check: Callable[[Path, list[str]], Record]) -> Job:
    def measure(bench: Bench) -> Record:
        models = Models(bench, "resume")
        return check(models.int8(), [document.text for document in models.scored()])

    return Job("shipping", {"check": check.__name__}, measure)


TIMED = {"server": [_job(server)], "growth": [_job(growth)]}
