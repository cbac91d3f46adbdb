"""Labelling by hand, with the true labels standing in for the person."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx

import shiyi
from benchmarks import corpora
from benchmarks.jobs import SEEDS, Bench, Job
from benchmarks.records import Record
from benchmarks.trial import f1, predict_cached, train
from shiyi import Document
from shiyi.annotation.folder import text_id
from shiyi.annotation.learner import Learner
from shiyi.annotation.messages import LearnerConfig
from shiyi.annotation.pool import first_texts
from shiyi.config.settings import resolve_config
from shiyi.training.data import Dataset

CORPORA = "cluener", "resume", "weibo"
BUDGETS = ("picked", 10_000), ("random", 10_000), ("random", 18_000)

_BETWEEN_REFITS = 25
"""TextPool. The app refits more often, which would only make the benchmark slow."""
_MANY_TEXTS, _CHECKED = 50_000, 300


def _picked(
    corpus: str, truth: list[Document], noisy: list[Document], seed: int
) -> Iterator[Document]:
    """Yield texts as the app's queue would, once its model has read them all."""
    by_id = {text_id(document.text): document for document in truth}
    shortlist = [Document(document.text) for document in corpora.shuffled(truth, seed)]
    config = resolve_config(seed=seed, **corpora.SETTINGS.get(corpus, {}))
    sources = [Dataset("noisy", noisy)] if noisy else []
    learner, checked = Learner(LearnerConfig(config, None, (), shortlist, sources, []), []), []
    while learner.cache_more():
        pass
    learner.fit_sources([])
    while True:
        learner.refit(checked)
        order = learner.make_update([]).order or [
            text_id(d.text) for d in shiyi.pick(shortlist[:2000])
        ]
        batch = [by_id[key] for key in order[:_BETWEEN_REFITS]]
        yield from batch
        checked = [*checked, *batch]


def _from_raw_text(corpus: str, order: str, characters: int, seed: int, bench: Bench) -> Record:
    truth = bench.load(corpus, "train")
    queue = _picked(corpus, truth, [], seed) if order == "picked" else corpora.shuffled(truth, seed)
    by_text = {document.text: document for document in truth}
    # The last text is the one that goes over the budget.
    checked = [by_text[text] for text in first_texts(characters + 1, (d.text for d in queue))[:-1]]
    return _scored(corpus, [], checked, seed, bench)


def _from_an_llm(seed: int, bench: Bench) -> Record:
    """The suite `noise` has the figure for random texts."""
    truth, noisy = bench.load("noisebench", "train"), bench.load("noisebench", "train", "llm")
    checked = list(islice(_picked("noisebench", truth, noisy, seed), 100))
    return _scored("noisebench", [noisy], checked, seed, bench)


def _scored(corpus: str, noisy: list, checked: list[Document], seed: int, bench: Bench) -> Record:
    model, scored = train(corpus, *noisy, complete=checked, seed=seed), bench.scored(corpus)
    return {
        "f1": f1(scored, predict_cached(model, scored)),
        "texts": len(checked),
        "read": sum(len(document.text) for document in checked),
        "entities": sum(len(document.entities) for document in checked),
    }


def _pace(bench: Bench) -> Record:
    """Run the command on CLUENER's sentences, numbered so as to make 50,000 different texts."""
    sentences = bench.load("cluener", "train")
    truth = {
        (text := f"{d.text}（{number}）"): Document(text, d.entities).to_dict()["entities"]
        for number in range(_MANY_TEXTS)
        for d in [sentences[number % len(sentences)]]
    }
    types = ",".join(sorted({span.label for d in sentences for span in d.entities}))
    with TemporaryDirectory() as scratch:
        Path(scratch, "texts.txt").write_text("\n".join(truth), encoding="utf-8")
        command = ["annotate", "texts.txt", "-o", "work", "--types", types, "--port", "0"]
        started = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-m", "shiyi", *command],
            cwd=scratch,
            stderr=subprocess.PIPE,
            text=True,
        ) as server:
            try:
                url = next(line for line in server.stderr if "http://" in line).split()[2]
                with httpx.Client(base_url=f"{url}/api/") as client:
                    return _label(
                        lambda route, **body: client.post(route, json=body).json(), truth, started
                    )
            finally:
                server.terminate()


def _label(ask: Callable[..., Record], truth: dict[str, list], started: float) -> Record:
    task = ask("next", browser="x")["task"]
    first = time.perf_counter() - started

    def confirm() -> Record:
        nonlocal task
        ask("confirm", **task | {"entities": truth[task["text"]]})
        task = (reply := ask("next", browser="x"))["task"]
        return reply["status"]

    def wait_until(holds: Callable[[Record], bool]) -> float:
        while not holds(status := ask("status")["status"]):
            if error := status["activity"]["error"]:
                raise RuntimeError(error)
            time.sleep(0.2)
        return time.perf_counter()

    # Two rounds, so that the timed refit is not the one that reads most of the checked texts.
    for count in _CHECKED - 10, _CHECKED:
        while confirm()["checked"] < count:
            pass
        began = wait_until(lambda status: status["activity"]["name"] == "fitting")
        refit = wait_until(lambda status, count=count: status["trained_on"] == count) - began

    while confirm()["activity"]["name"] != "fitting":
        time.sleep(0.2)
    waits = []
    for _ in range(40):
        began = time.perf_counter()
        confirm()
        waits.append(1000 * (time.perf_counter() - began))
        time.sleep(0.1)
    return {
        "first_text_seconds": round(first, 1),
        "refit_seconds": round(refit, 1),
        "next_text_ms": {"median": round(median(waits)), "most": round(max(waits))},
    }


SUITES = {
    "picking": [
        Job(
            "picking",
            {"corpus": corpus, "order": order, "characters": characters, "seed": seed},
            partial(_from_raw_text, corpus, order, characters, seed),
        )
        for seed, corpus, (order, characters) in product(SEEDS, CORPORA, BUDGETS)
    ],
    "picking-llm": [
        Job("picking-llm", {"seed": seed}, partial(_from_an_llm, seed)) for seed in SEEDS
    ],
}
TIMED = {"annotate": [Job("annotate", {"texts": _MANY_TEXTS}, _pace)]}
