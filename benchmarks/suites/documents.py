"""A model that was trained on sentences, given whole documents."""

from dataclasses import replace
from functools import partial

import shiyi
from benchmarks.jobs import Bench, Job
from benchmarks.records import Record
from benchmarks.trial import f1, predict_cached, train
from shiyi import Document, Span

_SENTENCES_PER_DOCUMENT = 25
_NAMES = {"resume": "NAME", "weibo": "PER.NAM"}


def joined(texts: list[Document], separator: str) -> list[Document]:
    documents = []
    for first in range(0, len(texts), _SENTENCES_PER_DOCUMENT):
        whole, spans = "", []
        for part in texts[first : first + _SENTENCES_PER_DOCUMENT]:
            spans += (
                Span(len(whole) + s.start, len(whole) + s.end, s.label) for s in part.entities
            )
            whole += part.text + separator
        documents.append(Document(whole, spans))
    return documents


def measure(bench: Bench, corpus: str, layers: int) -> list[Record]:
    """Score the model as it is, and without its segmenter, as a model of format 1 reads a text."""
    if not (folder := bench.work / f"{corpus}-{layers}-layers").exists():
        data, dev = (bench.load(corpus, split) for split in ("train", "dev"))
        train(corpus, data, dev=dev, settings={"model.layers": layers}, output=folder)
    model = shiyi.load(folder)
    model.pipeline.tagger.backend.tagger.tune_only(0)
    uncut = model.pipeline.with_tagger(
        featurizer=replace(model.pipeline.tagger.featurizer, segmenter=None)
    )

    sentences, label = bench.scored(corpus), _NAMES[corpus]
    names = [s.text for d in sentences for s in d.entities if s.label == label]
    inputs = {
        "sentences": sentences,
        "lines": joined(sentences, "\n"),
        "run_on": joined(sentences, ""),
        "roster": joined([Document(name, [Span(0, len(name), label)]) for name in names], "\n"),
    }
    return [
        {"cut": cut} | {name: f1(t, predict_cached(reader, t)) for name, t in inputs.items()}
        for cut, reader in ((True, model), (False, shiyi.Recognizer(uncut)))
    ]


SUITES = {
    "documents": [
        Job("documents", key, partial(measure, **key))
        for key in (
            {"corpus": "resume", "layers": 8},
            {"corpus": "resume", "layers": 2},
            {"corpus": "weibo", "layers": 8},
        )
    ]
}
