"""Exports and students beside the transformers pipeline and spaCy."""

import sys
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import shiyi
from benchmarks import corpora, rivals
from benchmarks.jobs import Bench, Job
from benchmarks.records import Record
from benchmarks.trial import f1, using_cache
from benchmarks.usage import usage_of
from shiyi import Document, Span
from shiyi.config.presets import STUDENTS
from shiyi.runtime.inference import score_texts
from shiyi.shipping import distillation
from shiyi.shipping.soft_labels import SoftLabels, soft_label

CORPORA = "resume", "weibo", "cluener"
_CHINESE = *CORPORA, "ec", "news", "cmeee", "msra"
_SPACY_SECONDS = 480
_TIMED_TEXTS = 270


@dataclass(frozen=True)
class Models:
    """One corpus's models. Each is made when it is first asked for."""

    bench: Bench
    corpus: str

    def split(self, name: str) -> list[Document]:
        return self.bench.load(self.corpus, name)

    def scored(self) -> list[Document]:
        return self.bench.scored(self.corpus)

    def teacher(self) -> Path:
        return self._made(
            "", lambda to: shiyi.train(self.split("train"), dev=self.split("dev"), output=to)
        )

    def int8(self) -> Path:
        return self._made("-int8", lambda to: shiyi.export(self.teacher(), output=to, int8=True))

    def student(self, size: str, taught: shiyi.Recognizer | None = None) -> Path:
        def label_cached(_: object, texts: list[str], title: str) -> list[SoftLabels]:
            cached = using_cache(exact, [*map(Document, texts)], int8=True)
            return soft_label(cached.pipeline.tagger, texts, title)

        def teach() -> shiyi.Recognizer:
            exact.pipeline.tagger.backend.tagger.tune_only(0)
            with patch.object(distillation, "soft_label", label_cached):
                return shiyi.distill(exact, self.raw_text(), size=size)

        exact, int8 = shiyi.load(self.teacher()), size == "small"
        return self._made(
            f"-{size}", lambda to: shiyi.export(taught or teach(), output=to, int8=int8)
        )

    def folder(self, name: str) -> Path:
        return self.student(name) if name in STUDENTS else getattr(self, name)()

    def raw_text(self) -> list[Document]:
        """All the Chinese training texts that there are."""
        data = self.bench.data
        files = [corpora.path(data, corpus, "train") for corpus in _CHINESE]
        files += [corpora.path(data, corpus, "distant") for corpus in ("ec", "news")]
        return [document for file in files for document in shiyi.read(file)]

    def spacy(self) -> Path:
        data = self.split("train"), self.split("dev")
        return self._made("-spacy", lambda to: rivals.train_spacy(*data, to, _SPACY_SECONDS))

    def _made(self, suffix: str, make: Callable[[Path], object]) -> Path:
        if not (folder := self.bench.work / f"{self.corpus}{suffix}").exists():
            make(folder)
        return folder


def _f1(predict: rivals.Predict, truth: list[Document]) -> float:
    return f1(truth, predict([document.text for document in truth]))


def accuracy(name: str, models: Models) -> Record:
    return {name: _f1(shiyi.load(models.folder(name)).predict, models.scored())}


def distilling(size: str, models: Models) -> Record:
    """Run the command with an empty feature cache. Its student serves the other suites too."""
    teacher = models.teacher()
    with TemporaryDirectory() as scratch:
        texts, student = Path(scratch, "texts.jsonl"), Path(scratch, "student")
        shiyi.write((Document(document.text) for document in models.raw_text()), texts)
        command = ["distill", teacher, texts, "--size", size, "-o", student]
        started = time.monotonic()
        used = usage_of([sys.executable, "-m", "shiyi", *command], SHIYI_CACHE=scratch)
        minutes, model = (time.monotonic() - started) / 60, shiyi.load(student)
        models.student(size, model)
    read = model.pipeline.record["characters_read"]
    return {"minutes": round(minutes, 1), "characters": read, "peak_gb": used.peak_gb}


def spacy(models: Models) -> Record:
    return {"spacy": _f1(rivals.load_spacy(models.spacy()), models.scored())}


def _seconds(run: Callable[[list[Any]], object], items: list[Any]) -> float:
    """After a warm-up, repeat for at least three seconds and return the mean."""
    run(items[:8])
    started, runs = time.perf_counter(), 0
    while time.perf_counter() - started < 3:
        run(items)
        runs += 1
    return (time.perf_counter() - started) / runs


