"""How near `shiyi merge` comes to the true labels, beside a vote and crowd-kit's aggregators."""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any
from unittest.mock import patch

from seqeval.metrics.sequence_labeling import get_entities

import shiyi
from benchmarks import corpora
from benchmarks.jobs import SEEDS, Bench, Job
from benchmarks.records import Record
from benchmarks.trial import f1
from shiyi import Document, Span
from shiyi.core.annotators import by_annotator
from shiyi.review import merging
from shiyi.training.data import Dataset

_CORPORA = "conll-mturk", "oei-crowd"
_AGGREGATORS = "MajorityVote", "DawidSkene", "OneCoinDawidSkene"


def _load(corpus: str, bench: Bench) -> tuple[list[Document], list[Document]]:
    """Return the workers' answers, and the true labels of the same texts."""
    return bench.load(corpus, "train", "workers"), bench.load(corpus, "train")


def _meta(answer: Document, key: str) -> Any:
    return answer.meta[key]


def _scores(answers: list[Document], truth: list[Document], merged: list[Document]) -> Record:
    """Score all texts and each half of them, and count the spans that no answer has."""
    by_text = {document.text: document for document in merged}

    def f1_on(documents: list[Document]) -> float:
        return f1(documents, [by_text[document.text] for document in documents])

    def spans(documents: list[Document]) -> set[tuple[str, Span]]:
        return {(document.text, span) for document in documents for span in document.entities}

    unmarked = spans(merged) - spans(answers)
    return {
        "f1": f1_on(truth),
        "dev_f1": f1_on([document for document in truth if _is_dev(document)]),
        "test_f1": f1_on([document for document in truth if not _is_dev(document)]),
        "spans": len(spans(merged)),
        "unmarked": len(unmarked),
        "unmarked_right": len(unmarked & spans(truth)),
    }


def _is_dev(document: Document) -> bool:
    """Settings are chosen on this half of the texts."""
    return zlib.crc32(document.text.encode()) % 2 == 0


def ours(corpus: str, seed: int, bench: Bench) -> Record:
    """A worker's quality is their F1, which is estimated from the shares that `merge` prints."""
    from scipy.stats import spearmanr

    answers, truth = _load(corpus, bench)
    base = corpora.SETTINGS.get(corpus, {}).get("base")
    with patch.object(merging, "print_sources") as printed:
        merged = shiyi.merge(answers, seed=seed, base=base)

    by_text = {document.text: document for document in truth}
    by_worker = defaultdict(list)
    for answer in answers:
        by_worker[_meta(answer, "annotator")].append(answer)
    true, estimated = [], []
    for source in printed.call_args.args[0]["sources"]:
        own, errors = by_worker[source["name"].rpartition(": ")[2]], source["errors"]
        true.append(f1([by_text[answer.text] for answer in own], own))
        labels = sum(source["entities"].values())
        estimated.append(errors["right"] * errors["entities"] / (errors["entities"] + labels))
    return _scores(answers, truth, merged) | {
        "workers": len(true),
        "rank_correlation": round(float(spearmanr(true, estimated).statistic), 3),
    }


def vote(corpus: str, bench: Bench) -> Record:
    """Keep the spans that at least half of a text's workers marked."""
    answers, truth = _load(corpus, bench)
    workers = [Dataset(name, own) for name, own, _ in by_annotator(corpus, answers)]
    return _scores(answers, truth, merging.voted(workers))


def crowd_kit(corpus: str, aggregator: str, bench: Bench) -> Record:
    """Each word is a task, and its BIO tag is the answer."""
    import pandas
    from crowdkit import aggregation

    answers, truth = _load(corpus, bench)
    rows = [
        (f"{_meta(answer, 'sentence')} {place}", _meta(answer, "annotator"), tag)
        for answer in answers
        for place, tag in enumerate(_tags(answer))
    ]
    table = pandas.DataFrame(rows, columns=["task", "worker", "label"])
    chosen = getattr(aggregation, aggregator)().fit_predict(table).to_dict()
    merged = []
    for sentence, document in enumerate(truth):
        words = _words(document.text)
        found = get_entities([chosen[f"{sentence} {place}"] for place in range(len(words))])
        spans = [Span(words[first][0], words[last][1], label) for label, first, last in found]
        merged.append(Document(document.text, spans))
    return {"f1": f1(truth, merged)}


def _words(text: str) -> list[tuple[int, int]]:
    return [word.span() for word in re.finditer(r"\S+", text)]


def _tags(document: Document) -> list[str]:
    def tag(start: int) -> str:
        span = next((s for s in document.entities if s.start <= start < s.end), None)
        return f"{'B' if span.start == start else 'I'}-{span.label}" if span else "O"

    return [tag(start) for start, _ in _words(document.text)]


def _job(corpus: str, method: str, seed: int, measure: Callable[[Bench], Record]) -> Job:
    return Job("merge", {"corpus": corpus, "method": method, "seed": seed}, measure)


SUITES = {
    "merge": [
        *(_job(corpus, "A vote by span", 0, partial(vote, corpus)) for corpus in _CORPORA),
        *(
            _job(corpus, "`shiyi merge`", seed, partial(ours, corpus, seed))
            for seed, corpus in product(SEEDS, _CORPORA)
        ),
    ],
    "crowd-kit": [
        _job("conll-mturk", f"crowd-kit's {name}", 0, partial(crowd_kit, "conll-mturk", name))
        for name in _AGGREGATORS
    ],
}
