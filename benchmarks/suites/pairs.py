"""Relations and records, from raw text to result, and what they add to the time of prediction."""

import random
import time
import tracemalloc
from dataclasses import replace
from functools import partial
from pathlib import Path

import shiyi
from benchmarks.contracts import Contracts
from benchmarks.jobs import Bench, Job
from benchmarks.records import Record
from benchmarks.trial import percentages, train, using_cache
from shiyi import Document
from shiyi.evaluation.metrics import Tally, score
from shiyi.evaluation.records import score_records
from shiyi.evaluation.relations import score_relations

_RUNS = (
    ("dcfee-freeze", 0),
    ("fewfc", 0),
    ("carfaults", 0),
    ("carfaults", 50),
    ("cmeie", 0),
    ("conll04", 0),
)
_TIMED_CHARACTERS, _TURNS = 8_000, 4
_LENGTHS = 5_000, 20_000
_SHORT_CONTRACTS, _LONG_CONTRACTS, _GAPS = 60, 6, 0.12


def _without_relations(documents: list[Document], percent: int, seed: str) -> list[Document]:
    """Remove exactly this share of the relations, and none of the entities."""
    every = [(n, relation) for n, d in enumerate(documents) for relation in d.relations]
    dropped = set(random.Random(seed).sample(every, round(len(every) * percent / 100)))
    return [
        replace(d, relations=[r for r in d.relations if (n, r) not in dropped])
        for n, d in enumerate(documents)
    ]


def _folder(bench: Bench, corpus: str, dropped: int = 0, seed: int = 0) -> Path:
    return bench.work / f"pairs-{corpus}-{dropped}-{seed}"


def _trained(bench: Bench, corpus: str, dropped: int = 0, seed: int = 0) -> shiyi.Recognizer:
    data, dev = (
        _without_relations(bench.load(corpus, split), dropped, f"{split} {seed}")
        for split in ("train", "dev")
    )
    folder = _folder(bench, corpus, dropped, seed)
    return train(corpus, data, dev=dev, seed=seed, output=folder, overwrite=True)


def _by_strings(truth: list[Document], predicted: list[Document]) -> Tally:
    """Score against `meta.triples`, since CMeIE's offsets are only where a string first occurs."""
    true = {(n, *triple) for n, d in enumerate(truth) for triple in d.meta["triples"]}
    found = {
        (n, r.head.text, r.label, r.tail.text) for n, d in enumerate(predicted) for r in d.relations
    }
    return Tally(len(true & found), len(found), len(true))


def _measure(corpus: str, dropped: int, seed: int, bench: Bench) -> Record:
    model, truth = _trained(bench, corpus, dropped, seed), bench.scored(corpus)
    predicted = using_cache(model, truth, int8=True).predict(truth)
    step = "records" if model.pipeline.table else "relations"
    if step == "records":
        tally = score_records(truth, predicted).micro
    elif corpus == "cmeie":
        tally = _by_strings(truth, predicted)
    else:
        tally = score_relations(truth, predicted).micro
    entities = score((d, found.entities) for d, found in zip(truth, predicted, strict=True)).micro
    summary = model.pipeline.record[step]
    return {
        **percentages(tally),
        "entity_f1": round(100 * entities.f1, 2) if entities.labelled else None,
        "dev_f1": round(100 * Tally(**summary["dev"]).f1, 1),
        "rate": round(summary["rate"], 3),
    }


def _long(kind: str, bench: Bench) -> Record:
    """Learn from the rows of short contracts, and fill those of long ones."""
    data = Contracts("train").documents(kind, _SHORT_CONTRACTS, gaps=_GAPS)
    truth = Contracts(bench.split).documents(kind, _LONG_CONTRACTS, max(_LENGTHS))
    predicted = using_cache(train(kind, data), truth, int8=True).predict(truth)
    return percentages(score_records(truth, predicted).micro)


def _cost(corpus: str, bench: Bench) -> Record:
    """Measure in CPU time, on the int8 export: the faster the network, the more the steps show."""
    if not (folder := bench.work / f"pairs-{corpus}-int8").exists():
        stored = _folder(bench, corpus)
        shiyi.export(
            stored if stored.exists() else _trained(bench, corpus), output=folder, int8=True
        )
    model = shiyi.load(folder)
    pipeline, texts = model.pipeline, [document.text for document in bench.load(corpus, "dev")]
    plain = replace(
        pipeline.with_tagger(
            architecture=pipeline.tagger.architecture.model_copy(update={"vector_width": 0})
        ),
        later_steps=tuple(step for step in pipeline.later_steps if not step.reads_vectors),
    )
    count = round(_TIMED_CHARACTERS * len(texts) / sum(map(len, texts)))
    models, seconds = (shiyi.Recognizer(plain), model), [0.0, 0.0]
    model.predict(texts[:1])
    for turn in range(_TURNS):  # They take turns, so that a busy spell slows both alike.
        for number in (0, 1) if turn % 2 else (1, 0):
            started = time.process_time()
            models[number].predict(texts[turn:count:_TURNS])
            seconds[number] += time.process_time() - started
    by_length = {}
    for length in _LENGTHS:
        tracemalloc.start()
        started = time.process_time()
        model("".join(texts)[:length])
        taken, peak = time.process_time() - started, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        by_length[length] = {"cpu_seconds": round(taken, 2), "python_mb": round(peak / 1e6, 1)}
    return {"time_ratio": round(seconds[1] / seconds[0], 3), "by_length": by_length}


SUITES = {
    "pairs": [
        Job("pairs", {"corpus": x, "dropped": dropped, "seed": 0}, partial(_measure, x, dropped, 0))
        for x, dropped in _RUNS
    ],
    "pairs-long": [
        Job("pairs-long", {"corpus": x}, partial(_long, x)) for x in ("leases", "loans")
    ],
    "pairs-cost": [
        Job("pairs-cost", {"corpus": x}, partial(_cost, x))
        for x in ("carfaults", "fewfc", "dcfee-freeze")
    ],
}
