"""Nested entities: tracks against the flat model and a span head, scored on all entities."""

import time
from contextlib import nullcontext
from functools import partial
from itertools import product
from unittest.mock import patch

from benchmarks import corpora, span_head
from benchmarks.jobs import SEEDS, Bench, Job
from benchmarks.records import Record
from benchmarks.trial import f1, predict_cached, train
from shiyi import Document
from shiyi.core import tracks

CORPORA = "cmeee", "genia"
_TIMED_TEXTS, _TIMED_REPEATS = 200, 3


def _inner_recall(truth: list[Document], predicted: list[Document]) -> float:
    found = [
        span in guess.entities
        for document, guess in zip(truth, predicted, strict=True)
        for span in document.entities
        if any(
            other.start <= span.start and span.end <= other.end and other.text != span.text
            for other in document.entities
        )
    ]
    return round(100 * sum(found) / len(found), 1)


def _measure(corpus: str, design: str, dropped: int, seed: int, bench: Bench) -> Record:
    """The span head is only for choosing the design, so it is scored on dev alone."""
    data, dev = bench.load(corpus, "train"), bench.load(corpus, "dev")
    if design == "span head":
        settings = corpora.SETTINGS.get(corpus, {})
        return {"dev_f1": f1(dev, span_head.train_and_predict(data, dev, seed=seed, **settings))}
    data, held = corpora.drop(data, dropped, seed), corpora.drop(dev, dropped, seed, "dev")
    with (
        patch.object(tracks, "_MIN_NESTED_SHARE", 0)
        if design == "tracks by type"
        else nullcontext()
    ):
        model = train(corpus, data, dev=held, nested=design != "flat", seed=seed)
    predicted = predict_cached(model, scored := bench.scored(corpus))
    return {
        "f1": f1(scored, predicted),
        "inner_recall": _inner_recall(scored, predicted),
        "dev_f1": f1(dev, predict_cached(model, dev)),
        "tracks": model.pipeline.tagger.tagset.tracks.types,
    }


def _time(corpus: str, bench: Bench) -> Record:
    """Seconds for two epochs on cached features, and for predicting from raw text."""
    data, dev = bench.load(corpus, "train"), bench.load(corpus, "dev")[:_TIMED_TEXTS]
    train(corpus, data, dev=dev, epochs=1)  # It fills the cache.
    models, training, predicting = {}, {}, {"flat": [], "tracks": []}
    for design in predicting:
        started = time.perf_counter()
        models[design] = train(corpus, data, dev=dev, nested=design == "tracks", epochs=2)
        training[design] = round(time.perf_counter() - started, 1)
    for _, design in product(range(_TIMED_REPEATS), predicting):
        started = time.perf_counter()
        models[design].predict(dev)
        predicting[design].append(round(time.perf_counter() - started, 2))
    return {"training": training, "predicting": {x: min(each) for x, each in predicting.items()}}


def _job(corpus: str, design: str, dropped: int, seed: int) -> Job:
    key = {"corpus": corpus, "design": design, "dropped": dropped, "seed": seed}
    return Job("nested", key, partial(_measure, corpus, design, dropped, seed))


_RUNS = [
    *product(["cmeee"], ("tracks", "flat", "tracks by type"), (0, 50)),
    *product(["genia"], ("tracks", "flat"), [0]),
    *product(CORPORA, ["span head"], [0]),
]
SUITES = {"nested": [_job(*run, seed) for seed, run in product(SEEDS, _RUNS)]}
TIMED = {
    "nested-time": [Job("nested-time", {"corpus": x}, partial(_time, x)) for x in CORPORA],
}
