"""The stored results, selected and grouped, and the published figures that stand beside them."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from statistics import fmean
from typing import Any

from benchmarks import records
from benchmarks.records import Record
from benchmarks.suites.accuracy import METHODS

NAMES = {
    "cluener": "CLUENER",
    "cmeee": "CMeEE",
    "genia": "GENIA",
    "resume": "Resume",
    "weibo": "Weibo",
    "weibo4": "Weibo, 4 types",
    "ec": "EC",
    "news": "NEWS",
    "msra": "MSRA, 2,700 sentences",
    "conll2003": "CoNLL-2003",
}
NOISY_NAMES = {
    ("weibo-crowd", "crowd"): "Weibo, a crowd's",
    ("noisebench", "crowd"): "NoiseBench, a crowd's vote",
    ("noisebench", "distant"): "NoiseBench, a knowledge base's",
    ("noisebench", "llm"): "NoiseBench, GPT-3.5's",
    ("conll-mturk", "workers"): "CoNLL-MTurk, 47 workers' answers",
}

# F1 by the percentage dropped, from the PU paper's Tables 1, 2 and 5: the better of its two BERT
# backbones with its method.
PU_PAPER = {
    "resume": {
        0: 96.24,
        10: 95.66,
        20: 95.36,
        30: 95.18,
        40: 95.09,
        50: 94.45,
        60: 94.13,
        70: 92.4,
    },
    "weibo": {0: 71.0, 10: 69.34, 20: 68.75, 30: 68.17, 40: 67.71, 50: 65.73, 60: 64.32, 70: 63.38},
}

# F1 and its paper, by corpus and percentage dropped.
PUBLISHED = {
    ("weibo4", 0): (73.25, "VPN"),
    ("weibo", 0): (PU_PAPER["weibo"][0], "PU"),
    ("weibo", 70): (PU_PAPER["weibo"][70], "PU"),
    ("resume", 0): (PU_PAPER["resume"][0], "PU"),
    ("ec", 0): (80.12, "PU"),
    ("news", 0): (96.24, "PU"),
    ("conll2003", 0): (91.88, "VPN"),
}


def read(name: str, **wanted: Any) -> list[Record]:
    found = records.read(records.RESULTS, name)
    return [record for record in found if ({"split": "test"} | wanted).items() <= record.items()]


def grouped(runs: Iterable[Record], key: Callable[[Record], Any]) -> list[tuple[Any, list[Record]]]:
    groups = defaultdict(list)
    for run in sorted(runs, key=lambda run: run["seed"]):
        groups[key(run)].append(run)
    return sorted(groups.items())


def f1_by_share(corpus: str, method: str) -> dict[int, float]:
    """Return the mean F1 of the stored seeds, by the percentage dropped."""
    runs = read("accuracy", corpus=corpus, settings=METHODS[method])
    return {
        dropped: fmean(run["f1"] for run in seeds)
        for dropped, seeds in grouped(runs, lambda run: run["dropped"])
    }


def f1_by_checked(corpus: str, labels: str | None) -> dict[int, float]:
    """Return seed 0's F1 by the number of checked texts. Its smaller draws lie in its larger."""
    runs = read("noise", corpus=corpus, labels=labels, seed=0)
    return dict(sorted((run["checked"], run["f1"]) for run in runs))


PREDICTORS = {
    "pipeline": "transformers pipeline",
    "pipeline, sorted and batched": "The same, sorted, in batches of 16",
    "teacher": "The default model, in PyTorch",
    "int8": "The same, exported in int8",
    "small": "Its `small` student, exported in int8",
    "tiny": "Its `tiny` student, exported",
    "spacy": "spaCy",
}


def f1_and_speed(corpus: str) -> tuple[dict[str, float], dict[str, int]]:
    """Return the F1 and the characters a second of the predictors that have them."""
    merged = {key: value for run in read("shipping", corpus=corpus) for key, value in run.items()}
    scores = {name: merged[name] for name in PREDICTORS if name in merged}
    return scores, merged.get("characters_per_second", {})
