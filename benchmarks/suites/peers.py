"""shiyi, spaCy and stock transformers fine-tuning, on the same files and cores."""

import os
import time
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import shiyi
from benchmarks import rivals
from benchmarks.jobs import Bench, Job
from benchmarks.records import Record
from benchmarks.trial import f1, incomplete

BUDGET_SECONDS = 900
"""For each peer. shiyi takes what its defaults take, from an empty feature cache."""


def train_and_score(tool: str, corpus: str, dropped: int, bench: Bench) -> Record:
    train, dev = incomplete(bench, corpus, dropped, 0)
    notes, started = {}, time.monotonic()
    with TemporaryDirectory() as scratch:
        if tool == "shiyi":
            with patch.dict(os.environ, SHIYI_CACHE=scratch):
                predict = shiyi.train(train, dev=dev).predict
        elif tool == "spaCy":
            rivals.train_spacy(train, dev, Path(scratch, "model"), BUDGET_SECONDS)
            predict = rivals.load_spacy(Path(scratch, "model"))
        else:
            tagger = rivals.StockTagger(train)
            notes, predict = {"epochs": round(tagger.train_for(BUDGET_SECONDS), 1)}, tagger.predict
    seconds, truth = round(time.monotonic() - started), bench.scored(corpus)
    return {"f1": f1(truth, predict([d.text for d in truth])), "seconds": seconds} | notes


TIMED = {
    "peers": [
        Job(
            "peers",
            {"tool": tool, "corpus": corpus, "dropped": dropped, "seed": 0},
            partial(train_and_score, tool, corpus, dropped),
        )
        for tool, corpus, dropped in product(
            ("shiyi", "spaCy", "transformers"), ("weibo", "resume"), (0, 70)
        )
    ]
}