def speed(models: Models) -> Record:
    """Characters a second, from strings to spans."""
    texts = [document.text for document in models.scored()][:_TIMED_TEXTS]
    pipeline = rivals.StockTagger(models.split("train")).pipeline()
    teacher, int8 = shiyi.load(models.teacher(), device="cpu"), shiyi.load(models.int8())
    predictors = {
        "pipeline": pipeline,
        "pipeline, sorted and batched": lambda some: pipeline(sorted(some, key=len), batch_size=16),
        "teacher": teacher.predict,
        "int8": int8.predict,
        **{size: shiyi.load(models.student(size)).predict for size in STUDENTS},
        "spacy": rivals.load_spacy(models.spacy()),
    }
    size = sum(map(len, texts))
    seconds = {name: _seconds(predict, texts) for name, predict in predictors.items()}
    rates = {name: round(size / taken) for name, taken in seconds.items()}
    return {"characters_per_second": rates} | _encoder_figures(int8, texts)


def _encoder_figures(model: shiyi.Recognizer, texts: list[str]) -> dict[str, float]:
    """Time the network within one prediction, and a lone integer matrix product of its shape."""
    import numpy as np
    from onnx import TensorProto, helper, numpy_helper

    from shiyi.runtime.onnx_backend import OnnxBackend, thread_count

    started = time.perf_counter()
    encoded_texts = [model.pipeline.tagger.featurizer(text) for text in texts]
    featurized = time.perf_counter()
    scores = score_texts(encoded_texts, model.pipeline.tagger.backend, model.pipeline.tagger.tagset)
    scored = time.perf_counter()
    model.pipeline.tagger.decoder.decode(scores)
    total, network = time.perf_counter() - started, scored - featurized

    base = model.pipeline.tagger.architecture.base
    width, inner, rows = base["hidden_size"], base["intermediate_size"], OnnxBackend.batch_limits[0]
    per_token = 2 * base["num_hidden_layers"] * (4 * width**2 + 2 * width * inner)
    operations = per_token * sum(len(w) for encoded in encoded_texts for w in encoded.windows)
    product = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "w"], ["y"])],
        "product",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, None)],
        [helper.make_tensor_value_info("y", TensorProto.INT32, None)],
        [numpy_helper.from_array(np.ones((width, inner), np.int8), "w")],
    )
    graph = helper.make_model(product, ir_version=8, opset_imports=[helper.make_opsetid("", 18)])
    session, x = (
        OnnxBackend(graph.SerializeToString())._session(thread_count()),
        np.ones((rows, width), np.uint8),
    )
    peak = 2 * rows * width * inner / _seconds(lambda _: session.run(None, {"x": x}), [])
    return {
        "encoder_share": round(network / total, 3),
        "encoder_gops": round(operations / network / 1e9),
        "product_gops": round(peak / 1e9),
    }


def types(bench: Bench) -> Record:
    """Predict with Resume's texts, with each name given one of 20 or of 200 types.

    The network is the quickest, an exported `bilstm`, since a slower one would hide the decoder.
    """
    documents, texts = bench.load("resume", "train")[:1000], bench.scored("resume")
    rates = {}
    for count in 20, 200:
        retyped = [
            replace(d, entities=[_retyped(span, count) for span in d.entities]) for d in documents
        ]
        model = shiyi.export(shiyi.train(retyped, encoder="bilstm", missing="none", epochs=2))
        assert len(model.labels) == count
        rates[str(count)] = round(sum(len(d.text) for d in texts) / _seconds(model.predict, texts))
    return {"characters_per_second": rates, "ratio": round(rates["20"] / rates["200"], 1)}


def _retyped(span: Span, count: int) -> Span:
    return Span(span.start, span.end, f"T{zlib.crc32(span.text.encode()) % count}")


def _suite(measure: Callable[[Models], Record], **key: str) -> list[Job]:
    return [
        Job(
            "shipping",
            key | {"corpus": corpus},
            lambda bench, corpus=corpus: measure(Models(bench, corpus)),
        )
        for corpus in CORPORA
    ]


def _accuracy_of(*names: str) -> list[Job]:
    return [j for n in names for j in _suite(partial(accuracy, n), check="accuracy", model=n)]


SUITES = {
    "exports": _accuracy_of("teacher", "int8"),
    "students": _accuracy_of(*STUDENTS),
    "spacy": _suite(spacy, check="spacy"),
}
TIMED = {
    "distill-time": [
        job
        for size in STUDENTS
        for job in _suite(partial(distilling, size), check="distilling", size=size)
    ],
    "speed": _suite(speed, check="speed"),
    "types": [Job("shipping", {"check": "types"}, types)],
}
