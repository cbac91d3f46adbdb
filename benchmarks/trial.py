"""Training one model on a corpus, and scoring it against complete labels."""

import json
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import shiyi
from benchmarks import corpora
from benchmarks.jobs import Bench, Job
from benchmarks.records import Record
from shiyi import Document
from shiyi.config.settings import resolve_config
from shiyi.evaluation.metrics import Tally, expected_calibration_error, score
from shiyi.io.progress import progress
from shiyi.nn.backend import TorchBackend
from shiyi.training.cache import FeatureCache
from shiyi.training.checkpoints import Checkpoints
from shiyi.training.corpus import Corpus
from shiyi.training.data import Dataset
from shiyi.training.fitter import Fitter
from shiyi.training.run import prepare

Settings = dict[str, Any]
"""Departures from the defaults, by their dotted names in the config."""


def grid(
    corpus: str, dropped: list[int], seeds: tuple[int, ...] = (0,), **settings: Any
) -> list[Job]:
    """Return a job for each seed and each percentage of entities dropped at random."""

    def job(seed: int, percent: int) -> Job:
        return Job(
            "accuracy",
            {"corpus": corpus, "dropped": percent, "seed": seed, "settings": settings},
            lambda bench: trial(
                bench, corpus, *incomplete(bench, corpus, percent, seed), settings | {"seed": seed}
            ),
        )

    return [job(*pair) for pair in product(seeds, dropped)]


def incomplete(bench: Bench, corpus: str, percent: int, seed: int) -> list[list[Document]]:
    """Return the train and dev sets, each without this share of its entities."""
    return [corpora.drop(bench.load(corpus, s), percent, seed, s) for s in ("train", "dev")]


def train(
    corpus: str, *data: Any, settings: Settings | None = None, **options: Any
) -> shiyi.Recognizer:
    """Call `shiyi.train` with the corpus's own settings and these."""
    with TemporaryDirectory() as scratch:
        chosen = corpora.SETTINGS.get(corpus, {}) | (settings or {})
        return shiyi.train(*data, config=write_config(chosen, Path(scratch, "c.toml")), **options)


def trial(
    bench: Bench, corpus: str, data: list[Document], dev: list[Document], settings: Settings
) -> Record:
    started, cpu_started = time.monotonic(), time.process_time()
    model = train(corpus, data, dev=dev, settings=settings)
    seconds, cpu_seconds = time.monotonic() - started, time.process_time() - cpu_started

    truth, record = (
        [model.pipeline.types.apply(d) for d in bench.scored(corpus)],
        model.pipeline.record,
    )
    pairs = [
        (d, found.entities) for d, found in zip(truth, predict_cached(model, truth), strict=True)
    ]
    guesses = [(span.score or 0, span in d.entities) for d, found in pairs for span in found]
    return {
        **percentages(score(pairs).micro),
        "calibration_error": round(expected_calibration_error(guesses), 3),
        "temperature": model.pipeline.tagger.temperature,
        "cutoff": model.pipeline.tagger.cutoff,
        "bonus": round(float(model.pipeline.tagger.transitions.bonus.max()), 2),
        "rate": record["annotation_rate"],
        "pu": record.get("pu"),
        "dev_f1": round(100 * Tally(**record["dev"]).f1, 1),
        "dev_f1_by_epoch": [round(100 * Tally(**e["dev"]).f1, 1) for e in record["epochs"]],
        "epochs": len(record["epochs"]),
        "kept_epoch": record["kept_epoch"],
        "seconds": round(seconds, 2),
        "cpu_seconds": round(cpu_seconds),
    }


def bare_fitter(documents: list[Document], **settings: Any) -> tuple[Fitter, Corpus]:
    """Hold nothing out and save nothing, for the measurements that look inside a recipe."""
    config = resolve_config(defaults={"training": {"dev_share": 0.0}}, **settings)
    return prepare([Dataset("data", documents)], None, config, Checkpoints())


def f1(truth: list[Document], predicted: list[Document]) -> float:
    """Return the strict micro F1, in percent."""
    return round(100 * shiyi.evaluate(predicted, truth)["f1"], 2)


def percentages(tally: Tally) -> dict[str, float]:
    """Return the precision, recall and F1, in percent."""
    return {name: round(100 * value, 2) for name, value in tally.figures().items()}


def write_config(settings: Settings, file: Path) -> Path:
    def toml(value: Any) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(f"{toml(k)} = {toml(v)}" for k, v in value.items()) + "}"
        return json.dumps(value)

    file.write_text("".join(f"{key} = {toml(value)}\n" for key, value in settings.items()))
    return file


def using_cache(
    model: shiyi.Recognizer, documents: list[Document], *, int8: bool = False
) -> shiyi.Recognizer:
    """Every run reads the same texts, so their frozen layers come from the cache too."""
    step = model.pipeline.tagger
    tagger = step.backend.tagger
    windows = [window for d in documents for window in step.featurizer(d.text).windows]
    collate = FeatureCache().collate(tagger.backbone, windows, progress, int8=int8)
    return shiyi.Recognizer(model.pipeline.with_tagger(backend=TorchBackend(tagger, collate)))


def predict_cached(model: shiyi.Recognizer, documents: list[Document]) -> list[Document]:
    return using_cache(model, documents).predict(documents)
